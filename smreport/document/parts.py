"""What a document is made of. These are the objects that templates see."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple


class Cell(NamedTuple):
    """One cell of a table, which may span several columns."""

    text: str = ""
    number: float | None = None  # unrounded, for spreadsheets
    point: int | None = None  # where in `text` a number lines up with the others
    mark: str = ""  # stars or a footnote symbol
    strong: bool = False
    span: int = 1


BLANK = Cell()
DASH = Cell("—")


class Row(NamedTuple):
    """One row of a table. Its first cell, the stub, names it."""

    cells: Sequence[Cell]
    indent: bool = False
    heading: bool = False  # a title for the rows beneath, with only a stub
    continues: bool = False  # belongs with the row above, as a standard error does


@dataclass(frozen=True)
class TablePart:
    """A table, with its caption and notes."""

    kind: ClassVar[str] = "table"
    header: Sequence[Row]  # the first names the columns
    bodies: Sequence[Sequence[Row]]  # with a rule between each two
    caption: str = ""
    notes: Sequence[str] = ()
    spanners: Sequence[Row] = ()  # above the header
    label: str | None = None
    number: str | None = None
    prose: tuple[int, ...] = ()  # columns, besides the stub, that hold left-aligned text
    unit: int = 1  # columns that must stay together when a wide table is split
    stubs: int = 1  # the leading columns, which each of its parts repeats
    landscape: bool = False

    @property
    def rows(self) -> list[Row]:
        """Every row, from the top."""
        return [*self.spanners, *self.header, *(row for body in self.bodies for row in body)]

    @property
    def head(self) -> list[tuple[Row, bool]]:
        """The rows above the body, and whether each one's cells have a rule beneath."""
        rows = [(row, True) for row in self.spanners]
        for number, row in enumerate(self.header):
            # Where each model has several columns, the last row but one spans them.
            spans_units = self.unit > 1 and number == len(self.header) - 2
            rows.append((row, spans_units))
        return rows

    @property
    def body_starts(self) -> list[int]:
        """Where each body begins among the rows."""
        return list(accumulate(map(len, self.bodies), initial=len(self.head)))[:-1]

    @cached_property
    def width(self) -> int:
        """The number of columns."""
        return sum(cell.span for cell in self.header[0].cells)

    def is_prose(self, column: int) -> bool:
        """Say whether a column holds left-aligned text."""
        return column == 0 or column in self.prose


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass(frozen=True)
class Definitions:
    """A list of terms, each with its meaning."""

    kind: ClassVar[str] = "definitions"
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Figure:
    """A figure, which is drawn only when a format needs it."""

    kind: ClassVar[str] = "figure"
    draw: Callable[[], Any]  # gives a matplotlib Figure
    caption: str
    alt: str
    number: str = "1"


Part = TablePart | Paragraph | Definitions | Figure


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Document:
    """Everything that one call prints or saves."""

    sections: Sequence[Section]
    title: str = ""
    italic_captions: bool = False
    prefix: str = ""  # of the numbers of tables and figures

    @property
    def parts(self) -> Iterator[Part]:
        return (part for section in self.sections for part in section.parts)

    @property
    def tables(self) -> list[TablePart]:
        return [part for part in self.parts if isinstance(part, TablePart)]

    @property
    def figures(self) -> list[Figure]:
        return [part for part in self.parts if isinstance(part, Figure)]

    def map(self, change: Callable[[Part], Part | None]) -> Document:
        """Return a copy with each part changed, or dropped for None, and no section left empty."""
        sections = []
        for section in self.sections:
            parts = [part for part in map(change, section.parts) if part is not None]
            if parts:
                sections.append(Section(section.title, parts))
        return replace(self, sections=sections)
