"""Whether predictions are as large, and as spread out, as what happened (Cox, 1958)."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from smreport.metrics.accuracy import mean_error, require_variation
from smreport.metrics.metric import NEVER, NUMERIC, Undefined, declare
from smreport.metrics.within_folds import require_predictions_differ
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, weighted

MOST_STEPS = 40
SMALLEST_STEP = 1e-7  # in the linear predictor

calibration = partial(
    declare,
    reads="predictions",
    group="Calibration",
    needs=(NUMERIC,),
    default=NEVER,
    compares="response",
    resamples=True,
)


@calibration(
    "Calibration slope",
    "The slope of the response on the predictions: on the logit scale for risks and the log scale "
    "for counts. Below 1, the predictions are too extreme.",
)
def calibration_slope(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    require_predictions_differ(p)
    if p.outcome != "continuous":
        _, slope = _recalibrate(p, free_slope=True)
        return slope
    y = p.centred
    x = p.predicted - p.predicted.mean()
    mean_x = p.mean(x)
    covariance = p.mean(x, y) - mean_x * p.mean(y)
    variance = p.mean(x, x) - mean_x**2
    return covariance / variance


@calibration(
    "Calibration intercept",
    "Calibration in the large: the intercept on that scale with the slope fixed at 1. Above 0, the "
    "predictions are too low.",
)
def calibration_intercept(p: Predictions) -> Any:
    if p.outcome == "continuous":
        return mean_error(p)
    shift, _ = _recalibrate(p, free_slope=False)
    return np.round(shift, 9) + 0.0  # the solver's noise is not shown, nor is −0


def _on_link_scale(p: Predictions) -> Array:
    """Return the log odds of predicted risks, or the log of predicted counts."""
    linear: Array = np.log(p.predicted)
    if p.outcome == "binary":
        linear -= np.log(p.failure)
    if not np.isfinite(linear).all():
        raise Undefined("some predictions are certain")
    return linear


def _recalibrate(p: Predictions, *, free_slope: bool) -> tuple[Any, Any]:
    """Regress the response on its predictions η, by a logit or a Poisson model.

    The model is mean(η) + shift + slope · (η − mean(η)). Return the shift and the slope, or NaN
    where Newton's method does not converge. All the resamples are solved at once.
    """
    linear = _on_link_scale(p)
    centre = linear.mean()
    x = linear - centre
    frequency = np.ones(len(x)) if p.frequency is None else p.frequency
    weights = np.atleast_2d(weighted(frequency.T, p.precision))  # a row for each resample

    shift = np.zeros(len(weights))
    slope = np.ones(len(weights))
    for _ in range(MOST_STEPS):
        recalibrated = centre + shift[:, None] + slope[:, None] * x
        if p.outcome == "binary":
            mean = special.expit(recalibrated)
            variance = mean * (1 - mean)
        else:
            mean = np.exp(recalibrated)
            variance = mean
        shift_step, slope_step = _newton_step(
            x, weights * (p.observed - mean), weights * variance, free_slope=free_slope
        )
        step_length = np.abs(shift_step) + np.abs(slope_step) * x.std()
        damping = np.maximum(step_length, 1)  # a long step may overshoot
        shift += shift_step / damping
        slope += slope_step / damping
        if not np.any(step_length > SMALLEST_STEP):
            break

    shift, slope = np.where(step_length <= SMALLEST_STEP, [shift, slope], np.nan)
    if frequency.ndim == 1:
        return shift[0], slope[0]
    return shift, slope


def _newton_step(
    x: Array, score: Array, information: Array, *, free_slope: bool
) -> tuple[Array, Array]:
    """Solve for the steps in an intercept and in the slope on x, from each observation's terms."""
    total_information = information.sum(axis=1)
    step_at_mean = score.sum(axis=1) / total_information
    if not free_slope:
        return step_at_mean, np.zeros_like(step_at_mean)
    mean_x = information @ x / total_information
    slope_score = score @ x - mean_x * score.sum(axis=1)
    slope_information = information @ x**2 - total_information * mean_x**2
    slope_step = slope_score / slope_information
    return step_at_mean - mean_x * slope_step, slope_step
