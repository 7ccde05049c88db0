"""Score tests for columns that a model might have had, under the fit's own kind of covariance."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats, pick, row_blocks, weighted
from smreport.residuals.glm import GlmResiduals

Added = Callable[[slice], Array]  # the added columns on some rows


class ScoreTest(NamedTuple):
    statistic: float  # as an F
    p_value: float
    share: float  # of the working residuals' sum of squares
    df: int


def lacks_clusters(fit: Fit) -> bool:
    return bool(fit.dependence.clusters) and fit.dependence.units < thresholds.FEWEST_CLUSTERS


def obstacle(fit: Fit) -> Cause | None:
    """To any score test."""
    if fit.is_exact:
        return Cause.EXACT_FIT
    if fit.flaws.separated:
        return Cause.SEPARATED
    return Cause.TOO_FEW_CLUSTERS if lacks_clusters(fit) else None


def needs_sandwich(fit: Fit) -> bool:
    return bool(fit.errors.robust_to or fit.dependence)


class Scores:
    """Of the added columns once the design is partialled out, in two passes over its rows.

    A robust variance is from the fitted model's residuals. Unlike a Wald test's, it cannot be
    made small by the very columns that it tests.
    """

    def __init__(self, fit: Fit, residuals: GlmResiduals, added: Added) -> None:
        basis, (weights, working) = residuals.basis, residuals.working
        if residuals.is_swept:
            added = floats(residuals.swept(added(slice(None)))).__getitem__
        self.df_resid = residuals.df_resid
        pull = weighted(working, weights)
        is_robust = needs_sandwich(fit)
        products, self.sizes = np.zeros(1), np.zeros(1)
        for rows, block in row_blocks(basis.matrix):
            columns = added(rows)
            scaled = weighted(columns.T, pick(weights, rows))
            products = products + scaled @ block
            self.sizes = self.sizes + np.einsum("ij,ji->i", scaled, columns)
        slopes = basis.transform @ (products @ basis.transform).T
        self.gram, self.score, parts = np.zeros(1), np.zeros(1), []
        for rows, block in row_blocks(basis.matrix):
            left = added(rows) - block @ slopes
            self.gram = self.gram + weighted(left.T, pick(weights, rows)) @ left
            self.score = self.score + pull[rows] @ left
            parts += [left] if is_robust else []
        self.total, self.variance = float(pull @ working), None
        if is_robust:
            self.left = np.vstack(parts)
            self.variance = robust_variance(fit, self.left * pull[:, None])
        self.residuals, self.frequency = residuals, fit.required_predictions.frequency

    def test(self, columns: Sequence[int]) -> ScoreTest | None:
        """None if the design spans these columns already."""
        block, score = np.ix_(columns, columns), self.score[columns]
        sizes, directions = np.linalg.eigh(self.gram[block])
        new = directions[:, sizes > 1e-12 * self.sizes[columns].max()]
        df, pulled = new.shape[1], score @ new
        if not df:
            return None
        spare = self.df_resid - df
        share = min(
            pulled @ np.linalg.solve(new.T @ self.gram[block] @ new, pulled) / self.total, 1.0
        )
        if self.variance is None:
            statistic = np.divide(share / df, (1 - share) / spare) if spare >= 1 else np.nan
            return ScoreTest(statistic, special.fdtrc(df, spare, statistic), share, df)
        chi2 = pulled @ np.linalg.pinv(new.T @ self.variance[block] @ new) @ pulled
        return ScoreTest(chi2 / df, special.chdtrc(df, chi2), share, df)

    def jackknife(self, tested: int, fitted: int) -> ScoreTest | None:
        """An HC3 test of one column, with Satterthwaite's degrees of freedom, for independent rows.

        Its residuals are those that the `fitted` column leaves, so are free of the misfit that
        swamps a score test's when the predictor is skewed.
        """
        both = [tested, fitted]
        grams, scores = self.gram.diagonal()[both], self.score[both]
        if (grams <= 1e-12 * self.sizes[both]).any():
            return None
        (weights, working), left = self.residuals.working, self.left[:, fitted]
        copies = np.ones(len(left)) if self.frequency is None else self.frequency
        each = weighted(1 / copies, weights)
        room = np.maximum(1 - self.residuals.leverage - each * left**2 / grams[1], 1e-9)
        errors = (working - scores[1] / grams[1] * left) / room
        squares = (each * self.left[:, tested] * errors) ** 2
        variance = copies @ squares
        statistic, df = scores[0] ** 2 / variance, 3 * variance**2 / (copies @ squares**2)
        share = min((scores**2 / grams).max() / self.total, 1.0)
        return ScoreTest(statistic, special.fdtrc(1, df, statistic), share, 1)


def robust_variance(fit: Fit, scores: Array) -> Array:
    """Of the sum of `scores`, each of which is already for all its row's copies."""
    frequency = fit.required_predictions.frequency
    if frequency is not None and not fit.dependence:
        scores = scores / np.sqrt(frequency)[:, None]
    return floats(fit.dependence.variance(scores))
