"""Checks of the spread and the distribution of a linear model's errors."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from smreport.diagnostics.added import lacks_clusters, robust_variance
from smreport.diagnostics.check import Cause, CheckResult, Variant, check, judge, not_run
from smreport.diagnostics.moments import skewness_and_kurtosis
from smreport.diagnostics.weights import has_misread_weights
from smreport.model import thresholds
from smreport.model.capabilities import Series
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, floats, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals

FEWEST_RESIDUAL_DF = 3
_SHAPIRO_ROWS = 5000  # the most for which its p-value is accurate
# Breusch and Pagan's χ² rejects too often with more columns than this and more mean leverage.
_MANY_COLUMNS = 10
_HIGH_LEVERAGE = 0.02


def is_linear(_: Fit, residuals: GlmResiduals) -> bool:
    return residuals.glm.is_least_squares


def _variance_design(fit: Fit, residuals: GlmResiduals) -> Basis:
    """Return the predictors and a constant, under frequency weights alone."""
    assert fit.design
    sample = fit.required_predictions
    if fit.design.absorption or not fit.design.has_constant():
        ones = np.ones(len(residuals.matrix))
        return Basis(np.column_stack([ones, residuals.matrix]), sample.frequency)
    if sample.precision is None and not residuals.is_swept:
        return residuals.basis
    return Basis(residuals.matrix, sample.frequency)


@check(
    "Heteroscedasticity",
    "The studentised Breusch–Pagan χ²: n·R² of the squared residuals on the predictors. For "
    "dependent rows or many predictors, a robust score test of those on the fitted values.",
    lambda fit, residuals: is_linear(fit, residuals) and not fit.required_predictions.quantile,
)
def breusch_pagan(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    assert fit.design
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    if lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS)
    basis = _variance_design(fit, residuals)
    if basis.rank < 2:
        return not_run(Cause.NO_PREDICTOR)
    sample = fit.required_predictions
    squares = residuals.decorrelated**2
    excess = squares / sample.mean(squares) - 1
    if np.abs(excess).max() < 1e-9:  # the residuals are all of one size
        return not_run(Cause.UNDEFINED)

    rank = max(basis.rank, fit.design.whole_rank)
    mean_leverage = rank / sample.count
    if fit.dependence or (rank > _MANY_COLUMNS and mean_leverage > _HIGH_LEVERAGE):
        fitted = sample.predicted - sample.mean(sample.predicted)
        scores = weighted(excess * fitted, sample.frequency)
        explained = scores.sum() ** 2 / sample.sum(fitted, fitted)
        statistic = scores.sum() ** 2 / robust_variance(fit, scores[:, None]).item()
        if not fit.dependence:
            statistic *= 1 - mean_leverage
        df = 1
        variant = Variant.ON_FITTED_VALUES
    else:  # Koenker's (1981) n·R²
        explained = np.sum(basis.effects(excess) ** 2)
        statistic = explained / sample.mean(excess, excess)
        df = basis.rank - 1
        variant = Variant.USUAL
    spread = np.sqrt(explained / sample.count)  # the fitted variances' SD, over their mean
    return judge(
        statistic,
        special.chdtrc(df, statistic),
        spread,
        large=spread >= thresholds.VARIANCE_SPREAD,
        handled=fit.errors.robust_to,
        variant=variant,
    )


class Departure(NamedTuple):
    """A test of normality, and the sample's shape."""

    statistic: float
    p_value: float
    skewness: float
    kurtosis: float  # in excess of the normal's
    variant: Variant

    @property
    def is_large(self) -> bool:
        is_skewed = abs(self.skewness) >= thresholds.SKEWNESS
        return is_skewed or abs(self.kurtosis) >= thresholds.EXCESS_KURTOSIS


def departure_from_normal(values: Array, frequency: Array | None = None) -> Departure:
    """Test normality by Shapiro–Wilk, or in a large sample by Jarque–Bera."""
    skewness, kurtosis = skewness_and_kurtosis(values, frequency)
    n = len(values) if frequency is None else frequency.sum()
    if n > _SHAPIRO_ROWS:
        statistic = n * (skewness**2 / 6 + kurtosis**2 / 24)
        p_value = special.chdtrc(2, statistic)
        return Departure(statistic, p_value, skewness, kurtosis, Variant.JARQUE_BERA)
    scores = values / values.std()  # SciPy takes a tiny range for none
    if frequency is not None:
        scores = np.repeat(scores, np.ceil(frequency).astype(np.intp))[:_SHAPIRO_ROWS]
    statistic, p_value = floats(stats.shapiro(scores))
    return Departure(statistic, p_value, skewness, kurtosis, Variant.USUAL)


def _assumes_normality(fit: Fit, residuals: Residuals) -> bool:
    if fit.find(Series):
        return fit.outcome == "continuous" and bool(fit.likelihood)
    return residuals.assumes_normality


@check(
    "Non-normality",
    "Shapiro and Wilk's W for the residuals; Jarque and Bera's χ² above 5,000 rows.",
    _assumes_normality,
    on=Residuals,
)
def normality(fit: Fit, residuals: Residuals) -> CheckResult:
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    if fit.df_resid < FEWEST_RESIDUAL_DF:
        return not_run(Cause.TOO_FEW_ROWS)
    if has_misread_weights(fit, residuals):
        return not_run(Cause.MISREAD_WEIGHTS)
    departure = departure_from_normal(residuals.decorrelated, fit.required_predictions.frequency)
    return judge(
        departure.statistic,
        departure.p_value,
        departure.skewness,
        large=departure.is_large,
        handled=fit.errors.robust_to,
        variant=departure.variant,
        kurtosis=departure.kurtosis,
    )
