"""Weights, rates and failed fits of GLMs and count models."""

import numpy as np
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score
from zoo import F, from_r, quiet, simulated

import smreport as smr


def test_inverse_probability_weights_must_be_var_weights():
    d = from_r("causaldata", "nhefs_complete")
    propensity = smf.logit("qsmk ~ sex + race + age + smokeintensity + wt71", d).fit(disp=0)
    weights = 1 / np.where(d.qsmk == 1, propensity.predict(), 1 - propensity.predict())

    def fit(**given):
        return quiet(smf.glm("death ~ qsmk", d, family=F.Binomial(), **given).fit, cov_type="HC0")

    with pytest.raises(smr.UnsoundFitError, match="Pass the weights as var_weights"):
        smr.table(fit(freq_weights=weights))

    # The sandwich by hand, in which each person's score is multiplied by their weight.
    result = fit(var_weights=weights)
    x, risk = result.model.exog, result.predict()
    bread = np.linalg.inv(x.T @ (x * (weights * risk * (1 - risk))[:, None]))
    scores = x * (weights * (d.death.to_numpy() - risk))[:, None]
    expected = np.sqrt(np.diag(bread @ scores.T @ scores @ bread))
    assert smr.table(result).to_frame().std_error.to_numpy() == pytest.approx(expected, rel=1e-4)
    assert smr.evaluate(result)["n"] == len(d)


def test_fractional_frequencies_are_refused_in_penalised_fits_and_new_data():
    d = simulated()
    with pytest.raises(smr.UnsoundFitError, match="var_weights"):
        smr.table(smf.glm("y ~ x", d, freq_weights=d.w).fit_regularized(alpha=0.01))
    result = smf.glm("y ~ x", d).fit()
    with pytest.raises(smr.DataError, match="as weights="):
        smr.evaluate(result, data=d, freq_weights="w")
    assert smr.evaluate(result, data=d, weights="w")["n"] == len(d)


@pytest.mark.parametrize("kind", [sm.NegativeBinomial, sm.NegativeBinomialP])
def test_the_remedy_for_an_unconverged_negative_binomial_works(kind):
    d = from_r("survival", "rotterdam")
    predictors = ["age", "year", "pgr", "er"]
    formula = "nodes ~ " + " + ".join(predictors)
    stopped = quiet(kind.from_formula(formula, d).fit, maxiter=2, disp=0)
    with pytest.raises(smr.UnsoundFitError, match=r"Centre and scale.*maxiter=1000\. If alpha"):
        smr.select(stopped)

    d[predictors] = (d[predictors] - d[predictors].mean()) / d[predictors].std()
    result = quiet(kind.from_formula(formula, d).fit, maxiter=1000, disp=0)
    assert result.llf == pytest.approx(-5999.63, abs=0.01)  # statsmodels' Newton, unscaled
    assert "age" in str(smr.select(result))


def test_a_negative_alpha_in_an_unconverged_fit_does_not_rule_out_overdispersion():
    model = sm.NegativeBinomialP.from_formula("Days ~ Eth", from_r("MASS", "quine"))
    stopped = quiet(model.fit, [3, 0, -0.001], method="nm", maxiter=1, disp=0)
    with pytest.raises(smr.UnsoundFitError, match=r"did not converge.*Centre and scale"):
        smr.table(stopped)


DEATHS = "death ~ hormon + age + nodes"
ROTTERDAM = from_r("survival", "rotterdam").assign(
    years=lambda d: d.dtime / 365, log_years=lambda d: np.log(d.years)
)
EXPOSED = {"data": ROTTERDAM, "exposure": ROTTERDAM.years}
RATES = {
    "Poisson": lambda: smf.poisson(DEATHS, **EXPOSED).fit(disp=0),
    "GLM": lambda: smf.glm(DEATHS, family=F.Poisson(), **EXPOSED).fit(),
    "offset": lambda: smf.poisson(DEATHS, ROTTERDAM, offset=ROTTERDAM.log_years).fit(disp=0),
    "GEE": lambda: smf.gee(DEATHS, "year", family=F.Poisson(), **EXPOSED).fit(),
    "penalised": lambda: smf.poisson(DEATHS, **EXPOSED).fit_regularized(alpha=1, disp=0),
    "pyfixest": lambda: pf.fepois(DEATHS, ROTTERDAM, offset="log_years"),
}


@pytest.mark.parametrize("name", RATES)
def test_a_rate_has_no_classification_metrics(name):
    result = quiet(RATES[name])
    metrics = smr.evaluate(result, ["auc", "brier", "accuracy", "r2_tjur"])
    assert np.isnan(list(metrics.values())).all()
    assert "it models a rate" in " ".join(str(metrics).split())
    assert "AUC" not in str(smr.report(result))


def test_a_rate_is_not_validated_as_a_risk():
    text = str(smr.report(RATES["GLM"](), folds=3))
    assert "AUC" not in text and "risk" not in text


def test_a_risk_keeps_its_classification_metrics():
    modified_poisson = smf.poisson(DEATHS, ROTTERDAM).fit(disp=0, cov_type="HC0")
    shifted_logit = smf.logit(DEATHS, ROTTERDAM, offset=ROTTERDAM.grade / 10).fit(disp=0)
    for result in (modified_poisson, shifted_logit):
        expected = roc_auc_score(ROTTERDAM.death, result.predict())
        assert smr.evaluate(result, "auc")["auc"] == pytest.approx(expected)
