"""Refits of a GLM on part of its rows, in a basis that keeps them well conditioned."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.model.folds import Forecast, Split
from smreport.numerics.arrays import Array, Index, floats, pick, weighted
from smreport.numerics.basis import Basis

LOST = 1e-9  # a direction with less than this share of its information left is not estimable
CERTAIN = 1e-6  # a prediction this near an extreme response no longer affects the fit
LOST_PART = 1e-6  # a row with more than this part in the lost directions has no prediction


class _Training(NamedTuple):
    """The information of the training rows by its eigenvectors, where the full fit's is I."""

    shares: Array  # of the information that is left in each `kept` direction
    kept: Array
    lost: Array


@dataclass(frozen=True, eq=False)
class _Folds:
    glm: Glm
    basis: Basis  # under the prior weights

    @cached_property
    def columns(self) -> Array:
        """Return the design, transformed to be orthonormal under the prior weights."""
        return floats(self.basis.matrix @ self.basis.transform)

    def _held_weights(self, split: Split) -> Array | None:
        """Return the weight that each held row takes out of training."""
        if split.copies is None:
            return pick(self.basis.weights, split.held)
        return weighted(split.copies, pick(self.glm.predictions.precision, split.held))

    def _without(self, held_columns: Array, weights: Array | None) -> _Training:
        """Take the held rows' information from that of all the rows."""
        scaled = held_columns if weights is None else held_columns * weights[:, None]
        shares, directions = np.linalg.eigh(np.eye(self.basis.rank) - scaled.T @ held_columns)
        is_kept = shares > LOST
        return _Training(shares[is_kept], directions[:, is_kept], directions[:, ~is_kept])

    def _forecast(self, predicted: Array, test: Index, lost: Array) -> Forecast:
        """Blank the predictions that depend on a direction that the training rows lack."""
        if lost.size:
            columns = self.columns[test]
            lost_part = np.linalg.norm(columns @ lost, axis=1)
            predicted[lost_part > LOST_PART * np.linalg.norm(columns, axis=1)] = np.nan
        return Forecast(predicted)


class LeastSquaresFolds(_Folds):
    """Folds with no refits. Leaving out rows H changes b by −(X'WX − Xₕ'WₕXₕ)⁻¹ Xₕ'Wₕeₕ."""

    def predict(self, split: Split) -> Forecast:
        sample = self.glm.predictions
        held, test, _ = split
        held_columns = self.columns.take(held, axis=0)
        weights = self._held_weights(split)
        shares, kept, lost = self._without(held_columns, weights)
        training_score = self._full_score - weighted(sample.errors[held], weights) @ held_columns
        step = kept @ (training_score @ kept / shares)
        test_columns = held_columns if held is test else self.columns[test]
        return self._forecast(sample.predicted[test] + test_columns @ step, test, lost)

    @cached_property
    def _full_score(self) -> Array:
        """Return X'We. It is only the full fit's rounding error, which must not carry over."""
        return floats(weighted(self.glm.predictions.errors, self.basis.weights) @ self.columns)

    def leave_one_out(self, *, copy: bool) -> Array:
        """Predict each row without it, as y − e / (1 − h). With `copy`, without one copy of it."""
        sample = self.glm.predictions
        leverage = self.basis.leverage
        if copy and sample.frequency is not None:
            leverage = leverage / sample.frequency
        one_minus_leverage = 1 - leverage
        predicted = sample.observed - self.basis.residuals(sample.errors) / one_minus_leverage
        return np.where(one_minus_leverage > LOST, predicted, np.nan)


class GlmFolds(_Folds):
    """Folds by Fisher scoring from the full fit's estimates.

    Training rows that separation fits perfectly are set aside like the held ones. The others then
    have a finite fit, which predicts the test rows that resemble them.
    """

    def predict(self, split: Split) -> Forecast | None:
        glm = self.glm
        test = split.test
        n = len(glm.linear)
        full_frequency = glm.predictions.frequency
        frequency = split.left(full_frequency, n)
        while True:
            held_columns = self.columns.take(split.held, axis=0)
            _, kept, lost = self._without(held_columns, self._held_weights(split))
            if not kept.size:
                return Forecast(np.full(len(test), np.nan))
            columns = self.columns @ kept if lost.size else self.columns
            training = replace(glm, predictions=replace(glm.predictions, frequency=frequency))
            glm, converged = training.improve(columns)
            if converged:
                return self._forecast(glm.predictions.predicted[test], test, lost)
            sides = glm.family.bound(glm.predictions.observed)
            if sides is None:
                return None
            is_perfect = np.abs(glm.predictions.errors) < CERTAIN
            separated = (frequency > 0) & is_perfect & (sides != 0)
            if not separated.any():
                return None
            frequency = np.where(separated, 0, frequency)
            held_copies = weighted(np.ones(n), full_frequency) - frequency
            split = Split(np.arange(n), test, held_copies)
