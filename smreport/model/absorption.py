"""Fixed effects that a fit swept out of its data, and so has no columns or coefficients for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

from smreport.formula.terms import Column, Factor
from smreport.model.dependence import is_nested
from smreport.numerics.arrays import Array, Index, Matrix, floats
from smreport.numerics.clusters import summing_matrix

MOST_RANKED = 2500  # levels beyond the largest factor's, whose cross-products are held whole
ZERO_EIGENVALUE = 1e-7  # of cross-products of dummies, which are on the scale of counts
SWEEP_TOLERANCE = 1e-12  # relative to the levels' totals of absolute values


@dataclass(frozen=True, eq=False)
class Absorption:
    """The absorbed factors of a fit.

    `codes` number each factor's levels from zero. `response` is a linear fit's, once swept.
    """

    terms: Sequence[Column]
    codes: Sequence[Index]
    response: Array | None = None

    @classmethod
    def of(cls, levels: Mapping[str, Any]) -> Absorption:
        """Build it from each factor's values, by name. "a:b" names the cells of a and b."""
        terms = [Column(name, tuple(map(Factor, name.split(":")))) for name in levels]
        codes = [pd.factorize(np.asarray(values))[0] for values in levels.values()]
        return cls(terms, codes)

    @cached_property
    def _largest_first(self) -> list[Index]:
        return sorted(self.codes, key=np.max, reverse=True)

    @cached_property
    def _dummies(self) -> list[Any]:
        """Return each factor's sparse matrix of dummies, largest first."""
        return [summing_matrix(codes).T for codes in self._largest_first]

    @cached_property
    def rank(self) -> int:
        """Return the rank of all the dummies together.

        A factor loses one level for each connected component that it forms with a larger one
        (Abowd, Creecy and Kramarz, 2002). That is exact for two factors. With more it may be too
        high, as in reghdfe, so it is used only where they are too vast for eigenvalues.
        """
        factors = self._largest_first
        levels = [int(codes.max()) + 1 for codes in factors]
        if len(factors) > 2 and sum(levels[1:]) <= MOST_RANKED:
            return levels[0] + self._rank_beyond_largest()
        rank = sum(levels)
        for place in range(1, len(factors)):
            rank -= max(_count_components(larger, factors[place]) for larger in factors[:place])
        return rank

    def _rank_beyond_largest(self) -> int:
        """Return the rank of the other factors' dummies, with the largest factor partialled out."""
        largest = self._dummies[0]
        others = sparse.hstack(self._dummies[1:])
        counts = largest.T @ others
        shares = counts.multiply(1 / largest.sum(axis=0)[:, None])
        partialled = others.T @ others - counts.T @ shares
        return int(np.sum(np.linalg.eigvalsh(partialled.toarray()) > ZERO_EIGENVALUE))

    def nested_in(self, clusters: Sequence[Index]) -> int:
        """Count the effects that lie within clusters, whose errors already allow for them.

        A factor has one effect fewer than its levels.
        """
        effects = 0
        for codes in self.codes:
            if any(is_nested(codes, way) for way in clusters):
                effects += int(codes.max())
        return effects

    def sweep(self, columns: Matrix, weights: Array | None = None) -> Array:
        """Return each column's residuals from weighted least squares on the dummies.

        The normal equations are solved by conjugate gradients with Jacobi's preconditioner.
        """
        dummies = sparse.hstack(self._dummies, format="csr")
        scaled = dummies if weights is None else dummies.multiply(weights[:, None]).tocsr()
        gram = (scaled.T @ dummies).tocsr()
        preconditioner = sparse.diags(1 / gram.diagonal())
        residuals = floats(columns) - np.mean(columns, axis=0)
        for column in residuals.T:
            tolerance = SWEEP_TOLERANCE * np.linalg.norm(scaled.T @ np.abs(column))
            effects, _ = cg(gram, scaled.T @ column, rtol=0, atol=tolerance, M=preconditioner)
            column -= dummies @ effects
        return floats(residuals)


def _count_components(first: Index, second: Index) -> int:
    """Count the connected components of two factors' levels, where a shared row is an edge.

    The graph needs only the second factor's levels. All those that meet one level of the first
    are joined to any one of them.
    """
    representative = np.empty(first.max() + 1, np.intp)
    representative[first] = second
    size = int(second.max()) + 1
    starts, ends = np.divmod(pd.unique(representative[first] * size + second), size)
    edges = sparse.coo_array((np.ones(len(starts)), (starts, ends)), (size, size))
    count, _ = connected_components(edges, directed=False)
    return int(count)
