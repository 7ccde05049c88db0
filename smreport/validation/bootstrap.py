"""Percentile intervals from resampling (observed, predicted) pairs. The model is not refitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from smreport.core.arrays import Array, Index, floats
from smreport.core.predictions import Predictions
from smreport.errors import OptionError
from smreport.metrics import Metric
from smreport.validation.progress import progress
from smreport.validation.splits import check_seed

BATCH = 40_000  # rows times resamples at once: small enough for the processor's cache


@dataclass(frozen=True)
class Intervals:
    level: float
    bounds: dict[str, tuple[float, float]]
    resamples: int
    seed: int
    groups: int | None
    undefined: dict[str, int]  # in how many resamples, by the metric's label


def check_level(level: object, name: str) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise OptionError(f"{name} is {level!r}. Pass a level between 0 and 1, such as 0.95.")


def _frequencies(
    p: Predictions, groups: Index | None, count: int, generator: np.random.Generator
) -> Array:
    """How often each row is drawn, with a column for each resample."""
    if groups is None and p.frequency is not None:
        copies = generator.multinomial(round(p.count), p.frequency / p.count, count)
        return floats(np.ascontiguousarray(copies.T))
    units = len(p.observed) if groups is None else int(groups.max()) + 1
    cells = generator.integers(units, size=(units, count)) * count + np.arange(count)
    drawn = floats(np.bincount(cells.ravel(), minlength=units * count)).reshape(units, count)
    if groups is None:
        return drawn
    return drawn[groups] if p.frequency is None else drawn[groups] * p.frequency[:, None]


def replicate(
    p: Predictions, metrics: Sequence[Metric], count: int, frequencies: Callable[[range], Array]
) -> dict[str, Array]:
    """Each metric on `count` reweightings of the sample; `frequencies` gives a batch's columns."""
    step = max(1, BATCH // len(p.observed))
    draws: dict[Metric, list[Array]] = {metric: [] for metric in metrics if metric.resamples}
    starts = range(0, count if draws else 0, step)
    for start in progress(starts, len(starts), "Resampling"):
        frequency = frequencies(range(start, min(start + step, count)))
        resampled = p.resampled(frequency if frequency.shape[1] > 1 else frequency[:, 0])
        for metric, values in draws.items():
            values.append(np.atleast_1d(metric.function(resampled)))
    return {metric.key: np.concatenate(values) for metric, values in draws.items()}


def bootstrap(
    p: Predictions,
    metrics: Sequence[Metric],
    level: float,
    groups: Index | None,
    resamples: int,
    seed: int,
) -> Intervals:
    """`metrics` all have a value on the sample itself."""
    check_level(level, "ci")
    check_seed(seed)
    if not isinstance(resamples, Integral) or resamples < 100:
        raise OptionError(f"resamples is {resamples!r}. Pass a whole number from 100.")
    generator = np.random.default_rng(seed)
    draws = replicate(
        p, metrics, resamples, lambda batch: _frequencies(p, groups, len(batch), generator)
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
    count = None if groups is None else int(groups.max()) + 1
    return Intervals(level, bounds, resamples, seed, count, undefined)
