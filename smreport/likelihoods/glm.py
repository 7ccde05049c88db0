"""A generalised linear model at given coefficients, and Fisher scoring to refit it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from smreport.likelihoods.families import Family, Gaussian, NegativeBinomial, Poisson
from smreport.model.link import Link
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Matrix, floats, product, times, weighted


@dataclass(frozen=True, eq=False)
class Glm:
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
        """The weights and residuals of the least-squares step that improves the fit."""
        p = self.predictions
        if self.is_least_squares:
            return p.weights, p.errors
        slope = self.link.slope(p.predicted)
        weights = 1 / (slope * slope * self.family.variance(p.predicted))
        return times(weights, p.weights), slope * self.family.score(p.observed, p.predicted)

    def at(self, linear: Array) -> Glm:
        sample = self.predictions.predicting(self.link.inverse(linear))
        return Glm(self.family, self.link, sample, linear, self.offset)

    def improve(self, columns: Matrix) -> tuple[Glm, bool]:
        """The best fit that adding these near-orthonormal columns can reach, and whether it did.

        It runs until the linear predictor stops moving, so the start leaves no trace.
        """
        current, last = self, 0.0
        for _ in range(60):
            weights, residuals = current.working
            scaled = columns if weights is None else columns * weights[:, None]
            information, score = scaled.T @ columns, residuals @ scaled
            triangle, step, failed = lapack.dposv(information, score)
            pivots = triangle.diagonal()
            if failed or not pivots.min() > 1e-6 * pivots.max():  # an estimate is running away
                break
            change = product(columns, step)
            following = current.at(current.linear + change)
            size = np.abs(change).max()
            coming = size * size / last if size < 1e-2 * last else size  # if steps keep shrinking
            if coming <= 1e-7 * np.abs(current.linear).max() + 1e-14 or self.is_least_squares:
                return following, True
            if step @ score > 1e-3 * len(change):  # only long steps overshoot
                following = current._no_worse(following, change)
            current, last = following, size
        return current, False

    def _no_worse(self, following: Glm, change: Array) -> Glm:
        start = self.family.deviance(self.predictions)
        for halvings in range(1, 30):
            if self.family.deviance(following.predictions) <= start:
                break
            following = self.at(self.linear + change / 2**halvings)
        return following

    @cached_property
    def null(self) -> Predictions:
        """The intercept-only model's predictions; NaN if it has no fit."""
        if self.offset is None:
            return self.predictions.predicting_level()
        level = floats([self.predictions.level])
        if self.link.name == "log":
            start = np.log(level) - np.log(
                self.predictions.mean(np.exp(self.offset - self.offset.max()))
            )
            start -= self.offset.max()
        else:
            start = self.link.forward(level) - np.median(self.offset)
        fitted, converged = self.at(self.offset + start).improve(np.ones((len(self.offset), 1)))
        return fitted.predictions if converged else self.predictions.predicting(level * np.nan)


def negative_binomial_null(glm: Glm, family: NegativeBinomial) -> float:
    """The null log-likelihood with its own α; Poisson's when the counts are underdispersed."""
    poisson = Glm(Poisson(), glm.link, glm.predictions, glm.linear, glm.offset).null
    sample = poisson
    if glm.offset is None:  # rows with equal counts are alike
        counts, frequency = np.unique(poisson.observed, return_counts=True)
        sample = Predictions(counts, poisson.predicted, frequency=floats(frequency))

    def loss(point: Array) -> tuple[float, Any]:
        trial = NegativeBinomial(np.exp(point[1]), family.power)
        y, mean = sample.observed, sample.predicted * np.exp(point[0])
        slopes = (
            weighted(trial.score(y, mean), mean / trial.variance(mean)),
            -trial.size_score(y, mean),
        )
        value = trial.log_likelihood(sample.predicting(mean))
        return -value / sample.count, [-sample.mean(slope) for slope in slopes]

    best = optimize.minimize(
        loss,
        [0.0, np.log(max(family.alpha, 0.05))],
        jac=True,
        bounds=[(-30, 30), (-18, 18)],
        options={"ftol": 1e-15, "gtol": 1e-10},
    )
    return max(float(-best.fun * sample.count), Poisson().log_likelihood(poisson))
