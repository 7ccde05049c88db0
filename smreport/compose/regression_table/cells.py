"""Writes one coefficient, and the statistics that go with it, as cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from smreport.compose.wording.corrections import mark
from smreport.compose.wording.notes import SEPARATED
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import BLANK, Cell
from smreport.document.text import spans
from smreport.estimates.wald import Method
from smreport.findings.coefficients import Entry

_UNTESTED_STATISTICS = ("std_error", "interval")  # all that an extra parameter is shown with
_TEST_STATISTIC_DECIMALS = 2


def stars_for(p_value: float, levels: Sequence[float]) -> str:
    """Return a star for each of the levels that a p-value is below."""
    return "*" * len([level for level in levels if p_value < level])


@dataclass(frozen=True)
class CellWriter:
    """Writes entries with the chosen statistics, which go beside or beneath the estimate."""

    presentation: Presentation
    statistics: tuple[str, ...]
    is_beside: bool
    stars: tuple[float, ...]

    @cached_property
    def _shows_tests(self) -> bool:
        return bool(self.stars or {"statistic", "p_value", "interval"} & set(self.statistics))

    def marked_method(self, entry: Entry) -> Method:
        """Return the method to mark an estimate with. A correction of no number here has none."""
        return entry.method if self._shows_tests or entry.method.is_withheld else Method.OWN

    def cells(self, entry: Entry, *, is_tested: bool) -> list[Cell]:
        """Return the estimate's cell, and then each statistic's."""
        blanks = [BLANK] * len(self.statistics)
        if entry.is_basis:
            return self._basis_cells(entry)
        if entry.aliased:
            return [Cell("not identified"), *blanks]
        if entry.diverging:
            return [Cell("not finite", mark=SEPARATED), *blanks]

        numbers = self.presentation.numbers
        decimals = self._decimals(entry)
        marks = stars_for(entry.p_value, self.stars) if is_tested else ""
        marks += mark(self.marked_method(entry))
        cells = [numbers.cell(entry.estimate, numbers.text(entry.estimate, decimals), marks)]
        if math.isnan(entry.std_error):
            return cells + blanks
        for statistic in self.statistics:
            if is_tested or statistic in _UNTESTED_STATISTICS:
                cells.append(self._statistic(entry, statistic, decimals))
            else:
                cells.append(BLANK)
        return cells

    def _basis_cells(self, entry: Entry) -> list[Cell]:
        """Return a spline's joint p-value: in the column of p-values, or else as its estimate."""
        numbers = self.presentation.numbers
        p_value = entry.joint.p_value
        cells = [BLANK] * (1 + len(self.statistics))
        if self.is_beside and "p_value" in self.statistics:
            column = 1 + self.statistics.index("p_value")
            cells[column] = numbers.cell(
                p_value, numbers.p_value(p_value), mark(entry.joint.method)
            )
        else:
            p = self.presentation.style.word("p")
            cells[0] = Cell(
                spans(p, f" {numbers.p_relation(p_value)}"), mark=mark(entry.joint.method)
            )
        return cells

    def _decimals(self, entry: Entry) -> int:
        """Choose an estimate's decimals from the uncertainty that is shown with it."""
        spread = entry.std_error if "std_error" in self.statistics else entry.upper - entry.lower
        limits = (entry.lower, entry.upper) if "interval" in self.statistics else None
        null_value = 1.0 if entry.ratio else 0.0
        return self.presentation.numbers.for_estimate(entry.estimate, spread, limits, null_value)

    def _interval(self, entry: Entry, decimals: int) -> Cell:
        numbers = self.presentation.numbers
        if math.isnan(entry.lower):
            return numbers.cell(math.nan, numbers.text(math.nan, decimals))
        lower = numbers.text(entry.lower, decimals)
        upper = numbers.text(entry.upper, decimals)
        text = self.presentation.interval(lower, upper)
        if not self.is_beside and not text.startswith(("(", "[")):
            text = f"({text})"
        return Cell(text, entry.estimate)

    def _statistic(self, entry: Entry, statistic: str, decimals: int) -> Cell:
        if statistic == "interval":
            return self._interval(entry, decimals)
        value: float = getattr(entry, statistic)
        if math.isnan(value) and statistic in ("beta", "fmi"):
            return BLANK
        text = self._text(statistic, value, decimals)
        if not self.is_beside and not math.isnan(value):
            # Square brackets tell a later statistic from the first, unless an interval has them.
            is_first = statistic == self.statistics[0]
            text = f"({text})" if is_first or "interval" in self.statistics else f"[{text}]"
        return self.presentation.numbers.cell(value, text)

    def _text(self, statistic: str, value: float, decimals: int) -> str:
        """Write a statistic of an estimate that has so many decimals."""
        numbers = self.presentation.numbers
        match statistic:
            case "p_value":
                return numbers.p_value(value)
            case "beta" | "fmi":
                return numbers.text(value, numbers.digits)
            case "std_error":
                is_nearly_lost = value < 2 * 10.0**-decimals
                if is_nearly_lost:
                    decimals = max(decimals, numbers.decimals(value))
                return numbers.text(value, decimals)
        return numbers.text(value, min(numbers.digits, _TEST_STATISTIC_DECIMALS))
