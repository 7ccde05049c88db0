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

from smreport.numerics.arrays import Array, Index, floats

FULL_LEVERAGE = 1 - 1e-8
SLIGHT_LEVERAGE = 1e-3  # of a whole cluster; rotating it would move no variance by this share
NEGLIGIBLE_SHARE = 1e-6  # of an estimate's variance
LARGEST_CROSS_TABLE = 1500  # clusters × restrictions; the lighter clusters' covariances are tiny


def summing_matrix(codes: Index, groups: int | None = None) -> Any:
    """Return the sparse matrix that adds up the rows of each group; its transpose is dummies."""
    rows = len(codes)
    shape = None if groups is None else (groups, rows)
    return sparse.csc_array((np.ones(rows), codes, np.arange(rows + 1)), shape=shape)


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
    """An orthonormal design and its residuals, with each cluster's rows made orthogonal."""

    rows: Array
    residuals: Array
    codes: Index
    unseen_leverage: Array  # of each cluster, from fixed effects that are too many to be columns
    each_row_is_a_cluster: bool = False

    @classmethod
    def of(cls, design: Array, residuals: Array, codes: Index, unseen: Array) -> RotatedClusters:
        if codes.max() + 1 == len(codes):
            return cls(design, residuals, np.arange(len(codes)), unseen, each_row_is_a_cluster=True)
        if np.bincount(codes, np.einsum("ij,ij->i", design, design)).max() < SLIGHT_LEVERAGE:
            return cls(design, residuals, codes, unseen)
        all_rows = []
        all_residuals = []
        all_codes = []
        for members in rows_by_size(codes):
            rows, rotated = _orthogonal_rows(design[members], residuals[members])
            all_rows.append(rows.reshape(-1, design.shape[1]))
            all_residuals.append(rotated.ravel())
            all_codes.append(np.repeat(codes[members[:, 0]], rows.shape[1]))
        joined = np.concatenate(all_rows), np.concatenate(all_residuals), np.concatenate(all_codes)
        return cls(*joined, unseen)

    @cached_property
    def one_minus_leverage(self) -> Array:
        """This is zero for a row that is fitted exactly, whatever its error."""
        leverage = np.einsum("ij,ij->i", self.rows, self.rows) + self.unseen_leverage[self.codes]
        return np.where(leverage > FULL_LEVERAGE, 0, 1 - leverage)

    @cached_property
    def inflation(self) -> Array:
        """(1 − h)^−½, which restores the variance that fitting takes from a residual."""
        return floats(
            np.where(self.one_minus_leverage > 0, self.one_minus_leverage, np.inf) ** -0.5
        )

    @cached_property
    def exact_rows(self) -> Index:
        return np.flatnonzero(self.one_minus_leverage == 0)

    def totals(self, values: Array) -> Array:
        """Add up the rows of each cluster."""
        if self.each_row_is_a_cluster:
            return values
        return np.column_stack([np.bincount(self.codes, column) for column in values.T])


class ClusteredContrasts:
    """The sandwich of some orthonormal contrasts of the design's first columns."""

    def __init__(self, clusters: RotatedClusters, contrasts: Array) -> None:
        self._clusters = clusters
        self._count = contrasts.shape[1]
        self._loadings = clusters.rows[:, : len(contrasts)] @ contrasts  # of each row's error
        self._squares = np.einsum("ij,ij->i", self._loadings, self._loadings)

    @property
    def rest_on_one_cluster(self) -> bool:
        """Whether dropping some one cluster would leave a contrast unidentified."""
        return bool(self._squares[self._clusters.exact_rows].sum() > NEGLIGIBLE_SHARE)

    @property
    def plain_expectation(self) -> float:
        """The share of the true variance that CR0 reaches, if the errors are independent."""
        return float(self._squares @ self._clusters.one_minus_leverage / self._count)

    def covariance(self, *, adjusted: bool) -> Array:
        """Return CR2, or if not `adjusted` the plain sandwich, CR0."""
        clusters = self._clusters
        residuals = clusters.residuals * clusters.inflation if adjusted else clusters.residuals
        scores = clusters.totals(self._loadings * residuals[:, None])
        return floats(scores.T @ scores)

    def wishart_df(self) -> float:
        """Return the df of the Wishart matrix that is as variable as CR2.

        This is η in Pustejovsky and Tipton's (2018) HTZ test, and Satterthwaite's df for one
        contrast. With P the covariance of two clusters' adjusted scores, CR2's total variance is
        the sum of tr(P²) + (tr P)² over all pairs.
        """
        totals = self._clusters.totals
        shares = totals(self._squares[:, None])[:, 0]
        variance = shares @ shares
        for column in self._loadings.T:
            variance += np.sum(totals(self._loadings * column[:, None]) ** 2)
        kept = min(max(LARGEST_CROSS_TABLE // self._count, 1), len(shares))
        variance += self._between(np.argpartition(shares, -kept)[-kept:])
        return float(self._count * (self._count + 1) / variance)

    def _between(self, chosen: Index) -> float:
        """Sum tr(P²) + (tr P)² over pairs of different clusters, which the fit makes dependent.

        For clusters g and h, P is −B_g B_h′, where B is a cluster's adjusted loadings times
        its rows of the design.
        """
        clusters = self._clusters
        is_chosen = np.zeros(len(clusters.unseen_leverage), bool)
        is_chosen[chosen] = True
        rows = np.flatnonzero(is_chosen[clusters.codes])
        by_cluster = summing_matrix(np.searchsorted(np.sort(chosen), clusters.codes[rows]))
        adjusted = self._loadings[rows] * clusters.inflation[rows, None]
        design = clusters.rows[rows]
        projections = np.stack([by_cluster @ (design * a[:, None]) for a in adjusted.T], axis=1)
        with_itself = projections @ projections.mT
        same = np.sum(with_itself**2) + np.sum(np.linalg.trace(with_itself) ** 2)

        # The sum over all pairs needs only the cross-products of B, which R of a QR keeps.
        fewer = np.linalg.qr(projections.reshape(len(projections), -1), mode="r").reshape(
            -1, *projections.shape[1:]
        )
        pairs = np.tensordot(fewer, fewer, (2, 2))  # cluster, contrast, cluster, contrast
        every = np.einsum("gsht,gths->", pairs, pairs) + np.sum(np.einsum("gshs->gh", pairs) ** 2)
        return float(every - same)
