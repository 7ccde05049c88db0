"""How well probabilities match binary outcomes or categories. Each binomial trial counts once."""

from functools import partial
from typing import Any

import numpy as np

from smreport.likelihoods.families import TINY, Binomial
from smreport.metrics.accuracy import explained, require_variation, zero_if_rounding
from smreport.metrics.metric import (
    ALWAYS,
    BINARY,
    CLASSES,
    NOT_RATE,
    PROBABILITIES,
    Need,
    Undefined,
    declare,
)
from smreport.metrics.within_folds import require_responses_differ
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats, weighted
from smreport.numerics.ranks import Ties

CUT = 0.5 + 1e-12  # a risk of one half predicts a non-event, however it was rounded

classification = partial(
    declare,
    reads="predictions",
    group="Classification",
    form="unitless",
    needs=(CLASSES, NOT_RATE),
    default=PROBABILITIES,
    compares="response",
    resamples=True,
)
_CATEGORICAL = Need(lambda fit: fit.outcome == "categorical")


def _mean_over_trials(p: Predictions, values: Array) -> Any:
    return p.sum(values, p.precision) / p.total_weight


def _events_and_non_events(p: Predictions) -> tuple[Array, Array]:
    """Return how many of each row's trials were events, and how many were not."""
    if np.all(p.observed == 0) or np.all(p.observed == 1):
        raise Undefined("only one of the two outcomes occurs")
    return weighted(p.observed, p.precision), weighted(1 - p.observed, p.precision)


def _probability_of_observed(p: Predictions) -> Array:
    assert p.probabilities is not None
    return p.probabilities[np.arange(len(p.observed)), p.observed.astype(np.intp)]


@explained(
    "Tjur's R²",
    "The mean predicted probability among events, less that among non-events.",
    needs=(BINARY, NOT_RATE),
    default=PROBABILITIES,
    in_tables=PROBABILITIES,
)
def r2_tjur(p: Predictions) -> Any:
    events, non_events = _events_and_non_events(p)
    risk_of_events = p.sum(events, p.predicted) / p.sum(events)
    risk_of_non_events = p.sum(non_events, p.predicted) / p.sum(non_events)
    difference = risk_of_events - risk_of_non_events
    if p.flat == "prediction":
        return np.round(difference, 9) + 0.0  # it is only rounding error, and −0 is not shown
    return difference


def _risk_levels(p: Predictions) -> tuple[Ties, Index]:
    """Group the rows by fold and then by rising risk. Also return each fold's first group."""
    risks = p.predicted_ties
    if p.folds is None:
        return risks, np.zeros(1, np.intp)
    keys, level_of_row = np.unique(p.folds * risks.size + risks.places, return_inverse=True)
    fold_of_level = keys // risks.size
    fold_starts = np.flatnonzero(np.diff(fold_of_level, prepend=-1))
    return Ties(level_of_row, len(keys)), fold_starts


def _totals_by_level(p: Predictions, levels: Ties, counts: Array) -> Array:
    if p.frequency is None:
        return levels.totals(counts)
    return levels.totals((counts * p.frequency.T).T)


@classification(
    "AUC",
    "The chance that an event gets a higher probability than a non-event; ties count half.",
    better="higher",
    needs=(BINARY, NOT_RATE),
    default=ALWAYS,
    within_folds=True,
)
def auc(p: Predictions) -> Any:
    """Return Mann and Whitney's U over the number of pairs, pairing only rows of one fold."""
    row_events, row_non_events = _events_and_non_events(p)
    levels, fold_starts = p.once(_risk_levels)
    events = _totals_by_level(p, levels, row_events)
    non_events = _totals_by_level(p, levels, row_non_events)

    fold_events = np.add.reduceat(events, fold_starts)
    fold_non_events = np.add.reduceat(non_events, fold_starts)
    pairs = np.sum(fold_events * fold_non_events, axis=0)
    if not np.any(pairs):
        require_responses_differ(p)

    non_events_below = np.cumsum(non_events, axis=0) - non_events / 2
    concordant = np.einsum("i...,i...->...", events, non_events_below)
    # That running total goes on through the folds, so it also paired events with earlier folds.
    earlier_non_events = np.cumsum(fold_non_events, axis=0) - fold_non_events
    across_folds = np.sum(fold_events * earlier_non_events, axis=0)
    return (concordant - across_folds) / pairs


@classification(
    "Brier score",
    "The mean squared error of the probabilities, summed over categories if more than two.",
    better="lower",
)
def brier(p: Predictions) -> Any:
    if p.outcome != "categorical":
        # Trials of which a share y are events have the mean squared error (y − risk)² + y(1 − y).
        return _mean_over_trials(p, p.errors**2 + p.observed * (1 - p.observed))
    assert p.probabilities is not None
    # This is Σ (probability − indicator)² over the categories, multiplied out.
    squared_errors = np.sum(p.probabilities**2, axis=1) - 2 * _probability_of_observed(p) + 1
    if p.probabilities.shape[1] == 2:
        return p.mean(squared_errors) / 2  # as for a binary outcome, which has one error a row
    return p.mean(squared_errors)


@classification(
    "Log loss",
    "The mean of −ln(the probability given to what happened).",
    better="lower",
    form="statistic",
)
def log_loss(p: Predictions) -> Any:
    if p.outcome == "categorical":
        return -p.mean(np.log(_probability_of_observed(p) + TINY))
    _, (lowest_risk, highest_risk) = p.ranges
    if not 0 <= lowest_risk <= highest_risk <= 1:
        raise Undefined("some predictions are outside 0 to 1")
    return -Binomial.per_trial(p) / p.total_weight


def _class_indicators(p: Predictions) -> list[tuple[Array, Array]]:
    """Return, for each class, the share of each row that is in it and whether it was predicted."""
    if p.outcome == "categorical":
        assert p.probabilities is not None
        codes = range(p.probabilities.shape[1])
        return [(floats(p.observed == code), floats(p.predicted == code)) for code in codes]
    predicts_event = floats(p.predicted > CUT)
    return [(p.observed, predicts_event), (1 - p.observed, 1 - predicts_event)]


@classification(
    "Accuracy",
    "The share of outcomes that were the most probable one; for two, a cut at 0.5.",
    better="higher",
    in_tables=_CATEGORICAL,
)
def accuracy(p: Predictions) -> Any:
    share_correct = sum(observed * predicted for observed, predicted in _class_indicators(p))
    return _mean_over_trials(p, floats(share_correct))


@classification(
    "Cohen's κ",
    "Accuracy beyond what chance agreement would give.",
    better="higher",
    default=_CATEGORICAL,
)
def kappa(p: Predictions) -> Any:
    require_variation(p, "response")
    chance = 0.0
    for observed, predicted in _class_indicators(p):
        chance += _mean_over_trials(p, observed) * _mean_over_trials(p, predicted)
    return zero_if_rounding((accuracy(p) - chance) / (1 - chance))
