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


class _Summaries(ast.NodeTransformer):
    """Replaces each call that gives one number, such as x.mean(), with that number."""

    def __init__(self, expression: Expression, data: Data) -> None:
        self.expression, self.data, self.found = expression, data, False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        value = self.expression.run(ast.unparse(node), self.data)
        if not isinstance(value, Real):
            return self.generic_visit(node)
        self.found = True
        return ast.parse(f"({float(value)!r})", mode="eval").body

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        return node  # its names mean nothing outside it

    visit_ListComp = visit_GeneratorExp = visit_Lambda


class FittedData:
    """Values come from the design itself where they can, as the user's frame may have changed."""

    def __init__(self, terms: Terms, matrix: Matrix, data: Data, rows: Rows) -> None:
        self.terms, self.matrix, self.rows = terms, floats(matrix), rows
        self._data, self._parts, self._frozen = data, dict[str, Parts](), dict[str, Any]()
        self.factors: dict[str, dict[str, Factor]] = {}  # by code and then by part
        self.columns: dict[str, list[int]] = {}  # those that each factor enters
        for place, term in enumerate(self.terms.columns):
            for factor in term.factors:
                self.factors.setdefault(factor.code, {}).setdefault(factor.part, factor)
                self.columns.setdefault(factor.code, []).append(place)

    @property
    def positions(self) -> Index:
        return self.rows.positions

    def first(self, code: str) -> Factor:
        return next(iter(self.factors[code].values()))

    def variable(self, name: str) -> Any:
        """On every row that the user passed."""
        if name not in self._data or np.shape(self._data[name])[:1] != (self.rows.total,):
            raise DataError(
                f"This needs the values of {name!r}, and the model's data frame has no such column "
                "with the rows that it was fitted to. Fit it again from a formula and one frame."
            )
        return self._data[name]

    def data(self, code: str) -> Data:
        return {name: self.variable(name) for name in self.terms.variables[code]}

    def parts(self, code: str) -> Parts:
        if code not in self._parts:
            terms = ((place, self.terms.columns[place]) for place in self.columns[code])
            alone = {
                t.factors[0].part: self.matrix[:, at] for at, t in terms if len(t.factors) == 1
            }
            self._parts[code] = alone
            if alone.keys() != self.factors[code].keys():
                self._evaluate(code)
        return self._parts[code]

    def _evaluate(self, code: str) -> None:
        """From the data, which must still give the design."""
        self._parts[code] = self.terms.evaluate(code, self.data(code), self.positions)
        for place in self.columns[code]:
            term, fitted = self.terms.columns[place], self.matrix[:, place]
            if not np.abs(multiply(term, self.parts) - fitted).max() <= 1e-6 * np.abs(fitted).max():
                raise DataError(
                    f"The data frame no longer gives the model's column {term.name!r}, so it was "
                    "changed after fitting. Fit the model again."
                )

    def python(self, code: str) -> str | None:
        """The factor's code, with any summary of the sample fixed at its fitted value."""
        if code not in self._frozen:
            self._evaluate(code)
            expression, self._frozen[code] = self.terms.expressions.get(code), None
            if expression and (tree := parse(expression.python)):
                summaries = _Summaries(expression, self.data(code))
                frozen = ast.unparse(summaries.visit(deepcopy(tree)))
                self._frozen[code] = frozen if summaries.found else expression.python
        return self._frozen[code]  # type: ignore[no-any-return]

    def changed(self, code: str, name: str, values: Any) -> Parts:
        """A factor with other values for one of its variables."""
        data = {**self.data(code), name: values}
        return self.terms.evaluate(code, data, self.positions, self.python(code))
