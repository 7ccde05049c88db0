"""A Cox model's residuals, as R's survival package defines them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from smreport.likelihoods.risk_sets import RiskSets
from smreport.numerics.arrays import Array, floats
from smreport.residuals.likelihood import Extended, ScoreResiduals


@dataclass(frozen=True, eq=False)
class CoxResiduals(ScoreResiduals):
    sets: RiskSets
    params: Array

    @property
    def name(self) -> str:
        return "Deviance residual"

    @cached_property
    def _ones(self) -> Array:
        return np.ones((len(self.sets.events), 1))

    def normal_scores(self, seed: int) -> Array:
        expected, happened = self.sets.shares(self._ones)[:, 0], self.sets.is_event
        return floats(
            np.sign(happened - expected) * np.sqrt(2 * special.kl_div(happened, expected))
        )

    @cached_property
    def _orthonormal(self) -> Array:
        return floats(self.basis.matrix @ self.basis.transform)

    def _scores(self, columns: Array, by_event: Array) -> Array:
        """Each row's, for columns that are multiplied by a function of time."""
        sets, means = self.sets, self.sets.means(columns)
        scores = sets.shares(by_event * means) - columns * sets.shares(by_event)
        scores[sets.events] += by_event * (columns[sets.events] - sets.over_ties(means))
        return scores

    def _information(self, columns: Array, by_event: Array) -> Array:
        means = self.sets.means(columns)
        return floats(
            (columns * self.sets.shares(by_event)).T @ columns - (means * by_event).T @ means
        )

    def extended(self, columns: Array) -> Extended:
        both = np.hstack([self._orthonormal, columns - columns.mean(axis=0)])
        return Extended(self._scores(both, self._ones), self._information(both, self._ones))

    def varying(self) -> Extended:
        """With slopes that change along the Kaplan–Meier curve, as in Grambsch and Therneau."""
        trend, columns = -self.sets.survival_before()[:, None], self.basis.matrix / self.basis.norms
        trend -= trend.mean()
        flat, mixed, moving = (self._information(columns, trend**power) for power in range(3))
        scores = np.hstack([self._scores(columns, own) for own in (self._ones, trend)])
        return Extended(scores, np.block([[flat, mixed], [mixed, moving]]))

    @cached_property
    def covariance(self) -> Array:
        """The classical one. It is vast, but finite, along a direction that has no information."""
        sizes, directions = np.linalg.eigh(self._information(self._orthonormal, self._ones))
        axes = self.basis.transform @ directions
        return floats(axes / np.maximum(sizes, 1e-14) @ axes.T)

    @cached_property
    def scores(self) -> Array:
        return self._scores(floats(self.basis.matrix), self._ones)

    @cached_property
    def slopes_in_time(self) -> Array:
        """The scaled Schoenfeld residuals: for each event, its own estimate of each slope."""
        sets, columns = self.sets, floats(self.basis.matrix)
        schoenfeld = columns[sets.events] - sets.over_ties(sets.means(columns))
        return floats(self.params + len(sets.events) * schoenfeld @ self.covariance)
