"""One model's fit metrics, with bootstrap intervals if they were asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from smreport.comparison.alignment import SAME
from smreport.comparison.sets import Member
from smreport.metrics import Metric, MetricChoice, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.model.fit import Fit
from smreport.validation.bootstrap import Intervals, intervals
from smreport.validation.held_out import on_new_data, out_of_sample
from smreport.validation.new_data import NewData


class BootstrapRequest(NamedTuple):
    """How to draw the intervals. Without `groups`, the fit's own clusters or rows are resampled."""

    level: float
    groups: Any
    resamples: int
    seed: int


class Evaluated(NamedTuple):
    """The values of some metrics for one fit."""

    fit: Fit
    metrics: Sequence[Metric]
    measured: Measured
    intervals: Intervals | None


def evaluated(fit: Fit, metrics: Sequence[Metric], bootstrap: BootstrapRequest | None) -> Evaluated:
    """Compute exactly these metrics on the fit's predictions."""
    measured = measure(fit, metrics)
    if bootstrap is None:
        return Evaluated(fit, metrics, measured, None)
    level, groups, resamples, seed = bootstrap
    bounds = intervals(fit, metrics, measured, level, groups, resamples, seed)
    return Evaluated(fit, metrics, measured, bounds)


def evaluate_in_sample(
    fit: Fit, choice: MetricChoice, bootstrap: BootstrapRequest | None
) -> Evaluated:
    """Compute the chosen metrics, or those that suit the model, on the rows it was fitted to."""
    return evaluated(fit, choose(choice, [fit]), bootstrap)


def evaluate_held_out(
    fit: Fit, choice: MetricChoice, new_data: NewData, bootstrap: BootstrapRequest | None
) -> Evaluated:
    """Compute the chosen metrics, or those that suit the model, on held-out rows."""
    metrics = out_of_sample(choice, [fit])
    # A model on its own is scored in the units in which it was fitted.
    as_fitted = Member("", fit, fit, SAME)
    return evaluated(on_new_data(as_fitted, new_data, metrics), metrics, bootstrap)
