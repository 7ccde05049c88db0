"""Gives metrics Efron's percentile intervals, by resampling (observed, predicted) pairs.

The model is not refitted. A resample is a column of frequencies for the rows, so that a metric
can be computed for a batch of resamples at once.
"""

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
    """These are the metrics' intervals, by key, and how they were made."""

    level: float
    bounds: dict[str, tuple[float, float]]
    resamples: int
    seed: int
    dependence: Dependence
    undefined: dict[str, int]  # in how many resamples, by the metric's label


def _times_drawn(units: int, resamples: int, generator: np.random.Generator) -> Array:
    """Draw units with replacement. Return how often each was, with a column for each resample."""
    drawn = generator.integers(units, size=(units, resamples))
    cells = drawn * resamples + np.arange(resamples)  # places in the flattened table of counts
    counts = np.bincount(cells.ravel(), minlength=units * resamples)
    return floats(counts).reshape(units, resamples)


def _resample(
    sample: Predictions, blocks: Sequence[Index], resamples: int, generator: np.random.Generator
) -> Array:
    """Return each row's frequency, with a column for each resample.

    Dependent rows are drawn in whole blocks. Crossed blocks are drawn apart and their counts
    multiplied, which is Owen's (2007) pigeonhole bootstrap.
    """
    if blocks:
        frequency = math.prod(
            _times_drawn(int(codes.max()) + 1, resamples, generator)[codes] for codes in blocks
        )
        if sample.frequency is None:
            return floats(frequency)
        return floats(frequency * sample.frequency[:, None])
    if sample.frequency is None:
        return _times_drawn(len(sample.observed), resamples, generator)
    copies = generator.multinomial(round(sample.count), sample.frequency / sample.count, resamples)
    return floats(np.ascontiguousarray(copies.T))


def replicate(
    sample: Predictions,
    metrics: Sequence[Metric],
    count: int,
    frequencies: Callable[[range], Array],
) -> dict[str, Array]:
    """Compute each metric that can be resampled on `count` reweightings of the sample.

    `frequencies` takes the numbers of a batch of replicates, and gives a column for each.
    """
    batches: dict[Metric, list[Array]] = {
        metric: [] for metric in metrics if metric.resamples or (metric.elsewhere and sample.unseen)
    }
    if not batches:
        return {}
    batch_size = max(1, BATCH // len(sample.observed))
    starts = range(0, count, batch_size)
    for start in progress(starts, len(starts), "Resampling"):
        batch = range(start, min(start + batch_size, count))
        frequency = frequencies(batch)
        resampled = sample.resampled(frequency if len(batch) > 1 else frequency[:, 0])
        for metric, values in batches.items():
            compute = metric.elsewhere or metric.function
            try:
                values.append(np.atleast_1d(compute(resampled)))
            except Undefined:  # in these resamples, though not in the sample
                values.append(np.full(len(batch), np.nan))
    return {metric.key: np.concatenate(values) for metric, values in batches.items()}


def intervals(
    fit: Fit,
    metrics: Sequence[Metric],
    measured: Measured,
    level: float,
    labels: Any,
    resamples: int,
    seed: int,
) -> Intervals:
    """Bootstrap the metrics, drawing the user's groups, in `labels`, or else the fit's own."""
    sample = require(fit.predictions, "ci=")
    dependence = fit.dependence
    if labels is not None:
        dependence = Dependence((group_codes(fit.used.column(labels, "groups")),))
    if dependence.units < 2:
        raise DataError(
            "The fit's rows are clustered, so intervals must resample the clusters of data, which "
            "has no column like the fit's own with two or more of them. Pass groups=."
        )
    metrics = [metric for metric in metrics if not np.isnan(measured.values[metric.key])]
    generator = np.random.default_rng(seed)

    def frequencies(batch: range) -> Array:
        return _resample(sample, dependence.blocks, len(batch), generator)

    replicates = replicate(sample, metrics, resamples, frequencies)
    bounds = {}
    undefined = {}
    for metric in metrics:
        if metric.key not in replicates:
            continue
        values = replicates[metric.key]
        finite = values[np.isfinite(values)]
        if finite.size:
            lower, upper = np.quantile(finite, [(1 - level) / 2, (1 + level) / 2])
            bounds[metric.key] = float(lower), float(upper)
        if finite.size < values.size:
            undefined[metric.label] = values.size - finite.size
    return Intervals(level, bounds, resamples, seed, dependence, undefined)
