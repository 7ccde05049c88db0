"""Checks for models that are not GLMs, from their likelihood's own scores."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from smreport.diagnostics.added import ScoreTest, obstacle
from smreport.diagnostics.check import Cause, CheckResult, check, judge, not_run
from smreport.formula.terms import Column, Factor
from smreport.metrics.likelihood import sample_size
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array
from smreport.residuals.likelihood import LikelihoodResiduals
from smreport.residuals.scores import (
    Extended,
    ScoreResiduals,
    inverse_information,
)


class AddedScores:
    """Score tests of a likelihood's last `count` parameters, once the others are partialled out."""

    def __init__(self, fit: Fit, residuals: ScoreResiduals, extended: Extended, count: int) -> None:
        (scores, information), old = extended, slice(len(extended.information) - count)
        new = slice(old.stop, None)
        slopes = inverse_information(information[old, old]) @ information[old, new]
        left = scores[:, new] - scores[:, old] @ slopes
        self.score, self.n = left.sum(axis=0), sample_size(fit)
        self.sizes = np.sqrt(np.abs(information.diagonal()[new])) + 1e-300
        self.plain = self.variance = left.T @ left
        if residuals.trusts_information:
            self.plain = self.variance = information[new, new] - information[new, old] @ slopes
        if fit.errors.robust_to:
            self.variance = fit.dependence.variance(left)

    def _chi2(self, variance: Array, places: Sequence[int]) -> tuple[float, int]:
        units = self.sizes[places]
        sizes, directions = np.linalg.eigh(
            variance[np.ix_(places, places)] / np.outer(units, units)
        )
        kept = sizes > 1e-7
        pulled = self.score[places] / units @ directions[:, kept]
        return float(np.sum(pulled**2 / sizes[kept])), int(kept.sum())

    def test(self, places: Sequence[int]) -> ScoreTest | None:
        """None if the model has these parameters already."""
        chi2, df = self._chi2(self.variance, places)
        if not df:
            return None
        share = max(self._chi2(self.plain, places)[0] - df + 1, 0) / self.n
        return ScoreTest(chi2 / df, float(special.chdtrc(df, chi2)), min(share, 1), df)


def each_added(fit: Fit, residuals: ScoreResiduals, columns: Array) -> list[ScoreTest | None]:
    """A test for each column, in all the equations that have the main design."""
    extended, size = residuals.extended(columns), columns.shape[1]
    count = size * residuals.equations
    scores = AddedScores(fit, residuals, extended, count)
    return [scores.test(range(place, count, size)) for place in range(size)]


@check(
    "Non-proportional odds",
    "The score χ² for letting every slope differ between the thresholds.",
    lambda _, residuals: residuals.implies_constant and len(residuals.designs) > 2,
    on=LikelihoodResiduals,
)
def proportional_odds(fit: Fit, residuals: LikelihoodResiduals) -> CheckResult:
    if cause := obstacle(fit):
        return not_run(cause)
    terms, matrix = fit.terms.columns, residuals.matrix
    if not terms:
        return not_run(Cause.NO_PREDICTOR)
    steps = range(2, len(residuals.designs))  # after the slopes and the first threshold
    count, rarest = len(terms) * len(steps), np.bincount(residuals.observed.astype(int))[1:-1].min()
    if rarest < thresholds.ROWS_PER_PARAMETER * len(terms):
        return not_run(Cause.RARE_CATEGORY)
    extended = residuals.extended(matrix - matrix.mean(axis=0), steps)
    scores = AddedScores(fit, residuals, extended, count)
    if (found := scores.test(range(count))) is None:
        return not_run(Cause.TOO_FEW_VALUES)
    by_column = (scores.test(range(place, count, len(terms))) for place in range(len(terms)))
    return judge_by_term(found, terms, by_column)


def judge_by_term(
    whole: ScoreTest, terms: Sequence[Column], by_column: Iterable[ScoreTest | None]
) -> CheckResult:
    """A χ² test of several slopes, naming those that depart clearly, or else the clearest."""
    tested = [(test.p_value, term) for test, term in zip(by_column, terms, strict=True) if test]
    tested.sort(key=lambda pair: pair[0])
    clear = [term for p, term in tested if p * len(tested) < thresholds.SIGNIFICANCE]
    named = dict.fromkeys(
        tuple(Factor(*factor[:2]) for factor in term.factors) for term in clear or [tested[0][1]]
    )
    large = whole.share >= thresholds.CURVATURE
    return judge(
        whole.statistic * whole.df, whole.p_value, whole.share, large=large, terms=[*named]
    )
