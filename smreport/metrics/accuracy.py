"""Errors, correlations and explained variation: functions of the predictions alone."""

from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from smreport.core.arrays import is_whole, weighted
from smreport.core.capabilities import Variances
from smreport.core.glm import Glm
from smreport.core.predictions import Predictions
from smreport.metrics.metric import (
    AMOUNTS,
    GAUSSIAN,
    NESTS_NULL,
    NEVER,
    NUMERIC,
    Need,
    Undefined,
    declare,
)

_numeric = partial(
    declare, reads="predictions", needs=(NUMERIC,), compares="response", resamples=True
)
explained = partial(_numeric, group="Explained variation", better="higher", form="unitless")
correlation = partial(_numeric, group="Correlation", better="higher", form="unitless")
error = partial(_numeric, group="Error", better="lower", form="units")

_PREDICTS_MEAN = Need(lambda fit: fit.sample.quantile is None and not fit.find(Variances))


def require_variation(p: Predictions, *which: str) -> None:
    if p.flat in which:
        raise Undefined(f"the {p.flat} is the same for every row")


def zero_if_rounding(value: Any, size: Any = 1.0) -> Any:
    return value * (abs(value) > 1e-13 * size) + 0.0


@explained(
    "R²",
    "1 − SSE/SST, with SST about the mean of the response; Efron's R² outside linear models.",
    default=Need(lambda fit: AMOUNTS.met(fit) and _PREDICTS_MEAN.met(fit)),
    in_tables=GAUSSIAN,
    relabel=(Need(lambda fit: fit.find(Glm) and not GAUSSIAN.met(fit)), "Efron's R²"),
)
def r2(p: Predictions) -> Any:
    require_variation(p, "response")
    return zero_if_rounding(1 - p.sse / p.sst)


_NO_INTERCEPT = Need(lambda fit: GAUSSIAN.met(fit) and fit.design and not NESTS_NULL.met(fit))


@explained(
    "Uncentred R²",
    "1 − SSE/Σy², which statsmodels prints for a linear model with no intercept.",
    default=_NO_INTERCEPT,
    in_tables=_NO_INTERCEPT,
)
def r2_uncentered(p: Predictions) -> Any:
    return 1 - p.sse / p.sum(weighted(p.observed, p.precision), p.observed)


@correlation("Pearson's r", "The correlation of observed and predicted values.")
def pearson_r(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    y, fitted = p.centred, p.predicted - np.add.reduce(p.predicted) / len(p.predicted)
    y_mean, fitted_mean = p.mean(y), p.mean(fitted)
    spreads = (p.mean(y, y) - y_mean**2) * (p.mean(fitted, fitted) - fitted_mean**2)
    return _bounded((p.mean(y, fitted) - y_mean * fitted_mean) / np.sqrt(spreads))


def _bounded(value: Any) -> Any:
    """Rounding must not take a correlation past 1."""
    return value if isinstance(value, float) and abs(value) <= 1 else np.clip(value, -1, 1)


@correlation(
    "Spearman's ρ",
    "The correlation of the ranks of observed and predicted values; ties share ranks.",
)
def spearman_rho(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    (first, first_squares), (second, second_squares) = p.ranks()
    together = (
        first @ second
        if p.frequency is None
        else np.einsum("i...,i...,i...->...", first, second, p.frequency)
    )
    return _bounded(together / np.sqrt(first_squares * second_squares))


@correlation("Kendall's τ", "Tau-b between observed and predicted values.", default=NEVER)
def kendall_tau(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    places = p.observed_ties.places, p.predicted_ties.places
    if p.frequency is None:
        return stats.kendalltau(*places).statistic
    if not is_whole(p.frequency):
        raise Undefined("the frequency weights are not whole numbers")

    def repeated(counts: Any) -> Any:
        return stats.kendalltau(*(np.repeat(values, counts) for values in places)).statistic

    return np.apply_along_axis(repeated, 0, np.rint(p.frequency).astype(np.intp))


@error("MAE", "Mean absolute error, in the units of the response.")
def mae(p: Predictions) -> Any:
    return p.mean(np.abs(p.errors))


@error("MSE", "Mean squared error, with divisor n.", default=AMOUNTS)
def mse(p: Predictions) -> Any:
    return p.mean(p.errors, p.errors)


@error("RMSE", "Root mean squared error, with divisor n.", in_tables=AMOUNTS)
def rmse(p: Predictions) -> Any:
    return np.sqrt(mse(p))


@error("Median absolute error", "The median of the absolute errors.", default=NEVER)
def median_ae(p: Predictions) -> Any:
    sizes = np.abs(p.errors)
    if p.frequency is None:
        return np.median(sizes)
    order = np.argsort(sizes)
    below, half = np.cumsum(p.frequency[order], axis=0), p.count / 2
    return (
        sizes[order[(below < half).sum(axis=0)]] + sizes[order[(below <= half).sum(axis=0)]]
    ) / 2


@error("Largest error", "The largest absolute error.", default=NEVER, resamples=False)
def max_error(p: Predictions) -> Any:
    return np.abs(p.errors).max()


@error("Bias", "The mean of predicted minus observed values.", default=NEVER, better=None)
def bias(p: Predictions) -> Any:
    return zero_if_rounding(-p.mean(p.errors), 10 * np.abs(p.observed).max())


@error("MAPE", "The mean of |error / observed|, as a fraction.", default=NEVER, form="statistic")
def mape(p: Predictions) -> Any:
    if not p.observed.all():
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
    return np.sqrt(mse(p) / (p.mean(p.centred, p.centred) - p.mean(p.centred) ** 2))


QUANTILE = Need(
    lambda fit: fit.predictions and fit.sample.quantile, "the model is not a quantile regression"
)


@error(
    "Pinball loss",
    "The mean check loss at the fitted quantile τ: τ·e for e > 0, and (τ − 1)·e otherwise.",
    needs=(QUANTILE,),
    in_tables=QUANTILE,
    compares="family",
)
def pinball_loss(p: Predictions) -> Any:
    assert p.quantile
    return p.mean(p.errors, np.where(p.errors < 0, p.quantile - 1, p.quantile))


@explained(
    "Koenker–Machado R¹",
    "1 − the pinball loss over that of the sample quantile.",
    needs=(QUANTILE,),
    in_tables=QUANTILE,
    compares="family",
    resamples=False,
)
def r1(p: Predictions) -> Any:
    require_variation(p, "response")
    assert p.quantile
    constant = np.quantile(p.observed, [p.quantile], method="inverted_cdf")
    return 1 - pinball_loss(p) / pinball_loss(p.predicting(constant))
