"""Pearson's, Spearman's and Kendall's correlations of the response with its predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from smreport.metrics.accuracy import require_variation
from smreport.metrics.metric import NEVER, NOT_RATE, NOT_SERIES, NUMERIC, Undefined, declare
from smreport.metrics.within_folds import (
    ranks_within_folds,
    require_predictions_differ,
    require_responses_differ,
    values_within_folds,
)
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, is_whole

correlation = partial(
    declare,
    reads="predictions",
    group="Correlation",
    better="higher",
    form="unitless",
    needs=(NUMERIC, NOT_SERIES),
    default=NOT_RATE,  # a rate's predictions rise with the exposure, whatever its terms
    compares="response",
    resamples=True,
    within_folds=True,
)


def _correlation(covariance: Any, first_variance: Any, second_variance: Any) -> Any:
    """Return the correlation, which rounding must not take past ±1."""
    r = covariance / np.sqrt(first_variance * second_variance)
    return r.clip(-1, 1)


def _correlation_within_folds(
    p: Predictions, centre: Callable[[Predictions], tuple[Array, Array]]
) -> Any:
    require_responses_differ(p)
    require_predictions_differ(p)
    y, x = p.once(centre)
    return _correlation(p.sum(y, x), p.sum(y, y), p.sum(x, x))


@correlation("Pearson's r", "The correlation of observed and predicted values.")
def pearson_r(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    if p.folds is not None:
        return _correlation_within_folds(p, values_within_folds)
    # Centring keeps the precision. Under frequency weights the means are still not zero.
    y = p.centred
    x = p.predicted - p.predicted.mean()
    mean_y = p.mean(y)
    mean_x = p.mean(x)
    covariance = p.mean(y, x) - mean_y * mean_x
    variance_y = p.mean(y, y) - mean_y**2
    variance_x = p.mean(x, x) - mean_x**2
    return _correlation(covariance, variance_y, variance_x)


@correlation(
    "Spearman's ρ",
    "The correlation of the ranks of observed and predicted values; ties share ranks.",
)
def spearman_rho(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    if p.folds is not None:
        return _correlation_within_folds(p, ranks_within_folds)
    (y_ranks, y_squares), (x_ranks, x_squares) = p.ranks()  # centred, and their sums of squares
    if p.frequency is None:
        products = y_ranks @ x_ranks
    else:
        # Each resample has a column of ranks, so this is a sum down the rows of a product.
        products = np.einsum("i...,i...,i...->...", y_ranks, x_ranks, p.frequency)
    return _correlation(products, y_squares, x_squares)


@correlation("Kendall's τ", "Tau-b between observed and predicted values.", default=NEVER)
def kendall_tau(p: Predictions) -> Any:
    require_variation(p, "response", "prediction")
    if p.frequency is not None and not is_whole(p.frequency):
        raise Undefined("the frequency weights are not whole numbers")
    require_responses_differ(p)
    if p.frequency is None:
        return _tau_b(p, np.ones(len(p.observed), np.intp))
    copies = np.rint(p.frequency).astype(np.intp)
    if copies.ndim == 1:
        return _tau_b(p, copies)
    return np.array([_tau_b(p, resample) for resample in np.unstack(copies, axis=1)])


def _tau_b(p: Predictions, copies: Index) -> Any:
    """Return τ-b with so many copies of each row, from the pairs of rows that share a fold."""
    rows = np.repeat(np.arange(len(copies)), copies)
    y = p.observed_ties.places[rows]
    x = p.predicted_ties.places[rows]
    if p.folds is None:
        return stats.kendalltau(y, x).statistic

    folds = p.folds[rows]
    by_fold = folds.argsort()
    fold_starts = np.flatnonzero(np.diff(folds[by_fold])) + 1
    counts = [_pair_counts(y[fold], x[fold]) for fold in np.split(by_fold, fold_starts)]
    net_concordant, untied_y, untied_x = np.sum(counts, axis=0)
    return net_concordant / np.sqrt(untied_y * untied_x)


def _pair_counts(y: Index, x: Index) -> tuple[float, float, float]:
    """Count the concordant less the discordant pairs, and the pairs untied in y and in x."""
    untied_y = _untied_pairs(y)
    untied_x = _untied_pairs(x)
    if untied_y == 0 or untied_x == 0:
        return 0.0, untied_y, untied_x
    net_concordant = stats.kendalltau(y, x).statistic * np.sqrt(untied_y * untied_x)
    return net_concordant, untied_y, untied_x


def _untied_pairs(values: Index) -> float:
    _, tie_sizes = np.unique(values, return_counts=True)
    return float(len(values) ** 2 - np.sum(tie_sizes**2.0)) / 2
