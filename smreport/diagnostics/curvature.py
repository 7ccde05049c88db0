"""The check for a bend in the relation with each numeric predictor.

A square finds a U, or a bend in a long tail. It misses a bend among the bulk of a skewed
predictor's values, as of a logarithm or a plateau, which the predictor's rank finds. Where a few
extreme rows would carry a square's variance, the squared rank finds the U.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from smreport.diagnostics.added import (
    AddedColumns,
    glm_scores,
    likelihood_scores,
    needs_sandwich,
    score_test_obstacle,
)
from smreport.diagnostics.check import Cause, Check, CheckResult, Variant, judge, not_run
from smreport.diagnostics.moments import skewness_and_kurtosis
from smreport.diagnostics.score_test import ScoreTest
from smreport.diagnostics.weights import has_misread_weights
from smreport.formula.terms import Factor, Terms
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.scores import ScoreResiduals

_ROWS_TO_GLANCE_AT = 99
_ROWS_FOR_A_CENTRE = 1000  # centring only keeps precision, so a rough mean will do


class Bend(NamedTuple):
    """The test of one function of one of the design's columns."""

    column: int
    variant: Variant
    test: ScoreTest | None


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


def _skewed_columns(matrix: Matrix, columns: list[int], frequency: Array | None) -> list[int]:
    skewed = []
    for column in columns:
        skewness, _ = skewness_and_kurtosis(floats(matrix[:, column]), frequency)
        if abs(skewness) >= thresholds.SKEWNESS:
            skewed.append(column)
    return skewed


def _centred_ranks(matrix: Matrix, columns: list[int], frequency: Array | None) -> Array:
    """Return these columns' midranks, scaled to run from −½ to ½."""
    ranks = np.empty((len(matrix), len(columns)), order="F")
    for place, column in enumerate(columns):
        _, codes = np.unique(matrix[:, column], return_inverse=True)
        counts = np.bincount(codes, frequency)
        midranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        ranks[:, place] = midranks[codes] - 0.5
    return ranks


def _squares(fit: Fit, matrix: Matrix, columns: list[int]) -> AddedColumns:
    """Return the columns' squares, to be computed a block of rows at a time."""
    assert fit.design
    centre = np.zeros(len(columns))
    if fit.design.has_constant():
        centre = floats(matrix[:: len(matrix) // _ROWS_FOR_A_CENTRE + 1, columns]).mean(axis=0)
    return lambda rows: floats(np.square(matrix[rows][:, columns] - centre))


def _bends_by_f(fit: Fit, residuals: GlmResiduals, columns: list[int]) -> list[Bend]:
    """Test each column's square and, if it is skewed, its rank."""
    assert fit.design
    matrix = residuals.matrix
    frequency = fit.required_predictions.frequency
    skewed = []
    if fit.design.has_constant():  # or else a rank would stand in for one
        skewed = _skewed_columns(matrix, columns, frequency)
    squares = _squares(fit, matrix, columns)
    ranks = _centred_ranks(matrix, skewed, frequency)
    scores = glm_scores(fit, residuals, lambda rows: np.hstack([squares(rows), ranks[rows]]))

    of_square = Variant.ROBUST_SQUARE if needs_sandwich(fit) else Variant.USUAL
    bends = []
    for place, column in enumerate(columns):
        bends.append(Bend(column, of_square, scores.test([place])))
    for place, column in enumerate(skewed, start=len(columns)):
        bends.append(Bend(column, Variant.RANK, scores.test([place])))
    return bends


def _bends_by_sandwich(fit: Fit, residuals: GlmResiduals, columns: list[int]) -> list[Bend]:
    """Test each column's squared rank and, if it is skewed, its rank."""
    matrix = residuals.matrix
    frequency = fit.required_predictions.frequency
    skewed = _skewed_columns(matrix, columns, frequency)
    squares = _squares(fit, matrix, skewed)
    ranks = _centred_ranks(matrix, columns, frequency)
    skewed_ranks = ranks[:, [columns.index(column) for column in skewed]]

    def added(rows: slice) -> Array:
        return np.hstack([ranks[rows] ** 2, skewed_ranks[rows], squares(rows)])

    scores = glm_scores(fit, residuals, added)
    bends = []
    for place, column in enumerate(columns):
        bends.append(Bend(column, Variant.ROBUST_SQUARED_RANK, scores.test([place])))
    for place, column in enumerate(skewed, start=len(columns)):
        # The rank fits a bend in the bulk, and the square one in the tail.
        in_bulk = scores.hc3_test(fit.dependence, tested=place, fitted=place)
        in_tail = scores.hc3_test(fit.dependence, tested=place, fitted=place + len(skewed))
        bends += [Bend(column, Variant.ROBUST_RANK, test) for test in (in_bulk, in_tail)]
    return bends


def _bends_in_glm(fit: Fit, residuals: GlmResiduals, columns: list[int]) -> list[Bend]:
    assert fit.design
    if needs_sandwich(fit) and fit.design.has_constant():
        return _bends_by_sandwich(fit, residuals, columns)
    return _bends_by_f(fit, residuals, columns)


def _bends_in_likelihood(fit: Fit, residuals: ScoreResiduals, columns: list[int]) -> list[Bend]:
    """Test each column's squared rank and, if it is skewed, its rank.

    Each is added to all the equations that have the main design.
    """
    skewed = _skewed_columns(residuals.matrix, columns, None)
    ranks = _centred_ranks(residuals.matrix, columns, None)
    skewed_ranks = ranks[:, [columns.index(column) for column in skewed]]
    added = np.hstack([ranks**2, skewed_ranks])
    width = added.shape[1]
    count = width * residuals.equations
    scores = likelihood_scores(fit, residuals, residuals.extended(added), count)
    tests = [scores.test(range(first, count, width)) for first in range(width)]

    of_squared_rank, of_rank = Variant.SQUARED_RANK, Variant.RANK
    if fit.errors.robust_to:
        of_squared_rank, of_rank = Variant.ROBUST_SQUARED_RANK, Variant.ROBUST_RANK
    bends = []
    for place, column in enumerate(columns):
        bends.append(Bend(column, of_squared_rank, tests[place]))
    for place, column in enumerate(skewed, start=len(columns)):
        bends.append(Bend(column, of_rank, tests[place]))
    return bends


def _clarity(test: ScoreTest) -> tuple[float, float]:
    """Order tests by p-value, and by statistic where that underflows. NaN comes last."""
    return np.nan_to_num(test.p_value, nan=np.inf), -test.statistic


def _curvature[R: GlmResiduals | ScoreResiduals](
    test_bends: Callable[[Fit, R, list[int]], list[Bend]], fit: Fit, residuals: R
) -> CheckResult:
    assert fit.design
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    if has_misread_weights(fit, residuals):
        return not_run(Cause.MISREAD_WEIGHTS)
    straight = _straight_columns(fit.design.terms(), residuals.matrix)
    if not straight:
        return not_run(Cause.NO_AMOUNTS)
    bends = test_bends(fit, residuals, list(straight))
    tests = {bend: bend.test for bend in bends if bend.test}
    if not tests:
        return not_run(Cause.TOO_FEW_VALUES)

    clearest = min(tests, key=lambda bend: _clarity(tests[bend]))
    level = thresholds.SIGNIFICANCE / len(tests)
    curved = {clearest.column}
    for bend, test in tests.items():
        if test.p_value < level and test.share >= thresholds.CURVATURE:
            curved.add(bend.column)
    test = tests[clearest]
    return judge(
        test.statistic,
        np.minimum(test.p_value * len(tests), 1),
        test.share,
        large=test.share >= thresholds.CURVATURE,
        variant=clearest.variant,
        terms=[(straight[column],) for column in sorted(curved)],
    )


curvature = Check(
    "curvature",
    "Curvature",
    "For each numeric predictor, the test for adding its square and, if it is skewed, its rank. "
    "With robust errors or outside a GLM, the square is that of the rank. The clearest is shown, "
    "with a Bonferroni-corrected p-value.",
    {
        GlmResiduals: partial(_curvature, _bends_in_glm),
        ScoreResiduals: partial(_curvature, _bends_in_likelihood),
    },
)
