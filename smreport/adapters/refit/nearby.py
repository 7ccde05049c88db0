"""A likelihood's maximum on most of its rows, a few steps from its maximum on all of them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from smreport.model.predictor import Mean
from smreport.numerics.arrays import Array, Index, all_but, floats
from smreport.numerics.basis import clearly_definite
from smreport.residuals.likelihood import Derivatives, derivatives_of_density

STEP = 1e-7
SETTLED = 1e-5  # standard errors; the step after it would be many times shorter


@dataclass(frozen=True, eq=False)
class NearbyMaximum:
    """Newton's steps all use the curvature at `params`, so each costs only a few densities."""

    density: Mean
    observed: Array
    params: Array
    matrix: Array
    offset: Array | None

    @cached_property
    def _designs(self) -> list[Array]:
        ones = np.ones((len(self.matrix), 1))
        return [
            ones if own.columns is None else self.matrix[:, own.columns]
            for own in self.density.linears
        ]

    @cached_property
    def _slope(self) -> Derivatives:
        values = self.density.predictors(self.params, self.matrix, self.offset)
        return derivatives_of_density(partial(self.density.combine, self.observed), values)

    def _information(self, rows: Index | slice) -> Array:
        return self._slope.information(list(enumerate(self._designs)), rows)

    @cached_property
    def _whole(self) -> Array:
        return self._information(slice(None))

    def _pulls(self, params: Array) -> list[Array]:
        values = self.density.predictors(params, self.matrix, self.offset)
        here = self.density.combine(self.observed, *values)
        moved = ([*values[:at], own + STEP, *values[at + 1 :]] for at, own in enumerate(values))
        return [(self.density.combine(self.observed, *own) - here) / STEP for own in moved]

    def without(self, held: Index) -> Array | None:
        """None where the steps cannot be trusted: at a boundary, or if a level is nearly lost."""
        information = self._whole - self._information(held)
        if not clearly_definite(information - 0.05 * self._whole, 1e-9):
            return None
        inverse, kept = np.linalg.inv(information), all_but(held, len(self.matrix))
        params, pulls, last = self.params, list(self._slope.score.T), np.inf
        while True:
            score = np.concatenate(
                [(pull * kept) @ own for pull, own in zip(pulls, self._designs, strict=True)]
            )
            step = inverse @ score
            params, length = params + step, np.sqrt(step @ score)
            if length < SETTLED:
                return floats(params)
            if not length < last / 2:
                return None
            pulls, last = self._pulls(params), length
