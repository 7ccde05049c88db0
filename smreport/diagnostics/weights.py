"""Whether a weighted linear model's weights are precisions, as its classical errors assume."""

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause, CheckResult, Diagnosed, Verdict, check, judge, not_run
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.residuals.glm import GlmResiduals

_FLAT = 1e-9  # a standard deviation that is only rounding error


def _assumes_precisions(fit: Fit, residuals: GlmResiduals) -> bool:
    precision = fit.required_predictions.precision
    if precision is None or fit.errors.robust_to or residuals.resists_outliers:
        return False
    return residuals.glm.is_least_squares and bool(np.ptp(precision) > 0)


@check(
    "Misread weights",
    "Koenker's χ²: n·R² of the squared weighted residuals on the log of the weights. They are "
    "unrelated if the weights are precisions, and not if they are sampling weights.",
    _assumes_precisions,
)
def precision_weights(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    sample = fit.required_predictions
    assert sample.precision is not None
    usable = np.isfinite(residuals.standardized) & (sample.precision > 0)
    if not usable.any():
        return not_run(Cause.TOO_FEW_ROWS)
    sample = sample.take(usable)
    assert sample.precision is not None
    squares = residuals.standardized[usable] ** 2
    excess = squares / sample.mean(squares) - 1
    log_weights = np.log(sample.precision)
    log_weights -= sample.mean(log_weights)
    weights_sd = np.sqrt(sample.mean(log_weights, log_weights))
    excess_sd = np.sqrt(sample.mean(excess, excess))
    if min(weights_sd, excess_sd) < _FLAT:
        return not_run(Cause.UNDEFINED)

    # The change in the variance for each SD of the log weights, over the mean variance.
    trend = sample.mean(excess, log_weights) / weights_sd
    statistic = sample.count * (trend / excess_sd) ** 2
    return judge(
        statistic,
        special.chdtrc(1, statistic),
        trend,
        large=abs(trend) >= thresholds.VARIANCE_SPREAD,
    )


def has_misread_weights(fit: Fit, residuals: Residuals) -> bool:
    """Say whether the weights give the residuals unequal variances, which upset other tests."""
    result = precision_weights.run(Diagnosed(fit, residuals))
    return result is not None and result.verdict is Verdict.PROBLEM
