"""The table of tests between nested models."""

import math
from collections.abc import Iterator, Sequence

from smreport.comparison.nested import Kind, NestedTest
from smreport.comparison.ranking import Rankings
from smreport.compose.wording.corrections import correction_notes, mark
from smreport.compose.wording.notes import ROUGH, ROUGH_NOTE
from smreport.compose.wording.presentation import Presentation, has_value
from smreport.document.parts import Cell, Row, TablePart

MOST_TESTS = 30


def _shown_tests(rankings: Rankings) -> list[NestedTest]:
    """Return the tests. If they are too many, those of a top-ranked model are the first kept."""
    if len(rankings.tests) <= MOST_TESTS:
        return rankings.tests
    top_ranked = {ranking.order[0] for ranking in rankings.ranked if ranking.order}
    of_top_ranked = []
    others = []
    for test in rankings.tests:
        if test.reduced in top_ranked or test.full in top_ranked:
            of_top_ranked.append(test)
        else:
            others.append(test)
    return (of_top_ranked + others)[:MOST_TESTS]


def _is_rough(test: NestedTest) -> bool:
    return not test.reliable and not test.method.is_withheld


def _notes(shown: Sequence[NestedTest], total: int) -> Iterator[str]:
    yield "Each model is tested against its nearest extensions."
    if total > len(shown):
        yield f"Of {total:,} tests, {len(shown)} are shown, those of the top-ranked model first."
    if any(test.test is Kind.BOUNDARY for test in shown):
        yield (
            "A variance or an α of zero is on the boundary, so such a p-value is from an equal "
            "mixture of χ² laws on df and df − 1."
        )
    yield from correction_notes((test.method for test in shown), "Tests")
    if any(map(_is_rough, shown)):
        yield ROUGH_NOTE
    if any(math.isnan(test.statistic) and not test.method.is_withheld for test in shown):
        yield "A dash marks a robust covariance too singular for so many restrictions."


def _kind_cell(test: NestedTest) -> Cell:
    """Name the kind of test, marked if it is corrected or cannot be trusted."""
    if test.test is Kind.WALD and test.method.is_withheld:  # it has no distribution
        return Cell("Wald", mark=mark(test.method))
    doubt = ROUGH if _is_rough(test) else ""
    return Cell(test.test.value, mark=doubt + mark(test.method))


def _df_cell(test: NestedTest, presentation: Presentation) -> Cell:
    """Give the degrees of freedom: "2" for a χ² test, or "2 and 47" for an F test."""
    known = [df for df in (test.df, test.df_resid) if not math.isnan(df)]
    return Cell(" and ".join(presentation.numbers.format("{:,.10g}", round(df, 1)) for df in known))


def tests_table(rankings: Rankings, presentation: Presentation) -> TablePart:
    """Return the table with a row for each test of a model against one that extends it."""
    numbers = presentation.numbers
    tests = _shown_tests(rankings)
    columns = {
        "Reduced": [Cell(test.reduced) for test in tests],
        "Full": [Cell(test.full) for test in tests],
        "Test": [_kind_cell(test) for test in tests],
        "Statistic": numbers.cells([test.statistic for test in tests], "criterion"),
        "df": [_df_cell(test, presentation) for test in tests],
        "p": numbers.cells([test.p_value for test in tests], "p"),
    }
    delta_r2 = [test.delta_r2 for test in tests]
    if has_value(delta_r2):
        columns["ΔR²"] = numbers.cells(delta_r2, "unitless")
    header = presentation.words(*columns)
    rows = [Row(cells) for cells in zip(*columns.values(), strict=True)]
    notes = list(_notes(tests, len(rankings.tests)))
    return TablePart([header], [rows], "Tests of nested models", notes, prose=(1, 2))
