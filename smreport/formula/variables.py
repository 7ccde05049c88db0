"""Finds a model's variables: the things that can be set to a value, and so have an effect."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import OptionError, listed, unknown
from smreport.formula.code import parse, variable_name
from smreport.formula.column_names import coded_variable
from smreport.formula.derivatives import factor_derivative
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Column, Factor, Parts, as_numbers, level_codes, level_label
from smreport.numerics.arrays import Array, Index, floats


@dataclass(frozen=True, eq=False)
class Variable:
    """A column of the data, or a factor of the formula that stands for itself.

    It enters the design through the factors with these `codes`. A categorical or 0/1 variable has
    `levels`, of which one is the `reference`, and `contrasts` names the change to each other one.
    """

    fitted: FittedData
    name: str
    factor: Factor  # by which it is labelled
    codes: Sequence[str]
    is_from_data: bool  # so its factors are computed afresh when it is set
    levels: Sequence[Any] = ()
    reference: Any = None
    contrasts: Mapping[Any, Column] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[int]:
        """The places of the design's columns that it enters."""
        return sorted({place for code in self.codes for place in self.fitted.columns[code]})

    @property
    def codes_held(self) -> list[str]:
        """The factors that are computed from it but use other rows, and so do not move with it."""
        if not self.is_from_data:
            return []
        every = self.fitted.terms.factors_of_variable[self.name]
        return [code for code in every if code not in self.codes]

    def interacts_beyond(self, held: Collection[Variable]) -> bool:
        """Say whether it shares a column with any variable but these."""
        settled = {code for variable in (self, *held) for code in variable.codes}
        columns = [self.fitted.terms.columns[place] for place in self.columns]
        return any(factor.code not in settled for column in columns for factor in column.factors)

    def label(self, name: str, factor: Factor) -> Column:
        """Name an effect, and place it where the formula first mentions the variable."""
        position = min(self.fitted.terms.columns[place].position for place in self.columns)
        return Column(name, (factor,), position)

    @cached_property
    def values(self) -> Array:
        """A numeric or 0/1 variable on the fitted rows; NaN if the fit does not keep it."""
        if self.is_from_data:
            return as_numbers(self.fitted.variable(self.name), self.name)[self.fitted.positions]
        return floats(self.fitted.parts(self.factor.code)[self.factor.part])

    @cached_property
    def level_of_row(self) -> Index | None:
        """Each fitted row's place among the levels, or None if the fit does not keep it."""
        if not self.factor.is_categorical:
            return None if np.isnan(self.values[0]) else self.values.astype(np.intp)
        if self.is_from_data:
            column = pd.Series(self.fitted.variable(self.name)).iloc[self.fitted.positions]
            return None if column.isna().any() else level_codes(column, self.levels, self.name)
        return self.fitted.level_of_row(self.factor.code)

    @cached_property
    def observed_levels(self) -> list[Any]:
        """The levels that have rows. A categorical keeps the others through a filter."""
        if self.level_of_row is None:
            return list(self.levels)
        return list(compress(self.levels, np.bincount(self.level_of_row)))

    @cached_property
    def derivatives(self) -> dict[str, Parts]:
        """A numeric variable's factors' derivatives on the fitted rows, but for those that jump."""
        if not self.is_from_data:
            parts = self.fitted.factors[self.factor.code]
            return {self.factor.code: dict.fromkeys(parts, 0) | {self.factor.part: 1}}
        derivatives = {}
        for code in self.codes:
            if self.fitted.first(code).is_categorical:
                continue
            if derivative := factor_derivative(self.fitted, code, self.name, self.values):
                derivatives[code] = derivative
        return derivatives


def variables(fitted: FittedData, only: Collection[str] | None = None) -> list[Variable]:
    """List the variables that between them settle every factor, or those with `only` these codes.

    A factor that depends on other rows, such as a lag, counts as a variable itself.
    """
    wanted = set(fitted.factors if only is None else only)
    chosen = []
    for name, codes in fitted.terms.factors_of_variable.items():
        if wanted.isdisjoint(codes) or _is_its_only_factor(fitted, name, codes):
            continue
        if variable := _from_data(fitted, name, codes):
            chosen.append(variable)
    return _with_other_factors(fitted, chosen, wanted)


def variables_with_effects(
    fitted: FittedData, only: Collection[str] | None = None
) -> list[Variable]:
    """List the variables in the design's order, with any step such as `x > 0` as one of its own.

    A slope does not see a step, so the step would otherwise have no effect at all.
    """
    chosen = []
    for variable in variables(fitted, only):
        if variable.levels or variable.derivatives:
            chosen.append(variable)
    covered = set[str]()
    for variable in chosen:
        covered.update(variable.codes if variable.levels else variable.derivatives)
    for code in fitted.factors:
        if code not in covered and (only is None or code in only):
            chosen.extend(_from_factor(fitted, code))
    return sorted(chosen, key=lambda variable: variable.columns[0])


def variable_named(fitted: FittedData, name: str) -> Variable:
    """Return the variable that the user means, by its name in the data or in the formula."""
    terms = fitted.terms
    codes = terms.factors_of_variable.get(name, [name] if name in fitted.factors else [])
    candidates = variables(fitted, codes)
    for variable in candidates:
        if variable.name == name:
            return variable
    is_one_factor = len(codes) == 1 and len(candidates) == 1
    if is_one_factor and candidates[0].levels:
        return candidates[0]  # "C(g)" for g, or "age" for pd.cut(age, ...)
    is_alone = all(terms.factors_of_variable[other] == codes for other in _inputs(fitted, codes))
    if codes == [name] and (is_alone or fitted.first(name).is_categorical):
        as_factor = list(_from_factor(fitted, name))
        if len(as_factor) == 1:
            return as_factor[0]  # "np.log(x)", in units of the logarithm
    if name in terms.factors_of_variable and candidates:
        raise OptionError(
            f"{name} cannot be set to a value, because smreport cannot compute {listed(codes)} "
            f"from one. Name {listed(repr(each.name) for each in candidates)} in its place."
        )
    raise unknown("variable", name, [variable.name for variable in variables(fitted)])


def _inputs(fitted: FittedData, codes: Sequence[str]) -> list[str]:
    """List the variables that these factors are computed from."""
    return [name for code in codes for name in fitted.terms.variables[code]]


def _with_other_factors(
    fitted: FittedData, chosen: Sequence[Variable], wanted: Collection[str]
) -> list[Variable]:
    """Add a variable for each wanted factor that none of those listed acts through."""
    covered = {code for variable in chosen for code in variable.codes}
    others = [code for code in fitted.factors if code in wanted and code not in covered]
    return [*chosen, *(variable for code in others for variable in _from_factor(fitted, code))]


def _is_its_only_factor(fitted: FittedData, name: str, codes: Sequence[str]) -> bool:
    """Say whether a variable enters just once, as itself or as categories, so needs no data."""
    if len(codes) > 1:
        return False
    return fitted.first(codes[0]).is_categorical or fitted.is_plain(codes[0])


def _from_data(fitted: FittedData, name: str, codes: Sequence[str]) -> Variable | None:
    """Follow a variable of the data through those of its factors that are functions of one row."""
    column = pd.Series(fitted.variable(name))
    if categorical := _as_categories(fitted, name, codes, column):
        return categorical
    if not pd.api.types.is_numeric_dtype(column):
        return None
    row_wise = [code for code in codes if fitted.is_row_wise(code, name)]
    if not row_wise:
        return None
    return _number_or_switch(Variable(fitted, name, Factor(name), row_wise, is_from_data=True))


def _as_categories(
    fitted: FittedData, name: str, codes: Sequence[str], column: Any
) -> Variable | None:
    """Treat a variable as categorical if one of its factors has a level for each of its values."""
    for code in codes:
        expression = fitted.terms.expressions.get(code)
        if expression is None or expression.levels is None or len(fitted.terms.variables[code]) > 1:
            continue
        level_of_row = fitted.level_of_row(code)
        if level_of_row is None:
            value_of_level = dict(enumerate(expression.levels))
        else:
            places, first_rows = np.unique(level_of_row, return_index=True)
            on_rows = column.iloc[fitted.positions]
            if len(places) != on_rows.nunique():
                continue
            values = on_rows.iloc[first_rows].tolist()
            value_of_level = dict(zip(places.tolist(), values, strict=True))
        variable = Variable(fitted, name, fitted.first(code), codes, is_from_data=True)
        return _with_levels(variable, value_of_level)
    return None


def _from_factor(fitted: FittedData, code: str) -> Iterator[Variable]:
    """Treat a factor as a variable in its own right, whatever it was computed from."""
    expression = fitted.terms.expressions.get(code)
    if expression is not None and expression.levels is not None and expression.coding:
        factor = fitted.first(code)
        name = (coded_variable(code) or code) if factor.is_expression else code
        variable = Variable(fitted, name, factor, [code], is_from_data=False)
        yield _with_levels(variable, dict(enumerate(expression.levels)))
        return
    for part, factor in fitted.factors[code].items():
        values = fitted.parts(code)[part]
        if values[0] == values[-1] and np.ptp(values) == 0:
            continue  # a constant under another name
        name = code + part
        if factor.is_expression:
            name = variable_name(parse(code)) or name
        yield _number_or_switch(Variable(fitted, name, factor, [code], is_from_data=False))


def _number_or_switch(variable: Variable) -> Variable:
    """Give a numeric variable the levels 0 and 1, if it has no other values."""
    if not variable.fitted.is_switch(variable.values, variable.columns):
        return variable
    label = variable.label(variable.name, variable.factor._replace(is_switch=True))
    return replace(variable, levels=(0, 1), reference=0, contrasts={1: label})


def _with_levels(variable: Variable, value_of_level: Mapping[int, Any]) -> Variable:
    """Give a categorical variable its levels, and the reference that the design has.

    `value_of_level` has the variable's values, by their places among its factor's levels.
    """
    code = variable.factor.code
    _, _, levels, coding = variable.fitted.terms.expressions[code]
    assert levels is not None and coding is not None
    factors = variable.fitted.factors[code]
    dummies = {part: factor for part, factor in factors.items() if factor.reference}
    reference = min(value_of_level)
    reference_label = level_label(levels[reference])
    if dummies:
        has_dummy = np.any([coding[part] for part in dummies], axis=0)
        reference = next((place for place in value_of_level if not has_dummy[place]), reference)
        reference_label = next(iter(dummies.values())).reference or reference_label
    part_of_label = {factor.level: part for part, factor in (dummies or factors).items()}
    coded = np.array([coding[part] for part in factors])
    contrasts = {}
    for place, value in value_of_level.items():
        if (coded[:, place] == coded[:, reference]).all():
            continue  # the reference, or a level that the design pools with it
        text = level_label(levels[place])
        part = part_of_label.get(text, f"[T.{text}]")
        factor = variable.factor._replace(part=part, level=text, reference=reference_label)
        contrasts[value] = variable.label(code + part, factor)
    return replace(
        variable,
        levels=list(value_of_level.values()),
        reference=value_of_level[reference],
        contrasts=contrasts,
    )
