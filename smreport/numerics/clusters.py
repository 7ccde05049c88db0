"""Bell and McCaffrey's bias-reduced sandwich (CR2), and the degrees of freedom that it has.

Everything is in the coordinates of an orthonormal design Q. Rotating each cluster's rows until
they are orthogonal makes its block of the hat matrix diagonal, and leaves at most k rows. CR2 is
then HC2 on those rows, so no matrix is as large as a cluster squared (Niccodemi and others 2020).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from smreport.numerics.arrays import Array, Index, Mask, floats

FULL_LEVERAGE = 1 - 1e-8
NEGLIGIBLE_SHARE = 1e-6  # of an estimate's variance
LARGEST_CROSS_TABLE = 1500  # clusters × restrictions; the lighter clusters' covariances are tiny


def summing_matrix(codes: Index) -> Any:
    """Return the sparse matrix that adds up the rows of each cluster."""
    rows = len(codes)
    return sparse.csc_array((np.ones(rows), codes, np.arange(rows + 1)))


def rows_by_size(codes: Index) -> Iterator[Index]:
    """Stack the row numbers of clusters of equal size, so that one product serves them all."""
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        yield order[starts[sizes == size, None] + np.arange(size)]


def rows_with_moments(gram: Array, scores: Array) -> tuple[Array, Array]:
    """Return k orthogonal rows X and residuals e for each cluster, given its X′X and X′e."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_spanned = eigenvalues > 1e-12 * eigenvalues[:, -1:]
    lengths = np.sqrt(np.where(is_spanned, eigenvalues, 1))
    rows = eigenvectors.mT * np.where(is_spanned, lengths, 0)[:, :, None]
    return rows, floats(np.matvec(eigenvectors.mT, scores) / lengths)


def _orthogonal_rows(blocks: Array, residuals: Array) -> tuple[Array, Array]:
    """Rotate a stack of clusters of one size, by whichever eigenproblem is the smaller."""
    _, size, k = blocks.shape
    if size > k:
        return rows_with_moments(blocks.mT @ blocks, np.matvec(blocks.mT, residuals))
    rotation = np.linalg.eigh(blocks @ blocks.mT).eigenvectors.mT
    return rotation @ blocks, np.matvec(rotation, residuals)


@dataclass(frozen=True, eq=False)
class RotatedClusters:
    """An orthonormal design and its residuals, with each cluster's rows made orthogonal.

    A method's `loadings` are `rows @ contrasts`: what each row's error adds to each estimate.
    """

    rows: Array
    residuals: Array
    codes: Index
    unseen_leverage: Array  # of each cluster, from fixed effects that are too many to be columns

    @classmethod
    def of(cls, design: Array, residuals: Array, codes: Index, unseen: Array) -> RotatedClusters:
        if codes.max() + 1 == len(codes):
            return cls(design, residuals, codes, unseen)
        all_rows, all_residuals, all_codes = [], [], []
        for members in rows_by_size(codes):
            rows, rotated = _orthogonal_rows(design[members], residuals[members])
            all_rows.append(rows.reshape(-1, design.shape[1]))
            all_residuals.append(rotated.ravel())
            all_codes.append(np.repeat(codes[members[:, 0]], rows.shape[1]))
        joined = np.concatenate(all_rows), np.concatenate(all_residuals), np.concatenate(all_codes)
        return cls(*joined, unseen)

    @cached_property
    def _leverage(self) -> Array:
        return floats(np.vecdot(self.rows, self.rows) + self.unseen_leverage[self.codes])

    @cached_property
    def _is_fitted_exactly(self) -> Mask:
        return np.asarray(self._leverage > FULL_LEVERAGE)

    @cached_property
    def _inflation(self) -> Array:
        """(1 − h)^−½, which restores the variance that fitting takes from a residual."""
        return floats(np.where(self._is_fitted_exactly, np.inf, 1 - self._leverage) ** -0.5)

    @cached_property
    def _by_cluster(self) -> Any:
        return summing_matrix(self.codes)

    def rests_on_one(self, loadings: Array) -> bool:
        """Say whether dropping some one cluster would leave an estimate unidentified."""
        squares = np.vecdot(loadings, loadings)
        return bool(squares[self._is_fitted_exactly].sum() > NEGLIGIBLE_SHARE * squares.sum())

    def covariance(self, loadings: Array, *, adjusted: bool) -> Array:
        """Return CR2, or if not `adjusted` the plain sandwich, CR0."""
        residuals = self.residuals * self._inflation if adjusted else self.residuals
        totals = self._by_cluster @ (loadings * residuals[:, None])
        return floats(totals.T @ totals)

    def plain_expectation(self, loadings: Array) -> float:
        """Return the share of the true variance that CR0 reaches, if errors are independent."""
        squares = np.vecdot(loadings, loadings)
        return float(squares @ np.maximum(1 - self._leverage, 0) / squares.sum())

    def wishart_df(self, loadings: Array) -> float:
        """Return the df of the Wishart matrix that is as variable as CR2, for orthonormal loadings.

        This is η in Pustejovsky and Tipton's (2018) HTZ test, and Satterthwaite's df for one
        estimate. With P the covariance of two clusters' adjusted scores, CR2's total variance is
        the sum of tr(P²) + (tr P)² over all pairs.
        """
        restrictions = loadings.shape[1]
        shares = self._by_cluster @ np.vecdot(loadings, loadings)
        variance = shares @ shares
        for column in loadings.T:
            variance += np.sum((self._by_cluster @ (loadings * column[:, None])) ** 2)
        heaviest = np.argsort(-shares)[: max(LARGEST_CROSS_TABLE // restrictions, 1)]
        variance += self._between_clusters(loadings, heaviest)
        return float(restrictions * (restrictions + 1) / variance)

    def _between_clusters(self, loadings: Array, clusters: Index) -> float:
        """Sum tr(P²) + (tr P)² over pairs of different clusters, which the fit makes dependent."""
        places = np.full(len(self.unseen_leverage), -1)
        places[clusters] = np.arange(len(clusters))
        kept = np.flatnonzero(places[self.codes] >= 0)
        by_cluster = summing_matrix(places[self.codes[kept]])
        adjusted = loadings[kept] * self._inflation[kept, None]
        pulls = np.stack([by_cluster @ (self.rows[kept] * a[:, None]) for a in adjusted.T], axis=1)
        pairs = np.tensordot(pulls, pulls, (2, 2))  # cluster, restriction, cluster, restriction
        terms = np.einsum("gsht,gths->gh", pairs, pairs) + np.einsum("gshs->gh", pairs) ** 2
        return float(terms.sum() - terms.trace())
