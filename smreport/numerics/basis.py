"""An orthonormal basis for a weighted design: its rank, aliased columns and projections."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr

from smreport.numerics.arrays import (
    Array,
    Index,
    Mask,
    Matrix,
    cross,
    floats,
    product,
    row_blocks,
    weighted,
)

# On unit-norm columns exact aliasing leaves about 1e-15, and NIST's Filip has 2e-10.
RANK_TOLERANCE = 1e-12
NULL_SPACE_TOLERANCE = 1e-7  # a smaller part of a unit vector in the null space is rounding error
SPAN_TOLERANCE = 1e-14  # the share of a sum of squares that rounding error can leave unexplained
CHOLESKY_MARGIN = 1e-5  # with no smaller eigenvalue, forming X'X still keeps 11 digits


def clearly_definite(symmetric: Array, margin: float) -> bool:
    """Say whether every eigenvalue exceeds `margin` once the diagonal is scaled to one.

    That holds just when the matrix still has a Cholesky factor with its diagonal shrunk by that
    share, which is quicker to find than the eigenvalues.
    """
    if not symmetric.size:
        return False
    shrunk = symmetric.copy()
    np.fill_diagonal(shrunk, symmetric.diagonal() * (1 - margin))
    factor, failed = lapack.dpotrf(shrunk.T, overwrite_a=True, clean=False)
    return bool(not failed and np.isfinite(factor[-1, -1]))  # a NaN anywhere reaches the end


class Basis:
    """An orthonormal basis Q = √w X `transform` of a weighted design. Q is never held whole.

    It comes from the SVD of the design's triangular factor, with columns scaled to unit norm so
    that the rank does not depend on their units.
    """

    def __init__(self, matrix: Matrix, weights: Array | None = None) -> None:
        self.matrix = matrix
        self.weights = weights
        triangle = self._triangle()
        norms = np.linalg.norm(triangle, axis=0)
        self.norms = np.where(norms > 0, norms, 1.0)
        _, singular, directions = np.linalg.svd(triangle / self.norms)
        self.rank = int((singular > RANK_TOLERANCE * singular.max(initial=0)).sum())
        nonzero = singular[: self.rank]
        row_space = directions[: self.rank]
        self.transform: Array = (row_space / self.norms).T / nonzero
        self.coordinates: Array = nonzero[:, None] * row_space * self.norms  # Q'√w X
        self.null_space: Array = directions[self.rank :].T  # in terms of unit-norm columns

    def scaled_blocks(self) -> Iterator[Array]:
        """Yield √w X, a block of rows at a time."""
        for rows, block in row_blocks(self.matrix):
            if self.weights is None:
                yield block
            else:
                yield block * np.sqrt(self.weights[rows])[:, None]

    def _triangle(self) -> Array:
        """Return R of the QR factorisation, by the far quicker Cholesky where that is accurate."""
        gram = floats(sum(block.T @ block for block in self.scaled_blocks()))
        if clearly_definite(gram, CHOLESKY_MARGIN):
            return floats(np.linalg.cholesky(gram).T)
        triangle: Array = np.empty((0, len(gram)))
        for block in self.scaled_blocks():
            triangle = floats(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
        return triangle

    @cached_property
    def aliased(self) -> Mask:
        """Mark the columns whose coefficients the data do not identify."""
        return np.asarray(np.linalg.norm(self.null_space, axis=1) > NULL_SPACE_TOLERANCE)

    @cached_property
    def leverage(self) -> Array:
        """Return the diagonal of the hat matrix QQ'."""
        blocks_of_q = (block @ self.transform for block in self.scaled_blocks())
        return np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks_of_q])

    def effects(self, values: Array) -> Array:
        """Return Q'√w v, whose squared length is the sum of squares that the design explains."""
        return floats(cross(self.matrix, weighted(values, self.weights)) @ self.transform)

    def solve(self, values: Array) -> Array:
        """Return the weighted least-squares coefficients of `values` on the design."""
        return floats(self.transform @ self.effects(values))

    def residuals(self, values: Array) -> Array:
        """Return the weighted least-squares residuals of `values` on the design."""
        return values - product(self.matrix, self.solve(values))

    def spans(self, values: Array) -> bool:
        """Say whether `values` is a linear combination of the columns."""
        residuals = self.residuals(self.residuals(values))  # the second pass removes rounding error
        unexplained = weighted(residuals, self.weights) @ residuals
        total = weighted(values, self.weights) @ values
        return bool(unexplained <= SPAN_TOLERANCE * total)

    @property
    def independent(self) -> Index:
        """Return as many columns as the rank that span the rest, chosen by pivoted QR."""
        *_, pivots = qr(self.coordinates / self.norms, pivoting=True)
        return np.asarray(np.sort(pivots[: self.rank]), dtype=np.intp)

    def estimable(self, rows: Matrix, tolerance: float = NULL_SPACE_TOLERANCE) -> Mask:
        """Mark the new rows whose predictions do not depend on the aliased coefficients."""
        scaled = floats(rows) / self.norms
        in_null_space = np.linalg.norm(scaled @ self.null_space, axis=1)
        return np.asarray(in_null_space <= tolerance * np.linalg.norm(scaled, axis=1))
