"""Whether a fit's rows are in time order, as far as its data show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from smreport.formula.rows import FrameColumns
from smreport.model.fit import Fit
from smreport.numerics.arrays import Index, Mask

_TIME_NAMES = {
    "t",
    "time",
    "date",
    "year",
    "yr",
    "quarter",
    "month",
    "week",
    "day",
    "days",
    "period",
    "wave",
    "visit",
}
# Rows are in order if this share of them move on by one period. A panel of two waves has half.
_SHARE_OF_STEPS = 0.45
# And this share, once the steps back to a new unit's first period are left out.
_SHARE_WITHIN_UNITS = 0.8


def _is_time(name: object, values: Any) -> bool:
    is_date = values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype)
    return is_date or str(name).lower() in _TIME_NAMES


def _period_numbers(times: Any) -> Index:
    periods: Index = pd.factorize(times, sort=True)[0]
    return periods


def _candidate_periods(fit: Fit) -> Iterator[Index]:
    """Yield the rows' periods by each index level or column that could be their time."""
    rows = fit.used
    for number in range(rows.index.nlevels):
        level = rows.index.get_level_values(number)
        if _is_time(level.name, level):
            yield _period_numbers(level)
    for name, column in FrameColumns(rows.frame).items():
        if name != fit.response and np.shape(column) == (rows.total,) and _is_time(name, column):
            yield _period_numbers(pd.Series(column).iloc[rows.positions])
    if fit.dependence.time is not None:
        yield fit.dependence.time


def follows_in_time(fit: Fit) -> Mask | None:
    """Say whether each row after the first is later than the one before; None if unknown."""
    for periods in _candidate_periods(fit):
        steps = np.diff(periods)
        is_next = steps == 1
        if is_next.mean() >= _SHARE_OF_STEPS and is_next[steps >= 0].mean() >= _SHARE_WITHIN_UNITS:
            return np.asarray(steps > 0)
    return None
