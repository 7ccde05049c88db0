"""The batched solvers with offsets, known dispersions and aliasing, against statsmodels' fits."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from zoo import F, L, ols, quiet, simulated

import smreport as smr

D = simulated().assign(twice=lambda frame: 2 * frame.x)

FITTERS = {
    "offset": lambda formula: smf.glm(formula, D, offset=D.w).fit(),
    "known dispersion": lambda formula: smf.glm(formula, D, family=F.Gamma(L.Log())).fit(scale=0.1),
}


@pytest.mark.parametrize("kind", FITTERS)
def test_each_subset_has_the_likelihood_of_its_own_fit(kind):
    subsets = [terms for size in range(3) for terms in combinations("xz", size)]
    fits = {terms: FITTERS[kind](" + ".join(["y ~ 1", *terms])) for terms in subsets}
    frame = smr.select(fits["x", "z"], within=np.inf).to_frame()
    expected = [fits[terms].llf for terms in frame.terms]
    assert len(frame) == 4
    assert frame.log_likelihood.tolist() == pytest.approx(expected, abs=1e-4)


def test_a_known_variance_is_used_in_every_subset():
    """From SciPy, as statsmodels' Gaussian llf estimates the variance even where it is given."""
    frame = smr.select(smf.glm("y ~ x + z", D).fit(scale=2.5), within=np.inf).to_frame()
    residuals = [ols(" + ".join(["y ~ 1", *terms]), D).resid for terms in frame.terms]
    expected = stats.norm.logpdf(residuals, scale=np.sqrt(2.5)).sum(axis=1)
    assert frame.log_likelihood.tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    "fit",
    [
        lambda: ols("y ~ x + z", D.head(12)),
        lambda: smf.glm("y ~ x + z", D.head(12), family=F.Gamma(L.Log())).fit(tol=1e-12),
    ],
    ids=["least squares", "gamma"],
)
def test_the_average_of_one_small_model_has_its_standard_errors(fit):
    result = fit()
    errors = smr.select(result, keep=["x", "z"]).average().std_error
    assert errors.tolist() == pytest.approx(result.bse[errors.index].tolist(), rel=1e-4)


def test_a_coefficient_that_is_aliased_in_some_subset_has_no_average():
    full = quiet(ols, "y ~ x + twice + z", D)
    estimates = smr.select(full, keep=["x", "z"], within=np.inf).average().estimate
    assert estimates[["x", "twice"]].isna().all()
    assert estimates["z"] == pytest.approx(ols("y ~ x + z", D).params["z"])
