"""Summary statistics of variables, overall and by group."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from smreport.descriptives.differences import difference_of_means, difference_of_shares
from smreport.formula.terms import level_label
from smreport.numerics.arrays import Array, Index, Mask, floats, is_binary, is_whole, pick, times

MOST_LEVELS = 20  # more are only counted, unless the user calls the variable categorical
_MISSING = -1  # pandas' code for a missing value
_ROUNDING = 1e-9  # allowed in a running total of weights

type Subset = Index | Mask | slice


class Kind(Enum):
    """How a variable is summarised."""

    NUMERIC = auto()
    BINARY = auto()  # zeros and ones
    FACTOR = auto()
    IDENTIFIER = auto()  # too many levels to list


class Summary(NamedTuple):
    """The statistics of a variable in one group, or of one level, whose count is then `n`."""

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
    cases: float = math.nan  # the count of a level, or of a binary variable's ones


class Described(NamedTuple):
    """One variable's statistics.

    `summaries` has a key for each level of a factor, and otherwise the one key None. Each value
    lists the summary of all the rows, and then that of each group.
    """

    name: str
    kind: Kind
    summaries: Mapping[str | None, Sequence[Summary]]
    smd: float
    distinct: int = 0
    is_whole: bool = False

    @property
    def known(self) -> float:
        """The number of observations that have a value."""
        return sum(by_group[0].n for by_group in self.summaries.values())

    @property
    def missing(self) -> float:
        """The number of observations that have none. Every level's summary repeats it."""
        by_group = next(iter(self.summaries.values()))
        return by_group[0].missing


@dataclass(frozen=True, eq=False)
class Weights:
    """The rows' weights. `frequency` counts copies of a row, and `precision` only weighs it."""

    frequency: Array | None = None
    precision: Array | None = None

    def on(self, rows: Subset) -> Weights:
        """Return the weights of these rows."""
        return Weights(pick(self.frequency, rows), pick(self.precision, rows))

    @property
    def combined(self) -> Array | None:
        """Each row's weight in a mean or a share."""
        return times(self.frequency, self.precision)

    def count(self, rows: int) -> float:
        """Return the number of observations in the rows, of which there are `rows`."""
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


def _five_numbers(values: Array, weights: Array | None, n: float) -> Array:
    """Return the minimum, the three quartiles and the maximum.

    Quartiles are Hyndman and Fan's type 7, the default in R and pandas. With weights, they are
    those of a sample of `n` in which each row has as many copies as its share of the weight gives.
    """
    if weights is None:
        return floats(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]))
    order = np.argsort(values)
    ascending = values[order]
    last_ranks = np.cumsum(weights[order]) * n / weights.sum()  # of each row's last copy

    def order_statistics(ranks: Array) -> Array:
        rows = np.searchsorted(last_ranks, ranks - _ROUNDING)
        return floats(ascending[np.minimum(rows, len(ascending) - 1)])

    fractions, ranks = np.modf(1 + (n - 1) * np.array([0.25, 0.5, 0.75]))
    below = order_statistics(ranks)
    above = order_statistics(ranks + 1)
    quartiles = below + fractions * (above - below)
    return floats([ascending[0], *quartiles, ascending[-1]])


def _summarise_numbers(values: Array, weights: Weights, kind: Kind) -> Summary:
    total = weights.count(len(values))
    is_known = ~np.isnan(values)
    if not is_known.all():
        values = values[is_known]
        weights = weights.on(is_known)
    n = weights.count(len(values))
    if n == 0:
        return Summary(0, total)

    combined = weights.combined
    mean = float(np.average(values, weights=combined))
    variance = math.nan
    if n > 1:
        variance = np.average((values - mean) ** 2, weights=combined) * n / (n - 1)
    five_numbers = _five_numbers(values, combined, n).tolist()
    summary = Summary(n, total - n, mean, math.sqrt(variance), *five_numbers)
    if kind is Kind.NUMERIC:
        return summary
    ones = values.sum() if weights.frequency is None else values @ weights.frequency
    return summary._replace(share=mean, cases=float(ones))


def _summarise_levels(codes: Index, n_levels: int, weights: Weights) -> list[Summary]:
    """Return each level's count, and its weighted share of the known values."""
    bins = codes + 1  # the first bin holds the missing values
    missing, *counts = np.bincount(bins, weights.frequency, n_levels + 1).tolist()
    totals = np.bincount(bins, weights.combined, n_levels + 1)[1:]
    shares = (totals / totals.sum()).tolist()
    return [
        Summary(count, missing, share=share, cases=count)
        for count, share in zip(counts, shares, strict=True)
    ]


def _describe_numbers(
    name: str, values: Array, subsets: Sequence[Subset], weights: Weights
) -> Described:
    known = values[~np.isnan(values)]
    kind = Kind.BINARY if len(known) and is_binary(known) else Kind.NUMERIC
    summaries = [_summarise_numbers(values[rows], weights.on(rows), kind) for rows in subsets]
    means = [group.mean for group in summaries[1:]]
    if kind is Kind.BINARY:
        variances = [mean * (1 - mean) for mean in means]
    else:
        variances = [group.sd**2 for group in summaries[1:]]
    smd = difference_of_means(means, variances)
    return Described(name, kind, {None: summaries}, smd, is_whole=is_whole(known))


def _describe_factor(
    name: str, codes: Index, levels: Sequence[str], subsets: Sequence[Subset], weights: Weights
) -> Described:
    by_subset = [_summarise_levels(codes[rows], len(levels), weights.on(rows)) for rows in subsets]
    shares = [floats([level.share for level in group]) for group in by_subset[1:]]
    by_level: dict[str | None, Sequence[Summary]] = {}
    for place, level in enumerate(levels):
        by_level[level] = [subset[place] for subset in by_subset]
    return Described(name, Kind.FACTOR, by_level, difference_of_shares(shares), len(levels))


def _describe_identifier(
    name: str, codes: Index, n_levels: int, subsets: Sequence[Subset], weights: Weights
) -> Described:
    """Count the known and the missing values, as if all the known were one level."""
    pooled = np.where(codes == _MISSING, _MISSING, 0)
    summaries = []
    for rows in subsets:
        (known,) = _summarise_levels(pooled[rows], 1, weights.on(rows))
        summaries.append(Summary(known.n, known.missing))
    return Described(name, Kind.IDENTIFIER, {None: summaries}, math.nan, n_levels)


def describe(
    name: str,
    values: pd.Series,
    groups: Sequence[Index],
    weights: Weights,
    factors: Collection[str],
    in_full: Collection[str],
) -> Described:
    """Summarise one variable over all the rows, and in each group.

    `groups` has the positions of each group's rows. Variables named in `factors` or `in_full` are
    counted by level even if they are numbers, and those `in_full` however many levels they have.
    """
    values = values.infer_objects()
    subsets: list[Subset] = [slice(None), *groups]
    if values.dtype.kind in "biuf" and name not in factors and name not in in_full:
        numbers = floats(values.to_numpy(float, na_value=np.nan))
        return _describe_numbers(name, numbers, subsets, weights)
    codes, levels = levels_of(values)
    has_too_many = len(levels) > MOST_LEVELS and name not in in_full
    if has_too_many or not levels:
        return _describe_identifier(name, codes, len(levels), subsets, weights)
    return _describe_factor(name, codes, levels, subsets, weights)
