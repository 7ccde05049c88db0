"""Compares cross-validated predictions only with others from the same fold.

A refit leans away from the rows that it left out: a fold with high responses gets low predictions.
Pooled over the folds, even a constant model would be negatively correlated with the response.
"""

from typing import NamedTuple

import numpy as np

from smreport.metrics.metric import Undefined
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, weighted
from smreport.numerics.ranks import rounding_error


def _less_fold_means(p: Predictions, values: Array) -> Array:
    assert p.folds is not None
    totals = np.bincount(p.folds, weighted(values, p.frequency))
    counts = np.bincount(p.folds, p.frequency)
    return floats(values - (totals / counts)[p.folds])


def values_within_folds(p: Predictions) -> tuple[Array, Array]:
    """Return the observed and the predicted values, each centred on its fold's mean."""
    return _less_fold_means(p, p.centred), _less_fold_means(p, p.predicted)


def ranks_within_folds(p: Predictions) -> tuple[Array, Array]:
    """Return the observed and the predicted values' ranks, each centred on its fold's mean."""
    (observed_ranks, _), (predicted_ranks, _) = p.ranks()
    return _less_fold_means(p, observed_ranks), _less_fold_means(p, predicted_ranks)


class _Varies(NamedTuple):
    """Whether each varies, by more than rounding error, within at least one fold."""

    response: bool
    prediction: bool


def _what_varies(p: Predictions) -> _Varies:
    observed, predicted = p.once(values_within_folds)
    observed_range, predicted_range = p.ranges
    return _Varies(
        response=float(np.abs(observed).max()) > rounding_error(*observed_range),
        prediction=float(np.abs(predicted).max()) > rounding_error(*predicted_range),
    )


def require_responses_differ(p: Predictions) -> None:
    """Raise Undefined if there are folds, and none holds two different responses."""
    if p.folds is not None and not p.once(_what_varies).response:
        raise Undefined("rows can be compared only within a fold, and no fold has two outcomes")


def require_predictions_differ(p: Predictions) -> None:
    """Raise Undefined if the predictions are constant within each fold and the response is not.

    Where neither varies, as when each row is a fold, the predictions may still be informative.
    """
    if p.folds is None:
        return
    varies = p.once(_what_varies)
    if varies.response and not varies.prediction:
        raise Undefined("the predictions differ only between folds")
