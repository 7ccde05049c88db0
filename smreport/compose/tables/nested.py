"""The table of tests between nested models."""

import math

from smreport.comparison.nested import Kind, NestedTest
from smreport.comparison.ranking import Rankings
from smreport.compose.wording.notes import ROUGH, ROUGH_NOTE
from smreport.compose.wording.presentation import Presentation, has_value
from smreport.document.parts import Cell, Row, TablePart

MOST_TESTS = 30


def _df(test: NestedTest, presentation: Presentation) -> Cell:
    counts = (count for count in (test.df, test.df_resid) if not math.isnan(count))
    return Cell(" and ".join(presentation.numbers.one(count, "count") for count in counts))


def tests_table(rankings: Rankings, presentation: Presentation) -> TablePart:
    tests, numbers = rankings.tests, presentation.numbers
    notes = ["Each model is tested against its nearest extensions."]
    if len(tests) > MOST_TESTS:
        notes.append(
            f"Of {len(tests):,} tests, {MOST_TESTS} are shown, those of the top-ranked model first."
        )
        best = {name for ranking in rankings.ranked for name in ranking.order[:1]}
        tests = sorted(tests, key=lambda test: not best & {test.reduced, test.full})[:MOST_TESTS]
    if any(test.test is Kind.BOUNDARY for test in tests):
        notes.append(
            "A variance or an α of zero is on the boundary, so such a p-value is from an equal "
            "mixture of χ² laws on df and df − 1."
        )
    if any(not test.reliable for test in tests):
        notes.append(ROUGH_NOTE)
    if any(math.isnan(test.statistic) for test in tests):
        notes.append("A dash marks a robust covariance too singular for so many restrictions.")
    columns = {
        "Reduced": [Cell(test.reduced) for test in tests],
        "Full": [Cell(test.full) for test in tests],
        "Test": [Cell(test.test.value, mark=ROUGH * (not test.reliable)) for test in tests],
        "Statistic": numbers.cells([test.statistic for test in tests], "criterion"),
        "df": [_df(test, presentation) for test in tests],
        "p": numbers.cells([test.p_value for test in tests], "p"),
    }
    if has_value(gains := [test.delta_r2 for test in tests]):
        columns["ΔR²"] = numbers.cells(gains, "unitless")
    rows = [Row(cells) for cells in zip(*columns.values(), strict=True)]
    return TablePart(
        [presentation.words(*columns)], [rows], "Tests of nested models", notes, prose=(1, 2)
    )
