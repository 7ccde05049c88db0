"""The options that every table shares, and the pieces that they all use."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby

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


@dataclass(frozen=True)
class Presentation:
    style: Style = field(default_factory=Style)
    numbers: Numbers = field(default_factory=Numbers)
    labels: Labels = field(default_factory=Labels)

    def words(self, *texts: str) -> Row:
        return Row([Cell(self.style.word(text)) for text in texts])

    def interval(self, lower: str, upper: str) -> str:
        pattern = self.style.interval
        return (pattern.replace(",", ";") if self.numbers.decimal == "," else pattern).format(
            lower, upper
        )

    def metric(self, metric: Metric, fits: Iterable[Fit]) -> Cell:
        return Cell(self.style.word(metric.label_for(list(fits))))


@dataclass(frozen=True)
class Frame:
    """What the user puts around a table."""

    caption: str = ""
    label: str | None = None
    notes: Sequence[str] = ()
    auto_notes: bool = True
    landscape: bool = False

    def around(self, table: TablePart) -> TablePart:
        notes = [*table.notes, *self.notes]
        return replace(
            table, caption=self.caption, label=self.label, notes=notes, landscape=self.landscape
        )


def heading(text: str) -> Row:
    return Row([Cell(text)], heading=True)


def model_cell(name: str, fit: Fit, span: int = 1) -> Cell:
    return Cell(
        name,
        mark=NOT_CONVERGED * (not fit.flaws.converged) + SEPARATED * bool(fit.flaws.separated),
        span=span,
    )


def grouped(metrics: Sequence[Metric], rows: Sequence[Row]) -> list[Row]:
    """One row for each metric, under their groups' headings unless the user mixed the groups."""
    runs = [
        (group, [row for _, row in pairs])
        for group, pairs in groupby(zip(metrics, rows, strict=True), lambda pair: pair[0].group)
    ]
    if len(rows) < 8 or len(runs) > len({group for group, _ in runs}):
        return list(rows)
    return [
        new
        for group, run in runs
        for new in (heading(group), *(row._replace(indent=True) for row in run))
    ]


def marking_best(cells: Mapping[str, Cell], leaders: Collection[str]) -> dict[str, Cell]:
    """A lead that the printed digits do not show is not marked."""
    beaten = {cell.text for name, cell in cells.items() if name not in leaders}
    return {
        name: cell._replace(strong=name in leaders and cell.text not in beaten)
        for name, cell in cells.items()
    }


def has_value(values: Iterable[float]) -> bool:
    return not all(map(math.isnan, values))


def variants(metrics: Sequence[Metric], fits: Mapping[str, Fit]) -> list[str]:
    """Names the kind of a metric for those models where a shared row's label cannot."""
    notes = []
    for metric in metrics:
        if metric.relabel and metric.label_for(fits.values()) == metric.label:
            applies, label = metric.relabel
            if names := [
                n for n, fit in fits.items() if applies.met(fit) and not metric.unmet(fit)
            ]:
                notes.append(f"For {model_names(names)}, {metric.label} is {label}.")
    return notes


def notes_of(parts: Iterable[Part]) -> list[str]:
    notes: list[str] = []
    for part in parts:
        if isinstance(part, TablePart):
            notes += part.notes
        elif isinstance(part, Paragraph) and isinstance(part.text, Advice):
            notes.append(part.text)
    return list(dict.fromkeys(map(str, notes)))


def numbered(document: Document, *, always: bool = False) -> Document:
    """A table on its own has no number."""
    tables, figures, prefix = count(1), count(1), document.prefix
    numbers_tables = always or document.title or prefix or len(document.tables) > 1

    def with_number(part: Part) -> Part:
        if isinstance(part, Figure):
            return replace(part, number=f"{prefix}{next(figures)}")
        if isinstance(part, TablePart) and numbers_tables:
            return replace(part, number=f"{prefix}{next(tables)}")
        return part

    return document.map(with_number)


def with_notes_joined(document: Document, style: Style, *, for_author: bool) -> Document:
    """Each table's notes run together, without those that an earlier table has had."""
    said = set[str]()

    def finished(part: Part) -> Part | None:
        if isinstance(part, Paragraph) and isinstance(part.text, Advice) and not for_author:
            return None
        if not isinstance(part, TablePart):
            return part
        keyed = [note for note in part.notes if isinstance(note, Keyed)]
        unsaid = [note for note in part.notes if note not in keyed and note not in said]
        said.update(unsaid)
        general = [note for note in unsaid if not isinstance(note, Advice)]
        advice = [note for note in unsaid if isinstance(note, Advice) and for_author]
        notes = [spans(style.word("Notes."), " ", join(" ", general))] if general else []
        notes += [*keyed, *([" ".join(["For the author:", *advice])] if advice else [])]
        return replace(part, notes=notes)

    return document.map(finished)
