"""Each row's fitted distribution, in a model that reshapes the lowest counts of a plain one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from smreport.likelihoods.means import Counts
from smreport.numerics.arrays import Array, floats


@dataclass(frozen=True, eq=False)
class CountLaw:
    """The distribution of a zero-inflated, hurdle or truncated count.

    In all three, the probabilities above `limit` are proportional to those of the plain
    distribution `counts`, and the model's `mean` fixes the constant of proportion.
    """

    counts: Counts
    limit: int
    predictors: Sequence[Array]  # the log of the plain mean, and any α
    mean: Array

    def _plain_probability(self, count: float, rows: Any = slice(None)) -> Array:
        """Return P(Y = count) under the plain distribution."""
        predictors = [predictor[rows] for predictor in self.predictors]
        y = np.full(len(predictors[0]), count)
        return np.exp(self.counts.log_density(y, *predictors))

    @cached_property
    def _partial_moments(self) -> Array:
        """Return Σ yᵏ P(y) of the plain distribution over y above the limit, for k of 0, 1, 2."""
        mean = np.exp(self.predictors[0])
        variance = self.counts.variance(*self.predictors)
        moments = np.array([np.ones_like(mean), mean, variance + mean**2])
        for count in range(self.limit + 1):
            moments -= np.outer([1, count, count**2], self._plain_probability(count))
        return moments

    def _plain_tail(self, y: Array, rows: slice) -> Array:
        """Return P(Y > y) under the plain distribution."""
        mean = np.exp(self.predictors[0][rows])
        if not self.counts.power:
            return floats(special.pdtrc(y, mean))
        if not self.counts.generalised:
            size = mean ** (2 - self.counts.power) / self.predictors[1][rows]
            return floats(special.betainc(y + 1, size, mean / (size + mean)))
        tail = np.ones(len(y))  # the generalised Poisson has no closed form
        positions = np.arange(len(self.mean))[rows]
        for count in range(int(y.max()) + 1):
            reached = np.flatnonzero(y >= count)
            tail[reached] -= np.nan_to_num(self._plain_probability(count, positions[reached]))
        return tail

    def cdf(self, y: Array, rows: slice) -> Array:
        """Return P(Y ≤ y) on the given rows."""
        proportion = self.mean[rows] / self._partial_moments[1, rows]
        tail = proportion * self._plain_tail(np.maximum(y, 0), rows)
        return np.where(y < max(self.limit, 0), 0, 1 - tail)

    def pearson(self, y: Array) -> Array:
        """Return Pearson residuals of the counts above the limit, conditional on being so."""
        mean, mean_square = self._partial_moments[1:] / self._partial_moments[0]
        residuals = (y - mean) / np.sqrt(mean_square - mean**2)
        return floats(residuals[y > self.limit])
