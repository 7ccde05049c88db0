"""Checks for counts and binary outcomes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.added import glm_scores, lacks_clusters, robust_variance
from smreport.diagnostics.check import Cause, Check, CheckResult, Verdict, check, judge, not_run
from smreport.estimates.dispersion import (
    DispersionTest,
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

_RISK_GROUPS = 10
_CONTINUITY_CORRECTION = 0.5


def _is_count(fit: Fit, _: Residuals) -> bool:
    return fit.outcome == "count" and not fit.required_predictions.is_binary


def _judge_dispersion(
    test: DispersionTest, assumed: float, *, handled: object, has_alpha: bool, is_glm: bool
) -> CheckResult:
    is_far_below = test.ratio <= 1 / thresholds.OVERDISPERSION
    return judge(
        test.ratio * assumed,
        test.p_value,
        test.ratio,
        large=test.is_overdispersed or is_far_below,
        handled=handled,
        has_alpha=has_alpha,
        is_glm=is_glm,
    )


def _dispersion_in_glm(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.df_resid <= 0:
        return not_run(Cause.TOO_FEW_ROWS)
    assumed = residuals.fixed_dispersion or 1
    # A model that has a dispersion parameter is checked too, by the same test.
    test = dispersion_test(fit) or glm_dispersion_test(residuals.glm, fit.df_resid, assumed)
    return _judge_dispersion(
        test,
        assumed,
        handled=residuals.fixed_dispersion is None or fit.errors.robust_to,
        has_alpha=isinstance(residuals.glm.family, NegativeBinomial),
        is_glm=True,
    )


def _dispersion_in_likelihood(fit: Fit, _: LikelihoodResiduals) -> CheckResult:
    if fit.df_resid <= 0:
        return not_run(Cause.TOO_FEW_ROWS)
    errors = fit.find(CountErrors)
    if errors is None:
        return not_run(Cause.UNDEFINED)
    test = dispersion_test(fit) or count_dispersion_test(errors)
    if test is None:
        return not_run(Cause.UNDEFINED)
    return _judge_dispersion(
        test, assumed=1, handled=fit.errors.robust_to, has_alpha=errors.has_dispersion, is_glm=False
    )


overdispersion = Check(
    "overdispersion",
    "Dispersion",
    "Pearson's χ² over its degrees of freedom; about 1 if the variance is as the family says.",
    {GlmResiduals: _dispersion_in_glm, LikelihoodResiduals: _dispersion_in_likelihood},
    suits=lambda fit, residuals: _is_count(fit, residuals) or fit.observations.trials is not None,
)


@check(
    "Excess zeros",
    "Observed over expected zeros, with a one-sided score test that allows for the fitted mean.",
    _is_count,
)
def excess_zeros(fit: Fit, residuals: GlmResiduals) -> CheckResult:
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
        observed=observed,
        expected=expected,
    )


class RiskGroups(NamedTuple):
    """Each group's number of trials, and its observed and predicted risk."""

    trials: Array
    observed: Array
    predicted: Array


def _risk_group_codes(sample: Predictions) -> Index:
    """Split the trials into about equal groups by predicted risk. Equal risks stay together."""
    ties = sample.predicted_ties
    trials = ties.totals(sample.weights)
    trials_below = np.cumsum(trials) - trials
    position = trials_below * _RISK_GROUPS / trials.sum() + 1e-9  # lest rounding miss a boundary
    codes = np.minimum(position, _RISK_GROUPS - 1).astype(np.intp)
    return np.asarray(codes[ties.places])


def risk_groups(sample: Predictions) -> RiskGroups:
    """Return the deciles of predicted risk, without any that ties leave empty."""
    codes = _risk_group_codes(sample)
    trials = floats(np.bincount(codes, sample.weights))
    used = trials > 0

    def means(values: Array) -> Array:
        return floats(np.bincount(codes, weighted(values, sample.weights))[used] / trials[used])

    return RiskGroups(trials[used], means(sample.observed), means(sample.predicted))


@check(
    "Miscalibration",
    "Hosmer and Lemeshow's χ² over ten groups of predicted risk. For dependent rows, a robust "
    "score test of those groups.",
    lambda fit, _: fit.outcome == "binary",
)
def calibration(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.flaws.separated:
        return not_run(Cause.SEPARATED)
    if lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS)
    sample = fit.required_predictions
    trials, observed, predicted = risk_groups(sample)
    df = len(trials) - 2
    is_saturated = sample.predicted_ties.size <= residuals.basis.rank
    if df < 1 or is_saturated:
        return not_run(Cause.TOO_FEW_VALUES)

    gaps = observed - predicted
    if fit.dependence:
        codes = _risk_group_codes(sample)
        dummies = np.eye(_RISK_GROUPS)
        scores = glm_scores(fit, residuals, lambda rows: dummies[codes[rows]])
        test = scores.test(range(_RISK_GROUPS))
        if test is None:
            return not_run(Cause.UNDEFINED)
        df = test.df
        chi2 = test.statistic * df
    else:
        chi2 = float(np.sum(trials * gaps**2 / (predicted * (1 - predicted))))
        if sample.trials is not None:  # overdispersion is another check's finding
            chi2 /= max(residuals.pearson_dispersion, 1)
    mean_gap = float(np.average(np.abs(gaps), weights=trials))
    rarer_share = min(sample.level, 1 - sample.level)
    return judge(
        chi2,
        special.chdtrc(df, chi2),
        mean_gap,
        large=mean_gap >= thresholds.MISCALIBRATION * rarer_share,
        points=100 * mean_gap,
    )


@check(
    "Separation",
    "The number of coefficients that the likelihood sends to infinity.",
    lambda fit, _: fit.outcome in ("binary", "categorical") or fit.flaws.separated,
    on=Residuals,
)
def separation(fit: Fit, _: Residuals) -> CheckResult:
    names = fit.flaws.separated
    verdict = Verdict.PROBLEM if names else Verdict.OK
    return CheckResult(verdict, len(names), values={"names": names})
