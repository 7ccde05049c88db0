"""The coefficient rows of a regression table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.arrangement import TermLine
from smreport.compose.regression_table.grid import Grid, Panel
from smreport.compose.wording.notes import ROUGH, SEPARATED
from smreport.compose.wording.presentation import Presentation, has_value, heading
from smreport.document.parts import BLANK, Cell, Row
from smreport.document.text import spans
from smreport.errors import listed
from smreport.findings.coefficients import Entry, JointTest
from smreport.formula.terms import Column

STATISTICS = {
    **{name: name for name in ("std_error", "statistic", "p_value", "interval", "beta", "fmi")},
    **{"se": "std_error", "t": "statistic", "z": "statistic", "p": "p_value", "ci": "interval"},
    "conf_int": "interval",
}


@dataclass(frozen=True)
class Body:
    aligned: AlignedEstimates
    statistics: tuple[str, ...]
    beside: bool
    stars: tuple[float, ...]

    @property
    def grid(self) -> Grid:
        return self.aligned.grid

    @cached_property
    def presentation(self) -> Presentation:
        return self.aligned.presentation

    @property
    def has_only_errors_beneath(self) -> bool:
        return self.statistics == ("std_error",) and not self.beside

    def statistic_name(self, statistic: str, keys: Iterable[str]) -> str:
        if statistic == "statistic":
            blocks = (block for key in keys for block in self.aligned.blocks[key])
            return " or ".join(sorted({"t" if block.uses_t else "z" for block in blocks}))
        percent = self.presentation.numbers.format("{:g}% CI", 100 * self.aligned.level)
        return {"std_error": "SE", "p_value": "p", "interval": percent, "beta": "β", "fmi": "FMI"}[
            statistic
        ]

    def _cells(self, e: Entry, tested: bool) -> list[Cell]:
        """The estimate's cell, and then each statistic's. Its uncertainty sets the decimals."""
        numbers = self.presentation.numbers
        if e.aliased or e.diverging:
            verdict = Cell("not identified") if e.aliased else Cell("not finite", mark=SEPARATED)
            return [verdict] + [BLANK] * len(self.statistics)
        spread = e.std_error if "std_error" in self.statistics else e.upper - e.lower
        limits = (e.lower, e.upper) if "interval" in self.statistics else None
        decimals = numbers.for_estimate(e.estimate, spread, limits, float(bool(e.ratio)))
        mark = "*" * sum(e.p_value < level for level in self.stars) if self.stars and tested else ""
        cells = [numbers.cell(e.estimate, numbers.text(e.estimate, decimals), mark)]
        for statistic in self.statistics:
            shown = not math.isnan(e.std_error) and (
                tested or statistic in ("std_error", "interval")
            )
            cells.append(self._statistic(e, statistic, decimals) if shown else BLANK)
        return cells

    def _statistic(self, e: Entry, statistic: str, decimals: int) -> Cell:
        numbers = self.presentation.numbers
        if statistic == "interval":
            text = self.presentation.interval(
                numbers.text(e.lower, decimals), numbers.text(e.upper, decimals)
            )
            return Cell(text if self.beside or text[0] in "([" else f"({text})", e.estimate)
        value: float = getattr(e, statistic)
        if math.isnan(value) and statistic in ("beta", "fmi"):
            return BLANK
        if statistic == "p_value":
            text = numbers.p_value(value)
        elif statistic in ("beta", "fmi"):
            text = numbers.text(value, numbers.digits)
        else:
            needed = numbers.decimals(value) if value < 2 * 10.0**-decimals else 0
            places = max(decimals, needed) if statistic == "std_error" else min(numbers.digits, 2)
            text = numbers.text(value, places)
        if self.beside:
            return numbers.cell(value, text)
        rounded = statistic == self.statistics[0] or "interval" in self.statistics
        return numbers.cell(value, f"({text})" if rounded else f"[{text}]")

    def _stubs(
        self, text: str, panel: Panel, term: Column, *, is_reference: bool = False
    ) -> list[Cell]:
        """The row's name, and beside crude estimates its events and trials."""
        if self.grid.stubs == 1:
            return [Cell(text)]
        counts = self.aligned.crude[panel.models[0] or ""].counts
        count = counts.get((term.term_name if is_reference else term.name, is_reference), ())
        return [Cell(text), Cell("/".join(self.presentation.numbers.row(count, "count")))]

    def _rows(
        self, line: TermLine, stub: str, panel: Panel, *, tested: bool, indent: bool
    ) -> Iterator[Row]:
        absent, estimates = [BLANK] * (1 + len(self.statistics)), line.estimates
        found = [
            self._cells(estimates[k], tested) if k in estimates else absent for k in panel.models
        ]
        stubs = self._stubs(stub, panel, line.term)
        if self.beside:
            yield Row([*stubs, *(cell for cells in found for cell in cells)], indent)
            return
        first, *others = zip(*found, strict=True)
        yield Row([*stubs, *first], indent)
        for cells in others:
            if any(cell.text for cell in cells):
                yield Row([BLANK, *cells], continues=True)

    def _in_column(self, cells: Iterable[Cell], column: int) -> list[Cell]:
        """One for each model, in that column among its own."""
        after = self.grid.unit - column - 1
        return [own for cell in cells for own in (*[BLANK] * column, cell, *[BLANK] * after)]

    def _reference(self, line: TermLine, level: str, panel: Panel) -> Row:
        estimates = (line.estimates.get(key or "") for key in panel.models)
        cells = (Cell(f"{int(bool(e.ratio))} [Reference]") if e else BLANK for e in estimates)
        stubs = self._stubs(level, panel, line.term, is_reference=True)
        return Row([*stubs, *self._in_column(cells, 0)], indent=True)

    def _joint(self, line: TermLine, panel: Panel) -> list[Cell]:
        """The cells after the stub, or none if no model has a joint test of this term."""
        estimates = (line.estimates.get(key or "") for key in panel.models)
        tests = [e.joint if e else JointTest() for e in estimates]
        if not has_value(test.p_value for test in tests):
            return []
        numbers = self.presentation.numbers
        cells = (
            numbers.cell(p, numbers.p_value(p), ROUGH * (not reliable)) if p >= 0 else BLANK
            for p, reliable in tests
        )
        column = self.statistics.index("p_value") + 1 if self._has_p_column else 0
        return [*[BLANK] * (self.grid.stubs - 1), *self._in_column(cells, column)]

    @property
    def _has_p_column(self) -> bool:
        return self.beside and "p_value" in self.statistics

    def _stub(self, line: TermLine, *, is_level: bool) -> str:
        labels = self.presentation.labels
        names = (e.term.name for e in line.estimates.values() if labels.given)
        own = (labels.get(n) for n in names if not (is_level and n == line.term.factors[0].code))
        if label := next((label for label in own if label is not None), None):
            return label
        if not line.term.factors:
            return self.presentation.style.word("Intercept")
        return (line.term.factors[0].level if is_level else None) or labels.term(line.term)

    def _term(self, lines: Sequence[TermLine], panel: Panel, *, tested: bool) -> Iterator[Row]:
        """The rows of one formula term. A factor's name and reference come before its levels."""
        style, factors = self.presentation.style, lines[0].term.factors
        is_factor = len(factors) == 1 and factors[0].level is not None
        joint = self._joint(lines[0], panel) if self._has_joint_tests else []
        is_joint_above = is_factor and self._has_p_column
        if is_factor:
            name, reference = self.presentation.labels.variable(factors[0]), factors[0].reference
            if reference is not None and not style.reference_rows:
                name = spans(name, " (ref. ", reference, ")")
            yield Row([Cell(name), *joint * is_joint_above])
            if reference is not None and style.reference_rows:
                yield self._reference(lines[0], reference, panel)
        for line in lines:
            stub = self._stub(line, is_level=is_factor)
            yield from self._rows(line, stub, panel, tested=tested, indent=is_factor)
        if joint and not is_joint_above:
            yield Row([Cell(spans("Joint ", style.word("p"))), *joint], indent=True)

    @cached_property
    def _has_joint_tests(self) -> bool:
        return any(scale.joint for scale in self.aligned.scales.values())

    def equations(self, panel: Panel) -> Iterator[list[Row]]:
        """The rows of each one that a model of this panel has."""
        among_ratios = any(equation.ratios for equation in self.aligned.equations)
        for equation in self.aligned.equations:
            tested, scale = equation.role != "extras", listed(sorted(equation.ratios)).lower()
            title = equation.title
            if among_ratios and equation.role == "other":
                title += f" ({scale or 'coefficient'}s)"
            elif among_ratios and not tested:
                title = f"{title or 'Other parameters'} (not ratios)"
            lines = [
                own
                for own in equation.lines
                if any(model in own.estimates for model in panel.models)
            ]
            rows = [heading(title)] if title and lines else []
            for _, run in groupby(lines, lambda line: line.group):
                rows += self._term(list(run), panel, tested=tested)
            yield rows
