"""Fixed effects that a fit swept out of its data, and so has no columns or coefficients for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

from smreport.core.arrays import Array, Index, Matrix, floats
from smreport.core.lazy import lazy
from smreport.core.terms import Factor, Term

MOST_RANKED = 2500  # levels beyond the largest factor's, whose cross-products are held whole


@dataclass(frozen=True, eq=False)
class Absorption:
    """`codes` number each factor's levels from zero."""

    terms: Sequence[Term]
    codes: Sequence[Index]

    @classmethod
    def of(cls, levels: Mapping[str, Any]) -> "Absorption":
        """From each factor's values, by its name. "a:b" is the cells of a and b."""
        terms = [Term(name, tuple(map(Factor, name.split(":")))) for name in levels]
        return cls(terms, [pd.factorize(np.asarray(own))[0] for own in levels.values()])

    @lazy
    def _dummies(self) -> list[Any]:
        """Of each factor, from the one with the most levels."""
        rows = np.arange(len(self.codes[0]))
        ordered = sorted(self.codes, key=np.max, reverse=True)
        return [sparse.csr_array((np.ones(len(rows)), (rows, codes))) for codes in ordered]

    @lazy
    def rank(self) -> int:
        """Of the dummies. With three vast factors it may be too high, as in reghdfe."""
        largest, *others = self._dummies
        if len(others) > 1 and sum(own.shape[1] for own in others) <= MOST_RANKED:
            rest = sparse.hstack(others)
            cells = largest.T @ rest
            left = rest.T @ rest - cells.T @ cells.multiply(1 / largest.sum(axis=0)[:, None])
            return int(largest.shape[1] + np.sum(np.linalg.eigvalsh(left.toarray()) > 1e-7))
        return sum(
            own.shape[1] - max((_parts(own, other) for other in self._dummies[:place]), default=0)
            for place, own in enumerate(self._dummies)
        )

    def nested_in(self, clusters: Sequence[Index]) -> int:
        """How many of the effects lie within clusters, whose errors already allow for them."""

        def is_nested(codes: Index, way: Index) -> bool:
            return bool(len(np.unique(codes * (way.max() + 1) + way)) == codes.max() + 1)

        return sum(int(c.max()) for c in self.codes if any(is_nested(c, way) for way in clusters))

    def sweep(self, columns: Matrix, weights: Array | None = None) -> Array:
        """What weighted least squares on the dummies leaves of each column."""
        dummies = sparse.hstack(self._dummies, format="csr")
        scaled = dummies if weights is None else dummies.multiply(weights[:, None]).tocsr()
        gram, left = (scaled.T @ dummies).tocsr(), floats(columns) - np.mean(columns, axis=0)
        by_size = sparse.diags(1 / gram.diagonal())
        for column in left.T:
            totals, floor = scaled.T @ column, 1e-12 * np.linalg.norm(scaled.T @ np.abs(column))
            column -= dummies @ cg(gram, totals, rtol=0, atol=floor, M=by_size)[0]
        return floats(left)


def _parts(first: Any, second: Any) -> int:
    """Into how many sets of levels, with no row in common, two factors fall."""
    cells = first.T @ second
    return int(connected_components(sparse.bmat([[None, cells], [cells.T, None]]))[0])
