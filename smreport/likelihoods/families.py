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
    """Return log(n!) of whole numbers, from a table where that is quicker than log-gamma."""
    highest = counts.max()
    if highest > len(counts):
        return floats(special.gammaln(counts + 1))
    table = special.gammaln(np.arange(highest + 2) + 1)
    return floats(table[np.rint(counts).astype(np.intp)])


@dataclass(frozen=True)
class Family:
    """A GLM's distribution. Its methods take a sample `p`, and allow for the sample's weights."""

    name: ClassVar[str]
    outcome: ClassVar[Outcome] = "continuous"
    has_scale: ClassVar[bool] = True
    has_positive_mean: ClassVar[bool] = True

    def variance(self, mean: Array) -> Array:
        """Return the variance function V(μ)."""
        raise NotImplementedError

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        """Return each row's deviance, before any weight."""
        raise NotImplementedError

    def kernel(self, p: Predictions) -> float:
        """Return the log-likelihood less `constant`, maximised over the dispersion.

        `p.predicted` may be one value for all rows.
        """
        raise NotImplementedError

    def constant(self, p: Predictions) -> float:
        """Return the part of the log-likelihood that a model shares with its null."""
        return 0.0

    def log_likelihood(self, p: Predictions) -> float:
        return self.kernel(p) + self.constant(p)

    def at_dispersion(self, p: Predictions, dispersion: float) -> float:
        """Return the log-likelihood at a given dispersion, for a family that has one."""
        raise NotImplementedError

    def log_density(self, p: Predictions, dispersion: float) -> Array | None:
        """Return each row's log density, or None if the family does not give one."""
        return None

    def distribution(self, p: Predictions) -> Any:
        """Return each row's fitted SciPy distribution of counts, for a discrete family."""
        raise NotImplementedError

    def score(self, y: Array, mean: Array) -> Array:
        """Return the log-likelihood's derivative in the mean, times the variance function."""
        return y - mean

    def bound(self, y: Array) -> Array | None:
        """Return −1 where y is at the mean's lower limit, +1 at its upper, and 0 elsewhere."""
        return None

    def deviance(self, p: Predictions) -> float:
        return float(p.sum(self.unit_deviance(p.observed, p.predicted), p.precision))

    def pearson(self, p: Predictions) -> float:
        """Return Pearson's χ²."""
        return float(p.sum(p.errors**2 / self.variance(p.predicted), p.precision))


def _normal(p: Predictions, deviance: float, variance: float) -> float:
    """Return a Gaussian log-likelihood from its weighted sum of squared errors."""
    log_weights = 0.0 if p.precision is None else p.sum(np.log(p.precision))
    return float(log_weights - p.count * np.log(math.tau * variance) - deviance / variance) / 2


def _profiled(p: Predictions, deviance: float) -> float:
    """Return a Gaussian log-likelihood at its maximum-likelihood variance."""
    return _normal(p, deviance, np.float64(deviance) / p.count)  # NumPy's 0 / 0 does not raise


def _shape(p: Predictions, dispersion: float) -> Array:
    """Return each row's precision weight over the dispersion."""
    return weighted(np.full(len(p.observed), 1 / dispersion), p.precision)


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
        """Return minus the log-likelihood at this shape, without its term in Σ log y."""

        def normaliser(shape: Any) -> Array:
            return floats(shape * (np.log(shape) - 1) - special.gammaln(shape))

        shape = np.exp(log_shape)
        if p.precision is None:
            total = normaliser(shape) * p.count
        else:
            total = p.sum(normaliser(shape * p.precision))
        return float(shape * half_deviance - total)

    def kernel(self, p: Predictions) -> float:
        half_deviance = self.deviance(p) / 2
        log_guess = np.log(p.count / (2 * half_deviance))  # the best shape is 1 to 2 times this
        best = optimize.minimize_scalar(
            self._loss,
            bounds=(log_guess - 1, log_guess + 2),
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
    """A Tweedie distribution, of variance μ^power. Its density has no closed form."""

    power: float
    name = "Tweedie"

    def variance(self, mean: Array) -> Array:
        return np.abs(mean) ** self.power

    def unit_deviance(self, y: Array, mean: Array) -> Array:
        if self.power == 1:
            return Poisson().unit_deviance(y, mean)
        if self.power == 2:
            return Gamma().unit_deviance(y, mean)
        a, b = 1 - self.power, 2 - self.power
        return 2 * (y**b / (a * b) - y * mean**a / a + mean**b / b)


class Binomial(Family):
    """A binomial distribution, whose response is the proportion of successes."""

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
        """Return the Bernoulli log-likelihood of the trials taken one by one."""
        log_success = np.log(p.predicted + TINY)
        log_failure = np.log(p.failure + TINY)
        if len(p.predicted) < len(p.observed):  # the null model has one prediction
            return p.total_weight * (log_failure[0] + p.level * (log_success[0] - log_failure[0]))
        of_successes = p.sum(weighted(log_success, p.precision), p.observed)
        of_failures = p.sum(weighted(log_failure, p.precision), 1 - p.observed)
        return of_successes + of_failures

    def constant(self, p: Predictions) -> float:
        """Return the sum of the log binomial coefficients, which grouping the trials adds."""
        if p.trials is None:
            return 0.0
        successes = np.rint(p.observed * p.trials)
        failures = p.trials - successes
        log_choose = log_factorial(p.trials) - log_factorial(successes) - log_factorial(failures)
        return float(p.sum(log_choose))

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
        y = weighted(p.observed, p.precision)
        mean = weighted(p.predicted, p.precision)
        return floats(special.xlogy(y, mean) - mean - special.gammaln(y + 1))

    def distribution(self, p: Predictions) -> Any:
        return stats.poisson(p.predicted)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """A negative binomial distribution, of variance μ + α μ^power."""

    alpha: float
    power: float = 2
    name = "negative binomial"
    outcome = "count"
    has_scale = False

    def size(self, mean: Array) -> Array:
        """Return the size parameter, which R calls θ."""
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
        """Return the log-likelihood's derivative in log(size)."""
        size = self.size(mean)
        gammas = floats(special.digamma(y + size) - special.digamma(size))
        return floats(size * (gammas - np.log1p(mean / size) + (mean - y) / (size + mean)))

    def score(self, y: Array, mean: Array) -> Array:
        if self.power == 2:
            return y - mean
        through_size = (2 - self.power) * self.size_score(y, mean) / mean  # it moves with the mean
        return y - mean + through_size * self.variance(mean)

    def log_density(self, p: Predictions, dispersion: float = 1) -> Array:
        y, mean = p.observed, p.predicted
        size = self.size(mean)
        log_choose = -special.betaln(size, y + 1) - np.log(size + y)  # precise as α nears zero
        log_zero = -size * np.log1p(mean / size)
        return floats(log_choose + log_zero + special.xlogy(y, mean / (size + mean)))

    def kernel(self, p: Predictions) -> float:
        return float(p.sum(self.log_density(p), p.precision))

    def distribution(self, p: Predictions) -> Any:
        size = self.size(p.predicted)
        return stats.nbinom(size, size / (size + p.predicted))
