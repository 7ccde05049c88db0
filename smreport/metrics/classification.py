"""How well probabilities match binary outcomes, trial by trial, or categories."""

from functools import partial
from typing import Any

import numpy as np

from smreport.likelihoods.families import TINY, Binomial
from smreport.metrics.accuracy import explained, require_pairs, require_variation
from smreport.metrics.metric import ALWAYS, BINARY, CLASSES, PROBABILITIES, Need, Undefined, declare
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats, weighted
from smreport.numerics.ranks import Ties

classification = partial(
    declare,
    reads="predictions",
    group="Classification",
    form="unitless",
    needs=(CLASSES,),
    default=PROBABILITIES,
    compares="response",
    resamples=True,
)
CATEGORIES = Need(lambda fit: fit.outcome == "categorical")


def _trial_mean(p: Predictions, values: Array) -> Any:
    return p.sum(values, p.precision) / p.total_weight


def _both_outcomes(p: Predictions) -> tuple[Array, Array]:
    """Each row's events and non-events."""
    if not p.observed.any() or (p.observed == 1).all():
        raise Undefined("only one of the two outcomes occurs")
    return weighted(p.observed, p.precision), weighted(1 - p.observed, p.precision)


def _of_observed(p: Predictions) -> Array:
    assert p.probabilities is not None
    return p.probabilities[np.arange(len(p.observed)), p.observed.astype(np.intp)]


@explained(
    "Tjur's R²",
    "The mean predicted probability among events, less that among non-events.",
    needs=(BINARY,),
    default=PROBABILITIES,
    in_tables=PROBABILITIES,
)
def r2_tjur(p: Predictions) -> Any:
    hits, misses = _both_outcomes(p)
    gap = p.sum(hits, p.predicted) / p.sum(hits) - p.sum(misses, p.predicted) / p.sum(misses)
    return gap * (p.flat != "prediction") + 0.0


def _by_fold_and_risk(p: Predictions) -> tuple[Ties, Index]:
    """Each row's place in that order, and the first place of each fold."""
    ties = p.predicted_ties
    if p.folds is None:
        return ties, np.zeros(1, np.intp)
    keys, places = np.unique(p.folds * ties.size + ties.places, return_inverse=True)
    return Ties(places, len(keys)), np.flatnonzero(np.diff(keys // ties.size, prepend=-1))


@classification(
    "AUC",
    "The chance that an event gets a higher probability than a non-event; ties count half.",
    better="higher",
    needs=(BINARY,),
    default=ALWAYS,
    within_folds=True,
)
def auc(p: Predictions) -> Any:
    outcomes = _both_outcomes(p)
    ties, starts = p.once(_by_fold_and_risk)
    hits, misses = (
        ties.totals(r if p.frequency is None else (r * p.frequency.T).T) for r in outcomes
    )
    beaten = np.cumsum(misses, axis=0) - misses / 2
    events, others = np.add.reduceat(hits, starts), np.add.reduceat(misses, starts)
    pairs = np.sum(events * others, axis=0)
    if not np.any(pairs):
        require_pairs(p)
    in_earlier_folds = np.sum(events * (np.cumsum(others, axis=0) - others), axis=0)
    return (np.einsum("i...,i...->...", hits, beaten) - in_earlier_folds) / pairs


@classification(
    "Brier score",
    "The mean squared error of the probabilities, summed over categories if more than two.",
    better="lower",
)
def brier(p: Predictions) -> Any:
    if p.probabilities is not None and p.outcome == "categorical":
        squares = np.sum(p.probabilities**2, axis=1) - 2 * _of_observed(p) + 1
        return p.mean(squares) / (2 if p.probabilities.shape[1] == 2 else 1)
    return _trial_mean(p, p.errors**2 + p.observed * (1 - p.observed))


@classification(
    "Log loss",
    "The mean of −ln(the probability given to what happened).",
    better="lower",
    form="statistic",
)
def log_loss(p: Predictions) -> Any:
    if p.outcome == "categorical":
        return -p.mean(np.log(_of_observed(p) + TINY))
    if not 0 <= p.ranges[1][0] <= p.ranges[1][1] <= 1:
        raise Undefined("some predictions are outside 0 to 1")
    return -Binomial.per_trial(p) / p.total_weight


def _calls(p: Predictions) -> list[tuple[Array, Array]]:
    """For each class, how much of each row belongs to it, and whether it was predicted."""
    if p.probabilities is not None and p.outcome == "categorical":
        codes = range(p.probabilities.shape[1])
        return [(floats(p.observed == code), floats(p.predicted == code)) for code in codes]
    called = floats(p.predicted > 0.5 + 1e-12)
    return [(p.observed, called), (1 - p.observed, 1 - called)]


@classification(
    "Accuracy",
    "The share of outcomes that were the most probable one; for two, a cut at 0.5.",
    better="higher",
    in_tables=CATEGORIES,
)
def accuracy(p: Predictions) -> Any:
    return sum(_trial_mean(p, seen * called) for seen, called in _calls(p))


@classification(
    "Cohen's κ",
    "Accuracy beyond what chance agreement would give.",
    better="higher",
    default=CATEGORIES,
)
def kappa(p: Predictions) -> Any:
    require_variation(p, "response")
    chance = sum(_trial_mean(p, seen) * _trial_mean(p, called) for seen, called in _calls(p))
    return np.round((accuracy(p) - chance) / (1 - chance), 14) + 0.0
