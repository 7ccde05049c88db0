"""Gives metrics Efron's percentile intervals, by resampling (observed, predicted) pairs.

The model is not refitted. A resample is a column of frequencies for the rows, so that a metric
can be computed for a batch of resamples at once.
"""

from collections.abc import Callable, Sequence

import numpy as np

from smreport.metrics import Metric
from smreport.metrics.metric import Undefined
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats
from smreport.validation.progress import progress

BATCH = 40_000  # rows times resamples at once: small enough for the processor's cache


def _times_drawn(units: int, resamples: int, generator: np.random.Generator) -> Array:
    """Draw units with replacement. Return how often each was, with a column for each resample."""
    drawn = generator.integers(units, size=(units, resamples))
    cells = drawn * resamples + np.arange(resamples)  # places in the flattened table of counts
    counts = np.bincount(cells.ravel(), minlength=units * resamples)
    return floats(counts).reshape(units, resamples)


def _resample(sample: Predictions, resamples: int, generator: np.random.Generator) -> Array:
    """Return each row's frequency, with a column for each resample."""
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


def bootstrap(
    sample: Predictions, metrics: Sequence[Metric], level: float, resamples: int, seed: int
) -> tuple[dict[str, tuple[float, float]], dict[str, int]]:
    """Return intervals by key, and by label the number of resamples that a metric failed in."""
    generator = np.random.default_rng(seed)

    def frequencies(batch: range) -> Array:
        return _resample(sample, len(batch), generator)

    replicates = replicate(sample, metrics, resamples, frequencies)
    bounds = {}
    undefined = {}
    for metric in metrics:
        values = replicates[metric.key]
        finite = values[np.isfinite(values)]
        if finite.size:
            lower, upper = np.quantile(finite, [(1 - level) / 2, (1 + level) / 2])
            bounds[metric.key] = float(lower), float(upper)
        if finite.size < values.size:
            undefined[metric.label] = values.size - finite.size
    return bounds, undefined
