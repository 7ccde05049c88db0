"""Deals rows, groups, periods or a row's copies into folds."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from smreport.model.folds import Split
from smreport.numerics.arrays import Array, Index, floats

type Seed = tuple[int, int]  # the user's seed, and the number of the repeat


def _stable_order(codes: Index) -> Index:
    """Return the order that sorts small codes. NumPy sorts short integers in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")


def deal_rows(folds: int, rows: int, strata: Index | None, seed: Seed) -> Index:
    """Return each row's fold. Rows are shuffled, sorted by stratum, and dealt in turn."""
    order = np.random.default_rng(seed).permutation(rows)
    if strata is not None:
        order = order[_stable_order(strata[order])]
    fold_of_row = np.empty(rows, np.intp)
    fold_of_row[order] = np.arange(rows) % folds
    return fold_of_row


def deal_groups(folds: int, groups: Index, strata: Index | None, seed: Seed) -> Index:
    """Return each row's fold, keeping each group whole.

    Groups are shuffled and sorted by their size or, with strata, by their mean stratum. They are
    then dealt back and forth, which evens that out among the folds.
    """
    sizes = np.bincount(groups)
    to_balance = sizes if strata is None else np.bincount(groups, strata) / sizes
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-to_balance[order], kind="stable")]

    rounds, seats = np.divmod(np.arange(len(sizes)), folds)
    fold_of_group = np.empty(len(sizes), np.intp)
    fold_of_group[order] = np.where(rounds % 2 == 0, seats, folds - 1 - seats)
    return fold_of_group[groups]


def deal_periods(folds: int, periods: Index) -> Index:
    """Return each row's fold, where each fold is a stretch of consecutive periods."""
    stretches = np.array_split(np.arange(periods.max() + 1), folds)
    fold_of_period = np.repeat(np.arange(folds), [len(stretch) for stretch in stretches])
    return fold_of_period[periods]


def split_by_fold(fold_of_row: Index) -> Iterator[Split]:
    """Yield the split that tests each fold."""
    ends = np.cumsum(np.bincount(fold_of_row))
    for rows in np.split(_stable_order(fold_of_row), ends[:-1]):
        yield Split(held=rows, test=rows)


def split_two_ways(first: Index, second: Index) -> Iterator[Split]:
    """Yield a split for each pair of crossed folds, which trains on the rows in neither."""
    for first_fold, second_fold in product(range(first.max() + 1), range(second.max() + 1)):
        in_first = first == first_fold
        in_second = second == second_fold
        test = np.flatnonzero(in_first & in_second)
        if len(test):
            yield Split(held=np.flatnonzero(in_first | in_second), test=test)


def split_copies(folds: int, frequency: Array, seed: Seed) -> Iterator[Split]:
    """Yield splits that share each row's copies among the folds, as repeated rows would be."""
    counts = np.rint(frequency).astype(np.intp)
    copies_by_fold = np.random.default_rng(seed).multinomial(counts, np.full(folds, 1 / folds)).T
    for copies in copies_by_fold:
        rows = np.flatnonzero(copies)
        if len(rows):
            yield Split(held=rows, test=rows, copies=floats(copies[rows]))
