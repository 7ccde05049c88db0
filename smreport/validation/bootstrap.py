"""Percentile intervals from resampling (observed, predicted) pairs. The model is not refitted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from smreport.errors import DataError
from smreport.metrics import Metric
from smreport.metrics.catalogue import Measured
from smreport.metrics.metric import Undefined
from smreport.model.capabilities import require
from smreport.model.dependence import Dependence, group_codes
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats
from smreport.validation.progress import progress

BATCH = 40_000  # rows times resamples at once: small enough for the processor's cache


@dataclass(frozen=True)
class Intervals:
    level: float
    bounds: dict[str, tuple[float, float]]
    resamples: int
    seed: int
    dependence: Dependence
    undefined: dict[str, int]  # in how many resamples, by the metric's label


def _draw(units: int, count: int, generator: np.random.Generator) -> Array:
    cells = generator.integers(units, size=(units, count)) * count + np.arange(count)
    return floats(np.bincount(cells.ravel(), minlength=units * count)).reshape(units, count)


def _frequencies(
    p: Predictions, blocks: Sequence[Index], count: int, generator: np.random.Generator
) -> Array:
    """How often each row is drawn, with a column for each resample. Crossed blocks multiply."""
    if blocks:
        drawn = math.prod(_draw(int(own.max()) + 1, count, generator)[own] for own in blocks)
        return floats(drawn if p.frequency is None else drawn * p.frequency[:, None])
    if p.frequency is None:
        return _draw(len(p.observed), count, generator)
    copies = generator.multinomial(round(p.count), p.frequency / p.count, count)
    return floats(np.ascontiguousarray(copies.T))


def replicate(
    p: Predictions, metrics: Sequence[Metric], count: int, frequencies: Callable[[range], Array]
) -> dict[str, Array]:
    """Each metric on `count` reweightings of the sample; `frequencies` gives a batch's columns."""
    step = max(1, BATCH // len(p.observed))
    draws: dict[Metric, list[Array]] = {
        metric: [] for metric in metrics if metric.resamples or (metric.elsewhere and p.unseen)
    }
    starts = range(0, count if draws else 0, step)
    for start in progress(starts, len(starts), "Resampling"):
        frequency = frequencies(range(start, min(start + step, count)))
        resampled = p.resampled(frequency if frequency.shape[1] > 1 else frequency[:, 0])
        for metric, values in draws.items():
            try:
                values.append(np.atleast_1d((metric.elsewhere or metric.function)(resampled)))
            except Undefined:  # in these resamples, though not in the sample
                values.append(np.full(frequency.shape[1], np.nan))
    return {metric.key: np.concatenate(values) for metric, values in draws.items()}


def intervals(
    fit: Fit,
    metrics: Sequence[Metric],
    measured: Measured,
    level: float,
    labels: Any,
    resamples: int,
    seed: int,
) -> Intervals:
    """`labels` are the user's `groups`; without them, the fit's own are resampled."""
    p, dependence = require(fit.predictions, "ci="), fit.dependence
    if labels is not None:
        dependence = Dependence((group_codes(fit.used.column(labels, "groups")),))
    if dependence.units < 2:
        raise DataError(
            "The fit's rows are clustered, so intervals must resample the clusters of data, which "
            "has no column like the fit's own with two or more of them. Pass groups=."
        )
    metrics = [metric for metric in metrics if not np.isnan(measured.values[metric.key])]
    generator = np.random.default_rng(seed)
    draws = replicate(
        p,
        metrics,
        resamples,
        lambda batch: _frequencies(p, dependence.blocks, len(batch), generator),
    )

    bounds, undefined = {}, {}
    for metric in metrics:
        values = draws.get(metric.key, np.empty(0))
        finite = values[np.isfinite(values)]
        if finite.size:
            lower, upper = np.quantile(finite, [(1 - level) / 2, (1 + level) / 2])
            bounds[metric.key] = float(lower), float(upper)
        if lost := values.size - finite.size:
            undefined[metric.label] = lost
    return Intervals(level, bounds, resamples, seed, dependence, undefined)
