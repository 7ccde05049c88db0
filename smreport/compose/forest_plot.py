"""The forest plot of a regression table's slopes."""

from typing import Any

from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.lines import TermLine
from smreport.compose.wording.ratios import ratio_name
from smreport.errors import SmreportError
from smreport.plots import summaries

# For each model, an interval for each slope; None where it has no finite estimate.
type IntervalsByModel = dict[str, list[summaries.Interval | None]]


def _labelled_slopes(table: AlignedEstimates) -> list[tuple[str, TermLine]]:
    """Return the table's rows without the intercepts and the extra parameters."""
    equations = [equation for equation in table.equations if equation.role != "extras"]
    slopes = []
    for equation in equations:
        prefix = f"{equation.title}: " if len(equations) > 1 and equation.title else ""
        for line in equation.lines:
            is_basis = any(entry.is_basis for entry in line.estimates.values())
            if line.term.factors and not is_basis:
                slopes.append((prefix + table.presentation.labels.term(line.term), line))
    return slopes


def forest_plot(table: AlignedEstimates) -> Any:
    """Draw each slope with its interval, in a panel for each kind of estimate."""
    slopes = _labelled_slopes(table)
    if not slopes:
        raise SmreportError("The table has no slopes to plot. Keep at least one term.")
    panels: dict[tuple[str, bool], IntervalsByModel] = {}  # by title, and whether it is of ratios
    for model in table.grid.places:
        for row, (_, line) in enumerate(slopes):
            slope = line.estimates.get(model)
            if slope is None or slope.aliased or slope.diverging:
                continue
            kind = ratio_name(slope.ratio) if slope.ratio else table.plain_kind(model)
            title = f"{kind} ({100 * table.level:g}% CI)"
            panel = panels.setdefault((title, bool(slope.ratio)), {})
            intervals = panel.setdefault(model, [None] * len(slopes))
            intervals[row] = (slope.estimate, slope.lower, slope.upper)
    if not panels:
        raise SmreportError("No slope has a finite estimate to plot. See .notes.")
    return summaries.forest([label for label, _ in slopes], panels)
