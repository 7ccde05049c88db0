"""What a fit says about its rows: that they are independent, clustered or a series in time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError
from smreport.formula.rows import FrameColumns, Rows
from smreport.numerics.arrays import Array, Index, floats
from smreport.numerics.ranks import Ties


def group_codes(values: Any) -> Index:
    codes: Index = pd.factorize(values)[0]
    if codes.min() < 0:
        raise DataError("groups has missing values. Give every row a group.")
    if codes.max() < 1:
        raise DataError("groups has only one value. Pass at least two groups.")
    return codes


def _totals(codes: Index, values: Array) -> Array:
    return Ties(codes, int(codes.max()) + 1).totals(values)


@dataclass(frozen=True, eq=False)
class Dependence:
    """By default, independence.

    `clusters` has the user's labels for each way of grouping the rows. `time` numbers each row's
    period from zero, and errors may be correlated up to `lags` periods apart. `in_model` says that
    the estimates allow for all this, and not only their standard errors.
    """

    clusters: tuple[Any, ...] = ()
    time: Index | None = None
    lags: int = 0
    in_model: bool = False
    is_unknown: bool = False  # the rows are clustered, but their labels were not given
    called: tuple[str, ...] = ()  # each way's variable, where the library keeps its name

    def __bool__(self) -> bool:
        return bool(self.clusters) or self.time is not None

    @cached_property
    def ways(self) -> list[Index]:
        """Codes for each way, fewest clusters first, without one that is nested in another."""
        first, *others = sorted((pd.factorize(labels)[0] for labels in self.clusters), key=np.max)
        crossed = (c for c in others if len(np.unique(c * len(c) + first)) > c.max() + 1)
        return [first, *crossed]

    @cached_property
    def blocks(self) -> list[Index]:
        """As `ways`, where a series is cut into stretches long enough to be nearly independent."""
        if self.time is None:
            return self.ways if self.clusters else []
        periods = int(self.time.max()) + 1
        length = max(2 * self.lags + 1, round(periods ** (1 / 3)))
        return [self.time * max(periods // length, 2) // periods]

    @property
    def units(self) -> float:
        """How many nearly independent pieces the rows make."""
        return float(self.blocks[0].max() + 1) if self else 0 if self.is_unknown else np.inf

    def variance(self, scores: Array) -> Array:
        """Of the sum of the rows' scores, allowing for heteroscedasticity too."""
        if self.time is None:
            sums = [_totals(codes, scores) for codes in self.blocks] or [scores]
            return floats(sum(own.T @ own for own in sums))
        sums_by_period = _totals(self.time, scores)
        variance = sums_by_period.T @ sums_by_period
        for lag in range(1, self.lags + 1):
            lagged = sums_by_period[lag:].T @ sums_by_period[:-lag]
            variance += (1 - lag / (self.lags + 1)) * (lagged + lagged.T)
        return floats(variance)

    def on(self, order: Index | slice) -> Dependence:
        """For the same rows in another order, or for some of them."""
        if isinstance(order, slice):
            return self
        time = None if self.time is None else np.unique(self.time[order], return_inverse=True)[1]
        clusters = tuple(np.asarray(labels)[order] for labels in self.clusters)
        return replace(self, clusters=clusters, time=time)

    def names(self, rows: Rows) -> list[str | None]:
        """For each way, the column of the formula's data that groups the rows just as it does."""
        return [*self.called] or [_column_like(labels, rows) for labels in self.clusters]


def _column_like(labels: Any, rows: Rows) -> str | None:
    codes, found = pd.factorize(labels)[0], []
    for name, column in FrameColumns(rows.frame).items():
        if np.shape(column) == (rows.total,):
            values = column.iloc[rows.positions]
            head = pd.factorize(values.iloc[:100])[0]  # most columns differ at once
            if (head == codes[:100]).all() and (pd.factorize(values)[0] == codes).all():
                found.append((not np.array_equal(values, labels), str(name)))
    return min(found, key=lambda match: match[0])[1] if found else None
