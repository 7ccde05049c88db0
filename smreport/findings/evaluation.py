"""One model's fit metrics, with intervals if they were asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from smreport.comparison.alignment import SAME
from smreport.comparison.sets import Member
from smreport.metrics import Metric, MetricChoice, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.model.fit import Fit
from smreport.validation.held_out import on_new_data, out_of_sample
from smreport.validation.intervals import (
    IntervalRequest,
    Intervals,
    cross_validated_intervals,
    held_out_intervals,
)
from smreport.validation.new_data import NewData


class Evaluated(NamedTuple):
    """The values of some metrics for one fit."""

    fit: Fit
    metrics: Sequence[Metric]
    measured: Measured
    intervals: Intervals | None


def evaluated(
    member: Member, metrics: Sequence[Metric], request: IntervalRequest | None
) -> Evaluated:
    """Compute exactly these metrics on the rows that a model was fitted to."""
    measured = measure(member.fit, metrics)
    intervals = None
    if request is not None:
        intervals = cross_validated_intervals(member, metrics, measured, request)
    return Evaluated(member.fit, metrics, measured, intervals)


def _alone(fit: Fit) -> Member:
    """Return a model on its own, to be scored in the units in which it was fitted."""
    return Member("the model", fit, fit, SAME)


def evaluate_in_sample(
    fit: Fit, choice: MetricChoice, request: IntervalRequest | None
) -> Evaluated:
    """Compute the chosen metrics, or those that suit the model, on the rows it was fitted to."""
    return evaluated(_alone(fit), choose(choice, [fit]), request)


def evaluate_held_out(
    fit: Fit, choice: MetricChoice, new_data: NewData, request: IntervalRequest | None
) -> Evaluated:
    """Compute the chosen metrics, or those that suit the model, on held-out rows."""
    metrics = out_of_sample(choice, [fit])
    held_out = on_new_data(_alone(fit), new_data, metrics)
    measured = measure(held_out, metrics)
    intervals = None
    if request is not None:
        intervals = held_out_intervals(held_out, metrics, measured, request)
    return Evaluated(held_out, metrics, measured, intervals)
