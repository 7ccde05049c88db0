"""Summary statistics of variables, overall and by group."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from itertools import combinations
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.formula.terms import level_label
from smreport.numerics.arrays import Array, Index, floats, is_binary, is_whole, pick, times

MOST_LEVELS = 20  # more are only counted, unless the user calls the variable categorical
_MISSING = -1  # pandas' code for a missing value


class Kind(Enum):
    AMOUNT = auto()
    SWITCH = auto()  # zeros and ones
    FACTOR = auto()
    IDENTIFIER = auto()


class Summary(NamedTuple):
    """Of a variable in one group; or of one of its levels, whose count is then `n`."""

    n: float
    missing: float
    mean: float = math.nan
    sd: float = math.nan
    min: float = math.nan
    q1: float = math.nan
    median: float = math.nan
    q3: float = math.nan
    max: float = math.nan
    share: float = math.nan
    cases: float = math.nan  # of a level, or of the ones


class Described(NamedTuple):
    """`summaries` are by level, or None for no level, and then for all rows and each group."""

    name: str
    kind: Kind
    summaries: Mapping[str | None, Sequence[Summary]]
    smd: float
    distinct: int = 0
    is_whole: bool = False


@dataclass(frozen=True, eq=False)
class Weights:
    """`frequency` counts copies of a row. `precision` only weighs it."""

    frequency: Array | None = None
    precision: Array | None = None

    def on(self, rows: Any) -> Weights:
        return Weights(pick(self.frequency, rows), pick(self.precision, rows))

    @property
    def both(self) -> Array | None:
        return times(self.frequency, self.precision)

    def count(self, rows: int) -> float:
        return float(rows if self.frequency is None else self.frequency.sum())


def levels_of(values: pd.Series) -> tuple[Index, list[str]]:
    """Return each row's place among the levels that occur, or −1 if missing, and their labels.

    Values that print alike, such as 1 and "1", are one level: a reader could not tell them apart.
    """
    values = values.infer_objects()
    if values.dtype == object or isinstance(values.dtype, pd.ArrowDtype):
        values = _as_labels(values)
    codes, levels = pd.factorize(values, sort=True)
    labels = np.array([level_label(level) for level in levels.tolist()], object)
    merged_codes, merged_labels = pd.factorize(labels)
    recoding = np.append(merged_codes, _MISSING)  # so that the code −1 finds itself
    return recoding[codes], merged_labels.tolist()


def _as_labels(values: pd.Series) -> pd.Series:
    """Turn values that may not hash or compare, such as lists, into ordered categories of text."""
    is_known = values.notna().to_numpy()
    known = values[is_known].tolist()
    labels = np.full(len(values), None)
    labels[is_known] = [level_label(value) for value in known]
    examples = dict(zip(labels[is_known], known, strict=True))
    numbers = {
        label: value for label, value in examples.items() if isinstance(value, Real | Decimal)
    }
    in_order = sorted(numbers, key=lambda label: float(numbers[label]))
    in_order += sorted(examples.keys() - numbers.keys())
    return pd.Series(pd.Categorical(labels, in_order))


def _quartiles(values: Array, weights: Array | None, n: float) -> Array:
    """Linear interpolation, as if each row had as many copies as its share of the weight gives."""
    shares = np.linspace(0, 1, 5)
    if weights is None:
        return floats(np.quantile(values, shares))
    order = np.argsort(values)
    ends, places = np.cumsum(weights[order]) * n / weights.sum(), shares * (n - 1)
    below, above = (
        values[order][np.minimum(np.searchsorted(ends, at + 1 - 1e-9), len(ends) - 1)]
        for at in (np.floor(places), np.floor(places) + 1)
    )
    inner = below + places % 1 * (above - below)
    return floats([values.min(), *inner[1:-1], values.max()])


def _amount(values: Array, weights: Weights, *, is_switch: bool) -> Summary:
    total, present = weights.count(len(values)), ~np.isnan(values)
    if not present.all():
        values, weights = values[present], weights.on(present)
    n, both = weights.count(len(values)), weights.both
    if not n:
        return Summary(0, total)
    mean = float(np.average(values, weights=both))
    variance = np.average((values - mean) ** 2, weights=both) * n / (n - 1) if n > 1 else math.nan
    found = Summary(n, total - n, mean, math.sqrt(variance), *_quartiles(values, both, n).tolist())
    if is_switch:
        ones = values.sum() if weights.frequency is None else values @ weights.frequency
        return found._replace(share=mean, cases=float(ones))
    return found


def _levels(codes: Index, size: int, weights: Weights) -> list[Summary]:
    missing, *counts = np.bincount(codes + 1, weights.frequency, size + 1).tolist()
    totals = np.bincount(codes + 1, weights.both, size + 1)[1:]
    shares = (totals / totals.sum()).tolist()
    return [Summary(n, missing, share=s, cases=n) for n, s in zip(counts, shares, strict=True)]


def _difference(first: Summary, second: Summary) -> float:
    """Austin's: over the root of the mean variance, which for a share p is p(1 − p)."""
    variances = [
        s.sd**2 if math.isnan(s.share) else s.share * (1 - s.share) for s in (first, second)
    ]
    return float(np.divide(second.mean - first.mean, np.sqrt(np.mean(variances))))


def _distance(first: Array, second: Array) -> float:
    """Yang and Dalton's Mahalanobis distance between two groups' shares of the levels."""
    if np.isnan(first + second).any():
        return math.nan
    if not (first * second).any():
        return math.inf
    covariance = sum(np.diag(p) - np.outer(p, p) for p in (first, second)) / 2
    gap = second - first
    return float(np.sqrt(gap @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ gap))


def _over_pairs(differences: Sequence[float]) -> float:
    if len(differences) > 1:
        return float(np.mean(np.abs(differences)))
    return differences[0] if differences else math.nan


def describe(
    name: str,
    values: pd.Series,
    groups: Sequence[Index],
    weights: Weights,
    factors: Collection[str],
    in_full: Collection[str],
) -> Described:
    """`groups` are the positions of each one's rows. Variables `in_full` have every level shown."""
    values = values.infer_objects()
    parts: list[Any] = [slice(None), *groups]
    if name not in {*factors, *in_full} and values.dtype.kind in "biuf":
        numbers = floats(values.to_numpy(float, na_value=np.nan))
        present = numbers[~np.isnan(numbers)]
        is_switch = bool(len(present)) and is_binary(present)
        own = [_amount(numbers[rows], weights.on(rows), is_switch=is_switch) for rows in parts]
        smd = _over_pairs([_difference(*pair) for pair in combinations(own[1:], 2)])
        kind = Kind.SWITCH if is_switch else Kind.AMOUNT
        return Described(name, kind, {None: own}, smd, is_whole=is_whole(present))
    codes, levels = levels_of(values)
    if not levels or (len(levels) > MOST_LEVELS and name not in in_full):
        known = (_levels(np.minimum(codes[rows], 0), 1, weights.on(rows))[0] for rows in parts)
        sizes = [Summary(own.n, own.missing) for own in known]
        return Described(name, Kind.IDENTIFIER, {None: sizes}, math.nan, len(levels))
    by_group = [_levels(codes[rows], len(levels), weights.on(rows)) for rows in parts]
    shares = [floats([level.share for level in own]) for own in by_group[1:]]
    smd = _over_pairs([_distance(*pair) for pair in combinations(shares, 2)])
    by_level = zip(levels, zip(*by_group, strict=True), strict=True)
    return Described(name, Kind.FACTOR, dict(by_level), smd, len(levels))
