"""Measures a table, so that every format lines up its decimals and fits it to the page alike.

Widths are in ems of a Times-like face, whose digits are half an em wide.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from math import ceil
from unicodedata import combining, east_asian_width

from smreport.document.parts import Cell, Row, TablePart
from smreport.document.text import spans

PAGE, TURNED_PAGE = 52.0, 72.0  # 6.5 and 9 inches at 9 points
NARROWEST = 32.0  # so that notes have room
GAP = 1.1
INDENT = 1.0
_WIDTHS = {
    **dict.fromkeys(" .,:;'′|\u202f", 0.25),
    **dict.fromkeys("ijlft/", 0.3),
    **dict.fromkeys("()[]rI-⁻⁰¹²³⁴⁵⁶⁷⁸⁹", 0.33),
    **dict.fromkeys("−<>×=+", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZwΔ_&", 0.72),
    **dict.fromkeys("mMW—%@", 0.9),
}
_MARK = 0.35
_SHAPE = bytes.maketrans(b"123456789", b"000000000")

Sides = tuple[int, int]  # a number's width before and after its point, in hundredths
Group = tuple[int, int, bool]  # column, span, and whether there is a decimal point
Placed = tuple[Cell, int, float | None]


def columns_of(text: str) -> int:
    """Its width in a fixed-width face."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


@lru_cache(4096)
def text_width(text: str) -> float:
    lines = text.split("\n")
    return max(sum(_WIDTHS.get(c, 1.0 if c > "\u2e80" else 0.5) for c in line) for line in lines)


@lru_cache(4096)
def _sides(shape: bytes, point: int, mark: str) -> tuple[int, int, bool]:
    text = shape.decode()
    right = text_width(text[point:]) + _MARK * len(mark)
    return (
        round(100 * text_width(text[:point])),
        round(100 * right),
        text[point:].startswith((".", ",")),
    )


@dataclass(frozen=True)
class Layout:
    table: TablePart
    is_part: bool = False  # of a table that was too wide for the page
    continued: bool = False

    @property
    def page(self) -> float:
        return TURNED_PAGE if self.table.landscape else PAGE

    @cached_property
    def _measured(self) -> tuple[dict[int, list[Placed]], dict[Group, Sides]]:
        """Each row's cells in place, and the widest sides in each group of aligned numbers.

        Whole numbers are a group of their own, or a long N would push the estimates off centre.
        """
        rows, found = self.table.rows, []
        sides: dict[Group, set[Sides]] = defaultdict(set)
        for row in rows:
            column = 0
            cells: list[tuple[Cell, int, Group | None, int]] = []
            for cell in row.cells:
                text, _, point, mark, _, span = cell
                if point is None:
                    cells.append((cell, column, None, 0))
                else:
                    left, right, has_point = _sides(text.encode().translate(_SHAPE), point, mark)
                    sides[column, span, has_point].add((left, right))
                    cells.append((cell, column, (column, span, has_point), right - left))
                column += span
            found.append(cells)
        widest = {
            key: (max(s[0] for s in own), max(s[1] for s in own)) for key, own in sides.items()
        }
        lean = {key: right - left for key, (left, right) in widest.items()}
        placed = {
            id(row): [
                (cell, column, None if group is None else (own - lean[group]) / 50)
                for cell, column, group, own in cells
            ]
            for row, cells in zip(rows, found, strict=True)
        }
        return placed, widest

    def _extent(self, column: int, has_point: bool = True) -> tuple[float, float]:
        left, right = self._measured[1].get((column, 1, has_point), (0, 0))
        return left / 100, right / 100

    def place(self, row: Row) -> list[Placed]:
        """Each cell, its column, and for a number how many digits of space go before it.

        That space, or as much after it if negative, lines up centred numbers on their points.
        """
        return self._measured[0][id(row)]

    def place_all(self, rows: Iterable[Row]) -> list[tuple[Row, list[Placed]]]:
        return [(row, self._measured[0][id(row)]) for row in rows]

    @cached_property
    def _needs(self) -> tuple[list[float], list[float]]:
        """Each column's width with no wrapping, and with as much as its words allow."""
        loose = [
            max(sum(self._extent(c)), sum(self._extent(c, False))) + 0.3
            for c in range(self.table.width)
        ]
        tight = loose.copy()
        for row in self.table.rows:
            for cell, column, shift in self.place(row):
                if shift is None and cell.text and not (row.heading and len(row.cells) == 1):
                    extra = INDENT * (row.indent and not column) + _MARK * len(cell.mark)
                    whole = (1.06 * text_width(cell.text) + extra + GAP) / cell.span - GAP
                    word = 1.06 * max(map(text_width, cell.text.split() or [""])) + extra
                    unbroken = (
                        whole
                        if cell.number is not None or cell.text[-1] == "]"
                        else word / cell.span
                    )
                    for covered in range(column, column + cell.span):
                        loose[covered] = max(loose[covered], whole)
                        tight[covered] = max(tight[covered], min(unbroken, 16))
        tight[0] = max(tight[0], min(loose[0], 11))
        return loose, [min(pair) for pair in zip(loose, tight, strict=True)]

    @cached_property
    def widths(self) -> list[float]:
        """The widest columns wrap first; a narrow table is spread out."""
        loose, tight = self._needs
        gaps = GAP * (len(loose) - 1)
        for cap in range(int(self.page), 0, -1):
            widths = [max(least, min(most, cap)) for most, least in zip(loose, tight, strict=True)]
            if sum(widths) + gaps <= self.page:
                break
        spare = max(NARROWEST - sum(widths) - gaps, 0) / len(widths)
        return [round(width + spare, 2) for width in widths]

    @property
    def total(self) -> float:
        return round(sum(self.widths) + GAP * (len(self.widths) - 1), 2)

    @property
    def natural(self) -> float:
        """The width with nothing wrapped or spread out."""
        return sum(self._needs[0]) + GAP * (self.table.width - 1)

    @property
    def tex_width(self) -> float:
        """Maths-mode minus signs and stars are wider than the layout reckons."""
        return round(self.total + 0.6 * self.decimal_columns, 1)

    @property
    def tex_squeeze(self) -> float:
        """The least share of its width that holds it, by wrapping text and closing the gaps."""
        loose, tight = self._needs
        prose = [c for c in range(self.table.width) if self.is_prose(c)]
        rigid = (
            max(
                1.05 * min(loose[c], width),
                sum(map(int, (self.digits(c) or "0").split("."))) / 2 + 0.3,
            )
            for c, width in enumerate(self.widths)
            if c not in prose
        )
        needed = sum(rigid) + 0.4 * (self.table.width - 1)
        shares = [needed / (self.tex_width - sum(self.widths[c] for c in prose))]
        shares += [min(tight[c], 7 if c == 0 else 16) / self.widths[c] for c in prose]
        return round(min(max(shares), 1), 3)

    def room(self, cell: Cell, column: int) -> float:
        return round(sum(self.widths[column : column + cell.span]) + GAP * (cell.span - 1), 2)

    def wraps(self, cell: Cell, column: int) -> bool:
        return "\n" in cell.text or 1.06 * text_width(cell.text) > self.room(cell, column) + 0.01

    def digits(self, column: int) -> str:
        """The digits' worth of room on each side of the point, as dcolumn takes it."""
        left, right = self._extent(column)
        return f"{ceil(2 * left + 0.5)}.{ceil(2.1 * right - 0.3)}" if left + right else ""

    @property
    def decimal_columns(self) -> int:
        return sum(bool(self.digits(column)) for column in range(self.table.width))

    @cached_property
    def decimal(self) -> str:
        cells = (cell for row in self.table.rows for cell in row.cells if cell.point is not None)
        return "," if any(cell.text[cell.point :].startswith(",") for cell in cells) else "."

    def is_prose(self, column: int) -> bool:
        return column == 0 or column in self.table.prose

    @property
    def is_wide(self) -> bool:
        return self.table.width > 8 and sum(self._needs[1]) + GAP * (self.table.width - 1) > PAGE

    def panels(self) -> list[Layout]:
        """The table itself if it fits a page, or else its columns in even parts that do."""
        table, tight = self.table, self._needs[1]
        first, stub = table.stubs, sum(tight[: table.stubs]) + GAP * (table.stubs - 1)
        units = (table.width - first) // table.unit
        edges = [0.0, *accumulate(width + GAP for width in tight[first:])][:: table.unit]
        for count in range(1, units + 1):
            step = ceil(units / count)
            ranges = [(start, min(start + step, units)) for start in range(0, units, step)]
            if all(stub + edges[stop] - edges[start] <= self.page + 2 for start, stop in ranges):
                break
        if units < 2 or len(ranges) == 1:
            return [self]
        return [
            Layout(
                _columns(table, first + start * table.unit, first + stop * table.unit),
                True,
                start > 0,
            )
            for start, stop in ranges
        ]


def _columns(table: TablePart, start: int, stop: int) -> TablePart:
    def cut(row: Row) -> Row:
        cells, column = list(row.cells[: table.stubs]), table.stubs
        for cell in row.cells[table.stubs :]:
            if (span := min(column + cell.span, stop) - max(column, start)) > 0:
                cells.append(cell._replace(span=span))
            column += cell.span
        return row._replace(cells=cells)

    return replace(
        table,
        spanners=[cut(row) for row in table.spanners],
        header=[cut(row) for row in table.header],
        bodies=[[cut(row) for row in body] for body in table.bodies],
        prose=tuple(
            column - start + table.stubs for column in table.prose if start <= column < stop
        ),
        notes=table.notes if stop == table.width else (),
        label=table.label if start == table.stubs else None,
    )


def unmerged(table: TablePart) -> list[Row]:
    """For formats with one header row and no merged cells: the names come first."""

    def spread(row: Row, repeat: bool) -> Row:
        cells = [
            cell._replace(span=1) if repeat or not copy else Cell()
            for cell in row.cells
            for copy in range(cell.span)
        ]
        return row._replace(cells=cells + [Cell()] * (table.width - len(cells)))

    def in_stub(row: Row) -> Row:
        """What spans every column is said once, and under no column's name."""
        stub, last = row.cells[0].text, row.cells[-1]
        if last.span == 1 or last.span < table.width - table.stubs:
            return row
        return Row([Cell(spans(stub, ": ", last.text) if stub else last.text)])

    head = [table.header[0], *map(in_stub, [*table.spanners, *table.header[1:]])]
    return [spread(row, True) for row in head] + [
        spread(row, False) for body in table.bodies for row in body
    ]
