"""Measures a table, so that every format lines up its decimals and fits it to the page alike.

Widths are in ems of a Times-like face, whose digits are half an em wide.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from smreport.document.parts import Cell, Row, TablePart
from smreport.render.alignment import Alignment, Placed
from smreport.render.measures import DIGIT, MARK, text_width
from smreport.render.reshape import columns_between

GAP = 1.1  # between columns
INDENT = 1.0
_PAGE = 52.0  # 6.5 inches at 9 points
_LANDSCAPE_PAGE = 72.0  # 9 inches
_OVERHANG = 2  # a table may exceed the page by this much before it is split
_NARROWEST_TABLE = 32.0  # so that notes have room
_NUMBER_PADDING = 0.3
_SLACK = 1.06  # for a face that is wider than the estimate
_LONGEST_WORD = 16  # a longer one does not widen its column
_STUB = 11  # the first column is not wrapped to less than this
_MOST_COLUMNS_UNSCALED = 8

# What LaTeX needs.
_TEX_DECIMAL_EXTRA = 0.6  # maths-mode minus signs and stars are wider than the estimate
_TEX_SLACK = 1.05
_TEX_NARROWEST_GAP = 0.4
_TEX_NARROWEST_STUB = 7


class _Needs(NamedTuple):
    """Each column's width with no wrapping, and with as much wrapping as its words allow."""

    unwrapped: list[float]
    wrapped: list[float]


def _text_needs(cell: Cell, indent: float) -> tuple[float, float]:
    """Return what a cell of text needs from each column that it spans, unwrapped and wrapped."""
    extra = indent + MARK * len(cell.mark)
    unwrapped = (_SLACK * text_width(cell.text) + extra + GAP) / cell.span - GAP
    is_numeric = cell.number is not None or cell.text.endswith("]")
    if is_numeric:  # an interval is not to be broken
        wrapped = unwrapped
    else:
        longest_word = max(map(text_width, cell.text.split()), default=0)
        wrapped = (_SLACK * longest_word + extra) / cell.span
    return unwrapped, min(wrapped, _LONGEST_WORD)


def _with_gaps(widths: list[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


@dataclass(frozen=True)
class Layout:
    """The widths of a table's columns, and the place of each cell. Templates see this object."""

    table: TablePart
    is_part: bool = False  # of a table that was too wide for the page
    continued: bool = False  # a part after the first

    @property
    def page(self) -> float:
        """The width that the table may take."""
        return _LANDSCAPE_PAGE if self.table.landscape else _PAGE

    # Cells

    @cached_property
    def _alignment(self) -> Alignment:
        return Alignment(self.table.rows)

    def place(self, row: Row) -> list[Placed]:
        """Return each cell, its column, and for a number how many digits of space go before it.

        That space, or as much after it if negative, lines up centred numbers on their points.
        """
        return self._alignment.place(row)

    def place_all(self, rows: Iterable[Row]) -> list[tuple[Row, list[Placed]]]:
        """Pair each row with its placed cells."""
        return [(row, self._alignment.place(row)) for row in rows]

    def room(self, cell: Cell, column: int) -> float:
        """Return the width of the columns that a cell spans."""
        return round(_with_gaps(self.widths[column : column + cell.span]), 2)

    def wraps(self, cell: Cell, column: int) -> bool:
        """Say whether a cell takes more than one line."""
        return "\n" in cell.text or _SLACK * text_width(cell.text) > self.room(cell, column) + 0.01

    def is_prose(self, column: int) -> bool:
        """Say whether a column holds left-aligned text."""
        return self.table.is_prose(column)

    # Widths

    def _number_width(self, column: int) -> float:
        decimals = sum(self._alignment.extent(column))
        whole_numbers = sum(self._alignment.extent(column, has_point=False))
        return max(decimals, whole_numbers) + _NUMBER_PADDING

    @cached_property
    def _needs(self) -> _Needs:
        unwrapped = [self._number_width(column) for column in range(self.table.width)]
        wrapped = unwrapped.copy()
        for row in self.table.rows:
            if row.heading and len(row.cells) == 1:  # it runs across the whole table
                continue
            for cell, column, shift in self.place(row):
                if shift is not None or not cell.text:
                    continue
                indent = INDENT if row.indent and column == 0 else 0
                most, least = _text_needs(cell, indent)
                for spanned in range(column, column + cell.span):
                    unwrapped[spanned] = max(unwrapped[spanned], most)
                    wrapped[spanned] = max(wrapped[spanned], least)
        wrapped[0] = max(wrapped[0], _STUB)
        return _Needs(unwrapped, [min(pair) for pair in zip(unwrapped, wrapped, strict=True)])

    @cached_property
    def widths(self) -> list[float]:
        """Each column's width. The widest columns wrap first, and a narrow table is spread out."""
        needs = list(zip(self._needs.unwrapped, self._needs.wrapped, strict=True))
        for cap in range(int(self.page), 0, -1):
            widths = [max(least, min(most, cap)) for most, least in needs]
            if _with_gaps(widths) <= self.page:
                break
        gaps = GAP * (len(widths) - 1)
        spare = max(_NARROWEST_TABLE - sum(widths) - gaps, 0) / len(widths)
        return [round(width + spare, 2) for width in widths]

    @property
    def total(self) -> float:
        """The table's width."""
        return round(_with_gaps(self.widths), 2)

    @property
    def natural(self) -> float:
        """The width with nothing wrapped or spread out."""
        return _with_gaps(self._needs.unwrapped)

    @property
    def is_wide(self) -> bool:
        """Whether an HTML table must shrink to fit a printed page."""
        has_many_columns = self.table.width > _MOST_COLUMNS_UNSCALED
        return has_many_columns and _with_gaps(self._needs.wrapped) > _PAGE

    # Splitting a wide table

    def _column_ranges(self) -> list[tuple[int, int]]:
        """Divide the columns after the stubs into the fewest even parts that each fit the page."""
        stubs, unit = self.table.stubs, self.table.unit
        stub_width = _with_gaps(self._needs.wrapped[:stubs])
        column_edges = accumulate(
            (width + GAP for width in self._needs.wrapped[stubs:]), initial=0.0
        )
        unit_edges = list(column_edges)[::unit]
        units = (self.table.width - stubs) // unit
        parts: list[tuple[int, int]] = []
        for count in range(1, units + 1):
            step = ceil(units / count)
            parts = [(start, min(start + step, units)) for start in range(0, units, step)]
            widest = max(stub_width + unit_edges[stop] - unit_edges[start] for start, stop in parts)
            if widest <= self.page + _OVERHANG:
                break
        return [(stubs + start * unit, stubs + stop * unit) for start, stop in parts]

    def panels(self) -> list[Layout]:
        """Return the table itself if it fits a page, or else its columns in parts that do."""
        ranges = self._column_ranges()
        if len(ranges) < 2:
            return [self]
        return [
            Layout(columns_between(self.table, start, stop), is_part=True, continued=place > 0)
            for place, (start, stop) in enumerate(ranges)
        ]

    # For LaTeX, where dcolumn aligns the decimals

    @cached_property
    def decimal(self) -> str:
        """The decimal mark that the table's numbers use."""
        for row in self.table.rows:
            for cell in row.cells:
                if cell.point is not None and cell.text[cell.point :].startswith(","):
                    return ","
        return "."

    def _digit_counts(self, column: int) -> tuple[int, ...]:
        """Return the digits' worth of room before and after the point, if there are decimals."""
        left, right = self._alignment.extent(column)
        if left + right == 0:
            return ()
        return ceil(2 * left + 0.5), ceil(2.1 * right - 0.3)

    def digits(self, column: int) -> str:
        """Return a column's room as dcolumn takes it, such as "3.4", or "" with no decimals."""
        return ".".join(map(str, self._digit_counts(column)))

    @property
    def tex_width(self) -> float:
        """The table's width in LaTeX."""
        decimal_columns = [column for column in range(self.table.width) if self.digits(column)]
        return round(self.total + _TEX_DECIMAL_EXTRA * len(decimal_columns), 1)

    @property
    def tex_squeeze(self) -> float:
        """The least share of its width that holds it, by wrapping text and closing the gaps."""
        shares = []
        prose_widths = []
        number_widths = []
        for column, width in enumerate(self.widths):
            if self.is_prose(column):
                narrowest = _TEX_NARROWEST_STUB if column == 0 else _LONGEST_WORD
                shares.append(min(self._needs.wrapped[column], narrowest) / width)
                prose_widths.append(width)
            else:
                for_text = _TEX_SLACK * min(self._needs.unwrapped[column], width)
                for_digits = DIGIT * sum(self._digit_counts(column)) + _NUMBER_PADDING
                number_widths.append(max(for_text, for_digits))
        rigid = sum(number_widths) + _TEX_NARROWEST_GAP * (self.table.width - 1)
        shares.append(rigid / (self.tex_width - sum(prose_widths)))
        return round(min(max(shares), 1), 3)
