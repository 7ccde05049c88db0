"""Turns the user's `folds` and `groups` into training and test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.core.arrays import Index, all_but
from smreport.core.fit import Fit
from smreport.errors import DataError, OptionError, counted

MOST_REFITS = 5000  # for each model


class Split(NamedTuple):
    held: Index  # kept from training: the test rows, and any that a splitter uses for neither
    test: Index


@dataclass(frozen=True, eq=False)
class Plan:
    """`splits` is None for leaving out each row in turn, which need not be spelt out."""

    description: str
    splits: list[Split] | None


def group_codes(values: Any) -> Index:
    codes: Index = pd.factorize(values)[0]
    if codes.min() < 0:
        raise DataError("groups has missing values. Give every row a group.")
    if codes.max() < 1:
        raise DataError("groups has only one value. Pass at least two groups.")
    return codes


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


def _from_splitter(splitter: Any, fit: Fit, groups: Index | None) -> Plan:
    y, name = fit.sample.observed, type(splitter).__name__
    if name == "LeaveOneOut" and groups is None:
        return Plan("leave-one-out cross-validation", None)
    splits = []
    try:
        for train, test in splitter.split(np.empty((len(y), 0)), y, groups):
            if np.isin(test, train).any() or (
                groups is not None and np.isin(groups[test], groups[train]).any()
            ):
                raise DataError(
                    f"{name} puts a row or a group on both sides of a split. "
                    "Use a splitter that respects groups, or a number of folds."
                )
            splits.append(Split(np.flatnonzero(all_but(train, len(y))), np.asarray(test)))
            if len(splits) > MOST_REFITS:
                raise DataError(f"{name} makes over {MOST_REFITS:,} splits. Use folds=10.")
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{name} cannot split these rows: {error}") from error
    return Plan(f"cross-validation on {counted(len(splits), 'split')} from {name}", splits)


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise OptionError(f"seed is {seed!r}. Pass a whole number from 0.")


def plan(fit: Fit, folds: Any, groups: Index | None, repeats: int, seed: int) -> Plan:
    rows = len(fit.sample.observed)
    check_seed(seed)
    if not isinstance(repeats, Integral) or repeats < 1:
        raise OptionError(f"repeats is {repeats!r}. Pass a whole number from 1.")
    if not isinstance(folds, Integral):
        if folds != "loo" and (isinstance(folds, str) or not hasattr(folds, "split")):
            raise OptionError(
                f'folds is {folds!r}. Pass a number, "loo" or a scikit-learn splitter.'
            )
        if repeats > 1:
            raise OptionError("repeats needs a number of folds; other splits do not change.")
        if folds != "loo":
            return _from_splitter(folds, fit, groups)
        if groups is None:
            return Plan("leave-one-out cross-validation", None)
        return Plan("leave-one-group-out cross-validation", list(_by_fold(groups)))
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
