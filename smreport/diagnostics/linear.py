"""Checks of the spread and the distribution of a linear model's errors."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from smreport.diagnostics.added import lacks_clusters, robust_variance
from smreport.diagnostics.check import Cause, CheckResult, check, judge, not_run
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, floats, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.robust import RobustResiduals


def is_linear(_: Fit, residuals: GlmResiduals) -> bool:
    return residuals.glm.is_least_squares


def has_amounts(fit: Fit, residuals: GlmResiduals) -> bool:
    return is_linear(fit, residuals) and not fit.required_predictions.is_binary


@check(
    "Heteroscedasticity",
    "The studentised Breusch–Pagan χ²: n·R² of the squared residuals on the predictors. For "
    "dependent rows or many predictors, a robust score test of those on the fitted values.",
    lambda fit, residuals: is_linear(fit, residuals) and not fit.required_predictions.quantile,
)
def breusch_pagan(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    p = fit.required_predictions
    assert fit.design
    if fit.is_exact or lacks_clusters(fit):
        return not_run(Cause.EXACT_FIT if fit.is_exact else Cause.TOO_FEW_CLUSTERS)
    is_plain = p.precision is None and not residuals.is_swept
    basis = residuals.basis if is_plain else Basis(residuals.matrix, p.frequency)
    if fit.design.absorption or not fit.design.has_constant():
        basis = Basis(np.column_stack([np.ones(len(basis.matrix)), basis.matrix]), p.frequency)
    if basis.rank < 2:
        return not_run(Cause.NO_PREDICTOR)
    squares = residuals.decorrelated**2
    relative = squares / p.mean(squares) - 1
    if np.abs(relative).max() < 1e-9:
        return not_run(Cause.UNDEFINED)
    explained, df = np.sum(basis.effects(relative) ** 2), basis.rank - 1
    statistic = explained / p.mean(relative, relative)
    rank = max(basis.rank, fit.design.whole_rank)
    leverage = rank / p.count
    if fit.dependence or (rank > 10 and leverage > 0.02):  # as with fixed effects
        fitted = p.predicted - p.mean(p.predicted)
        scores, df = weighted(relative * fitted, p.frequency), 1
        variance = robust_variance(fit, scores[:, None]).item()
        statistic = scores.sum() ** 2 / variance * (1 if fit.dependence else 1 - leverage)
        explained = scores.sum() ** 2 / p.sum(fitted, fitted)
    spread = np.sqrt(explained / p.count)
    large, handled = spread >= thresholds.VARIANCE_SPREAD, fit.errors.robust_to
    return judge(statistic, special.chdtrc(df, statistic), spread, large=large, handled=handled)


class Departure(NamedTuple):
    statistic: float
    p_value: float
    skewness: float
    kurtosis: float

    @property
    def is_large(self) -> bool:
        is_skewed = abs(self.skewness) >= thresholds.SKEWNESS
        return is_skewed or abs(self.kurtosis) >= thresholds.EXCESS_KURTOSIS


def departure_from_normal(values: Array, frequency: Array | None = None) -> Departure:
    p = Predictions(values, values, frequency=frequency)
    centred = values - p.mean(values)
    scores = centred / np.sqrt(p.mean(centred, centred))
    squares = scores * scores
    skewness, kurtosis = p.mean(squares, scores), p.mean(squares, squares) - 3
    if p.count <= 5000:
        copies = 1 if frequency is None else np.ceil(frequency).astype(np.intp)
        statistic, p_value = floats(stats.shapiro(np.repeat(scores, copies)[:5000]))
    else:
        statistic = p.count * (skewness**2 / 6 + kurtosis**2 / 24)
        p_value = special.chdtrc(2, statistic)
    return Departure(statistic, p_value, skewness, kurtosis)


def _assumes_normal_scores(fit: Fit, residuals: Residuals) -> bool:
    if isinstance(residuals, GlmResiduals):
        return has_amounts(fit, residuals) and not isinstance(residuals, RobustResiduals)
    return fit.outcome == "continuous" and bool(fit.likelihood)


@check(
    "Non-normality",
    "Shapiro and Wilk's W for the residuals; Jarque and Bera's χ² above 5,000 rows.",
    _assumes_normal_scores,
    on=Residuals,
)
def normality(fit: Fit, residuals: Residuals) -> CheckResult:
    if fit.is_exact or fit.df_resid < 3:
        return not_run(Cause.EXACT_FIT if fit.is_exact else Cause.TOO_FEW_ROWS)
    errors = (
        residuals.decorrelated
        if isinstance(residuals, GlmResiduals)
        else residuals.normal_scores(0)
    )
    found = departure_from_normal(errors, fit.required_predictions.frequency)
    return judge(
        *found[:3], large=found.is_large, handled=fit.errors.robust_to, kurtosis=found.kurtosis
    )
