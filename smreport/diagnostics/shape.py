"""The check of the shape of the mean as a whole."""

import numpy as np

from smreport.diagnostics.added import glm_scores, needs_sandwich, score_test_obstacle
from smreport.diagnostics.check import Cause, CheckResult, Variant, check, judge, not_run
from smreport.diagnostics.weights import has_misread_weights
from smreport.estimates.restrictions import design_coefficients
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats
from smreport.residuals.glm import GlmResiduals

_FLAT = 1e-10  # a range this small, relative to the values, is rounding error


@check(
    "Non-linearity",
    "Ramsey's RESET: the F for adding the square and cube of the linear predictor. With robust "
    "errors it is a score test under the fit's own kind of covariance.",
    lambda fit, _: not fit.required_predictions.is_binary,
)
def reset(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    assert fit.design
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    if has_misread_weights(fit, residuals):
        return not_run(Cause.MISREAD_WEIGHTS)
    linear = _linear_predictor(fit, residuals)
    if np.ptp(linear) <= _FLAT * np.abs(linear).max():
        return not_run(Cause.NO_PREDICTOR)
    if fit.design.has_constant():
        linear = linear - linear.mean()
    scaled = linear / np.abs(linear).max()

    def powers(rows: slice) -> Array:
        square = scaled[rows] * scaled[rows]
        return np.array([square, square * scaled[rows]]).T

    test = glm_scores(fit, residuals, powers).test([0, 1])
    if test is None:
        return not_run(Cause.TOO_FEW_VALUES)
    if np.isnan(test.statistic):
        return not_run(Cause.TOO_FEW_ROWS)
    return judge(
        test.statistic,
        test.p_value,
        test.share,
        large=test.share >= thresholds.CURVATURE,
        variant=Variant.ROBUST_SCORE if needs_sandwich(fit) else Variant.USUAL,
    )


def _linear_predictor(fit: Fit, residuals: GlmResiduals) -> Array:
    """Return Xβ, without the offset or any absorbed effects."""
    assert fit.design
    if fit.design.absorption:  # each estimated effect carries its own rows' errors
        return floats(residuals.matrix @ design_coefficients(fit)[0].values)
    glm = residuals.glm
    return glm.linear if glm.offset is None else glm.linear - glm.offset
