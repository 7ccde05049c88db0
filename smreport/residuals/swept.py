"""Residuals of least squares on transformed data: whitened, demeaned or pulled in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smreport.likelihoods.mixed import Covariance
from smreport.model.absorption import Absorption
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals


@dataclass(frozen=True, eq=False)
class RobustResiduals(GlmResiduals):
    """`glm` has Huber's pseudo-observations, on which least squares gives the robust estimates.

    `scaled` are the real residuals, over a robust scale.
    """

    scaled: Array

    @property
    def name(self) -> str:
        return "Scaled residual"

    def normal_scores(self, seed: int) -> Array:
        return self.scaled

    def influence(self) -> dict[str, Array]:
        return super().influence() | {"studentized_residual": self.scaled}


@dataclass(frozen=True, eq=False)
class MixedResiduals(GlmResiduals):
    """`glm.linear` is the fixed part, and `glm.predictions` include the random effects."""

    covariance: Covariance
    effect_names: list[str]
    is_swept = True

    def swept(self, columns: Matrix) -> Array:
        return self.covariance.power(floats(columns), -0.5)

    @cached_property
    def marginal(self) -> Array:
        return self.glm.predictions.observed - self.glm.linear

    @cached_property
    def decorrelated(self) -> Array:
        return self.swept(self.marginal[:, None])[:, 0]

    @property
    def working(self) -> tuple[None, Array]:
        return None, self.decorrelated

    @cached_property
    def dispersion(self) -> float:
        return float(np.divide(self.decorrelated @ self.decorrelated, self.df_resid))

    @cached_property
    def own_leverage(self) -> Array:
        return floats(np.sum(self.swept(self.basis.matrix @ self.basis.transform) ** 2, axis=1))

    @cached_property
    def leverage(self) -> Array:
        return np.minimum(self.covariance.leverage + self.own_leverage, 1)

    @cached_property
    def studentized(self) -> Array:
        squares = self.standardized**2
        return floats(self.standardized * np.sqrt((self.df_resid - 1) / (self.df_resid - squares)))

    def random_effects(self) -> dict[str, Array]:
        """Each group's, standardised, for the effects whose variance is not zero."""
        effects = self.covariance.standardized_effects(self.marginal / np.sqrt(self.dispersion))
        return {name: own for name, own in zip(self.effect_names, effects, strict=True) if len(own)}


@dataclass(frozen=True, eq=False)
class WithinResiduals(GlmResiduals):
    """`matrix` lacks the absorbed effects, whose share of each row's leverage is not known."""

    absorption: Absorption
    is_swept = True

    def swept(self, columns: Matrix) -> Array:
        return self.absorption.sweep(columns, self.working[0])

    @cached_property
    def leverage(self) -> Array:
        """With the effects' average share."""
        p, share = self.glm.predictions, self.absorption.rank / self.glm.predictions.count
        own = self.basis.leverage / (1 if p.frequency is None else p.frequency)
        return floats(share + (1 - share) * own)

    def fits_exactly(self, values: Array) -> bool:
        return bool(np.abs(self.swept(values[:, None])).max() < 1e-6 * np.abs(values).max())

    def influence(self) -> dict[str, Array]:
        return {}
