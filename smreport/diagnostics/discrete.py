"""Checks for counts and binary outcomes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.added import Scores, lacks_clusters, robust_variance
from smreport.diagnostics.check import Cause, CheckResult, Verdict, check, judge, not_run
from smreport.estimates.dispersion import (
    count_dispersion_test,
    dispersion_test,
    glm_dispersion_test,
)
from smreport.likelihoods.families import NegativeBinomial
from smreport.model import thresholds
from smreport.model.capabilities import CountErrors
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, Index, floats, weighted
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.likelihood import LikelihoodResiduals


def is_count(fit: Fit, _: GlmResiduals) -> bool:
    return fit.outcome == "count" and not fit.required_predictions.is_binary


def has_risks(fit: Fit, _: GlmResiduals) -> bool:
    return fit.outcome == "binary"


@check(
    "Dispersion",
    "Pearson's χ² over its degrees of freedom; about 1 if the variance is as the family says.",
    lambda fit, residuals: is_count(fit, residuals) or fit.observations.trials is not None,
    on=(GlmResiduals, LikelihoodResiduals),
)
def overdispersion(fit: Fit, residuals: GlmResiduals | LikelihoodResiduals) -> CheckResult:
    if fit.df_resid <= 0:
        return not_run(Cause.TOO_FEW_ROWS)
    test = dispersion_test(fit)
    assumed, is_estimated = 1.0, False
    if isinstance(residuals, GlmResiduals):
        assumed, is_estimated = residuals.fixed_dispersion or 1, not residuals.fixed_dispersion
        test = test or glm_dispersion_test(residuals.glm, fit.df_resid, assumed)
        has_alpha = isinstance(residuals.glm.family, NegativeBinomial)
    elif errors := fit.find(CountErrors):
        test = test or count_dispersion_test(errors)
        has_alpha = errors.has_dispersion
    if test is None:
        return not_run(Cause.UNDEFINED)
    return judge(
        test.ratio * assumed,
        test.p_value,
        test.ratio,
        large=test.is_overdispersed or test.ratio <= 1 / thresholds.OVERDISPERSION,
        handled=is_estimated or fit.errors.robust_to,
        has_alpha=has_alpha,
        is_glm=isinstance(residuals, GlmResiduals),
    )


@check(
    "Excess zeros",
    "Observed over expected zeros, with a one-sided score test that allows for the fitted mean.",
    is_count,
)
def excess_zeros(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    p, glm = fit.required_predictions, residuals.glm
    if not residuals.has_counts or lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS if residuals.has_counts else Cause.NO_DISTRIBUTION)
    chance, is_zero = floats(glm.family.distribution(p).pmf(0)), floats(p.observed == 0)
    observed, expected = p.sum(is_zero), p.sum(chance)
    # Fitting the mean takes up part of any excess: the part that moves with the design's score.
    weights, working = glm.working
    at_zero = glm.link.slope(p.predicted) * glm.family.score(0 * chance, p.predicted)
    taken = weighted(chance * at_zero - residuals.basis.residuals(chance * at_zero), weights)
    variance = p.sum(chance, 1 - chance) - taken @ (chance * at_zero)
    if fit.dependence:
        scores = weighted(is_zero - chance, p.frequency) - taken * working
        variance = max(variance, robust_variance(fit, scores[:, None]).item())
    structural = (observed - expected) / (p.count - expected - taken @ at_zero)
    ratio = observed / expected if observed else 0.0
    return judge(
        ratio,
        special.ndtr((expected + 0.5 - observed) / np.sqrt(variance)),
        ratio,
        large=ratio >= thresholds.EXCESS_ZEROS or structural >= thresholds.STRUCTURAL_ZEROS,
        handled=fit.errors.robust_to,
        observed=observed,
        expected=expected,
    )


class RiskGroups(NamedTuple):
    trials: Array
    observed: Array
    predicted: Array


def _tenths(p: Predictions) -> Index:
    """About equal groups of trials by predicted risk. Equal predictions stay together."""
    ties = p.predicted_ties
    trials = ties.totals(p.weights)
    before = np.cumsum(trials) - trials
    return np.asarray(np.minimum(before * 10 / trials.sum() + 1e-9, 9).astype(np.intp)[ties.places])


def risk_groups(p: Predictions) -> RiskGroups:
    group = _tenths(p)
    size = floats(np.bincount(group, p.weights))
    sums = (np.bincount(group, weighted(values, p.weights)) for values in (p.observed, p.predicted))
    return RiskGroups(size[size > 0], *(total[size > 0] / size[size > 0] for total in sums))


@check(
    "Miscalibration",
    "Hosmer and Lemeshow's χ² over ten groups of predicted risk. For dependent rows, a robust "
    "score test of those groups.",
    has_risks,
)
def calibration(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    p = fit.required_predictions
    if fit.flaws.separated or lacks_clusters(fit):
        return not_run(Cause.SEPARATED if fit.flaws.separated else Cause.TOO_FEW_CLUSTERS)
    trials, observed, predicted = risk_groups(p)
    if len(trials) < 3 or p.predicted_ties.size <= residuals.basis.rank:
        return not_run(Cause.TOO_FEW_VALUES)
    gaps, df = observed - predicted, len(trials) - 2
    statistic = float(np.sum(trials * gaps**2 / (predicted * (1 - predicted))))
    if p.trials is not None:  # overdispersion is another check's finding
        statistic /= max(p.sum(residuals.pearson, residuals.pearson) / fit.df_resid, 1)
    if fit.dependence:
        group = _tenths(p)
        found = Scores(fit, residuals, lambda rows: np.eye(10)[group[rows]]).test(range(10))
        statistic, df = (found.statistic * found.df, found.df) if found else (np.nan, df)
    gap = float(np.average(np.abs(gaps), weights=trials))
    large = gap >= thresholds.MISCALIBRATION * min(p.level, 1 - p.level)
    return judge(statistic, special.chdtrc(df, statistic), gap, large=large, points=100 * gap)


@check(
    "Separation",
    "The number of coefficients that the likelihood sends to infinity.",
    lambda fit, _: fit.outcome in ("binary", "categorical") or fit.flaws.separated,
    on=Residuals,
)
def separation(fit: Fit, _: Residuals) -> CheckResult:
    names = fit.flaws.separated
    return CheckResult(
        Verdict.PROBLEM if names else Verdict.OK, len(names), values={"names": names}
    )
