"""Every p-value and interval of an estimate, by the test that `corrections` chooses.

Likelihood ratios and score tests are not Wald tests, and are labelled as what they are.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.estimates.corrections import choose_test, may_need_correction, own_df
from smreport.estimates.estimates import Estimates
from smreport.estimates.instruments import AndersonRubin
from smreport.estimates.wald import Method, WaldTest, wald
from smreport.numerics.arrays import Array, floats


class Inference(NamedTuple):
    """Each estimate with its test against zero and its interval. `df` is infinite for z.

    The standard errors are always the fit's own. The rest is by each one's test in `methods`.
    """

    estimate: Array
    std_error: Array
    statistic: Array
    p_value: Array
    lower: Array
    upper: Array
    df: Array
    methods: list[Method]

    def exponentiated(self) -> Inference:
        """Return ratios, with errors by the delta method. The tests stay those of the logs."""
        ratio = np.exp(self.estimate)
        return self._replace(
            estimate=ratio,
            std_error=ratio * self.std_error,
            lower=np.exp(self.lower),
            upper=np.exp(self.upper),
        )


def _anderson_rubin(estimate: Estimates) -> tuple[AndersonRubin, float]:
    """Return the test of a multiple of the endogenous coefficient, and its signed error."""
    test = estimate.fit.once(AndersonRubin.of)
    (place,) = np.flatnonzero(estimate.jacobian)
    return test, float(estimate.jacobian[0, place] * test.std_error)


def _with_anderson_rubin(inference: Inference, row: int, estimate: Estimates, level: float) -> None:
    test, std_error = _anderson_rubin(estimate)
    value = estimate.values[0]
    at_zero = test.test(-value / std_error)
    limits = value + std_error * floats(test.interval(level))
    inference.statistic[row] = math.nan  # it is an F, and no estimate over an error
    inference.p_value[row] = at_zero.p_value
    inference.lower[row], inference.upper[row] = np.sort(limits)
    inference.df[row] = at_zero.df_resid


def infer(estimates: Estimates, level: float) -> Inference:
    """Test each estimate on its own, and give its confidence interval."""
    values = np.where(estimates.aliased, np.nan, estimates.values)
    test_errors = estimates.std_errors.copy()
    df = np.full(len(values), own_df(estimates.fit))
    methods = [Method.OWN] * len(values)
    for row in np.flatnonzero(may_need_correction(estimates)).tolist():
        covariance, df[row], methods[row], _ = choose_test(estimates.take([row]))
        test_errors[row] = math.sqrt(covariance.item())

    statistic = values / test_errors
    p_value = floats(2 * special.stdtr(df, -np.abs(statistic)))
    distinct_df, which = np.unique(df, return_inverse=True)  # a quantile is slow to find
    margin = special.stdtrit(distinct_df, (1 + level) / 2)[which] * test_errors
    lower = np.maximum(values - margin, estimates.meaning.floor)
    upper = values + margin
    variances = estimates.fit.parameters.variances
    if variances and estimates.places is not None:
        is_variance = np.isin(estimates.places, variances)
        factor = np.exp(margin / values)
        lower = np.where(is_variance, values / factor, lower)
        upper = np.where(is_variance, values * factor, upper)

    inference = Inference(
        values, estimates.std_errors, statistic, p_value, lower, upper, df, methods
    )
    for row, method in enumerate(methods):
        if method.is_anderson_rubin:
            _with_anderson_rubin(inference, row, estimates.take([row]), level)
    return inference


def wald_test(estimates: Estimates) -> WaldTest:
    """Test that every estimate is zero, as far as the data identify them.

    The statistic is NaN where no test is sound, or where the covariance cannot support one, as
    with fewer clusters than restrictions.
    """
    hypothesis = estimates.estimable_part()
    reference = choose_test(hypothesis)
    if reference.method.is_anderson_rubin:
        test, std_error = _anderson_rubin(hypothesis)
        return test.test(-hypothesis.values[0] / std_error)
    return wald(hypothesis.values, reference)
