"""Orders the terms by backward elimination, so that branch and bound prunes early.

The order affects only the speed of the search, and never its answer. So approximations will do.
"""

from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, floats
from smreport.selection.geometry import Geometry
from smreport.selection.space import Space

RIDGE = 1e-11  # gives aliased columns an inverse
LEAST_VARIANCE = 1e-12  # rounding error may leave none, or less


class Elimination(NamedTuple):
    """These are the terms that are not forced, from the last that was eliminated to the first."""

    terms: list[int]
    sums_of_squares: Array  # what each adds to the terms before it


def eliminate_backward(geometry: Geometry, space: Space) -> Elimination:
    """Repeatedly remove the term with the smallest mean t², of those that no other needs."""
    gram = geometry.columns.T @ geometry.columns
    covariance = np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
    estimates = covariance @ (geometry.effects @ geometry.columns)
    mean_by_term = space.has_column / space.has_column.sum(axis=1, keepdims=True)

    remaining = ~space.forced
    terms = []
    sums_of_squares = []
    while remaining.any():
        t_squared = estimates**2 / np.maximum(covariance.diagonal(), LEAST_VARIANCE)
        removable = np.flatnonzero(remaining & ~space.needs[remaining].any(axis=0))
        term = int(removable[(mean_by_term @ t_squared)[removable].argmin()])

        # Condition on each of its coefficients being zero.
        sum_of_squares = 0.0
        for column in np.flatnonzero(space.has_column[term]):
            variance = max(covariance[column, column], LEAST_VARIANCE)
            slopes = covariance[column] / variance
            sum_of_squares += estimates[column] ** 2 / variance
            estimates = estimates - slopes * estimates[column]
            covariance = covariance - np.outer(slopes, covariance[column])

        remaining[term] = False
        terms.append(term)
        sums_of_squares.append(sum_of_squares)
    return Elimination(terms[::-1], floats(sums_of_squares[::-1]))
