"""Whether predictions are as large, and as spread out, as what happened."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from smreport.metrics.accuracy import require_variation, varies_within_folds, zero_if_rounding
from smreport.metrics.metric import NEVER, NUMERIC, Undefined, declare
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, weighted

calibration = partial(
    declare,
    reads="predictions",
    group="Calibration",
    needs=(NUMERIC,),
    default=NEVER,
    compares="response",
    resamples=True,
)


def _on_link_scale(p: Predictions) -> Array:
    linear: Array = np.log(p.predicted) - (np.log(p.failure) if p.outcome == "binary" else 0)
    if not np.isfinite(linear).all():
        raise Undefined("some predictions are certain")
    return linear


def _recalibrated(p: Predictions, *, with_slope: bool) -> Any:
    """By Newton's method for the logit or log link, with a column for each resample."""
    weights = np.ones(len(p.observed)) if p.frequency is None else p.frequency
    weights = weighted(weights.T, p.precision).reshape(-1, len(p.observed))
    linear, y, is_binary = _on_link_scale(p), p.observed, p.outcome == "binary"
    centre = linear.mean()
    x, shift, slope = linear - centre, np.zeros((len(weights), 1)), np.ones((len(weights), 1))
    for _ in range(40):
        mean = (special.expit if is_binary else np.exp)(centre + shift + slope * x)
        pull, neg_hessian = weights * (y - mean), weights * mean * (1 - mean * is_binary)
        total, first = neg_hessian.sum(axis=1), neg_hessian @ x
        tilt = (pull @ x - first * pull.sum(axis=1) / total) / (
            neg_hessian @ x**2 - first**2 / total
        )
        tilt = tilt if with_slope else np.zeros(len(weights))
        lift = (pull.sum(axis=1) - first * tilt) / total
        size = np.abs(lift) + np.abs(tilt) * x.std()
        damping = np.maximum(size, 1)  # a long step may overshoot
        shift, slope = shift + (lift / damping)[:, None], slope + (tilt / damping)[:, None]
        if not (size > 1e-7).any():
            break
    found = np.where(size <= 1e-7, (slope if with_slope else shift)[:, 0], np.nan)
    return found if p.frequency is not None and p.frequency.ndim > 1 else found[0]


@calibration(
    "Calibration slope",
    "The slope of the response on the predictions: on the logit scale for risks and the log scale "
    "for counts. Below 1, the predictions are too extreme.",
)
def calibration_slope(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    if not varies_within_folds(p):
        raise Undefined("the predictions differ only between folds")
    if p.outcome != "continuous":
        return _recalibrated(p, with_slope=True)
    x = p.predicted - p.predicted.mean()
    level = p.mean(x)
    return (p.mean(x, p.centred) - level * p.mean(p.centred)) / (p.mean(x, x) - level**2)


@calibration(
    "Calibration intercept",
    "Calibration in the large: the intercept on that scale with the slope fixed at 1. Above 0, the "
    "predictions are too low.",
)
def calibration_intercept(p: Predictions) -> Any:
    if p.outcome == "continuous":
        return zero_if_rounding(p.mean(p.errors), 10 * max(map(abs, p.ranges[0])))
    return np.round(_recalibrated(p, with_slope=False), 9) + 0.0
