"""A design reduced to a small triangle, on which any subset of its columns can be solved."""

from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import RANK_TOLERANCE, Basis
from smreport.selection.space import Space

SHAKY = 1e6  # a column's variance inflation, beyond which updates would lose too many digits


class Solved(NamedTuple):
    """Least-squares solutions on columns of unit length, with a row for each subset.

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
    """`target` is a response, or a GLM's working one. Lengths are in units of its `scale`."""

    def __init__(self, basis: Basis, target: Array, scale: float) -> None:
        self.basis, self.columns = basis, basis.coordinates / basis.norms
        self.effects = basis.effects(target) / np.sqrt(scale)
        inflation = np.sum((basis.transform * basis.norms[:, None]) ** 2, axis=1)
        self.shaky: Mask = basis.aliased | (inflation > SHAKY)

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
        return self.solve(masks).rank if self.basis.aliased.any() else masks.sum(axis=1)

    def eliminate(self, space: Space) -> tuple[list[int], Array]:
        """The free terms from the last to go by backward elimination, and what each adds.

        It only speeds the search, so a little ridge may stand in for a missing inverse.
        """
        gram = self.columns.T @ self.columns
        covariance = np.linalg.inv(gram + 1e-11 * np.eye(len(gram)))
        estimate, owns = covariance @ (self.effects @ self.columns), floats(space.owns)
        left, order, gains, means = ~space.forced, [], [], owns / owns.sum(axis=1)[:, None]
        while left.any():
            squares = means @ (estimate**2 / np.maximum(covariance.diagonal(), 1e-300))
            (free,) = (left & ~space.needs[left].any(axis=0)).nonzero()
            term, gain = int(free[squares[free].argmin()]), 0.0
            for column in space.owns[term].nonzero()[0]:
                variance = max(covariance[column, column], 1e-12)
                pull = covariance[column] / variance
                gain += estimate[column] ** 2 / variance
                estimate = estimate - pull * estimate[column]
                covariance = covariance - np.outer(pull, covariance[column])
            left[term] = False
            order.append(term)
            gains.append(gain)
        return order[::-1], floats(gains[::-1])
