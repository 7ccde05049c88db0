"""Residuals of a model whose fixed effects are absorbed, by the within transformation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smreport.model.absorption import Absorption
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals

_SWEEP_TOLERANCE = 1e-6  # what demeaning may leave of a column that the effects span


@dataclass(frozen=True, eq=False)
class WithinResiduals(GlmResiduals):
    """`matrix` lacks the absorbed effects, whose share of each row's leverage is not known."""

    absorption: Absorption

    is_swept = True
    absorbs_effects = True

    def swept(self, columns: Matrix) -> Array:
        weights, _ = self.working
        return self.absorption.sweep(columns, weights)

    @cached_property
    def leverage(self) -> Array:
        """An approximation, which gives every row the effects' average share."""
        share = self.absorption.rank / self.glm.predictions.count
        return floats(share + (1 - share) * self._design_leverage)

    def fits_exactly(self, values: Array) -> bool:
        remainder = self.swept(values[:, None])
        return bool(np.abs(remainder).max() < _SWEEP_TOLERANCE * np.abs(values).max())

    def influence(self) -> dict[str, Array]:
        return {}
