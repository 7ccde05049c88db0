"""Finds coefficients that a GLM's likelihood sends to infinity."""

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.numerics.arrays import Mask, Matrix
from smreport.numerics.separation import separating_columns

NEAR = 2e-3  # optimisers stop at least this close to a perfectly predicted outcome


def diverging(glm: Glm, matrix: Matrix, rank: int) -> Mask | None:
    """Mark the columns involved in separation, or return None when the estimates are finite.

    Only rows whose response is at a bound of the mean, and is predicted almost perfectly, can be
    separated.
    """
    if glm.family.has_scale:
        return None
    sample = glm.predictions
    _, (lowest, highest) = sample.ranges
    if lowest >= NEAR and (sample.outcome == "count" or highest <= 1 - NEAR):
        return None
    close = np.flatnonzero(np.abs(sample.errors) < NEAR)
    sides = glm.family.bound(sample.observed[close])
    if sides is None or not sides.any():
        return None
    perfect = close[sides != 0]
    if len(perfect) < len(matrix):
        return separating_columns(matrix, rank, perfect, sides[sides != 0])
    if glm.offset is not None:  # it may be the offset that predicts every row
        return None
    return np.ones(matrix.shape[1], bool)
