"""Response distributions. They hold no data, unlike statsmodels' Binomial, so refits are safe."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import optimize, special, stats

from smreport.model.predictions import Outcome, Predictions
from smreport.numerics.arrays import Array, floats, is_whole, weighted

TINY = np.finfo(float).tiny


def log_factorial(counts: Array) -> Array:
    """For whole numbers. A table is several times quicker than the gamma function."""
    top = counts.max()
    if top > len(counts):
        return floats(special.gammaln(counts + 1))
    return floats(special.gammaln(np.arange(1, top + 3))[np.rint(counts).astype(np.intp)])


@dataclass(frozen=True)
class Family:
    name: ClassVar[str]
    outcome: ClassVar[Outcome] = "continuous"
    has_scale: ClassVar[bool] = True
    has_positive_mean: ClassVar[bool] = True

    def variance(self, mean: Array) -> Array:
        raise NotImplementedError

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        raise NotImplementedError

    def kernel(self, p: Predictions) -> float:
        """The log-likelihood less `constant`, maximised over the dispersion.

        `p.predicted` may be one value for all rows.
        """
        raise NotImplementedError

    def constant(self, p: Predictions) -> float:
        """The part of the log-likelihood that a model shares with its null."""
        return 0.0

    def log_likelihood(self, p: Predictions) -> float:
        return self.kernel(p) + self.constant(p)

    def at_dispersion(self, p: Predictions, dispersion: float) -> float:
        """The log-likelihood of a family with a scale, where that is given and not estimated."""
        raise NotImplementedError

    def log_density(self, p: Predictions, dispersion: float) -> Array | None:
        """Of each row, where the family has one in closed form."""
        return None

    def distribution(self, p: Predictions) -> Any:
        """Each row's fitted scipy distribution of counts, for discrete families."""
        raise NotImplementedError

    def score(self, y: Array, mean: Array) -> Array:
        """The log-likelihood's slope in the mean, times the variance."""
        return y - mean

    def bound(self, y: Array) -> Array | None:
        """−1 or +1 where a response is at the lowest or highest value that the mean can near."""
        return None

    def deviance(self, p: Predictions) -> float:
        return float(p.sum(self.unit_deviance(p.observed, p.predicted), p.precision))

    def pearson(self, p: Predictions) -> float:
        return float(p.sum(p.errors**2 / self.variance(p.predicted), p.precision))


def _normal(p: Predictions, deviance: float, variance: float) -> float:
    log_weights = 0.0 if p.precision is None else p.sum(np.log(p.precision))
    return float(log_weights - p.count * np.log(math.tau * variance) - deviance / variance) / 2


def _shape(p: Predictions, dispersion: float) -> Array:
    return weighted(np.full(len(p.observed), 1 / dispersion), p.precision)


def _profiled(p: Predictions, deviance: float) -> float:
    """A Gaussian log-likelihood at its best variance."""
    return _normal(p, deviance, np.float64(deviance) / p.count)


class Gaussian(Family):
    name = "Gaussian"
    has_positive_mean = False

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2

    def deviance(self, p: Predictions) -> float:
        return float(p.sse)

    pearson = deviance

    def kernel(self, p: Predictions) -> float:
        return _profiled(p, p.sse)

    def at_dispersion(self, p: Predictions, dispersion: float) -> float:
        return _normal(p, p.sse, dispersion)

    def log_density(self, p: Predictions, dispersion: float) -> Array:
        return floats(stats.norm.logpdf(p.observed, p.predicted, _shape(p, dispersion) ** -0.5))


class InverseGaussian(Family):
    name = "inverse Gaussian"

    def variance(self, mean: Array) -> Array:
        return mean**3

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2 / (y * mean**2)

    def kernel(self, p: Predictions) -> float:
        return _profiled(p, self.deviance(p)) - 1.5 * float(p.sum(np.log(p.observed)))

    def at_dispersion(self, p: Predictions, dispersion: float) -> float:
        return _normal(p, self.deviance(p), dispersion) - 1.5 * float(p.sum(np.log(p.observed)))

    def log_density(self, p: Predictions, dispersion: float) -> Array:
        shape = _shape(p, dispersion)
        return floats(stats.invgauss.logpdf(p.observed, p.predicted / shape, scale=shape))


class Gamma(Family):
    name = "gamma"

    def variance(self, mean: Array) -> Array:
        return mean**2

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        relative = (y - mean) / mean
        return 2 * (relative - np.log(y / mean))

    @staticmethod
    def _loss(log_shape: float, p: Predictions, half_deviance: float) -> float:
        shape = np.exp(log_shape) * (np.ones(1) if p.precision is None else p.precision)
        each = shape * (np.log(shape) - 1) - special.gammaln(shape)
        total = each[0] * p.count if p.precision is None else p.sum(each)
        return float(np.exp(log_shape) * half_deviance - total)

    def kernel(self, p: Predictions) -> float:
        half_deviance = self.deviance(p) / 2
        guess = np.log(p.count / (2 * half_deviance))  # the best shape is 1 to 2 times this
        best = optimize.minimize_scalar(
            self._loss,
            bounds=(guess - 1, guess + 2),
            args=(p, half_deviance),
            options={"xatol": 1e-9},
        )
        return float(-best.fun - p.sum(np.log(p.observed)))

    def at_dispersion(self, p: Predictions, dispersion: float) -> float:
        loss = self._loss(-math.log(dispersion), p, self.deviance(p) / 2)
        return float(-loss - p.sum(np.log(p.observed)))

    def log_density(self, p: Predictions, dispersion: float) -> Array:
        shape = _shape(p, dispersion)
        return floats(stats.gamma.logpdf(p.observed, shape, scale=p.predicted / shape))


@dataclass(frozen=True)
class Tweedie(Family):
    power: float
    name = "Tweedie"

    def variance(self, mean: Array) -> Array:
        return np.abs(mean) ** self.power

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        if self.power in (1, 2):
            return (Poisson() if self.power == 1 else Gamma()).unit_deviance(y, mean)
        one, two = 1 - self.power, 2 - self.power
        return 2 * (y**two / (one * two) - y * mean**one / one + mean**two / two)


class Binomial(Family):
    name = "binomial"
    outcome = "binary"
    has_scale = False
    has_positive_mean = False  # a risk difference is still of use if some risks stray from 0 to 1

    def variance(self, mean: Array) -> Array:
        return np.maximum(mean * (1 - mean), np.finfo(float).eps)

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        return 2 * floats(special.rel_entr(y, mean) + special.rel_entr(1 - y, 1 - mean))

    def deviance(self, p: Predictions) -> float:
        entropy = special.entr(p.observed) + special.entr(1 - p.observed)
        return float(-2 * (self.per_trial(p) + p.sum(entropy, p.precision)))

    def bound(self, y: Array) -> Array:
        return floats(y == 1) - floats(y == 0)

    @staticmethod
    def per_trial(p: Predictions) -> Any:
        """The log-likelihood of the trials one by one."""
        hit, miss = np.log(p.predicted + TINY), np.log(p.failure + TINY)
        if len(hit) < len(p.observed):  # the null model
            return p.total_weight * (miss[0] + p.level * (hit[0] - miss[0]))
        return p.sum(weighted(hit, p.precision), p.observed) + p.sum(
            weighted(miss, p.precision), 1 - p.observed
        )

    def constant(self, p: Predictions) -> float:
        """What grouping the trials adds to their log-likelihood."""
        if p.trials is None:
            return 0.0
        hits = np.rint(p.observed * p.trials)
        ways = log_factorial(p.trials) - log_factorial(hits) - log_factorial(p.trials - hits)
        return float(p.sum(ways))

    def kernel(self, p: Predictions) -> float:
        return float(self.per_trial(p))

    def distribution(self, p: Predictions) -> Any:
        return stats.binom(1 if p.trials is None else p.trials, p.predicted)


class Poisson(Family):
    name = "Poisson"
    outcome = "count"
    has_scale = False

    def variance(self, mean: Array) -> Array:
        return mean + TINY

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        return 2 * floats(special.kl_div(y, mean))

    def bound(self, y: Array) -> Array:
        return -floats(y == 0)

    def kernel(self, p: Predictions) -> float:
        return float(p.sum(p.observed * np.log(p.predicted + TINY) - p.predicted, p.precision))

    def constant(self, p: Predictions) -> float:
        if p.precision is None or is_whole(p.observed):
            return -float(p.sum(log_factorial(p.observed), p.precision))
        counts = p.observed * p.precision  # rates, weighted by their exposure
        return float(p.sum(counts * np.log(p.precision) - log_factorial(counts)))

    def log_density(self, p: Predictions, dispersion: float = 1) -> Array:
        y, mean = weighted(p.observed, p.precision), weighted(p.predicted, p.precision)
        return floats(special.xlogy(y, mean) - mean - special.gammaln(y + 1))

    def distribution(self, p: Predictions) -> Any:
        return stats.poisson(p.predicted)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Variance μ + α μ^power."""

    alpha: float
    power: float = 2
    name = "negative binomial"
    outcome = "count"
    has_scale = False

    def size(self, mean: Array) -> Array:
        return mean ** (2 - self.power) / self.alpha

    def variance(self, mean: Array) -> Array:
        return mean + self.alpha * mean**self.power + TINY

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        size = self.size(mean)
        return 2 * floats(
            special.rel_entr(y, mean) - (y + size) * np.log1p((y - mean) / (mean + size))
        )

    def bound(self, y: Array) -> Array:
        return -floats(y == 0)

    def size_score(self, y: Array, mean: Array) -> Array:
        """The log-likelihood's slope in log(size)."""
        size = self.size(mean)
        gammas = floats(special.digamma(y + size) - special.digamma(size))
        return floats(size * (gammas - np.log1p(mean / size) + (mean - y) / (size + mean)))

    def score(self, y: Array, mean: Array) -> Array:
        if self.power == 2:
            return y - mean
        return y - mean + (2 - self.power) * self.size_score(y, mean) * self.variance(mean) / mean

    def log_density(self, p: Predictions, dispersion: float = 1) -> Array:
        y, mean = p.observed, p.predicted
        size = self.size(mean)
        ways = -special.betaln(size, y + 1) - np.log(size + y)  # stays precise as α nears zero
        return floats(ways - size * np.log1p(mean / size) + special.xlogy(y, mean / (size + mean)))

    def kernel(self, p: Predictions) -> float:
        return float(p.sum(self.log_density(p), p.precision))

    def distribution(self, p: Predictions) -> Any:
        size = self.size(p.predicted)
        return stats.nbinom(size, size / (size + p.predicted))
