"""What the tables of effects and of means share: the values that are set, and the notes on them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from smreport.compose.wording.corrections import mark
from smreport.compose.wording.presentation import Presentation
from smreport.document.numbers import Numbers
from smreport.document.parts import BLANK, DASH, Cell
from smreport.document.text import join, spans
from smreport.errors import listed
from smreport.estimates.wald import Method
from smreport.findings.crude import Count
from smreport.findings.grid import Axis, Extrapolation, Origin
from smreport.formula.terms import Factor, level_label
from smreport.formula.variables import Variable
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit

NOT_IDENTIFIED = "not identified"
_WIDEST = 100  # standard errors in an interval
_FIGURES = 4  # of a number that a variable is set to, unless it takes more to tell two apart


def variable_label(variable: Variable, presentation: Presentation) -> str:
    labels = presentation.labels
    if variable.factor.part and not variable.factor.is_categorical:
        return labels.name(variable.name)
    return labels.variable(variable.factor)


def number_text(value: float, numbers: Numbers, figures: int = _FIGURES) -> str:
    """Write a number that a variable is set to, with no more digits than it needs."""
    if value == 0:
        return "0"
    decimals = max(figures - 1 - math.floor(math.log10(abs(value))), 0)
    while decimals and round(value, decimals - 1) == round(value, decimals):
        decimals -= 1
    return numbers.ungrouped(numbers.text(value, decimals), abs(value))


def value_text(variable: Variable, value: Any, presentation: Presentation) -> str:
    """Write a level as the user names it, or a number."""
    if value in variable.levels:
        return presentation.labels.level(variable.factor, level_label(value))
    # The data's own spread says how many figures matter: 2019.5 is not 2020.
    figures = _FIGURES
    spread = float(variable.values[:1000].std())
    if abs(value) > spread > 0:
        figures += math.floor(math.log10(abs(value) / spread))
    return number_text(value, presentation.numbers, figures)


def outcome_text(fit: Fit, outcome: str, presentation: Presentation) -> str:
    return presentation.labels.level(Factor(fit.response, fit.response_is_code), outcome)


def without_repeats(rows: Sequence[Sequence[str]]) -> Iterator[list[Cell]]:
    """Yield each row's leading cells, blank as far as they repeat the row above."""
    previous: Sequence[str] = ()
    for texts in rows:
        repeated = 0
        while (
            repeated < min(len(previous), len(texts) - 1) and texts[repeated] == previous[repeated]
        ):
            repeated += 1
        yield [*[BLANK] * repeated, *map(Cell, texts[repeated:])]
        previous = texts


def counts_cell(counts: Sequence[Count], numbers: Numbers) -> Cell:
    """Write events over trials, as in "30/74", for a subgroup or for each of its two arms."""
    return Cell(" vs ".join("/".join(numbers.row(count, "count")) for count in counts))


def interval_title(level: float, presentation: Presentation) -> str:
    return presentation.numbers.format("{:g}% CI", 100 * level)


def estimate_cells(
    values: tuple[float, float, float, float],
    method: Method,
    presentation: Presentation,
    null: float = 0,
) -> list[Cell]:
    """Return the cells of an estimate, its standard error and its interval, from those numbers."""
    numbers = presentation.numbers
    estimate, std_error, lower, upper = values
    # An interval from the link's scale can be far wider than the standard error suggests.
    spread = std_error if upper - lower < _WIDEST * std_error else upper - lower
    decimals = numbers.for_estimate(estimate, spread, (lower, upper), null)
    interval = DASH
    if not math.isnan(lower):
        limits = numbers.text(lower, decimals), numbers.text(upper, decimals)
        interval = Cell(presentation.interval(*limits), estimate)
    return [
        numbers.cell(estimate, numbers.text(estimate, decimals), mark(method)),
        numbers.cell(std_error, numbers.text(std_error, decimals)),
        interval,
    ]


def averaging_notes(fit: Fit, *, balanced: bool, of_response: bool) -> Iterator[str]:
    """Say what the other variables are held at."""
    if balanced:
        yield "The other factors' levels are weighted equally, with numbers at their means."
    elif fit.observations.weights is None:
        yield "The other variables are as observed, and are averaged over."
    else:
        yield "The other variables are as observed, and are averaged over with the fit's weights."
    if not (of_response and fit.predictor):
        return
    for shift in fit.predictor().shifts:
        if balanced:
            yield f"The {shift} is at its mean."
        else:
            yield f"Each observation keeps its own {shift}."
    if fit.find(Variances):
        yield "Predictions use the fixed effects only."


def grid_notes(axes: Sequence[Axis], presentation: Presentation) -> Iterator[str]:
    """Say which numbers the user did not choose."""
    spread = [axis.variable for axis in axes if axis.origin is Origin.SPREAD]
    if spread:
        names = join(" and ", [variable_label(variable, presentation) for variable in spread])
        yield spans("The values of ", names, " are the mean and one SD either side.")


def held_term_notes(variables: Sequence[Variable], presentation: Presentation) -> Iterator[str]:
    """Name the terms, such as lags, that stay as they were when their variable is changed."""
    for variable in variables:
        for code in variable.codes_held:
            term = presentation.labels.variable(variable.fitted.first(code))
            name = variable_label(variable, presentation)
            yield spans(
                "The term ", term, " does not change with ", name, ", as it uses other rows."
            )


def extrapolation_notes(
    extrapolations: Sequence[Extrapolation], presentation: Presentation
) -> Iterator[str]:
    """Name the values that lie outside the data."""
    for variable, values, *limits in extrapolations:
        outside = listed(value_text(variable, value, presentation) for value in values)
        lowest, highest = (value_text(variable, limit, presentation) for limit in limits)
        yield spans(
            "Estimates at ",
            variable_label(variable, presentation),
            f" = {outside} extrapolate outside the data, which run from {lowest} to {highest}.",
        )
