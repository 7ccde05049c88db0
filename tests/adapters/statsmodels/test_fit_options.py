"""What a fit says about its errors, its dispersion and its random effects is honoured."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import row, words
from scipy import stats
from statsmodels.base._penalties import PSD
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from zoo import TIGHT, F, L, from_r, glm, ols, quiet, simulated

import smreport as smr

D = simulated().assign(share=lambda d: d.y / 12, zeros=lambda d: d["count"] * (d.index % 3 > 0))
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": D.school.to_numpy()}}
SLEEP = from_r("lme4", "sleepstudy")


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        (sm.ZeroInflatedPoisson, "zeros"),
        (BetaModel, "share"),
        (OrderedModel, "f"),
        (sm.MNLogit, "f"),
    ],
)
def test_clustered_errors_give_a_wald_test_in_every_class(kind, response):
    small, large = (
        quiet(kind.from_formula(f"{response} ~ x{more}", D).fit, **TIGHT, **CLUSTERED)
        for more in ("", " + z")
    )
    params, names = np.ravel(large.params, order="F"), list(large.params.index)
    places = [place for place in range(len(params)) if names[place % len(names)] == "z"]
    variance = np.asarray(large._results.cov_params())[np.ix_(places, places)]
    chi2 = params[places] @ np.linalg.solve(variance, params[places])
    (test,) = smr.compare([small, large], inference="fit").tests.itertuples()
    assert test.test == "Wald χ²" and test.p_value == pytest.approx(
        stats.chi2.sf(chi2, len(places))
    )


FIXED = {
    "glm": (lambda f: glm(f, D, F.Gaussian(), {"scale": 9.0}), lambda m: stats.norm(m, 3)),
    "ols": (
        lambda f: ols(f, D, cov_type="fixed scale", cov_kwds={"scale": 9}),
        lambda m: stats.norm(m, 3),
    ),
    "gamma": (
        lambda f: glm(f, D, F.Gamma(L.Log()), {"scale": 1.0}),
        lambda m: stats.expon(scale=m),
    ),
    "inverse Gaussian": (
        lambda f: glm(f, D, F.InverseGaussian(L.Log()), {"scale": 0.5}),
        lambda m: stats.invgauss(m / 2, scale=2),
    ),
}


@pytest.mark.parametrize("kind", FIXED)
def test_a_fixed_scale_stays_fixed(kind):
    fit, distribution = FIXED[kind]
    models = [fit(f"y ~ {terms}") for terms in ("1", "x", "x + z")]
    null, small, large = (distribution(model.predict()).logpdf(D.y).sum() for model in models)
    found = smr.evaluate(
        models[2], ["log_likelihood", "null_log_likelihood", "aic"], count_scale=True
    )
    assert list(found.values()) == pytest.approx([large, null, 6 - 2 * large])
    assert smr.compare(models[1:]).tests.p_value[0] == pytest.approx(
        stats.chi2.sf(2 * (large - small), 1)
    )


def test_a_fixed_scale_costs_one_parameter_less_than_an_estimated_one():
    fixed, free = FIXED["ols"][0]("y ~ x"), ols("y ~ x", D)
    assert smr.compare([fixed, free]).to_frame().k.tolist() == [2, 3]
    assert smr.evaluate(fixed)["f_p"] == pytest.approx(2 * stats.norm.sf(fixed.tvalues.x))


def test_a_replaced_variance_function_is_refused():
    family = F.Poisson()
    family.variance = sm.families.varfuncs.mu_squared
    with pytest.raises(smr.UnsupportedModelError, match="variance function"):
        smr.evaluate(glm("count ~ x", D, family, {"scale": "X2"}))


def test_a_link_from_any_cdf():
    result = glm("hit ~ x", D, F.Binomial(L.CDFLink(stats.t(4))))
    assert smr.evaluate(result)["aic"] == pytest.approx(result.aic)
    assert row(smr.table(result, exponentiate=True, about="estimator"), "Estimator") == [
        "GLM (binomial, t(4) CDF)"
    ]
    assert smr.report(result, folds=3, marginal_effects=True).to_markdown()
    wide = glm("hit ~ x", D, F.Binomial(L.CDFLink(stats.logistic(0, 2))))
    assert "Odds ratio" not in words(smr.table(wide, exponentiate=True))


def mixed(formula, data, groups, fit=None, **options):
    return quiet(smf.mixedlm(formula, data, groups=groups, **options).fit, **(fit or {}))


def test_a_penalised_mixed_model_has_no_aic():
    result = mixed(
        "Reaction ~ Days", SLEEP, "Subject", {"cov_pen": PSD(1), "reml": False, "method": "powell"}
    )
    assert np.isnan(smr.evaluate(result, "aic")["aic"]) and "penalised" in words(smr.table(result))


def test_variance_intervals_agree_with_nlme(r):
    results = {
        "dyestuff": mixed("Yield ~ 1", from_r("lme4", "Dyestuff"), "Batch"),
        "sleep": mixed("Reaction ~ Days", SLEEP, "Subject", {"reml": False}, re_formula="~Days"),
    }
    for name, result in results.items():
        frame = smr.table(result).to_frame()
        found = frame[frame.term.str.startswith("Var(")][["lower", "estimate", "upper"]]
        assert found.to_numpy() == pytest.approx(np.array(r["variance_intervals"][name]), rel=1e-2)


def test_a_variance_at_zero_is_zero_and_marked():
    result = mixed("Yield ~ 1", from_r("lme4", "Dyestuff2"), "Batch")  # lme4: boundary (singular)
    found = smr.evaluate(result)
    assert found["r2_conditional"] == found["icc"] == 0 and "singular" in words(found)
    assert smr.table(result).to_frame().set_index("term").estimate["Var(Intercept)"] == 0
    assert "singular" not in words(smr.evaluate(mixed("Reaction ~ Days", SLEEP, "Subject")))


def test_a_dispersions_interval_stops_at_zero():
    result = quiet(smf.negativebinomial("I(count + hit * (f == 1)) ~ 1", D.head(40)).fit, disp=0)
    assert result.conf_int()[0]["alpha"] < 0 == smr.table(result).to_frame().lower.iloc[-1]


def test_reml_fits_with_other_columns_of_the_same_size_are_apart():
    d = D.assign(x=stats.zscore(D.x), z=stats.zscore(D.z), y=D.y + D.school % 3)
    assert smr.compare([mixed(f"y ~ {name}", d, "school") for name in "xz"]).best is None


def test_mixed_models_with_other_groups_are_not_nested():
    d = pd.DataFrame({"a": np.arange(100) % 10, "b": np.arange(100) // 10, "x": D.x[:100]})
    d["y"] = D.y[:100] + d.a % 3 + d.b % 2
    small, ml = mixed("y ~ 1", d, "a", {"reml": False}), {"reml": False}
    assert smr.compare([small, mixed("y ~ x", d, "b", ml)]).tests.empty
    large = mixed("y ~ x", d[::-1], "a", ml)
    assert smr.compare([small, large]).tests.statistic[0] == pytest.approx(
        2 * (large.llf - small.llf)
    )


def test_frequency_weights_that_add_up_to_one_are_refused():
    cars = from_r("datasets", "mtcars")
    with pytest.raises(smr.UnsoundFitError, match=r"32 rows for 1\.00 observations"):
        smr.table(glm("mpg ~ wt", cars, F.Gaussian(), freq_weights=np.full(32, 1 / 32)))


def test_money_that_costs_no_printed_digit_is_accepted():
    d = from_r("dslabs", "gapminder")
    found = smr.table(ols("life_expectancy ~ gdp + continent", d)).to_frame().set_index("term")
    exact = ols("life_expectancy ~ gdp + continent", d.assign(gdp=d.gdp / 1e12))
    assert found.statistic.to_dict() == pytest.approx(exact.tvalues.to_dict(), abs=0.05)


def test_models_of_many_subgroups_are_not_tried_in_pairs(monkeypatch):
    calls = []
    monkeypatch.setattr(smr.comparison.sets, "alignments", lambda *pair: calls.append(pair) or ())
    models = [ols("y ~ x", part) for _, part in simulated(1200).groupby(np.arange(1200) // 30)]
    assert smr.compare(models).best is None and len(calls) < len(models)
