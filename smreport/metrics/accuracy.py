"""Errors, correlations and explained variation: functions of the predictions alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from smreport.likelihoods.glm import Glm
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
from smreport.model.capabilities import Series, Variances
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats, is_whole, weighted
from smreport.numerics.ranks import rounding_error

_numeric = partial(
    declare, reads="predictions", needs=(NUMERIC,), compares="response", resamples=True
)
_NOT_SERIES = Need(
    lambda fit: not fit.find(Series),
    "a series' own past predicts its level, however poor the model",
)
_agreement = partial(_numeric, better="higher", form="unitless", needs=(NUMERIC, _NOT_SERIES))
explained = partial(_agreement, group="Explained variation")
correlation = partial(_agreement, group="Correlation", within_folds=True)
error = partial(_numeric, group="Error", better="lower", form="units")

_PREDICTS_MEAN = Need(
    lambda fit: fit.required_predictions.quantile is None and not fit.find(Variances)
)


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


def _within_folds(p: Predictions, values: Array) -> Array:
    """Less each fold's mean. A refit's predictions lean away from the rows that it left out."""
    assert p.folds is not None
    totals = np.bincount(p.folds, weighted(values, p.frequency))
    return floats(values - (totals / np.bincount(p.folds, p.frequency))[p.folds])


def _values_within(p: Predictions) -> list[Array]:
    return [_within_folds(p, values) for values in (p.centred, p.predicted)]


def _ranks_within(p: Predictions) -> list[Array]:
    return [_within_folds(p, ranks) for ranks, _ in p.ranks()]


def _spreads_within(p: Predictions) -> list[bool]:
    pairs = zip(p.once(_values_within), p.ranges, strict=True)
    return [bool(np.abs(values).max() > rounding_error(*span)) for values, span in pairs]


def varies_within_folds(p: Predictions) -> bool:
    """Also if each row is a fold, and there is no telling."""
    return p.folds is None or p.once(_spreads_within)[1] or not p.once(_spreads_within)[0]


def require_pairs(p: Predictions) -> None:
    if not p.once(_spreads_within)[0]:
        raise Undefined("rows can be compared only within a fold, and no fold has two outcomes")


def _correlation_within(p: Predictions, of: Callable[[Predictions], list[Array]]) -> Any:
    require_pairs(p)
    if not varies_within_folds(p):
        raise Undefined("the predictions differ only between folds")
    first, second = p.once(of)
    return _bounded(p.sum(first, second) / np.sqrt(p.sum(first, first) * p.sum(second, second)))


@correlation("Pearson's r", "The correlation of observed and predicted values.")
def pearson_r(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    if p.folds is not None:
        return _correlation_within(p, _values_within)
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
    if p.folds is not None:
        return _correlation_within(p, _ranks_within)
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
    if p.frequency is not None and not is_whole(p.frequency):
        raise Undefined("the frequency weights are not whole numbers")
    if p.folds is not None:
        require_pairs(p)

    def repeated(counts: Any) -> Any:
        rows = np.repeat(np.arange(len(counts)), counts)
        if p.folds is None:
            return stats.kendalltau(places[0][rows], places[1][rows]).statistic
        rows = rows[p.folds[rows].argsort()]
        folds = np.split(rows, np.flatnonzero(np.diff(p.folds[rows])) + 1)
        agreement, *pairs = np.sum(
            [_concordance(places[0][f], places[1][f]) for f in folds], axis=0
        )
        return agreement / np.sqrt(pairs[0] * pairs[1])

    counts = np.ones(len(p.observed)) if p.frequency is None else p.frequency
    return np.apply_along_axis(repeated, 0, np.rint(counts).astype(np.intp))[()]


def _concordance(first: Index, second: Index) -> tuple[float, float, float]:
    """Concordant less discordant pairs, and the pairs that are not tied in each."""
    ours, theirs = (
        (len(v) ** 2 - np.sum(np.unique(v, return_counts=True)[1] ** 2.0)) / 2
        for v in (first, second)
    )
    tau = stats.kendalltau(first, second).statistic if ours and theirs else 0.0
    return tau * np.sqrt(ours * theirs), ours, theirs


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
    lambda fit: fit.predictions and fit.required_predictions.quantile,
    "the model is not a quantile regression",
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
