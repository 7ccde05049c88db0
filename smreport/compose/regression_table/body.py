"""The coefficient rows of a regression table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.cells import CellWriter
from smreport.compose.regression_table.grid import Grid, Panel
from smreport.compose.regression_table.lines import EquationLines, TermLine
from smreport.compose.wording.corrections import mark
from smreport.compose.wording.presentation import Presentation, heading
from smreport.document.parts import BLANK, Cell, Row
from smreport.document.text import join, spans
from smreport.errors import listed
from smreport.estimates.wald import Method
from smreport.formula.terms import Column

# Each name that a user may give a statistic, and the name that it has here.
STATISTICS = {
    "std_error": "std_error",
    "statistic": "statistic",
    "p_value": "p_value",
    "interval": "interval",
    "beta": "beta",
    "fmi": "fmi",
    "se": "std_error",
    "t": "statistic",
    "z": "statistic",
    "p": "p_value",
    "ci": "interval",
    "conf_int": "interval",
}
_TITLES = {"std_error": "SE", "p_value": "p", "beta": "β", "fmi": "FMI"}


@dataclass(frozen=True)
class Body:
    """Lays out the estimates, with their statistics beside or beneath them."""

    aligned: AlignedEstimates
    statistics: tuple[str, ...]
    is_beside: bool
    stars: tuple[float, ...]

    @property
    def grid(self) -> Grid:
        return self.aligned.grid

    @property
    def presentation(self) -> Presentation:
        return self.aligned.presentation

    @property
    def has_only_errors_beneath(self) -> bool:
        return self.statistics == ("std_error",) and not self.is_beside

    @property
    def _has_p_column(self) -> bool:
        return self.is_beside and "p_value" in self.statistics

    @cached_property
    def _writer(self) -> CellWriter:
        return CellWriter(self.presentation, self.statistics, self.is_beside, self.stars)

    @cached_property
    def methods(self) -> set[Method]:
        """The methods behind the tests that the table shows."""
        lines = [line for equation in self.aligned.equations for line in equation.lines]
        entries = [entry for line in lines for entry in line.estimates.values()]
        return {entry.joint.method for entry in entries} | set(
            map(self._writer.marked_method, entries)
        )

    def statistic_name(self, statistic: str, keys: Iterable[str]) -> str:
        """Return the title of a statistic of these models."""
        if statistic == "statistic":
            equations = [equation for key in keys for equation in self.aligned.entries[key]]
            dfs = {entry.df for equation in equations for entry in equation.entries}
            return " or ".join(sorted({"z" if df == math.inf else "t" for df in dfs}))
        if statistic == "interval":
            return self.presentation.numbers.format("{:g}% CI", 100 * self.aligned.level)
        return _TITLES[statistic]

    def equations(self, panel: Panel) -> Iterator[list[Row]]:
        """Yield each equation's rows, of the coefficients that the panel's models have."""
        keys = set(panel.keys)
        for equation in self.aligned.equations:
            lines = [line for line in equation.lines if not keys.isdisjoint(line.estimates)]
            title = self._title(equation)
            rows = [heading(title)] if title and lines else []
            for _, group in groupby(lines, lambda line: line.group):
                term_lines = list(group)
                term_rows = self._term_rows(term_lines, panel, is_tested=equation.role != "extras")
                if self._needs_references(term_lines, lines):
                    rows.append(Row([Cell(self._with_references(term_lines[0].term))]))
                    rows += [row._replace(indent=not row.continues) for row in term_rows]
                else:
                    rows += term_rows
            yield rows

    def _needs_references(self, lines: Sequence[TermLine], shown: Sequence[TermLine]) -> bool:
        """Say whether a term is an interaction whose reference levels no factor's heading settles.

        Rows that the user has labelled are left to their labels.
        """
        labels = self.presentation.labels
        factors = lines[0].term.factors
        contrasts = [factor for factor in factors if factor.reference is not None]
        if len(factors) < 2 or not contrasts or all(labels.get(line.term.name) for line in lines):
            return False
        headed: dict[str, set[str | None]] = {}
        for line in shown:
            if len(line.term.factors) == 1 and line.term.factors[0].level is not None:
                (factor,) = line.term.factors
                headed.setdefault(labels.variable(factor), set()).add(factor.reference)
        return any(headed.get(labels.variable(each)) != {each.reference} for each in contrasts)

    def _with_references(self, term: Column) -> str:
        """Name a term by its factors and their reference levels: "year (ref. 1980) × union"."""
        names = []
        for factor in term.factors:
            name = self.presentation.labels.variable(factor)
            if factor.reference is not None:
                name = spans(name, " (ref. ", factor.reference, ")")
            names.append(name)
        return join(" × ", names)

    def _title(self, equation: EquationLines) -> str:
        """Return an equation's title. In a table of ratios, it gives the equation's scale."""
        has_ratios = any(other.ratios for other in self.aligned.equations)
        if not has_ratios or equation.role == "main":
            return equation.title
        if equation.role == "extras":
            return f"{equation.title or 'Other parameters'} (not ratios)"
        scale = listed(sorted(equation.ratios)).lower() or "coefficient"
        return f"{equation.title} ({scale}s)"

    def _term_rows(
        self, lines: Sequence[TermLine], panel: Panel, *, is_tested: bool
    ) -> Iterator[Row]:
        """Yield the rows of one formula term, with its joint test if it has one."""
        first = lines[0]
        is_factor = len(first.term.factors) == 1 and first.term.factors[0].level is not None
        joint_cells = self._joint_cells(first, panel)
        is_joint_in_heading = is_factor and self._has_p_column
        if is_factor:
            yield from self._factor_heading(
                first, panel, joint_cells if is_joint_in_heading else []
            )
        for line in lines:
            yield from self._coefficient_rows(line, panel, is_tested=is_tested, is_level=is_factor)
        if joint_cells and not is_joint_in_heading:
            stub = spans("Joint ", self.presentation.style.word("p"))
            yield Row([Cell(stub), *joint_cells], indent=True)

    def _factor_heading(
        self, line: TermLine, panel: Panel, joint_cells: Sequence[Cell]
    ) -> Iterator[Row]:
        """Yield what comes before a factor's levels: its name, and its reference if it has one."""
        (factor,) = line.term.factors
        name = self.presentation.labels.variable(factor)
        if factor.reference is None:
            yield Row([Cell(name), *joint_cells])
        elif self.presentation.style.reference_rows:
            yield Row([Cell(name), *joint_cells])
            yield self._reference_row(line, factor.reference, panel)
        else:
            yield Row([Cell(self._with_references(line.term)), *joint_cells])

    def _reference_row(self, line: TermLine, reference: str, panel: Panel) -> Row:
        cells = {
            key: Cell("1 [Reference]" if entry.ratio else "0 [Reference]")
            for key, entry in line.estimates.items()
        }
        stubs = self._stubs(reference, panel, line.term, is_reference=True)
        return Row([*stubs, *self._in_column(panel.across(cells, BLANK), 0)], indent=True)

    def _joint_cells(self, line: TermLine, panel: Panel) -> list[Cell]:
        """Return the cells that follow a joint test's stub, or none if no model has the test."""
        numbers = self.presentation.numbers
        cells = {}
        for key, entry in line.estimates.items():
            test = entry.joint
            is_tested = test.p_value >= 0 or test.method.is_withheld
            if is_tested and key in panel.models and not entry.is_basis:
                text = numbers.p_value(test.p_value)
                cells[key] = numbers.cell(test.p_value, text, mark(test.method))
        if not cells:
            return []
        column = 1 + self.statistics.index("p_value") if self._has_p_column else 0
        after_name = [BLANK] * (self.grid.stubs - 1)
        return after_name + self._in_column(panel.across(cells, BLANK), column)

    def _in_column(self, cells: Iterable[Cell], column: int) -> list[Cell]:
        """Put each model's cell in that one of its columns, and leave its others blank."""
        row = []
        for cell in cells:
            model_cells = [BLANK] * self.grid.cells_per_model
            model_cells[column] = cell
            row += model_cells
        return row

    def _coefficient_rows(
        self, line: TermLine, panel: Panel, *, is_tested: bool, is_level: bool
    ) -> Iterator[Row]:
        """Yield a coefficient's row, and one for each statistic that goes beneath it."""
        cells_by_model = {
            key: self._writer.cells(line.estimates[key], is_tested=is_tested)
            for key in panel.keys
            if key in line.estimates
        }
        columns = panel.across(cells_by_model, [BLANK] * (1 + len(self.statistics)))
        stubs = self._stubs(self._name(line, is_level=is_level), panel, line.term)
        if self.is_beside:
            yield Row([*stubs, *(cell for cells in columns for cell in cells)], indent=is_level)
            return
        estimates, *statistics = zip(*columns, strict=True)
        yield Row([*stubs, *estimates], indent=is_level)
        for cells in statistics:
            if any(cell.text for cell in cells):
                yield Row([BLANK, *cells], continues=True)

    def _name(self, line: TermLine, *, is_level: bool) -> str:
        """Name a coefficient's row. Under its factor's heading, a level needs only its own name."""
        labels = self.presentation.labels
        factors = line.term.factors
        for entry in line.estimates.values():
            # The label of a 0/1 variable that is shown as a factor is already in the heading.
            is_in_heading = is_level and entry.term.name == factors[0].code
            label = labels.get(entry.term.name)
            if label and not is_in_heading:
                return label
        if not factors:
            return self.presentation.style.word("Intercept")
        if is_level and factors[0].level:
            return factors[0].level
        return labels.term(line.term)

    def _stubs(
        self, name: str, panel: Panel, term: Column, *, is_reference: bool = False
    ) -> list[Cell]:
        """Return a row's name, with its events and trials if the table has a column for them."""
        if self.grid.stubs == 1:
            return [Cell(name)]
        crude = self.aligned.crude[panel.keys[0]]
        if is_reference:
            count = crude.reference_counts.get(term.term_name)
        else:
            count = crude.counts.get(term.name)
        if count is None:
            return [Cell(name), BLANK]
        return [Cell(name), Cell("/".join(self.presentation.numbers.row(count, "count")))]
