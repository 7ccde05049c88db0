"""Refits of a GLM on part of its rows, in a basis that keeps them well conditioned."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from smreport.core.arrays import Array, Index, all_but, floats, pick, weighted
from smreport.core.basis import Basis
from smreport.core.glm import Glm
from smreport.core.lazy import lazy

LOST = 1e-9  # a direction with less than this share of its information left is not estimable
CERTAIN = 1e-6  # a prediction this near an extreme response no longer affects the fit


class Folds(Protocol):
    def predict(self, held: Index, test: Index) -> Array | None:
        """For `test`, from all rows but `held`: NaN where not estimable, or None if it failed."""


@dataclass(frozen=True, eq=False)
class _Folds:
    glm: Glm
    basis: Basis  # under the prior weights

    @lazy
    def columns(self) -> Array:
        return floats(self.basis.matrix @ self.basis.transform)

    def _remaining(self, held: Index) -> tuple[Array, Array, Array]:
        """The held rows' columns, and the eigensystem of the information left without them."""
        block = self.columns.take(held, axis=0)
        weights = pick(self.basis.weights, held)
        removed = (block if weights is None else block * weights[:, None]).T @ block
        return block, *np.linalg.eigh(np.eye(self.basis.rank) - removed)

    def _mask(self, predicted: Array, test: Index, lost: Array) -> Array:
        if lost.size:
            block = self.columns[test]
            stray = np.linalg.norm(block @ lost, axis=1)
            predicted[stray > 1e-6 * np.linalg.norm(block, axis=1)] = np.nan
        return predicted


class LeastSquaresFolds(_Folds):
    """No refits: the held rows' share is taken out of the full fit."""

    def predict(self, held: Index, test: Index) -> Array:
        p = self.glm.sample
        block, shares, directions = self._remaining(held)
        pull = weighted(p.errors[held], pick(self.basis.weights, held)) @ block - self._imbalance
        kept = directions[:, shares > LOST]
        step = kept @ (pull @ kept / shares[shares > LOST])
        tested = block if held is test else self.columns[test]
        return self._mask(p.predicted[test] - tested @ step, test, directions[:, shares <= LOST])

    @lazy
    def _imbalance(self) -> Array:
        """Zero but for the rounding error of the full fit, which would otherwise carry over."""
        return weighted(self.glm.sample.errors, self.basis.weights) @ self.columns

    def leave_one_out(self) -> Array:
        p, left = self.glm.sample, 1 - self.basis.leverage
        return np.where(left > LOST, p.observed - self.basis.residuals(p.errors) / left, np.nan)


class GlmFolds(_Folds):
    """Fisher scoring from the full fit's estimates.

    Training rows that separation fits perfectly are set aside like the held ones. The others then
    have a finite fit, which predicts the test rows that resemble them.
    """

    def predict(self, held: Index, test: Index) -> Array | None:
        glm, frequency = self.glm, self.glm.sample.frequency
        while True:
            _, shares, directions = self._remaining(held)
            if not (shares > LOST).any():
                return np.full(len(test), np.nan)
            whole = shares[0] > LOST
            columns = self.columns if whole else self.columns @ directions[:, shares > LOST]
            train = all_but(held, len(columns))
            training = replace(glm.sample, frequency=weighted(floats(train), frequency))
            glm, converged = replace(glm, sample=training).improve(columns)
            if converged:
                return self._mask(glm.sample.predicted[test], test, directions[:, shares <= LOST])
            extreme = glm.family.bound(glm.sample.observed)
            certain = train & (np.abs(glm.sample.errors) < CERTAIN)
            if extreme is None or not extreme[certain].any():
                return None
            held = np.flatnonzero(~train | (certain & (extreme != 0)))
