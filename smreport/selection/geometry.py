"""Reduces a least-squares problem to a small one, on which any subset of columns can be solved.

If Q is an orthonormal basis of the weighted design X, then regressing y on some columns of X gives
the same estimates as regressing Q'y on those columns of Q'X. That has only as many rows as X has
rank, and its residual sum of squares is what the subset leaves beyond the full model's.
"""

from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask
from smreport.numerics.basis import RANK_TOLERANCE, Basis

MOST_INFLATION = 1e6  # of a column's variance, beyond which updates would lose too many digits


class Solved(NamedTuple):
    """These are least-squares solutions on columns of unit length, with a row for each subset.

    `places` says which of the design's columns each subset has. So that the subsets stack, the
    narrower ones are padded with columns that they lack, whose entries here are zero.
    """

    places: Index
    pseudo_inverse: Array
    rank: Index
    aliased: Mask
    extra_ss: Array  # how much the residual sum of squares exceeds the full model's

    def on_all_columns(self, values: Array, size: int) -> Array:
        """Spread values for each subset's own columns over all `size` of them, with zeros."""
        count = len(values)
        spread = np.zeros((count, size, *values.shape[2:]))
        spread[np.arange(count)[:, None], self.places] = values
        return spread


class Geometry:
    """This is the reduced problem for `target`, which is a response or a GLM's working response.

    `columns` is Q'X, with each column scaled to unit length. `effects` is Q'y over the root of
    `scale`, an error variance, so that sums of squares are on the scale of −2ℓ.
    """

    def __init__(self, basis: Basis, target: Array, scale: float) -> None:
        self.basis = basis
        self.columns = basis.coordinates / basis.norms
        self.effects = basis.effects(target) / np.sqrt(scale)
        inflation = np.sum((basis.transform * basis.norms[:, None]) ** 2, axis=1)
        self.is_collinear: Mask = basis.aliased | (inflation > MOST_INFLATION)

    def solve(self, masks: Mask) -> Solved:
        """Solve each subset by a singular value decomposition of its own columns."""
        width = masks.sum(axis=1).max(initial=1)
        places = np.argsort(~masks, axis=1, kind="stable")[:, :width]
        present = np.take_along_axis(masks, places, axis=1)
        designs = (self.columns.T[places] * present[:, :, None]).mT

        left, singular, right = np.linalg.svd(designs, full_matrices=False)
        is_nonzero = singular > RANK_TOLERANCE * np.maximum(singular[:, :1], 1)
        reciprocal = np.divide(1, singular, out=np.zeros_like(singular), where=is_nonzero)
        pseudo_inverse = (right.mT * reciprocal[:, None, :]) @ left.mT * present[:, :, None]

        # A coefficient is identified if its unit vector lies in the design's row space.
        in_row_space = np.einsum("nrc,nr->nc", right**2, is_nonzero)
        aliased = present & (in_row_space < 1 - 1e-12)
        residuals = self.effects - np.matvec(left, (self.effects @ left) * is_nonzero)
        extra_ss = np.vecdot(residuals, residuals)
        return Solved(places, pseudo_inverse, is_nonzero.sum(axis=1), aliased, extra_ss)

    def rank(self, masks: Mask) -> Index:
        """Return the rank of each subset's design."""
        if self.basis.aliased.any():
            return self.solve(masks).rank
        return np.asarray(masks.sum(axis=1))
