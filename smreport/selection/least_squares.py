"""Solves subsets of a linear model, dropping columns with the sweep operator (Goodnight, 1979).

A model's state is the symmetric matrix

    [ V   b ]
    [ b'  −S ]

where b has the estimates for the undecided columns, V is their block of the inverse of X'X, and S
is the residual sum of squares beyond the full model's. Dropping the first column is one step of
Gaussian elimination on it, which adds b²/V to S. Keeping that column just cuts it from the matrix.
So the cost does not depend on the number of rows, and falls as more terms are decided.
"""

import math
from collections.abc import Sequence

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.metrics.metric import extra
from smreport.model.capabilities import Deviance, require
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, Mask
from smreport.numerics.basis import Basis
from smreport.selection.geometry import Geometry


class LeastSquares:
    """This is the `Solver` for a Gaussian model with the identity link."""

    def __init__(self, full: Fit) -> None:
        glm = extra(full, Glm)
        predictions = glm.predictions
        self.n = float(predictions.count)
        self.full_sse = float(predictions.sse)
        self.full_loss = -2 * require(full.likelihood, "select").model_value
        self.known_variance = extra(full, Deviance).dispersion
        self.scale = self.known_variance or self.full_sse / self.n

        target = predictions.observed
        if glm.offset is not None:
            target = target - glm.offset
        matrix = require(full.design, "select").matrix()
        self.geometry = Geometry(Basis(matrix, predictions.weights), target, self.scale)
        self.seconds_per_drop = 2e-7 + 1e-9 * matrix.shape[1] ** 2

    def _loss(self, extra_ss: Array) -> Array:
        """Return −2ℓ from the extra sum of squares, which is in units of `scale`."""
        if self.known_variance:
            return self.full_loss + extra_ss
        return self.full_loss + self.n * np.log1p(extra_ss / self.n)  # n log(SSE / full SSE)

    def start(self, masks: Mask, undecided: Sequence[Index]) -> tuple[Array, Array]:
        count, size = masks.shape
        solved = self.geometry.solve(masks)
        columns = np.concatenate([np.empty(0, np.intp), *undecided])
        pseudo_inverse = solved.on_all_columns(solved.pseudo_inverse, size)[:, columns]
        # With P for the pseudo-inverse and e for the effects, V = PP' and b = Pe.
        effects = np.tile(self.geometry.effects, (count, 1, 1))
        stacked = np.concatenate([pseudo_inverse, effects], axis=1)
        state = stacked @ stacked.mT
        state[:, -1, -1] = -solved.extra_ss
        return self._loss(solved.extra_ss), state

    def keep(self, state: Array, columns: Index) -> Array:
        return state[:, len(columns) :, len(columns) :]

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        for _ in columns:
            pivot = state[:, :1, 0]
            row = state[:, 0, 1:]
            update = row[:, :, None] * (row / pivot)[:, None, :]
            state = np.subtract(state[:, 1:, 1:], update, out=update)
        return self._loss(-state[:, -1, -1]), state

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        solved = self.geometry.solve(masks)
        return self._loss(solved.extra_ss), solved.rank

    def seconds_from_scratch(self, width: int) -> float:
        return 1e-5 + self.geometry.basis.rank * width * (4e-8 + 2e-9 * width)

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        count, size = masks.shape
        solved = self.geometry.solve(masks)
        if self.known_variance:
            variance = np.full(count, self.known_variance)
        else:
            sse = self.full_sse + self.scale * solved.extra_ss
            variance = sse / (self.n - solved.rank)
        estimates = solved.pseudo_inverse @ self.geometry.effects * math.sqrt(self.scale)
        errors = np.sqrt(variance[:, None] * np.sum(solved.pseudo_inverse**2, axis=2))

        lengths = np.where(solved.aliased, np.nan, self.geometry.basis.norms[solved.places])
        return (
            solved.on_all_columns(estimates / lengths, size),
            solved.on_all_columns(errors / lengths, size),
        )
