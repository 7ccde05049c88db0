"""The scores of columns added to a fitted model, under the fit's own kind of covariance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause
from smreport.diagnostics.score_test import AddedScores, ScoreTest
from smreport.metrics.likelihood import sample_size
from smreport.model import thresholds
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats, pick, row_blocks, weighted
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.scores import Extended, ScoreResiduals, inverse_information

type AddedColumns = Callable[[slice], Array]  # gives their values on some rows

_GLM_TOLERANCE = 1e-12
_LIKELIHOOD_TOLERANCE = 1e-7  # looser, as the derivatives may be numerical
_NORMAL_KURTOSIS = 3


def lacks_clusters(fit: Fit) -> bool:
    """Say whether the rows are clustered, in too few clusters for a robust test."""
    return bool(fit.dependence.clusters) and fit.dependence.units < thresholds.FEWEST_CLUSTERS


def score_test_obstacle(fit: Fit) -> Cause | None:
    """Return the reason why no score test can be run, if there is one."""
    if fit.is_exact:
        return Cause.EXACT_FIT
    if fit.flaws.separated:
        return Cause.SEPARATED
    return Cause.TOO_FEW_CLUSTERS if lacks_clusters(fit) else None


def needs_sandwich(fit: Fit) -> bool:
    return bool(fit.errors.robust_to or fit.dependence)


def robust_variance(fit: Fit, scores: Array) -> Array:
    """Estimate the variance of the scores' sum. Each score is the total of its row's copies."""
    frequency = fit.required_predictions.frequency
    if frequency is not None and not fit.dependence:  # the copies are independent
        scores = scores / np.sqrt(frequency)[:, None]
    return floats(fit.dependence.variance(scores))


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmScores(AddedScores):
    """The scores of columns added to a GLM's working regression."""

    residuals: GlmResiduals
    partialled: Array | None  # the columns net of the design, kept only for a robust variance

    def hc3_test(self, dependence: Dependence, tested: int, fitted: int) -> ScoreTest | None:
        """Test one column by HC3 with Satterthwaite's df, over any clusters or stretches of time.

        The variance comes from the residuals that are left once the `fitted` column is added.
        They lack the misfit that swamps a score test's variance when a predictor is skewed.
        """
        assert self.partialled is not None
        both = [tested, fitted]
        information = self.information.diagonal()
        if (information[both] <= self.tolerance * self.gross_information[both]).any():
            return None
        weights, working = self.residuals.working
        frequency = self.residuals.glm.predictions.frequency
        copies = np.ones(len(working)) if frequency is None else frequency
        weight_per_copy = weighted(1 / copies, weights)

        column = self.partialled[:, fitted]
        errors = working - column * self.score[fitted] / information[fitted]
        leverage = self.residuals.leverage + weight_per_copy * column**2 / information[fitted]
        deleted_errors = errors / np.maximum(1 - leverage, 1e-9)
        scores = weight_per_copy * self.partialled[:, tested] * deleted_errors

        if dependence:
            variance = dependence.variance((copies * scores)[:, None]).item()
            squares = np.bincount(dependence.blocks[0], copies * scores) ** 2
            df = min(_NORMAL_KURTOSIS * squares.sum() ** 2 / (squares @ squares), len(squares) - 1)
        else:
            variance = copies @ scores**2
            df = _NORMAL_KURTOSIS * variance**2 / (copies @ scores**4)
        statistic = self.score[tested] ** 2 / variance
        explained = np.max(self.score[both] ** 2 / information[both])
        share = min(explained / self.total, 1.0)
        return ScoreTest(statistic, special.fdtrc(1, df, statistic), share, 1)


def glm_scores(fit: Fit, residuals: GlmResiduals, added: AddedColumns) -> GlmScores:
    """Partial the design out of the added columns, and score what is left.

    It takes two passes over blocks of rows, so a large design is never copied. A robust variance
    is from the fitted model's residuals: unlike a Wald test's, it cannot be made small by the very
    columns that it tests.
    """
    basis = residuals.basis
    weights, working = residuals.working
    weighted_working = weighted(working, weights)
    swept = floats(residuals.swept(added(slice(None)))) if residuals.is_swept else None
    count = added(slice(1)).shape[1]

    gross_information = np.zeros(count)
    cross_products = np.zeros((count, basis.matrix.shape[1]))
    for rows, design in row_blocks(basis.matrix):
        columns = added(rows)
        weighted_columns = weighted(columns.T, pick(weights, rows))
        gross_information += np.einsum("ij,ji->i", weighted_columns, columns)
        if swept is not None:
            weighted_columns = weighted(swept[rows].T, pick(weights, rows))
        cross_products += weighted_columns @ design
    slopes = basis.transform @ (cross_products @ basis.transform).T

    is_robust = needs_sandwich(fit)
    score = np.zeros(count)
    information = np.zeros((count, count))
    blocks = []
    for rows, design in row_blocks(basis.matrix):
        columns = added(rows) if swept is None else swept[rows]
        net = columns - design @ slopes
        score += weighted_working[rows] @ net
        information += weighted(net.T, pick(weights, rows)) @ net
        if is_robust:
            blocks.append(net)

    partialled = variance = None
    if is_robust:
        partialled = np.vstack(blocks)
        variance = robust_variance(fit, partialled * weighted_working[:, None])
    total = float(weighted_working @ working)
    df_resid: float | None = residuals.df_resid
    sample = fit.required_predictions
    if sample.is_binary and sample.precision is None and residuals.fixed_dispersion:
        # A 0/1 response has no dispersion to estimate, and misfit would make Pearson's vast.
        total = sample.count
        df_resid = None
    return GlmScores(
        score=score,
        information=information,
        robust_variance=variance,
        gross_information=gross_information,
        tolerance=_GLM_TOLERANCE,
        total=total,
        df_resid=df_resid,
        residuals=residuals,
        partialled=partialled,
    )


def likelihood_scores(
    fit: Fit, residuals: ScoreResiduals, extended: Extended, count: int
) -> AddedScores:
    """Partial the fitted parameters out of a likelihood's last `count`, and score what is left."""
    scores, information = extended
    fitted = slice(len(information) - count)
    added = slice(fitted.stop, None)
    slopes = inverse_information(information[fitted, fitted]) @ information[fitted, added]
    efficient = scores[:, added] - scores[:, fitted] @ slopes
    if residuals.trusts_information:
        net_information = information[added, added] - information[added, fitted] @ slopes
    else:
        net_information = efficient.T @ efficient
    return AddedScores(
        score=efficient.sum(axis=0),
        information=net_information,
        robust_variance=fit.dependence.variance(efficient) if fit.errors.robust_to else None,
        gross_information=np.abs(information.diagonal()[added]),
        tolerance=_LIKELIHOOD_TOLERANCE,
        total=sample_size(fit),
        df_resid=None,
    )
