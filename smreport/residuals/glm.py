"""Leverage, Cook's distance and residuals of a GLM, in closed form and as R defines them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.model.residuals import Leverages, Residuals, quantile_residuals
from smreport.numerics.arrays import Array, Mask, Matrix, floats, is_whole, weighted
from smreport.numerics.basis import Basis

FULL_LEVERAGE = 1 - 1e-9  # anything higher is 1, but for rounding
_MOST_DISTRIBUTIONS = 2000  # that are evaluated for the expected counts


def pearson_residuals(glm: Glm) -> Array:
    """Return each row's error over its standard deviation, at a dispersion of 1."""
    sample = glm.predictions
    if glm.is_least_squares and sample.precision is None:
        return sample.errors
    inverse_variance = weighted(1 / glm.family.variance(sample.predicted), sample.precision)
    return sample.errors * np.sqrt(inverse_variance)


def has_count_distribution(glm: Glm) -> bool:
    """Say whether the family gives each row a distribution of whole numbers."""
    sample = glm.predictions
    if glm.family.has_scale:
        return False
    return sample.outcome == "binary" or (sample.precision is None and is_whole(sample.observed))


@dataclass(frozen=True, eq=False)
class GlmResiduals(Residuals):
    """The residuals of a linear model or GLM.

    With frequency weights, each value is that of one of the row's copies.
    """

    glm: Glm
    matrix: Matrix
    df_resid: float
    fixed_dispersion: float | None  # None where it is estimated

    is_swept: ClassVar[bool] = False  # whether `swept` changes anything
    absorbs_effects: ClassVar[bool] = False
    resists_outliers: ClassVar[bool] = False

    @property
    def name(self) -> str:
        if self.has_counts:
            return "Quantile residual"
        return super().name if self.glm.is_least_squares else "Deviance residual"

    @property
    def has_counts(self) -> bool:
        return self.fixed_dispersion == 1 and has_count_distribution(self.glm)

    @property
    def assumes_normality(self) -> bool:
        is_linear = self.glm.is_least_squares and not self.glm.predictions.is_binary
        return is_linear and not self.resists_outliers

    @property
    def working(self) -> tuple[Array | None, Array]:
        """The working weights and working residuals."""
        return self.glm.working

    @cached_property
    def basis(self) -> Basis:
        """The design under the working weights."""
        weights, _ = self.working
        return Basis(self.swept(self.matrix), weights)

    def fits_exactly(self, values: Array) -> bool:
        """Say whether the model could reproduce these values without error."""
        return self.basis.spans(values)

    @cached_property
    def pearson(self) -> Array:
        return pearson_residuals(self.glm)

    @property
    def decorrelated(self) -> Array:
        return self.pearson

    @cached_property
    def pearson_dispersion(self) -> float:
        """Pearson's χ² over the residual degrees of freedom."""
        chi2 = self.glm.predictions.sum(self.pearson, self.pearson)
        return float(np.divide(chi2, self.df_resid))

    @cached_property
    def dispersion(self) -> float:
        return self.fixed_dispersion or self.pearson_dispersion

    @property
    def _design_leverage(self) -> Array:
        """The diagonal of the hat matrix, shared among each row's copies."""
        frequency = self.glm.predictions.frequency
        return self.basis.leverage if frequency is None else self.basis.leverage / frequency

    @cached_property
    def leverage(self) -> Array:
        leverage = self._design_leverage
        return np.where(leverage > FULL_LEVERAGE, 1.0, leverage)

    @property
    def coefficient_leverage(self) -> Array:
        """The part of the leverage that moves the coefficients, and not any random effects."""
        return self.leverage

    @cached_property
    def has_full_leverage(self) -> Mask:
        """Which rows are fitted exactly, whatever their response."""
        return np.asarray(self.leverage == 1)

    @cached_property
    def _one_minus_leverage(self) -> Array:
        """NaN marks a residual that has no variance."""
        is_exact = self.glm.predictions.is_exact(self.df_resid)
        return np.where(self.has_full_leverage | is_exact, np.nan, 1 - self.leverage)

    @property
    def _unit_deviances(self) -> Array:
        sample = self.glm.predictions
        deviances = self.glm.family.unit_deviance(sample.observed, sample.predicted)
        return np.maximum(weighted(deviances, sample.precision), 0)

    @cached_property
    def standardized(self) -> Array:
        """R's `rstandard(type = "pearson")`."""
        return self.pearson / np.sqrt(self.dispersion * self._one_minus_leverage)

    @cached_property
    def studentized(self) -> Array:
        """R's `rstudent`: Williams' (1987) likelihood residual, scaled without its own row."""
        sample = self.glm.predictions
        deviances = self._unit_deviances
        deviance_drop = deviances + self.leverage * self.pearson**2 / self._one_minus_leverage
        if self.fixed_dispersion:
            return np.sign(sample.errors) * np.sqrt(deviance_drop / self.fixed_dispersion)
        df_without = self.df_resid - 1
        if df_without == 0:
            return np.full(len(deviances), np.nan)
        deviance_without = sample.sum(deviances) - deviances / self._one_minus_leverage
        dispersion_without = np.maximum(deviance_without, 0) / df_without
        return floats(np.sign(sample.errors) * np.sqrt(deviance_drop / dispersion_without))

    @cached_property
    def cooks_distance(self) -> Array:
        potential = self.coefficient_leverage / self._one_minus_leverage
        return self.standardized**2 * potential / self.basis.rank

    def influence(self) -> dict[str, Array]:
        return {
            "leverage": self.leverage,
            "cooks_distance": self.cooks_distance,
            "studentized_residual": self.studentized,
        }

    def leverages(self) -> Leverages | None:
        if self.is_swept or self.resists_outliers:
            return None
        return Leverages(self.leverage, self.standardized, self.basis.rank)

    def normal_scores(self, seed: int) -> Array:
        sample = self.glm.predictions
        if self.glm.is_least_squares:
            return self.standardized
        if not self.has_counts:
            variance = self.dispersion * self._one_minus_leverage
            return np.sign(sample.errors) * np.sqrt(self._unit_deviances / variance)
        counts = np.rint(weighted(sample.observed, sample.trials))
        distribution = self.glm.family.distribution(sample)
        upto = distribution.cdf(counts)
        return quantile_residuals(upto - distribution.pmf(counts), upto, seed)

    def expected_below(self, edges: Array) -> Array:
        # Rows with nearly equal means have nearly equal distributions, so they share one.
        sample = self.glm.predictions
        ties = sample.predicted_ties
        groups = ties.places * min(ties.size, _MOST_DISTRIBUTIONS) // ties.size
        sizes = floats(np.bincount(groups, sample.frequency))
        means = np.bincount(groups, weighted(sample.predicted, sample.frequency)) / sizes
        distribution = self.glm.family.distribution(replace(sample, predicted=means))
        return floats(distribution.cdf(edges[:, None]) @ sizes)
