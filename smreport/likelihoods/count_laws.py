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
    """Above `limit` the chances are in proportion to those of `counts`, and `mean` sets how.

    That is true of zero-inflated, hurdle and truncated models alike.
    """

    counts: Counts
    limit: int
    predictors: Sequence[Array]  # the log of the plain mean, and any α
    mean: Array

    def _chance(self, y: float, rows: Any = slice(None)) -> Array:
        predictors = [own[rows] for own in self.predictors]
        return np.exp(self.counts.log_density(np.full(len(predictors[0]), y), *predictors))

    @cached_property
    def _moments(self) -> Array:
        """Σ yᵏ P(y) of the plain law over the counts above the limit, for k of 0, 1 and 2."""
        plain, power = np.exp(self.predictors[0]), self.counts.power
        extra = self.predictors[1] * plain ** (power - 1) if power else 0
        variance = plain * (1 + extra) ** (1 + self.counts.generalised)
        moments = np.array([np.ones_like(plain), plain, variance + plain**2])
        for y in range(self.limit + 1):
            moments -= np.outer([1, y, y * y], self._chance(y))
        return moments

    def _plain_tail(self, y: Array, rows: slice) -> Array:
        """P(count > y)."""
        plain, power = np.exp(self.predictors[0][rows]), self.counts.power
        if not power:
            return floats(special.pdtrc(y, plain))
        if not self.counts.generalised:
            size = plain ** (2 - power) / self.predictors[1][rows]
            return floats(special.betainc(y + 1, size, plain / (size + plain)))
        tail, places = np.ones(len(y)), np.arange(len(self.mean))[rows]
        for count in range(int(y.max()) + 1):  # there is no closed form
            (reached,) = np.nonzero(y >= count)
            tail[reached] -= np.nan_to_num(self._chance(count, places[reached]))
        return tail

    def cdf(self, y: Array, rows: slice) -> Array:
        factor = self.mean[rows] / self._moments[1, rows]
        above = factor * self._plain_tail(np.maximum(y, 0), rows)
        return np.where(y < max(self.limit, 0), 0, 1 - above)

    def pearson(self, y: Array) -> Array:
        """Of the counts above the limit, given that they are."""
        mean, square = self._moments[1:] / self._moments[0]
        return floats((y - mean) / np.sqrt(square - mean**2))[y > self.limit]
