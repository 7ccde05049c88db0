"""Chooses the Wald test of a hypothesis. Every p-value and interval of an estimate comes from here.

Likelihood ratios and score tests are not Wald tests, and are labelled as what they are.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.estimates.dispersion import dispersion_test, ignored_dispersion
from smreport.estimates.estimates import Estimates
from smreport.estimates.reliability import wald_test_is_reliable
from smreport.model.capabilities import Deviance
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import clearly_definite


class Reference(NamedTuple):
    """What a Wald statistic is referred to: t or F with `df`, or z or χ² where that is infinite."""

    df: float
    dispersion: float = 1  # multiplies the fit's own covariance


def _estimates_scale(fit: Fit) -> bool:
    """Say whether the covariance rests on a dispersion that was estimated from the residuals."""
    deviance = fit.find(Deviance)
    if deviance is None or deviance.dispersion or not fit.likelihood:
        return False
    return fit.likelihood.estimates_scale or fit.likelihood.kind == "quasi"


def needs_wald_test(fit: Fit) -> bool:
    """Say whether robust errors or overdispersion deny the fit's likelihood-ratio test."""
    return bool(fit.errors.robust_to or ignored_dispersion(fit))


def choose_test(fit: Fit, restrictions: int = 1, *, as_summary: bool = False) -> Reference:
    """Return the distribution and the dispersion for a Wald test of so many restrictions.

    One restriction has the t or z test of the fit's own summary. Several have F wherever a scale
    was estimated. Overdispersion that the fit ignores is allowed for, unless `as_summary`.
    """
    if not as_summary and ignored_dispersion(fit):
        pearson = dispersion_test(fit)
        assert pearson
        return Reference(pearson.df_resid, pearson.ratio)
    if fit.parameters.df is not None:
        return Reference(fit.parameters.df)
    if restrictions > 1 and _estimates_scale(fit):
        return Reference(fit.errors.df or fit.df_resid)
    return Reference(math.inf)


class Inference(NamedTuple):
    """Each estimate with its test against zero and its interval. `df` is infinite for z."""

    estimate: Array
    std_error: Array
    statistic: Array
    p_value: Array
    lower: Array
    upper: Array
    df: Array

    def exponentiated(self) -> Inference:
        """Return ratios, with errors by the delta method. The tests stay those of the logs."""
        ratio = np.exp(self.estimate)
        return self._replace(
            estimate=ratio,
            std_error=ratio * self.std_error,
            lower=np.exp(self.lower),
            upper=np.exp(self.upper),
        )


def infer(estimates: Estimates, level: float, *, as_summary: bool = True) -> Inference:
    """Test each estimate on its own, and give its confidence interval."""
    reference = choose_test(estimates.fit, as_summary=as_summary)
    values = np.where(estimates.aliased, np.nan, estimates.values)
    test_errors = estimates.std_errors * math.sqrt(reference.dispersion)
    statistic = values / test_errors
    p_value = 2 * special.stdtr(reference.df, -np.abs(statistic))
    margin = special.stdtrit(reference.df, (1 + level) / 2) * test_errors
    lower = np.maximum(values - margin, estimates.meaning.floor)
    upper = values + margin
    variances = estimates.fit.parameters.variances
    if variances and estimates.places is not None:
        is_variance = np.isin(estimates.places, variances)
        factor = np.exp(margin / values)
        lower = np.where(is_variance, values / factor, lower)
        upper = np.where(is_variance, values * factor, upper)
    df = np.full(len(values), reference.df)
    return Inference(values, estimates.std_errors, statistic, floats(p_value), lower, upper, df)


@dataclass(frozen=True, eq=False)
class WaldTest:
    """The test that several estimates are all zero. `df_resid` is infinite for a χ² test."""

    hypothesis: Estimates
    chi2: float
    df: int
    df_resid: float

    @property
    def is_f(self) -> bool:
        return math.isfinite(self.df_resid)

    @property
    def f(self) -> float:
        return self.chi2 / self.df if self.df > 0 else math.nan

    @property
    def statistic(self) -> float:
        return self.f if self.is_f else self.chi2

    @property
    def p_value(self) -> float:
        if self.is_f:
            return float(special.fdtrc(self.df, self.df_resid, self.f))
        return float(special.chdtrc(self.df, self.chi2))

    @cached_property
    def is_reliable(self) -> bool:
        """Whether there are enough clusters or rows for the test to keep its level."""
        return wald_test_is_reliable(self.hypothesis)


def wald_test(estimates: Estimates) -> WaldTest:
    """Test that every estimate is zero, as far as the data identify them.

    The statistic is NaN where the covariance cannot support the test, as with fewer clusters than
    restrictions.
    """
    hypothesis = estimates.estimable_part()
    df = len(hypothesis.values)
    reference = choose_test(hypothesis.fit, df)
    chi2 = math.nan
    if clearly_definite(hypothesis.covariance, 1e-11):
        distance = hypothesis.values @ np.linalg.solve(hypothesis.covariance, hypothesis.values)
        chi2 = float(distance) / reference.dispersion
    return WaldTest(hypothesis, chi2, df, reference.df)
