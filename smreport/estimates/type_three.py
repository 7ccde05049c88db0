"""Type III hypotheses: a term's effect, averaged equally over the levels of the other factors.

They are those that car's Anova tests under sum-to-zero contrasts, found here from any coding.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from smreport.errors import UnsupportedModelError
from smreport.formula.column_names import CONTRAST
from smreport.formula.terms import Column, Factor, Term, Terms
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats

type Coding = Mapping[str, Array]  # each of a factor's parts, at each of its levels

NEGLIGIBLE = 1e-9  # codings are of order one, so anything less is rounding error


def _from_names(factors: Sequence[Factor]) -> Coding:
    """Return the coding of dummies, for a fit that keeps no more than their names."""
    contrasts = [f for f in factors if f.reference is not None or f.part.startswith(CONTRAST)]
    code = factors[0].code
    if not contrasts and "," in code:
        raise UnsupportedModelError(
            f"kind=3 does not apply to this model, because it does not keep the coding of {code}. "
            "Fit it with the default coding, which gives the same tests."
        )
    levels = list(dict.fromkeys(factor.level for factor in factors))
    if {factor.level for factor in contrasts} == set(levels):
        levels.append(None)  # the reference
    return {f.part: floats([level == f.level for level in levels]) for f in factors}


def coding_of(fit: Fit, code: str, factors: Sequence[Factor]) -> Coding:
    """Return a factor's coding, at only the levels that have rows if the fit shows which do."""
    fit = fit.representative
    if not fit.predictor or code not in fit.predictor().terms.places_of_factor:
        return _from_names(factors)
    parts = fit.predictor().fitted_data(fit.used).parts(code)
    levels = np.unique(np.column_stack(list(parts.values())), axis=0)
    return dict(zip(parts, levels.T, strict=True))


class TypeThree:
    """Makes the Type III hypotheses of one equation. A factor with no coding is held at zero."""

    def __init__(self, columns: Sequence[Column], codings: Mapping[str, Coding]) -> None:
        self.columns = columns
        self.codings = codings

    @cached_property
    def _terms(self) -> list[Term]:
        return list(Terms(self.columns).by_name.values())

    def _numbers(self, column: Column) -> frozenset[tuple[str, str]]:
        """Return the numeric variables of which a column is a slope; none for a plain dummy."""
        return frozenset((f.code, f.part) for f in column.factors if f.code not in self.codings)

    def _in_cells(self, column: Column, codes: Sequence[str]) -> Array:
        """Return a column in each cell of some factors, averaged over the levels of the rest."""
        parts = {
            f.code: self.codings[f.code][f.part] for f in column.factors if f.code in self.codings
        }
        values = np.ones(1)
        for code in codes:
            any_part = next(iter(self.codings[code].values()))
            values = np.kron(values, parts.pop(code, np.ones(len(any_part))))
        for part in parts.values():
            values = values * part.mean()
        return floats(values)

    def weights(self, term: Term) -> Array:
        """Return the rows of the hypothesis that a term adds nothing to its lower-order terms."""
        factors = [factor for place in term.places for factor in self.columns[place].factors]
        codes = list(dict.fromkeys(f.code for f in factors if f.code in self.codings))
        lower = {place for other in self._terms if term.contains(other) for place in other.places}
        rows = []
        for numbers in dict.fromkeys(self._numbers(self.columns[place]) for place in term.places):
            places = [
                p for p, column in enumerate(self.columns) if self._numbers(column) == numbers
            ]
            cells = np.column_stack([self._in_cells(self.columns[p], codes) for p in places])
            tested = cells[:, np.isin(places, term.places)]
            allowed = cells[:, np.isin(places, list(lower))]
            if not numbers:
                allowed = np.column_stack([allowed, np.ones(len(cells))])
            beyond = tested - allowed @ np.linalg.pinv(allowed, NEGLIGIBLE) @ tested
            directions, sizes, _ = linalg.svd(beyond, full_matrices=False)
            block = np.zeros((np.sum(sizes > NEGLIGIBLE), len(self.columns)))
            block[:, places] = directions[:, sizes > NEGLIGIBLE].T @ cells
            rows.append(block)
        weights = np.vstack(rows)
        return np.where(np.abs(weights) > NEGLIGIBLE, weights, 0)
