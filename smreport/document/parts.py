"""What a document is made of. These are the objects that templates see."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple


class Cell(NamedTuple):
    text: str = ""
    number: float | None = None  # unrounded, for spreadsheets
    point: int | None = None  # where in `text` a number lines up with the others
    mark: str = ""  # stars or a footnote symbol
    strong: bool = False
    span: int = 1


BLANK = Cell()
DASH = Cell("—")


class Row(NamedTuple):
    cells: Sequence[Cell]  # the first is the stub
    indent: bool = False
    heading: bool = False  # a title for the rows beneath, with only a stub
    continues: bool = False  # belongs with the row above, as a standard error does


@dataclass(frozen=True)
class TablePart:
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
        return [*self.spanners, *self.header, *(row for body in self.bodies for row in body)]

    @property
    def head(self) -> list[tuple[Row, bool]]:
        """The rows above the body, and whether each one's cells have a rule beneath."""
        last_merged = len(self.header) - 2 if self.unit > 1 else None
        ruled = [(row, number == last_merged) for number, row in enumerate(self.header)]
        return [*((row, True) for row in self.spanners), *ruled]

    @property
    def body_starts(self) -> list[int]:
        """Where each body begins among the rows."""
        return list(accumulate(map(len, self.bodies), initial=len(self.head)))[:-1]

    @cached_property
    def width(self) -> int:
        return sum(cell.span for cell in self.header[0].cells)


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass(frozen=True)
class Definitions:
    kind: ClassVar[str] = "definitions"
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Figure:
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
        """With each part changed or left out, and no section left empty."""
        changed = [(s.title, [new for p in s.parts if (new := change(p))]) for s in self.sections]
        return replace(self, sections=[Section(title, parts) for title, parts in changed if parts])
