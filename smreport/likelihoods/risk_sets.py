"""Who is at risk at each event, and the sums over them that a partial likelihood is made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.ranks import Ties, arrange, count_below


@dataclass(frozen=True, eq=False)
class RiskSets:
    """A row is at risk in its stratum from `entry` to `time`, both included.

    `linear` is the log of its relative risk. A slot is a time at which a stratum has an event.
    """

    time: Array
    is_event: Mask
    entry: Array
    strata: Index
    linear: Array
    is_efron: bool = False

    @cached_property
    def spans(self) -> tuple[Index, Index, int]:
        """Each row's first slot, the slot after its last, and how many slots there are."""
        times = np.unique(self.time[self.is_event])
        start = self.strata * (len(times) + 1)
        first = start + np.searchsorted(times, self.entry)
        after = start + np.searchsorted(times, self.time, "right")
        slots = np.unique(after[self.is_event] - 1)
        return np.searchsorted(slots, first), np.searchsorted(slots, after), len(slots)

    @cached_property
    def events(self) -> Index:
        """Their rows, in the order of their slots."""
        (rows,) = self.is_event.nonzero()
        return rows[np.argsort(self.spans[1][rows], kind="stable")]

    @cached_property
    def _tied(self) -> Ties:
        return Ties(self.spans[1][self.events] - 1, self.spans[2])

    @cached_property
    def _gone(self) -> Array:
        """Efron's share of the events tied with it that each event has already left behind."""
        slots = self._tied.places
        before = np.arange(len(slots)) - np.searchsorted(slots, slots)
        return (self.is_efron * before / self._tied.totals(None)[slots])[:, None]

    @cached_property
    def _risk(self) -> Array:
        highest = np.full(self.strata.max() + 1, -np.inf)
        np.maximum.at(highest, self.strata, self.linear)
        return floats(np.exp(self.linear - highest[self.strata])[:, None])

    def _sums(self, values: Array) -> Array:
        """For each event, of the values of the rows at risk."""
        (first, after, size), tied = self.spans, self._tied
        changes = Ties(after, size + 1).totals(values) - Ties(first, size + 1).totals(values)
        at_risk = np.cumsum(changes[:0:-1], axis=0)[::-1]  # from the end, where the sets are small
        return floats(
            at_risk[tied.places] - self._gone * tied.totals(values[self.events])[tied.places]
        )

    @cached_property
    def _totals(self) -> Array:
        return np.maximum(self._sums(self._risk), (1 - self._gone) * self._risk[self.events])

    @property
    def log_likelihood(self) -> float:
        return float(np.sum(np.log(self._risk[self.events] / self._totals)))

    def means(self, columns: Array) -> Array:
        """For each event, over those at risk, weighted by their risk."""
        return self._sums(columns * self._risk) / self._totals

    def shares(self, values: Array) -> Array:
        """For each row, the sum of the events' values times its chance of being that event."""
        (first, after, _), tied, hazards = self.spans, self._tied, values / self._totals
        cumulative = np.cumsum(np.vstack([0 * hazards[:1], tied.totals(hazards)]), axis=0)
        found = cumulative[after] - cumulative[first]
        found[self.events] -= tied.totals(hazards * self._gone)[tied.places]
        return floats(found * self._risk)

    def over_ties(self, values: Array) -> Array:
        """Each event's values, averaged over the events in its slot."""
        tied = self._tied
        return (tied.totals(values) / tied.totals(None)[:, None])[tied.places]

    def survival_before(self) -> Array:
        """For each event, Kaplan and Meier's curve of all the strata together, just before it."""
        pooled = RiskSets(self.time, self.is_event, self.entry, 0 * self.strata, 0 * self.linear)
        tied = pooled._tied
        curve = np.cumprod(1 - tied.totals(1 / pooled._totals[:, 0]))
        return floats(np.append(1.0, curve)[pooled.spans[1][self.events] - 1])

    def pairs(self) -> tuple[float, float, float]:
        """Of an event and a row that outlasts it: those with a lower risk, no higher, and all."""
        (first, after, _), slots = self.spans, self._tied.places
        low, high = float(self.linear.min()), float(self.linear.max())
        ranks = arrange(self.linear, low, high, merge_near=True).ties.places
        own, counts = ranks[self.events], np.zeros(3)
        for sign, edges in ((1, first), (-1, after - self.is_event)):
            order = np.argsort(edges)
            ends = np.searchsorted(edges[order], slots, "right")
            below = count_below(ranks[order], np.tile(ends, 2), np.append(own, own + 1))
            counts += sign * np.append(below.reshape(2, -1).sum(axis=1), ends.sum())
        lower, no_higher, every = counts.tolist()
        return lower, no_higher, every
