"""The options that every table shares, and the pieces that they all use."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import TypeGuard

from smreport.compose.wording.labels import Labels
from smreport.compose.wording.names import model_names
from smreport.compose.wording.notes import NOT_CONVERGED, SEPARATED
from smreport.document.numbers import Numbers
from smreport.document.parts import Cell, Document, Figure, Paragraph, Part, Row, TablePart
from smreport.document.style import Style
from smreport.document.text import Advice, Keyed, join, spans
from smreport.metrics import Metric
from smreport.model.fit import Fit

SCALE_COUNTED = "The residual variance is counted as a parameter in every model, as some require."
DIFFERENT_NULLS = (
    "Each kind of model has its own intercept-only model, so BIC′ does not compare them; BIC does."
)
_FEWEST_ROWS_TO_GROUP = 8  # a shorter table reads well without headings


@dataclass(frozen=True)
class Presentation:
    """Holds the user's choice of style, number format and labels."""

    style: Style = field(default_factory=Style)
    numbers: Numbers = field(default_factory=Numbers)
    labels: Labels = field(default_factory=Labels)

    def words(self, *texts: str) -> Row:
        """Return a row of column titles, in the style's own words."""
        return Row([Cell(self.style.word(text)) for text in texts])

    def interval(self, lower: str, upper: str) -> str:
        """Write an interval in the style's pattern, with a semicolon if decimals take a comma."""
        pattern = self.style.interval
        if self.numbers.decimal == ",":
            pattern = pattern.replace(",", ";")
        return pattern.format(lower, upper)

    def metric(self, metric: Metric, fits: Iterable[Fit]) -> Cell:
        """Return a cell with the label that a metric has for these models."""
        return Cell(self.style.word(metric.label_for(list(fits))))

    def cells_by_model(self, values: Mapping[str, float], form: str) -> dict[str, Cell]:
        """Return a cell for each model's value, all in one format."""
        cells = self.numbers.cells(list(values.values()), form)
        return dict(zip(values, cells, strict=True))


@dataclass(frozen=True)
class Frame:
    """Holds what the user puts around a table."""

    caption: str = ""
    label: str | None = None
    notes: Sequence[str] = ()
    auto_notes: bool = True
    landscape: bool = False

    def around(self, table: TablePart) -> TablePart:
        """Return the table with this caption and label, and these notes after its own."""
        notes = [*table.notes, *self.notes]
        return replace(
            table, caption=self.caption, label=self.label, notes=notes, landscape=self.landscape
        )


def heading(text: str) -> Row:
    """Return a row that is a title for the rows beneath it."""
    return Row([Cell(text)], heading=True)


def model_cell(name: str, fit: Fit, span: int = 1) -> Cell:
    """Return a cell with a model's name, marked if the fit did not converge or is separated."""
    mark = ""
    if not fit.flaws.converged:
        mark += NOT_CONVERGED
    if fit.flaws.separated:
        mark += SEPARATED
    return Cell(name, mark=mark, span=span)


def grouped(metrics: Sequence[Metric], rows: Sequence[Row]) -> list[Row]:
    """Put the metrics' rows under their groups' headings, unless the user mixed the groups."""
    groups = [metric.group for metric in metrics]
    runs = [group for group, _ in groupby(groups)]
    is_mixed = len(runs) > len(set(runs))
    if is_mixed or len(rows) < _FEWEST_ROWS_TO_GROUP:
        return list(rows)
    with_headings = []
    previous_group = None
    for group, row in zip(groups, rows, strict=True):
        if group != previous_group:
            with_headings.append(heading(group))
        with_headings.append(row._replace(indent=True))
        previous_group = group
    return with_headings


def marking_best(cells: Mapping[str, Cell], leaders: Collection[str]) -> dict[str, Cell]:
    """Highlight the leaders' cells, unless the printed digits do not show the lead."""
    beaten = {cell.text for name, cell in cells.items() if name not in leaders}
    return {
        name: cell._replace(strong=name in leaders and cell.text not in beaten)
        for name, cell in cells.items()
    }


def has_value(values: Iterable[float]) -> bool:
    """Say whether any of the values is not NaN."""
    return not all(map(math.isnan, values))


def variants(metrics: Sequence[Metric], fits: Mapping[str, Fit]) -> list[str]:
    """Return notes that name a metric's variant, where only some models in its row have it."""
    notes = []
    for metric in metrics:
        if not metric.relabel or metric.label_for(fits.values()) != metric.label:
            continue
        condition, variant = metric.relabel
        names = [name for name, fit in fits.items() if condition.met(fit) and not metric.unmet(fit)]
        if names:
            notes.append(f"For {model_names(names)}, {metric.label} is {variant}.")
    return notes


def _is_advice(part: Part) -> TypeGuard[Paragraph]:
    return isinstance(part, Paragraph) and isinstance(part.text, Advice)


def notes_of(parts: Iterable[Part]) -> list[str]:
    """Return the tables' notes and the paragraphs of advice, each once."""
    notes: list[str] = []
    for part in parts:
        if isinstance(part, TablePart):
            notes += part.notes
        elif _is_advice(part):
            notes.append(part.text)
    return list(dict.fromkeys(map(str, notes)))


def numbered(document: Document, *, always: bool = False) -> Document:
    """Number the figures and tables. A table on its own has no number, unless `always`."""
    table_numbers = count(1)
    figure_numbers = count(1)
    prefix = document.prefix
    numbers_tables = always or document.title or prefix or len(document.tables) > 1

    def with_number(part: Part) -> Part:
        if isinstance(part, Figure):
            return replace(part, number=f"{prefix}{next(figure_numbers)}")
        if isinstance(part, TablePart) and numbers_tables:
            return replace(part, number=f"{prefix}{next(table_numbers)}")
        return part

    return document.map(with_number)


def with_notes_joined(document: Document, style: Style, *, for_author: bool) -> Document:
    """Run each table's notes together, leaving out those that an earlier table has had.

    A note with a footnote mark keeps its own line, under every table that uses the mark. Advice
    is kept only `for_author`.
    """
    already_said = set[str]()

    def finished(part: Part) -> Part | None:
        if _is_advice(part) and not for_author:
            return None
        if not isinstance(part, TablePart):
            return part
        keyed = [note for note in part.notes if isinstance(note, Keyed)]
        new = [note for note in part.notes if note not in keyed and note not in already_said]
        already_said.update(new)
        general = [note for note in new if not isinstance(note, Advice)]
        advice = [note for note in new if isinstance(note, Advice)]
        notes = []
        if general:
            notes.append(spans(style.word("Notes."), " ", join(" ", general)))
        notes += keyed
        if advice and for_author:
            notes.append(" ".join(["For the author:", *advice]))
        return replace(part, notes=notes)

    return document.map(finished)
