"""Finds coefficients that the likelihood sends to infinity."""

import numpy as np
from scipy import optimize

from smreport.likelihoods.glm import Glm
from smreport.numerics.arrays import Mask, Matrix, floats
from smreport.numerics.basis import Basis

NEAR = 2e-3  # optimisers stop at least this close to a perfectly predicted outcome


def diverging(glm: Glm, matrix: Matrix, rank: int) -> Mask | None:
    """The columns involved in separation, or None when the estimates are finite.

    A direction of escape leaves every imperfectly predicted row unchanged, so it lies in their
    null space. A linear programme then asks whether it moves the other rows only the right way.
    """
    p = glm.predictions
    if glm.family.has_scale:
        return None
    lowest, highest = p.ranges[1]
    if lowest >= NEAR and (p.outcome == "count" or highest <= 1 - NEAR):
        return None
    (close,) = np.nonzero(np.abs(p.errors) < NEAR)
    side = glm.family.bound(p.observed[close])
    if side is None or not side.any():
        return None
    perfect, side = close[side != 0], side[side != 0]
    others = np.delete(np.arange(len(matrix)), perfect)
    if not len(others):
        return np.ones(matrix.shape[1], bool) if glm.offset is None else None
    if Basis(matrix[others[:: len(others) // 2000 + 1]]).rank == rank:  # the usual, quick answer
        return None
    weights = np.ones(len(matrix))
    weights[perfect] = 0
    rest = Basis(matrix, weights)
    if rest.rank == rank:
        return None
    moves = side[:, None] * ((floats(matrix[perfect]) / rest.norms) @ rest.null_space)
    moves = np.unique(np.round(moves / np.abs(moves).max(), 10), axis=0)
    zeros = np.zeros(len(moves))
    escape = optimize.linprog(-moves.sum(axis=0), A_ub=-moves, b_ub=zeros, bounds=(-1, 1))
    return rest.aliased if escape.success and escape.fun < -1e-6 else None
