"""Leverage, Cook's distance and residuals for each row, in closed form and as R defines them."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.model.residuals import Residuals, quantile_residuals
from smreport.numerics.arrays import Array, Mask, Matrix, floats, is_whole, weighted
from smreport.numerics.basis import Basis


def pearson_residuals(glm: Glm) -> Array:
    """Return each row's error over its standard deviation, at a dispersion of 1."""
    p = glm.predictions
    if glm.is_least_squares and p.precision is None:
        return p.errors
    return p.errors * np.sqrt(weighted(1 / glm.family.variance(p.predicted), p.precision))


def has_count_distribution(glm: Glm) -> bool:
    """Say whether the family gives each row a distribution of whole numbers."""
    p = glm.predictions
    if glm.family.has_scale:
        return False
    return p.outcome == "binary" or (p.precision is None and is_whole(p.observed))


@dataclass(frozen=True, eq=False)
class GlmResiduals(Residuals):
    """With frequency weights, each value is that of one of the row's copies."""

    glm: Glm
    matrix: Matrix
    df_resid: float
    fixed_dispersion: float | None  # None where it is estimated

    is_swept: ClassVar[bool] = False

    @property
    def working(self) -> tuple[Array | None, Array]:
        return self.glm.working

    @cached_property
    def basis(self) -> Basis:
        """Of the design under the working weights."""
        return Basis(self.swept(self.matrix), self.working[0])

    def fits_exactly(self, values: Array) -> bool:
        return self.basis.spans(values)

    @cached_property
    def leverage(self) -> Array:
        frequency = self.glm.predictions.frequency
        leverage = self.basis.leverage / (1 if frequency is None else frequency)
        return np.where(leverage > 1 - 1e-9, 1.0, leverage)

    @cached_property
    def own_leverage(self) -> Array:
        """The part that moves the coefficients, and not a group's random effects."""
        return self.leverage

    @cached_property
    def decides_own_fit(self) -> Mask:
        return np.asarray(self.leverage == 1)

    @cached_property
    def _one_minus_leverage(self) -> Array:
        exact = self.glm.predictions.is_exact(self.df_resid)
        return np.where(self.decides_own_fit | exact, np.nan, 1 - self.leverage)

    @cached_property
    def pearson(self) -> Array:
        return pearson_residuals(self.glm)

    @cached_property
    def decorrelated(self) -> Array:
        return self.pearson

    @cached_property
    def dispersion(self) -> float:
        chi2 = self.glm.predictions.sum(self.pearson, self.pearson)
        return self.fixed_dispersion or float(np.divide(chi2, self.df_resid))

    @cached_property
    def standardized(self) -> Array:
        return self.pearson / np.sqrt(self.dispersion * self._one_minus_leverage)

    @cached_property
    def cooks_distance(self) -> Array:
        return (
            self.standardized**2 * self.own_leverage / (self._one_minus_leverage * self.basis.rank)
        )

    @property
    def _deviances(self) -> Array:
        p = self.glm.predictions
        each = self.glm.family.unit_deviance(p.observed, p.predicted)
        return np.maximum(weighted(each, p.precision), 0)

    @cached_property
    def studentized(self) -> Array:
        p, squares = self.glm.predictions, self._deviances
        deleted = squares + self.leverage * self.pearson**2 / self._one_minus_leverage
        if self.fixed_dispersion:
            return np.sign(p.errors) * np.sqrt(deleted / self.fixed_dispersion)
        others = np.maximum(p.sum(squares) - squares / self._one_minus_leverage, 0)
        return floats(np.sign(p.errors) * np.sqrt(deleted / others * (self.df_resid - 1 or np.nan)))

    @property
    def has_counts(self) -> bool:
        """Whether each row has a fitted distribution of whole numbers."""
        return self.fixed_dispersion == 1 and has_count_distribution(self.glm)

    def influence(self) -> dict[str, Array]:
        return {
            "leverage": self.leverage,
            "cooks_distance": self.cooks_distance,
            "studentized_residual": self.studentized,
        }

    @property
    def name(self) -> str:
        if self.has_counts:
            return "Quantile residual"
        return super().name if self.glm.is_least_squares else "Deviance residual"

    def normal_scores(self, seed: int) -> Array:
        p = self.glm.predictions
        if self.glm.is_least_squares:
            return self.standardized
        if not self.has_counts:
            return np.sign(p.errors) * np.sqrt(
                self._deviances / (self.dispersion * self._one_minus_leverage)
            )
        counts, fitted = np.rint(weighted(p.observed, p.trials)), self.glm.family.distribution(p)
        upto = fitted.cdf(counts)
        return quantile_residuals(upto - fitted.pmf(counts), upto, seed)
