"""The table of a user's hypotheses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smreport.compose.wording.corrections import correction_notes
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.compose.wording.wald_tests import (
    df_text,
    fit_cautions,
    gap_notes,
    model_notes,
    p_cell,
)
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import Advice, join, spans
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.findings.hypotheses import HypothesisTests, Tested
from smreport.formula.restrictions import Token

_SYMBOLS = {"+": " + ", "-": " − ", "*": " × ", "/": " / ", "=": " = ", ",": ", "}
_BEFORE_A_SIGN = {None, "(", *_SYMBOLS}
_ESTIMATE_COLUMNS = 3


def function_name(function: object) -> str:
    """Name a function that the user gave no name in a dict."""
    name = getattr(function, "__name__", "<lambda>")
    return "Function of the coefficients" if name == "<lambda>" else name


@dataclass(frozen=True)
class HypothesesTable:
    """A row for each hypothesis. The columns of estimates are left out if all are joint."""

    results: HypothesisTests
    presentation: Presentation

    def build(self, frame: Frame) -> TablePart:
        tests = self.results.tests
        titles = ["Hypothesis"]
        if self._has_estimates:
            estimate = "Ratio" if self.results.exponentiated else "Estimate"
            percent = self.presentation.numbers.format("{:g}% CI", 100 * self.results.level)
            titles += [estimate, "SE", percent]
        header = self.presentation.words(*titles, "Test", "Statistic", "p")
        notes = list(self._explanations()) if frame.auto_notes else []
        notes += gap_notes((self._name(test), test.gap) for test in tests)
        notes += fit_cautions(self.results.fit, self.presentation, frame)
        notes += correction_notes(test.method for test in tests)
        rows = [self._row(test) for test in tests]
        return frame.around(TablePart([header], [rows], notes=notes, prose=(len(titles),)))

    @property
    def _has_estimates(self) -> bool:
        return not all(test.is_joint for test in self.results.tests)

    def _coefficient(self, place: int) -> str:
        """Name a coefficient as a regression table does. Brackets keep a product in one piece."""
        labels = self.presentation.labels
        column = self.results.columns[place]
        title = self.results.full_names[place].removesuffix(column.name)
        name = labels.term(labels.with_levels(column)) or self.presentation.style.word("Intercept")
        name = spans(title, name)
        has_operator = any(symbol in name for symbol in (" + ", " − ", " × ", " / "))
        return spans("[", name, "]") if has_operator else name

    def _equation(self, tokens: Sequence[Token]) -> str:
        pieces = []
        previous: Token | None = None
        for token in tokens:
            if isinstance(token, int):
                pieces.append(self._coefficient(token))
            elif token in ("+", "-") and previous in _BEFORE_A_SIGN:
                pieces.append(_SYMBOLS[token].strip())
            else:
                number = token.replace(".", self.presentation.numbers.decimal)
                pieces.append(_SYMBOLS.get(token, number))
            previous = token
        if "=" not in tokens and "," not in tokens:
            pieces.append(" = 0")
        return spans(*pieces)

    def _written_out(self, test: Tested) -> str:
        functions = [part for part in test.hypothesis.parts if not isinstance(part, str)]
        return join(", ", [*map(self._equation, test.equations), *map(function_name, functions)])

    def _name(self, test: Tested) -> str:
        return test.hypothesis.name or self._written_out(test)

    def _row(self, test: Tested) -> Row:
        numbers = self.presentation.numbers
        cells = [Cell(self._name(test))]
        if self._has_estimates:
            cells += self._estimate_cells(test)
        cells.append(self._distribution_cell(test))
        cells += numbers.cells([test.statistic], "criterion")
        cells.append(p_cell(test.p_value, test.method, test.gap, numbers))
        return Row(cells)

    def _estimate_cells(self, test: Tested) -> list[Cell]:
        if test.is_joint:
            return [BLANK] * _ESTIMATE_COLUMNS
        numbers = self.presentation.numbers
        limits = test.lower, test.upper
        null = 1 if self.results.exponentiated else 0
        decimals = numbers.for_estimate(test.estimate, test.std_error, limits, null)
        cells = [
            numbers.cell(value, numbers.text(value, decimals))
            for value in (test.estimate, test.std_error)
        ]
        if math.isnan(test.lower):
            return [*cells, DASH]
        interval = self.presentation.interval(*(numbers.text(limit, decimals) for limit in limits))
        return [*cells, Cell(interval)]

    def _distribution_cell(self, test: Tested) -> Cell:
        """Name the statistic, with its degrees of freedom: "F(2, 28)"."""
        if math.isnan(test.p_value):
            return DASH
        if test.method.is_anderson_rubin and not test.is_joint:
            return Cell("Anderson–Rubin")
        has_df_resid = math.isfinite(test.df_resid)
        if test.is_joint:
            symbol = "F" if has_df_resid else "χ²"
            dfs = [test.df, test.df_resid]
        else:
            symbol = "t" if has_df_resid else "z"
            dfs = [test.df]
        df = df_text(dfs, self.presentation.numbers)
        return Cell(spans(self.presentation.style.word(symbol), f"({df})" if df else ""))

    def _explanations(self) -> Iterator[str]:
        tests = self.results.tests
        yield from model_notes(self.results.fit, self.presentation)
        if any(test.equations and not test.is_joint for test in tests):
            if self.results.exponentiated:
                yield "A ratio is the exponential of an equation's left side less its right."
            else:
                yield "An estimate is an equation's left side less its right."
        if self.results.exponentiated and self._has_estimates:
            yield "Standard errors of ratios are by the delta method; tests are of the log ratio."
        if any(len(test.equations) < len(test.hypothesis.parts) for test in tests):
            yield "A function of the coefficients is tested against zero, by the delta method."
        for test in tests:
            if test.hypothesis.name and test.equations:
                yield spans(test.hypothesis.name, ": ", self._written_out(test), ".")
        family = sum(not math.isnan(test.p_value) for test in tests)
        if self.results.p_adjust and family > 1:
            _, method = ADJUSTMENTS[self.results.p_adjust]
            note = f"The p-values are adjusted by the {method} method, for {family:,} tests"
            yield f"{note}; intervals are not." if self._has_estimates else f"{note}."
        if any(test.has_variance for test in tests):
            yield Advice(
                "A Wald test of a variance or a dispersion is rough, and does not hold at zero. "
                "For that test, pass the models with and without it to compare."
            )
