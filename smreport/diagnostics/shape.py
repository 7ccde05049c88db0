"""Checks of the shape of the mean."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from smreport.diagnostics.added import (
    glm_scores,
    likelihood_scores,
    needs_sandwich,
    score_test_obstacle,
)
from smreport.diagnostics.check import Cause, Check, CheckResult, check, judge, not_run
from smreport.diagnostics.score_test import ScoreTest
from smreport.estimates.restrictions import design_coefficients
from smreport.formula.terms import Factor, Terms
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.scores import ScoreResiduals

_FLAT = 1e-10  # a range this small, relative to the values, is rounding error
_ROWS_TO_GLANCE_AT = 99
_ROWS_FOR_A_CENTRE = 1000  # centring only keeps precision, so a rough mean will do


@check(
    "Non-linearity",
    "Ramsey's RESET: the F for adding the square and cube of the linear predictor. With robust "
    "errors it is a score test under the fit's own kind of covariance.",
    lambda fit, _: not fit.required_predictions.is_binary,
)
def reset(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    assert fit.design
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    linear = _linear_predictor(fit, residuals)
    if np.ptp(linear) <= _FLAT * np.abs(linear).max():
        return not_run(Cause.NO_PREDICTOR)
    if fit.design.has_constant():
        linear = linear - linear.mean()
    scaled = linear / np.abs(linear).max()

    def powers(rows: slice) -> Array:
        square = scaled[rows] * scaled[rows]
        return np.array([square, square * scaled[rows]]).T

    test = glm_scores(fit, residuals, powers).test([0, 1])
    if test is None:
        return not_run(Cause.TOO_FEW_VALUES)
    if np.isnan(test.statistic):
        return not_run(Cause.TOO_FEW_ROWS)
    return judge(test.statistic, test.p_value, test.share, large=test.share >= thresholds.CURVATURE)


def _linear_predictor(fit: Fit, residuals: GlmResiduals) -> Array:
    """Return Xβ, without the offset or any absorbed effects."""
    assert fit.design
    if fit.design.absorption:  # each estimated effect carries its own rows' errors
        return floats(residuals.matrix @ design_coefficients(fit)[0].values)
    glm = residuals.glm
    return glm.linear if glm.offset is None else glm.linear - glm.offset


def _has_three_values(column: Array) -> bool:
    for values in (column[:_ROWS_TO_GLANCE_AT], column):  # the first rows usually settle it
        others = values[values != values[0]]
        if len(others) and (others != others[0]).any():
            return True
    return False


def _straight_columns(terms: Terms, matrix: Matrix) -> dict[int, Factor]:
    """Find the numeric predictors that have no power or spline to give them a curve."""
    main_effects = {
        index: column.factors[0]
        for index, column in enumerate(terms.columns)
        if len(column.factors) == 1
    }
    uses = [name for factor in main_effects.values() for name in terms.variables[factor.code]]
    straight = {}
    for index, factor in main_effects.items():
        enters_once = all(uses.count(name) == 1 for name in terms.variables[factor.code])
        if enters_once and not factor.part and _has_three_values(matrix[:, index]):
            straight[index] = factor
    return straight


def _centred_ranks(columns: Matrix) -> Array:
    """Return ranks scaled to run from −½ to ½.

    They stand in for the values where a few extreme rows would carry a square's robust variance,
    and so hide the curve that those rows show.
    """
    return floats(stats.rankdata(columns, axis=0) / len(columns) - 0.5)


def _bends_in_glm(fit: Fit, residuals: GlmResiduals, columns: list[int]) -> list[ScoreTest | None]:
    """Test each column for a bend, by its square or, under a sandwich, by its ranks."""
    assert fit.design
    matrix = residuals.matrix
    has_constant = fit.design.has_constant()
    centre = np.zeros(len(columns))
    if has_constant:
        centre = floats(matrix[:: len(matrix) // _ROWS_FOR_A_CENTRE + 1, columns]).mean(axis=0)

    def squares(rows: slice) -> Array:
        return floats(np.square(matrix[rows][:, columns] - centre))

    count = len(columns)
    if not (needs_sandwich(fit) and has_constant):
        scores = glm_scores(fit, residuals, squares)
        return [scores.test([index]) for index in range(count)]

    ranks = _centred_ranks(matrix[:, columns])
    scores = glm_scores(
        fit, residuals, lambda rows: np.hstack([ranks[rows] ** 2, ranks[rows], squares(rows)])
    )
    tests = []
    for index in range(count):
        test = scores.test([index])  # of the squared rank, which finds a U
        if test and not fit.dependence:
            # The rank itself finds a monotone bend in a skewed predictor.
            monotone = scores.hc3_test(tested=count + index, fitted=2 * count + index)
            if monotone and monotone.p_value < test.p_value:
                test = monotone
            test = test._replace(p_value=min(2 * test.p_value, 1))
        tests.append(test)
    return tests


def _bends_in_likelihood(
    fit: Fit, residuals: ScoreResiduals, columns: list[int]
) -> list[ScoreTest | None]:
    """Test each column's squared rank, in all the equations that have the main design."""
    extended = residuals.extended(_centred_ranks(residuals.matrix[:, columns]) ** 2)
    count = len(columns) * residuals.equations
    scores = likelihood_scores(fit, residuals, extended, count)
    return [scores.test(range(first, count, len(columns))) for first in range(len(columns))]


def _clarity(test: ScoreTest) -> tuple[float, float]:
    """Order tests by p-value, and by statistic where that underflows. NaN comes last."""
    return np.nan_to_num(test.p_value, nan=np.inf), -test.statistic


def _curvature[R: GlmResiduals | ScoreResiduals](
    test_bends: Callable[[Fit, R, list[int]], list[ScoreTest | None]], fit: Fit, residuals: R
) -> CheckResult:
    assert fit.design
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    straight = _straight_columns(fit.design.terms(), residuals.matrix)
    if not straight:
        return not_run(Cause.NO_AMOUNTS)
    bends = zip(straight, test_bends(fit, residuals, list(straight)), strict=True)
    tests = {index: test for index, test in bends if test}
    if not tests:
        return not_run(Cause.TOO_FEW_VALUES)

    clearest = min(tests.values(), key=_clarity)
    level = thresholds.SIGNIFICANCE / len(tests)
    curved = []
    for index, test in tests.items():
        if test is clearest or (test.p_value < level and test.share >= thresholds.CURVATURE):
            curved.append((straight[index],))
    return judge(
        clearest.statistic,
        np.minimum(clearest.p_value * len(tests), 1),
        clearest.share,
        large=clearest.share >= thresholds.CURVATURE,
        terms=curved,
    )


curvature = Check(
    "curvature",
    "Curvature",
    "For each numeric predictor, the test for adding its square; with robust errors or outside a "
    "GLM, for adding its rank or that rank's square. The clearest is shown, with a "
    "Bonferroni-corrected p-value.",
    {
        GlmResiduals: partial(_curvature, _bends_in_glm),
        ScoreResiduals: partial(_curvature, _bends_in_likelihood),
    },
)
