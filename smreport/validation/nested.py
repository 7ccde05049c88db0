"""Repeats a whole cross-validation without each of its folds, for a jackknife with refits.

Each row helps to predict the other folds, so the folds' errors are correlated. A jackknife of fixed
predictions misses that: for a model of noise, it finds about half of the variance.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from smreport.metrics import Metric, measure
from smreport.model.folds import Split
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index
from smreport.validation.cross_validation import Validated
from smreport.validation.out_of_fold import Forecaster, OutOfFold, is_predicted


def _together(first: Split, second: Split) -> Split:
    """Return the split that holds out and tests two folds at once."""
    rows, places = np.unique(np.concatenate([first.held, second.held]), return_inverse=True)
    if first.copies is None or second.copies is None:
        return Split(held=rows, test=rows)
    copies = np.bincount(places, np.concatenate([first.copies, second.copies]))
    return Split(held=rows, test=rows, copies=np.asarray(copies, float))


def _predictions_without_each_fold(
    forecaster: Forecaster, splits: Sequence[Split]
) -> tuple[OutOfFold, Index]:
    """Refit without each pair of folds, which serves to predict either without the other.

    Also return where to find the predictions: a line for each fold that is left out, with a place
    for each test row of each split. The places of that fold's own rows mean nothing.
    """
    pairs = list(combinations(range(len(splits)), 2))
    pair_splits = [_together(splits[first], splits[second]) for first, second in pairs]
    predictions, _ = forecaster.out_of_fold(pair_splits, None, "without each fold")

    edges = np.cumsum([0, *(len(split.test) for split in splits)])
    places = np.zeros((len(splits), edges[-1]), np.intp)
    start = 0
    for (first, second), pair_split in zip(pairs, pair_splits, strict=True):
        for left_out, tested in ((first, second), (second, first)):
            within_pair = np.searchsorted(pair_split.test, splits[tested].test)
            places[left_out, edges[tested] : edges[tested + 1]] = start + within_pair
        start += len(pair_split.test)
    return predictions, places


def _predicting(sample: Predictions, out_of_fold: OutOfFold) -> Predictions:
    """Return a cross-validated sample with other predictions for the same rows."""
    return replace(
        sample.predicting(out_of_fold.predicted),
        log_density=out_of_fold.log_density,
        unit_deviance=out_of_fold.unit_deviance,
        folds=sample.folds,
        unseen=sample.unseen,
    )


def without_each_fold(validated: Validated, metrics: Sequence[Metric]) -> dict[str, Array]:
    """Return each metric's replicates, by key, for one model on folds that partition its data."""
    [member] = validated.members
    splits = validated.plan.splits
    assert splits
    forecaster = Forecaster.of(member, metrics, len(splits))
    predictions, places = _predictions_without_each_fold(forecaster, splits)

    fit = validated.accuracy.fits[member.name]
    folds = validated.folds[validated.scored]
    replicates = {metric.key: np.full(len(splits), np.nan) for metric in metrics}
    for left_out in range(len(splits)):
        out_of_fold = predictions.take(places[left_out, validated.scored])
        kept = (folds != left_out) & is_predicted(out_of_fold.predicted)
        if not kept.any():
            continue
        sample = _predicting(fit.required_predictions.take(kept), out_of_fold.take(kept))
        for key, value in measure(replace(fit, predictions=sample), metrics).values.items():
            replicates[key][left_out] = value
    return replicates
