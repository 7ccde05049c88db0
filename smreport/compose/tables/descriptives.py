"""The table of summary statistics: a column for each statistic, or for each group."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from smreport.compose.wording.presentation import Presentation
from smreport.descriptives.statistics import Described, Kind, Summary
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import spans
from smreport.errors import counted
from smreport.formula.terms import Factor

_TITLES = {"mean": "Mean", "sd": "SD", "min": "Min", "q1": "Q1", "median": "Median", "q3": "Q3"}
_TITLES |= {"max": "Max"}
_YEARS = 1000, 2500


class Groups(NamedTuple):
    """`sizes` start with that of all the rows."""

    variable: str | None
    levels: Sequence[str]
    sizes: Sequence[float]


@dataclass(frozen=True)
class Descriptives:
    variables: Sequence[Described]
    groups: Groups
    medians: Collection[str]
    is_weighted: bool
    presentation: Presentation

    def _format(self, variable: Described) -> Callable[[Summary, str], str]:
        """One number of decimals for all its statistics, less those that are whole."""
        numbers, own = self.presentation.numbers, variable.summaries[None]
        overall = own[0]
        decimals = numbers.for_spread(overall.sd if overall.sd > 0 else abs(overall.mean))
        is_year = variable.is_whole and _YEARS[0] <= overall.min and overall.max <= _YEARS[1]
        has_whole_quartiles = not any(v % 1 > 0 for s in own for v in (s.q1, s.median, s.q3))

        def text(summary: Summary, statistic: str) -> str:
            is_whole = statistic in ("min", "max") or (
                statistic not in ("mean", "sd") and has_whole_quartiles
            )
            found = numbers.text(
                getattr(summary, statistic), 0 if is_whole and variable.is_whole else decimals
            )
            return numbers.ungrouped(found, 0) if is_year else found

        return text

    def _count(self, count: float) -> Cell:
        return self.presentation.numbers.cells([count], "count")[0]

    def _percent(self, summary: Summary) -> str:
        return self.presentation.numbers.text(100 * summary.share, 1)

    def _name(self, variable: Described) -> str:
        name = self.presentation.labels.name(variable.name)
        if variable.kind is Kind.IDENTIFIER:
            return spans(name, f" ({counted(variable.distinct, 'distinct value')})")
        return name

    def _levels(self, variable: Described) -> Iterator[tuple[str, Sequence[Summary]]]:
        for level, summaries in variable.summaries.items():
            if level is not None:
                yield self.presentation.labels.level(Factor(variable.name), level), summaries

    @property
    def _has_missing(self) -> bool:
        return any(own[0].missing for v in self.variables for own in v.summaries.values())

    def _missing(self, variable: Described) -> list[Cell]:
        return [self._count(next(iter(variable.summaries.values()))[0].missing)] * self._has_missing

    def _statistics_row(self, variable: Described, statistics: Sequence[str]) -> Iterator[Row]:
        cells, numbers = [BLANK] * len(statistics), self.presentation.numbers
        if variable.kind in (Kind.AMOUNT, Kind.SWITCH):
            text, overall = self._format(variable), variable.summaries[None][0]
            cells = [
                numbers.cell(getattr(overall, name), text(overall, name)) for name in statistics
            ]
        n = self._count(sum(own[0].n for own in variable.summaries.values()))
        yield Row([Cell(self._name(variable)), n, *self._missing(variable), *cells])
        for label, (own, *_) in self._levels(variable):
            share = numbers.cell(own.share, numbers.text(own.share, numbers.digits))
            before = [Cell(label), self._count(own.n), *[BLANK] * self._has_missing]
            yield Row([*before, share, *cells[1:]], indent=True)

    def _by_statistic(self) -> TablePart:
        statistics = [name for name in _TITLES if self.medians or name not in ("q1", "q3")]
        titles = ["N", *["Missing"] * self._has_missing, *map(_TITLES.__getitem__, statistics)]
        rows = [row for own in self.variables for row in self._statistics_row(own, statistics)]
        has_levels = any(variable.kind is Kind.FACTOR for variable in self.variables)
        notes = ["The mean of a level is its share of the known values."] * has_levels
        return TablePart([self.presentation.words("Variable", *titles)], [rows], notes=notes)

    def _share(self, summary: Summary) -> Cell:
        if math.isnan(summary.share):
            return DASH
        return Cell(f"{self._count(summary.cases).text} ({self._percent(summary)})", summary.cases)

    def _centre(self, variable: Described) -> tuple[str, list[Cell]]:
        """What its cells hold, and those cells."""
        own, text = variable.summaries[None], self._format(variable)
        if variable.kind is Kind.SWITCH:
            return "n (%)", list(map(self._share, own))
        if variable.name not in self.medians:
            cells = (
                Cell(f"{text(s, 'mean')} ({text(s, 'sd')})", s.mean) if s.n else DASH for s in own
            )
            return "mean (SD)", list(cells)
        ranges = (self.presentation.interval(text(s, "q1"), text(s, "q3")) for s in own)
        return "median (IQR)", [
            Cell(f"{text(s, 'median')} {ends if ends[0] in '([' else f'({ends})'}", s.median)
            if s.n
            else DASH
            for s, ends in zip(own, ranges, strict=True)
        ]

    def _group_rows(self, variable: Described) -> Iterator[Row]:
        numbers, name = self.presentation.numbers, self._name(variable)
        held, cells = "n (%)", [BLANK] * len(self.groups.sizes)
        if variable.kind in (Kind.AMOUNT, Kind.SWITCH):
            held, cells = self._centre(variable)
        if variable.kind is not Kind.IDENTIFIER:
            name = spans(name, ", ", self.presentation.style.word(held))
        after = self._missing(variable)
        if len(self.groups.levels) > 1:
            after += numbers.cells([variable.smd], "criterion")
        yield Row([Cell(name), *cells, *after])
        for label, own in self._levels(variable):
            yield Row([Cell(label), *map(self._share, own), *[BLANK] * len(after)], indent=True)

    def _by_group(self) -> TablePart:
        presentation, (variable, levels, sizes) = self.presentation, self.groups
        word, labels = presentation.style.word, presentation.labels
        names = [word("All"), *(labels.level(Factor(variable or ""), own) for own in levels)]
        after = [
            Cell(word(t)) for t in ["Missing"] * self._has_missing + ["SMD"] * (len(levels) > 1)
        ]
        counts = [Cell(spans("(", word("n"), f" = {self._count(size).text})")) for size in sizes]
        header = [
            Row([Cell(word("Characteristic")), *map(Cell, names), *after]),
            Row([BLANK, *counts, *[BLANK] * len(after)]),
        ]
        title = [Cell(labels.name(variable), span=len(levels))] if variable else []
        spanners = [Row([BLANK, BLANK, *title, *[BLANK] * len(after)])] if title else []
        rows = [row for own in self.variables for row in self._group_rows(own)]
        return TablePart(header, [rows], notes=list(self._group_notes()), spanners=spanners)

    def _group_notes(self) -> Iterator[str]:
        _, levels, (everyone, *sizes) = self.groups
        if any(
            own[0].missing and own[0].share >= 0
            for v in self.variables
            for own in v.summaries.values()
        ):
            yield "Percentages are of the known values."
        if levels and (lacking := everyone - sum(sizes)) > 1e-9:
            yield f"“All” includes {counted(lacking, 'observation')} whose group is missing."
        if len(levels) > 1:
            between = "the second group less the first"
            if len(levels) > 2:
                between = "as the mean of its absolute value over the pairs of groups"
            yield f"SMD is the standardised mean difference, {between}."
            if any(variable.kind is Kind.FACTOR for variable in self.variables):
                yield "For a factor it is Yang and Dalton's distance, which has no sign."

    def build(self) -> TablePart:
        in_cells = self.groups.levels or self.presentation.style.summary_in_cells
        table = self._by_group() if in_cells else self._by_statistic()
        weighted = ["Statistics and shares are weighted; counts are not."] * self.is_weighted
        return replace(table, notes=[*weighted, *table.notes])
