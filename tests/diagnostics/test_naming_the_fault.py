"""A check finds the fault that the data have, blames no other, and says which test it used."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import special, stats
from zoo import TIGHT, F, fitted, from_r, glm, ols, quiet, simulated

import smreport as smr
from smreport.diagnostics.moments import l_skewness


def checks(result):
    return smr.diagnose(result).to_frame()


def skewed_sample(size, n=400):
    """The response rises with log x."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.lognormal(size=n), "id": np.arange(n) // 5})
    mean = size * np.log(data.x)
    return data.assign(
        y=mean + rng.normal(size=n),
        hit=1 * (rng.random(n) < special.expit(mean)),
        events=rng.poisson(np.exp(1 + mean / 2)),
        time=rng.exponential(np.exp(-mean)),
    )


MODELS = {
    "ols": lambda data: ols("y ~ x", data),
    "hc3": lambda data: ols("y ~ x", data, cov_type="HC3"),
    "gee": lambda data: smf.gee("y ~ x", "id", data).fit(),
    "poisson": lambda data: glm("events ~ x", data, F.Poisson()),
    "cox": lambda data: smf.phreg("time ~ x", data).fit(),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_monotone_bend_in_a_skewed_predictor_is_found(name):
    bent = checks(quiet(MODELS[name], skewed_sample(0.7))).loc["curvature"]
    assert bent.verdict == "problem"
    assert bent.finding.endswith("adding the predictor's rank.")
    assert checks(quiet(MODELS[name], skewed_sample(0))).verdict["curvature"] == "ok"


def test_the_rank_of_a_skewed_predictor_has_the_f_of_a_refit():
    data = skewed_sample(0.5)
    refit = ols("y ~ x + place", data.assign(place=data.x.rank()))
    curvature = checks(ols("y ~ x", data)).loc["curvature"]
    assert curvature.statistic == pytest.approx(refit.tvalues["place"] ** 2)
    assert curvature.p_value == pytest.approx(2 * refit.pvalues["place"], rel=1e-6, abs=0)


def test_a_logits_curvature_is_statsmodels_score_test():
    data = skewed_sample(1.5)
    result = glm("hit ~ x", data, F.Binomial(), {"tol": 1e-13})
    expected = result.score_test(exog_extra=data[["x"]].rank().to_numpy())[0]
    assert checks(result).statistic["curvature"] == pytest.approx(np.ravel(expected)[0], rel=1e-4)


def test_the_bend_in_rotterdams_nodes_is_found():
    data = from_r("survival", "rotterdam")  # in R, adding nodes² gives a χ² of 148.5
    result = smf.phreg("dtime ~ hormon + nodes", data, status=data.death).fit()
    curvature = checks(result).loc["curvature"]
    assert curvature.verdict == "problem"
    assert curvature.finding.startswith("The relation with nodes is curved")


def test_zeros_that_depend_on_a_predictor_are_found_and_the_remedy_works():
    rng = np.random.default_rng(0)
    design = pd.DataFrame({"const": 1.0, "x": rng.normal(size=400)})
    is_structural = rng.random(400) < special.expit(design.x - 0.8)
    y = rng.poisson(np.exp(1 + 0.3 * design.x)) * ~is_structural
    constant = quiet(sm.ZeroInflatedPoisson(y, design).fit, **TIGHT)
    lower = design.x <= design.x.median()
    expected = np.asarray(constant.predict(which="prob"))[lower, 0].sum()
    zeros = checks(constant).loc["excess_zeros"]
    assert zeros.verdict == "problem"
    assert zeros.statistic == pytest.approx((y[lower] == 0).sum() / expected)
    assert zeros.finding.startswith("The rows with lower values of x have")
    assert "exog_infl" in zeros.finding

    varying = quiet(sm.ZeroInflatedPoisson(y, design, exog_infl=design).fit, **TIGHT)
    assert checks(varying).verdict["excess_zeros"] == "ok"


def test_a_truncated_model_has_no_zeros_to_check():
    assert "excess_zeros" not in checks(fitted("truncated")).index


def test_a_check_names_its_test_only_if_it_is_not_the_usual_one():
    wages = from_r("wooldridge", "wagepan")
    clustered = ols("lwage ~ exper", wages, cov_type="cluster", cov_kwds={"groups": wages.nr})
    findings = checks(clustered).finding
    assert findings["reset"].endswith("The test is a robust score test.")
    assert findings["breusch_pagan"].endswith("on the fitted values.")
    assert "Autocorrelation: The test is Wooldridge's F" in words(smr.diagnose(clustered))
    assert "Jarque and Bera" in checks(ols("y ~ x", simulated(6000))).finding["normality"]
    assert "The test is" not in words(smr.diagnose(ols("y ~ x + z", simulated())))


def test_collinearity_is_net_of_fixed_effects():
    data = from_r("AER", "Fatalities")
    effects = "C(state) + C(year)"
    predictors = ["beertax", "drinkage", "unemp"]
    within = pd.DataFrame({name: ols(f"{name} ~ {effects}", data).resid for name in predictors})
    diagnosis = smr.diagnose(ols(f"fatal ~ beertax + drinkage + unemp + {effects}", data))
    assert diagnosis.collinearity.vif.tolist() == pytest.approx(
        np.linalg.inv(within.corr()).diagonal()
    )
    assert diagnosis.to_frame().verdict["collinearity"] == "ok"


def test_a_predictor_that_the_fixed_effects_span_is_still_collinear():
    data = from_r("AER", "Fatalities")
    data["size"] = data.groupby("state")["pop"].transform("mean") / 1e6
    result = quiet(ols, "fatal ~ beertax + size + C(state)", data)
    vif = smr.diagnose(result).collinearity.vif
    assert vif.to_dict() == pytest.approx({"beertax": 1, "size": np.inf})


def with_errors(errors):
    x = np.random.default_rng(0).normal(size=len(errors))
    return ols("y ~ x", pd.DataFrame({"x": x, "y": x + errors}))


def test_a_skewed_tail_is_not_outliers_but_a_typo_is():
    errors = np.random.default_rng(0).permutation(stats.lognorm.ppf((np.arange(40) + 0.5) / 40, 1))
    verdicts = checks(with_errors(errors)).verdict
    assert (verdicts["normality"], verdicts["outliers"]) == ("problem", "minor")
    assert checks(with_errors(-errors)).verdict["outliers"] == "minor"
    errors[0] = 100
    assert checks(with_errors(errors)).verdict["outliers"] == "problem"


@pytest.mark.parametrize(("n", "sign", "side"), [(40, 1, "right"), (20_000, -1, "left")])
def test_a_skewed_tail_is_worded_as_a_skew(n, sign, side):
    errors = np.random.default_rng(0).permutation(stats.lognorm.ppf((np.arange(n) + 0.5) / n, 1))
    finding = checks(with_errors(sign * errors)).finding["outliers"]
    assert f"skewed to the {side}, with row {errors.argmax()}" in finding
    assert "outlier" not in finding


def test_a_skewed_tail_is_found_under_weights_and_random_effects():
    rng = np.random.default_rng(0)
    errors = rng.permutation(stats.lognorm.ppf((np.arange(200) + 0.5) / 200, 0.8))
    data = pd.DataFrame({"x": rng.normal(size=200), "w": rng.uniform(1, 3, 200)})
    data["g"] = data.index % 20
    data["weighted"] = (errors - errors.mean()) / np.sqrt(data.w)
    data["grouped"] = errors + rng.normal(size=20)[data.g]
    for model in (
        smf.wls("weighted ~ x", data, weights=data.w),
        smf.mixedlm("grouped ~ x", data, groups="g"),
    ):
        assert "skewed to the right" in checks(quiet(model.fit)).finding["outliers"]


def test_skewed_errors_are_seldom_outliers_and_gross_errors_mostly_are():
    rng = np.random.default_rng(0)
    skewed = []
    gross = []
    for _ in range(60):
        skewed.append(checks(with_errors(rng.lognormal(0, 0.5, 40))).verdict["outliers"])
        errors = rng.normal(size=40)
        errors[0] = rng.uniform(5, 8)
        gross.append(checks(with_errors(errors)).verdict["outliers"])
    # The rates are 5% and 90%, and each limit allows for two standard errors.
    assert skewed.count("problem") <= 6
    assert gross.count("problem") >= 50


def test_l_skewness_is_hoskings_and_counts_copies():
    values = stats.expon.ppf((np.arange(5000) + 0.5) / 5000)
    assert l_skewness(values, np.ones(5000)) == pytest.approx(1 / 3, abs=1e-3)  # Hosking (1990)
    copies = np.arange(5000) % 7 + 1
    repeated = np.repeat(values, copies)
    assert l_skewness(values, copies) == pytest.approx(stats.lmoment(repeated, 3), abs=1e-3)


def weighted_sample(*, are_precisions):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=300), "w": rng.lognormal(size=300)})
    errors = rng.normal(size=300)
    if are_precisions:
        errors /= np.sqrt(data.w)
    return smf.wls("y ~ x", data.assign(y=data.x + errors), weights=data.w)


def test_sampling_weights_are_blamed_and_not_the_errors():
    model = weighted_sample(are_precisions=False)
    frame = checks(model.fit())
    assert frame.verdict["precision_weights"] == "problem"
    assert 'cov_type="HC3"' in frame.finding["precision_weights"]
    assert set(frame.verdict[["normality", "outliers", "reset", "curvature"]]) == {"not run"}
    assert "precision_weights" not in checks(model.fit(cov_type="HC3")).index


def test_the_check_of_precisions_is_koenkers():
    model = weighted_sample(are_precisions=True)
    whitened = sm.OLS(model.wendog, model.wexog).fit()
    standardized = whitened.get_influence().resid_studentized_internal
    expected = sm.stats.het_breuschpagan(standardized, sm.add_constant(np.log(model.weights)))
    result = checks(model.fit()).loc["precision_weights"]
    assert [result.statistic, result.p_value] == pytest.approx(expected[:2])
    assert result.verdict == "ok"


def test_masked_outliers_do_not_pass_for_a_skew():
    errors = np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(40) + 0.5) / 40))
    errors[:3] = [10, 6, 5]
    assert checks(with_errors(errors)).verdict["outliers"] == "problem"
