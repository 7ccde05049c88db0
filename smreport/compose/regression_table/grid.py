"""Where each model goes in a regression table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from smreport.document.parts import BLANK, Cell, Row
from smreport.errors import OptionError

CRUDE = "Crude"


class Place(NamedTuple):
    panel: str  # empty if there are none
    column: str

    @property
    def key(self) -> str:
        """The model's name in the notes, which no other model of the table has."""
        return f"{self.panel}, {self.column}" if self.panel else self.column


class Panel(NamedTuple):
    title: str
    models: Sequence[str | None]  # the key of the one in each column


@dataclass(frozen=True)
class Grid:
    """Each model takes `unit` columns, after `stubs` leading ones."""

    places: Mapping[str, Place]
    is_stacked: bool = False
    has_crude: bool = False
    unit: int = 1
    stubs: int = 1

    @property
    def columns(self) -> list[str]:
        names = list(dict.fromkeys(place.column for place in self.places.values()))
        return names[:1] if self.is_stacked else names

    @property
    def panels(self) -> list[Panel]:
        if self.is_stacked:
            numbered = enumerate(self.places, 1)
            return [Panel(f"Step {n}" if key == f"({n})" else key, [key]) for n, key in numbered]
        keys, columns = {place: key for key, place in self.places.items()}, self.columns
        titles = dict.fromkeys(place.panel for place in keys)
        return [Panel(title, [keys.get(Place(title, c)) for c in columns]) for title in titles]

    def with_crude(self) -> Grid:
        if CRUDE in self.columns:
            raise OptionError(f"crude adds a column called {CRUDE!r}. Rename your model.")
        added = (Place(panel.title, CRUDE) for panel in self.panels)
        places = {**{place.key: place for place in added}, **self.places}
        return replace(self, places=places, has_crude=True)

    def row(self, stub: str, cells: Iterable[Cell]) -> Row:
        """A cell for each model."""
        wide = cells if self.unit == 1 else (cell._replace(span=self.unit) for cell in cells)
        return Row([Cell(stub), *[BLANK] * (self.stubs - 1), *wide])

    def merged(self, stub: str, texts: Iterable[str]) -> Row:
        """Neighbours that say the same share a cell."""
        cells = (Cell(text, span=len(list(run)) * self.unit) for text, run in groupby(texts))
        return Row([Cell(stub), *[BLANK] * (self.stubs - 1), *cells])
