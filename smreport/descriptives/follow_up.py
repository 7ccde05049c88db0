"""How long the people of a survival model were followed, and how many events they had."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats

from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, Mask

_ROUNDING = 1e-9  # by which a survival curve may miss one half


class FollowUpSummary(NamedTuple):
    events: float
    person_time: float
    median_follow_up: float


def _median_follow_up(time: Array, ends_in_event: Mask) -> float:
    """Return the reverse Kaplan–Meier median (Schemper and Smith, 1996), or NaN if not reached.

    An event censors the time for which a person would have been followed. Where the curve stays
    at exactly one half, the median is the middle of that stretch, as in R's survfit.
    """
    follow_up = stats.CensoredData.right_censored(time, ends_in_event)
    curve = stats.ecdf(follow_up).sf
    reached = curve.quantiles[curve.probabilities < 0.5 + _ROUNDING]
    passed = curve.quantiles[curve.probabilities < 0.5 - _ROUNDING]
    if not len(reached):
        return math.nan
    end = passed[0] if len(passed) else reached[-1]
    return float(reached[0] + end) / 2


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The intervals of a survival model. `people` numbers each row's person, if that is known."""

    sets: RiskSets
    people: Index | None

    @classmethod
    def of(cls, fit: Fit) -> FollowUp | None:
        """Return a fit's follow-up, if it is a survival model.

        A row is a person unless there are entry times. Then it may be one of several intervals,
        and a person is one of the fit's groups, provided that no two of its intervals overlap.
        """
        sets = fit.find(RiskSets)
        if sets is None:
            return None
        has_a_group_for_each_row = fit.errors.robust_to and not fit.dependence.clusters
        if has_a_group_for_each_row or not sets.entry.any():
            return cls(sets, np.arange(len(sets.time)))
        if not fit.dependence.clusters:
            return cls(sets, None)
        groups = fit.dependence.ways[0]
        order = np.lexsort([sets.entry, groups])
        earlier, later = order[:-1], order[1:]
        overlaps = (groups[earlier] == groups[later]) & (sets.entry[later] < sets.time[earlier])
        return cls(sets, None if overlaps.any() else groups)

    @cached_property
    def _lengths(self) -> Array:
        return self.sets.time - self.sets.entry

    def summary(self, rows: Index) -> FollowUpSummary:
        """Summarise the follow-up in these rows."""
        events = float(self.sets.is_event[rows].sum())
        return FollowUpSummary(events, float(self._lengths[rows].sum()), self._median(rows))

    def _median(self, rows: Index) -> float:
        """Return the median follow-up, or NaN unless the rows are all those of some people."""
        if self.people is None or np.isin(self.people, self.people[rows]).sum() > len(rows):
            return math.nan
        latest_first = rows[np.argsort(-self.sets.time[rows])]
        _, last, person = np.unique(
            self.people[latest_first], return_index=True, return_inverse=True
        )
        time = np.asarray(np.bincount(person, self._lengths[latest_first]), float)
        return _median_follow_up(time, self.sets.is_event[latest_first[last]])
