"""The values that variables are set to, from what the user asked and what the data have."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from smreport.errors import OptionError, listed, unknown
from smreport.estimates.fitted_rows import mean_and_sd
from smreport.estimates.margins import Margins
from smreport.findings.crude import Count, count_events
from smreport.formula.settings import Setting
from smreport.formula.terms import level_label
from smreport.formula.variables import Variable, variable_named

MOST_CELLS = 10_000
CURVE_POINTS = 100
FEWEST_ROUND_VALUES = 10  # along a curve; up to two and a half times as many


class Origin(Enum):
    """Where an axis's values come from."""

    LEVELS = auto()
    GIVEN = auto()
    SPREAD = auto()  # the mean, and one SD either side
    RANGE = auto()  # across the data, for a curve


class Axis(NamedTuple):
    """A variable, and the levels or numbers that it is set to."""

    variable: Variable
    values: Sequence[Any]
    origin: Origin


class Extrapolation(NamedTuple):
    """Values of a numeric variable that lie outside its range in the data."""

    variable: Variable
    values: Sequence[float]
    lowest: float
    highest: float


@dataclass(frozen=True, kw_only=True)
class GridRequest:
    """The variables that the user named, and those to hold `by` their levels or `at` values."""

    variables: Sequence[str] = ()
    by: Sequence[str] = ()
    at: Mapping[str, Sequence[Any]]
    balanced: bool = False
    level: float = 0.95
    points: int | None = None  # evenly spaced along a curve, in place of a few round values


class Grid:
    """Finds the variables of a request, and the values that each takes."""

    def __init__(self, margins: Margins, request: GridRequest) -> None:
        self.margins = margins
        self.request = request
        self._variables: dict[str, Variable] = {}
        self.given: dict[Variable, list[Any]] = {}
        for name, values in request.at.items():
            variable = self.variable(name)
            self.given[variable] = list(dict.fromkeys(value_of(variable, v) for v in values))

    def variable(self, name: str) -> Variable:
        """Return the variable of this name, as one object however it is spelt."""
        if name not in self._variables:
            variable = variable_named(self.margins.fitted, name)
            self._variables[name] = self.known(variable)
        return self._variables[name]

    def known(self, variable: Variable) -> Variable:
        """Return the one object that stands for this variable."""
        return self._variables.setdefault(variable.name, variable)

    def held(self) -> list[Axis]:
        """Return an axis for each variable in `by`, and then for any other in `at`."""
        held = dict.fromkeys([*map(self.variable, self.request.by), *self.given])
        return [self.axis(variable, Origin.SPREAD) for variable in held]

    def axis(self, variable: Variable, for_numbers: Origin) -> Axis:
        """Return the values given for a variable, or else its levels, or else some numbers."""
        if variable in self.given:
            return Axis(variable, self.given[variable], Origin.GIVEN)
        if variable.levels:
            return Axis(variable, variable.observed_levels, Origin.LEVELS)
        mean, sd = mean_and_sd(self.margins.fit, variable)
        if math.isnan(mean):
            raise OptionError(
                f"This kind of fit does not keep the values of {variable.name}. Give those that "
                f"you want, as in at={{{variable.name!r}: [0, 1]}}."
            )
        ends = [float(variable.values.min()), float(variable.values.max())]
        if np.isin(variable.values, ends).all():  # as sex coded 1 and 2 is
            return Axis(variable, ends, Origin.LEVELS)
        if for_numbers is Origin.SPREAD:
            return Axis(variable, [mean - sd, mean, mean + sd], for_numbers)
        return Axis(variable, _across(variable, self.request.points), for_numbers)


def value_of(variable: Variable, given: Any) -> Any:
    """Return the level or the number that the user means by a value."""
    if not variable.levels:
        if isinstance(given, Real) and math.isfinite(given):
            return float(given)
        raise OptionError(f"{variable.name} is numeric, so it cannot be {given!r}. Give a number.")
    for level in variable.levels:
        if level_label(level) == level_label(given) or level == given:
            return level
    if not variable.factor.is_categorical and isinstance(given, Real) and 0 < float(given) < 1:
        return float(given)  # a 0/1 variable may be held at a share
    raise unknown(f"level of {variable.name}", given, variable.levels)


def _across(variable: Variable, points: int | None) -> list[float]:
    """Return values across a variable's range: so many, or else the multiples of a round step."""
    lowest, highest = float(variable.values.min()), float(variable.values.max())
    if points:
        return list(np.linspace(lowest, highest, points).tolist())
    widest = (highest - lowest) / FEWEST_ROUND_VALUES
    power = math.floor(math.log10(widest))
    step = max(digit * 10.0**power for digit in (1, 2, 5) if digit * 10.0**power <= widest)
    if step < 1 and not (variable.values % 1).any():
        step = 1
    multiples = range(math.floor(lowest / step), math.ceil(highest / step) + 1)
    rounded = [float(round(multiple * step, max(-power, 0))) for multiple in multiples]
    return [value for value in rounded if lowest <= value <= highest]


def curve_points(others: Sequence[Axis]) -> int:
    """Return how many points a plotted curve has, when there is one for each cell of `others`."""
    return min(CURVE_POINTS, MOST_CELLS // math.prod(len(axis.values) for axis in others))


def check_size(cells: int) -> None:
    """Refuse a grid too large to read."""
    if cells > MOST_CELLS:
        raise OptionError(
            f"That is a grid of {cells:,} cells, and the most is {MOST_CELLS:,}. Name fewer "
            "variables, or give fewer values of them in at=."
        )


def cells_of(axes: Sequence[Axis], estimates_each: int = 1) -> list[Setting]:
    """Return every combination of the axes' values. The last axis changes fastest."""
    check_size(estimates_each * math.prod(len(axis.values) for axis in axes))
    variables = [axis.variable for axis in axes]
    combinations = product(*(axis.values for axis in axes))
    return [dict(zip(variables, values, strict=True)) for values in combinations]


def extrapolations(axes: Sequence[Axis]) -> list[Extrapolation]:
    """Find the numbers that variables are set to outside their range."""
    beyond = []
    for variable, values, _ in axes:
        if variable.levels:
            continue
        lowest, highest = float(variable.values.min()), float(variable.values.max())
        outside = [value for value in values if value < lowest or value > highest]
        if outside:
            beyond.append(Extrapolation(variable, outside, lowest, highest))
    return beyond


def events_in(margins: Margins, cell: Setting) -> Count | None:
    """Count the events in the rows at some levels, if the response is binary or a survival time."""
    fit = margins.fit
    if not cell or not fit.has_response or fit.specification.is_rate:
        return None
    if not fit.observations.is_binary or len(fit.observations.observed) != len(
        margins.fitted.matrix
    ):
        return None
    rows = np.ones(len(margins.fitted.matrix))
    for variable, level in cell.items():
        if level not in variable.levels or variable.level_of_row is None:
            return None
        rows *= variable.level_of_row == variable.levels.index(level)
    return count_events(fit.observations, rows)


def rows_needed(margins: Margins, variable: Variable, held: Sequence[Axis]) -> OptionError:
    """Return the error for an effect that depends on rows which the fit does not keep."""
    terms = margins.fitted.terms
    codes = [factor.code for place in variable.columns for factor in terms.columns[place].factors]
    names = dict.fromkeys(name for code in codes for name in terms.variables[code])
    settled = {axis.variable.name for axis in held}
    others = [name for name in names if name not in settled and name != variable.name]
    needed = others or [variable.name]
    return OptionError(
        f"The effect of {variable.name} depends on {listed(needed)}, whose values this kind of fit "
        f"does not keep. Pass at= with the values that you want for {listed(needed)}."
    )
