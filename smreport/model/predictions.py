"""Observed values beside their predictions: all that error and correlation metrics need."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats, is_binary, times, weighted
from smreport.numerics.ranks import Sorted, Ties, arrange, rounding_error

Outcome = Literal["continuous", "count", "binary", "categorical"]

THREADED_ROWS = 50_000  # from here, sorting two arrays at once repays starting the threads
ROUNDING_OF_SST = 1e-20
ROUNDING_OF_SQUARES = 1e-27  # of the uncentred sum of squares, for a response far from zero

# The cached properties that do not depend on the frequencies, and so hold for every resample.
_UNWEIGHTED = {"errors", "centred", "ranges", "flat", "_by_observed", "_by_predicted", "_shared"}


@dataclass(frozen=True, eq=False)
class Predictions:
    """One sample, or many resamples of it when `frequency` has a column for each.

    Binary outcomes are proportions of `trials`. Categorical ones are codes from zero, with
    `probabilities` holding a column for each. `precision` includes the trials.
    """

    observed: Array
    predicted: Array
    outcome: Outcome = "continuous"
    frequency: Array | None = None
    precision: Array | None = None
    trials: Array | None = None
    probabilities: Array | None = None
    quantile: float | None = None  # the one predicted, where it is not the mean
    # Only of rows that the model had not seen:
    unseen: float = 0  # how many distinct observations
    folds: Index | None = None  # the refit that made each prediction
    log_density: Array | None = None
    unit_deviance: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "observed", floats(self.observed))
        object.__setattr__(self, "predicted", floats(self.predicted))

    def take(self, rows: Index | Mask) -> Predictions:
        """Return the sample on some of its rows."""
        taken: dict[str, Any] = {}
        for field in fields(self):
            values = getattr(self, field.name)
            if isinstance(values, np.ndarray):
                taken[field.name] = values[rows]
        return replace(self, **taken)

    def predicting(self, predicted: Array) -> Predictions:
        """Return the same sample with other predictions: means, or a matrix of probabilities."""
        probabilities = None
        if predicted.ndim > 1:
            probabilities = predicted
            predicted = floats(probabilities.argmax(axis=1))
        return Predictions(
            self.observed,
            predicted,
            self.outcome,
            frequency=self.frequency,
            precision=self.precision,
            trials=self.trials,
            probabilities=probabilities,
            quantile=self.quantile,
        )

    def predicting_level(self) -> Predictions:
        """Return the same sample with its mean as the one prediction for every row."""
        other = self.predicting(floats([self.level]))
        if self.outcome == "continuous":
            vars(other)["sse"] = self.sst  # fills the cache, as its SSE is this sample's SST
        return other

    def resampled(self, frequency: Array) -> Predictions:
        """Return the same rows under other frequencies, keeping the work that ignores them."""
        other = replace(self, frequency=frequency)
        for name in _UNWEIGHTED & vars(self).keys():
            vars(other)[name] = vars(self)[name]
        return other

    @cached_property
    def _shared(self) -> dict[object, Any]:
        return {}

    def once[T](self, compute: Callable[[Predictions], T]) -> T:
        """Return `compute(self)`, computed only once for the sample and all its resamples."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]  # type: ignore[no-any-return]

    def sum(self, values: Array, other: Array | None = None) -> Any:
        """Return Σ frequency · values · other, with an entry for each resample if there are any."""
        if self.frequency is not None:
            return weighted(values, other) @ self.frequency
        if other is None:
            return np.add.reduce(values)
        return values.dot(other)

    def mean(self, values: Array, other: Array | None = None) -> Any:
        return self.sum(values, other) / self.count

    @cached_property
    def count(self) -> Any:
        """Count the rows, each as often as its frequency."""
        return len(self.observed) if self.frequency is None else self.frequency.sum(axis=0)

    @cached_property
    def n(self) -> Any:
        """Count the observations, of which each binomial trial is one."""
        return self.count if self.trials is None else self.sum(self.trials)

    @cached_property
    def total_weight(self) -> Any:
        """Return Σ frequency · precision."""
        return self.count if self.precision is None else self.sum(self.precision)

    @property
    def weights(self) -> Array | None:
        """Return each row's frequency times its precision."""
        return times(self.frequency, self.precision)

    @cached_property
    def errors(self) -> Array:
        return self.observed - self.predicted

    @cached_property
    def centred(self) -> Array:
        """Return the response shifted near zero, so that sums of squares keep their precision."""
        return self.observed - float(np.add.reduce(self.observed)) / len(self.observed)

    @cached_property
    def level(self) -> Any:
        """Return the response's mean under all the weights."""
        return self.sum(self.observed, self.precision) / self.total_weight

    @cached_property
    def sse(self) -> Any:
        """Return the weighted sum of squared errors."""
        return self.sum(weighted(self.errors, self.precision), self.errors)

    @cached_property
    def sst(self) -> Any:
        """Return the weighted sum of squares of the response about its weighted mean."""
        deviations = weighted(self.centred, self.precision)
        return self.sum(deviations, self.centred) - self.sum(deviations) ** 2 / self.total_weight

    @cached_property
    def rounding_floor(self) -> float:
        """Return the size below which a sum of squares is only rounding error."""
        squares = self.sum(weighted(self.observed, self.precision), self.observed)
        return float(ROUNDING_OF_SST * self.sst + ROUNDING_OF_SQUARES * squares)

    def is_exact(self, df_resid: float) -> bool:
        """Say whether a continuous response is fitted without any error."""
        if self.outcome != "continuous":
            return False
        return bool(self.sse <= self.rounding_floor or df_resid <= 0)

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        """Return the lowest and highest of the observed values, and then of the predicted."""
        return [_extremes(self.observed), _extremes(self.predicted)]

    @cached_property
    def flat(self) -> str | None:
        """Name whichever of "response" and "prediction" does not vary, if either."""
        for name, (low, high) in zip(("response", "prediction"), self.ranges, strict=True):
            if high - low <= rounding_error(low, high):
                return name
        return None

    @cached_property
    def _by_observed(self) -> Sorted | Ties:
        return arrange(self.observed, *self.ranges[0])

    @cached_property
    def _by_predicted(self) -> Sorted | Ties:
        return arrange(self.predicted, *self.ranges[1], merge_near=True)

    @property
    def observed_ties(self) -> Ties:
        return self._by_observed.ties

    @property
    def predicted_ties(self) -> Ties:
        return self._by_predicted.ties

    def ranks(self) -> list[tuple[Array, Any]]:
        """Return centred ranks and their sum of squares, for the observed and the predicted."""

        def of_observed() -> tuple[Array, Any]:
            return self._by_observed.ranks(self.frequency)

        def of_predicted() -> tuple[Array, Any]:
            return self._by_predicted.ranks(self.frequency)

        if len(self.observed) < THREADED_ROWS:
            return [of_observed(), of_predicted()]
        with ThreadPoolExecutor(2) as pool:  # NumPy sorts without the interpreter lock
            jobs = [pool.submit(of_observed), pool.submit(of_predicted)]
        return [job.result() for job in jobs]

    @cached_property
    def is_binary(self) -> bool:
        """Say whether the response is binary, even if a linear or Poisson model was fitted."""
        if self.outcome in ("binary", "categorical"):
            return self.outcome == "binary"
        if self.quantile is not None or len(self.observed) == 0:
            return False
        return is_binary(self.observed) and self.ranges[0] == (0, 1)

    @cached_property
    def failure(self) -> Array:
        """Return one minus a binary prediction, exact where the adapter supplied it."""
        return 1 - self.predicted if self.probabilities is None else self.probabilities[:, 0]

    @property
    def events(self) -> float:
        """Count the successes of a binary response."""
        return float(np.round(self.sum(self.observed, self.trials), 6))


def _extremes(values: Array) -> tuple[float, float]:
    return float(values[values.argmin()]), float(values[values.argmax()])  # quicker than min, max
