"""Δ, weights and evidence as table cells, and what they mean."""

import math
from collections.abc import Mapping

from smreport.comparison.ranking import Standing
from smreport.compose.presentation import Presentation
from smreport.core import thresholds
from smreport.core.thresholds import Grade
from smreport.document.parts import Cell
from smreport.errors import listed

CellsByModel = tuple[str, dict[str, Cell]]  # a heading, and a cell for each model that has one


def _in_words(bands: thresholds.Bands) -> str:
    return listed(f"“{name}” from {floor:g}" for floor, name in bands)


DEFINITIONS = {
    "Δ": "A criterion's distance from the lowest in its comparable set.",
    "Weight": "exp(−Δ/2), scaled to add up to 1 over the set.",
    "Evidence": f"Against the model and for the best, by rules of thumb. For AIC it is "
    f"{_in_words(thresholds.AIC_BANDS)}. For BIC and BIC′ it is {_in_words(thresholds.BIC_BANDS)}.",
    "Bayes factor": "exp(ΔBIC/2): roughly, the odds on the best model against this one.",
}


def factor_text(factor: float, presentation: Presentation) -> str:
    if factor >= 1e6:
        return ">" + presentation.numbers.text(1e6, 0)
    return presentation.numbers.text(factor, 1 if factor < 100 else 0)


def against_null(bic_prime: float) -> str | None:
    if math.isnan(bic_prime) or bic_prime == 0:
        return None
    side = "for" if bic_prime < 0 else "against"
    return f"{thresholds.grade(bic_prime, thresholds.BIC_BANDS)} {side}"


def _weight(weight: float, presentation: Presentation) -> Cell:
    bound = "<" if weight < 0.001 else ">" if weight > 0.999 else ""
    return presentation.numbers.cell(
        weight, bound + presentation.numbers.text(min(max(weight, 0.001), 0.999), 3)
    )


def standing_lines(
    label: str, standings: Mapping[str, Standing], presentation: Presentation
) -> list[CellsByModel]:
    own = standings.values()
    columns = {
        f"Δ{label}": presentation.numbers.cells([round(s.delta, 9) for s in own], "criterion"),
        "Weight": [_weight(s.weight, presentation) for s in own],
        "Evidence": [Cell(s.evidence.value, strong=s.evidence is Grade.BEST) for s in own],
    }
    if label == "BIC":
        factors = (s.bayes_factor for s in own)
        columns["Bayes factor"] = [
            presentation.numbers.cell(f, factor_text(f, presentation)) for f in factors
        ]
    return [(title, dict(zip(standings, cells, strict=True))) for title, cells in columns.items()]
