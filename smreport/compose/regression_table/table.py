"""Several models in one table: headings, panels of coefficients, and fit metrics beneath."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from smreport.compose.regression_table.about import About
from smreport.compose.regression_table.body import Body
from smreport.compose.regression_table.fit_rows import FitRows
from smreport.compose.regression_table.grid import Grid, Panel
from smreport.compose.regression_table.header import Header
from smreport.compose.regression_table.notes import estimate_notes
from smreport.compose.wording.notes import ROUGH, ROUGH_NOTE, attributed, failures
from smreport.compose.wording.presentation import Frame, Presentation, heading, model_cell
from smreport.document.parts import BLANK, Cell, Row, TablePart
from smreport.document.text import Advice, Italic, as_text, join, spans
from smreport.formula.terms import Factor
from smreport.metrics import Metric


@dataclass(frozen=True)
class RegressionTable:
    """`own_rows` have a value for each model's key. `about` is None if that is said elsewhere."""

    body: Body
    fit_rows: FitRows
    about: About | None
    own_rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    column_groups: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    frame: Frame = field(default_factory=Frame)

    @property
    def _grid(self) -> Grid:
        return self.body.grid

    @property
    def _presentation(self) -> Presentation:
        return self.body.aligned.presentation

    def _own_row(self, title: str, values: Sequence[Any]) -> Row:
        present = [value for value in values if value is not None]
        if all(isinstance(value, Real) and not isinstance(value, bool) for value in present):
            cells = iter(self._presentation.numbers.as_given([float(value) for value in present]))
        else:
            words = ({True: "Yes", False: "No"}[v] if isinstance(v, bool) else v for v in present)
            cells = (Cell(as_text(word)) for word in words)
        return self._grid.row(title, (BLANK if value is None else next(cells) for value in values))

    def _description(self, panel: Panel) -> list[Row]:
        labels, rows = self._presentation.labels, []
        for title, term, models in self.body.aligned.fixed_effects:
            stub = spans(join(" × ", map(labels.variable, term.factors)), " fixed effects")
            flags = [key and key in models for key in panel.models]
            rows.append(self._own_row(as_text(title or stub), flags))
        for title, given in self.own_rows.items():
            rows.append(self._own_row(title, [given.get(key or "") for key in panel.models]))
        return [*rows, *(self.about.rows(panel) if self.about else ())]

    def _metric_rows(self, metrics: Iterable[Metric], panel: Panel) -> list[Row]:
        found = self.fit_rows
        return [self._grid.row(found.title(m), found.cells(m, panel)) for m in metrics]

    def _step_columns(self) -> dict[Metric, list[Cell]]:
        """For stacked steps: each metric has a column, unless it is a count that they share."""
        steps = Panel("", list(self._grid.places))
        cells = {metric: self.fit_rows.cells(metric, steps) for metric in self.fit_rows.metrics}
        return {m: own for m, own in cells.items() if m.form != "count" or len(set(own)) > 1}

    def _bodies(self, header: Header, beside: Mapping[Metric, list[Cell]]) -> list[list[Row]]:
        grid, panels = self._grid, self._grid.panels
        beneath = [metric for metric in self.fit_rows.metrics if metric not in beside]
        described = [self._description(panel) for panel in panels]
        if len(panels) == 1 and not panels[0].title:
            foot = described[0] + self._metric_rows(beneath, panels[0])
            return [*self.body.equations(panels[0]), foot]
        shared = [row for row in described[0] if all(row in rows for rows in described)]
        bodies = []
        for number, (panel, description) in enumerate(zip(panels, described, strict=True)):
            title, metrics = heading(panel.title), self._metric_rows(beneath, panel)
            if grid.is_stacked:
                fit = self.body.aligned.fit(panel.models[0] or "")
                name = model_cell(Italic(panel.title), fit)
                cells = (column[number] for column in beside.values())
                title, metrics = Row([name, *[BLANK] * grid.unit, *cells]), []
            estimates = [row for rows in self.body.equations(panel) for row in rows]
            own = [row for row in description if row not in shared]
            bodies.append([title, *header.within(panel), *estimates, *own, *metrics])
        return [*bodies, shared + self._metric_rows(beneath, panels[0]) * grid.is_stacked]

    def _notes(self) -> list[str]:
        body, about, aligned = self.body, self.about, self.body.aligned
        is_joined = bool(about and about.names_errors_once and body.has_only_errors_beneath)
        notes = [
            *(about.notes(in_parentheses=is_joined) if about else ()),
            *estimate_notes(body, says_what_is_beneath=not is_joined),
            *self.fit_rows.notes(),
        ]
        labels = self._presentation.labels
        alone = {
            f"{key}, {labels.variable(Factor(code, True))}": fit
            for key, own in aligned.crude.items()
            for code, fit in own.fits.items()
        }
        if not self.frame.auto_notes:
            notes, alone = [n for n in notes if isinstance(n, Advice)], {**aligned.fits, **alone}
        named = {key: list[str]() for key in self._grid.places}  # so that each failure is named
        return notes + attributed(named | {key: failures(f, labels) for key, f in alone.items()})

    def build(self) -> TablePart:
        grid, header = self._grid, Header(self.body, self.about, self.column_groups)
        beside = self._step_columns() if grid.is_stacked else {}
        width = grid.stubs + len(grid.columns) * grid.unit + len(beside)

        def filled(rows: Iterable[Row]) -> list[Row]:
            return list(_filled(rows, width) if beside else rows)

        bodies = [filled(rows) for rows in self._bodies(header, beside) if rows]
        is_rough = any(cell.mark == ROUGH for rows in bodies for row in rows for cell in row.cells)
        return self.frame.around(
            TablePart(
                header.rows([Cell(self.fit_rows.title(metric)) for metric in beside]),
                bodies,
                notes=self._notes() + [ROUGH_NOTE] * is_rough,
                spanners=header.spanners(len(beside)),
                unit=1 if grid.is_stacked else grid.unit,
                stubs=grid.stubs,
            )
        )


def _filled(rows: Iterable[Row], width: int) -> Iterator[Row]:
    for row in rows:
        spare = width - sum(cell.span for cell in row.cells) if len(row.cells) > 1 else 0
        yield row._replace(cells=[*row.cells, *[BLANK] * spare])
