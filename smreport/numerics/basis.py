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


def clearly_definite(symmetric: Array, margin: float) -> bool:
    """Whether every eigenvalue exceeds `margin` once the diagonal is scaled to one."""
    shrunk = symmetric.copy()
    shrunk.ravel()[:: len(shrunk) + 1] *= 1 - margin
    factor, failed = lapack.dpotrf(shrunk.T, overwrite_a=True, clean=False)
    return bool(shrunk.size and not failed and factor[-1, -1] < np.inf)  # a NaN reaches the end


class Basis:
    """Q = √w · X · transform has orthonormal columns and is never held whole."""

    def __init__(self, matrix: Matrix, weights: Array | None = None) -> None:
        self.matrix, self.weights = matrix, weights
        triangle = self._triangle()
        norms = np.linalg.norm(triangle, axis=0)
        self.norms = np.where(norms > 0, norms, 1.0)
        _, singular, directions = np.linalg.svd(triangle / self.norms)
        self.rank = rank = int((singular > RANK_TOLERANCE * singular.max(initial=0)).sum())
        self.transform: Array = (directions[:rank] / self.norms).T / singular[:rank]
        self.coordinates: Array = singular[:rank, None] * directions[:rank] * self.norms  # Q'√w X
        self.null_space: Array = directions[rank:].T  # in terms of unit-norm columns

    def scaled_blocks(self) -> Iterator[Array]:
        for rows, block in row_blocks(self.matrix):
            yield block if self.weights is None else block * np.sqrt(self.weights[rows])[:, None]

    def _triangle(self) -> Array:
        """R of the QR factorisation; from X'X where that loses nothing, as it is far quicker."""
        gram = floats(sum(block.T @ block for block in self.scaled_blocks()))
        if clearly_definite(gram, 1e-5):
            return floats(np.linalg.cholesky(gram).T)
        triangle: Array = np.empty((0, len(gram)))
        for block in self.scaled_blocks():
            triangle = floats(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
        return triangle

    @cached_property
    def aliased(self) -> Mask:
        """FrameColumns whose coefficient the data do not identify."""
        return np.asarray(np.linalg.norm(self.null_space, axis=1) > 1e-7)

    @cached_property
    def leverage(self) -> Array:
        rotated = (block @ self.transform for block in self.scaled_blocks())
        return np.concatenate([np.einsum("ij,ij->i", block, block) for block in rotated])

    def effects(self, values: Array) -> Array:
        """Q'√w v, whose squared length is the sum of squares that the design explains."""
        return floats(cross(self.matrix, weighted(values, self.weights)) @ self.transform)

    def residuals(self, values: Array) -> Array:
        """What weighted least squares leaves of `values`."""
        return values - product(self.matrix, self.solve(values))

    def spans(self, values: Array) -> bool:
        left = self.residuals(self.residuals(values))  # the second pass removes rounding error
        size = weighted(values, self.weights) @ values
        return bool(weighted(left, self.weights) @ left <= 1e-14 * size)

    def solve(self, values: Array) -> Array:
        """Least-squares coefficients."""
        return floats(self.transform @ self.effects(values))

    @property
    def independent(self) -> Index:
        """As many columns as the rank, that span the rest."""
        pivots = qr(self.coordinates / self.norms, pivoting=True)[-1]
        return np.asarray(np.sort(pivots[: self.rank]), dtype=np.intp)

    def estimable(self, rows: Matrix, tolerance: float = 1e-7) -> Mask:
        """Which new rows have a prediction that does not depend on the aliased coefficients."""
        scaled = floats(rows) / self.norms
        stray = np.linalg.norm(scaled @ self.null_space, axis=1)
        return np.asarray(stray <= tolerance * np.linalg.norm(scaled, axis=1))


def wald(estimate: Array, covariance: Array, allowed: Array) -> float:
    """The χ² for each row of `estimate` lying in the span of `allowed`'s independent columns.

    NaN when the covariance cannot support the test, as with fewer clusters than restrictions.
    """
    restrictions = np.linalg.qr(allowed, mode="complete")[0][:, allowed.shape[1] :].T
    restrictions = np.kron(np.eye(len(estimate)), restrictions)
    distance = restrictions @ estimate.ravel()
    variance = restrictions @ covariance @ restrictions.T
    if not clearly_definite(variance, 1e-11):
        return np.nan
    return float(distance @ np.linalg.solve(variance, distance))
