"""The means, probabilities and log densities of models with several linear predictors."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy import special, stats

from smreport.likelihoods.families import NegativeBinomial, Poisson
from smreport.model.link import Link
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats


class Counts(NamedTuple):
    """A Poisson distribution or, with a `power`, a negative binomial of variance μ + α μ^power."""

    power: float | None = None
    generalised: bool = False  # a generalised Poisson with that power instead

    def log_density(self, y: Array, log_mean: Array, *alpha: Array) -> Array:
        mean = np.exp(log_mean)
        if not self.power:
            return Poisson().log_density(Predictions(y, mean))
        if not self.generalised:
            return NegativeBinomial(alpha[0][0], self.power).log_density(Predictions(y, mean))
        extra = alpha[0] * mean ** (self.power - 1)
        rate = (mean + extra * y) / (1 + extra)
        return floats(
            np.log(mean / (1 + extra)) + (y - 1) * np.log(rate) - rate - special.gammaln(y + 1)
        )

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


def truncated_density(counts: Counts, limit: int, y: Array, *predictors: Array) -> Array:
    return counts.log_density(y, *predictors) - np.log(counts.beyond(limit, *predictors)[0])


def hurdle_density(zero: Counts, counts: Counts, y: Array, *predictors: Array) -> Array:
    split = 2 if zero.power else 1
    crosses = zero.beyond(0, *predictors[:split])[0]
    positive = np.log(crosses) + truncated_density(counts, 0, y, *predictors[split:])
    return np.where(y > 0, positive, np.log1p(-crosses))


def inflated_density(
    cdf: Callable[[Array], Array], counts: Counts, y: Array, zero: Array, *predictors: Array
) -> Array:
    counted = np.log(cdf(-zero)) + counts.log_density(y, *predictors)
    return np.where(y > 0, counted, np.logaddexp(np.log(cdf(zero)), counted))


def beta(
    function: Literal["logpdf", "cdf"], link: Link, precision_link: Link, y: Array, *linear: Array
) -> Array:
    mean, precision = link.inverse(linear[0]), precision_link.inverse(linear[1])
    return floats(getattr(stats.beta, function)(y, mean * precision, (1 - mean) * precision))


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
