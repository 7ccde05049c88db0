"""Likelihoods and information criteria, against R, SciPy and plain refits."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from zoo import (
    COUNT,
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
    visits,
)

import smreport as smr


def test_weighted_proportions_have_the_likelihood_of_their_counts(r, check):
    result = glm("share ~ LOWINC", schools, F.Binomial(), var_weights=schools.trials)
    check(result, r["glms"]["grouped"])


def test_rates_weighted_by_exposure_have_the_likelihood_of_their_counts(check):
    d = simulated()
    counts = smf.poisson("count ~ x", d, exposure=d.w).fit(disp=0)
    rates = glm("I(count / w) ~ x", d, F.Poisson(), var_weights=d.w)
    check(rates, {"aic": counts.aic, "null_log_likelihood": counts.llnull})


@pytest.mark.parametrize(
    "family", [F.Gaussian(L.Log()), F.InverseGaussian(L.Log()), F.Gamma(L.Log())]
)
def test_likelihood_is_maximised_over_the_dispersion(family, check):
    d = simulated()

    def best(result):
        loss = lambda s: -family.loglike(d.y, result.mu, d.w, scale=np.exp(s))  # noqa: E731
        return -optimize.minimize_scalar(loss, (-6, 1)).fun

    model, null = (glm(f, d, family, var_weights=d.w, offset=d.z / 20) for f in ("y ~ x", "y ~ 1"))
    check(model, {"log_likelihood": best(model), "null_log_likelihood": best(null)})


@pytest.mark.parametrize("link", [L.Logit(), L.Probit(), L.CLogLog(), L.Cauchy(), L.LogLog()])
def test_null_model_survives_a_large_binomial_offset(link, check):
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
def test_negative_binomial_null_has_its_own_alpha_and_the_exposure(power, check):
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


def test_negative_binomial_null_of_underdispersed_counts_is_poissons(check):
    d = simulated().assign(count=lambda d: 2 + d.hit)
    result = quiet(smf.negativebinomial("count ~ x", d).fit, disp=0, maxiter=200)
    check(
        result, {"null_log_likelihood": stats.poisson.logpmf(d["count"], d["count"].mean()).sum()}
    )


def test_parameters_are_counted_with_no_constant(check):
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
    evaluation = smr.evaluate(result(), ["aic", "bic_prime", "rmse"])
    assert np.isnan([evaluation["aic"], evaluation["bic_prime"]]).all() and evaluation["rmse"] > 0
    assert "likelihood" in " ".join(evaluation.notes)


def test_gee_has_qic(r, check):
    result = quiet(smf.gee("hit ~ x + z", "school", simulated(), family=F.Binomial()).fit)
    check(result, {"qic": r["qic"], "n_groups": 12}, rel=1e-4)


def test_gam_counts_effective_degrees_of_freedom(check):
    check(fitted("gam"), {"k": fitted("gam").edf.sum()})


def test_constraints_reduce_k(check):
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


def test_ordered_null_keeps_the_offset(check):
    kind, offset = type(fitted("ordered").model), anes.educ.to_numpy() / 5
    fit = {"method": "bfgs", "disp": 0, "maxiter": 500}
    result = quiet(kind(anes.PID, anes[["selfLR"]], offset=offset).fit, **fit)

    def loss(params):
        return -result.model.loglike(np.append(0, params))

    null = quiet(optimize.minimize, loss, result.params[1:].to_numpy())
    check(result, {"null_log_likelihood": -null.fun}, rel=1e-6)


def test_refitting_a_mixed_model_does_not_change_an_earlier_result(r, check):
    model = smf.mixedlm("y ~ x + t", fitted("mixed").model.data.frame, groups="firm")
    first = quiet(model.fit, reml=False)
    quiet(model.fit, reml=True)
    check(first, {"aic": r["classes"]["mixed"]["aic"]}, rel=1e-5)


def test_a_confident_miss_keeps_its_exact_likelihood(check):
    d = simulated(3000)
    d = d.assign(hit=1 * (d.x + d.z / 5 > 0) * (d.index > 0), x=d.x.where(d.index > 0, 9))
    result = smf.logit("hit ~ x", d).fit(disp=0)
    assert result.predict()[0] == 1
    check(
        result,
        {"log_likelihood": stats.logistic.logcdf((2 * d.hit - 1) * result.fittedvalues).sum()},
    )


def test_qaicc_counts_the_dispersion(check):
    result = glm(COUNT, visits.head(40), F.Poisson())
    dispersion = result.pearson_chi2 / result.df_resid
    k = 3 + 1  # Burnham and Anderson (2002), section 2.5
    check(result, {"qaicc": -2 * result.llf / dispersion + 2 * k * 40 / (40 - k - 1)})


def test_counting_the_scale_leaves_the_comparison_with_the_null_alone(check):
    result = fitted("ols")
    check(result, {"bic_prime": result.bic - ols("murder ~ 1").bic}, count_scale=True)


def test_least_squares_aic_is_statsmodels_less_its_constant(check):
    result = fitted("ols")
    check(result, {"aic_rss": result.aic - 51 * (1 + math.log(2 * math.pi))})
