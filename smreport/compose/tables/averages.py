"""The table of coefficients averaged over a set of models."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from smreport.compose.tables.candidates import WEIGHT_DECIMALS
from smreport.compose.wording.presentation import Presentation, heading
from smreport.compose.wording.ratios import ratio_name
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.findings.model_average import AveragedEntry, AveragedRow
from smreport.formula.terms import Column


@dataclass(frozen=True)
class AveragesTable:
    """Averages with their standard errors or, if they are ratios, with their intervals."""

    averages: Sequence[AveragedRow]
    inclusion: Mapping[Column, float]  # of the term of each column that was searched
    level: float
    presentation: Presentation

    def build(self) -> TablePart:
        rows = []
        for title, averages in self._equations.items():
            if len(self._equations) > 1:
                rows.append(heading(self._equation_heading(title)))
            rows += map(self._row, averages)
        spanner = [BLANK, BLANK, Cell("Over all models", span=2), Cell("Where included", span=2)]
        uncertainty = "SE"
        if self._has_ratios:
            uncertainty = self.presentation.numbers.format("{:g}% CI", 100 * self.level)
        titles = [self._shared_ratio or "Estimate", uncertainty]
        header = self.presentation.words("Term", "Inclusion", *titles, *titles)
        caption = "Model-averaged coefficients"
        return TablePart([header], [rows], caption, list(self._notes()), [Row(spanner)])

    @cached_property
    def _equations(self) -> dict[str, list[AveragedRow]]:
        """Each equation's averages in the formula's order, by the equation's title."""
        equations: dict[str, list[AveragedRow]] = {}
        for average in self.averages:
            equations.setdefault(average.coefficient.meaning.title, []).append(average)
        for averages in equations.values():
            averages.sort(key=lambda average: average.coefficient.column.position)
        return equations

    @cached_property
    def _has_ratios(self) -> bool:
        return any(average.ratio for average in self.averages)

    @cached_property
    def _shared_ratio(self) -> str | None:
        """The name of the ratio that every row is, if there is one."""
        first, *others = {average.ratio for average in self.averages}
        return ratio_name(first) if first and not others else None

    def _equation_heading(self, title: str) -> str:
        ratio = self._equations[title][0].ratio
        if ratio and not self._shared_ratio:
            return f"{title}: {ratio_name(ratio).lower()}s"
        return title

    def _row(self, average: AveragedRow) -> Row:
        labels = self.presentation.labels
        column = average.coefficient.column
        name = labels.term(labels.with_levels(column)) or self.presentation.style.word("Intercept")
        cells = [Cell(name), self._inclusion_cell(average)]
        for entry in (average.overall, average.conditional):
            if self._has_ratios:
                cells += self._with_interval(entry, is_ratio=bool(average.ratio))
            else:
                cells += self._with_error(entry)
        return Row(cells, indent=len(self._equations) > 1)

    def _inclusion_cell(self, average: AveragedRow) -> Cell:
        column = average.coefficient.column
        if column not in self.inclusion:
            return BLANK
        share = self.inclusion[column]
        numbers = self.presentation.numbers
        # Rounding first keeps a tiny share from being given more decimals.
        return numbers.cell(share, numbers.text(round(share, WEIGHT_DECIMALS), WEIGHT_DECIMALS))

    def _with_error(self, entry: AveragedEntry) -> list[Cell]:
        numbers = self.presentation.numbers
        values = entry.estimate, entry.std_error
        decimals = numbers.for_estimate(*values)
        return [numbers.cell(value, numbers.text(value, decimals)) for value in values]

    def _with_interval(self, entry: AveragedEntry, *, is_ratio: bool) -> list[Cell]:
        numbers = self.presentation.numbers
        limits = entry.lower, entry.upper
        decimals = numbers.for_estimate(entry.estimate, limits=limits, null=1 if is_ratio else 0)
        estimate = numbers.cell(entry.estimate, numbers.text(entry.estimate, decimals))
        if math.isnan(entry.std_error):
            return [estimate, DASH]
        interval = self.presentation.interval(*(numbers.text(limit, decimals) for limit in limits))
        return [estimate, Cell(interval, entry.estimate)]

    def _notes(self) -> Iterator[str]:
        yield "Inclusion is the summed weight of the models that have the term."
        if self._has_ratios:
            yield (
                "Ratios are averaged as logarithms. Over all models, a ratio is 1 where it is "
                "absent. Intervals include the spread between models."
            )
        else:
            yield (
                "Over all models, a coefficient is zero where it is absent. Standard errors "
                "include the spread between models."
            )
        orders = {len(average.coefficient.column.factors) for average in self.averages}
        if 1 in orders and max(orders) > 1:
            yield "A main effect means something else in the models that have its interaction."
