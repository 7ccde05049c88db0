"""Chooses metrics for some fits, computes them, and says why any is undefined."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from smreport.errors import OptionError, unknown
from smreport.metrics import (
    accuracy,
    calibration,
    classification,
    imputation,
    increments,
    instruments,
    likelihood,
    overall,
    survival,
)
from smreport.metrics.metric import DECLARED, NEVER, Metric, Undefined
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, is_whole

MOST_REPEATED = 1e8
GROUPS = (
    "Size",
    "Explained variation",
    "Correlation",
    "Error",
    "Classification",
    "Calibration",
    "Instruments",
    "Deviance",
    "Likelihood and information criteria",
    "Test against the intercept-only model",
)
_MODULES = [
    module.__name__
    for module in (
        accuracy,
        overall,
        increments,
        likelihood,
        classification,
        calibration,
        survival,
        imputation,
        instruments,
    )
]
METRICS = {
    metric.key: metric
    for metric in sorted(
        DECLARED, key=lambda m: (GROUPS.index(m.group), _MODULES.index(m.function.__module__))
    )
}

# Keys and Metrics, or labels with a key or a function of (observed, predicted) for each.
MetricChoice = str | Iterable[Any] | Mapping[str, str | Callable[..., float]] | None


def _repeated(p: Predictions) -> tuple[Array, Array]:
    """New arrays, with each row as often as its frequency: the user's function takes no weights."""
    if p.frequency is None:
        return p.observed.copy(), p.predicted.copy()
    if not is_whole(p.frequency) or p.count > MOST_REPEATED:
        raise Undefined("the frequency weights are too large or too fractional to repeat the rows")
    times = np.rint(p.frequency).astype(np.intp)
    return np.repeat(p.observed, times), np.repeat(p.predicted, times, axis=0)


def _own(label: str, function: Callable[..., float]) -> Metric:
    definition = (function.__doc__ or "").strip().partition("\n")[0] or "Supplied by the author."
    return Metric(label, label, definition, lambda p: function(*_repeated(p)), reads="predictions")


def _resolve(item: Any) -> Metric:
    if isinstance(item, str) and item in METRICS:
        return METRICS[item]
    if isinstance(item, Metric):
        return item
    if callable(item):
        return _own(getattr(item, "__name__", "Metric"), item)
    raise unknown("metric", item, METRICS)


def choose(selection: MetricChoice, fits: Sequence[Fit], *, brief: bool = False) -> list[Metric]:
    """The metrics asked for, or those that suit any of the fits."""
    if selection is None:
        return [
            metric
            for metric in METRICS.values()
            if not (brief and metric.in_tables is NEVER)
            and any(
                (metric.in_tables if brief else metric.default).met(fit) and not metric.unmet(fit)
                for fit in fits
            )
        ]
    if isinstance(selection, Mapping):
        return [
            _own(label, item) if callable(item) else _relabelled(_resolve(item), label)
            for label, item in selection.items()
        ]
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        return [_resolve(selection)]
    chosen = list(dict.fromkeys(map(_resolve, selection)))
    if len({metric.key for metric in chosen}) < len(chosen):
        raise OptionError("Two metrics have the same name. Pass a dict of label to function.")
    return chosen


def _relabelled(metric: Metric, label: str) -> Metric:
    return replace(metric, label=label, relabel=None)


class Measured(NamedTuple):
    values: dict[str, float]
    undefined: dict[str, list[str]]  # the labels of those metrics, by the reason


def measure(fit: Fit, metrics: Sequence[Metric]) -> Measured:
    values: dict[str, float] = {}
    undefined: dict[str, list[str]] = {}
    for metric in metrics:
        values[metric.key], reason = metric.compute(fit)
        if reason:
            undefined.setdefault(reason, []).append(metric.label)
    return Measured(values, undefined)
