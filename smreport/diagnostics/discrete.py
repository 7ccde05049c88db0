"""Checks for counts and binary outcomes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.added import glm_scores, lacks_clusters
from smreport.diagnostics.check import (
    Cause,
    Check,
    CheckResult,
    Variant,
    Verdict,
    check,
    judge,
    not_run,
)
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


def is_count(fit: Fit, _: Residuals) -> bool:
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
        level=thresholds.TEST_LEVEL if test.is_overdispersed else thresholds.SIGNIFICANCE,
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


def _dispersion_in_likelihood(fit: Fit, residuals: LikelihoodResiduals) -> CheckResult:
    if fit.df_resid <= 0:
        return not_run(Cause.TOO_FEW_ROWS)
    errors = fit.find(CountErrors)
    if errors is None:
        return not_run(Cause.UNDEFINED)
    test = dispersion_test(fit) or count_dispersion_test(errors)
    if test is None:
        return not_run(Cause.UNDEFINED)
    result = _judge_dispersion(
        test, assumed=1, handled=fit.errors.robust_to, has_alpha=errors.has_dispersion, is_glm=False
    )
    if len(errors.pearson()) < len(residuals.observed):
        return replace(result, variant=Variant.POSITIVE_COUNTS)
    return result


overdispersion = Check(
    "overdispersion",
    "Dispersion",
    "Pearson's χ² over its degrees of freedom; about 1 if the variance is as the family says.",
    {GlmResiduals: _dispersion_in_glm, LikelihoodResiduals: _dispersion_in_likelihood},
    suits=lambda fit, residuals: is_count(fit, residuals) or fit.observations.trials is not None,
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
        variant=Variant.ROBUST_SCORE if fit.dependence else Variant.USUAL,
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
