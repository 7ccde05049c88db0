"""A design reduced to a small triangle, on which any subset of its columns can be solved."""

from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import RANK_TOLERANCE, Basis
from smreport.selection.space import Space

SHAKY = 1e6  # a column's variance inflation, beyond which updates would lose too many digits


class Solved(NamedTuple):
    """For each subset, on columns of unit length. `dual` is the pseudo-inverse of its design."""

    dual: Array
    rank: Index
    aliased: Mask


class Geometry:
    """`target` is a response, or a GLM's working one. Lengths are in units of its `scale`."""

    def __init__(self, basis: Basis, target: Array, scale: float) -> None:
        self.basis, self.columns = basis, basis.coordinates / basis.norms
        self.effects = basis.effects(target) / np.sqrt(scale)
        inflation = np.sum((basis.transform * basis.norms[:, None]) ** 2, axis=1)
        self.shaky: Mask = basis.aliased | (inflation > SHAKY)

    def solve(self, masks: Mask) -> Solved:
        left, singular, right = np.linalg.svd(self.columns * masks[:, None, :], full_matrices=False)
        kept = singular > RANK_TOLERANCE * np.maximum(singular[:, :1], 1)
        inverse = np.divide(1, singular, out=np.zeros_like(singular), where=kept)
        dual = (right.swapaxes(1, 2) * inverse[:, None, :]) @ left.swapaxes(1, 2)
        identified = np.einsum("nrc,nr->nc", right**2, kept)
        return Solved(dual * masks[:, :, None], kept.sum(axis=1), masks & (identified < 1 - 1e-12))

    def rank(self, masks: Mask) -> Index:
        return self.solve(masks).rank if self.basis.aliased.any() else masks.sum(axis=1)

    def lost(self, solved: Solved) -> Array:
        """The sum of squares that each subset explains less than all the columns do."""
        left = self.effects - solved.dual @ self.effects @ self.columns.T
        return floats(np.einsum("nr,nr->n", left, left))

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
