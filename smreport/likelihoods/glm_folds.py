"""Refits of a GLM on part of its rows, in a basis that keeps them well conditioned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.model.folds import Forecast, Split
from smreport.numerics.arrays import Array, Index, floats, pick, weighted
from smreport.numerics.basis import Basis

LOST = 1e-9  # a direction with less than this share of its information left is not estimable
CERTAIN = 1e-6  # a prediction this near an extreme response no longer affects the fit


@dataclass(frozen=True, eq=False)
class _Folds:
    glm: Glm
    basis: Basis  # under the prior weights

    @cached_property
    def columns(self) -> Array:
        return floats(self.basis.matrix @ self.basis.transform)

    def _removed(self, split: Split) -> Array | None:
        """The weight that each held row takes out of training."""
        if split.copies is None:
            return pick(self.basis.weights, split.held)
        return weighted(split.copies, pick(self.glm.predictions.precision, split.held))

    def _remaining(self, split: Split) -> tuple[Array, Array, Array]:
        """The held rows' columns, and the eigensystem of the information left without them."""
        block, weights = self.columns.take(split.held, axis=0), self._removed(split)
        removed = (block if weights is None else block * weights[:, None]).T @ block
        eigenvalues, eigenvectors = np.linalg.eigh(np.eye(self.basis.rank) - removed)
        return block, eigenvalues, eigenvectors

    def _mask(self, predicted: Array, test: Index, lost: Array) -> Forecast:
        if lost.size:
            block = self.columns[test]
            stray = np.linalg.norm(block @ lost, axis=1)
            predicted[stray > 1e-6 * np.linalg.norm(block, axis=1)] = np.nan
        return Forecast(predicted)


class LeastSquaresFolds(_Folds):
    """No refits: the held rows' share is taken out of the full fit."""

    def predict(self, split: Split) -> Forecast:
        p, (held, test, _) = self.glm.predictions, split
        block, shares, directions = self._remaining(split)
        pull = weighted(p.errors[held], self._removed(split)) @ block - self._imbalance
        kept = directions[:, shares > LOST]
        step = kept @ (pull @ kept / shares[shares > LOST])
        tested = block if held is test else self.columns[test]
        return self._mask(p.predicted[test] - tested @ step, test, directions[:, shares <= LOST])

    @cached_property
    def _imbalance(self) -> Array:
        """Zero but for the rounding error of the full fit, which would otherwise carry over."""
        return floats(weighted(self.glm.predictions.errors, self.basis.weights) @ self.columns)

    def leave_one_out(self, *, copy: bool) -> Array:
        """Each row whole, or just one of its copies."""
        p = self.glm.predictions
        left = 1 - self.basis.leverage / (p.frequency if copy and p.frequency is not None else 1)
        return np.where(left > LOST, p.observed - self.basis.residuals(p.errors) / left, np.nan)


class GlmFolds(_Folds):
    """Fisher scoring from the full fit's estimates.

    Training rows that separation fits perfectly are set aside like the held ones. The others then
    have a finite fit, which predicts the test rows that resemble them.
    """

    def predict(self, split: Split) -> Forecast | None:
        glm, test, frequency = self.glm, split.test, self.glm.predictions.frequency
        left = split.left(frequency, len(glm.linear))
        while True:
            _, shares, directions = self._remaining(split)
            if not (shares > LOST).any():
                return Forecast(np.full(len(test), np.nan))
            whole = shares[0] > LOST
            columns = self.columns if whole else self.columns @ directions[:, shares > LOST]
            training = replace(glm, predictions=replace(glm.predictions, frequency=left))
            glm, converged = training.improve(columns)
            if converged:
                return self._mask(
                    glm.predictions.predicted[test], test, directions[:, shares <= LOST]
                )
            extreme = glm.family.bound(glm.predictions.observed)
            certain = (left > 0) & (np.abs(glm.predictions.errors) < CERTAIN)
            if extreme is None or not extreme[certain].any():
                return None
            left = np.where(certain & (extreme != 0), 0, left)
            split = Split(
                np.arange(len(left)), test, (1 if frequency is None else frequency) - left
            )
