"""Metric values against R, scipy, scikit-learn and statsmodels."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from sklearn import metrics as sk
from zoo import (
    LINEAR,
    F,
    L,
    anes,
    crime,
    fitted,
    glm,
    load,
    ols,
    quiet,
    schools,
    simulated,
    spector,
)

import smreport as smr

CLASSES = [
    "nb2",
    "zip",
    "zinb",
    "hurdle",
    "hurdle_nb",
    "truncated",
    "truncated_nb",
    "multinomial",
    "ordered",
    "beta",
    "mixed",
    "reml",
    "gls",
    "quantile",
    "rlm",
]


def check(result, expected, rel=1e-7, **options):
    assert dict(smr.evaluate(result, list(expected), **options)) == pytest.approx(expected, rel=rel)


@pytest.mark.parametrize(
    "name", ["ols", "wls", "logit", "probit", "poisson", "grouped", "geometric", "gamma"]
)
def test_glms_agree_with_r(name, r):
    check(fitted(name), r["glms"][name], rel=2e-5, count_scale=True)


@pytest.mark.parametrize("name", CLASSES)
def test_other_classes_agree_with_r(name, r):
    check(fitted(name), r["classes"][name], rel=2e-4)


def test_errors_and_correlations_agree_with_scipy_and_scikit_learn():
    result = ols("selfLR ~ C(PID) + C(educ)", anes)
    y, predicted = anes.selfLR, result.fittedvalues.round(9)  # equal rows are ties
    expected = {
        "r2": sk.r2_score(y, predicted),
        "pearson_r": stats.pearsonr(y, predicted).statistic,
        "spearman_rho": stats.spearmanr(y, predicted).statistic,
        "kendall_tau": stats.kendalltau(y, predicted).statistic,
        "mae": sk.mean_absolute_error(y, predicted),
        "mse": sk.mean_squared_error(y, predicted),
        "rmse": sk.root_mean_squared_error(y, predicted),
        "median_ae": sk.median_absolute_error(y, predicted),
        "max_error": sk.max_error(y, predicted),
        "mape": sk.mean_absolute_percentage_error(y, predicted),
        "nrmse": sk.root_mean_squared_error(y, predicted) / np.std(y),
        "hqic": result.info_criteria("hqic"),
        "bic_prime": 944 * np.log(1 - result.rsquared) + 12 * np.log(944),
        "f_p": result.f_pvalue,
        "df_resid": result.df_resid,
    }
    check(result, expected)


@pytest.mark.parametrize("shape", ["smooth", "ties", "outlier"])
def test_long_samples_rank_as_scipy_ranks_them(shape):
    d = simulated(60_000)
    y = {"smooth": d.y, "ties": d.y.round(1), "outlier": d.y.where(d.index > 0, 1e9)}[shape]
    result = ols("y ~ x", d.assign(y=y, x=d.x.round(3)))
    expected = stats.spearmanr(y, np.sign(result.params.x) * d.x.round(3)).statistic
    check(result, {"spearman_rho": expected}, rel=1e-9)


def test_classification_agrees_with_scikit_learn():
    result, y = fitted("logit"), anes.vote
    risk = result.predict().round(12)
    expected = {
        "auc": sk.roc_auc_score(y, risk),
        "brier": sk.brier_score_loss(y, risk),
        "log_loss": sk.log_loss(y, risk),
        "accuracy": sk.accuracy_score(y, risk > 0.5),
        "kappa": sk.cohen_kappa_score(y, risk > 0.5),
        "rmse": sk.root_mean_squared_error(y, risk),
        "events": y.sum(),
        "lr_chi2": result.llr,
        "r2_mcfadden_adj": 1 - (result.llf - 3) / result.llnull,
        "r2_mckelvey_zavoina": 1 / (1 + math.pi**2 / 3 / result.fittedvalues.var()),
    }
    check(result, expected)


def test_categories_agree_with_scikit_learn():
    risks = fitted("multinomial").predict()
    expected = {
        "log_loss": sk.log_loss(anes.PID, risks),
        "kappa": sk.cohen_kappa_score(anes.PID, risks.argmax(axis=1)),
        "brier": np.mean(np.sum((np.eye(7)[anes.PID.astype(int)] - risks) ** 2, axis=1)),
    }
    check(fitted("multinomial"), expected)
    assert math.isnan(smr.evaluate(fitted("multinomial"), "rmse")["rmse"])


def test_longley_meets_nists_certified_values():
    result = ols("TOTEMP ~ GNPDEFL + GNP + UNEMP + ARMED + POP + YEAR", load("longley"))
    certified = {
        "r2": 0.995479004577296,
        "residual_se": 304.854073561965,
        "f_statistic": 330.285339234588,
    }
    check(result, certified, rel=1e-9)


def test_the_default_set_suits_the_family():
    linear = "n k r2 adj_r2 pearson_r spearman_rho mae mse rmse residual_se"
    linear += " log_likelihood aic aicc bic bic_prime"
    assert set(linear.split()) <= set(smr.evaluate(fitted("ols")))
    assert {"auc", "r2_tjur"} <= set(smr.evaluate(fitted("logit"))) - {"adj_r2"}
    assert {"aic", "r2_mcfadden"}.isdisjoint(smr.evaluate(fitted("gee")))
    assert "r2_mcfadden" not in smr.evaluate(fitted("gamma"))


def test_no_intercept_shows_both_r2():
    result = ols("foodexp ~ 0 + income", load("engel"))
    found = smr.evaluate(result)
    assert found["r2"] == pytest.approx(0.768178511977094)  # R 4.3
    assert found["r2_uncentered"] == pytest.approx(result.rsquared)
    assert "f_statistic" not in found
    assert "about zero" in " ".join(found.notes)


@pytest.mark.parametrize(
    "options",
    [{"cov_type": "HC3"}, {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(51) % 9}}],
)
def test_robust_errors_give_the_fits_wald_f(options):
    result = ols(LINEAR, **options)
    test = result.f_test(np.eye(3)[1:])
    check(result, {"f_statistic": test.fvalue, "f_p": test.pvalue})
    assert "Wald F" in repr(smr.evaluate(result))


def test_grouping_trials_changes_no_per_trial_metric():
    d = simulated(400)
    cells = d.groupby(["g", "f"]).hit.agg(hits="sum", trials="size").reset_index()
    single = smf.logit("hit ~ g + f", d).fit(disp=0)
    keys = "n bic_prime r2_mcfadden r2_nagelkerke r2_tjur r2_mckelvey_zavoina"
    keys += " auc brier log_loss accuracy kappa"
    expected = dict(smr.evaluate(single, keys.split()))
    check(glm("hits + I(trials - hits) ~ g + f", cells, F.Binomial()), expected)
    check(glm("I(hits / trials) ~ g + f", cells, F.Binomial(), var_weights=cells.trials), expected)


def test_weighted_proportions_have_the_likelihood_of_their_counts(r):
    result = glm("share ~ LOWINC", schools, F.Binomial(), var_weights=schools.trials)
    check(result, r["glms"]["grouped"])


def test_rates_weighted_by_exposure_have_the_likelihood_of_their_counts():
    d = simulated()
    counts = smf.poisson("count ~ x", d, exposure=d.w).fit(disp=0)
    rates = glm("I(count / w) ~ x", d, F.Poisson(), var_weights=d.w)
    check(rates, {"aic": counts.aic, "null_log_likelihood": counts.llnull})


@pytest.mark.parametrize(
    "family", [F.Gaussian(L.Log()), F.InverseGaussian(L.Log()), F.Gamma(L.Log())]
)
def test_likelihood_is_maximised_over_the_dispersion(family):
    d = simulated()

    def best(result):
        loss = lambda s: -family.loglike(d.y, result.mu, d.w, scale=np.exp(s))  # noqa: E731
        return -optimize.minimize_scalar(loss, (-6, 1)).fun

    model, null = (glm(f, d, family, var_weights=d.w, offset=d.z / 20) for f in ("y ~ x", "y ~ 1"))
    check(model, {"log_likelihood": best(model), "null_log_likelihood": best(null)})


@pytest.mark.parametrize("link", [L.Logit(), L.Probit(), L.CLogLog(), L.Cauchy(), L.LogLog()])
def test_null_model_survives_a_large_binomial_offset(link):
    d = simulated()
    offset = 4 + d.z / 2
    start = {"start_params": [-4.0, 0.0]}
    null = optimize.minimize_scalar(
        lambda b: -stats.bernoulli.logpmf(d.hit, link.inverse(b + offset)).sum(), bounds=(-5, -3)
    )
    check(
        glm("hit ~ x", d, F.Binomial(link), start, offset=offset),
        {"null_log_likelihood": -null.fun},
    )


@pytest.mark.parametrize("power", [1, 2])
def test_negative_binomial_null_has_its_own_alpha_and_the_exposure(power):
    d = load("randhie").head(500).assign(t=lambda d: 1 + d.index % 3)
    model, null = (
        quiet(
            sm.NegativeBinomialP.from_formula(f, d, p=power, exposure=d.t).fit,
            method="nm",
            disp=0,
            maxiter=5000,
            xtol=1e-9,
            ftol=1e-14,
        )
        for f in ("mdvis ~ disea", "mdvis ~ 1")
    )
    check(model, {"log_likelihood": model.llf, "null_log_likelihood": null.llf, "k": 3, "lr_df": 1})


def test_negative_binomial_null_of_underdispersed_counts_is_poissons():
    d = simulated().assign(count=lambda d: 2 + d.hit)
    result = quiet(smf.negativebinomial("count ~ x", d).fit, disp=0, maxiter=200)
    check(
        result, {"null_log_likelihood": stats.poisson.logpmf(d["count"], d["count"].mean()).sum()}
    )


def test_parameters_are_counted_with_no_constant():
    result = quiet(smf.negativebinomial("mdvis ~ 0 + disea", load("randhie").head(500)).fit, disp=0)
    check(result, {"k": 2, "aic": -2 * result.llf + 4})


@pytest.mark.parametrize(
    "result",
    [
        lambda: fitted("quasi"),
        lambda: fitted("tweedie"),
        lambda: fitted("glsar"),
        lambda: fitted("lasso"),
        lambda: glm(LINEAR, crime, F.Poisson()),
        lambda: glm("share ~ LOWINC", schools, F.Binomial()),
        lambda: smf.logit("share ~ LOWINC", schools).fit(disp=0),
    ],
)
def test_no_information_criteria_without_a_likelihood(result):
    found = smr.evaluate(result(), ["aic", "bic_prime", "rmse"])
    assert np.isnan([found["aic"], found["bic_prime"]]).all() and found["rmse"] > 0
    assert "likelihood" in " ".join(found.notes)


def test_gee_has_qic(r):
    result = quiet(smf.gee("hit ~ x + z", "school", simulated(), family=F.Binomial()).fit)
    check(result, {"qic": r["qic"], "n_groups": 12}, rel=1e-4)


def test_gam_counts_effective_degrees_of_freedom():
    check(fitted("gam"), {"k": fitted("gam").edf.sum()})


def test_constraints_reduce_k():
    visits = fitted("constrained").model.data.frame
    plain = glm("mdvis ~ disea", visits, F.Poisson(), offset=-0.1 * visits.idp)
    check(fitted("constrained"), {"k": 2, "aic": plain.aic})
    for model in (
        smf.logit("GRADE ~ GPA + PSI", spector),
        smf.poisson("GRADE ~ GPA + PSI", spector),
    ):
        constrained = quiet(model.fit_constrained, "PSI = 0", disp=0)
        smaller = type(model).from_formula("GRADE ~ GPA", spector).fit(disp=0)
        check(constrained, {"aic": smaller.aic, "lr_chi2": smaller.llr}, rel=1e-6)
        assert "converge" not in repr(smr.table(constrained))


def test_ordered_thresholds_and_variance_components_are_on_their_own_scale(r):
    cuts = smr.table(fitted("ordered")).to_frame().query("equation == 'Thresholds'")
    for column, expected in r["thresholds"].items():
        assert cuts[column].tolist() == pytest.approx(expected, rel=2e-3)
    parts = smr.table(fitted("reml")).to_frame().query("equation == 'Variance components'")
    assert parts.estimate.tolist() == pytest.approx(r["components"], rel=2e-3)


def test_ordered_null_keeps_the_offset():
    kind, offset = type(fitted("ordered").model), anes.educ.to_numpy() / 5
    fit = {"method": "bfgs", "disp": 0, "maxiter": 500}
    result = quiet(kind(anes.PID, anes[["selfLR"]], offset=offset).fit, **fit)

    def loss(params):
        return -result.model.loglike(np.append(0, params))

    null = quiet(optimize.minimize, loss, result.params[1:].to_numpy())
    check(result, {"null_log_likelihood": -null.fun}, rel=1e-6)


def test_refitting_a_mixed_model_does_not_change_an_earlier_result(r):
    model = smf.mixedlm("y ~ x + t", fitted("mixed").model.data.frame, groups="firm")
    first = quiet(model.fit, reml=False)
    quiet(model.fit, reml=True)
    check(first, {"aic": r["classes"]["mixed"]["aic"]}, rel=1e-5)


def test_evaluation_is_a_read_only_mapping():
    found = smr.evaluate(fitted("ols"), ["bic_prime", "n"])
    assert found.to_frame()["value"].to_dict() == {
        "bic_prime": pytest.approx(-70.593, abs=1e-3),
        "n": 51,
    }
    assert "aic" not in found and found.get("aic") is None
    with pytest.raises(TypeError):
        found["n"] = 1


def test_a_confident_miss_keeps_its_exact_likelihood():
    d = simulated(3000)
    d = d.assign(hit=1 * (d.x + d.z / 5 > 0) * (d.index > 0), x=d.x.where(d.index > 0, 9))
    result = smf.logit("hit ~ x", d).fit(disp=0)
    assert result.predict()[0] == 1
    check(
        result,
        {"log_likelihood": stats.logistic.logcdf((2 * d.hit - 1) * result.fittedvalues).sum()},
    )


def test_your_own_metric_counts_frequency_weights():
    d, own = simulated(), {"own": lambda observed, predicted: np.mean(abs(observed - predicted))}
    weighted, halves = (
        smf.glm("y ~ x", d, freq_weights=weights).fit() for weights in (d.f, d.f + 0.5)
    )
    repeated = smf.ols("y ~ x", d.loc[d.index.repeat(d.f)]).fit()
    assert smr.evaluate(weighted, own)["own"] == pytest.approx(repeated.resid.abs().mean())
    assert np.isnan(smr.evaluate(halves, own)["own"])
