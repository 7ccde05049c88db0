"""Who is at risk at each event, and the sums over them that a partial likelihood is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.ranks import Ties, arrange, count_below


class Spans(NamedTuple):
    """Each row is at risk from slot `first` to just before slot `after`, of `slots` in all."""

    first: Index
    after: Index
    slots: int


@dataclass(frozen=True, eq=False)
class RiskSets:
    """The risk sets of a Cox model. A row is at risk from `entry` to `time`, both included.

    `linear` is the log of each row's relative risk. A slot is a time at which a stratum has an
    event. Slots are numbered by stratum and then by time, so each row is at risk in one run of
    them, and every sum over risk sets is a cumulative sum.
    """

    time: Array
    is_event: Mask
    entry: Array
    strata: Index
    linear: Array
    is_efron: bool = False

    @cached_property
    def spans(self) -> Spans:
        """Find the run of slots in which each row is at risk."""
        times = np.unique(self.time[self.is_event])
        stratum_start = self.strata * (len(times) + 1)
        first = stratum_start + np.searchsorted(times, self.entry)
        after = stratum_start + np.searchsorted(times, self.time, "right")
        slots = np.unique(after[self.is_event] - 1)
        return Spans(np.searchsorted(slots, first), np.searchsorted(slots, after), len(slots))

    @cached_property
    def events(self) -> Index:
        """Return the rows that have an event, in the order of their slots."""
        rows = np.flatnonzero(self.is_event)
        return rows[np.argsort(self.spans.after[rows], kind="stable")]

    @cached_property
    def _tied(self) -> Ties:
        """Group the events by slot."""
        return Ties(self.spans.after[self.events] - 1, self.spans.slots)

    def _tied_totals(self, values: Array) -> Array:
        """Sum the events' values within each slot, and give each event its slot's sum."""
        return self._tied.totals(values)[self._tied.places]

    @cached_property
    def _tie_sizes(self) -> Array:
        return self._tied_totals(np.ones(len(self.events)))[:, None]

    @cached_property
    def _efron_fraction(self) -> Array:
        """Return j / d for the j-th of d tied events, from zero. Breslow's method has only zeros.

        Efron (1977) takes that fraction of the tied events out of the event's risk set.
        """
        slots = self._tied.places
        if not self.is_efron:
            return np.zeros((len(slots), 1))
        earlier = np.arange(len(slots)) - np.searchsorted(slots, slots)
        return floats(earlier[:, None] / self._tie_sizes)

    @cached_property
    def _risk(self) -> Array:
        """Return each row's risk relative to its stratum's highest, so that none overflows."""
        highest = np.full(self.strata.max() + 1, -np.inf)
        np.maximum.at(highest, self.strata, self.linear)
        return floats(np.exp(self.linear - highest[self.strata])[:, None])

    def _sums_at_risk(self, values: Array) -> Array:
        """Sum the rows' values over each event's risk set."""
        first, after, slots = self.spans
        changes = Ties(after, slots + 1).totals(values) - Ties(first, slots + 1).totals(values)
        at_risk = np.cumsum(changes[:0:-1], axis=0)[::-1]  # from the end, where the sets are small
        removed = self._efron_fraction * self._tied_totals(values[self.events])
        return floats(at_risk[self._tied.places] - removed)

    @cached_property
    def _total_risk(self) -> Array:
        """Return each event's denominator, which rounding must not take below its own part."""
        least = (1 - self._efron_fraction) * self._risk[self.events]
        return np.maximum(self._sums_at_risk(self._risk), least)

    @property
    def log_likelihood(self) -> float:
        """Return the log partial likelihood."""
        return float(np.sum(np.log(self._risk[self.events] / self._total_risk)))

    def means(self, columns: Array) -> Array:
        """Return the columns' risk-weighted means over each event's risk set."""
        return self._sums_at_risk(columns * self._risk) / self._total_risk

    def shares(self, values: Array) -> Array:
        """Return, for each row, the sum of the events' values times its chance of being each.

        With values of one, this is the row's expected number of events.
        """
        hazards = values / self._total_risk
        by_slot = self._tied.totals(hazards)
        cumulative = np.cumsum(np.vstack([np.zeros_like(hazards[:1]), by_slot]), axis=0)
        while_at_risk = cumulative[self.spans.after] - cumulative[self.spans.first]
        while_at_risk[self.events] -= self._tied_totals(hazards * self._efron_fraction)
        return floats(while_at_risk * self._risk)

    def over_ties(self, values: Array) -> Array:
        """Average each event's values over the events in its slot."""
        return self._tied_totals(values) / self._tie_sizes

    def survival_before(self) -> Array:
        """Return the Kaplan–Meier curve of all the strata together, just before each event."""
        one_stratum = np.zeros_like(self.strata)
        equal_risks = np.zeros_like(self.linear)
        pooled = RiskSets(self.time, self.is_event, self.entry, one_stratum, equal_risks)
        hazard = pooled._tied.totals(1 / pooled._total_risk[:, 0])
        before_slot = np.append(1.0, np.cumprod(1 - hazard))
        return floats(before_slot[pooled.spans.after[self.events] - 1])

    def pairs(self) -> tuple[float, float, float]:
        """Count the pairs of an event and a row that outlasts it, for Harrell's concordance.

        Return those where that row's risk is lower, those where it is no higher, and all of them.
        """
        low, high = float(self.linear.min()), float(self.linear.max())
        ranks = arrange(self.linear, low, high, merge_near=True).ties.places
        entered = self._pairs_from(self.spans.first, ranks)
        # An event does not outlast those that tie with it, so it leaves one slot sooner.
        left = self._pairs_from(self.spans.after - self.is_event, ranks)
        lower, no_higher, every = (entered - left).tolist()
        return lower, no_higher, every

    def _pairs_from(self, slot_of_row: Index, ranks: Index) -> Array:
        """Count as `pairs` does, pairing each event with the rows whose slot is no later."""
        order = np.argsort(slot_of_row)
        ends = np.searchsorted(slot_of_row[order], self._tied.places, "right")
        event_ranks = ranks[self.events]
        limits = np.append(event_ranks, event_ranks + 1)
        lower, no_higher = count_below(ranks[order], np.tile(ends, 2), limits).reshape(2, -1)
        return floats([lower.sum(), no_higher.sum(), ends.sum()])
