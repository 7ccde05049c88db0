"""Residuals of a robust or quantile regression, through Huber's pseudo-observations."""

from dataclasses import dataclass

from smreport.numerics.arrays import Array
from smreport.residuals.glm import GlmResiduals


@dataclass(frozen=True, eq=False)
class RobustResiduals(GlmResiduals):
    """`glm` holds the pseudo-observations, on which least squares gives the robust estimates."""

    scaled: Array  # the real residuals, over a robust scale

    resists_outliers = True

    @property
    def name(self) -> str:
        return "Scaled residual"

    def normal_scores(self, seed: int) -> Array:
        return self.scaled

    def influence(self) -> dict[str, Array]:
        return super().influence() | {"studentized_residual": self.scaled}
