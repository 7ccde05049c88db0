"""Finds a model's variables, and how its design moves with each of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.errors import UnsupportedModelError
from smreport.formula.code import parse, variable_name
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
from smreport.numerics.arrays import Array, floats, is_binary

Replaced = Mapping[str, Parts]  # by the factor's code


class Variable(NamedTuple):
    """For each of the design's `columns`, values that are an array or one number for all rows.

    Each of `levels` is set against the `reference`. With none, the one level holds derivatives.
    """

    columns: Sequence[int]
    levels: Sequence[tuple[Column, Sequence[Any]]]
    reference: Sequence[Any] | None = None


def _columns(fitted: FittedData, codes: Sequence[str]) -> list[int]:
    return sorted({place for code in codes for place in fitted.columns[code]})


def _values(fitted: FittedData, columns: Sequence[int], replaced: Replaced) -> list[Any]:
    def parts(code: str) -> Parts:
        return replaced[code] if code in replaced else fitted.parts(code)

    return [multiply(fitted.terms.columns[place], parts) for place in columns]


def _term(fitted: FittedData, columns: Sequence[int], name: str, factor: Factor) -> Column:
    return Column(name, (factor,), min(fitted.terms.columns[place].position for place in columns))


def _switch(fitted: FittedData, name: str, factor: Factor, off: Replaced, on: Replaced) -> Variable:
    columns = _columns(fitted, list(on))
    term = _term(fitted, columns, name, factor._replace(is_switch=True))
    level = term, _values(fitted, columns, on)
    return Variable(columns, [level], _values(fitted, columns, off))


def _slope(fitted: FittedData, name: str, factor: Factor, slopes: Replaced) -> Variable:
    columns = _columns(fitted, list(slopes))
    values: list[Any] = [0] * len(columns)
    for code, parts in slopes.items():  # the product rule
        for place, value in zip(
            own := fitted.columns[code], _values(fitted, own, {code: parts}), strict=True
        ):
            values[columns.index(place)] += value
    return Variable(columns, [(_term(fitted, columns, name, factor), values)])


def _categories(fitted: FittedData, code: str, settings: Mapping[int, Replaced]) -> Variable:
    """`settings` are by the place of each level of the factor `code`."""
    _, _, levels, coding = fitted.terms.expressions[code]
    assert levels is not None and coding is not None
    factors = fitted.factors[code]
    used = np.array([coding[part] for part in factors])
    contrasts = [part for part, factor in factors.items() if factor.reference]
    omitted = ~np.any([coding[part] for part in contrasts] or np.zeros_like(used), axis=0)
    reference = next((place for place in settings if omitted[place]), min(settings))
    pooled = factors[contrasts[0]].reference if contrasts else level_label(levels[reference])
    columns = _columns(fitted, list(settings[reference]))
    named = {f.level: part for part, f in factors.items() if f.reference or not contrasts}
    found = []
    for place, replaced in settings.items():
        if (used[:, place] != used[:, reference]).any():
            label = level_label(levels[place])
            part = named.get(label, f"[T.{label}]")
            factor = fitted.first(code)._replace(part=part, level=label, reference=pooled)
            found.append(
                (_term(fitted, columns, code + part, factor), _values(fitted, columns, replaced))
            )
    return Variable(columns, found, _values(fitted, columns, settings[reference]))


def _alone(fitted: FittedData, code: str) -> Iterator[Variable]:
    """A factor as a variable in its own right, whatever it was computed from."""
    expression, factors = fitted.terms.expressions.get(code), fitted.factors[code]
    if expression and expression.levels is not None and (coding := expression.coding):
        places = range(len(expression.levels))
        settings = {at: {code: {part: coding[part][at] for part in factors}} for at in places}
        yield _categories(fitted, code, settings)
        return
    parts, tree = fitted.parts(code), parse(code)
    for part, factor in factors.items():
        name = (factor.is_expression and variable_name(tree)) or code + part
        if parts[part][0] == parts[part][-1] and not np.ptp(parts[part]):
            continue  # a constant under another name
        if is_binary(parts[part]):
            off, on = ({code: {**parts, part: value}} for value in (0, 1))
            yield _switch(fitted, name, factor, off, on)
        else:
            yield _slope(fitted, name, factor, {code: {other: other == part for other in parts}})


def _steps(x: Array) -> Array:
    """Small beside the spread and, for a variable that may be under a log, beside its value."""
    spread, positive = np.nanstd(x), x[x > 0]
    return 1e-6 * np.clip(x, positive.min() if np.nanmin(x) >= 0 else spread, spread)


def _table(fitted: FittedData, code: str, name: str, x: Any) -> Array:
    parts = fitted.changed(code, name, x)
    return np.array([parts[part] for part in fitted.factors[code]])


def _is_row_wise(fitted: FittedData, code: str, name: str, x: Any) -> bool:
    """A lag or a group's mean is not: it changes when only other rows do."""
    kept = np.random.default_rng(0).random(len(x)) < 0.5
    before, after = (_table(fitted, code, name, v) for v in (x, x.where(kept, x.iloc[::-1].values)))
    rows = kept[fitted.positions]
    return np.allclose(before[:, rows], after[:, rows], rtol=1e-9, atol=0)


def _derivative(fitted: FittedData, code: str, name: str, x: Any) -> Parts | None:
    """None for a factor that moves only in jumps."""
    step = _steps(x.to_numpy())

    def quotient(by: Array) -> Array:
        up, down = ((x + move).clip(x.min(), x.max()) for move in (by, -by))  # splines end there
        rise = _table(fitted, code, name, up) - _table(fitted, code, name, down)
        return floats(rise / (up - down).to_numpy()[fitted.positions])

    slopes, coarser = quotient(step), quotient(10 * step)
    if np.mean(slopes.any(axis=0)) < 1 and np.allclose(slopes, 10 * coarser, rtol=1e-3, atol=0):
        return None
    if not np.abs(coarser - slopes).sum() < 0.01 * np.abs(slopes).sum():
        raise UnsupportedModelError(
            f"{name} has no average marginal effect, because {code} has no derivative at some of "
            "its values. Compute that term as a column of its own, and fit again."
        )
    return dict(zip(fitted.factors[code], slopes, strict=True))


def _as_factor(fitted: FittedData, name: str, codes: Sequence[str], column: Any) -> Variable | None:
    """If one of the factors has a level for each value of the variable."""
    for code in codes:
        expression = fitted.terms.expressions.get(code)
        if expression and expression.levels is not None and len(fitted.terms.variables[code]) == 1:
            found = pd.Series(expression.run(expression.python, fitted.data(code)))
            levels = level_codes(found.iloc[fitted.positions], expression.levels, code)
            places, first = np.unique(levels, return_index=True)
            if len(places) == column.iloc[fitted.positions].nunique():
                settings = {}
                for place, row in zip(places.tolist(), fitted.positions[first], strict=True):
                    same = column.iloc[np.full(len(column), row)].set_axis(column.index)
                    settings[place] = {other: fitted.changed(other, name, same) for other in codes}
                return _categories(fitted, code, settings)
    return None


def _through(
    fitted: FittedData, name: str, codes: Sequence[str]
) -> tuple[Variable | None, Sequence[str]]:
    """A variable of the data, and the factors through which it acts."""
    column, factor = pd.Series(fitted.variable(name)), Factor(name)
    if variable := _as_factor(fitted, name, codes, column):
        return variable, codes
    if not pd.api.types.is_numeric_dtype(column):
        return None, ()
    x = pd.Series(as_numbers(column, name), column.index, name=name)
    codes = [code for code in codes if _is_row_wise(fitted, code, name, x)]
    if codes and is_binary(x.to_numpy()[fitted.positions]):
        off, on = ({c: fitted.changed(c, name, 0 * x + value) for c in codes} for value in (0, 1))
        return _switch(fitted, name, factor, off, on), codes
    numeric = [code for code in codes if not fitted.first(code).is_categorical]
    found = {code: _derivative(fitted, code, name, x) for code in numeric}
    slopes = {code: parts for code, parts in found.items() if parts}
    return (_slope(fitted, name, factor, slopes) if slopes else None), list(slopes)


def variables(fitted: FittedData, only: Collection[str] | None = None) -> list[Variable]:
    """One for each variable, and for each factor that is no smooth function of one on its row.

    `only` limits them to those in the factors with these codes.
    """
    wanted = fitted.factors.keys() if only is None else set(only)
    users: dict[str, list[str]] = {}
    for code, names in fitted.terms.variables.items():
        for name in names:
            users.setdefault(name, []).append(code)
    found, reached = [], set[str]()
    for name, codes in users.items():
        first, tree = fitted.first(codes[0]), parse(codes[0])
        is_simple = first.is_categorical or not first.is_expression or variable_name(tree) == name
        if (len(codes) > 1 or not is_simple) and wanted & set(codes):
            variable, through = _through(fitted, name, codes)
            found += [variable] if variable else []
            reached.update(through)
    rest = wanted - reached
    found += [v for code in fitted.factors if code in rest for v in _alone(fitted, code)]
    return found
