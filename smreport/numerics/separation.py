"""Finds the columns of a design that separate some of its rows from the rest."""

import numpy as np
from scipy import optimize

from smreport.numerics.arrays import Array, Index, Mask, Matrix, all_but, floats
from smreport.numerics.basis import Basis

SAMPLED_ROWS = 2000  # so many rows usually show that the rank is full
LEAST_GAIN = 1e-6  # a smaller objective is the linear programme's rounding error


def separating_columns(matrix: Matrix, rank: int, rows: Index, signs: Array) -> Mask | None:
    """Mark the columns involved in separating `rows`, or return None if nothing separates them.

    A direction b separates them if Xb is zero on all other rows, and on `rows` is not all zero
    and never opposes `signs`. So b lies in the other rows' null space, where a linear programme
    looks for it (Konis, 2007). `rank` is that of the whole matrix.
    """
    is_other = all_but(rows, len(matrix))
    others = np.flatnonzero(is_other)
    sample = others[:: len(others) // SAMPLED_ROWS + 1]
    if Basis(matrix[sample]).rank == rank:
        return None
    basis = Basis(matrix, floats(is_other))
    if basis.rank == rank:
        return None
    moves = signs[:, None] * ((floats(matrix[rows]) / basis.norms) @ basis.null_space)
    moves = np.unique(np.round(moves / np.abs(moves).max(), 10), axis=0)  # dummies repeat rows
    best = optimize.linprog(
        -moves.sum(axis=0), A_ub=-moves, b_ub=np.zeros(len(moves)), bounds=(-1, 1)
    )
    if best.success and -best.fun > LEAST_GAIN:
        return basis.aliased
    return None
