"""A Cox model's residuals, as R's survival package defines them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.residuals import SlopesOverTime
from smreport.numerics.arrays import Array, floats
from smreport.residuals.scores import Extended, ScoreResiduals

_LEAST_INFORMATION = 1e-14


@dataclass(frozen=True, eq=False)
class CoxResiduals(ScoreResiduals):
    """The residuals of a Cox model.

    A `time_weights` argument has a row for each event: a function of time that multiplies the
    columns. It is 1 throughout for the model as it was fitted.
    """

    sets: RiskSets
    params: Array

    @property
    def name(self) -> str:
        return "Deviance residual"

    @cached_property
    def _constant_in_time(self) -> Array:
        return np.ones((len(self.sets.events), 1))

    @cached_property
    def _orthonormal_design(self) -> Array:
        return floats(self.basis.matrix @ self.basis.transform)

    def log_relative_risk(self) -> Array:
        return self.sets.linear

    def normal_scores(self, seed: int) -> Array:
        observed = self.sets.is_event
        expected = self.sets.shares(self._constant_in_time)[:, 0]
        martingale = observed - expected
        return floats(np.sign(martingale) * np.sqrt(2 * special.kl_div(observed, expected)))

    def _schoenfeld(self, columns: Array, risk_set_means: Array) -> Array:
        return floats(columns[self.sets.events] - self.sets.over_ties(risk_set_means))

    def _scores(self, columns: Array, time_weights: Array) -> Array:
        """Return each row's score residuals: those of its time at risk, and of its event."""
        sets = self.sets
        means = sets.means(columns)
        scores = sets.shares(time_weights * means) - columns * sets.shares(time_weights)
        scores[sets.events] += time_weights * self._schoenfeld(columns, means)
        return scores

    def _information(self, columns: Array, time_weights: Array) -> Array:
        """Return the columns' covariance within each event's risk set, summed over the events."""
        means = self.sets.means(columns)
        second_moments = (columns * self.sets.shares(time_weights)).T @ columns
        return floats(second_moments - (means * time_weights).T @ means)

    def extended(self, columns: Array) -> Extended:
        design = np.hstack([self._orthonormal_design, columns - columns.mean(axis=0)])
        constant = self._constant_in_time
        return Extended(self._scores(design, constant), self._information(design, constant))

    def extended_in_time(self) -> Extended:
        """Let each slope change along the Kaplan–Meier curve (Grambsch and Therneau 1994)."""
        design = self.basis.matrix / self.basis.norms
        constant = self._constant_in_time
        trend = -self.sets.survival_before()[:, None]
        trend -= trend.mean()
        scores = np.hstack([self._scores(design, constant), self._scores(design, trend)])
        of_slopes = self._information(design, constant)
        between = self._information(design, trend)
        of_trends = self._information(design, trend**2)
        return Extended(scores, np.block([[of_slopes, between], [between, of_trends]]))

    @cached_property
    def covariance(self) -> Array:
        """The inverse information; vast, but finite, along a direction that has none."""
        information = self._information(self._orthonormal_design, self._constant_in_time)
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        directions = self.basis.transform @ eigenvectors
        return floats(directions / np.maximum(eigenvalues, _LEAST_INFORMATION) @ directions.T)

    @cached_property
    def scores(self) -> Array:
        """The score residuals of the design's own columns."""
        return self._scores(floats(self.basis.matrix), self._constant_in_time)

    @cached_property
    def scaled_schoenfeld(self) -> Array:
        """Each event's own estimate of each slope."""
        design = floats(self.basis.matrix)
        schoenfeld = self._schoenfeld(design, self.sets.means(design))
        return floats(self.params + len(self.sets.events) * schoenfeld @ self.covariance)

    def slopes_over_time(self) -> SlopesOverTime:
        times = self.sets.time[self.sets.events]
        survival = self.sets.survival_before()
        return SlopesOverTime(times, survival, self.scaled_schoenfeld, self.params)
