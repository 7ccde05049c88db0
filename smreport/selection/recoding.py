"""Codes a term's factors as a formula with only some of the terms would.

A factor in a term has contrasts where earlier terms supply the rest of its span, and otherwise a
column for every level. In `age:race + age:smoke`, smoke has one contrast, as the first term
supplies the slope of age. Without that term it has a slope for each level. This is the rule of
patsy and formulaic, which "Coding categorical data" and "How formulas work" in patsy's manual give.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.common_coding import conversion
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Column, Factor, Term, Terms, level_label, multiply
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.numerics.basis import Basis

# A block of a term's columns: its factors' codes, each with whether it has every level.
type Block = frozenset[tuple[str, bool]]


class Coded(NamedTuple):
    """Some columns, with the `weights` that make each from those of the full model."""

    columns: Sequence[Column]
    weights: Array  # a row for each of the full model's columns

    def matrix(self, full_matrix: Matrix) -> Array:
        """Compute the columns from the full model's, which come first in `full_matrix`."""
        used = np.flatnonzero(self.weights.any(axis=1))
        return floats(floats(full_matrix[:, used]) @ self.weights[used])


class Shape(NamedTuple):
    """A term's factors by their codes, and the place of its first column in the design."""

    numeric: frozenset[str]
    categorical: tuple[str, ...]
    start: int

    @classmethod
    def of(cls, term: Term, terms: Terms) -> Shape:
        column = terms.columns[term.places[0]]
        codes = column.written or tuple(factor.code for factor in column.factors)
        categorical = tuple(code for code in codes if _levels(terms, code) is not None)
        return cls(frozenset(codes) - set(categorical), categorical, min(term.places))


def _levels(terms: Terms, code: str) -> Sequence[object] | None:
    expression = terms.expressions.get(code)
    return expression.levels if expression else None


def _merged(blocks: list[Block]) -> list[Block]:
    """Merge each block into one with a further factor, which then has every level."""
    for shorter, longer in combinations(blocks, 2):
        if shorter < longer and len(longer) == len(shorter) + 1:
            ((code, _),) = longer - shorter
            merged = shorter | {(code, True)}
            return _merged([merged if b == longer else b for b in blocks if b != shorter])
    return blocks


def blocks_of(shape: Shape, in_model: Sequence[Shape], has_intercept: bool) -> list[Block]:
    """Return the blocks that a term has in a model of these terms."""
    suppliers = [
        set(other.categorical)
        for other in in_model
        if other.numeric == shape.numeric and other.start < shape.start
    ]
    if has_intercept and not shape.numeric:
        suppliers.append(set())
    blocks = [
        frozenset((code, False) for code in margin)
        for size in range(len(shape.categorical) + 1)
        for margin in combinations(shape.categorical, size)
        if not any(supplier.issuperset(margin) for supplier in suppliers)
    ]
    return _merged(blocks)


@dataclass(frozen=True, eq=False)
class Recoding:
    """The columns of the terms whose coding depends on which other terms are in the model.

    `codings` has the value of each part of their factors at each level.
    """

    blocks: Mapping[tuple[str, Block], Coded]  # by the term's name
    codings: Mapping[str, Mapping[str, Array]]

    @classmethod
    def of(cls, terms: Sequence[Term], fitted: FittedData, has_constant: bool) -> Recoding:
        """Prepare every block that these terms could have."""
        builder = _BlockBuilder(fitted, has_constant)
        blocks = {}
        for term in terms:
            codes = Shape.of(term, fitted.terms).categorical
            for block in _every_block(codes):
                blocks[term.name, block] = builder.build(term, block)
        return cls(blocks, builder.codings)


def _every_block(codes: Sequence[str]) -> Iterator[Block]:
    for size in range(1, len(codes) + 1):
        for present in combinations(codes, size):
            for has_every_level in product((False, True), repeat=size):
                yield frozenset(zip(present, has_every_level, strict=True))


class _BlockBuilder:
    """Names and computes blocks of columns, and finds them as combinations of the design's."""

    def __init__(self, fitted: FittedData, has_constant: bool) -> None:
        self.fitted = fitted
        self.codings: dict[str, dict[str, Array]] = {}
        self._independent = Basis(fitted.matrix).independent
        implied = np.ones((len(fitted.matrix), int(has_constant)))
        self._basis = Basis(np.hstack([fitted.matrix[:, self._independent], implied]))

    def _factors(self, code: str, has_every_level: bool) -> list[Factor]:
        """Return a factor's parts. Its contrasts are the full model's, if that has any."""
        expression = self.fitted.terms.expressions[code]
        assert expression.levels is not None
        coding = self.codings.setdefault(code, dict(expression.coding or {}))
        fitted_parts = list(self.fitted.factors[code].values())
        contrasts = [factor for factor in fitted_parts if factor.reference] or fitted_parts
        if not has_every_level and len(contrasts) == len(expression.levels) - 1:
            return contrasts

        reference = None if has_every_level else level_label(expression.levels[0])
        factors = []
        for level, indicator in zip(expression.levels, np.eye(len(expression.levels)), strict=True):
            label = level_label(level)
            if label != reference:
                part = f"[{level}]" if has_every_level else f"[T.{level}]"
                coding[part] = indicator
                factors.append(
                    fitted_parts[0]._replace(part=part, level=label, reference=reference)
                )
        return factors

    def build(self, term: Term, block: Block) -> Coded:
        """Return a block's columns, with the first factor's levels changing fastest."""
        fitted = self.fitted
        original = fitted.terms.columns[term.places[0]]
        has_every_level = dict(block)
        choices = []
        for code in original.written:
            if code in has_every_level:
                choices.append(self._factors(code, has_every_level[code]))
            elif _levels(fitted.terms, code) is None:
                choices.append(list(fitted.factors[code].values()))
        columns = []
        for backwards in product(*reversed(choices)):
            factors = backwards[::-1]
            name = ":".join(factor.code + factor.part for factor in factors)
            columns.append(original._replace(name=name, factors=factors))

        terms = fitted.terms.with_codings(self.codings)
        parts = {}
        for code in original.written:
            fitted.python(code)  # checks that the data still give this factor
            parts[code] = terms.evaluate(code, fitted.data(code), fitted.positions)
        values = np.column_stack([multiply(column, parts.__getitem__) for column in columns])
        if not all(map(self._basis.spans, values.T)):
            raise UnsupportedModelError(
                f"select cannot code {term.name!r} without the other terms. Add its lower-order "
                "terms to the formula."
            )
        weights = np.zeros((fitted.matrix.shape[1], len(columns)))
        weights[self._independent] = conversion(self._basis, values)[: len(self._independent)]
        return Coded(columns, weights)
