"""The variables behind a fit that keeps its columns' names, but cannot run its formula again."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import UnsupportedModelError
from smreport.formula.code import parse, variable_name
from smreport.formula.column_names import coded_variable, lacks_reference
from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Data, Expression, Factor, Parts, Terms, level_label
from smreport.numerics.arrays import Array, floats, is_binary

UNNAMED_REFERENCE = "reference"

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")},
    **{name: getattr(np, name) for name in ("square", "power", "arcsinh")},
}


class BareColumns(FittedData):
    """Reads dummies from their names, and computes factors that are plain arithmetic.

    `matrix` has NaN for a column that the fit does not keep, and a single row if it keeps none.
    `data` has any variables that it keeps, on those rows. Whatever needs more comes out as NaN.
    `known` has the formula's own expressions for any factors, which must each use just one row.
    """

    def __init__(
        self, columns: Sequence[Column], matrix: Array, data: Data, known: Mapping[str, Expression]
    ) -> None:
        expressions = dict(known)
        super().__init__(Terms(columns, expressions, data), matrix, data, Rows(len(matrix)))
        for code, factors in self.factors.items():
            if code in known:
                continue
            if _are_dummies(code, list(factors.values())):
                expressions[code] = _categorical(code, factors, self._all_factors(code))
            elif not self.is_plain(code) or self.first(code).is_expression:
                expressions[code] = Expression(code, _arithmetic)

    def _all_factors(self, code: str) -> list[Factor]:
        """List a factor as each column has it. Two terms may give it different references."""
        columns = [self.terms.columns[place] for place in self.columns[code]]
        return [factor for column in columns for factor in column.factors if factor.code == code]

    def _unknown(self) -> Array:
        return np.full(self.rows.total, np.nan)

    def variable(self, name: str) -> Any:
        if name in self.factors and self.is_plain(name):
            column = self._main_effects(name).get("", self._unknown())
            if not np.isnan(column[0]):
                return column
        return self._data[name] if name in self._data else self._unknown()

    def parts(self, code: str) -> Parts:
        if code not in self._parts:
            known = self._main_effects(code)
            if known.keys() == self.factors[code].keys() and np.isfinite([*known.values()]).all():
                self._parts[code] = known
            elif any(pd.isna(values).all() for values in self.data(code).values()):
                self._parts[code] = dict.fromkeys(self.factors[code], self._unknown())
            else:
                self._parts[code] = self.terms.evaluate(code, self.data(code), self.positions)
        return self._parts[code]

    def python(self, code: str) -> str | None:
        return None  # no summary of the sample is in it

    def is_row_wise(self, code: str, name: str) -> bool:
        return True  # as arithmetic is; any other factor refuses to be computed

    def is_switch(self, values: Array, columns: Sequence[int]) -> bool:
        """Judge a variable that fixed effects absorbed by the products that it is in."""
        if not np.isnan(values[0]):
            return is_binary(values)
        kept = [self.matrix[:, place] for place in columns if not np.isnan(self.matrix[0, place])]
        return bool(kept) and all(map(is_binary, kept))


def _are_dummies(code: str, factors: Sequence[Factor]) -> bool:
    """Say whether each of a factor's parts marks one level, which a sum contrast's do not."""
    if not all(factor.is_categorical and factor.level for factor in factors):
        return False
    if any(factor.reference or lacks_reference(factor) for factor in factors):
        return True
    match parse(code) if factors[0].is_expression else None:
        case ast.Call(args=[_, _, *_]) | ast.Call(keywords=[_, *_]):
            return False
    return True


def _level(label: str) -> int | str:
    """Return a level as the number that it was, if it is a whole one."""
    is_whole = label.removeprefix("-").isdecimal() and str(int(label)) == label
    return int(label) if is_whole else label


def _categorical(code: str, parts: Mapping[str, Factor], factors: Sequence[Factor]) -> Expression:
    """Rebuild a factor's levels and dummies, with any reference first unless all are numbers."""
    labels = [factor.reference for factor in factors if factor.reference]
    labels += [factor.level for factor in factors if factor.level]
    if not any(factor.reference for factor in factors):
        contrasted = {factor.level for factor in factors if lacks_reference(factor)}
        omitted = [label for label in labels if label not in contrasted]
        if contrasted:
            labels = [*(omitted or [UNNAMED_REFERENCE]), *labels]
    levels = [_level(label) for label in dict.fromkeys(labels)]
    baseline = levels[0]
    if all(isinstance(level, int) for level in levels):
        levels.sort()
    coding = {
        part: floats([level_label(level) == factor.level for level in levels])
        for part, factor in parts.items()
    }
    name = coded_variable(code) if factors[0].is_expression else code
    return Expression(code, partial(_levels_in_data, name, levels, baseline), levels, coding)


def _levels_in_data(
    name: str | None, levels: Sequence[Any], baseline: Any, code: str, data: Data
) -> Any:
    """Return each row's level. One that has no dummy is part of the baseline."""
    if name is None:
        raise _cannot_compute(code)
    by_label = {level_label(level): level for level in levels}
    codes, distinct = pd.factorize(pd.Series(data[name]), use_na_sentinel=False)
    return pd.Series([by_label.get(level_label(value), baseline) for value in distinct]).iloc[codes]


def _arithmetic(code: str, data: Data) -> Any:
    """Compute a factor such as I(x ** 2) or np.log(x), without running its code."""

    def value(node: ast.expr | None) -> Any:
        if (name := variable_name(node)) is not None and name in data:
            return floats(data[name])
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.Call(
                func=ast.Name(id=function) | ast.Attribute(attr=function), args=args, keywords=[]
            ) if function in _FUNCTIONS:
                return _FUNCTIONS[function](*map(value, args))
        raise _cannot_compute(code)

    return value(parse(code))


def _cannot_compute(code: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"The variables in {code} cannot be set to other values, because this kind of fit does not "
        "keep the means to compute that term. Name the other variables, or fit again with dummies "
        "or powers in its place."
    )
