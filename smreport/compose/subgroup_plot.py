"""The forest plot of effects, with the numbers of each subgroup and the p for interaction."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from smreport.compose.profile_plots import Drawing, effect_axis_title
from smreport.compose.tables import grid
from smreport.compose.tables.effects import EffectsTable, contrast_text, effect_title, in_unit
from smreport.compose.wording.presentation import Presentation
from smreport.findings.contrasts import ContrastEffect, ContrastEffects
from smreport.formula.variables import Variable
from smreport.plots import subgroups
from smreport.plots.summaries import Interval


class _Line(NamedTuple):
    """A row that shows an `effect`, or else a title for the effects of the `variable`."""

    row: subgroups.Row
    variable: Variable
    effect: ContrastEffect | None = None


def _interval(effect: ContrastEffect, results: ContrastEffects) -> Interval | None:
    estimate, _, lower, upper = in_unit(effect.result, results.scale)
    return (estimate, lower, upper) if math.isfinite(estimate) else None


def _heading_names_subgroups(results: ContrastEffects) -> bool:
    """Say whether the rows differ only in one variable's value, which then needs no name."""
    if len(results.held) != 1:
        return False
    return len(results.effects) == len(results.variables) * len(results.held[0].values)


def _heading(results: ContrastEffects, presentation: Presentation) -> str:
    if _heading_names_subgroups(results):
        return f"Subgroup by {grid.variable_label(results.held[0].variable, presentation)}"
    return "Subgroup" if results.held else presentation.style.word("Variable")


def _lines(
    results: ContrastEffects, variable: Variable, presentation: Presentation
) -> Iterator[_Line]:
    """Yield a variable's rows. What they all share is said once, in a title above them."""
    effects = [effect for effect in results.effects if effect.contrast.variable is variable]
    contrasts = [contrast_text(each.contrast, results.scale, presentation) for each in effects]
    has_one_contrast = len(set(contrasts)) == 1
    title = grid.variable_label(variable, presentation)
    if has_one_contrast:
        title += f", {contrasts[0]}"
    if len(effects) == 1 and not results.held:
        yield _Line(subgroups.Row(title, _interval(effects[0], results)), variable, effects[0])
        return

    yield _Line(subgroups.Row(title), variable)
    for effect, contrast in zip(effects, contrasts, strict=True):
        names = []
        if effect.outcome is not None:
            outcome = grid.outcome_text(results.fit, effect.outcome, presentation)
            names.append(f"{presentation.labels.response(results.fit)} = {outcome}")
        for held, value in effect.cell.items():
            name = grid.value_text(held, value, presentation)
            if not _heading_names_subgroups(results):
                name = f"{grid.variable_label(held, presentation)} = {name}"
            names.append(name)
        if not has_one_contrast:
            names.append(contrast)
        row = subgroups.Row(", ".join(names), _interval(effect, results), is_indented=True)
        yield _Line(row, variable, effect)


def _counts_column(lines: Sequence[_Line], presentation: Presentation) -> subgroups.Column:
    counts = [line.effect.counts if line.effect else () for line in lines]
    cells = [grid.counts_cell(each, presentation.numbers).text for each in counts]
    return subgroups.Column("Events/N", cells)


def _estimates_column(lines: Sequence[_Line], table: EffectsTable) -> subgroups.Column:
    """Return each estimate with its interval, rounded as the table has them."""
    cells = []
    for line in lines:
        if line.effect is None:
            cells.append("")
            continue
        estimate, _, interval, _ = (cell.text for cell in table.result_cells(line.effect.result))
        if interval and not interval.endswith(("]", ")")):
            interval = f"({interval})"
        cells.append(f"{estimate} {interval}".strip())
    request = table.results.request
    level = grid.interval_title(request.level, table.presentation)
    if request.p_adjust == "tukey":
        level = f"Tukey's {level}"
    return subgroups.Column(f"{effect_title(table.results.scale)}\n({level})", cells)


def _interaction_columns(
    lines: Sequence[_Line], results: ContrastEffects, presentation: Presentation
) -> Iterator[subgroups.Column]:
    """Yield a column for each variable that was tested, with its p-values in the title rows."""
    for moderator in results.held:
        p_values = {
            each.variable: presentation.numbers.p_value(each.test.p_value)
            for each in results.interactions
            if each.test and each.moderator is moderator
        }
        if not p_values:
            continue
        symbol = presentation.style.word("p").removesuffix(" value")
        heading = f"{symbol} for\ninteraction"
        if len(results.held) > 1:
            heading += f"\nwith {grid.variable_label(moderator.variable, presentation)}"
        cells = ["" if line.effect else p_values.get(line.variable, "") for line in lines]
        yield subgroups.Column(heading, cells)


def forest_drawing(results: ContrastEffects, presentation: Presentation) -> Drawing:
    """Draw a row for each effect, under a title for its variable."""
    lines = [line for each in results.variables for line in _lines(results, each, presentation)]
    before = []
    if any(effect.counts for effect in results.effects):
        before.append(_counts_column(lines, presentation))
    after = [
        _estimates_column(lines, EffectsTable(results, presentation)),
        *_interaction_columns(lines, results, presentation),
    ]
    return partial(
        subgroups.forest_table,
        _heading(results, presentation),
        [line.row for line in lines],
        before,
        after,
        effect_axis_title(results, presentation),
        is_ratio=results.scale.is_ratio,
    )
