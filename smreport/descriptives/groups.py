"""The groups that a description compares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.descriptives.sample import Sample
from smreport.descriptives.statistics import MOST_LEVELS, levels_of
from smreport.errors import DataError
from smreport.formula.rows import column_names
from smreport.numerics.arrays import Index

_MOST_LISTED = 3  # of a variable's levels, in one group's heading


class Groups(NamedTuple):
    """The groups to compare. `sizes` starts with the size of the whole sample.

    They are the levels of `variable`, unless they were only `derived` from it, as `age > 25` is.
    Each side of such a condition may be known by its `ranges` of that variable, or its `members`.
    """

    levels: Sequence[str]
    rows: Sequence[Index]
    sizes: Sequence[float]
    variable: str | None = None
    derived: bool = False
    ranges: Sequence[tuple[float, float]] = ()
    members: Sequence[Sequence[str]] = ()


def groups_of(sample: Sample, by: Any) -> Groups:
    """Return the groups that a column's name or an array defines."""
    total = sample.weights.count(sample.size)
    if by is None:
        return Groups([], [], [total])
    values = sample.column(by, "by")
    codes, levels = levels_of(values)
    if not 0 < len(levels) <= MOST_LEVELS:
        raise DataError(
            f"by has {len(levels):,} distinct values. Pass a variable with 1 to "
            f"{MOST_LEVELS} groups; pandas.cut makes one from a number."
        )
    group_rows = [np.flatnonzero(codes == code) for code in range(len(levels))]
    sizes = [sample.weights.on(rows).count(len(rows)) for rows in group_rows]
    groups = Groups(levels, group_rows, [total, *sizes])

    name = by if isinstance(by, str) else getattr(by, "name", None)
    if name is None:
        return groups
    groups = groups._replace(variable=str(name))
    is_in_data = str(name) in sample.columns or str(name) in column_names(sample.rows.frame)
    if isinstance(by, str) or not is_in_data:
        return groups

    # pandas gives a variable's name to whatever is computed from it.
    source = sample.column(str(name), "by")
    in_groups = [source.iloc[rows] for rows in group_rows]
    if all(levels_of(part)[1] == [level] for part, level in zip(in_groups, levels, strict=True)):
        return groups
    groups = groups._replace(derived=True)
    if levels == ["False", "True"]:
        return _with_sides_described(groups, in_groups)
    return groups


def _with_sides_described(groups: Groups, sides: Sequence[pd.Series]) -> Groups:
    """Describe each side of a condition by the variable's values, if those tell the two apart."""
    first, second = (side.dropna().infer_objects() for side in sides)
    if first.empty or second.empty or first.isin(second).any():
        return groups
    if max(first.nunique(), second.nunique()) <= _MOST_LISTED:
        return groups._replace(members=[levels_of(side)[1] for side in (first, second)])
    if first.dtype.kind in "iuf" and (first.max() < second.min() or second.max() < first.min()):
        ranges = [(float(side.min()), float(side.max())) for side in (first, second)]
        return groups._replace(ranges=ranges)
    return groups
