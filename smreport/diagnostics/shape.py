"""Checks of the shape of the mean."""

import numpy as np
from scipy import stats

from smreport.diagnostics.added import Scores, ScoreTest, needs_sandwich, obstacle
from smreport.diagnostics.check import Cause, CheckResult, check, judge, not_run
from smreport.diagnostics.likelihood import each_added
from smreport.formula.terms import Factor, Terms
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.scores import ScoreResiduals


@check(
    "Non-linearity",
    "Ramsey's RESET: the F for adding the square and cube of the linear predictor. With robust "
    "errors it is a score test under the fit's own kind of covariance.",
    lambda fit, _: not fit.required_predictions.is_binary,
)
def reset(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    assert fit.design
    if cause := obstacle(fit):
        return not_run(cause)
    glm = residuals.glm
    linear = glm.linear - (0 if glm.offset is None else glm.offset)
    if fit.design.absorption:  # each estimated effect carries its own rows' errors
        linear = floats(residuals.matrix @ fit.design.slopes().estimate[0])
    if np.ptp(linear) <= 1e-10 * np.abs(linear).max():
        return not_run(Cause.NO_PREDICTOR)
    centred = linear - linear.mean() * fit.design.has_constant()
    centred /= np.abs(centred).max()

    def powers(rows: slice) -> Array:
        square = centred[rows] * centred[rows]
        return np.array([square, square * centred[rows]]).T

    found = Scores(fit, residuals, powers).test([0, 1])
    if found is None or np.isnan(found.statistic):
        return not_run(Cause.TOO_FEW_ROWS if found else Cause.TOO_FEW_VALUES)
    return judge(*found[:3], large=found.share >= thresholds.CURVATURE)


def _has_three_values(values: Array) -> bool:
    others = values[values != values[0]]
    return bool(len(others) and (others != others[0]).any())


def _straight_columns(terms: Terms, matrix: Matrix) -> dict[int, Factor]:
    """The numeric predictors that have no power or spline to give them a curve."""
    alone = {place: t.factors[0] for place, t in enumerate(terms.columns) if len(t.factors) == 1}
    uses = [name for factor in alone.values() for name in terms.variables[factor.code]]
    return {
        place: factor
        for place, factor in alone.items()
        if not factor.part
        and all(uses.count(name) == 1 for name in terms.variables[factor.code])
        and (_has_three_values(matrix[:99, place]) or _has_three_values(matrix[:, place]))
    }


def _ranks(columns: Matrix) -> Array:
    """A few extreme rows would carry a square's robust variance, and hide what they show."""
    return floats(stats.rankdata(columns, axis=0) / len(columns) - 0.5)


def _squares_in_glm(fit: Fit, residuals: GlmResiduals, places: list[int]) -> list[ScoreTest | None]:
    assert fit.design
    matrix, has_constant, size = residuals.matrix, fit.design.has_constant(), len(places)
    centre = floats(matrix[:: len(matrix) // 1000 + 1, places]).mean(axis=0) * has_constant
    ranks = _ranks(matrix[:, places]) if needs_sandwich(fit) and has_constant else None

    def squares(rows: slice) -> Array:
        plain = np.square(matrix[rows][:, places] - centre)
        return floats(plain if ranks is None else np.hstack([ranks[rows] ** 2, ranks[rows], plain]))

    def test_of(at: int) -> ScoreTest | None:
        first = scores.test([at])
        if ranks is None or fit.dependence or not first:
            return first
        second = scores.jackknife(size + at, 2 * size + at)
        clearer = second if second and second.p_value < first.p_value else first
        return clearer._replace(p_value=min(2 * clearer.p_value, 1))

    scores = Scores(fit, residuals, squares)
    return list(map(test_of, range(size)))


@check(
    "Curvature",
    "For each numeric predictor, the test for adding its square; with robust errors or outside a "
    "GLM, for adding its rank or that rank's square. The clearest is shown, with a "
    "Bonferroni-corrected p-value.",
    on=(GlmResiduals, ScoreResiduals),
)
def curvature(fit: Fit, residuals: GlmResiduals | ScoreResiduals) -> CheckResult:
    assert fit.design
    if cause := obstacle(fit):
        return not_run(cause)
    straight = _straight_columns(fit.design.terms(), residuals.matrix)
    if not (places := list(straight)):
        return not_run(Cause.NO_AMOUNTS)
    if isinstance(residuals, GlmResiduals):
        found = _squares_in_glm(fit, residuals, places)
    else:
        found = each_added(fit, residuals, _ranks(residuals.matrix[:, places]) ** 2)
    if not (tests := {place: test for place, test in zip(places, found, strict=True) if test}):
        return not_run(Cause.TOO_FEW_VALUES)
    worst = min(tests.values(), key=lambda t: (np.nan_to_num(t.p_value, nan=2), -t.statistic))
    level = thresholds.SIGNIFICANCE / len(tests)
    curved = [
        (straight[place],)
        for place, test in tests.items()
        if test is worst or (test.p_value < level and test.share >= thresholds.CURVATURE)
    ]
    p_value, large = np.minimum(worst.p_value * len(tests), 1), worst.share >= thresholds.CURVATURE
    return judge(worst.statistic, p_value, worst.share, large=large, terms=curved)
