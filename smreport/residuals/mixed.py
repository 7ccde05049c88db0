"""Residuals of a linear mixed model, which is least squares once its rows are whitened."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smreport.likelihoods.mixed import Covariance
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals


@dataclass(frozen=True, eq=False)
class MixedResiduals(GlmResiduals):
    """`glm.linear` is the fixed part, and `glm.predictions` include the random effects."""

    covariance: Covariance  # V, among the rows, in units of the error variance
    effect_names: list[str]

    is_swept = True
    removes_dependence = True

    def swept(self, columns: Matrix) -> Array:
        return self.covariance.power(floats(columns), -0.5)

    @cached_property
    def marginal(self) -> Array:
        """The residuals about the fixed part alone."""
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
    def coefficient_leverage(self) -> Array:
        """The diagonal of V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹."""
        orthonormal = self.basis.matrix @ self.basis.transform
        return floats(np.sum(self.swept(orthonormal) ** 2, axis=1))

    @cached_property
    def leverage(self) -> Array:
        """lme4's `hatvalues`, which count the random effects too."""
        return np.minimum(self.covariance.leverage + self.coefficient_leverage, 1)

    @cached_property
    def studentized(self) -> Array:
        dispersion_without = (self.df_resid - self.standardized**2) / (self.df_resid - 1)
        return floats(self.standardized / np.sqrt(dispersion_without))

    def random_effects(self) -> dict[str, Array]:
        effects = self.covariance.standardized_effects(self.marginal / np.sqrt(self.dispersion))
        by_name = zip(self.effect_names, effects, strict=True)
        return {name: predictions for name, predictions in by_name if len(predictions)}
