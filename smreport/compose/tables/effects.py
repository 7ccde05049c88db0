"""The table of effects, with the tests of whether they differ between subgroups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smreport.compose.tables import grid
from smreport.compose.wording.corrections import correction_notes, mark
from smreport.compose.wording.notes import SEPARATED, cautions, failures
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.compose.wording.ratios import ratio_name
from smreport.compose.wording.wald_tests import df_text, model_notes
from smreport.document.parts import BLANK, DASH, Cell, Row, TablePart
from smreport.document.text import Advice, join, spans
from smreport.estimates.margins import Contrast
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.findings.contrasts import ContrastEffect, ContrastEffects, Interaction, Result
from smreport.findings.crude import Count
from smreport.findings.effect_scales import EffectScale, Unit
from smreport.formula.variables import Variable
from smreport.numerics.arrays import floats

_TITLES = {
    Unit.RESPONSE: "Difference",
    Unit.PERCENT: "Difference (%)",
    Unit.POINTS: "Difference (points)",
    Unit.LINK: "Difference",
}
_PERCENT_DECIMALS = 1
_MOST_TESTS_IN_NOTES = 3


def effect_title(scale: EffectScale) -> str:
    """Name what the effects are, as the title of a column or of an axis."""
    return ratio_name(scale.ratio) if scale.ratio else _TITLES[scale.unit]


def in_unit(result: Result, scale: EffectScale) -> tuple[float, float, float, float]:
    """Return an estimate, its error and its limits as they are printed, in points or per cent."""
    estimate, std_error, lower, upper = scale.multiplier * floats(
        [result.estimate, result.std_error, result.lower, result.upper]
    )
    if scale.unit is Unit.PERCENT:
        std_error *= 100 * np.exp(estimate)
        estimate, lower, upper = 100 * np.expm1([estimate, lower, upper])
    return float(estimate), float(std_error), float(lower), float(upper)


def contrast_text(contrast: Contrast, scale: EffectScale, presentation: Presentation) -> str:
    """Name a contrast, as in "M − L", "yes vs no" for a ratio, "per unit" or "+10"."""
    if contrast.is_slope:
        return "per unit"
    if contrast.step is not None:
        size = grid.number_text(contrast.step, presentation.numbers)
        return f"+{size}" if contrast.step > 0 else size
    ends = [
        grid.value_text(contrast.variable, value, presentation)
        for value in (contrast.value, contrast.baseline)
    ]
    return _comparison(ends, scale)


def _comparison(ends: Sequence[str], scale: EffectScale) -> str:
    has_dash = any("−" in end or "-" in end for end in ends)
    is_relative = scale.unit in (Unit.RATIO, Unit.PERCENT)
    return join(" vs " if is_relative or has_dash else " − ", ends)


class _Line(NamedTuple):
    """One row of the table. Only a variable's first has its `interactions`."""

    stubs: Sequence[str]
    result: Result
    counts: Sequence[Count] = ()
    interactions: Sequence[Interaction] = ()


@dataclass(frozen=True)
class EffectsTable:
    """A row for each effect, and a column of p-values for each variable that may moderate them."""

    results: ContrastEffects
    presentation: Presentation

    def build(self, frame: Frame) -> TablePart:
        results = self.results
        stubs = self._stub_titles()
        header = Row([*map(Cell, stubs), *self._titles()])
        lines = [line for variable in results.variables for line in self._lines(variable)]
        leading = grid.without_repeats([line.stubs for line in lines])
        rows = [
            Row([*cells, *self._numbers(line)]) for cells, line in zip(leading, lines, strict=True)
        ]
        notes = list(self._explanations()) if frame.auto_notes else []
        notes += grid.extrapolation_notes(results.extrapolations, self.presentation)
        notes += self._absorption_notes()
        changed = [*results.variables, *(axis.variable for axis in results.held)]
        notes += grid.held_term_notes(changed, self.presentation)
        on_fit = cautions if frame.auto_notes else failures
        notes += on_fit(results.fit, self.presentation.labels)
        methods = [line.result.method for line in lines]
        methods += [each.test.method for each in results.interactions if each.test]
        notes += correction_notes(methods)
        prose = tuple(range(1, len(stubs)))
        return frame.around(TablePart([header], [rows], notes=notes, prose=prose, stubs=len(stubs)))

    @cached_property
    def _has_counts(self) -> bool:
        return any(effect.counts for effect in self.results.effects)

    @cached_property
    def _has_errors(self) -> bool:
        """A ratio's interval is not symmetric, so a standard error beside it would mislead."""
        is_relative = self.results.scale.unit in (Unit.RATIO, Unit.PERCENT)
        return "std_error" in self.presentation.style.statistic and not is_relative

    @cached_property
    def _moderators(self) -> list[Variable]:
        tested = (each.moderator.variable for each in self.results.interactions if each.test)
        return list(dict.fromkeys(tested))

    def _label(self, variable: Variable) -> str:
        return grid.variable_label(variable, self.presentation)

    def _stub_titles(self) -> list[str]:
        word = self.presentation.style.word
        titles = [word("Variable")]
        if self.results.effects[0].outcome is not None:
            titles.append(self.presentation.labels.response(self.results.fit))
        titles += [self._label(axis.variable) for axis in self.results.held]
        return [*titles, word("Contrast")]

    def _titles(self) -> list[Cell]:
        titles = ["Events/N"] if self._has_counts else []
        titles.append(effect_title(self.results.scale))
        if self._has_errors:
            titles.append("SE")
        titles += [grid.interval_title(self.results.request.level, self.presentation), "p"]
        cells = list(self.presentation.words(*titles).cells)
        for moderator in self._moderators:
            title = spans(self.presentation.style.word("p"), " for interaction")
            if len(self.results.held) > 1:
                title = spans(title, " with ", self._label(moderator))
            cells.append(Cell(title))
        return cells

    def _stubs(self, effect: ContrastEffect) -> list[str]:
        texts = [self._label(effect.contrast.variable)]
        if effect.outcome is not None:
            texts.append(grid.outcome_text(self.results.fit, effect.outcome, self.presentation))
        texts += [grid.value_text(*pair, self.presentation) for pair in effect.cell.items()]
        return [*texts, contrast_text(effect.contrast, self.results.scale, self.presentation)]

    def _lines(self, variable: Variable) -> list[_Line]:
        effects = [each for each in self.results.effects if each.contrast.variable is variable]
        interactions = [each for each in self.results.interactions if each.variable is variable]
        lines = [_Line(self._stubs(effect), effect.result, effect.counts) for effect in effects]
        lines[0] = lines[0]._replace(interactions=interactions)
        for interaction in interactions:
            if interaction.difference and not lines[0].result.is_fixed:
                stubs = [
                    later if later == earlier else _comparison([later, earlier], self.results.scale)
                    for earlier, later in zip(lines[0].stubs, lines[1].stubs, strict=True)
                ]
                lines.append(_Line(stubs, interaction.difference))
        return lines

    def _numbers(self, line: _Line) -> list[Cell]:
        cells = []
        if self._has_counts:
            cells.append(grid.counts_cell(line.counts, self.presentation.numbers))
        estimate, std_error, *rest = self.result_cells(line.result)
        cells += [estimate, std_error, *rest] if self._has_errors else [estimate, *rest]
        by_moderator = {each.moderator.variable: each for each in line.interactions}
        for moderator in self._moderators:
            cells.append(self._interaction_cell(by_moderator.get(moderator)))
        return cells

    def result_cells(self, result: Result) -> list[Cell]:
        """Return the cells of the estimate, its standard error, its interval and its p-value."""
        scale = self.results.scale
        if result.diverging:
            return [Cell("not finite", mark=SEPARATED), BLANK, BLANK, BLANK]
        if math.isnan(result.estimate):
            return [Cell(grid.NOT_IDENTIFIED), BLANK, BLANK, BLANK]
        if result.is_fixed:
            return [Cell(f"{result.estimate + 0.0:g} (fixed)"), BLANK, BLANK, BLANK]
        presentation = self.presentation
        numbers = presentation.numbers
        if scale.unit in (Unit.PERCENT, Unit.POINTS) and not numbers.is_fixed:
            rounding = replace(numbers, digits=_PERCENT_DECIMALS, flexible=True)
            presentation = replace(presentation, numbers=rounding)
        null = 1 if scale.is_ratio else 0
        cells = grid.estimate_cells(in_unit(result, scale), result.method, presentation, null)
        return [*cells, *numbers.cells([result.p_value], "p")]

    def _interaction_cell(self, interaction: Interaction | None) -> Cell:
        if interaction is None:
            return BLANK
        if interaction.test is None:
            return DASH
        (cell,) = self.presentation.numbers.cells([interaction.test.p_value], "p")
        return cell._replace(mark=mark(interaction.test.method))

    def _explanations(self) -> Iterator[str]:
        results = self.results
        yield from model_notes(results.fit, self.presentation)
        yield from self._scale_notes()
        if self._depends_on_other_variables():
            yield from grid.averaging_notes(
                results.fit,
                balanced=results.request.balanced,
                of_response=not results.scale.on_link,
            )
        yield from grid.grid_notes(results.held, self.presentation)
        if any(effect.result.is_fixed for effect in results.effects):
            yield "The model has no term for an effect that is marked as fixed."
        if self._has_counts:
            yield "Events/N are as observed, with no adjustment."
        yield from self._adjustment_notes()
        yield from self._interaction_notes()

    def _depends_on_other_variables(self) -> bool:
        """Say whether it matters what the variables that are not set are held at."""
        results = self.results
        held = [axis.variable for axis in results.held]
        interacts = any(variable.interacts_beyond(held) for variable in results.variables)
        return interacts or not results.scale.on_link

    def _absorption_notes(self) -> Iterator[str]:
        held = [axis.variable for axis in self.results.held]
        for variable in self.results.absorbed:
            opening = spans(
                "Beside the fixed effects or strata, ",
                self._label(variable),
                " has no term of its own",
            )
            if variable.interacts_beyond(held):
                yield spans(opening, ", so only differences between its effects are identified.")
                yield Advice(f"For {variable.name}, name what it interacts with in by= or at=.")
            else:
                yield spans(
                    opening,
                    ", so its effects are relative to that where the variables that it interacts "
                    "with are at zero or their reference.",
                )

    def _scale_notes(self) -> Iterator[str]:
        results = self.results
        scale = results.scale
        main = results.fit.parameters.main
        if scale.unit is Unit.POINTS:
            yield "Differences in probability are in percentage points."
        elif scale.unit is Unit.PERCENT:
            response = self.presentation.labels.variable(scale.response)
            yield spans("Differences are percentages of the geometric mean of ", response, ".")
        elif scale.unit is Unit.LINK:
            yield "Differences are in the linear predictor."
        elif scale.of_logs:
            yield "Ratios are of average predictions; tests and intervals are from their logs."
        if scale.on_link and results.fit.observations.outcome == "categorical":
            yield "A greater value means that higher categories are more likely."
        if scale.on_link and main and main.meaning.title:
            yield f"Effects are for the {main.meaning.title.lower()} equation only."
        contrasts = {effect.contrast for effect in results.effects}
        is_curved = not scale.on_link or any(
            each.is_slope and each.variable.is_from_data for each in contrasts
        )
        if is_curved and any(contrast.is_slope for contrast in contrasts):
            yield "An effect per unit is from the average derivative."
        if any(contrast.step is not None for contrast in contrasts):
            yield "A step is added to the variable's value in each observation."

    def _adjustment_notes(self) -> Iterator[str]:
        results = self.results
        method = results.request.p_adjust
        tests = sum(effect.result.p_value >= 0 for effect in results.effects)
        if method == "tukey":
            contrasts = {effect.contrast for effect in results.effects}
            if len(contrasts) > len(results.variables):
                within = " in each subgroup" if results.held else ""
                yield (
                    "The p-values and intervals are adjusted by Tukey's method, for all the pairs "
                    f"of a variable's levels{within}."
                )
        elif method and tests > 1:
            _, name = ADJUSTMENTS[method]
            yield (
                f"The effects' p-values are adjusted by the {name} method, for {tests:,} tests; "
                "intervals are not."
            )

    def _interaction_notes(self) -> Iterator[str]:
        interactions = self.results.interactions
        absent = [self._pair(each) for each in interactions if not each.is_in_model]
        if absent:
            consequence = "so any difference between subgroups comes from its link alone"
            if all(each.test is None for each in interactions if not each.is_in_model):
                consequence = "so it makes the effect the same in each subgroup"
            yield spans("The model has no term for ", join(" or ", absent), f", {consequence}.")
        tested = [each for each in interactions if each.test and each.test.p_value >= 0]
        if tested:
            statistics = "."
            if len(tested) <= _MOST_TESTS_IN_NOTES:
                statistics = spans(": ", join("; ", map(self._statistic, tested)), ".")
            yield spans("Interaction is by a Wald test of equal effects on this scale", statistics)

    def _pair(self, interaction: Interaction) -> str:
        return join(" × ", map(self._label, (interaction.variable, interaction.moderator.variable)))

    def _statistic(self, interaction: Interaction) -> str:
        """Write a test as in "a × b, F(2, 48) = 4.19"."""
        test = interaction.test
        assert test
        numbers = self.presentation.numbers
        symbol = self.presentation.style.word("F" if test.is_f else "χ²")
        df = df_text([test.df, test.df_resid], numbers)
        value = numbers.one(test.statistic, "criterion")
        return spans(self._pair(interaction), ", ", symbol, f"({df}) = {value}")
