"""Rao's score test for parameters that a model might have had."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.numerics.arrays import Array, floats

_SINGULAR = 1e-12  # an eigenvalue of a robust variance, relative to the largest, that is zero


class ScoreTest(NamedTuple):
    statistic: float  # an F, or a χ² over its df
    p_value: float
    share: float  # of the unexplained variation, which the added parameters would explain
    df: int


def _whitening(variance: Array, tolerance: float) -> Array:
    """Return W with W'VW = I, over the directions whose variance exceeds the tolerance."""
    eigenvalues, eigenvectors = np.linalg.eigh(variance)
    kept = eigenvalues > tolerance
    return floats(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]))


@dataclass(frozen=True, eq=False, kw_only=True)
class AddedScores:
    """The efficient scores of added parameters: what the fitted ones leave of their scores.

    In a GLM the dispersion is estimated, and `total` is the working residuals' sum of squares.
    For a 0/1 response or any other likelihood, `df_resid` is None and `total` is the sample size.
    """

    score: Array
    information: Array
    robust_variance: Array | None  # of the score, where the information will not do
    gross_information: Array  # of each parameter, before the fitted ones take their part
    tolerance: float  # the share of that below which a parameter adds nothing
    total: float
    df_resid: float | None

    def test(self, parameters: Sequence[int]) -> ScoreTest | None:
        """Test that these parameters are zero; None if the model spans them already."""
        tested = list(parameters)
        block = np.ix_(tested, tested)
        gross = self.gross_information[tested]
        scale = np.sqrt(np.where(gross > 0, gross, 1))
        net_share = self.information[block] / np.outer(scale, scale)
        whitening = _whitening(net_share, self.tolerance) / scale[:, None]
        score = self.score[tested] @ whitening
        if len(score) == 0:
            return None
        share = self._share(score)
        if self.robust_variance is not None:
            variance = whitening.T @ self.robust_variance[block] @ whitening
            score = score @ _whitening(variance, _SINGULAR * np.trace(variance))
            return _chi2_test(score, share)
        if self.df_resid is None:
            return _chi2_test(score, share)
        return _f_test(share, len(score), self.df_resid - len(score))

    def _share(self, whitened_score: Array) -> float:
        explained = float(whitened_score @ whitened_score)
        if self.df_resid is None:  # put a χ² of several df on the footing of one
            explained = max(explained - (len(whitened_score) - 1), 0)
        return min(float(np.divide(explained, self.total)), 1.0)


def _chi2_test(whitened_score: Array, share: float) -> ScoreTest | None:
    df = len(whitened_score)
    if df == 0:
        return None
    chi2 = float(whitened_score @ whitened_score)
    return ScoreTest(chi2 / df, float(special.chdtrc(df, chi2)), share, df)


def _f_test(share: float, df: int, df_resid: float) -> ScoreTest:
    """Return the F test of a partial R², which is NaN if no residual df are left."""
    if df_resid < 1:
        return ScoreTest(np.nan, np.nan, share, df)
    statistic = float(np.divide(share / df, (1 - share) / df_resid))
    return ScoreTest(statistic, float(special.fdtrc(df, df_resid, statistic)), share, df)
