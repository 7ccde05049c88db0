"""A model's factors on the rows that it was fitted to, as they are or with variables changed."""

import ast
from collections.abc import Mapping, Sequence
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError, listed
from smreport.formula.code import exponent_of, parse, variable_name
from smreport.formula.rows import Rows
from smreport.formula.terms import (
    BASIS_FUNCTIONS,
    Data,
    Expression,
    Factor,
    Parts,
    Terms,
    as_numbers,
    multiply,
)
from smreport.numerics.arrays import Array, Index, Matrix, floats, is_binary

DESIGN_TOLERANCE = 1e-6  # relative; it allows for a design kept in single precision


class _SummaryFreezer(ast.NodeTransformer):
    """Replaces each call that gives one number, such as x.mean(), with that number."""

    def __init__(self, expression: Expression, data: Data) -> None:
        self.expression = expression
        self.data = data
        self.has_replaced = False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        value = self.expression.run(ast.unparse(node), self.data)
        if not isinstance(value, Real):
            return self.generic_visit(node)
        self.has_replaced = True
        return ast.parse(f"({float(value)!r})", mode="eval").body

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        return node  # its names mean nothing outside it

    visit_ListComp = visit_GeneratorExp = visit_Lambda


class FittedData:
    """The variables and factors behind a design.

    Values come from the design itself where they can, as the user's frame may have changed.
    """

    def __init__(self, terms: Terms, matrix: Matrix, data: Data, rows: Rows) -> None:
        self.terms = terms
        self.matrix = floats(matrix)
        self.rows = rows
        self.columns = terms.places_of_factor
        self.factors: dict[str, dict[str, Factor]] = {}  # by code and then by part
        for column in terms.columns:
            for factor in column.factors:
                self.factors.setdefault(factor.code, {}).setdefault(factor.part, factor)
        self._data = data
        self._parts: dict[str, Parts] = {}
        self._python: dict[str, str | None] = {}

    @property
    def positions(self) -> Index:
        return self.rows.positions

    def first(self, code: str) -> Factor:
        """Return a factor's first part, for what all its parts have in common."""
        return next(iter(self.factors[code].values()))

    def variable(self, name: str) -> Any:
        """Return a variable on every row that the user passed."""
        if name not in self._data or np.shape(self._data[name])[:1] != (self.rows.total,):
            raise DataError(
                f"This needs the values of {name!r}, and the model's data frame has no such column "
                "with the rows that it was fitted to. Fit it again from a formula and one frame."
            )
        return self._data[name]

    def data(self, code: str) -> Data:
        """Return the variables that a factor is computed from."""
        return {name: self.variable(name) for name in self.terms.variables[code]}

    def parts(self, code: str) -> Parts:
        """Return a factor's columns on the fitted rows."""
        if code not in self._parts:
            self._parts[code] = self._main_effects(code)
            if self._parts[code].keys() != self.factors[code].keys():
                self._evaluate(code)
        return self._parts[code]

    def _main_effects(self, code: str) -> Parts:
        """Return those parts of a factor that are columns of the design on their own."""
        parts = {}
        for place in self.columns[code]:
            factors = self.terms.columns[place].factors
            if len(factors) == 1:
                parts[factors[0].part] = self.matrix[:, place]
        return parts

    def _evaluate(self, code: str) -> None:
        """Compute a factor from the data, and check that they still give the design."""
        self._parts[code] = self.terms.evaluate(code, self.data(code), self.positions)
        for place in self.columns[code]:
            column = self.terms.columns[place]
            fitted = self.matrix[:, place]
            gap = np.abs(multiply(column, self.parts) - fitted).max()
            if not gap <= DESIGN_TOLERANCE * np.abs(fitted).max():  # NaN fails too
                raise DataError(
                    f"The data frame no longer gives the model's column {column.name!r}, so it was "
                    "changed after fitting. Fit the model again."
                )

    def python(self, code: str) -> str | None:
        """Return a factor's code, with any summary of the sample fixed at its fitted value.

        It also checks that the data still give the factor.
        """
        if code not in self._python:
            self._evaluate(code)
            self._python[code] = self._with_summaries_frozen(code)
        return self._python[code]

    def _with_summaries_frozen(self, code: str) -> str | None:
        expression = self.terms.expressions.get(code)
        if expression is None:
            return None
        tree = parse(expression.python)
        if tree is None:
            return None
        freezer = _SummaryFreezer(expression, self.data(code))
        # The whole factor is no summary, and may be slow to compute. `parse` caches its trees.
        frozen = freezer.generic_visit(deepcopy(tree))
        return ast.unparse(frozen) if freezer.has_replaced else expression.python

    def changed(self, code: str, changes: Mapping[str, Any]) -> Parts:
        """Return a factor's columns with other values for some of its variables.

        A value is an array for the fitted rows, or one for all. If every variable has just one, so
        does each part, and the cost does not grow with the rows.
        """
        if self.is_plain(code):
            (value,) = changes.values()
            return {"": value}
        data = self.data(code)
        if changes.keys() == data.keys() and not any(map(_is_by_row, changes.values())):
            return self._at_one_point(code, changes)
        changed = {
            name: _with_values(data[name], self.positions, values)
            for name, values in changes.items()
        }
        return self._defined(code, {**data, **changed}, self.positions, changes)

    def _defined(self, code: str, data: Data, rows: Index, changes: Mapping[str, Any]) -> Parts:
        """Compute a factor from changed data, and refuse values at which it is not defined."""
        python = self.python(code)
        try:
            parts = self.terms.evaluate(code, data, rows, python)
        except DataError as error:
            raise _undefined(code, changes) from error
        if not all(np.isfinite(values).all() for values in parts.values()):
            inputs = [pd.Series(column).iloc[rows] for column in data.values()]
            if all(column.notna().all() for column in inputs):
                raise _undefined(code, changes)
        return parts

    def _at_one_point(self, code: str, point: Mapping[str, Any]) -> Parts:
        """Compute a factor at one value of each variable, beside a fitted row that checks it."""
        twice = self.positions[[0, 0]]
        data = {}
        for name, column in self.data(code).items():
            pair = pd.Series(column).iloc[twice].reset_index(drop=True)
            data[name] = _with_values(pair, np.array([1]), point[name])
        pairs = self._defined(code, data, np.arange(2), point)
        for part in self.factors[code]:
            as_fitted = self.parts(code)[part][0]
            if abs(pairs[part][0] - as_fitted) > DESIGN_TOLERANCE * max(abs(as_fitted), 1):
                raise DataError(
                    f"{listed(point)} cannot be set to a value, because {code} depends on the "
                    "whole sample. Compute that term as a column of its own, and fit again."
                )
        return {part: pair[1] for part, pair in pairs.items()}

    def is_plain(self, code: str) -> bool:
        """Say whether a factor is just a numeric variable as it stands."""
        factor = self.first(code)
        if factor.is_categorical:
            return False
        return not factor.is_expression or variable_name(parse(code)) is not None

    def is_row_wise(self, code: str, name: str) -> bool:
        """Say whether a factor depends on a numeric variable only through each row's own value.

        A lag or a group's mean does not: it changes when only other rows do.
        """
        python = self.python(code)
        if self.is_plain(code) or _is_basis_of(code, name) or exponent_of(code, name):
            return True
        column = pd.Series(self.variable(name))
        places = np.arange(len(column))
        unchanged = np.random.default_rng(0).random(len(column)) < 0.5
        # It keeps its type, so that single precision rounds as it did in the fit.
        shuffled = column.iloc[np.where(unchanged, places, places[::-1])].set_axis(column.index)
        rows = unchanged[self.positions]
        data = {**self.data(code), name: shuffled}
        after = self.terms.evaluate(code, data, self.positions[rows], python)
        before = self.parts(code)
        return all(
            np.allclose(before[part][rows], after[part], rtol=1e-9, atol=0)
            for part in self.factors[code]
        )

    def is_switch(self, values: Array, columns: Sequence[int]) -> bool:
        """Say whether a variable with these values, which enters these columns, is 0 or 1."""
        return is_binary(values)

    def level_of_row(self, code: str) -> Index | None:
        """Return each row's place among a categorical factor's levels; None if it is not kept.

        A random sum of its parts tells the levels apart, so the design alone gives the answer.
        """
        coding = self.terms.expressions[code].coding
        assert coding is not None
        parts = self.parts(code)
        multipliers = np.random.default_rng(0).normal(size=len(self.factors[code]))
        pairs = list(zip(multipliers, self.factors[code], strict=True))
        by_row = floats(sum(multiplier * parts[part] for multiplier, part in pairs))
        if np.isnan(by_row[0]):
            return None
        by_level = floats(sum(multiplier * coding[part] for multiplier, part in pairs))
        distinct, places = np.unique(by_level, return_index=True)
        return np.asarray(places[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, by_row)])


def _undefined(code: str, changes: Mapping[str, Any]) -> DataError:
    places = []
    for name, value in changes.items():
        if _is_by_row(value):
            places.append(f"every changed value of {name}")
        else:
            places.append(
                f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
            )
    return DataError(
        f"The model's term {code} cannot be computed at {listed(places)}. Give values within the "
        "range of the data in at=. For an effect, pairwise=True then compares them."
    )


def _is_basis_of(code: str, name: str) -> bool:
    """Say whether a factor is a spline of just this variable, whose knots the formula keeps."""
    match parse(code):
        case ast.Call(func=ast.Name(id=function), args=[argument, *_]):
            return function in BASIS_FUNCTIONS and variable_name(argument) == name
    return False


def _is_by_row(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def _with_values(column: Any, rows: Index, values: Any) -> Any:
    """Return a copy of a variable with other values in some rows, and its type if they suit it."""
    changed = pd.Series(column, copy=True)
    if _is_by_row(values) or (isinstance(values, float) and changed.dtype.kind in "iufb"):
        changed = pd.Series(as_numbers(changed, str(changed.name)), changed.index, copy=True)
    changed.iloc[rows] = values
    return changed
