"""The checks' degrees of freedom and corrections, against textbook formulas and plain refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from zoo import F, fitted, glm, ols, quiet, simulated

import smreport as smr
from smreport.adapters import read
from smreport.diagnostics.added import glm_scores
from smreport.diagnostics.score_test import AddedScores

DATA = simulated()


def checked(result, key):
    return smr.diagnose(result).to_frame().loc[key]


def test_curvature_is_the_f_test_of_a_square_with_bonferronis_p():
    data = DATA.assign(y=DATA.y + 0.12 * DATA.z**2)
    square = ols("y ~ x + z + I(z**2)", data)
    curvature = checked(ols("y ~ x + z", data), "curvature")
    assert curvature.statistic == pytest.approx(square.tvalues.iloc[-1] ** 2)
    assert curvature.p_value == pytest.approx(2 * square.pvalues.iloc[-1])


def test_the_hc3_test_of_an_added_column_is_statsmodels():
    fit = read(ols("y ~ x", DATA, cov_type="HC3"))
    added = DATA[["z"]].to_numpy()
    scores = glm_scores(fit, fit.residuals(), lambda rows: added[rows])
    expected = ols("y ~ x + z", DATA, cov_type="HC3").tvalues["z"] ** 2
    assert scores.hc3_test(fit.dependence, tested=0, fitted=0).statistic == pytest.approx(expected)


def test_a_robust_score_test_counts_frequency_weights_as_repeated_rows():
    robust = {"cov_type": "HC0"}
    weighted = glm("count ~ x + z", DATA, F.Poisson(), robust, freq_weights=DATA.f)
    repeated = glm("count ~ x + z", DATA.loc[DATA.index.repeat(DATA.f)], F.Poisson(), robust)
    assert checked(weighted, "reset").statistic == pytest.approx(
        checked(repeated, "reset").statistic, rel=1e-4
    )


def test_a_likelihoods_score_test_drops_what_the_model_spans_and_discounts_its_df():
    scores = AddedScores(
        score=np.array([6.0, 4.0, 0.0]),
        information=np.diag([4.0, 1.0, 0.0]),
        robust_variance=None,
        gross_information=np.full(3, 4.0),
        tolerance=1e-7,
        total=100,
        df_resid=None,
    )
    test = scores.test(range(3))  # χ² = 36/4 + 16/1
    assert test.df == 2
    assert test.p_value == pytest.approx(stats.chi2.sf(25, 2))
    assert test.share == pytest.approx(0.24)
    assert scores.test([2]) is None


def test_breusch_pagan_with_many_columns_is_a_robust_score_test_on_the_fitted_values():
    result = ols("y ~ x + C(school)", DATA)
    squares = result.resid**2
    scores = (squares - squares.mean()) * (result.fittedvalues - result.fittedvalues.mean())
    expected = scores.sum() ** 2 / (scores**2).sum() * result.df_resid / result.nobs
    assert checked(result, "breusch_pagan").statistic == pytest.approx(expected)


def test_durbin_watsons_p_uses_the_moments_of_the_full_matrices():
    n = 15
    result = ols("y ~ x + z", DATA.head(n))
    design = result.model.exog
    differencing = np.diff(np.eye(n), axis=0)
    annihilator = np.eye(n) - design @ np.linalg.pinv(design)
    roots = np.linalg.eigvalsh(annihilator @ differencing.T @ differencing @ annihilator)[3:]
    # d is the mean of these roots under Dirichlet(½, …, ½) weights.
    variance = roots @ stats.dirichlet(np.full(n - 3, 0.5)).cov() @ roots
    z = (sm.stats.durbin_watson(result.resid) - roots.mean()) / np.sqrt(variance)
    assert checked(result, "durbin_watson").p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_ljung_box_is_statsmodels():
    result = fitted("arima")
    errors = result.standardized_forecasts_error[0]
    expected = acorr_ljungbox(errors, lags=[10], model_df=1).iloc[0]
    assert checked(result, "ljung_box").p_value == pytest.approx(expected.lb_pvalue)


def test_the_outlier_test_is_statsmodels():
    result = ols("y ~ x", DATA.assign(y=DATA.y + 5 * (DATA.index == 3)))
    expected = result.outlier_test()["bonf(p)"].min()
    assert checked(result, "outliers").p_value == pytest.approx(expected)


def test_the_chance_of_an_influential_row_adds_up_every_rows():
    data = DATA.head(12)
    result = ols("y ~ x", data.assign(y=data.y + 6 * (data.x == data.x.min())))
    influence = result.get_influence()
    odds = influence.hat_matrix_diag / (1 - influence.hat_matrix_diag)
    dffits = np.abs(influence.dffits[0]).max()
    expected = 2 * stats.t.sf(dffits / np.sqrt(odds), 9).sum()
    assert checked(result, "influence").p_value == pytest.approx(expected)


def test_excess_zeros_allows_for_the_fitted_mean():
    """The variance is the delta method's, for the zeros observed less those expected."""
    result = smf.poisson("count ~ x", DATA).fit(disp=0)
    mean = result.predict()
    design = result.model.exog
    chance = np.exp(-mean)
    gradient = (mean * chance) @ design
    variance = chance @ (1 - chance) - gradient @ result.cov_params() @ gradient
    excess = (DATA["count"] == 0).sum() - chance.sum()
    expected = stats.norm.sf((excess - 0.5) / np.sqrt(variance))
    assert checked(result, "excess_zeros").p_value == pytest.approx(expected, rel=1e-5)


def test_hosmer_and_lemeshows_ten_groups_have_eight_df():
    calibration = checked(smf.logit("hit ~ x + z", DATA).fit(disp=0), "calibration")
    assert calibration.p_value == pytest.approx(stats.chi2.sf(calibration.statistic, 8))


def test_a_factors_inflation_is_judged_per_df():
    data = DATA.assign(v=DATA.x + 3 * (DATA.g == "a"))
    vif = 1 / (1 - ols("v ~ g", data).rsquared)  # with two variables, both have this GVIF
    inflation = smr.diagnose(ols("y ~ v + g", data)).collinearity
    assert inflation.vif_per_df.to_dict() == pytest.approx({"g": np.sqrt(vif), "v": vif})


def test_two_random_effects_get_bonferronis_p():
    rng = np.random.default_rng(0)
    unit = np.arange(300) // 6
    x = rng.normal(size=300)
    y = rng.lognormal(size=50)[unit] + rng.normal(size=50)[unit] * x + rng.normal(size=300)
    model = smf.mixedlm("y ~ x", pd.DataFrame({"x": x, "y": y}), groups=unit, re_formula="~x")
    result = quiet(model.fit)
    effects = read(result).residuals().random_effects().values()
    expected = 2 * min(stats.shapiro(predictions).pvalue for predictions in effects)
    assert checked(result, "random_effects").p_value == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_hc3_test_of_clustered_rows_adds_up_each_clusters_scores():
    fit = read(ols("y ~ x", DATA, cov_type="cluster", cov_kwds={"groups": DATA.school}))
    added = DATA[["z"]].to_numpy()
    test = glm_scores(fit, fit.residuals(), lambda rows: added[rows]).hc3_test(
        fit.dependence, tested=0, fitted=0
    )
    refit = ols("y ~ x + z", DATA)
    net = ols("z ~ x", DATA).resid
    totals = (net * refit.get_influence().resid_press).groupby(DATA.school).sum()
    assert test.statistic == pytest.approx((net @ DATA.y) ** 2 / (totals**2).sum())
