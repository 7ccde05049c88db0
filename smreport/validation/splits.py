"""Turns `folds`, `groups` and what the fits say about their rows into training and test rows."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from smreport.comparison.sets import Member
from smreport.errors import DataError, OptionError, counted
from smreport.model.dependence import Dependence, group_codes
from smreport.model.folds import Split
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, all_but, is_whole
from smreport.numerics.basis import Basis
from smreport.validation import dealing

MOST_REFITS = 5000  # for each model
MOST_REPEATED_FOLDS = 50_000
MOST_PREDICTIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class FoldRequest:
    """These are the user's options. `folds` is a number, "loo", a splitter or a list of splits."""

    folds: Any
    groups: Any = None
    repeats: int = 1
    seed: int = 0
    executor: Executor | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """A plan has the splits that all the models share, and says how they were made."""

    splits: list[Split] | None  # None for leaving out each observation, which is not spelt out
    dependence: Dependence
    folds: int | None = None  # None for leaving out one observation or group
    repeats: int = 1
    seed: int | None = None  # None if nothing was shuffled
    stratified: bool = False
    splitter: str | None = None  # the name of the user's own
    leaks: bool = False  # whether rows that depend on each other are on both sides of a split

    @property
    def has_independent_folds(self) -> bool:
        """Whether no cluster, and no stretch of a series, has rows in two folds."""
        return not self.leaks and len(self.dependence.blocks) < 2


def _given_splits(folds: Any, y: Array, labels: Any) -> list[Split]:
    """Read the splits from a scikit-learn splitter, or from (train, test) pairs."""
    rows = np.arange(len(y))
    splits = []
    try:
        with warnings.catch_warnings():
            # The plan's `leaks` says this, where it matters.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = folds
            if hasattr(folds, "split"):
                pairs = folds.split(np.empty((len(y), 0)), y, labels)
            for train, test in islice(pairs, MOST_REFITS + 1):
                held = np.flatnonzero(all_but(rows[train], len(y)))
                splits.append(Split(held, rows[test]))
    except (IndexError, TypeError, ValueError) as error:
        raise DataError(
            f"folds cannot split these {len(y):,} rows: {error}. It must give (train, test) pairs "
            "of positions among the rows that the model used."
        ) from error
    if not 0 < len(splits) <= MOST_REFITS:
        raise DataError(f"folds must make from 1 to {MOST_REFITS:,} splits. Use folds=10.")
    return splits


def _straddles(splits: Sequence[Split], units: Index) -> bool:
    """Say whether any split has one unit among both its training and its test rows."""
    for split in splits:
        trained = np.delete(units, split.held)
        if np.isin(units[split.test], trained).any():
            return True
    return False


def _is_consecutive(periods: Index) -> bool:
    return bool((np.diff(np.unique(periods)) == 1).all())


def _plan_from_splitter(request: FoldRequest, y: Array, dependence: Dependence) -> Plan:
    name = type(request.folds).__name__ if hasattr(request.folds, "split") else ""
    if name == "LeaveOneOut" and request.groups is None:
        return Plan(splits=None, dependence=dependence, leaks=bool(dependence))

    labels = dependence.clusters[0] if dependence.clusters else None
    splits = _given_splits(request.folds, y, labels)
    units = np.arange(len(y)) if request.groups is None else dependence.ways[0]
    if _straddles(splits, units):
        raise DataError(
            "folds puts a row or a group on both sides of a split. Use a splitter that "
            "respects groups, or a number of folds."
        )
    if dependence.time is None:
        leaks = any(_straddles(splits, clusters) for clusters in dependence.blocks)
    else:
        leaks = not all(_is_consecutive(dependence.time[split.test]) for split in splits)
    return Plan(splits=splits, dependence=dependence, splitter=name, leaks=leaks)


def shared_dependence(members: Sequence[Member], groups: Any) -> Dependence:
    """Return the user's groups or else the fits' coarsest dependence, in the first's row order."""
    if groups is None:
        stated = [
            member.fit.dependence.on(member.order) for member in members if member.fit.dependence
        ]
        return min(stated, key=lambda dependence: dependence.units, default=Dependence())
    with_frames = (member for member in members if member.fit.used.frame is not None)
    source = next(with_frames, members[0])
    labels = source.fit.used.column(groups, "groups")[source.order]
    group_codes(labels)  # refuses missing labels, or a single group
    return Dependence((labels,))


def _has_fixed_effects(member: Member, units: Index) -> bool:
    """Say whether a model has an effect for each unit, so that it cannot predict a new one."""
    design = member.fit.design
    count = int(units.max()) + 1
    if not design or design.rank < count:
        return False
    # Only a dummy for each unit will fit a column that has an arbitrary value for each.
    arbitrary = np.empty(len(units))
    arbitrary[member.order] = np.cos(np.arange(count, dtype=float) ** 2)[units]
    return Basis(design.matrix()).spans(arbitrary)


def _groupings_to_hold_out(members: Sequence[Member], dependence: Dependence) -> list[Index]:
    """Return the fits' own clusters or periods, unless some model has fixed effects for them."""
    groupings = dependence.blocks if dependence.time is None else [dependence.time]
    return [
        units
        for units in groupings
        if not any(_has_fixed_effects(member, units) for member in members)
    ]


def _check_size(request: FoldRequest, units: int, noun: str, rows: int) -> None:
    """Refuse more folds than there are units to deal, or too many repeats of so many rows."""
    folds = int(request.folds)
    repeats = request.repeats
    if folds > units:
        raise OptionError(
            f"folds is {folds}, but there are {counted(units, noun)}. Pass a number from 2 to "
            f"{units}."
        )
    if repeats > 1 and (repeats * rows > MOST_PREDICTIONS or repeats * folds > MOST_REPEATED_FOLDS):
        raise OptionError(
            f"repeats={repeats} is too many for {rows:,} rows in {folds} folds. Use fewer."
        )


def _outcome_strata(sample: Predictions) -> Index | None:
    """Return each row's class, where the folds should have equal shares of each."""
    if sample.outcome == "categorical" or (sample.is_binary and sample.trials is None):
        return sample.observed.astype(np.intp)
    return None


def _leave_one_out(dependence: Dependence, groupings: Sequence[Index]) -> Plan:
    """Leave out each group in turn if there are groups to hold out, and otherwise each row."""
    if dependence.time is not None or not groupings:
        return Plan(splits=None, dependence=dependence, leaks=bool(dependence))
    splits = list(dealing.split_by_fold(groupings[0]))
    return Plan(splits=splits, dependence=dependence, leaks=len(dependence.blocks) > 1)


def _k_fold(
    request: FoldRequest, sample: Predictions, dependence: Dependence, groupings: Sequence[Index]
) -> Plan:
    """Deal the groups into folds if there are any to hold out, and otherwise the observations."""
    rows = len(sample.observed)
    folds = int(request.folds)
    copies = None
    if not groupings and sample.frequency is not None and is_whole(sample.frequency):
        copies = sample.frequency

    if groupings:
        groups = int(groupings[0].max()) + 1
        if request.groups is None:
            folds = min(folds, groups)  # the user did not choose these groups
        else:
            _check_size(request, groups, "group", rows)
    if copies is None:
        _check_size(request, rows, "row", rows)
    else:
        _check_size(request, int(sample.count), "row", rows * folds)

    leaks = len(groupings) < len(dependence.blocks)
    if groupings and dependence.time is not None:
        consecutive = list(dealing.split_by_fold(dealing.deal_periods(folds, dependence.time)))
        return Plan(splits=consecutive, dependence=dependence, folds=folds, leaks=leaks)

    strata = None
    if dependence.clusters and not groupings:
        strata = dependence.ways[0]  # so that every fold leaves some rows of every group
    elif copies is None and len(groupings) < 2:
        strata = _outcome_strata(sample)

    splits: list[Split] = []
    for repeat in range(request.repeats):
        seed = (request.seed, repeat)
        if copies is not None:
            splits += dealing.split_copies(folds, copies, seed)
        elif len(groupings) > 1:
            crossed = [dealing.deal_groups(folds, units, None, seed) for units in groupings]
            splits += dealing.split_two_ways(*crossed)
        elif groupings:
            splits += dealing.split_by_fold(dealing.deal_groups(folds, groupings[0], strata, seed))
        else:
            splits += dealing.split_by_fold(dealing.deal_rows(folds, rows, strata, seed))
    return Plan(
        splits=splits,
        dependence=dependence,
        folds=folds,
        repeats=request.repeats,
        seed=request.seed,
        stratified=strata is not None,
        leaks=leaks,
    )


def plan(members: Sequence[Member], request: FoldRequest) -> Plan:
    """Choose the splits for models of one response, in the first model's row order."""
    sample = members[0].as_fitted.required_predictions
    dependence = shared_dependence(members, request.groups)
    is_k_fold = isinstance(request.folds, Integral)
    is_shuffled = is_k_fold and dependence.time is None
    if request.repeats > 1 and not is_shuffled:
        raise OptionError("repeats needs shuffled folds; these splits would not change.")
    if not is_k_fold and not isinstance(request.folds, str):
        return _plan_from_splitter(request, sample.observed, dependence)

    if request.groups is None:
        groupings = _groupings_to_hold_out(members, dependence)
    else:
        groupings = dependence.blocks
    if is_k_fold:
        return _k_fold(request, sample, dependence, groupings)
    return _leave_one_out(dependence, groupings)
