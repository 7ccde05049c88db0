"""Observed values beside their predictions: all that error and correlation metrics need."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats, is_binary, times, weighted
from smreport.numerics.ranks import Sorted, Ties, arrange, rounding_error

Outcome = Literal["continuous", "count", "binary", "categorical"]
_UNWEIGHTED = {"errors", "centred", "ranges", "flat", "_by_observed", "_by_predicted", "_kept"}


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
        own = {name: getattr(self, name) for name in self.__dataclass_fields__}
        taken: dict[str, Any] = {n: v[rows] for n, v in own.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def predicting(self, predicted: Array) -> Predictions:
        """The same sample with other predictions: means, or a matrix of probabilities."""
        probabilities = predicted if predicted.ndim > 1 else None
        values = predicted if probabilities is None else floats(predicted.argmax(axis=1))
        weights = self.frequency, self.precision, self.trials
        return Predictions(
            self.observed, values, self.outcome, *weights, probabilities, self.quantile
        )

    def predicting_level(self) -> Predictions:
        """The same sample with its mean for every prediction, so that its SSE is this one's SST."""
        other = self.predicting(floats([self.level]))
        if self.outcome == "continuous":
            vars(other)["sse"] = self.sst
        return other

    def resampled(self, frequency: Array) -> Predictions:
        """The same rows under other frequencies, keeping the work that does not depend on them."""
        other = replace(self, frequency=frequency)
        vars(other).update({name: vars(self)[name] for name in _UNWEIGHTED & vars(self).keys()})
        return other

    @cached_property
    def _kept(self) -> dict[object, Any]:
        return {}

    def once[T](self, compute: Callable[[Predictions], T]) -> T:
        """Work on the sample itself that its resamples share."""
        if compute not in self._kept:
            self._kept[compute] = compute(self)
        return self._kept[compute]  # type: ignore[no-any-return]

    def sum(self, values: Array, other: Array | None = None) -> Any:
        """Σ frequency · values · other."""
        if self.frequency is None:
            return np.add.reduce(values) if other is None else values.dot(other)
        return weighted(values, other) @ self.frequency

    def mean(self, values: Array, other: Array | None = None) -> Any:
        return self.sum(values, other) / self.count

    @cached_property
    def count(self) -> Any:
        """Of the rows, with their copies."""
        return len(self.observed) if self.frequency is None else self.frequency.sum(axis=0)

    @cached_property
    def n(self) -> Any:
        return self.count if self.trials is None else self.sum(self.trials)

    @cached_property
    def total_weight(self) -> Any:
        return self.count if self.precision is None else self.sum(self.precision)

    @property
    def weights(self) -> Array | None:
        return times(self.frequency, self.precision)

    @cached_property
    def errors(self) -> Array:
        return self.observed - self.predicted

    @cached_property
    def centred(self) -> Array:
        """The response, shifted near zero so that sums of squares keep their precision."""
        return self.observed - float(np.add.reduce(self.observed)) / len(self.observed)

    @cached_property
    def level(self) -> Any:
        """The response's mean under all the weights."""
        return self.sum(self.observed, self.precision) / self.total_weight

    @cached_property
    def sse(self) -> Any:
        return self.sum(weighted(self.errors, self.precision), self.errors)

    @cached_property
    def sst(self) -> Any:
        spread = weighted(self.centred, self.precision)
        return self.sum(spread, self.centred) - self.sum(spread) ** 2 / self.total_weight

    @cached_property
    def rounding_floor(self) -> float:
        """A sum of squares below this is rounding error."""
        squares = self.sum(weighted(self.observed, self.precision), self.observed)
        return float(1e-20 * self.sst + 1e-27 * squares)

    def is_exact(self, df_resid: float) -> bool:
        return self.outcome == "continuous" and bool(
            self.sse <= self.rounding_floor or df_resid <= 0
        )

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        return [
            (float(v[v.argmin()]), float(v[v.argmax()])) for v in (self.observed, self.predicted)
        ]

    @cached_property
    def flat(self) -> str | None:
        """Which of the two does not vary, if either."""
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
        """`Ties.ranks` of the observed and the predicted values."""

        def rank(name: str) -> tuple[Array, Any]:
            arranged: Sorted | Ties = getattr(self, name)
            return arranged.ranks(self.frequency)

        names = ("_by_observed", "_by_predicted")
        if len(self.observed) < 50_000:
            return [rank(name) for name in names]
        with ThreadPoolExecutor(2) as pool:  # NumPy sorts without the interpreter lock
            return list(pool.map(rank, names))

    @cached_property
    def is_binary(self) -> bool:
        """Also of a linear or Poisson model of zeros and ones."""
        if self.outcome in ("binary", "categorical"):
            return self.outcome == "binary"
        has_values = self.quantile is None and len(self.observed) > 0
        return has_values and is_binary(self.observed) and self.ranges[0] == (0, 1)

    @cached_property
    def failure(self) -> Array:
        """One minus a binary prediction, exact where the adapter supplied it."""
        return 1 - self.predicted if self.probabilities is None else self.probabilities[:, 0]

    @property
    def events(self) -> float:
        return float(np.round(self.sum(self.observed, self.trials), 6))
