"""Gives confidence intervals for how well a model predicts new rows.

A metric on the fitted rows is optimistic, so there the interval is for its cross-validated value.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from smreport.comparison.alignment import SAME
from smreport.comparison.sets import Member
from smreport.errors import DataError, UnsupportedModelError
from smreport.metrics import Metric
from smreport.metrics.catalogue import Measured
from smreport.model import thresholds
from smreport.model.capabilities import Absent, require
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index
from smreport.validation.bootstrap import bootstrap
from smreport.validation.cross_validation import Validated
from smreport.validation.jackknife import (
    FEWEST_MERGED_BLOCKS,
    jackknife_blocks,
    jackknife_variance,
    without_each_block,
)
from smreport.validation.nested import without_each_fold
from smreport.validation.out_of_fold import NotValidated
from smreport.validation.splits import FoldRequest, Plan, shared_dependence

FOLDS = 10

# The metrics that are not errors, but cannot pass these limits.
_RANGES = {
    **dict.fromkeys(["auc", "accuracy"], (0, 1)),
    **dict.fromkeys(["pearson_r", "spearman_rho", "kendall_tau", "kappa", "r2_tjur"], (-1, 1)),
    **dict.fromkeys(["r2", "r2_uncentered"], (-math.inf, 1)),
}
# A median hardly moves without a few rows, so its jackknife needs large blocks (Shao and Wu, 1989).
_MEDIANS = {"median_ae"}

type Bounds = dict[str, tuple[float, float]]  # by the metric's key


class IntervalRequest(NamedTuple):
    """These are the user's options. Without `groups`, the fit's own clusters are used."""

    level: float
    groups: Any
    resamples: int
    seed: int


class CrossValidated(NamedTuple):
    """These are the values that intervals on the fitted rows surround, and how they were made."""

    measured: Measured
    plan: Plan
    notes: list[Note | str]


@dataclass(frozen=True)
class Intervals:
    """These are the metrics' intervals, and how they were made."""

    request: IntervalRequest
    dependence: Dependence
    bounds: Bounds
    lacking: list[str]  # the labels of the metrics whose jackknife gave no interval
    undefined: dict[str, int] = field(default_factory=dict)  # in how many resamples, by label
    cross_validated: CrossValidated | None = None


def _with_intervals(metrics: Sequence[Metric], measured: Measured) -> list[Metric]:
    """Keep the metrics that have a value and can have an interval, once each."""
    kept = {}
    for metric in metrics:
        if (metric.resamples or metric.elsewhere) and math.isfinite(measured.values[metric.key]):
            kept[metric.key] = metric
    return list(kept.values())


def _checked_dependence(member: Member, groups: Any) -> Dependence:
    """Return the user's groups or else the fit's own, and refuse too few for an interval."""
    dependence = member.fit.dependence if groups is None else shared_dependence([member], groups)
    fewest = thresholds.FEWEST_CLUSTERS
    if dependence.units == 0:
        raise DataError(
            "The fit's rows are clustered, so intervals need the clusters of data, which has no "
            "column like the fit's own. Pass groups=."
        )
    if dependence.units < fewest:
        kind = "groups" if dependence.clusters else "nearly independent stretches of time"
        raise DataError(
            f"ci= needs at least {fewest} {kind}, but these rows have {dependence.units:.0f}. "
            f"Leave out ci=, or call evaluate with data= that has {fewest} or more."
        )
    return dependence


def _variance(metric: Metric, replicates: Mapping[str, Array]) -> float:
    """Return the jackknife variance of a metric or, for an error or a loss, of its logarithm."""
    values = replicates[metric.key]
    return jackknife_variance(np.log(values) if metric.better == "lower" else values)


def _t_interval(
    metric: Metric, value: float, variance: float, df: int, level: float
) -> tuple[float, float]:
    """Return Student's interval, from a variance on the scale that `_variance` uses."""
    margin = float(special.stdtrit(df, (1 + level) / 2)) * math.sqrt(variance)
    if metric.better == "lower":
        return float(value * np.exp(-margin)), float(value * np.exp(margin))
    lowest, highest = _RANGES.get(metric.key, (-math.inf, math.inf))
    return float(max(value - margin, lowest)), float(min(value + margin, highest))


def _jackknife(
    sample: Predictions,
    metrics: Sequence[Metric],
    measured: Measured,
    ways: Sequence[Index],
    level: float,
    refitted: Mapping[str, Array] | None = None,
) -> tuple[Bounds, list[str]]:
    """Return t intervals on one df fewer than the blocks, and the labels of metrics with none.

    Crossed `ways` of blocking add their variances. Where there are `refitted` replicates too, the
    larger variance is used: refits track the mean of the data, so they hide the noise in a bias.
    """
    bounds = {}
    lacking = []
    for metric in metrics:
        blockings = ways
        if metric.key in _MEDIANS:
            blockings = [blocks % FEWEST_MERGED_BLOCKS for blocks in ways]
        variance = 0.0
        for blocks in blockings:
            variance += _variance(metric, without_each_block(sample, [metric], blocks))
        if refitted is not None:
            variance = float(np.maximum(variance, _variance(metric, refitted)))
        if variance > 0:
            df = min(int(blocks.max()) for blocks in blockings)
            value = measured.values[metric.key]
            bounds[metric.key] = _t_interval(metric, value, variance, df, level)
        else:
            lacking.append(metric.label)
    return bounds, lacking


def held_out_intervals(
    fit: Fit, metrics: Sequence[Metric], measured: Measured, request: IntervalRequest
) -> Intervals:
    """Bootstrap independent held-out rows, or jackknife their clusters or stretches of time."""
    sample = fit.required_predictions
    dependence = _checked_dependence(Member("", fit, fit, SAME), request.groups)
    metrics = _with_intervals(metrics, measured)
    if dependence:
        ways = [jackknife_blocks(blocks) for blocks in dependence.blocks]
        bounds, lacking = _jackknife(sample, metrics, measured, ways, request.level)
        return Intervals(request, dependence, bounds, lacking)
    bounds, undefined = bootstrap(sample, metrics, request.level, request.resamples, request.seed)
    return Intervals(request, dependence, bounds, [], undefined)


def _cannot_cross_validate(fit: Fit, reason: str) -> UnsupportedModelError:
    remedy = "Leave out ci="
    if fit.predictor:
        remedy += ", or hold rows out of the fit and call evaluate with them as data="
    return UnsupportedModelError(
        f"On the fitted rows, ci= gives intervals for cross-validated metrics. {reason} {remedy}."
    )


def _cross_validated(
    member: Member, metrics: Sequence[Metric], request: IntervalRequest
) -> Validated:
    """Cross-validate one model, or refuse with a remedy that suits `ci=`."""
    fit = member.as_fitted
    if isinstance(fit.refitter, Absent):
        raise _cannot_cross_validate(fit, fit.refitter.refusal("Cross-validation"))
    if fit.required_predictions.count < FOLDS:
        raise _cannot_cross_validate(fit, f"That takes at least {FOLDS} rows.")
    try:
        return Validated([member], FoldRequest(FOLDS, request.groups, seed=request.seed), metrics)
    except NotValidated as error:
        raise _cannot_cross_validate(fit, error.reason) from None


def cross_validated_intervals(
    member: Member, metrics: Sequence[Metric], in_sample: Measured, request: IntervalRequest
) -> Intervals:
    """Cross-validate a model's metrics, and jackknife them over the folds or the clusters."""
    require(member.fit.predictions, "ci=")
    member = replace(member, order=SAME)  # it shares its folds with no other model
    dependence = _checked_dependence(member, request.groups)
    validated = _cross_validated(member, _with_intervals(metrics, in_sample), request)
    accuracy = validated.accuracy
    fit = accuracy.fits[member.name]
    measured = accuracy.measured[member.name]
    metrics = _with_intervals(accuracy.metrics, measured)

    refitted = None
    if validated.plan.has_independent_folds:
        refitted = without_each_fold(validated, metrics)
    bounds, lacking = _jackknife(
        fit.required_predictions, metrics, measured, accuracy.blocks, request.level, refitted
    )
    notes = [note for note in fit.notes if note not in member.fit.notes]
    cross_validated = CrossValidated(measured, validated.plan, notes)
    return Intervals(request, dependence, bounds, lacking, cross_validated=cross_validated)
