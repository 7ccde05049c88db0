"""The table with a test of each term: an analysis of variance, for least squares."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from smreport.compose.wording.corrections import correction_notes
from smreport.compose.wording.presentation import Frame, Presentation, heading
from smreport.compose.wording.wald_tests import (
    df_text,
    fit_cautions,
    gap_notes,
    model_notes,
    p_cell,
)
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import Advice, join, spans
from smreport.estimates.wald import WaldTest
from smreport.findings.anova import TermTest, TermTests

_KINDS = {
    2: "Type II Wald tests: each term after all the others, except any that contain it.",
    3: "Type III Wald tests: each term after all the others, with equal weight for the levels of "
    "any factor that it interacts with.",
}


def _symbol(test: WaldTest) -> str:
    return "F" if test.is_f else "χ²"


@dataclass(frozen=True)
class AnovaTable:
    """A row for each term and, for least squares, one for the residuals."""

    results: TermTests
    presentation: Presentation

    def build(self, frame: Frame) -> TablePart:
        terms = self.results.terms
        columns = self._columns()
        rows = []
        title = ""
        for term, *cells in zip(terms, *columns.values(), strict=False):  # the residuals come last
            if term.title != title:
                title = term.title
                rows.append(heading(title))
            rows.append(Row(cells, indent=bool(title)))
        if self.results.residual_sum_sq is not None:
            rows.append(self._residual_row(columns))

        notes = list(self._explanations()) if frame.auto_notes else []
        notes += gap_notes((self._name(term), term.gap) for term in terms)
        notes += fit_cautions(self.results.fit, self.presentation, frame)
        notes += correction_notes((term.test.method for term in terms), "Tests")
        return frame.around(TablePart([self.presentation.words(*columns)], [rows], notes=notes))

    @cached_property
    def _sound_tests(self) -> list[WaldTest]:
        return [term.test for term in self.results.terms if not math.isnan(term.test.p_value)]

    @cached_property
    def _shows_both_df(self) -> bool:
        """Whether each F needs its second df, or the residual row has it for them all."""
        if self.presentation.style.both_df or self.results.residual_sum_sq is None:
            return True
        return any(test.df_resid != self.results.fit.df_resid for test in self._sound_tests)

    def _name(self, term: TermTest) -> str:
        labels = self.presentation.labels
        return labels.get(term.name) or labels.interaction(term.factors)

    def _df_cell(self, test: WaldTest) -> Cell:
        if not test.df:
            return DASH
        numbers = self.presentation.numbers
        if self._shows_both_df and any(each.is_f for each in self._sound_tests):
            text = df_text([test.df, test.df_resid], numbers)
            return Cell(text)
        return numbers.cells([test.df], "count")[0]

    def _columns(self) -> dict[str, list[Cell]]:
        """Return each column's cells by its title. The sums of squares end with the residuals'."""
        numbers = self.presentation.numbers
        terms = self.results.terms
        tests = [term.test for term in terms]
        residual = self.results.residual_sum_sq
        columns = {"Term": [Cell(self._name(term)) for term in terms]}
        if residual is not None:
            sums = [*(term.sum_sq for term in terms), residual]
            columns["Sum of squares"] = numbers.cells(sums, "units")
        symbols = set(map(_symbol, self._sound_tests))
        if len(symbols) > 1:
            columns["Test"] = [Cell(self.presentation.style.word(_symbol(test))) for test in tests]
        columns["df"] = [self._df_cell(test) for test in tests]
        statistic = symbols.pop() if len(symbols) == 1 else "Statistic"
        columns[statistic] = numbers.cells([test.statistic for test in tests], "criterion")
        columns["p"] = [p_cell(t.test.p_value, t.test.method, t.gap, numbers) for t in terms]
        if residual is not None:
            columns["Partial η²"] = numbers.cells([t.partial_eta2 for t in terms], "unitless")
        return columns

    def _residual_row(self, columns: dict[str, list[Cell]]) -> Row:
        cells = dict.fromkeys(columns, BLANK)
        cells["Term"] = Cell(self.presentation.style.word("Residual"))
        cells["Sum of squares"] = columns["Sum of squares"][-1]
        (cells["df"],) = self.presentation.numbers.cells([self.results.fit.df_resid], "count")
        return Row(list(cells.values()))

    def _held_at_zero(self) -> Iterator[str]:
        """Yield the notes on the terms that are tested at one value of a numeric variable."""
        labels = self.presentation.labels
        clauses = []
        for term in self.results.terms:
            if term.at_zero:
                zeros = [spans(labels.variable(factor), " = 0") for factor in term.at_zero]
                clauses.append(spans(self._name(term), " where ", join(" and ", zeros)))
        if clauses:
            yield spans("These are tested at one point only: ", join("; ", clauses), ".")
            yield Advice("Centre a numeric variable to test at its mean, or use kind=2.")

    def _explanations(self) -> Iterator[str]:
        fit = self.results.fit
        yield _KINDS[self.results.kind]
        yield from self._held_at_zero()
        for term in self.results.terms:
            if term.tests_constant:
                yield spans(
                    "With no intercept, the test of ",
                    self._name(term),
                    " is that its coefficients are all zero, not that they are equal.",
                )
                yield Advice("To compare its levels, fit an intercept or use kind=3.")
        if self.results.spans_outcomes:
            yield "Each test is of a term's coefficients for every outcome."
        yield from model_notes(fit, self.presentation)
        if self.results.residual_sum_sq is not None and fit.errors.robust_to:
            yield "The tests use those errors, and so are not ratios of the mean squares."
