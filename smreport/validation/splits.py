"""Turns the user's `folds` and `groups` into training and test rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from smreport.comparison.sets import Member
from smreport.core.arrays import Array, Index, all_but
from smreport.core.dependence import group_codes
from smreport.core.fit import Fit
from smreport.errors import DataError, OptionError, counted

MOST_REFITS = 5000  # for each model
MOST_PREDICTIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class FoldRequest:
    folds: Any
    groups: Any = None
    repeats: int = 1
    seed: int = 0
    executor: Executor | None = None


class Split(NamedTuple):
    held: Index  # kept from training: the test rows, and any that a splitter uses for neither
    test: Index


@dataclass(frozen=True, eq=False)
class Plan:
    """`splits` is None for leaving out each row in turn, which need not be spelt out."""

    description: str
    splits: list[Split] | None


def _strata(fit: Fit) -> Index | None:
    p = fit.sample
    if p.outcome == "categorical" or (p.outcome == "binary" and p.trials is None):
        return p.observed.astype(np.intp)
    return None


def _deal(folds: int, rows: int, groups: Index | None, strata: Index | None, seed: Any) -> Index:
    """Each row's fold. Units are shuffled, sorted by what must be balanced, and dealt in turn."""
    units = rows if groups is None else int(groups.max()) + 1
    order = np.random.default_rng(seed).permutation(units)
    turn = np.arange(units)
    if groups is not None:
        sizes = np.bincount(groups)
        balanced = sizes if strata is None else np.bincount(groups, strata) / sizes
        order = order[np.argsort(-balanced[order], kind="stable")]
        turn = np.where(turn // folds % 2, -1 - turn, turn)  # back and forth evens out the sizes
    elif strata is not None:
        order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
    fold = np.empty(units, np.intp)
    fold[order] = turn % folds
    return fold if groups is None else fold[groups]


def _by_fold(fold: Index) -> Iterator[Split]:
    narrow = fold.astype(np.min_scalar_type(fold.max()))  # NumPy sorts short integers by radix
    order = np.argsort(narrow, kind="stable")
    return (Split(rows, rows) for rows in np.split(order, np.cumsum(np.bincount(fold))[:-1]))


def _given_splits(folds: Any, y: Array, labels: Any) -> Iterator[tuple[Index, Index]]:
    try:
        pairs = folds.split(np.empty((len(y), 0)), y, labels) if hasattr(folds, "split") else folds
        for train, test in pairs:
            yield np.arange(len(y))[train], np.arange(len(y))[test]
    except (IndexError, TypeError, ValueError) as error:
        raise DataError(
            f"folds cannot split these {len(y):,} rows: {error}. It must give (train, test) pairs "
            "of positions among the rows that the model used."
        ) from error


def _from_splitter(folds: Any, y: Array, labels: Any) -> Plan:
    name = type(folds).__name__ if hasattr(folds, "split") else "the given pairs"
    if name == "LeaveOneOut" and labels is None:
        return Plan("leave-one-out cross-validation", None)
    units, splits = np.arange(len(y)) if labels is None else group_codes(labels), []
    for train, test in _given_splits(folds, y, labels):
        if np.isin(units[test], units[train]).any():
            raise DataError(
                "folds puts a row or a group on both sides of a split. Use a splitter that "
                "respects groups, or a number of folds."
            )
        splits.append(Split(np.flatnonzero(all_but(train, len(y))), test))
        if len(splits) > MOST_REFITS:
            raise DataError(f"folds makes over {MOST_REFITS:,} splits. Use folds=10.")
    if not splits:
        raise DataError("folds makes no splits. Pass at least one (train, test) pair.")
    return Plan(f"cross-validation on {counted(len(splits), 'split')} from {name}", splits)


def _group_labels(members: Sequence[Member], given: Any) -> Any:
    """In the first model's row order: the user's, or else those of a model that has groups."""
    if given is None:
        grouped = next((m for m in members if m.fit.dependence.clusters), None)
        return grouped and grouped.fit.dependence.clusters[0][grouped.order]
    holder = next((m for m in members if m.fit.used.frame is not None), members[0])
    return holder.fit.used.column(given, "groups")[holder.order]


def plan(members: Sequence[Member], request: FoldRequest) -> Plan:
    fit, labels = members[0].as_fitted, _group_labels(members, request.groups)
    folds, repeats, seed = request.folds, request.repeats, request.seed
    rows, groups = len(fit.sample.observed), None if labels is None else group_codes(labels)
    if not isinstance(folds, Integral):
        if repeats > 1:
            raise OptionError("repeats needs a number of folds; other splits do not change.")
        if not isinstance(folds, str):
            return _from_splitter(folds, fit.sample.observed, labels)
        if groups is None:
            return Plan("leave-one-out cross-validation", None)
        return Plan("leave-one-group-out cross-validation", list(_by_fold(groups)))
    if repeats > 1 and (
        repeats * rows > MOST_PREDICTIONS or repeats * int(folds) > 10 * MOST_REFITS
    ):
        raise OptionError(
            f"repeats={repeats} is too many for {rows:,} rows in {folds} folds. Use 10 or fewer."
        )
    count, units = int(folds), rows if groups is None else int(groups.max()) + 1
    if not 2 <= count <= units:
        what = counted(units, "row" if groups is None else "group")
        raise OptionError(
            f"folds is {count}, but there are {what}. Pass a number from 2 to {units}."
        )
    strata = _strata(fit)
    splits = [
        split
        for repeat in range(repeats)
        for split in _by_fold(_deal(count, rows, groups, strata, (seed, repeat)))
    ]
    description = f"{'' if strata is None else 'stratified '}{count}-fold cross-validation"
    description += "" if groups is None else f" over {counted(units, 'group')}"
    description += f", repeated {repeats} times" if repeats > 1 else ""
    return Plan(f"{description} (seed {seed})", splits)
