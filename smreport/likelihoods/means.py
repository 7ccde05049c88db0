"""The means, probabilities and log densities of models with several linear predictors."""

from collections.abc import Callable, Sequence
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
        """Return log P(Y = y). `alpha` is one constant array, or none for a Poisson."""
        mean = np.exp(log_mean)
        if not self.power:
            return Poisson().log_density(Predictions(y, mean))
        if not self.generalised:
            return NegativeBinomial(alpha[0][0], self.power).log_density(Predictions(y, mean))
        excess = alpha[0] * mean ** (self.power - 1)  # Zamani and Ismail's (2012) GP-P
        rate = (mean + excess * y) / (1 + excess)
        return floats(
            np.log(mean / (1 + excess)) + (y - 1) * np.log(rate) - rate - special.gammaln(y + 1)
        )

    def variance(self, log_mean: Array, *alpha: Array) -> Array:
        mean = np.exp(log_mean)
        if not self.power:
            return mean
        inflation = 1 + alpha[0] * mean ** (self.power - 1)
        if self.generalised:
            return mean * inflation**2
        return mean * inflation

    def beyond(self, limit: int, log_mean: Array, *alpha: Array) -> tuple[Array, Array]:
        """Return P(Y > limit), and Σ y P(y) over those counts. Not for a generalised Poisson."""
        mean = np.exp(log_mean)
        if limit < 0:
            return np.ones_like(mean), mean
        if self.power:
            inverse_size = alpha[0] * mean ** (self.power - 2)
            log_zero = -np.log1p(inverse_size * mean) / inverse_size
        else:
            inverse_size = np.zeros(1)
            log_zero = -mean
        probability = np.exp(log_zero)
        tail = -np.expm1(log_zero)
        partial_mean = mean
        for count in range(1, limit + 1):
            ratio = (1 + (count - 1) * inverse_size) * mean / (count * (1 + inverse_size * mean))
            probability = probability * ratio
            tail = tail - probability
            partial_mean = partial_mean - count * probability
        return tail, partial_mean


def truncated(counts: Counts, limit: int, *predictors: Array) -> Array:
    """Return the mean of a count that is seen only above `limit`."""
    tail, partial_mean = counts.beyond(limit, *predictors)
    return partial_mean / tail


def truncated_density(counts: Counts, limit: int, y: Array, *predictors: Array) -> Array:
    """Return the log density of a count that is seen only above `limit`."""
    tail, _ = counts.beyond(limit, *predictors)
    return counts.log_density(y, *predictors) - np.log(tail)


def _split_hurdle(zero: Counts, predictors: Sequence[Array]) -> tuple[Array, Sequence[Array]]:
    """Return P(Y > 0) from a hurdle model's first predictors, and the rest, for the counts."""
    used = 2 if zero.power else 1  # a log mean, and any α
    positive, _ = zero.beyond(0, *predictors[:used])
    return positive, predictors[used:]


def hurdle(zero: Counts, counts: Counts, *predictors: Array) -> Array:
    """Return the mean of a hurdle model."""
    positive, count_predictors = _split_hurdle(zero, predictors)
    return positive * truncated(counts, 0, *count_predictors)


def hurdle_density(zero: Counts, counts: Counts, y: Array, *predictors: Array) -> Array:
    """Return the log density of a hurdle model."""
    positive, count_predictors = _split_hurdle(zero, predictors)
    if_positive = np.log(positive) + truncated_density(counts, 0, y, *count_predictors)
    return np.where(y > 0, if_positive, np.log1p(-positive))


def zero_inflated(cdf: Callable[[Array], Array], zero: Array, log_mean: Array) -> Array:
    """Return the mean of a zero-inflated model, where `cdf(zero)` is the chance of an extra 0."""
    return cdf(-zero) * np.exp(log_mean)  # both of statsmodels' links are symmetric


def inflated_density(
    cdf: Callable[[Array], Array], counts: Counts, y: Array, zero: Array, *predictors: Array
) -> Array:
    """Return the log density of a zero-inflated model."""
    from_counts = np.log(cdf(-zero)) + counts.log_density(y, *predictors)
    return floats(np.logaddexp(np.log(cdf(zero)), from_counts, out=from_counts, where=y == 0))


def beta(
    function: Literal["logpdf", "cdf"], link: Link, precision_link: Link, y: Array, *linear: Array
) -> Array:
    """Evaluate a beta distribution given by its mean and precision (Ferrari and Cribari-Neto)."""
    mean = link.inverse(linear[0])
    precision = precision_link.inverse(linear[1])
    return floats(getattr(stats.beta, function)(y, mean * precision, (1 - mean) * precision))


def multinomial(*log_odds: Array) -> Array:
    """Return a column of probabilities for each outcome, from log odds against the first."""
    return floats(special.softmax([np.zeros_like(log_odds[0]), *log_odds], axis=0)).T


def ordered(cdf: Callable[[Array], Array], linear: Array, first: Array, *log_steps: Array) -> Array:
    """Return a column of probabilities for each level of a cumulative link model.

    statsmodels stores the first threshold and then the logs of the steps between thresholds.
    """
    thresholds = np.cumsum([first, *map(np.exp, log_steps)], axis=0)
    return np.diff(cdf(thresholds - linear), axis=0, prepend=0, append=1).T


def ordered_density(
    cdf: Callable[[Array], Array], y: Array, linear: Array, first: Array, *log_steps: Array
) -> Array:
    """Return the log probability of each row's own level. `first` and `log_steps` are constant."""
    steps = [np.exp(log_step[0]) for log_step in log_steps]
    thresholds = np.array([-np.inf, *np.cumsum([first[0], *steps]), np.inf])
    level = y.astype(np.intp)
    below, above = cdf(thresholds[[level, level + 1]] - linear)
    return floats(np.log(above - below))
