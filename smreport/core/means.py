"""The means and probabilities of models with several linear predictors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.core.arrays import Array, floats


class Counts(NamedTuple):
    """A Poisson distribution or, with a `power`, a negative binomial of variance μ + α μ^power."""

    power: float | None = None

    def beyond(self, limit: int, log_mean: Array, *alpha: Array) -> tuple[Array, Array]:
        """P(y > limit), and the part of the mean that those values make up."""
        mean = np.exp(log_mean)
        spread = alpha[0] * mean ** (self.power - 2) if self.power else 0.0  # one over the size
        log_zero = -np.log1p(spread * mean) / spread if self.power else -mean
        chance, above, rest = np.exp(log_zero), -np.expm1(log_zero), mean
        for count in range(1, limit + 1):
            chance = chance * (1 + (count - 1) * spread) * mean / (count * (1 + spread * mean))
            above, rest = above - chance, rest - count * chance
        return (above, rest) if limit >= 0 else (np.ones_like(mean), mean)


def truncated(counts: Counts, limit: int, *predictors: Array) -> Array:
    above, rest = counts.beyond(limit, *predictors)
    return rest / above


def hurdle(zero: Counts, counts: Counts, *predictors: Array) -> Array:
    split = 2 if zero.power else 1
    return zero.beyond(0, *predictors[:split])[0] * truncated(counts, 0, *predictors[split:])


def zero_inflated(cdf: Callable[[Array], Array], zero: Array, log_mean: Array) -> Array:
    return cdf(-zero) * np.exp(log_mean)  # both of statsmodels' links are symmetric


def multinomial(*log_odds: Array) -> Array:
    return floats(special.softmax([np.zeros_like(log_odds[0]), *log_odds], axis=0)).T


def ordered(cdf: Callable[[Array], Array], linear: Array, first: Array, *log_steps: Array) -> Array:
    """statsmodels stores the first threshold and then the logs of the steps."""
    thresholds = np.cumsum([first, *map(np.exp, log_steps)], axis=0)
    return np.diff(cdf(thresholds - linear), axis=0, prepend=0, append=1).T
