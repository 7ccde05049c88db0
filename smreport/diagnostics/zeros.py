"""Whether a model of counts expects as many zeros as there are."""

from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.added import (
    lacks_clusters,
    likelihood_scores,
    robust_variance,
    score_test_obstacle,
)
from smreport.diagnostics.check import (
    Cause,
    Check,
    CheckResult,
    Variant,
    judge,
    not_run,
)
from smreport.diagnostics.discrete import is_count
from smreport.formula.terms import Column
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, Mask, floats, weighted
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.likelihood import LikelihoodResiduals
from smreport.residuals.scores import Extended

_CONTINUITY_CORRECTION = 0.5
_FEWEST_EXPECTED = 5  # zeros, and positive counts, in a group of rows: Cochran's rule


def _zeros_in_glm(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if not residuals.has_counts:
        return not_run(Cause.NO_DISTRIBUTION)
    if lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS)
    sample = fit.required_predictions
    glm = residuals.glm
    is_zero = floats(sample.observed == 0)
    zero_chance = floats(glm.family.distribution(sample).pmf(0))
    observed = sample.sum(is_zero)
    expected = sample.sum(zero_chance)

    # Fitting the mean takes up the part of any excess that moves with the coefficients' scores.
    # So the indicator of a zero is projected on the rows' working residuals.
    weights, working = glm.working
    score_at_zero = glm.family.score(np.zeros_like(zero_chance), sample.predicted)
    working_at_zero = glm.link.slope(sample.predicted) * score_at_zero
    covariance = zero_chance * working_at_zero  # of the indicator and the working residual
    projection = weighted(covariance - residuals.basis.residuals(covariance), weights)
    variance = sample.sum(zero_chance, 1 - zero_chance) - projection @ covariance
    if fit.dependence:
        scores = weighted(is_zero - zero_chance, sample.frequency) - projection * working
        variance = max(variance, robust_variance(fit, scores[:, None]).item())
    z = (observed - expected - _CONTINUITY_CORRECTION) / np.sqrt(variance)

    # The excess that making every row a structural zero would bring, to first order.
    greatest_excess = sample.count - expected - projection @ working_at_zero
    structural_share = (observed - expected) / greatest_excess
    ratio = observed / expected if observed else 0.0
    return judge(
        ratio,
        special.ndtr(-z),
        ratio,
        large=ratio >= thresholds.EXCESS_ZEROS or structural_share >= thresholds.STRUCTURAL_ZEROS,
        handled=fit.errors.robust_to,
        variant=Variant.ROBUST_SCORE if fit.dependence else Variant.USUAL,
        observed=observed,
        expected=expected,
    )


class _Group(NamedTuple):
    """All the rows, or those on one side of a column's median."""

    rows: Mask
    column: Column | None = None
    is_upper: bool = False


def _groups(fit: Fit, residuals: LikelihoodResiduals, zero_chance: Array) -> list[_Group]:
    """Return the groups that expect enough zeros and positive counts for a χ²."""
    groups = [_Group(np.ones(len(zero_chance), bool))]
    for column, values in zip(fit.terms.columns, floats(residuals.matrix).T, strict=True):
        median = np.median(values)
        upper = values > median if median < values.max() else values == median
        if not upper.all():
            groups += [_Group(upper, column, is_upper=True), _Group(~upper, column)]

    def is_large(group: _Group) -> bool:
        expected = zero_chance[group.rows].sum()
        return bool(min(expected, group.rows.sum() - expected) >= _FEWEST_EXPECTED)

    return list(filter(is_large, groups))


def _zeros_in_likelihood(fit: Fit, residuals: LikelihoodResiduals) -> CheckResult:
    """Compare the zeros with those expected in each group, by Newey's (1985) moment test.

    An equation for the zeros all but fixes their total, so it errs in where it puts them.
    """
    if cause := score_test_obstacle(fit):
        return not_run(cause)
    is_zero = floats(residuals.observed == 0)
    zero_chance = residuals.cdf(np.zeros_like(is_zero), slice(None))
    groups = _groups(fit, residuals, zero_chance)
    if not groups:
        return not_run(Cause.TOO_FEW_ROWS)
    moments = [(is_zero - zero_chance) * group.rows for group in groups]
    joined = np.column_stack([residuals.unextended().scores, *moments])
    scores = likelihood_scores(fit, residuals, Extended(joined, joined.T @ joined), len(groups))
    tests = {place: test for place in range(len(groups)) if (test := scores.test([place]))}
    if not tests:
        return not_run(Cause.TOO_FEW_VALUES)

    observed = [is_zero[group.rows].sum() for group in groups]
    expected = [zero_chance[group.rows].sum() for group in groups]
    gaps = np.abs(np.divide(observed, expected) - 1)
    # The two sides of a median tell one story, which is plainest where the gap is widest.
    level = thresholds.SIGNIFICANCE / len(tests)
    significant = [place for place, test in tests.items() if test.p_value < level]
    if significant:
        shown = max(significant, key=lambda place: gaps[place])
    else:
        shown = max(tests, key=lambda place: tests[place].statistic)
    column = groups[shown].column
    ratio = observed[shown] / expected[shown]
    return judge(
        ratio,
        min(tests[shown].p_value * len(tests), 1),
        ratio,
        large=gaps[shown] >= thresholds.EXCESS_ZEROS - 1,
        variant=Variant.ZEROS_BY_PREDICTOR,
        observed=observed[shown],
        expected=expected[shown],
        names=[column.name] if column else [],
        is_upper=groups[shown].is_upper,
    )


def _can_have_zeros(fit: Fit, residuals: Residuals) -> bool:
    """Say whether the response is a count, and its distribution is not truncated."""
    if not is_count(fit, residuals):
        return False
    if isinstance(residuals, LikelihoodResiduals):
        return bool((residuals.observed == 0).any())
    return True


excess_zeros = Check(
    "excess_zeros",
    "Excess zeros",
    "Observed over expected zeros, with a one-sided score test that allows for the fitted mean. "
    "Outside a GLM, the clearest two-sided test, of all rows or of a predictor's halves.",
    {GlmResiduals: _zeros_in_glm, LikelihoodResiduals: _zeros_in_likelihood},
    suits=_can_have_zeros,
)
