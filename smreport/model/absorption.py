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
from smreport.numerics.arrays import Array, Index, Matrix, floats

MOST_RANKED = 2500  # levels beyond the largest factor's, whose cross-products are held whole


@dataclass(frozen=True, eq=False)
class Absorption:
    """`codes` number each factor's levels from zero. `response` is a linear fit's, once swept."""

    terms: Sequence[Column]
    codes: Sequence[Index]
    response: Array | None = None

    @classmethod
    def of(cls, levels: Mapping[str, Any]) -> Absorption:
        """From each factor's values, by its name. "a:b" is the cells of a and b."""
        terms = [Column(name, tuple(map(Factor, name.split(":")))) for name in levels]
        return cls(terms, [pd.factorize(np.asarray(own))[0] for own in levels.values()])

    @cached_property
    def _ordered(self) -> list[Index]:
        """From the factor with the most levels."""
        return sorted(self.codes, key=np.max, reverse=True)

    @cached_property
    def _dummies(self) -> list[Any]:
        rows = len(self.codes[0])
        ones, starts = np.ones(rows), np.arange(rows + 1)
        return [sparse.csr_array((ones, codes, starts)) for codes in self._ordered]

    @cached_property
    def rank(self) -> int:
        """Of the dummies. With three vast factors it may be too high, as in reghdfe."""
        levels = [int(codes.max()) + 1 for codes in self._ordered]
        if len(levels) > 2 and sum(levels[1:]) <= MOST_RANKED:
            largest, rest = self._dummies[0], sparse.hstack(self._dummies[1:])
            cells = largest.T @ rest
            left = rest.T @ rest - cells.T @ cells.multiply(1 / largest.sum(axis=0)[:, None])
            return levels[0] + int(np.sum(np.linalg.eigvalsh(left.toarray()) > 1e-7))
        return sum(levels) - sum(
            max((_parts(larger, codes) for larger in self._ordered[:place]), default=0)
            for place, codes in enumerate(self._ordered)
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


def _parts(first: Index, second: Index) -> int:
    """Into how many sets of levels, with no row in common, two factors fall."""
    partner = np.empty(first.max() + 1, np.intp)
    partner[first] = second  # any will do: the rest of that level's are joined to it
    size = int(second.max()) + 1
    pairs = np.divmod(pd.unique(partner[first] * size + second), size)
    links = sparse.coo_array((np.ones(len(pairs[0])), pairs), (size, size))
    return int(connected_components(links, directed=False)[0])
