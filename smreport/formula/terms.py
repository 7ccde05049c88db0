"""What each column of a design is made of, and how to make it again from data."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import cached_property
from itertools import compress
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.errors import DataError, listed
from smreport.formula.code import multiplicands, variables_in
from smreport.numerics.arrays import Array, Index, Mask

Data = Mapping[str, Any]  # a column for each variable
Parts = Mapping[str, Any]  # a factor's columns by `Factor.part`; a number stands for every row

INTERCEPT_NAMES = ("const", "Intercept")
BASIS_FUNCTIONS = ("bs", "cr", "cs", "cc", "te", "poly")  # of patsy and formulaic


class Factor(NamedTuple):
    """One of the things that are multiplied to make a column.

    `code` is a formula's expression, or else a plain column name. Where it gives several
    columns, `part` is the formula engine's suffix for this one, and `level` its label.
    """

    code: str
    is_expression: bool = False
    part: str = ""
    level: str | None = None
    reference: str | None = None
    is_categorical: bool = False
    is_switch: bool = False  # in a marginal effect: from 0 to 1


class Column(NamedTuple):
    """One coefficient's place in the model. The intercept has no factors."""

    name: str
    factors: tuple[Factor, ...]
    position: int = 0  # in the formula as written
    written: tuple[str, ...] = ()  # the factors of its formula term, where it has only some
    moment_of: tuple[Column, ...] = ()  # the random effects whose variance or covariance it is

    @classmethod
    def of_variable(cls, name: str) -> Column:
        return cls(name, (Factor(name),))

    @classmethod
    def plain(cls, name: object) -> Column:
        """Return a column that no formula made: the intercept, or a variable of that name."""
        if name in INTERCEPT_NAMES:
            return cls(str(name), ())
        return cls.of_variable(str(name))

    @property
    def term_name(self) -> str:
        """Return the name of the formula's term, which all the dummies of a factor share."""
        codes = self.written or [factor.code for factor in self.factors]
        return ":".join(codes) or self.name

    @property
    def has_basis(self) -> bool:
        """Say whether a factor is one of the columns of a spline or an orthogonal polynomial."""
        computed = [factor for factor in self.factors if factor.is_expression and factor.part]
        return any(factor.code.partition("(")[0] in BASIS_FUNCTIONS for factor in computed)


class Term(NamedTuple):
    """One term of a formula, such as `C(g)` or `a:b`, with the places of its columns.

    `powers` counts what it is a product of: x:I(z ** 2) has x once and z twice.
    """

    name: str
    places: list[int]
    powers: Counter[str]

    def contains(self, other: Term) -> bool:
        """Say whether the other is a lower-order part of this term, as a is of a:b or of a²."""
        return other.powers < self.powers


class Expression(NamedTuple):
    """How a formula engine computes one factor. A categorical one has `levels`."""

    python: str
    run: Callable[[str, Data], Any]  # evaluates that code, or a piece of it
    levels: Sequence[Any] | None = None
    coding: Mapping[str, Array] | None = None  # each part's value at each level


def level_label(level: object) -> str:
    """Write a level as text: the same for 1 and 1.0, and a date without its midnight.

    A blank level is put in quotes, as it would otherwise pass for no level at all.
    """
    if isinstance(level, str) and not level.strip():
        return f'"{level}"'
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    if isinstance(level, datetime) and level.time() == time():
        return str(level.date())
    return str(level)


def as_numbers(values: Any, name: str) -> Array:
    """Convert a variable that was numeric in the fit to floats, with NaN where it is missing."""
    column = pd.Series(values)
    if column.dtype.kind in "mM":
        raise DataError(
            f"{name} holds dates, but it held numbers in the fit. Code it the same way."
        )
    try:
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be numeric, as it was in the fit: {error}.") from error


def level_codes(values: Any, levels: Sequence[Any], name: str) -> Index:
    """Return each value's place among the levels, or −1 where it is missing."""
    codes, distinct = pd.factorize(pd.Series(values))
    present = distinct.tolist()
    place_of = {level: place for place, level in enumerate(levels)}
    unseen = [repr(value) for value in present if value not in place_of]
    if unseen:
        raise DataError(
            f"{name} has the level {listed(unseen)}, which the model has not seen and so cannot "
            f"predict. Drop those rows, or recode them as {listed(map(repr, levels))}."
        )
    places = [place_of[value] for value in present]
    return np.asarray(np.array([*places, -1])[codes])  # pandas codes a missing value as −1


def multiply(term: Column, parts: Callable[[str], Parts]) -> Any:
    """Compute a column as the product of its factors. `parts` gives a factor from its code."""
    return prod(parts(factor.code)[factor.part] for factor in term.factors)


@dataclass(frozen=True, eq=False)
class Terms:
    """A design's columns. A factor with no expression is the data's column of that name."""

    columns: Sequence[Column]
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    known: Iterable[Any] = ()  # the names in the formula's data

    @cached_property
    def variables(self) -> dict[str, tuple[str, ...]]:
        """Map each factor's code to the variables that it is computed from."""
        factors = [factor for column in self.columns for factor in column.factors]
        computed = {factor.code for factor in factors if factor.is_expression}
        known = {*self.known, *self.places_of_factor}
        variables = {}
        for code in self.places_of_factor:
            variables[code] = variables_in(code, known) if code in computed else (code,)
        return variables

    @cached_property
    def all_variables(self) -> list[str]:
        """List the variables in the order in which the columns first use them."""
        return list(self.factors_of_variable)

    @cached_property
    def by_name(self) -> dict[str, Term]:
        """Return the formula's terms, without the intercept, in the order written."""
        terms: dict[str, Term] = {}
        for place, column in sorted(enumerate(self.columns), key=lambda pair: pair[1].position):
            if not column.factors:
                continue
            name = column.term_name
            if name not in terms:
                terms[name] = Term(name, [], self._powers(column))
            terms[name].places.append(place)
        return terms

    def _powers(self, column: Column) -> Counter[str]:
        """Count how often each variable or expression is multiplied into a column's term."""
        computed = {factor.code for factor in column.factors if factor.is_expression}
        computed.update(column.written)
        powers = Counter[str]()
        for code in column.written or [factor.code for factor in column.factors]:
            if code in computed and code not in self.known:
                powers.update(multiplicands(code))
            else:
                powers[code] += 1
        return powers

    @cached_property
    def places_of_factor(self) -> dict[str, list[int]]:
        """Map each factor's code to the columns that it enters, alone or in a product."""
        places: dict[str, list[int]] = {}
        for place, column in enumerate(self.columns):
            for factor in column.factors:
                places.setdefault(factor.code, []).append(place)
        return places

    @cached_property
    def factors_of_variable(self) -> dict[str, list[str]]:
        """Map each variable to the codes of the factors that are computed from it."""
        codes: dict[str, list[str]] = {}
        for code, names in self.variables.items():
            for name in names:
                codes.setdefault(name, []).append(code)
        return codes

    def places_of_variable(self, name: str) -> list[int]:
        """Return every column that a variable enters."""
        codes = self.factors_of_variable.get(name, [])
        return sorted({place for code in codes for place in self.places_of_factor[code]})

    def only(self, kept: Mask) -> Terms:
        """Keep some of the columns."""
        return replace(self, columns=list(compress(self.columns, kept)))

    def with_codings(self, codings: Mapping[str, Mapping[str, Array]]) -> Terms:
        """Give some categorical factors other parts, by their codes."""
        expressions = dict(self.expressions)
        for code, coding in codings.items():
            expressions[code] = expressions[code]._replace(coding=coding)
        return replace(self, expressions=expressions)

    def evaluate(self, code: str, data: Data, rows: Index, python: str | None = None) -> Parts:
        """Compute a factor on some rows. Its code sees every row, as it did in the fit.

        `python` replaces the factor's own code.
        """
        expression = self.expressions.get(code)
        if expression is None:
            return {"": as_numbers(data[code], repr(code))[rows]}
        value = expression.run(python or expression.python, data)
        if expression.levels is not None and expression.coding is not None:
            codes = level_codes(pd.Series(value).iloc[rows], expression.levels, code)
            return {
                part: np.append(by_level, np.nan)[codes]  # a missing value's −1 picks the NaN
                for part, by_level in expression.coding.items()
            }
        if not isinstance(value, Mapping):
            table = pd.DataFrame(value)
            if table.shape[1] == 1:
                return {"": as_numbers(table.iloc[:, 0], code)[rows]}
            value = {place: table.iloc[:, place] for place in range(table.shape[1])}
        return {f"[{key}]": as_numbers(column, code)[rows] for key, column in value.items()}

    def encode(self, data: Data, rows: Index) -> Array:
        """Build the design for some rows of new data, with NaN where a value is missing."""
        parts = {code: self.evaluate(code, data, rows) for code in self.variables}
        matrix = np.empty((len(rows), len(self.columns)), order="F")
        for place, column in enumerate(self.columns):
            matrix[:, place] = multiply(column, parts.__getitem__)
        return matrix
