"""The table of summary statistics: a column for each statistic, or for each group."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from smreport.compose.tables.totals import size_unit, total_lines, total_notes
from smreport.compose.wording.presentation import Presentation
from smreport.descriptives.groups import Groups
from smreport.descriptives.statistics import Described, Kind, Summary
from smreport.descriptives.totals import Totals
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import spans
from smreport.errors import counted, listed
from smreport.formula.terms import Factor

_TITLES = {
    "mean": "Mean",
    "sd": "SD",
    "min": "Min",
    "q1": "Q1",
    "median": "Median",
    "q3": "Q3",
    "max": "Max",
}
# Whole numbers in this range are taken for years, and get no thousands separator.
_FIRST_YEAR = 1000
_LAST_YEAR = 2500
_ROUNDING = 1e-9  # allowed in a sum of frequency weights


@dataclass(frozen=True)
class Descriptives:
    """A table of summary statistics. `medians` names the variables to show by their quartiles."""

    variables: Sequence[Described]
    groups: Groups
    totals: Totals
    medians: Collection[str]
    is_weighted: bool
    presentation: Presentation

    def build(self) -> TablePart:
        """Lay the table out by group if there are groups or the style asks, else by statistic."""
        if self.groups.levels or self.presentation.style.summary_in_cells:
            table = self._by_group()
        else:
            table = self._by_statistic()
        notes = list(total_notes(self.totals))
        if self.is_weighted:
            notes.append("Statistics and shares are weighted; counts are not.")
        return replace(table, notes=[*notes, *table.notes])

    def _bodies(self, rows: list[Row], width: int, median_column: int = 1) -> list[list[Row]]:
        """Put any totals above the variables' rows, in a table of so many columns."""
        totals = []
        for line in total_lines(self.totals, self.presentation):
            cells = [Cell(line.title), *[BLANK] * (width - 1)]
            start = median_column if line.is_median else 1
            cells[start : start + len(line.cells)] = line.cells
            totals.append(Row(cells))
        return [body for body in (totals, rows) if body]

    # A column for each statistic

    def _by_statistic(self) -> TablePart:
        statistics = [name for name in _TITLES if self.medians or name not in ("q1", "q3")]
        titles = ["Variable", "N"]
        if self._has_missing:
            titles.append("Missing")
        titles += [_TITLES[name] for name in statistics]
        rows: list[Row] = []
        for variable in self.variables:
            rows += self._statistic_rows(variable, statistics)
        notes = []
        if self._has_factor:
            notes.append("The mean of a level is its share of the known values.")
        bodies = self._bodies(rows, len(titles), titles.index(_TITLES["median"]))
        return TablePart([self.presentation.words(*titles)], bodies, notes=notes)

    def _statistic_rows(self, variable: Described, statistics: Sequence[str]) -> Iterator[Row]:
        """Yield the variable's row, and a row for each of its levels."""
        numbers = self.presentation.numbers
        missing = [self._count(variable.missing)] if self._has_missing else []
        cells = [BLANK] * len(statistics)
        if variable.kind in (Kind.NUMERIC, Kind.BINARY):
            overall = variable.summaries[None][0]
            texts = self._texts(variable, overall)
            cells = [numbers.cell(getattr(overall, name), texts[name]) for name in statistics]
        yield Row([Cell(self._name(variable)), self._count(variable.known), *missing, *cells])

        for label, summaries in self._levels(variable):
            overall = summaries[0]
            share = numbers.cell(overall.share, numbers.text(overall.share, numbers.digits))
            counts = [self._count(overall.n), *_blanks(missing)]
            yield Row([Cell(label), *counts, share, *_blanks(statistics[1:])], indent=True)

    # A column for each group

    def _by_group(self) -> TablePart:
        word = self.presentation.style.word
        names = [word("All"), *self._group_names()]
        last_titles = []
        if self._has_missing:
            last_titles.append(Cell(word("Missing")))
        if self._has_smd:
            last_titles.append(Cell(word("SMD")))
        sizes = [self._size(size) for size in self.groups.sizes]
        header = [
            Row([Cell(word("Characteristic")), *map(Cell, names), *last_titles]),
            Row([BLANK, *sizes, *_blanks(last_titles)]),
        ]
        spanners = []
        if self.groups.variable:
            title = Cell(self._groups_title(self.groups.variable), span=len(self.groups.levels))
            spanners.append(Row([BLANK, BLANK, title, *_blanks(last_titles)]))
        rows: list[Row] = []
        for variable in self.variables:
            rows += self._group_rows(variable)
        bodies = self._bodies(rows, len(header[0].cells))
        return TablePart(header, bodies, notes=list(self._group_notes()), spanners=spanners)

    def _groups_title(self, variable: str) -> str:
        name = self.presentation.labels.name(variable)
        if self.groups.derived and not (self.groups.ranges or self.groups.members):
            return spans("Grouped by ", name)
        return name

    def _group_names(self) -> list[str]:
        """Name each group by its level or, for a condition on a variable, by that one's values."""
        labels = self.presentation.labels
        factor = Factor(self.groups.variable or "")
        if not self.groups.derived:
            return [labels.level(factor, level) for level in self.groups.levels]
        if self.groups.ranges:
            return [self._range(*ends) for ends in self.groups.ranges]
        if self.groups.members:
            return [
                listed(labels.level(factor, level) for level in side)
                for side in self.groups.members
            ]
        return list(self.groups.levels)

    def _range(self, lowest: float, highest: float) -> str:
        cells = self.presentation.numbers.as_given([lowest, highest])
        return " to ".join(dict.fromkeys(cell.text for cell in cells))

    def _size(self, size: float) -> Cell:
        count = self._count(size).text
        unit = size_unit(self.totals)
        if unit is None:
            return Cell(spans("(", self.presentation.style.word("n"), f" = {count})"))
        return Cell(f"({count} {unit})" if size == 1 else f"({count} {unit}s)")

    def _group_rows(self, variable: Described) -> Iterator[Row]:
        """Yield the variable's row, and a row for each of its levels."""
        name = self._name(variable)
        contents, cells = self._group_cells(variable)
        if contents:
            name = spans(name, ", ", self.presentation.style.word(contents))
        last_cells = []
        if self._has_missing:
            last_cells.append(self._count(variable.missing))
        if self._has_smd:
            last_cells += self.presentation.numbers.cells([variable.smd], "criterion")
        yield Row([Cell(name), *cells, *last_cells])

        for label, summaries in self._levels(variable):
            cells = [self._count_and_percent(summary) for summary in summaries]
            yield Row([Cell(label), *cells, *_blanks(last_cells)], indent=True)

    def _group_cells(self, variable: Described) -> tuple[str | None, list[Cell]]:
        """Return the words for what a variable's cells hold, and its cell for each group."""
        if variable.kind is Kind.IDENTIFIER:
            return None, _blanks(self.groups.sizes)
        if variable.kind is Kind.FACTOR:
            return "n (%)", _blanks(self.groups.sizes)
        summaries = variable.summaries[None]
        if variable.kind is Kind.BINARY:
            return "n (%)", [self._count_and_percent(summary) for summary in summaries]
        if variable.name in self.medians:
            return "median (IQR)", [self._median_and_iqr(variable, group) for group in summaries]
        return "mean (SD)", [self._mean_and_sd(variable, group) for group in summaries]

    def _count_and_percent(self, summary: Summary) -> Cell:
        if math.isnan(summary.share):
            return DASH
        percent = self.presentation.numbers.text(100 * summary.share, 1)
        return Cell(f"{self._count(summary.cases).text} ({percent})", summary.cases)

    def _mean_and_sd(self, variable: Described, summary: Summary) -> Cell:
        if summary.n == 0:
            return DASH
        texts = self._texts(variable, summary)
        return Cell(f"{texts['mean']} ({texts['sd']})", summary.mean)

    def _median_and_iqr(self, variable: Described, summary: Summary) -> Cell:
        if summary.n == 0:
            return DASH
        texts = self._texts(variable, summary)
        quartiles = self.presentation.interval(texts["q1"], texts["q3"])
        if quartiles[0] not in "([":
            quartiles = f"({quartiles})"
        return Cell(f"{texts['median']} {quartiles}", summary.median)

    def _group_notes(self) -> Iterator[str]:
        in_percent = (Kind.BINARY, Kind.FACTOR)
        if any(variable.missing and variable.kind in in_percent for variable in self.variables):
            yield "Percentages are of the known values."
        total, *sizes = self.groups.sizes
        ungrouped = total - sum(sizes)
        if self.groups.levels and ungrouped > _ROUNDING:
            yield f"“All” includes {counted(ungrouped, 'observation')} whose group is missing."
        if not self._has_smd:
            return
        if len(self.groups.levels) == 2:
            between = "the second group less the first"
        else:
            between = "as the mean of its absolute value over the pairs of groups"
        yield f"SMD is the standardised mean difference, {between}."
        if self._has_factor:
            yield "For a factor it is Yang and Dalton's distance, which has no sign."

    # Both layouts

    @property
    def _has_missing(self) -> bool:
        return any(variable.missing for variable in self.variables)

    @property
    def _has_factor(self) -> bool:
        return any(variable.kind is Kind.FACTOR for variable in self.variables)

    @property
    def _has_smd(self) -> bool:
        return len(self.groups.levels) > 1 and bool(self.variables)

    def _name(self, variable: Described) -> str:
        name = self.presentation.labels.name(variable.name)
        if variable.kind is Kind.IDENTIFIER:
            return spans(name, f" ({counted(variable.distinct, 'distinct value')})")
        return name

    def _levels(self, variable: Described) -> Iterator[tuple[str, Sequence[Summary]]]:
        """Yield the label and the summaries of each level, if the variable is a factor."""
        for level, summaries in variable.summaries.items():
            if level is not None:
                yield self.presentation.labels.level(Factor(variable.name), level), summaries

    def _count(self, count: float) -> Cell:
        return self.presentation.numbers.cells([count], "count")[0]

    def _texts(self, variable: Described, summary: Summary) -> dict[str, str]:
        """Write each statistic with the decimals that suit the variable's spread, unless whole."""
        numbers = self.presentation.numbers
        overall = variable.summaries[None][0]
        decimals = numbers.for_spread(overall.sd if overall.sd > 0 else abs(overall.mean))
        whole = _whole_statistics(variable)
        is_year = variable.is_whole and overall.min >= _FIRST_YEAR and overall.max <= _LAST_YEAR
        texts = {}
        for name in _TITLES:
            text = numbers.text(getattr(summary, name), 0 if name in whole else decimals)
            texts[name] = numbers.ungrouped(text, 0) if is_year else text
        return texts


def _whole_statistics(variable: Described) -> Collection[str]:
    """Return the statistics to write with no decimals: those that are whole in every group."""
    if not variable.is_whole:
        return ()
    for summary in variable.summaries[None]:
        if any(quartile % 1 > 0 for quartile in (summary.q1, summary.median, summary.q3)):
            return ("min", "max")
    return ("min", "q1", "median", "q3", "max")


def _blanks(columns: Collection[object]) -> list[Cell]:
    """Return an empty cell for each of these columns."""
    return [BLANK] * len(columns)
