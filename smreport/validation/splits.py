"""Turns `folds`, `groups` and what the fits say about their rows into training and test rows."""

import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from smreport.comparison.sets import Member
from smreport.errors import DataError, OptionError, counted
from smreport.model.dependence import Dependence, group_codes
from smreport.model.fit import Fit
from smreport.model.folds import Split
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, all_but, floats, is_whole
from smreport.numerics.basis import Basis

MOST_REFITS = 5000  # for each model
MOST_PREDICTIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class FoldRequest:
    folds: Any
    groups: Any = None
    repeats: int = 1
    seed: int = 0
    executor: Executor | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """`splits` is None for leaving out each observation in turn, which need not be spelt out.

    It `leaks` if rows that depend on each other are on both sides of a split.
    """

    splits: list[Split] | None
    dependence: Dependence
    folds: int | None = None  # None for leaving out one observation or group
    repeats: int = 1
    seed: int | None = None
    stratified: bool = False
    splitter: str | None = None  # the user's, by name
    leaks: bool = False


def _strata(p: Predictions) -> Index | None:
    if p.outcome == "categorical" or (p.is_binary and p.trials is None):
        return p.observed.astype(np.intp)
    return None


def _deal(folds: int, rows: int, groups: Index | None, strata: Index | None, seed: Any) -> Index:
    """Each row's fold. Units are shuffled, sorted by what must be balanced, and dealt in turn."""
    units = rows if groups is None else int(groups.max()) + 1
    order = np.random.default_rng(seed).permutation(units)
    turns = np.arange(units)
    if groups is not None:
        sizes = np.bincount(groups)
        balanced = sizes if strata is None else np.bincount(groups, strata) / sizes
        order = order[np.argsort(-balanced[order], kind="stable")]
        turns = np.where(turns // folds % 2, -1 - turns, turns)  # back and forth evens the sizes
    elif strata is not None:
        order = order[
            np.argsort(strata[order].astype(np.min_scalar_type(strata.max())), kind="stable")
        ]
    fold = np.empty(units, np.intp)
    fold[order] = turns % folds
    return fold if groups is None else fold[groups]


def _by_fold(fold: Index) -> Iterator[Split]:
    narrow = fold.astype(np.min_scalar_type(fold.max()))  # NumPy sorts short integers quickly
    order = np.argsort(narrow, kind="stable")
    return (Split(rows, rows) for rows in np.split(order, np.cumsum(np.bincount(fold))[:-1]))


def _crossed(first: Index, second: Index) -> Iterator[Split]:
    """Each pair of folds is tested on a fit to the rows that are in neither."""
    for ours, theirs in product(range(first.max() + 1), range(second.max() + 1)):
        if len(test := np.flatnonzero((first == ours) & (second == theirs))):
            yield Split(np.flatnonzero((first == ours) | (second == theirs)), test)


def _by_copies(frequency: Array, folds: int, seed: Any) -> Iterator[Split]:
    """A row's copies are dealt among the folds, just as repeated rows would be."""
    counts = np.rint(frequency).astype(np.intp)
    for copies in np.random.default_rng(seed).multinomial(counts, np.full(folds, 1 / folds)).T:
        if len(rows := np.flatnonzero(copies)):
            yield Split(rows, rows, floats(copies[rows]))


def _given_splits(folds: Any, y: Array, labels: Any) -> list[Split]:
    rows, splits = np.arange(len(y)), list[Split]()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # we say so
            pairs = (
                folds.split(np.empty((len(y), 0)), y, labels) if hasattr(folds, "split") else folds
            )
            for _, (train, test) in zip(range(MOST_REFITS + 1), pairs, strict=False):
                splits.append(Split(np.flatnonzero(all_but(rows[train], len(y))), rows[test]))
    except (IndexError, TypeError, ValueError) as error:
        raise DataError(
            f"folds cannot split these {len(y):,} rows: {error}. It must give (train, test) pairs "
            "of positions among the rows that the model used."
        ) from error
    if not 0 < len(splits) <= MOST_REFITS:
        raise DataError(f"folds must make from 1 to {MOST_REFITS:,} splits. Use folds=10.")
    return splits


def _straddles(splits: Sequence[Split], units: Index) -> bool:
    trained = (np.delete(units, split.held) for split in splits)
    return any(np.isin(units[s.test], own).any() for s, own in zip(splits, trained, strict=True))


def _from_splitter(request: FoldRequest, y: Array, dependence: Dependence) -> Plan:
    name = type(request.folds).__name__ if hasattr(request.folds, "split") else ""
    if name == "LeaveOneOut" and request.groups is None:
        return Plan(splits=None, dependence=dependence, leaks=bool(dependence))
    splits = _given_splits(request.folds, y, next(iter(dependence.clusters), None))
    if _straddles(splits, np.arange(len(y)) if request.groups is None else dependence.ways[0]):
        raise DataError(
            "folds puts a row or a group on both sides of a split. Use a splitter that "
            "respects groups, or a number of folds."
        )
    if (time := dependence.time) is None:
        leaks = any(_straddles(splits, codes) for codes in dependence.blocks)
    else:
        leaks = any(np.diff(np.unique(time[split.test])).max(initial=1) > 1 for split in splits)
    return Plan(splits=splits, dependence=dependence, splitter=name, leaks=leaks)


def shared_dependence(members: Sequence[Member], groups: Any) -> Dependence:
    """In the first model's row order: the user's groups, or else what any of the fits says."""
    if groups is None:
        stated = (m.fit.dependence.on(m.order) for m in members if m.fit.dependence)
        return min(stated, key=lambda found: found.units, default=Dependence())
    holder = next((m for m in members if m.fit.used.frame is not None), members[0])
    labels = holder.fit.used.column(groups, "groups")[holder.order]
    group_codes(labels)  # checks them
    return Dependence((labels,))


def _has_effects_for(fit: Fit, units: Index) -> bool:
    """Whether the design has a fixed effect for each unit, so that it cannot predict a new one."""
    if not fit.design or fit.design.rank <= units.max():
        return False
    return Basis(fit.design.matrix()).spans(np.cos(np.arange(units.max() + 1.0) ** 2)[units])


def _ways_to_hold_out(members: Sequence[Member], dependence: Dependence) -> list[Index]:
    def in_own_order(units: Index, member: Member) -> Index:
        found = np.empty_like(units)
        found[member.order] = units
        return found

    ways = dependence.blocks if dependence.time is None else [dependence.time]
    return [
        u for u in ways if not any(_has_effects_for(m.fit, in_own_order(u, m)) for m in members)
    ]


def _check_size(request: FoldRequest, units: int, noun: str, rows: int) -> None:
    count, repeats = int(request.folds), request.repeats
    if count > units:
        raise OptionError(
            f"folds is {count}, but there are {counted(units, noun)}. Pass a number from 2 to "
            f"{units}."
        )
    if repeats > 1 and (repeats * rows > MOST_PREDICTIONS or repeats * count > 10 * MOST_REFITS):
        raise OptionError(
            f"repeats={repeats} is too many for {rows:,} rows in {count} folds. Use fewer."
        )


def plan(members: Sequence[Member], request: FoldRequest) -> Plan:
    p, dependence = (
        members[0].as_fitted.required_predictions,
        shared_dependence(members, request.groups),
    )
    is_number = isinstance(request.folds, Integral)
    if request.repeats > 1 and not (is_number and dependence.time is None):
        raise OptionError("repeats needs shuffled folds; these splits would not change.")
    if not is_number and not isinstance(request.folds, str):
        return _from_splitter(request, p.observed, dependence)
    ways = (
        dependence.blocks if request.groups is not None else _ways_to_hold_out(members, dependence)
    )
    base = Plan(splits=None, dependence=dependence, leaks=len(ways) < len(dependence.blocks))
    if not is_number:
        if dependence.time is not None or not ways:
            return replace(base, leaks=bool(dependence))
        return replace(base, splits=list(_by_fold(ways[0])), leaks=len(dependence.blocks) > 1)

    rows, count = len(p.observed), int(request.folds)
    has_copies = not ways and p.frequency is not None and is_whole(p.frequency)
    if ways and request.groups is None:
        count = min(count, int(ways[0].max()) + 1)  # the user did not choose these groups
    elif ways:
        _check_size(request, int(ways[0].max()) + 1, "group", rows)
    _check_size(
        request, int(p.count) if has_copies else rows, "row", rows * (count if has_copies else 1)
    )
    if ways and dependence.time is not None:
        periods = np.array_split(np.arange(ways[0].max() + 1), count)
        fold = np.repeat(np.arange(count), list(map(len, periods)))[ways[0]]
        return replace(base, splits=list(_by_fold(fold)), folds=count)

    strata, splits = None if has_copies else _strata(p), list[Split]()
    if base.leaks and not ways and dependence.clusters:
        strata = dependence.ways[0]  # so that every fold leaves some rows of every group
    for seed in ((request.seed, repeat) for repeat in range(request.repeats)):
        if has_copies and p.frequency is not None:
            splits += _by_copies(p.frequency, count, seed)
        elif len(ways) > 1:
            splits += _crossed(*(_deal(count, rows, codes, None, seed) for codes in ways))
        else:
            splits += _by_fold(_deal(count, rows, next(iter(ways), None), strata, seed))
    stratified = strata is not None and len(ways) < 2
    return replace(
        base,
        splits=splits,
        folds=count,
        repeats=request.repeats,
        seed=request.seed,
        stratified=stratified,
    )
