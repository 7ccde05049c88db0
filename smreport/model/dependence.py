"""What a fit says about its rows: that they are independent, clustered or a series in time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError
from smreport.formula.rows import FrameColumns, Rows
from smreport.model.kernels import Hac
from smreport.numerics.arrays import Array, Index, floats
from smreport.numerics.ranks import Ties

FIRST_ROWS = 100  # most columns differ from a grouping within so many rows


def group_codes(values: Any) -> Index:
    """Number the user's groups from zero, and check that they can be used."""
    codes: Index = pd.factorize(values)[0]
    if codes.min() < 0:
        raise DataError("groups has missing values. Give every row a group.")
    if codes.max() < 1:
        raise DataError("groups has only one value. Pass at least two groups.")
    return codes


def is_nested(inner: Index, outer: Index) -> bool:
    """Say whether each group of `inner` lies within one of `outer`. Both are codes from zero."""
    cells = np.unique(inner * (outer.max() + 1) + outer)
    return bool(len(cells) == inner.max() + 1)


def _group_totals(codes: Index, values: Array) -> Array:
    return Ties(codes, int(codes.max()) + 1).totals(values)


@dataclass(frozen=True, eq=False)
class Dependence:
    """How a fit's rows depend on each other. By default they are independent, and it is false.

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
        """Return codes for each way of clustering: the coarsest, then those not nested in it."""
        every_way = [pd.factorize(labels)[0] for labels in self.clusters]
        coarsest, *finer = sorted(every_way, key=np.max)
        crossed = [codes for codes in finer if not is_nested(codes, coarsest)]
        return [coarsest, *crossed]

    @cached_property
    def blocks(self) -> list[Index]:
        """Return codes for nearly independent blocks of rows: clusters, or stretches of a series.

        A stretch covers the lags on both sides of a period, and is no shorter than the cube root
        of the series' length, the usual rate for a block bootstrap.
        """
        if self.time is None:
            return self.ways if self.clusters else []
        periods = int(self.time.max()) + 1
        length = max(2 * self.lags + 1, round(periods ** (1 / 3)))
        stretches = max(periods // length, 2)
        return [self.time * stretches // periods]

    @property
    def units(self) -> float:
        """Count the blocks: infinity for independent rows, and 0 if the clusters are unknown."""
        if self:
            return float(self.blocks[0].max() + 1)
        return 0 if self.is_unknown else np.inf

    def variance(self, scores: Array) -> Array:
        """Return the variance of the scores' sum: a sandwich's meat, with no df correction.

        It is White's for independent rows and Newey and West's for a series. With clusters it is
        Liang and Zeger's, added over the ways with nothing subtracted for their overlap.
        """
        if self.time is not None:
            return Hac(self.time, self.lags).variance(scores)
        if not self.clusters:
            return floats(scores.T @ scores)
        totals_by_way = [_group_totals(codes, scores) for codes in self.ways]
        return floats(sum(totals.T @ totals for totals in totals_by_way))

    def on(self, order: Index | slice) -> Dependence:
        """Return the dependence of some of the rows, or of all of them in another order."""
        if isinstance(order, slice):
            return self
        time = None
        if self.time is not None:
            _, time = np.unique(self.time[order], return_inverse=True)
        clusters = tuple(np.asarray(labels)[order] for labels in self.clusters)
        return replace(self, clusters=clusters, time=time)

    def names(self, rows: Rows) -> list[str | None]:
        """Name the variable behind each way of clustering, or give None where there is none."""
        if self.called:
            return list(self.called)
        return [column_like(labels, rows) for labels in self.clusters]


def column_like(labels: Any, rows: Rows) -> str | None:
    """Name a column of the data that groups the rows as `labels` do, preferring an equal one."""
    codes, _ = pd.factorize(labels)
    alike = []
    for name, column in FrameColumns(rows.frame).items():
        if np.shape(column) != (rows.total,):
            continue
        values = column.iloc[rows.positions]
        if _has_codes(values.iloc[:FIRST_ROWS], codes[:FIRST_ROWS]) and _has_codes(values, codes):
            if np.array_equal(values, labels):
                return str(name)
            alike.append(str(name))
    return alike[0] if alike else None


def _has_codes(values: Any, codes: Index) -> bool:
    return np.array_equal(pd.factorize(values)[0], codes)
