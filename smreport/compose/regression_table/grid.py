"""Where each model goes in a regression table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from smreport.document.parts import BLANK, Cell, Row
from smreport.errors import OptionError

CRUDE = "Crude"


class Place(NamedTuple):
    """A model's panel and column. The panel's title is empty in a table with no panels."""

    panel: str
    column: str

    @property
    def key(self) -> str:
        """The model's name in the notes, which no other model of the table has."""
        if not self.panel:
            return self.column
        if ", " in self.panel:  # or panel "A, B" with column "C" would be panel "A" with "B, C"
            return f"({self.panel}), {self.column}"
        return f"{self.panel}, {self.column}"


class Panel(NamedTuple):
    """A panel's title, and the key of the model in each column, or None where it has none."""

    title: str
    models: Sequence[str | None]

    @property
    def keys(self) -> list[str]:
        """The keys of the models that it has."""
        return [key for key in self.models if key]

    def across[T](self, by_model: Mapping[str, T], absent: T) -> list[T]:
        """Return the value for each column, with `absent` where there is none."""
        return [absent if key is None else by_model.get(key, absent) for key in self.models]


@dataclass(frozen=True)
class Grid:
    """The models' places, by their keys."""

    places: Mapping[str, Place]
    is_stacked: bool = False
    has_crude: bool = False
    cells_per_model: int = 1  # in a row; more than one if the statistics are beside the estimate
    stubs: int = 1  # the cells before the first model's

    @cached_property
    def columns(self) -> list[str]:
        """The columns' names. Stacked steps share one column."""
        names = list(dict.fromkeys(place.column for place in self.places.values()))
        return names[:1] if self.is_stacked else names

    @cached_property
    def panels(self) -> list[Panel]:
        """The panels, from the top. Each stacked step is one."""
        if self.is_stacked:
            return [_step(number, key) for number, key in enumerate(self.places, 1)]
        key_at = {place: key for key, place in self.places.items()}
        panels = []
        for title in dict.fromkeys(place.panel for place in key_at):
            models = [key_at.get(Place(title, column)) for column in self.columns]
            panels.append(Panel(title, models))
        return panels

    def with_crude(self) -> Grid:
        """Add a first column for the crude estimates."""
        if CRUDE in self.columns:
            raise OptionError(f"crude adds a column called {CRUDE!r}. Rename your model.")
        added = [Place(panel.title, CRUDE) for panel in self.panels]
        places = {place.key: place for place in [*added, *self.places.values()]}
        if len(places) < len(added) + len(self.places):
            raise OptionError(
                f"A model has the name of a panel's {CRUDE!r} column. Rename your model."
            )
        return replace(self, places=places, has_crude=True)

    def stub_cells(self, stub: str) -> list[Cell]:
        """Return the cells before the first model's: the row's name, and blanks."""
        return [Cell(stub), *[BLANK] * (self.stubs - 1)]

    def row(self, stub: str, cells: Iterable[Cell]) -> Row:
        """Return a row with one cell across each model's columns."""
        if self.cells_per_model > 1:
            cells = [cell._replace(span=self.cells_per_model) for cell in cells]
        return Row([*self.stub_cells(stub), *cells])

    def merged_row(self, stub: str, texts: Iterable[str]) -> Row:
        """Return a row in which neighbouring models with the same text share a cell."""
        cells = self.stub_cells(stub)
        for text, neighbours in groupby(texts):
            cells.append(Cell(text, span=len(list(neighbours)) * self.cells_per_model))
        return Row(cells)


def _step(number: int, key: str) -> Panel:
    """Return a stacked step's panel, which is titled by its number unless the user named it."""
    title = f"Step {number}" if key == f"({number})" else key
    return Panel(title, [key])
