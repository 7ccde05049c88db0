"""A generalised linear model at given coefficients, and Fisher scoring to refit it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from smreport.likelihoods.families import Family, Gaussian, NegativeBinomial, Poisson
from smreport.model.link import Link
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Matrix, floats, product, times

MOST_ITERATIONS = 60
MOST_HALVINGS = 29
LEAST_PIVOT = 1e-6  # of the largest; below it, an estimate is running off to infinity
RELATIVE_TOLERANCE = 1e-7  # of a change in the linear predictor
ABSOLUTE_TOLERANCE = 1e-14
FAST_SHRINKAGE = 1e-2  # a step this much shorter than the last shows how short the next will be
LONG_STEP = 1e-3  # the expected fall in deviance for each row; shorter steps do not overshoot
LOWEST_START_ALPHA = 0.05  # nearer zero the likelihood is too flat in log α to search


@dataclass(frozen=True, eq=False)
class Glm:
    """A family and a link, with the predictions at one value of the linear predictor."""

    family: Family
    link: Link
    predictions: Predictions
    linear: Array  # the linear predictor, offset included
    offset: Array | None = None

    @property
    def is_least_squares(self) -> bool:
        return isinstance(self.family, Gaussian) and self.link.name == "identity"

    @property
    def working(self) -> tuple[Array | None, Array]:
        """Return the working weights and working residuals of a Fisher scoring step."""
        sample = self.predictions
        if self.is_least_squares:
            return sample.weights, sample.errors
        slope = self.link.slope(sample.predicted)
        weights = 1 / (slope * slope * self.family.variance(sample.predicted))
        residuals = slope * self.family.score(sample.observed, sample.predicted)
        return times(weights, sample.weights), residuals

    @cached_property
    def deviance(self) -> float:
        return self.family.deviance(self.predictions)

    @cached_property
    def null_deviance(self) -> float:
        return self.family.deviance(self.null)

    @cached_property
    def pearson(self) -> float:
        """Return Pearson's χ²."""
        return self.family.pearson(self.predictions)

    def at(self, linear: Array) -> Glm:
        """Return the same model at another linear predictor."""
        sample = self.predictions.predicting(self.link.inverse(linear))
        return Glm(self.family, self.link, sample, linear, self.offset)

    def improve(self, columns: Matrix) -> tuple[Glm, bool]:
        """Maximise the likelihood along near-orthonormal columns, and say whether it converged.

        Fisher scoring runs until the linear predictor stops moving, so the start leaves no trace.
        """
        current = self
        last_size = 0.0
        for _ in range(MOST_ITERATIONS):
            weights, residuals = current.working
            scaled = columns if weights is None else columns * weights[:, None]
            information = scaled.T @ columns
            score = residuals @ scaled
            cholesky, step, failed = lapack.dposv(information, score)
            pivots = cholesky.diagonal()
            if failed or not pivots.min() > LEAST_PIVOT * pivots.max():
                break
            change = product(columns, step)
            following = current.at(current.linear + change)
            size = np.abs(change).max()
            next_size = size
            if size < FAST_SHRINKAGE * last_size:
                next_size = size * size / last_size  # saves the step that would only confirm it
            tolerance = RELATIVE_TOLERANCE * np.abs(current.linear).max() + ABSOLUTE_TOLERANCE
            if next_size <= tolerance or self.is_least_squares:
                return following, True
            if step @ score > LONG_STEP * len(change):
                following = current._halve_step(following, change)
            current = following
            last_size = size
        return current, False

    def _halve_step(self, following: Glm, change: Array) -> Glm:
        """Halve the change that led to `following` until the deviance is no higher than here."""
        for _ in range(MOST_HALVINGS):
            if following.deviance <= self.deviance:
                break
            change = change / 2
            following = self.at(self.linear + change)
        return following

    @cached_property
    def null(self) -> Predictions:
        """Return the intercept-only model's predictions, which are NaN if it has no fit."""
        if self.offset is None:
            return self.predictions.predicting_level()
        mean = floats([self.predictions.level])
        if self.link.name == "log":
            highest = self.offset.max()  # taken out so that exp cannot overflow
            exposure = self.predictions.mean(np.exp(self.offset - highest))
            intercept = np.log(mean) - np.log(exposure) - highest
        else:
            intercept = self.link.forward(mean) - np.median(self.offset)
        ones = np.ones((len(self.offset), 1))
        fitted, converged = self.at(self.offset + intercept).improve(ones)
        if not converged:
            return self.predictions.predicting(floats([np.nan]))
        return fitted.predictions


def negative_binomial_null(glm: Glm, family: NegativeBinomial) -> float:
    """Return the intercept-only log-likelihood, with α estimated again.

    For underdispersed counts α is zero, and this is Poisson's.
    """
    poisson = Glm(Poisson(), glm.link, glm.predictions, glm.linear, glm.offset).null
    sample = poisson
    if glm.offset is None:  # rows with equal counts are alike
        counts, frequency = np.unique(poisson.observed, return_counts=True)
        sample = Predictions(counts, poisson.predicted, frequency=floats(frequency))

    def loss(point: Array) -> tuple[float, list[float]]:
        """Return minus the mean log-likelihood, and its gradient."""
        shift, log_alpha = point  # the shift is from Poisson's intercept
        trial = NegativeBinomial(np.exp(log_alpha), family.power)
        y = sample.observed
        mean = sample.predicted * np.exp(shift)
        shift_score = trial.score(y, mean) * (mean / trial.variance(mean))
        alpha_score = -trial.size_score(y, mean)
        log_likelihood = trial.log_likelihood(sample.predicting(mean))
        gradient = [-sample.mean(shift_score), -sample.mean(alpha_score)]
        return -log_likelihood / sample.count, gradient

    best = optimize.minimize(
        loss,
        [0.0, np.log(max(family.alpha, LOWEST_START_ALPHA))],
        jac=True,
        bounds=[(-30, 30), (-18, 18)],  # only to keep the exponentials finite and precise
        options={"ftol": 1e-15, "gtol": 1e-10},
    )
    return max(float(-best.fun * sample.count), Poisson().log_likelihood(poisson))
