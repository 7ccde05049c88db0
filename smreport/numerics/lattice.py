"""Moves weights from many points to a few evenly spaced nodes, keeping any smooth weighted sum."""

from typing import Any

import numpy as np
from scipy import sparse

from smreport.numerics.arrays import Array

SPACING = 1 / 128  # the sum of a function that bends on a unit scale then keeps ten digits
_STENCIL = 4  # the nodes that share each point's weight


def count_nodes(points: Array) -> float:
    """Return about how many nodes it takes to span these points."""
    return float(np.ptp(points) / SPACING + _STENCIL)


def on_lattice(points: Array, weights: Array) -> tuple[Array, Any]:
    """Return the nodes, and a sparse matrix with each point's weight at each of them.

    Lagrange's cubic gives f(point) from f at the four nearest nodes. So Σ weight · f(point) is a
    sum over the nodes, with the same weights for every f.
    """
    lowest = points.min()
    t, cell = np.modf((points - lowest) / SPACING)
    inner = weights * t * (t - 1) / 6
    outer = weights * (t + 1) * (t - 2) / 2
    entries = np.column_stack([inner * (2 - t), outer * (t - 1), -outer * t, inner * (t + 1)])
    rows = cell.astype(np.intp)[:, None] + np.arange(_STENCIL)
    starts = np.arange(0, entries.size + 1, _STENCIL)
    spread = sparse.csc_array((entries.ravel(), rows.ravel(), starts))
    return lowest + SPACING * (np.arange(spread.shape[0]) - 1), spread
