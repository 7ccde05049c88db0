"""Δ, weights and evidence as table cells, and what they mean."""

from collections.abc import Mapping
from typing import NamedTuple

from smreport.comparison.ranking import Standing
from smreport.compose.wording.presentation import Presentation
from smreport.document.parts import Cell
from smreport.errors import listed
from smreport.model import thresholds
from smreport.model.thresholds import Grade

DELTA_DECIMALS = 4  # any more would show the optimisers' noise
_LARGEST_BAYES_FACTOR = 1e6  # that is printed in full


class CellsByModel(NamedTuple):
    """Holds a row or a column of a table: its title, and a cell for each model that has one."""

    title: str
    cells: dict[str, Cell]


def strength(grade: Grade) -> str:
    """Return a grade as an adjective: "strong" for "strong evidence"."""
    return grade.removesuffix(" evidence")


def _in_words(bands: thresholds.Bands) -> str:
    return listed(f"“{strength(grade)}” from {floor:g}" for floor, grade in bands)


# Entries for a report's definitions.
DELTA = {"Δ": "A criterion's distance from the lowest in its comparable set."}
GRADES = {
    "Weight": "exp(−Δ/2), scaled to add up to 1 over the set.",
    "Evidence": "Against the model and for the best, by rules of thumb. For AIC it is "
    f"{_in_words(thresholds.AIC_BANDS)}. For BIC and BIC′ it is {_in_words(thresholds.BIC_BANDS)}.",
    "Bayes factor": "exp(ΔBIC/2): roughly, the odds on the best model against this one.",
}


def factor_text(factor: float, presentation: Presentation) -> str:
    """Write a Bayes factor, with no more precision than so rough a number has."""
    if factor >= _LARGEST_BAYES_FACTOR:
        return ">" + presentation.numbers.text(_LARGEST_BAYES_FACTOR, 0)
    decimals = 1 if factor < 100 else 0
    return presentation.numbers.text(factor, decimals)


def sided(grade: Grade, is_for: bool) -> str:
    """Write a grade with its direction: "strong for" or "strong against"."""
    direction = "for" if is_for else "against"
    return f"{strength(grade)} {direction}"


def _evidence_cell(grade: Grade) -> Cell:
    if grade in (Grade.BEST, Grade.EQUAL):
        return Cell(grade.value, strong=grade is Grade.BEST)
    return Cell(sided(grade, is_for=False))


def weight_cell(weight: float, presentation: Presentation) -> Cell:
    """Return a cell for a model's weight, which is never rounded to 0 or to 1."""
    numbers = presentation.numbers
    if weight < 0.001:
        text = "<" + numbers.text(0.001, 3)
    elif weight > 0.999:
        text = ">" + numbers.text(0.999, 3)
    else:
        text = numbers.text(weight, 3)
    return numbers.cell(weight, text)


def delta_line(
    label: str, standings: Mapping[str, Standing], presentation: Presentation
) -> CellsByModel:
    """Return each model's distance from the lowest value of the criterion with this label."""
    deltas = {name: round(standing.delta, DELTA_DECIMALS) for name, standing in standings.items()}
    return CellsByModel(f"Δ{label}", presentation.cells_by_model(deltas, "criterion"))


def standing_lines(
    key: str, label: str, standings: Mapping[str, Standing], presentation: Presentation
) -> list[CellsByModel]:
    """Return one criterion's Δ and, where it is graded, its weights, evidence and Bayes factors."""
    weights = {}
    grades = {}
    bayes_factors = {}
    for name, standing in standings.items():
        if standing.evidence is None:
            continue
        weights[name] = weight_cell(standing.weight, presentation)
        grades[name] = _evidence_cell(standing.evidence)
        if key == "bic":
            text = factor_text(standing.bayes_factor, presentation)
            bayes_factors[name] = presentation.numbers.cell(standing.bayes_factor, text)
    lines = [
        delta_line(label, standings, presentation),
        CellsByModel("Weight", weights),
        CellsByModel("Evidence", grades),
        CellsByModel("Bayes factor", bayes_factors),
    ]
    return [line for line in lines if line.cells]
