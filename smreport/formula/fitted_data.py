"""A model's factors on the rows that it was fitted to, as they are or with variables changed."""

import ast
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np

from smreport.errors import DataError
from smreport.formula.code import parse
from smreport.formula.rows import Rows
from smreport.formula.terms import Data, Expression, Factor, Parts, Terms, multiply
from smreport.numerics.arrays import Index, Matrix, floats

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
        frozen = freezer.visit(deepcopy(tree))  # `parse` caches its trees
        return ast.unparse(frozen) if freezer.has_replaced else expression.python

    def changed(self, code: str, name: str, values: Any) -> Parts:
        """Return a factor's columns with other values for one of its variables."""
        data = {**self.data(code), name: values}
        return self.terms.evaluate(code, data, self.positions, self.python(code))
