"""Average ranks that can be reweighted without sorting again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from smreport.numerics.arrays import Array, Index, floats
from smreport.numerics.clusters import summing_matrix

ROUNDING_OF_RANGE = 1e-11
ROUNDING_OF_MAGNITUDE = 1e-13
ROUNDING_OF_SMALL_VALUE = 1e-9
SMALL_SHARE = 1e-2  # positive values that fall below this share of the highest are called small


def rounding_error(low: float, high: float) -> float:
    """Return how far apart two predictions in this range can be and still be the same number."""
    magnitude = max(abs(low), abs(high))
    return max(ROUNDING_OF_RANGE * (high - low), ROUNDING_OF_MAGNITUDE * magnitude)


@dataclass(frozen=True, eq=False)
class Ties:
    """Rows grouped by value. `places` numbers each row's value among `size`, from the lowest."""

    places: Index
    size: int

    @property
    def ties(self) -> Ties:
        """Return itself, so that `Ties` and `Sorted` can be used alike."""
        return self

    @cached_property
    def _membership(self) -> Any:
        """Return the sparse 0/1 matrix of places by rows."""
        return summing_matrix(self.places, self.size)

    def totals(self, weights: Array | None) -> Array:
        """Return the total weight at each place, column by column for a matrix of weights."""
        if weights is None or weights.ndim == 1:
            return floats(np.bincount(self.places, weights, self.size))
        return floats(self._membership @ weights)

    def ranks(self, frequency: Array | None) -> tuple[Array, Any]:
        """Return the average ranks less their mean, and their sum of squares."""
        counts = self.totals(frequency)
        ranks = np.add.accumulate(counts, axis=0)
        ranks -= ranks[-1] / 2
        ranks -= counts / 2
        squares = np.einsum("i...,i...,i...->...", counts, ranks, ranks)
        return ranks.take(self.places, axis=0), squares


@dataclass(frozen=True, eq=False)
class Sorted:
    """Rows in `order` of value. `tied` has the positions in that order that tie with the next."""

    order: Index
    tied: Index

    @cached_property
    def ties(self) -> Ties:
        """Group the rows by value."""
        steps = np.ones(len(self.order), np.intp)
        steps[0] = 0
        steps[self.tied + 1] = 0
        places = np.empty_like(steps)
        places[self.order] = np.add.accumulate(steps, out=steps)
        return Ties(places, len(steps) - len(self.tied))

    def ranks(self, frequency: Array | None) -> tuple[Array, Any]:
        """Return the average ranks less their mean, and their sum of squares.

        Without frequencies only the runs of ties need work, and each run of length t takes
        (t³ − t) / 12 from the sum of squares.
        """
        if frequency is not None:
            return self.ties.ranks(frequency)
        n = len(self.order)
        tied = self.tied
        in_order = np.arange((1 - n) / 2, n / 2)
        squares = (n**3 - n) / 12
        if len(tied):
            starts_run = np.append(True, tied[1:] != tied[:-1] + 1)
            run = np.cumsum(starts_run) - 1
            lengths = np.bincount(run) + 1.0
            averages = in_order[tied[starts_run]] + (lengths - 1) / 2
            in_order[tied] = in_order[tied + 1] = averages[run]
            squares -= np.sum(lengths**3 - lengths) / 12
        ranks = np.empty(n)
        ranks[self.order] = in_order
        return ranks, squares


def arrange(values: Array, low: float, high: float, *, merge_near: bool = False) -> Sorted | Ties:
    """Prepare to rank values that run from `low` to `high`.

    With `merge_near`, values that differ only by rounding error are tied.
    """
    if not merge_near and high - low < len(values) and values[0] % 1 == 0:
        places = (values - low).astype(np.intp)
        if (places + low == values).all():  # counts need no sort
            return Ties(places, int(high - low) + 1)
    order = values.argsort()
    in_order = values[order]
    gaps = in_order[1:] - in_order[:-1]
    tolerance = rounding_error(low, high) if merge_near else 0.0
    (tied,) = np.nonzero(gaps <= tolerance)
    if merge_near and 0 <= low < SMALL_SHARE * high:
        # Tiny probabilities and rates are still precise, so they must be near in ratio too.
        tied = tied[gaps[tied] <= ROUNDING_OF_SMALL_VALUE * in_order[tied + 1]]
    return Sorted(order, tied)


def count_below(ranks: Index, ends: Index, limits: Index) -> Index:
    """Count `ranks[:end] < limit` for each pair of an end and a limit, in O(n log n) in all.

    This is a wavelet matrix (Claude, Navarro and Ordóñez, 2015). From the highest bit down, it
    moves the ranks with a 0 there to the front, and each query follows the range of those that
    agree with its limit so far.
    """
    starts = np.zeros_like(ends)
    counts = np.zeros_like(ends)
    bits = int(max(ranks.max(), limits.max())).bit_length()
    for bit in reversed(range(bits)):
        has_zero = (ranks >> bit) & 1 == 0
        limit_has_one = (limits >> bit) & 1 == 1
        zeros_before = np.append(0, np.cumsum(has_zero))
        start_in_zeros = zeros_before[starts]
        end_in_zeros = zeros_before[ends]
        counts += np.where(limit_has_one, end_in_zeros - start_in_zeros, 0)
        zeros = zeros_before[-1]
        starts = np.where(limit_has_one, zeros + starts - start_in_zeros, start_in_zeros)
        ends = np.where(limit_has_one, zeros + ends - end_in_zeros, end_in_zeros)
        ranks = np.append(ranks[has_zero], ranks[~has_zero])
    return counts
