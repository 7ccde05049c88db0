"""The columns of a design, and their derivatives, with some variables set to values."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from smreport.formula.derivatives import derivative_at
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Parts, multiply
from smreport.formula.variables import Variable

# A level or a number for each variable that is set, or else an array with one for each fitted row.
type Setting = Mapping[Variable, Any]


class ObservedRows:
    """Computes columns with every variable that is not set as it was in each fitted row.

    A column's value is an array, or one number for all rows.
    """

    def __init__(self, fitted: FittedData) -> None:
        self.fitted = fitted

    def columns(self, places: Sequence[int], setting: Setting) -> list[Any]:
        """Return the design's columns at these places."""
        return self._products(places, self._factors(places, setting))

    def slopes(self, variable: Variable, setting: Setting) -> list[Any]:
        """Return the derivative of each column that a numeric variable enters."""
        return self._slopes(variable, variable.columns, setting)

    def start(self, variable: Variable) -> Any:
        """Return the value from which a numeric variable that is not set takes a step."""
        return variable.values

    def _slopes(self, variable: Variable, places: Sequence[int], setting: Setting) -> list[Any]:
        factors = self._factors(places, setting)
        slopes: dict[int, Any] = dict.fromkeys(places, 0)
        for code, derivative in variable.derivatives.items():  # the product rule
            changes = _changes(code, setting)
            if changes and variable.is_from_data:
                derivative = derivative_at(
                    self.fitted, code, variable.name, variable.values, changes
                )
            entered = [place for place in self.fitted.columns[code] if place in slopes]
            products = self._products(entered, {**factors, code: derivative})
            for place, value in zip(entered, products, strict=True):
                slopes[place] = slopes[place] + value
        return list(slopes.values())

    def _codes(self, places: Sequence[int]) -> set[str]:
        columns = self.fitted.terms.columns
        return {factor.code for place in places for factor in columns[place].factors}

    def _factors(self, places: Sequence[int], setting: Setting) -> dict[str, Parts]:
        """Return those factors of some columns that the setting changes, by their codes."""
        codes = self._codes(places)
        factors = {}
        for code in codes:
            if changes := _changes(code, setting):
                factors[code] = self.fitted.changed(code, changes)
        for variable, value in setting.items():
            code = variable.factor.code
            if variable.is_from_data or code not in codes:
                continue
            if variable.factor.is_categorical and code in self.fitted.terms.expressions:
                factors[code] = self._at_level(variable, value)
            else:
                parts = factors.get(code) or self.fitted.parts(code)
                factors[code] = {**parts, variable.factor.part: value}
        return factors

    def _at_level(self, variable: Variable, level: Any) -> Parts:
        code = variable.factor.code
        coding = self.fitted.terms.expressions[code].coding
        assert coding is not None
        place = variable.levels.index(level)
        return {part: coding[part][place] for part in self.fitted.factors[code]}

    def _products(self, places: Sequence[int], factors: Mapping[str, Parts]) -> list[Any]:
        """Multiply out some columns, with these factors in place of the fitted ones."""

        def parts(code: str) -> Parts:
            return factors[code] if code in factors else self.fitted.parts(code)

        return [multiply(self.fitted.terms.columns[place], parts) for place in places]


class BalancedGrid(ObservedRows):
    """Computes each column's mean over emmeans' reference grid (Searle, Speed and Milliken 1980).

    The numbers that are not set are at their `centres`, and the levels of the `factors` have equal
    weights. A column is averaged over just the factors in it, so the whole grid is never built.
    """

    def __init__(
        self, fitted: FittedData, centres: Mapping[Variable, float], factors: Sequence[Variable]
    ) -> None:
        super().__init__(fitted)
        self._centres = centres
        self._categorical = factors

    def columns(self, places: Sequence[int], setting: Setting) -> list[Any]:
        means: dict[int, float] = {}
        for group, cells in self._cells(places, setting):
            values = [ObservedRows.columns(self, group, cell) for cell in cells]
            means.update(zip(group, _means(values), strict=True))
        return [means[place] for place in places]

    def slopes(self, variable: Variable, setting: Setting) -> list[Any]:
        means: dict[int, float] = {}
        for group, cells in self._cells(variable.columns, setting):
            values = [self._slopes(variable, group, cell) for cell in cells]
            means.update(zip(group, _means(values), strict=True))
        return [means[place] for place in variable.columns]

    def start(self, variable: Variable) -> Any:
        return next(mean for other, mean in self._centres.items() if other.name == variable.name)

    def _cells(
        self, places: Sequence[int], setting: Setting
    ) -> list[tuple[list[int], list[Setting]]]:
        """Group the columns by the free factors in them, each with a setting for every cell."""
        is_set = {variable.name for variable in setting}
        free = [variable for variable in self._categorical if variable.name not in is_set]
        centres = {other: mean for other, mean in self._centres.items() if other.name not in is_set}
        groups: dict[tuple[Variable, ...], list[int]] = {}
        for place in places:
            codes = self._codes([place])
            within = tuple(variable for variable in free if codes.intersection(variable.codes))
            groups.setdefault(within, []).append(place)
        grouped = []
        for within, group in groups.items():
            cells: list[Setting] = []
            for levels in product(*(variable.observed_levels for variable in within)):
                cells.append({**centres, **dict(zip(within, levels, strict=True)), **setting})
            grouped.append((group, cells))
        return grouped


def _means(values: Sequence[Sequence[Any]]) -> list[float]:
    """Average each column over the cells. One that no variable settles is constant in the rows."""
    return [float(np.mean(column)) for column in zip(*values, strict=True)]


def _changes(code: str, setting: Setting) -> dict[str, Any]:
    """Return the new values of the data's columns from which one factor is computed."""
    changes = {}
    for variable, value in setting.items():
        if variable.is_from_data and code in variable.codes:
            is_switch = variable.levels and not variable.factor.is_categorical
            changes[variable.name] = float(value) if is_switch else value
    return changes
