"""Weights, rates and failed fits of GLMs and count models."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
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
