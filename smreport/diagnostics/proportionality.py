"""Whether odds ratios are the same at every threshold, and hazard ratios at every time."""

from collections.abc import Sequence

import numpy as np

from smreport.diagnostics.added import likelihood_scores, score_test_obstacle
from smreport.diagnostics.check import (
    Cause,
    CheckResult,
    Variant,
    check,
    judge,
    not_run,
    without_level,
)
from smreport.diagnostics.score_test import AddedScores, ScoreTest
from smreport.formula.terms import Column, Factor
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.residuals.cox import CoxResiduals
from smreport.residuals.likelihood import LikelihoodResiduals

# An ordered model's linear predictors are the slopes' and then each threshold's.
_SECOND_THRESHOLD = 2


def _has_several_thresholds(_: Fit, residuals: LikelihoodResiduals) -> bool:
    return residuals.implies_constant and len(residuals.designs) > _SECOND_THRESHOLD


@check(
    "Non-proportional odds",
    "The score χ² for letting every slope differ between the thresholds.",
    _has_several_thresholds,
    on=LikelihoodResiduals,
)
def proportional_odds(fit: Fit, residuals: LikelihoodResiduals) -> CheckResult:
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    columns = fit.terms.columns
    if not columns:
        return not_run(Cause.NO_PREDICTOR)
    inner_categories = np.bincount(residuals.observed.astype(int))[1:-1]
    if inner_categories.min() < thresholds.ROWS_PER_PARAMETER * len(columns):
        return not_run(Cause.RARE_CATEGORY)
    later_thresholds = range(_SECOND_THRESHOLD, len(residuals.designs))
    centred = residuals.matrix - residuals.matrix.mean(axis=0)
    extended = residuals.extended(centred, onto=later_thresholds)
    count = len(columns) * len(later_thresholds)
    return _judge_slopes(likelihood_scores(fit, residuals, extended, count), columns)


@check(
    "Non-proportional hazards",
    "Grambsch and Therneau's score χ² for slopes that change along the Kaplan–Meier curve.",
    on=CoxResiduals,
)
def proportional_hazards(fit: Fit, residuals: CoxResiduals) -> CheckResult:
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    columns = fit.terms.columns
    if len(residuals.sets.events) < thresholds.ROWS_PER_PARAMETER * len(columns):
        return not_run(Cause.TOO_FEW_EVENTS)
    scores = likelihood_scores(fit, residuals, residuals.extended_in_time(), len(columns))
    return _judge_slopes(scores, columns)


def _judge_slopes(scores: AddedScores, columns: Sequence[Column]) -> CheckResult:
    """Test all the added slopes together. They run through the columns, once or several times."""
    count = len(scores.score)
    overall = scores.test(range(count))
    if overall is None:
        return not_run(Cause.TOO_FEW_VALUES)
    by_column = [scores.test(range(first, count, len(columns))) for first in range(len(columns))]
    return judge(
        overall.statistic * overall.df,
        overall.p_value,
        overall.share,
        large=overall.share >= thresholds.CURVATURE,
        variant=Variant.USUAL if scores.robust_variance is None else Variant.ROBUST_SCORE,
        terms=departing_terms(columns, by_column),
    )


def departing_terms(
    columns: Sequence[Column], tests: Sequence[ScoreTest | None]
) -> list[tuple[Factor, ...]]:
    """Return the terms that depart clearly by Bonferroni's rule, or else the clearest one."""
    tested = [(test.p_value, column) for test, column in zip(tests, columns, strict=True) if test]
    tested.sort(key=lambda pair: pair[0])
    level = thresholds.SIGNIFICANCE / len(tested)
    departing = [column for p_value, column in tested if p_value < level]
    if not departing:
        _, clearest = tested[0]
        departing = [clearest]
    terms = [tuple(map(without_level, column.factors)) for column in departing]
    return list(dict.fromkeys(terms))
