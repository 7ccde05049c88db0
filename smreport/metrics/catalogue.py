"""Chooses metrics for some fits, computes them, and says why any is undefined."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from smreport.errors import OptionError, unknown
from smreport.metrics import (
    accuracy,
    calibration,
    classification,
    correlation,
    imputation,
    increments,
    instruments,
    likelihood,
    null_test,
    overall,
    pseudo_r2,
    survival,
)
from smreport.metrics.metric import DECLARED, NEVER, Metric, Undefined
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, is_whole

MOST_REPEATED = 1e8  # rows, in the arrays that a user's function is given

# Metrics are shown in the order of their groups, then of their modules, then as declared.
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
    "Overall test",
)
_MODULES = (
    accuracy,
    correlation,
    overall,
    null_test,
    increments,
    likelihood,
    pseudo_r2,
    classification,
    calibration,
    survival,
    imputation,
    instruments,
)


def _display_order(metric: Metric) -> tuple[int, int]:
    module_names = [module.__name__ for module in _MODULES]
    return GROUPS.index(metric.group), module_names.index(metric.function.__module__)


METRICS = {metric.key: metric for metric in sorted(DECLARED, key=_display_order)}


def _spelling(name: str) -> str:
    """Reduce a name to its letters and digits, in lower case, with ² as 2 and ′ as "prime"."""
    spelt_out = re.sub("['’′]", "prime", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]", "", spelt_out.casefold())


# A key wins over another metric's label.
_KEYS_BY_SPELLING = {_spelling(metric.label): key for key, metric in METRICS.items()}
_KEYS_BY_SPELLING |= {_spelling(key): key for key in METRICS}


def key_of(name: Any) -> Any:
    """Return the key of the metric with this key or label, whatever its case and spacing.

    Anything else comes back as it is, for the caller to accept or refuse.
    """
    if not isinstance(name, str) or name in METRICS:
        return name
    return _KEYS_BY_SPELLING.get(_spelling(name), name)


# Keys and Metrics, or labels with a key or a function of (observed, predicted) for each.
MetricChoice = str | Iterable[Any] | Mapping[str, str | Callable[..., float]] | None


def choose(selection: MetricChoice, fits: Sequence[Fit], *, brief: bool = False) -> list[Metric]:
    """Return the metrics asked for, or else those that suit any of the fits.

    The `brief` set is the one for the foot of a regression table.
    """
    if selection is None:
        return _defaults(fits, brief=brief)
    if isinstance(selection, Mapping):
        return [_labelled(label, choice) for label, choice in selection.items()]
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        return [_resolve(selection)]
    metrics = list(dict.fromkeys(_resolve(choice) for choice in selection))
    if len({metric.key for metric in metrics}) < len(metrics):
        raise OptionError("Two metrics have the same name. Pass a dict of label to function.")
    return metrics


def _defaults(fits: Sequence[Fit], *, brief: bool) -> list[Metric]:
    metrics = []
    for metric in METRICS.values():
        shown = metric.in_tables if brief else metric.default
        if shown is NEVER:
            continue
        if any(shown.met(fit) and not metric.unmet(fit) for fit in fits):
            metrics.append(metric)
    return metrics


def _resolve(choice: Any) -> Metric:
    """Return the metric that a key, a Metric or a user's function stands for."""
    if isinstance(choice, str) and key_of(choice) in METRICS:
        return METRICS[key_of(choice)]
    if isinstance(choice, Metric):
        return choice
    if callable(choice):
        return _from_function(getattr(choice, "__name__", "Metric"), choice)
    raise unknown("metric", choice, METRICS)


def _labelled(label: str, choice: Any) -> Metric:
    if callable(choice):
        return _from_function(label, choice)
    return replace(_resolve(choice), label=label, relabel=None)


def _from_function(label: str, function: Callable[..., float]) -> Metric:
    """Make a metric of a user's function, which the first line of its docstring defines."""
    first_line, _, _ = (function.__doc__ or "").strip().partition("\n")
    return Metric(
        key=label,
        label=label,
        definition=first_line or "Supplied by the author.",
        function=lambda p: function(*_unweighted_copies(p)),
        reads="predictions",
    )


def _unweighted_copies(p: Predictions) -> tuple[Array, Array]:
    """Copy the observed and predicted values, repeating each row as often as its frequency."""
    if p.frequency is None:
        return p.observed.copy(), p.predicted.copy()
    if not is_whole(p.frequency) or p.count > MOST_REPEATED:
        raise Undefined("the frequency weights are too large or too fractional to repeat the rows")
    copies = np.rint(p.frequency).astype(np.intp)
    return np.repeat(p.observed, copies), np.repeat(p.predicted, copies, axis=0)


class Measured(NamedTuple):
    """The values of one fit's metrics, and why any of them is undefined."""

    values: dict[str, float]  # by key; NaN where undefined
    undefined: dict[str, list[str]]  # the labels of those metrics, by the reason


def measure(fit: Fit, metrics: Sequence[Metric]) -> Measured:
    """Compute each metric, and collect the reasons why any is undefined."""
    values: dict[str, float] = {}
    undefined: dict[str, list[str]] = {}
    for metric in metrics:
        value, reason = metric.compute(fit)
        values[metric.key] = value
        if reason:
            undefined.setdefault(reason, []).append(metric.label_for([fit]))
    return Measured(values, undefined)
