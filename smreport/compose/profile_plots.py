"""The plots that follow one variable: adjusted means, and effects that trace a curve."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from smreport.compose.tables import grid
from smreport.compose.tables.effects import contrast_text, effect_title, in_unit
from smreport.compose.tables.means import mean_name
from smreport.compose.wording.presentation import Presentation
from smreport.findings.contrasts import ContrastEffects
from smreport.findings.effect_scales import Unit, predicts_probabilities
from smreport.findings.grid import Axis
from smreport.findings.means import AdjustedMeans
from smreport.formula.settings import Setting
from smreport.formula.variables import Variable
from smreport.model.fit import Fit
from smreport.numerics.arrays import floats
from smreport.plots import profiles
from smreport.plots.summaries import Interval

type Drawing = Callable[[], Any]  # it holds no fit, so it can be pickled

FEWEST_FOR_CURVE = 8  # values of a number; fewer are drawn as points


class _Point(NamedTuple):
    x: Any
    cell: Setting
    outcome: str | None
    interval: Interval


def _is_curve(axis: Axis) -> bool:
    return not axis.variable.levels and len(axis.values) >= FEWEST_FOR_CURVE


def _arranged(
    fit: Fit,
    points: Sequence[_Point],
    x_values: Sequence[Any],
    others: Sequence[Axis],
    presentation: Presentation,
) -> tuple[profiles.Panels, str]:
    """Return the panels and the legend's title.

    The first of the `others` that has a few values makes the lines, and the rest make the panels.
    A few outcomes make the lines if nothing else does.
    """
    few = range(2, profiles.MOST_LINES + 1)
    grouping = next((axis.variable for axis in others if len(axis.values) in few), None)
    outcomes_are_lines = grouping is None and len({point.outcome for point in points}) in few
    response = presentation.labels.response(fit)
    intervals: dict[tuple[str, str], dict[Any, Interval]] = defaultdict(dict)
    for x, cell, outcome, interval in points:
        settings = []
        line = ""
        for variable, *_ in others:
            value = grid.value_text(variable, cell[variable], presentation)
            if variable is grouping:
                line = value
            else:
                settings.append(f"{grid.variable_label(variable, presentation)} = {value}")
        if outcome is not None and outcomes_are_lines:
            line = grid.outcome_text(fit, outcome, presentation)
        elif outcome is not None:
            settings.insert(0, f"{response} = {grid.outcome_text(fit, outcome, presentation)}")
        intervals[", ".join(settings), line][x] = interval

    panels: dict[str, dict[str, profiles.Line]] = defaultdict(dict)
    for (title, line), by_x in intervals.items():
        panels[title][line] = profiles.Line(*floats([by_x[x] for x in x_values]).T)
    return dict(panels), grid.variable_label(grouping, presentation) if grouping else response


def _mean_title(results: AdjustedMeans, presentation: Presentation) -> str:
    """Name what is predicted, as in "Mean weight (95% CI)"."""
    fit = results.fit
    response = presentation.labels.response(fit)
    name = mean_name(results, presentation)
    if results.means[0].outcome is None:
        name += f" of {response}" if predicts_probabilities(fit) else f" {response}"
    return f"{name} ({grid.interval_title(results.request.level, presentation)})"


def _observed(results: AdjustedMeans, variable: Variable) -> profiles.Observed:
    """Return the data, with their responses if one curve is meant to pass through them."""
    fit = results.fit
    is_comparable = (
        len(results.axes) == 1
        and fit.has_response
        and not predicts_probabilities(fit)
        and not (fit.predictor and fit.predictor().shifts)
        and len(fit.observations.observed) == len(variable.values)
    )
    responses = fit.observations.observed if is_comparable else None
    return profiles.Observed.of(variable.values, responses)


def means_drawing(results: AdjustedMeans, presentation: Presentation) -> Drawing | None:
    """Draw the means along the first variable that has several values, if any has."""
    along = next((axis for axis in results.axes if len(axis.values) > 1), None)
    if along is None:
        return None
    variable = along.variable
    x_values = along.values if variable.levels else sorted(along.values)
    points = []
    for mean in results.means:
        interval = mean.estimate, mean.lower, mean.upper
        points.append(_Point(mean.cell[variable], mean.cell, mean.outcome, interval))
    others = [axis for axis in results.axes if axis is not along]
    panels, legend = _arranged(results.fit, points, x_values, others, presentation)
    x_title = grid.variable_label(variable, presentation)
    titles = profiles.Titles(x_title, _mean_title(results, presentation), legend)
    if _is_curve(along):
        observed = _observed(results, variable)
        return partial(profiles.curves, floats(x_values), panels, titles, observed)
    names = [grid.value_text(variable, value, presentation) for value in x_values]
    places = np.arange(len(names)) if variable.levels else x_values
    return partial(profiles.by_level, floats(places), names, panels, titles)


def effect_axis_title(results: ContrastEffects, presentation: Presentation) -> str:
    """Name the effects, as in "Odds ratio" or "Difference in wage (%)"."""
    scale = results.scale
    match scale.unit:
        case Unit.RATIO:
            return effect_title(scale)
        case Unit.POINTS:
            return "Difference in percentage points"
        case Unit.LINK:
            return "Difference in the linear predictor"
        case Unit.PERCENT:
            return f"Difference in {presentation.labels.variable(scale.response)} (%)"
        case Unit.RESPONSE:
            return f"Difference in {presentation.labels.variable(scale.response)}"


def _effect_curves(
    results: ContrastEffects,
    variable: Variable,
    points: Sequence[_Point],
    comparison: str,
    presentation: Presentation,
    reference: float | None = None,
) -> Drawing:
    x_values = sorted({point.x for point in points})
    others = [axis for axis in results.held if axis.variable is not variable]
    panels, legend = _arranged(results.fit, points, x_values, others, presentation)
    interval = grid.interval_title(results.request.level, presentation)
    titles = profiles.Titles(
        x=grid.variable_label(variable, presentation),
        y=f"{effect_axis_title(results, presentation)} {comparison} ({interval})",
        legend=legend,
        is_ratio=results.scale.is_ratio,
        no_effect=1 if results.scale.is_ratio else 0,
    )
    observed = profiles.Observed.of(variable.values)
    return partial(profiles.curves, floats(x_values), panels, titles, observed, reference)


def _against_reference(results: ContrastEffects, presentation: Presentation) -> Drawing:
    """Draw each value of a number against the reference, where the band closes to a point."""
    variable, _, reference, _ = results.effects[0].contrast
    null = 1 if results.scale.is_ratio else 0
    points = []
    for contrast, cell, outcome, result, _ in results.effects:
        estimate, _, lower, upper = in_unit(result, results.scale)
        points.append(_Point(contrast.value, cell, outcome, (estimate, lower, upper)))
        points.append(_Point(reference, cell, outcome, (null, null, null)))
    comparison = f"vs {grid.value_text(variable, reference, presentation)}"
    return _effect_curves(results, variable, points, comparison, presentation, reference)


def _along_moderator(results: ContrastEffects, along: Axis, presentation: Presentation) -> Drawing:
    """Draw one effect as it changes with a number."""
    points = []
    for _, cell, outcome, result, _ in results.effects:
        estimate, _, lower, upper = in_unit(result, results.scale)
        points.append(_Point(cell[along.variable], cell, outcome, (estimate, lower, upper)))
    contrast = results.effects[0].contrast
    label = grid.variable_label(contrast.variable, presentation)
    comparison = f"per unit of {label}"
    if not contrast.is_slope:
        comparison = f"for {label}, {contrast_text(contrast, results.scale, presentation)}"
    return _effect_curves(results, along.variable, points, comparison, presentation)


def effect_curve_drawing(results: ContrastEffects, presentation: Presentation) -> Drawing | None:
    """Draw the effects as a curve, if they are one variable's at many values of a number."""
    contrasts = {effect.contrast for effect in results.effects}
    if results.is_against_reference and len(contrasts) + 1 >= FEWEST_FOR_CURVE:
        return _against_reference(results, presentation)
    along = next(filter(_is_curve, results.held), None)
    if along is not None and len(contrasts) == 1:
        return _along_moderator(results, along, presentation)
    return None
