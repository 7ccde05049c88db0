"""Each variable's effects, within subgroups if asked, and the tests of whether those differ."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from smreport.errors import OptionError, UnsupportedModelError, listed
from smreport.estimates.estimates import Estimates, stacked
from smreport.estimates.fitted_rows import mean_and_sd
from smreport.estimates.homogeneity import differences
from smreport.estimates.identification import is_absorbed, is_dropped
from smreport.estimates.inference import Inference, infer, wald_test
from smreport.estimates.margins import Contrast, Margins
from smreport.estimates.multiplicity import adjusted
from smreport.estimates.tukey import tukey
from smreport.estimates.wald import Method, WaldTest
from smreport.findings.crude import Count
from smreport.findings.effect_scales import EffectScale, ScaleChoice, effect_scale
from smreport.findings.grid import (
    Axis,
    Extrapolation,
    Grid,
    GridRequest,
    Origin,
    cells_of,
    check_size,
    curve_points,
    events_in,
    extrapolations,
    rows_needed,
    value_of,
)
from smreport.formula.settings import Setting
from smreport.formula.variables import Variable, variables_with_effects
from smreport.model.fit import Fit

type StepSize = float | Literal["sd"]


@dataclass(frozen=True, kw_only=True)
class EffectsRequest(GridRequest):
    """Adds which contrasts to take. The key None in `steps` or `references` is every variable's."""

    scale: ScaleChoice | None = None
    pairwise: bool = False
    p_adjust: str | None = None  # "tukey", or one of `ADJUSTMENTS`
    steps: Mapping[str | None, StepSize]
    references: Mapping[str | None, Any]


class Result(NamedTuple):
    """An estimate with its test and interval, as a ratio if the scale gives ratios."""

    estimate: float  # NaN if it is not identified, or not finite
    std_error: float
    df: float
    lower: float
    upper: float
    p_value: float
    method: Method
    diverging: bool
    is_fixed: bool  # the model has no term that could make it other than null


_UNIDENTIFIED = Result._make([*[math.nan] * 6, Method.OWN, False, False])


class ContrastEffect(NamedTuple):
    """One contrast in one cell. `counts` are at its value and its baseline, or of the cell."""

    contrast: Contrast
    cell: Setting
    outcome: str | None  # of a categorical response
    result: Result
    counts: Sequence[Count]


class Interaction(NamedTuple):
    """The test that a variable's effects are the same at every value of a `moderator`.

    It has no `test` if the model makes them so. `difference` is the second effect less the first,
    where there are just two: a difference in differences, or a ratio of ratios.
    """

    variable: Variable
    moderator: Axis
    test: WaldTest | None
    is_in_model: bool  # some term has both, so it is not only the link that makes them interact
    difference: Result | None = None


@dataclass(frozen=True)
class ContrastEffects:
    """The effects by variable, outcome, cell of the `held` axes, and then contrast."""

    fit: Fit
    request: EffectsRequest
    scale: EffectScale
    held: Sequence[Axis]
    effects: Sequence[ContrastEffect]
    interactions: Sequence[Interaction]
    extrapolations: Sequence[Extrapolation]
    absorbed: Sequence[Variable]  # by fixed effects or strata, so that their effects are relative

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(effect.contrast.variable for effect in self.effects))

    @property
    def is_against_reference(self) -> bool:
        """Say whether the effects are those of one number's values, against one of them."""
        variable, *others = self.variables
        return not (others or variable.levels) and bool(self.request.references)


def contrast_effects(fit: Fit, request: EffectsRequest) -> ContrastEffects:
    """Return the effects that were asked for, with a test of interaction for each held variable."""
    scale = effect_scale(fit, request.scale)
    margins = Margins(fit, "effects", on_link=scale.on_link, balanced=request.balanced)
    grid = Grid(margins, request)
    plan = _Plan(grid, request)
    cells = cells_of(plan.held, sum(map(len, plan.contrasts.values())))
    contrasts = [contrast for each in plan.contrasts.values() for contrast in each]
    by_cell = [
        dict(
            zip(
                contrasts,
                margins.effects(contrasts, cell, as_log_ratios=scale.of_logs),
                strict=True,
            )
        )
        for cell in cells
    ]

    absorbed = [variable for variable in plan.contrasts if is_absorbed(fit, variable)]
    effects: list[ContrastEffect] = []
    interactions: list[Interaction] = []
    for variable, changes in plan.contrasts.items():
        rows = [(contrast, cell) for cell in cells for contrast in changes]
        averages = [in_cell[contrast] for in_cell in by_cell for contrast in changes]
        diverging = [margins.diverges(contrast, cell) for contrast, cell in rows]
        by_outcome = margins.estimates(averages, diverging=diverging)
        is_open = variable in absorbed and variable.interacts_beyond(cells[0])
        lacks_rows = not fit.predictor and np.isnan(by_outcome[0].jacobian).any()
        if is_open or (lacks_rows and is_dropped(fit, variable)):
            effects += [ContrastEffect(*row, None, _UNIDENTIFIED, ()) for row in rows]
        elif lacks_rows:
            raise rows_needed(margins, variable, plan.held)
        else:
            effects += _effects(margins, rows, by_outcome, scale, request)
        if not lacks_rows:
            interactions += _interactions(variable, by_outcome, plan.held, scale, request.level)

    if request.p_adjust not in (None, "tukey"):
        effects = _with_adjusted_p_values(effects, str(request.p_adjust))
    beyond = extrapolations([*plan.compared, *plan.held])
    return ContrastEffects(fit, request, scale, plan.held, effects, interactions, beyond, absorbed)


def traced_effects(results: ContrastEffects) -> ContrastEffects:
    """Return effects against a reference at enough values for a smooth curve. Others are kept."""
    if not results.is_against_reference:
        return results
    request = replace(results.request, points=curve_points(results.held))
    return contrast_effects(results.fit, request)


class _Plan:
    """Works out which variables are held, and which contrasts each of the others has."""

    def __init__(self, grid: Grid, request: EffectsRequest) -> None:
        self.grid = grid
        self.request = request
        self.compared: list[Axis] = []  # the values between which contrasts are taken
        held = grid.held()
        if request.variables:
            focal = list(dict.fromkeys(map(grid.variable, request.variables)))
        else:
            every = map(grid.known, variables_with_effects(grid.margins.fitted))
            focal = [each for each in every if all(each is not axis.variable for axis in held)]
        if not focal:
            raise OptionError("No variable is left to have an effect. Name one, before by= or at=.")
        self.steps = self._by_variable(request.steps, focal, "step")
        self.references = self._by_variable(request.references, focal, "reference")
        self.contrasts = {variable: self._contrasts(variable) for variable in focal}
        compared = {axis.variable for axis in self.compared}
        for name in request.by:
            if grid.variable(name) in compared:
                raise OptionError(f"{name} cannot be compared within its own levels. Drop by=.")
        self.held = [axis for axis in held if axis.variable not in compared]

    def _by_variable[T](
        self, given: Mapping[str | None, T], focal: Sequence[Variable], option: str
    ) -> dict[Variable, T]:
        """Return an option's value for each variable. A bare step is every numeric variable's."""
        values = {}
        for name, value in given.items():
            if name is not None:
                concerned = [self.grid.variable(name)]
            elif option == "step":
                concerned = [variable for variable in focal if not variable.levels] or list(focal)
            else:
                concerned = list(focal)
            if option == "reference" and len(concerned) > 1:
                raise OptionError("With several variables, give reference= as a dict by variable.")
            for variable in concerned:
                if variable not in focal:
                    raise OptionError(
                        f"{option}= is given for {variable.name}, but the effects are of "
                        f"{listed(each.name for each in focal)}. Add it, or leave it out."
                    )
                values[variable] = value
        return values

    def _contrasts(self, variable: Variable) -> list[Contrast]:
        has_values = bool(variable.levels) or variable in self.references
        if self.request.pairwise and variable in self.grid.given:
            has_values = True
        if has_values and variable in self.steps:
            raise OptionError(
                f"step= does not apply to {variable.name}, as its effects are between levels or "
                "values. Leave it out."
            )
        if has_values:
            return self._between_values(variable)
        if variable in self.steps:
            return [Contrast(variable, step=self._step(variable))]
        if not variable.derivatives:
            raise UnsupportedModelError(
                f"{variable.name} has no slope, because it enters the model only in steps. Pass "
                "step=, or reference= with the values to compare in at=."
            )
        return [Contrast(variable)]

    def _step(self, variable: Variable) -> float:
        step = self.steps[variable]
        if step != "sd":
            return step
        _, sd = mean_and_sd(self.grid.margins.fit, variable)
        if math.isnan(sd):
            raise OptionError(
                f"This kind of fit does not keep the SD of {variable.name}. Give step= a number."
            )
        return sd

    def _between_values(self, variable: Variable) -> list[Contrast]:
        axis = self.grid.axis(variable, Origin.RANGE)
        values = list(axis.values)
        if variable in self.references:
            if self.request.pairwise:
                raise OptionError("pairwise=True has no reference. Leave out one or the other.")
            reference = value_of(variable, self.references[variable])
        else:
            reference = variable.reference if variable.reference in values else values[0]
        self.compared.append(axis._replace(values=list(dict.fromkeys([*values, reference]))))
        if self.request.pairwise:
            check_size(math.comb(len(values), 2))
            pairs = list(combinations(values, 2))
        else:
            pairs = [(reference, value) for value in values if value != reference]
        if not pairs and (self.request.variables or variable in self.grid.given):
            raise OptionError(
                f"{variable.name} has only the value {values[0]!r} here, so there is nothing to "
                "compare. Give at least two."
            )
        return [Contrast(variable, later, earlier) for earlier, later in pairs]


def _effects(
    margins: Margins,
    rows: Sequence[tuple[Contrast, Setting]],
    by_outcome: Sequence[Estimates],
    scale: EffectScale,
    request: EffectsRequest,
) -> Iterator[ContrastEffect]:
    """Yield one variable's effects with their tests. Tukey's family is its pairs in one cell."""
    counts = [_counts(margins, contrast, cell) for contrast, cell in rows]
    compared = {end for contrast, _ in rows for end in (contrast.value, contrast.baseline)}
    for estimates in by_outcome:
        inference = infer(estimates, request.level)
        if request.p_adjust == "tukey":
            inference = tukey(inference, len(compared), request.level)
        results = _results(estimates, inference, scale)
        for (contrast, cell), result, count in zip(rows, results, counts, strict=True):
            yield ContrastEffect(contrast, cell, estimates.meaning.outcome, result, count)


def _counts(margins: Margins, contrast: Contrast, cell: Setting) -> list[Count]:
    cells = [cell]
    if contrast.variable.levels:
        cells = [{**cell, contrast.variable: end} for end in (contrast.value, contrast.baseline)]
    counts = [events_in(margins, each) for each in cells]
    return [count for count in counts if count is not None]


def _results(estimates: Estimates, inference: Inference, scale: EffectScale) -> list[Result]:
    if scale.is_ratio:
        inference = inference.exponentiated()
    numbers = np.column_stack(
        [
            inference.estimate,
            inference.std_error,
            inference.df,
            inference.lower,
            inference.upper,
            inference.p_value,
        ]
    )
    numbers[estimates.diverging | estimates.aliased] = np.nan
    diverging = estimates.diverging & ~estimates.aliased
    is_fixed = ~estimates.jacobian.any(axis=1)
    flags = zip(inference.methods, diverging.tolist(), is_fixed.tolist(), strict=True)
    return [Result._make([*row, *flag]) for row, flag in zip(numbers.tolist(), flags, strict=True)]


def _interactions(
    variable: Variable,
    by_outcome: Sequence[Estimates],
    held: Sequence[Axis],
    scale: EffectScale,
    level: float,
) -> Iterator[Interaction]:
    """Test each held variable: that no effect changes with it, at any values of the others."""
    estimates = stacked(by_outcome)
    sizes = [len(axis.values) for axis in held]
    places = np.arange(len(estimates.values)).reshape(len(by_outcome), *sizes, -1)
    for number, moderator in enumerate(held, 1):
        if len(moderator.values) < 2 or moderator.variable is variable:
            continue
        by_value = np.moveaxis(places, number, 0)
        later = by_value[1:]
        earlier = np.broadcast_to(by_value[0], later.shape)
        gaps = differences(estimates, later.ravel().tolist(), earlier.ravel().tolist())
        is_in_model = not set(variable.columns).isdisjoint(moderator.variable.columns)
        if not len(gaps.values):
            yield Interaction(variable, moderator, None, is_in_model)
            continue
        test = wald_test(gaps)
        if gaps.diverging.any():
            test = test._replace(chi2=math.nan)
        difference = None
        if len(estimates.values) == 2:
            (difference,) = _results(gaps, infer(gaps, level), scale)
        yield Interaction(variable, moderator, test, is_in_model, difference)


def _with_adjusted_p_values(effects: Sequence[ContrastEffect], method: str) -> list[ContrastEffect]:
    """Adjust the p-values of all the effects that have one, as one family."""
    adjusted_effects = list(effects)
    tested = [row for row, effect in enumerate(effects) if effect.result.p_value >= 0]
    p_values = [effects[row].result.p_value for row in tested]
    for row, p_value in zip(tested, adjusted(p_values, method) if tested else (), strict=True):
        result = effects[row].result._replace(p_value=float(p_value))
        adjusted_effects[row] = effects[row]._replace(result=result)
    return adjusted_effects
