"""Checks of the shape of the mean."""

import numpy as np
from scipy import stats

from smreport.core import thresholds
from smreport.core.arrays import Array, floats
from smreport.core.fit import Fit
from smreport.core.residuals import Residuals
from smreport.diagnostics.added import Scores, ScoreTest, lacks_clusters
from smreport.diagnostics.check import Cause, Finding, check, judge, not_run


def _obstacle(fit: Fit) -> Cause | None:
    if fit.is_exact:
        return Cause.EXACT_FIT
    if fit.flaws.separated:
        return Cause.SEPARATED
    return Cause.TOO_FEW_CLUSTERS if lacks_clusters(fit) else None


@check(
    "Non-linearity",
    "Ramsey's RESET: the F for adding the square and cube of the linear predictor. With robust "
    "errors it is a score test under the fit's own kind of covariance.",
    lambda fit, _: not fit.sample.is_binary,
)
def reset(fit: Fit, residuals: Residuals) -> Finding:
    assert fit.design
    if cause := _obstacle(fit):
        return not_run(cause)
    glm = residuals.glm
    linear = glm.linear - (0 if glm.offset is None else glm.offset)
    if np.ptp(linear) <= 1e-10 * np.abs(linear).max():
        return not_run(Cause.NO_PREDICTOR)
    centred = linear - linear.mean() * fit.design.has_constant()
    centred /= np.abs(centred).max()

    def powers(rows: slice, _: Array) -> Array:
        square = centred[rows] * centred[rows]
        return np.array([square, square * centred[rows]]).T

    found = Scores(fit, residuals, powers).test([0, 1])
    if found is None or np.isnan(found.statistic):
        return not_run(Cause.TOO_FEW_ROWS if found else Cause.TOO_FEW_VALUES)
    return judge(*found[:3], large=found.share >= thresholds.CURVATURE)


def _has_three_values(values: Array) -> bool:
    others = values[values != values[0]]
    return bool(len(others) and (others != others[0]).any())


@check(
    "Curvature",
    "For each numeric predictor, the test for adding its square; with robust errors, for adding "
    "its rank or that rank's square. The clearest is shown, with a Bonferroni-corrected p-value.",
)
def curvature(fit: Fit, residuals: Residuals) -> Finding:
    assert fit.design
    if cause := _obstacle(fit):
        return not_run(cause)
    terms, matrix = fit.design.terms(), residuals.matrix
    alone = {place: t.factors[0] for place, t in enumerate(terms.columns) if len(t.factors) == 1}
    uses = [name for factor in alone.values() for name in terms.variables[factor.code]]
    # A variable that has a power or a spline has been allowed its curve.
    places = [
        place
        for place, factor in alone.items()
        if not factor.part
        and all(uses.count(name) == 1 for name in terms.variables[factor.code])
        and (_has_three_values(matrix[:99, place]) or _has_three_values(matrix[:, place]))
    ]
    if not places:
        return not_run(Cause.NO_AMOUNTS)
    centre = (
        floats(matrix[:: len(matrix) // 1000 + 1, places]).mean(axis=0) * fit.design.has_constant()
    )
    # A few extreme rows would carry a square's robust variance, and hide what they show.
    ranks = (
        stats.rankdata(matrix[:, places], axis=0) / len(matrix) - 0.5
        if fit.errors.robust_to and fit.design.has_constant()
        else None
    )

    def squares(rows: slice, block: Array) -> Array:
        plain = np.square(block[:, places] - centre)
        return floats(plain if ranks is None else np.hstack([ranks[rows] ** 2, ranks[rows], plain]))

    def test_of(at: int) -> ScoreTest | None:
        first = scores.test([at])
        if ranks is None or fit.dependence or not first:
            return first
        second = scores.jackknife(len(places) + at, 2 * len(places) + at)
        clearer = second if second and second.p_value < first.p_value else first
        return clearer._replace(p_value=min(2 * clearer.p_value, 1))

    scores = Scores(fit, residuals, squares)
    tests = {place: test for at, place in enumerate(places) if (test := test_of(at))}
    if not tests:
        return not_run(Cause.TOO_FEW_VALUES)
    worst = min(tests.values(), key=lambda t: (np.nan_to_num(t.p_value, nan=2), -t.statistic))
    level = thresholds.SIGNIFICANCE / len(tests)
    curved = [
        (alone[place],)
        for place, test in tests.items()
        if test is worst or (test.p_value < level and test.share >= thresholds.CURVATURE)
    ]
    p_value, large = np.minimum(worst.p_value * len(tests), 1), worst.share >= thresholds.CURVATURE
    return judge(worst.statistic, p_value, worst.share, large=large, terms=curved)
