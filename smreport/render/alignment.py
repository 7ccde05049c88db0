"""Lines up centred numbers on their decimal points, by padding each on one side.

Widths here are whole hundredths of an em, so that the padding is free of rounding error.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from smreport.document.parts import Cell, Row
from smreport.render.measures import MARK, text_width

_DIGIT = 50
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")

# A cell, its column, and for a number how many digits of space go before it (after, if negative).
type Placed = tuple[Cell, int, float | None]
# The numbers that line up together share a column, a span, and whether they have a decimal point.
# Whole numbers are kept apart, or a long N would push the estimates off centre.
type _Group = tuple[int, int, bool]


class _Shape(NamedTuple):
    """A number's width on each side of its point."""

    left: int
    right: int
    has_point: bool


@lru_cache(4096)
def _shape(zeroed: bytes, point: int, mark: str) -> _Shape:
    """Measure a number whose digits are all written as 0, so that most are found in the cache."""
    text = zeroed.decode()
    left = text_width(text[:point])
    right = text_width(text[point:]) + MARK * len(mark)
    return _Shape(round(100 * left), round(100 * right), text[point:].startswith((".", ",")))


def _measure(row: Row) -> Iterator[tuple[Cell, int, _Shape | None]]:
    """Yield each cell with its column, and its shape if it is a number."""
    column = 0
    for cell in row.cells:
        shape = None
        if cell.point is not None:
            shape = _shape(cell.text.encode().translate(_AS_ZEROS), cell.point, cell.mark)
        yield cell, column, shape
        column += cell.span


class Alignment:
    """Where the cells of some rows go."""

    def __init__(self, rows: Iterable[Row]) -> None:
        measured = {id(row): list(_measure(row)) for row in rows}
        groups: dict[_Group, set[_Shape]] = defaultdict(set)
        for cells in measured.values():
            for cell, column, shape in cells:
                if shape:
                    groups[column, cell.span, shape.has_point].add(shape)
        self._widest = {
            group: (max(shape.left for shape in shapes), max(shape.right for shape in shapes))
            for group, shapes in groups.items()
        }
        self._placed = {key: self._pad(cells) for key, cells in measured.items()}

    def _pad(self, cells: Iterable[tuple[Cell, int, _Shape | None]]) -> list[Placed]:
        """Give each number the padding that puts its point where its group's widest have theirs."""
        placed: list[Placed] = []
        for cell, column, shape in cells:
            shift = None
            if shape:
                left, right = self._widest[column, cell.span, shape.has_point]
                shift = ((left - shape.left) - (right - shape.right)) / _DIGIT
            placed.append((cell, column, shift))
        return placed

    def place(self, row: Row) -> list[Placed]:
        """Return the cells of one of the rows that were measured."""
        return self._placed[id(row)]

    def extent(self, column: int, *, has_point: bool = True) -> tuple[float, float]:
        """Return the ems that a column's numbers take on each side of their point."""
        left, right = self._widest.get((column, 1, has_point), (0, 0))
        return left / 100, right / 100
