"""Average ranks that can be reweighted without sorting again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from smreport.numerics.arrays import Array, Index, floats


def rounding_error(low: float, high: float) -> float:
    """How far apart two predictions in this range can be and still be the same number."""
    return max(1e-11 * (high - low), 1e-13 * max(abs(low), abs(high)))


@dataclass(frozen=True, eq=False)
class Ties:
    """Each row's place among the distinct values, from the lowest."""

    places: Index
    size: int

    @property
    def ties(self) -> Ties:
        return self

    @cached_property
    def _membership(self) -> Any:
        rows = len(self.places)
        layout = np.ones(rows), self.places, np.arange(rows + 1)
        return sparse.csc_array(layout, shape=(self.size, rows))

    def totals(self, weights: Array | None) -> Array:
        """The weight at each place. A matrix of weights gives a column for each of its own."""
        if weights is None or weights.ndim == 1:
            return floats(np.bincount(self.places, weights, self.size))
        return floats(self._membership @ weights)

    def ranks(self, frequency: Array | None) -> tuple[Array, Any]:
        """Average ranks less their mean, and their sum of squares."""
        counts = self.totals(frequency)
        ranks = np.add.accumulate(counts, axis=0)
        ranks -= ranks[-1] / 2
        ranks -= counts / 2
        squares = np.einsum("i...,i...,i...->...", counts, ranks, ranks)
        return ranks.take(self.places, axis=0), squares


@dataclass(frozen=True, eq=False)
class Sorted:
    """Rows in order of value, and the places in that order that tie with the next."""

    order: Index
    tied: Index

    @cached_property
    def ties(self) -> Ties:
        steps = np.ones(len(self.order), np.intp)
        steps[0] = steps[self.tied + 1] = 0
        places = np.empty_like(steps)
        places[self.order] = np.add.accumulate(steps, out=steps)
        return Ties(places, len(steps) - len(self.tied))

    def ranks(self, frequency: Array | None) -> tuple[Array, Any]:
        if frequency is not None:
            return self.ties.ranks(frequency)
        rows, tied = len(self.order), self.tied
        ordered, squares = np.arange((1 - rows) / 2, rows / 2), (rows**3 - rows) / 12
        if len(tied):  # only the runs of ties need averaging
            opens = np.append(True, tied[1:] != tied[:-1] + 1)
            run = np.cumsum(opens) - 1
            lengths = np.bincount(run) + 1.0
            ordered[tied] = ordered[tied + 1] = (ordered[tied[opens]] + (lengths - 1) / 2)[run]
            squares -= np.sum(lengths**3 - lengths) / 12
        ranks = np.empty(rows)
        ranks[self.order] = ordered
        return ranks, squares


def arrange(values: Array, low: float, high: float, *, merge_near: bool = False) -> Sorted | Ties:
    if not merge_near and high - low < len(values) and values[0] % 1 == 0:
        steps = (values - low).astype(np.intp)
        if (steps + low == values).all():  # counts need no sort
            return Ties(steps, int(high - low) + 1)
    order = values.argsort()
    ordered = values[order]
    gaps = ordered[1:] - ordered[:-1]
    (tied,) = (gaps <= (rounding_error(low, high) if merge_near else 0.0)).nonzero()
    if merge_near and 0 <= low < 1e-2 * high:  # tiny probabilities and rates are still precise
        tied = tied[gaps[tied] <= 1e-9 * ordered[tied + 1]]
    return Sorted(order, tied)


def count_below(ranks: Index, ends: Index, limits: Index) -> Index:
    """For each query, how many of the first `ends` ranks are under its limit, a bit at a time."""
    starts, found = np.zeros_like(ends), np.zeros_like(ends)
    for bit in reversed(range(int(max(ranks.max(), limits.max())).bit_length())):
        is_low, wants_high = (ranks >> bit) & 1 == 0, (limits >> bit) & 1 == 1
        lows = np.append(0, np.cumsum(is_low))
        found += wants_high * (lows[ends] - lows[starts])
        starts, ends = (
            np.where(wants_high, lows[-1] + at - lows[at], lows[at]) for at in (starts, ends)
        )
        ranks = np.append(ranks[is_low], ranks[~is_low])
    return found
