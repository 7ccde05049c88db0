"""Which rows of the user's data a model used."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError, unknown
from smreport.formula.terms import level_label
from smreport.numerics.arrays import Array, Index, Mask


class Dropped(StrEnum):
    """Why rows were left out, in words that follow "12 rows"."""

    MISSING = "with missing values"
    WEIGHTLESS = "of weight zero"
    TRUNCATED = "at or below the truncation point"
    UNVARYING = "in groups whose response does not vary"
    STARTING = "lost to lags or differencing"
    INFINITE = "with infinite values"
    SINGLETON = "alone in a level of a fixed effect"
    SEPARATED = "whose response is predicted perfectly"
    UNSHARED = "that another model lacks"


def column_names(frame: Any) -> Collection[Any]:
    """Return the names in a formula's data: a pandas or polars frame, a dict, or None."""
    return () if frame is None else getattr(frame, "columns", frame)


@dataclass(frozen=True, eq=False)
class FrameColumns(Mapping[str, Any]):
    """A formula's data as a mapping, whatever kind of frame it is."""

    frame: Any

    def __getitem__(self, name: str) -> Any:
        if name not in column_names(self.frame):
            raise KeyError(name)
        column = self.frame[name]
        return pd.Series(column) if np.ndim(column) == 1 else column

    def __iter__(self) -> Iterator[str]:
        return iter(column_names(self.frame))

    def __len__(self) -> int:
        return len(column_names(self.frame))


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that a model used, among those that the user passed."""

    total: int  # in the data that the user passed
    used: Index | None = None  # positions in those data; None for all
    labels: Any = None  # the pandas index of the rows used
    frame: Any = None  # the formula's data
    dropped: tuple[tuple[int, Dropped], ...] = ()  # how many, and why
    lost_labels: bool = False  # the data had an index, but the library threw it away

    @cached_property
    def positions(self) -> Index:
        """Return each used row's position in the user's data."""
        return np.arange(self.total) if self.used is None else self.used

    @cached_property
    def index(self) -> Any:
        """Return the used rows' labels, or their positions if they have none."""
        if self.labels is not None:
            return self.labels
        return pd.RangeIndex(self.total) if self.used is None else pd.Index(self.used)

    @property
    def is_renumbered(self) -> bool:
        """Say whether the labels are just 0, 1, 2, …, which hide where the rows came from."""
        return self.used is None and self.index.equals(pd.RangeIndex(self.total))

    def name(self, row: int) -> str:
        """Return a row's label for a sentence or a figure. A bare number becomes "row 7"."""
        (label,) = self.index[row : row + 1].tolist()
        if self.lost_labels:
            return f"position {label}"
        if isinstance(label, tuple):
            return f"({', '.join(map(level_label, label))})"
        return f"row {label}" if isinstance(label, int) else level_label(label)

    def keep(self, rows: Index | Mask, why: Dropped) -> Rows:
        """Keep some of the used rows, and record why the others were dropped."""
        used = self.positions[rows]
        labels = None if self.labels is None else self.labels[rows]
        dropped = self.dropped
        lost = len(self.positions) - len(used)
        if lost:
            dropped = (*dropped, (lost, why))
        return replace(self, used=used, labels=labels, dropped=dropped)

    def column(self, given: Any, what: str) -> Any:
        """Turn a column name, Series or array into an array with a value for each row used.

        `what` names the option in an error message.
        """
        if isinstance(given, str):
            given = self._named(given, what)
        if isinstance(given, pd.Series) and self._aligns_by_label(given):
            return given.loc[self.labels].to_numpy()
        values = np.asarray(given)
        if values.shape == (self.total,):
            return values[self.positions]
        if values.shape == self.positions.shape:
            return values
        raise DataError(
            f"{what} has shape {values.shape}, but the model used {len(self.positions):,} of "
            f"{self.total:,} rows. Pass one value for each row."
        )

    def has_values(self, name: str, values: Array) -> bool:
        """Say whether the formula's data has such a column, with these values on the used rows."""
        if name not in column_names(self.frame) or np.shape(self.frame[name]) != (self.total,):
            return False
        return np.array_equal(self.column(name, "weights"), values)

    def _aligns_by_label(self, series: Any) -> bool:
        """Say whether a Series is in another order than the data, but has every used label."""
        if self.labels is None:
            return False
        if len(series) == self.total and series.index[self.positions].equals(self.labels):
            return False
        return bool(series.index.is_unique and self.labels.isin(series.index).all())

    def _named(self, name: str, what: str) -> Any:
        """Return the column of the formula's data that an option names."""
        if self.frame is None:
            raise DataError(
                f"{what}={name!r} names a column, but the model was not fitted from a formula "
                "and a data frame. Pass the values themselves."
            )
        columns = list(column_names(self.frame))
        if name not in columns:
            raise unknown(f"{what} column", name, columns)
        return self.frame[name]
