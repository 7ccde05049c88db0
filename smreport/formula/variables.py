"""Finds a model's variables, and how its design moves with each of them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.formula.code import parse, variable_name
from smreport.formula.derivatives import factor_derivative, is_row_wise
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import (
    Column,
    Factor,
    Parts,
    as_numbers,
    level_codes,
    level_label,
    multiply,
)
from smreport.numerics.arrays import Array, is_binary

type Replaced = Mapping[str, Parts]  # other values for some factors, by their codes


class Numeric(NamedTuple):
    """A numeric variable's values on the fitted rows, and its factors when it is set to one."""

    values: Array
    set_to: Callable[[float], Replaced]
    is_linear: bool  # every column is a linear function of it


class Variable(NamedTuple):
    """How the `columns` of a design that a variable enters change with it.

    Each of `levels` has a name and those columns' values, to be set against their values at the
    `reference`. With no reference, the one level holds the columns' derivatives. A value is an
    array, or one number for all rows.
    """

    columns: Sequence[int]
    levels: Sequence[tuple[Column, Sequence[Any]]]
    reference: Sequence[Any] | None = None
    numeric: Numeric | None = None  # where there is no reference


def variables(fitted: FittedData, only: Collection[str] | None = None) -> list[Variable]:
    """List the variables that have a marginal effect.

    A factor that is no smooth function of a variable on its own row, such as a lag or `x > 0`,
    counts as a variable itself. `only` limits the list to the factors with these codes.
    """
    wanted = set(fitted.factors if only is None else only)
    effects = []
    covered: set[str] = set()
    for name, codes in fitted.terms.factors_of_variable.items():
        if wanted.isdisjoint(codes) or _is_its_only_factor(fitted, name, codes):
            continue
        variable, through = _from_data(fitted, name, codes)
        if variable is not None:
            effects.append(variable)
        covered.update(through)
    for code in fitted.factors:
        if code in wanted and code not in covered:
            effects.extend(_from_factor(fitted, code))
    return effects


def between(fitted: FittedData, variable: Variable, low: float, high: float) -> Variable:
    """Describe a numeric variable by the design at a high value, against that at a low one."""
    assert variable.numeric
    at_low = variable.numeric.set_to(low)
    at_high = variable.numeric.set_to(high)
    columns = _columns_entered(fitted, at_high)
    ((label, _),) = variable.levels
    levels = [(label, _values(fitted, columns, at_high))]
    return Variable(columns, levels, _values(fitted, columns, at_low))


def _is_its_only_factor(fitted: FittedData, name: str, codes: Sequence[str]) -> bool:
    """Say whether a variable enters just once, as itself or as categories, so needs no data."""
    if len(codes) > 1:
        return False
    factor = fitted.first(codes[0])
    if factor.is_categorical or not factor.is_expression:
        return True
    return variable_name(parse(factor.code)) == name


def _from_data(
    fitted: FittedData, name: str, codes: Sequence[str]
) -> tuple[Variable | None, Sequence[str]]:
    """Follow a variable of the data through its factors. Also return those that it acts through."""
    column = pd.Series(fitted.variable(name))
    categorical = _as_categories(fitted, name, codes, column)
    if categorical is not None:
        return categorical, codes
    if not pd.api.types.is_numeric_dtype(column):
        return None, ()
    x = pd.Series(as_numbers(column, name), column.index, name=name)
    row_wise = [code for code in codes if is_row_wise(fitted, code, name, x)]
    if row_wise and is_binary(x.to_numpy()[fitted.positions]):
        zeros = 0 * x  # missing values stay missing
        off = {code: fitted.changed(code, name, zeros) for code in row_wise}
        on = {code: fitted.changed(code, name, zeros + 1) for code in row_wise}
        return _switch(fitted, name, Factor(name), off, on), row_wise
    derivatives = {}
    for code in row_wise:
        if fitted.first(code).is_categorical:
            continue
        derivative = factor_derivative(fitted, code, name, x)
        if derivative:
            derivatives[code] = derivative
    if not derivatives:
        return None, ()

    def set_to(value: float) -> Replaced:
        return {code: fitted.changed(code, name, 0 * x + value) for code in row_wise}

    numeric = Numeric(x.to_numpy()[fitted.positions], set_to, is_linear=False)
    return _slope(fitted, name, Factor(name), derivatives, numeric), list(derivatives)


def _as_categories(
    fitted: FittedData, name: str, codes: Sequence[str], column: Any
) -> Variable | None:
    """Treat a variable as categorical if one of its factors has a level for each of its values."""
    for code in codes:
        expression = fitted.terms.expressions.get(code)
        if expression is None or expression.levels is None or len(fitted.terms.variables[code]) > 1:
            continue
        values = pd.Series(expression.run(expression.python, fitted.data(code)))
        level_of_row = level_codes(values.iloc[fitted.positions], expression.levels, code)
        levels, first_rows = np.unique(level_of_row, return_index=True)
        if len(levels) != column.iloc[fitted.positions].nunique():
            continue
        settings = {}
        for level, row in zip(levels.tolist(), fitted.positions[first_rows], strict=True):
            constant = column.iloc[np.full(len(column), row)].set_axis(column.index)
            settings[level] = {other: fitted.changed(other, name, constant) for other in codes}
        return _contrasts(fitted, code, settings)
    return None


def _from_factor(fitted: FittedData, code: str) -> Iterator[Variable]:
    """Treat a factor as a variable in its own right, whatever it was computed from."""
    expression = fitted.terms.expressions.get(code)
    factors = fitted.factors[code]
    if expression is not None and expression.levels is not None and expression.coding:
        settings = {}
        for level in range(len(expression.levels)):
            settings[level] = {code: {part: expression.coding[part][level] for part in factors}}
        yield _contrasts(fitted, code, settings)
        return
    parts = fitted.parts(code)
    for part, factor in factors.items():
        values = parts[part]
        if values[0] == values[-1] and np.ptp(values) == 0:
            continue  # a constant under another name
        name = code + part
        if factor.is_expression:
            name = variable_name(parse(code)) or name
        if is_binary(values):
            off = _with_part(code, parts, part, 0)
            on = _with_part(code, parts, part, 1)
            yield _switch(fitted, name, factor, off, on)
        else:
            derivative = dict.fromkeys(parts, 0) | {part: 1}
            numeric = Numeric(values, partial(_with_part, code, parts, part), is_linear=True)
            yield _slope(fitted, name, factor, {code: derivative}, numeric)


def _with_part(code: str, parts: Parts, part: str, value: float) -> Replaced:
    """Return a factor with one of its parts set to a value."""
    return {code: {**parts, part: value}}


def _switch(fitted: FittedData, name: str, factor: Factor, off: Replaced, on: Replaced) -> Variable:
    """Describe a 0/1 variable by the design with it on, against the design with it off."""
    columns = _columns_entered(fitted, on)
    label = _label(fitted, columns, name, factor._replace(is_switch=True))
    return Variable(columns, [(label, _values(fitted, columns, on))], _values(fitted, columns, off))


def _slope(
    fitted: FittedData, name: str, factor: Factor, derivatives: Replaced, numeric: Numeric
) -> Variable:
    """Describe a numeric variable by the design's derivatives, from its factors' derivatives."""
    columns = _columns_entered(fitted, derivatives)
    slopes: dict[int, Any] = dict.fromkeys(columns, 0)
    for code, derivative in derivatives.items():  # the product rule
        places = fitted.columns[code]
        for place, value in zip(places, _values(fitted, places, {code: derivative}), strict=True):
            slopes[place] += value
    label = _label(fitted, columns, name, factor)
    return Variable(columns, [(label, list(slopes.values()))], numeric=numeric)


def _contrasts(fitted: FittedData, code: str, settings: Mapping[int, Replaced]) -> Variable:
    """Describe a categorical variable by the design at each level, against its reference.

    `settings` has the factors' values at each level of the factor `code`, by the level's place.
    """
    _, _, levels, coding = fitted.terms.expressions[code]
    assert levels is not None and coding is not None
    factors = fitted.factors[code]
    dummies = {part: factor for part, factor in factors.items() if factor.reference}
    if dummies:
        has_dummy = np.any([coding[part] for part in dummies], axis=0)
        reference = next((level for level in settings if not has_dummy[level]), min(settings))
        reference_label = next(iter(dummies.values())).reference
    else:
        reference = next(iter(settings))
        reference_label = level_label(levels[reference])
    part_of_label = {factor.level: part for part, factor in (dummies or factors).items()}
    coded = np.array([coding[part] for part in factors])
    columns = _columns_entered(fitted, settings[reference])
    contrasts = []
    for level, replaced in settings.items():
        if (coded[:, level] == coded[:, reference]).all():
            continue  # the reference, or a level that the design pools with it
        text = level_label(levels[level])
        part = part_of_label.get(text, f"[T.{text}]")
        factor = fitted.first(code)._replace(part=part, level=text, reference=reference_label)
        label = _label(fitted, columns, code + part, factor)
        contrasts.append((label, _values(fitted, columns, replaced)))
    return Variable(columns, contrasts, _values(fitted, columns, settings[reference]))


def _columns_entered(fitted: FittedData, codes: Collection[str]) -> list[int]:
    return sorted({place for code in codes for place in fitted.columns[code]})


def _values(fitted: FittedData, columns: Sequence[int], replaced: Replaced) -> list[Any]:
    """Compute some columns of the design with some factors replaced."""

    def parts(code: str) -> Parts:
        return replaced[code] if code in replaced else fitted.parts(code)

    return [multiply(fitted.terms.columns[place], parts) for place in columns]


def _label(fitted: FittedData, columns: Sequence[int], name: str, factor: Factor) -> Column:
    """Name an effect, and place it where the formula first mentions any of its columns."""
    position = min(fitted.terms.columns[place].position for place in columns)
    return Column(name, (factor,), position)
