"""Δ, weights and evidence as table cells, and what they mean."""

from collections.abc import Mapping

from smreport.comparison.ranking import Standing
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import Cell
from smreport.errors import listed
from smreport.model import thresholds
from smreport.model.thresholds import Grade

CellsByModel = tuple[str, dict[str, Cell]]  # a heading, and a cell for each model that has one


def strength(grade: Grade) -> str:
    return grade.removesuffix(" evidence")


def _in_words(bands: thresholds.Bands) -> str:
    return listed(f"“{strength(name)}” from {floor:g}" for floor, name in bands)


DELTA = {"Δ": "A criterion's distance from the lowest in its comparable set."}
GRADES = {
    "Weight": "exp(−Δ/2), scaled to add up to 1 over the set.",
    "Evidence": f"Against the model and for the best, by rules of thumb. For AIC it is "
    f"{_in_words(thresholds.AIC_BANDS)}. For BIC and BIC′ it is {_in_words(thresholds.BIC_BANDS)}.",
    "Bayes factor": "exp(ΔBIC/2): roughly, the odds on the best model against this one.",
}


def factor_text(factor: float, presentation: Presentation) -> str:
    if factor >= 1e6:
        return ">" + presentation.numbers.text(1e6, 0)
    return presentation.numbers.text(factor, 1 if factor < 100 else 0)


def sided(grade: Grade, is_for: bool) -> str:
    return f"{strength(grade)} {'for' if is_for else 'against'}"


def _evidence(grade: Grade) -> Cell:
    text = grade.value if grade in (Grade.BEST, Grade.EQUAL) else sided(grade, False)
    return Cell(text, strong=grade is Grade.BEST)


def weight_cell(weight: float, presentation: Presentation) -> Cell:
    bound, numbers = "<" if weight < 0.001 else ">" if weight > 0.999 else "", presentation.numbers
    return numbers.cell(weight, bound + numbers.text(min(max(weight, 0.001), 0.999), 3))


def standing_lines(
    key: str, label: str, standings: Mapping[str, Standing], presentation: Presentation
) -> list[CellsByModel]:
    numbers = presentation.numbers
    deltas = numbers.cells([round(s.delta, 4) for s in standings.values()], "criterion")
    graded = {name: (s, s.evidence) for name, s in standings.items() if s.evidence}
    lines = {
        f"Δ{label}": dict(zip(standings, deltas, strict=True)),
        "Weight": {name: weight_cell(s.weight, presentation) for name, (s, _) in graded.items()},
        "Evidence": {name: _evidence(grade) for name, (_, grade) in graded.items()},
        "Bayes factor": {
            name: numbers.cell(s.bayes_factor, factor_text(s.bayes_factor, presentation))
            for name, (s, _) in graded.items()
            if key == "bic"
        },
    }
    return [(title, cells) for title, cells in lines.items() if cells]
