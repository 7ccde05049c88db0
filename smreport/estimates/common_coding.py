"""Puts several models' coefficients on one set of columns, so that like is averaged with like.

Names cannot say which coefficients are alike. `a:b` is `b:a`, while `g[T.c]` is another contrast
under another reference level. So the columns' values decide: a model that spells a term in its own
way has its coefficients converted, exactly, to those of the first model that had the term.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates
from smreport.formula.code import multiplicands
from smreport.formula.terms import Column, Factor
from smreport.numerics.arrays import Array
from smreport.numerics.basis import Basis

_ROUNDING = 1e-7  # a smaller share of a column is rounding error


class Regressor(NamedTuple):
    """A coefficient's label, and its column of the design where that is known."""

    label: Column
    values: Array | None

    def is_same(self, other: Regressor) -> bool:
        """Say whether both are spelt alike but for the order of their factors, and are equal."""
        if _spelling(self.label) != _spelling(other.label):
            return False
        if self.values is None or other.values is None:
            return True
        gap = np.linalg.norm(self.values - other.values)
        return bool(gap <= _ROUNDING * np.linalg.norm(self.values))


def _spelling(label: Column) -> Hashable:
    return frozenset((factor.code, factor.part, factor.reference) for factor in label.factors)


def _variables(factor: Factor) -> list[str]:
    return multiplicands(factor.code) if factor.is_expression else [factor.code]


def _term(label: Column) -> Hashable:
    """Return what a column is a product of, whatever its units, its order or its contrasts."""
    variables = [
        (variable, factor.is_categorical)
        for factor in label.factors
        for variable in _variables(factor)
    ]
    return tuple(sorted(variables))


def _refusal(label: Column) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"These models cannot be averaged, because {label.term_name!r} is coded differently in "
        "them, so its coefficients measure different things. Fit them all to one data frame, with "
        "the same reference levels, and each interaction with its lower-order terms."
    )


def conversion(basis: Basis, columns: Array) -> Array:
    """Return the weights that make each of the `columns` from the basis's, a column for each.

    Coefficients on `columns`, multiplied by these weights, become coefficients on the basis's.
    """
    weights = np.column_stack([basis.solve(column) for column in columns.T])
    contributions = np.abs(weights) * basis.norms[:, None]
    return np.where(contributions > _ROUNDING * np.linalg.norm(columns, axis=0), weights, 0)


def converted(estimates: Estimates, weights: Array, labels: Sequence[Column]) -> Estimates:
    """Convert coefficients by these weights, keeping only the `labels` that they reach."""
    return estimates.combined(weights, labels).take(np.flatnonzero(weights.any(axis=1)))


class CommonCoding:
    """The regressors of one equation, over all the models that have been added."""

    def __init__(self) -> None:
        self._regressors: list[Regressor] = []

    def add(self, estimates: Estimates, matrix: Array | None, has_constant: bool) -> Estimates:
        """Take in a model's new columns, and return its coefficients in the common coding.

        `matrix` has its columns, with every model's rows in one order. `has_constant` says that
        something else, such as thresholds or absorbed effects, stands in for an intercept.
        """
        regressors = [
            Regressor(label, None if matrix is None else matrix[:, place])
            for place, label in enumerate(estimates.labels)
        ]
        common_place = self._places_of_same(regressors)
        unmatched = [place for place in range(len(regressors)) if place not in common_place]
        known_terms = {_term(regressor.label) for regressor in self._regressors}
        recoded = [place for place in unmatched if _term(regressors[place].label) in known_terms]

        # The `usable` regressors are those with which the model could as well have been written.
        implied = np.ones((0 if matrix is None else len(matrix), int(has_constant)))
        usable: list[int] = []
        respelt: list[int] = []
        if unmatched and matrix is not None:
            usable = self._spanned_by(np.hstack([matrix, implied]))
            if usable:
                basis = self._basis(usable, implied)
                respelt = [place for place in unmatched if basis.spans(matrix[:, place])]
        if not set(recoded) <= set(respelt):
            usable = list(range(len(self._regressors)))  # it takes a larger model's terms too
        recoded = sorted({*recoded, *respelt})

        for place in unmatched:
            if place not in recoded:
                common_place[place] = len(self._regressors)
                usable.append(len(self._regressors))
                self._append(regressors[place])

        weights = np.zeros((len(self._regressors), len(regressors)))
        weights[list(common_place.values()), list(common_place)] = 1
        for place in recoded:
            weights[usable, place] = self._weights_for(regressors[place], usable, implied)
        return converted(estimates, weights, [regressor.label for regressor in self._regressors])

    def _places_of_same(self, regressors: Sequence[Regressor]) -> dict[int, int]:
        """Map the place of each regressor that is already here to its place here."""
        by_spelling = {_spelling(r.label): place for place, r in enumerate(self._regressors)}
        places = {}
        for place, regressor in enumerate(regressors):
            candidate = by_spelling.get(_spelling(regressor.label))
            if candidate is not None and regressor.is_same(self._regressors[candidate]):
                places[place] = candidate
        return places

    def _spanned_by(self, matrix: Array) -> list[int]:
        """Return the places of the regressors that are combinations of these columns."""
        basis = Basis(matrix)
        return [
            place
            for place, (_, values) in enumerate(self._regressors)
            if values is not None and values.any() and basis.spans(values)
        ]

    def _basis(self, places: Collection[int], implied: Array) -> Basis:
        return Basis(np.column_stack([*(self._regressors[at].values for at in places), implied]))

    def _append(self, regressor: Regressor) -> None:
        """Add a regressor, unless it sets a factor against another level than the others do."""
        references = {
            tuple(_variables(factor)): factor.reference
            for label, _ in self._regressors
            for factor in label.factors
            if factor.reference
        }
        for factor in regressor.label.factors:
            usual = references.get(tuple(_variables(factor)))
            if factor.reference and usual not in (None, factor.reference):
                raise _refusal(regressor.label)
        self._regressors.append(regressor)

    def _weights_for(self, regressor: Regressor, places: Sequence[int], implied: Array) -> Array:
        """Write a regressor as a combination of those at `places`, if there is just one way to."""
        label, values = regressor
        if values is None or any(self._regressors[at].values is None for at in places):
            raise _refusal(label)
        basis = self._basis(places, implied)
        weights = conversion(basis, values[:, None])[:, 0]
        if not basis.spans(values) or weights[basis.aliased].any():
            raise _refusal(label)
        return weights[: len(places)]
