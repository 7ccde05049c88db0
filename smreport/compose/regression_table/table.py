"""Several models in one table: headings, panels of coefficients, and fit metrics beneath."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from smreport.compose.regression_table.about import About
from smreport.compose.regression_table.body import Body
from smreport.compose.regression_table.fit_rows import FitRows
from smreport.compose.regression_table.grid import Grid, Panel
from smreport.compose.regression_table.header import Header
from smreport.compose.regression_table.notes import estimate_notes
from smreport.compose.wording.corrections import correction_notes
from smreport.compose.wording.notes import ROUGH, ROUGH_NOTE, attributed, failures
from smreport.compose.wording.presentation import Frame, Presentation, heading, model_cell
from smreport.document.parts import BLANK, Cell, Row, TablePart
from smreport.document.text import Advice, Italic, as_text, spans
from smreport.formula.terms import Factor
from smreport.metrics import Metric
from smreport.model.fit import Fit

# For stacked steps: the metrics that have columns, with a cell for each step.
type MetricColumns = Mapping[Metric, Sequence[Cell]]


@dataclass(frozen=True)
class RegressionTable:
    """Puts the parts of the table together. `about` is None if a report says that elsewhere."""

    body: Body
    fit_rows: FitRows
    about: About | None
    user_rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by title, then model
    column_groups: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    frame: Frame = field(default_factory=Frame)

    @property
    def _grid(self) -> Grid:
        return self.body.grid

    @property
    def _presentation(self) -> Presentation:
        return self.body.presentation

    def build(self) -> TablePart:
        """Return the finished table, with its caption and notes."""
        grid = self._grid
        header = Header(self.body, self.about, self.column_groups)
        metric_columns = self._metric_columns() if grid.is_stacked else {}
        bodies = [rows for rows in self._bodies(header, metric_columns) if rows]
        if metric_columns:
            width = grid.stubs + grid.cells_per_model + len(metric_columns)
            bodies = [[_padded(row, width) for row in rows] for rows in bodies]
        head = header.rows([Cell(self.fit_rows.title(metric)) for metric in metric_columns])
        notes = self._notes()
        notes += correction_notes(self.body.methods | self.fit_rows.methods)
        if any(ROUGH in cell.mark for rows in bodies for row in rows for cell in row.cells):
            notes.append(ROUGH_NOTE)
        table = TablePart(
            head,
            bodies,
            notes=notes,
            spanners=header.spanners(len(metric_columns)),
            unit=1 if grid.is_stacked else grid.cells_per_model,
            stubs=grid.stubs,
        )
        return self.frame.around(table)

    def _metric_columns(self) -> MetricColumns:
        """Give each metric of stacked steps a column, unless it is a count that they share."""
        steps = Panel("", list(self._grid.places))
        columns = {}
        for metric in self.fit_rows.metrics:
            cells = self.fit_rows.cells(metric, steps)
            if metric.form != "count" or len(set(cells)) > 1:
                columns[metric] = cells
        return columns

    def _bodies(self, header: Header, metric_columns: MetricColumns) -> list[list[Row]]:
        """Return the groups of rows that rules divide: equations or panels, and then the foot."""
        grid = self._grid
        panels = grid.panels
        metrics = [metric for metric in self.fit_rows.metrics if metric not in metric_columns]
        descriptions = [self._description(panel) for panel in panels]
        if len(panels) == 1 and not panels[0].title:
            foot = descriptions[0] + self._metric_rows(metrics, panels[0])
            return [*self.body.equations(panels[0]), foot]

        # A row that is the same in every panel is printed once, at the foot.
        foot = [row for row in descriptions[0] if all(row in rows for rows in descriptions)]
        bodies = []
        for number, panel in enumerate(panels):
            if grid.is_stacked:
                rows = [self._step_title(panel, [c[number] for c in metric_columns.values()])]
            else:
                rows = [heading(panel.title)]
            rows += header.within(panel)
            for equation_rows in self.body.equations(panel):
                rows += equation_rows
            rows += [row for row in descriptions[number] if row not in foot]
            if not grid.is_stacked:
                rows += self._metric_rows(metrics, panel)
            bodies.append(rows)
        if grid.is_stacked:
            foot += self._metric_rows(metrics, panels[0])
        return [*bodies, foot]

    def _step_title(self, step: Panel, metric_cells: Sequence[Cell]) -> Row:
        """Return the row that opens a stacked step, and holds its metrics."""
        name = model_cell(Italic(step.title), self.body.aligned.fit(step.keys[0]))
        return Row([name, *[BLANK] * self._grid.cells_per_model, *metric_cells])

    def _metric_rows(self, metrics: Iterable[Metric], panel: Panel) -> list[Row]:
        return [
            self._grid.row(self.fit_rows.title(metric), self.fit_rows.cells(metric, panel))
            for metric in metrics
        ]

    def _description(self, panel: Panel) -> list[Row]:
        """Return a panel's rows of fixed effects, the user's rows, and how it was fitted."""
        rows = []
        for effect in self.body.aligned.fixed_effects:
            variables = self._presentation.labels.interaction(effect.term.factors)
            title = effect.title or spans(variables, " fixed effects")
            has_effect = {key: key in effect.columns for key in panel.keys}
            rows.append(self._row_of_values(as_text(title), has_effect, panel))
        for title, values in self.user_rows.items():
            rows.append(self._row_of_values(title, values, panel))
        if self.about:
            rows += self.about.rows(panel)
        return rows

    def _row_of_values(self, title: str, by_model: Mapping[str, Any], panel: Panel) -> Row:
        """Return a row of numbers in one format, or else of words. None is a blank."""
        values = {key: by_model[key] for key in panel.keys if by_model.get(key) is not None}
        if all(map(_is_number, values.values())):
            cells = self._presentation.numbers.as_given(list(map(float, values.values())))
        else:
            cells = [Cell(_as_word(value)) for value in values.values()]
        return self._grid.row(title, panel.across(dict(zip(values, cells, strict=True)), BLANK))

    def _crude_fits(self) -> dict[str, Fit]:
        """Return each crude fit, by a name for the notes such as "Crude, age"."""
        fits = {}
        for key, column in self.body.aligned.crude.items():
            for code, fit in column.fits.items():
                variable = self._presentation.labels.variable(Factor(code, is_expression=True))
                fits[f"{key}, {variable}"] = fit
        return fits

    def _notes(self) -> list[str]:
        """Return the notes. Those on failed fits stay even without `auto_notes`."""
        about = self.about
        says_errors_are_beneath = False
        notes = []
        if about:
            says_errors_are_beneath = about.names_errors_once and self.body.has_only_errors_beneath
            notes += about.notes(
                in_parentheses=says_errors_are_beneath,
                has_corrected_metric=self.fit_rows.has_corrected_test,
            )
        notes += estimate_notes(self.body, says_what_is_beneath=not says_errors_are_beneath)
        notes += self.fit_rows.notes()  # these have the failures of the user's models

        unreported = self._crude_fits()
        if not self.frame.auto_notes:
            notes = [note for note in notes if isinstance(note, Advice)]
            unreported = {**self.body.aligned.fits, **unreported}
        # Every column is listed, so that a failure names its model unless all of them have it.
        failed: dict[str, list[str]] = {key: [] for key in self._grid.places}
        for name, fit in unreported.items():
            failed[name] = failures(fit, self._presentation.labels)
        return notes + attributed(failed)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _as_word(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return as_text(value)


def _padded(row: Row, width: int) -> Row:
    """Fill a row with blanks up to the table's width. A lone cell is a heading, and needs none."""
    if len(row.cells) == 1:
        return row
    missing = width - sum(cell.span for cell in row.cells)
    return row._replace(cells=[*row.cells, *[BLANK] * missing])
