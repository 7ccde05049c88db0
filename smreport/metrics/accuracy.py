"""The size of the errors, and the variation explained: functions of the predictions alone.

`p.sum` and `p.mean` count each row as often as its frequency, and take the product of two
arguments. Given many resamples they return a value for each, and so do the metrics built on them.
"""

from functools import partial
from typing import Any

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.metrics.metric import (
    AMOUNTS,
    GAUSSIAN,
    NESTS_NULL,
    NEVER,
    NOT_RATE,
    NOT_SERIES,
    NUMERIC,
    Need,
    Undefined,
    declare,
)
from smreport.model.capabilities import Series, Variances
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import weighted

RELATIVE_ROUNDING = 1e-13

explained = partial(
    declare,
    reads="predictions",
    group="Explained variation",
    better="higher",
    form="unitless",
    needs=(NUMERIC, NOT_SERIES),
    compares="response",
    resamples=True,
)
error = partial(
    declare,
    reads="predictions",
    group="Error",
    better="lower",
    form="units",
    needs=(NUMERIC,),
    compares="response",
    resamples=True,
)

_PREDICTS_MEAN = Need(
    lambda fit: fit.required_predictions.quantile is None and not fit.find(Variances)
)
_NOT_GAUSSIAN_GLM = Need(lambda fit: fit.find(Glm) and not GAUSSIAN.met(fit))
_NO_INTERCEPT = Need(lambda fit: GAUSSIAN.met(fit) and fit.design and not NESTS_NULL.met(fit))
_QUANTILE = Need(
    lambda fit: fit.predictions and fit.required_predictions.quantile,
    "the model is not a quantile regression",
)


def require_variation(p: Predictions, *which: str) -> None:
    """Raise Undefined if the "response" or the "prediction", as named, is constant."""
    if p.flat in which:
        raise Undefined(f"the {p.flat} is the same for every row")


def zero_if_rounding(value: Any, size: Any = 1.0) -> Any:
    """Return zero for a value that is only the rounding error of numbers of this size."""
    return np.where(abs(value) <= RELATIVE_ROUNDING * size, 0.0, value)[()]


def mean_error(p: Predictions) -> Any:
    """Return the mean of observed less predicted, which least squares makes exactly zero."""
    largest_response = np.abs(p.observed).max()
    return zero_if_rounding(p.mean(p.errors), size=10 * largest_response)


@explained(
    "R²",
    "1 − SSE/SST, with SST about the mean of the response; Efron's R² outside linear models.",
    default=Need(lambda fit: AMOUNTS.met(fit) and _PREDICTS_MEAN.met(fit) and NOT_RATE.met(fit)),
    in_tables=GAUSSIAN,
    relabel=(_NOT_GAUSSIAN_GLM, "Efron's R²"),
)
def r2(p: Predictions) -> Any:
    require_variation(p, "response")
    return zero_if_rounding(1 - p.sse / p.sst)


@explained(
    "Uncentred R²",
    "1 − SSE/Σy², which statsmodels prints for a linear model with no intercept.",
    default=_NO_INTERCEPT,
    in_tables=_NO_INTERCEPT,
)
def r2_uncentered(p: Predictions) -> Any:
    sum_of_squares = p.sum(weighted(p.observed, p.precision), p.observed)
    return 1 - p.sse / sum_of_squares


@error("MAE", "Mean absolute error, in the units of the response.")
def mae(p: Predictions) -> Any:
    return p.mean(np.abs(p.errors))


@error("MSE", "Mean squared error, with divisor n.", default=AMOUNTS)
def mse(p: Predictions) -> Any:
    return p.mean(p.errors, p.errors)


@error(
    "RMSE",
    "Root mean squared error, with divisor n.",
    in_tables=AMOUNTS,
    leads=Need(lambda fit: fit.find(Series)),
)
def rmse(p: Predictions) -> Any:
    return np.sqrt(mse(p))


@error("Median absolute error", "The median of the absolute errors.", default=NEVER)
def median_ae(p: Predictions) -> Any:
    absolute_errors = np.abs(p.errors)
    if p.frequency is None:
        return np.median(absolute_errors)
    order = np.argsort(absolute_errors)
    ascending = absolute_errors[order]
    cumulative_count = np.cumsum(p.frequency[order], axis=0)
    # The two medians differ only where exactly half of the count lies on either side.
    lower_median = ascending[np.sum(cumulative_count < p.count / 2, axis=0)]
    upper_median = ascending[np.sum(cumulative_count <= p.count / 2, axis=0)]
    return (lower_median + upper_median) / 2


@error("Largest error", "The largest absolute error.", default=NEVER, resamples=False)
def max_error(p: Predictions) -> Any:
    return np.abs(p.errors).max()


@error("Bias", "The mean of predicted minus observed values.", default=NEVER, better=None)
def bias(p: Predictions) -> Any:
    return 0.0 - mean_error(p)  # a bare minus sign would give −0


@error("MAPE", "The mean of |error / observed|, as a fraction.", default=NEVER, form="statistic")
def mape(p: Predictions) -> Any:
    if np.any(p.observed == 0):
        raise Undefined("the response is zero in some rows")
    return p.mean(np.abs(p.errors / p.observed))


@error(
    "Normalised RMSE",
    "RMSE over the standard deviation of the response, both with divisor n.",
    default=NEVER,
    form="statistic",
)
def nrmse(p: Predictions) -> Any:
    require_variation(p, "response")
    response_variance = p.mean(p.centred, p.centred) - p.mean(p.centred) ** 2
    return np.sqrt(mse(p) / response_variance)


@error(
    "Pinball loss",
    "The mean check loss at the fitted quantile τ: τ·e for e > 0, and (τ − 1)·e otherwise.",
    needs=(_QUANTILE,),
    in_tables=_QUANTILE,
    compares="family",
)
def pinball_loss(p: Predictions) -> Any:
    tau = p.quantile
    assert tau
    return p.mean(np.where(p.errors > 0, tau, tau - 1), p.errors)


@explained(
    "Koenker–Machado R¹",
    "1 − the pinball loss over that of the sample quantile.",
    needs=(_QUANTILE,),
    in_tables=_QUANTILE,
    compares="family",
    resamples=False,
)
def r1(p: Predictions) -> Any:
    require_variation(p, "response")
    assert p.quantile
    # Unlike an interpolated quantile, this one minimises the pinball loss.
    sample_quantile = np.quantile(p.observed, [p.quantile], method="inverted_cdf")
    return 1 - pinball_loss(p) / pinball_loss(p.predicting(sample_quantile))
