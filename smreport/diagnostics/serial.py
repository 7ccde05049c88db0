"""Autocorrelation, in a series or within the units of a panel."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause, CheckResult, Variant, Verdict, check, judge, not_run
from smreport.diagnostics.linear import FEWEST_RESIDUAL_DF, is_linear
from smreport.diagnostics.time_order import follows_in_time
from smreport.metrics.metric import extra
from smreport.model import thresholds
from smreport.model.capabilities import Series
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals

# Hyndman's rule for Ljung and Box's lags, as in the forecast package's checkresiduals.
_LAGS_WITHOUT_SEASON = 10
_ROWS_PER_LAG = 5
_FEWEST_DF = 3


class _SerialTest(NamedTuple):
    statistic: float
    p_value: float
    correlation: float


def _durbin_watson_moments(basis: Basis) -> tuple[float, float]:
    """Return the exact mean and variance of d (Durbin and Watson 1971).

    With D the differencing matrix, A = D'D and M = I − QQ', they need tr(MA) and tr(MAMA). Those
    follow from DQ and AQ, which are built a block of rows at a time: nothing is n × n.
    """
    n, rank = len(basis.matrix), basis.rank
    qaq = np.zeros((rank, rank))
    trace_qaaq = 0.0
    last_row: Array = np.empty((0, rank))
    last_difference: Array = np.zeros((1, rank))
    for block in basis.scaled_blocks():
        q = block @ basis.transform
        differences = np.diff(q, axis=0, prepend=last_row)
        second_differences = np.diff(differences, axis=0, prepend=last_difference)
        qaq += differences.T @ differences
        trace_qaaq += float(np.vdot(second_differences, second_differences))
        last_row = q[-1:]
        last_difference = differences[-1:]
    trace_qaaq += float(np.vdot(last_difference, last_difference))

    trace_ma = 2 * (n - 1) - np.trace(qaq)
    trace_mama = 2 * (3 * n - 4) - 2 * trace_qaaq + np.vdot(qaq, qaq)
    df = n - rank
    mean = trace_ma / df
    return mean, 2 * (trace_mama - trace_ma * mean) / (df * (df + 2))


def _test_in_series(residuals: GlmResiduals) -> _SerialTest:
    errors = residuals.decorrelated
    differences = np.diff(errors)
    d = float(differences @ differences / (errors @ errors))
    mean, variance = _durbin_watson_moments(residuals.basis)
    z = (d - mean) / np.sqrt(variance)
    return _SerialTest(d, 2 * special.ndtr(-abs(z)), 1 - d / 2)


def _test_in_panel(residuals: GlmResiduals, follows: Mask) -> _SerialTest:
    """Regress each residual on the one before, with errors clustered by unit.

    This is Wooldridge's test (2010, §10.5.4). Fixed effects alone make the slope −1/(T − 1).
    """
    units = np.append(0, np.cumsum(~follows))
    periods = np.bincount(units)
    pair_units = units[1:][follows]
    # Only a model with an effect for each unit can fit arbitrary values, one for each.
    arbitrary = np.cos(np.arange(len(periods)) ** 2.0)
    null_slope = 0.0
    if residuals.fits_exactly(arbitrary[units]):
        if periods.max() < 3:  # a unit's two residuals are equal and opposite
            return _SerialTest(np.nan, np.nan, np.nan)
        lengths = periods[pair_units]
        null_slope = -np.average(1 / (lengths - 1), weights=1 - 1 / lengths)

    before = residuals.decorrelated[:-1][follows]
    after = residuals.decorrelated[1:][follows]
    before = before - before.mean()
    after = after - after.mean()
    slope = before @ after / (before @ before)
    unit_scores = floats(np.bincount(pair_units, before * (after - slope * before)))
    variance = unit_scores @ unit_scores / (before @ before) ** 2
    statistic = (slope - null_slope) ** 2 / variance
    return _SerialTest(statistic, special.fdtrc(1, len(periods) - 1, statistic), slope - null_slope)


def _is_allowed_for(fit: Fit, follows: Mask | None) -> bool:
    """Say whether the fit's errors allow for correlation between neighbouring rows."""
    if "autocorrelation" not in fit.errors.robust_to:
        return False
    if fit.dependence.time is not None:
        return True
    for clusters in fit.dependence.blocks:
        share_a_cluster = np.diff(clusters) == 0
        if follows is not None:
            share_a_cluster = share_a_cluster[follows]
        if share_a_cluster.mean() >= 0.5:
            return True
    return False


@check(
    "Autocorrelation",
    "The Durbin–Watson statistic in row order, with a two-sided normal approximation. In a panel, "
    "Wooldridge's F for the residuals within units.",
    is_linear,
)
def durbin_watson(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    if fit.df_resid < FEWEST_RESIDUAL_DF:
        return not_run(Cause.TOO_FEW_ROWS)
    if fit.required_predictions.frequency is not None:
        return not_run(Cause.NO_ORDER)
    follows = follows_in_time(fit)
    # A new unit starts wherever time does not move forward.
    if follows is not None and 1 + np.sum(~follows) >= thresholds.FEWEST_CLUSTERS:
        test = _test_in_panel(residuals, follows)
        variant = Variant.WOOLDRIDGE
    elif residuals.absorbs_effects:
        return not_run(Cause.NO_PANEL)
    else:
        test = _test_in_series(residuals)
        variant = Variant.USUAL
    result = judge(
        test.statistic,
        test.p_value,
        test.correlation,
        large=abs(test.correlation) >= thresholds.AUTOCORRELATION,
        handled=_is_allowed_for(fit, follows),
        variant=variant,
    )
    if follows is None and result.verdict is Verdict.PROBLEM:
        return replace(result, verdict=Verdict.MINOR, cause=Cause.UNKNOWN_ORDER)
    return result


def autocorrelations(fit: Fit, residuals: Residuals, lags: int) -> Array:
    """Return the autocorrelations from lag 1. A missing period adds nothing to any of them."""
    assert fit.dependence.time is not None
    errors = residuals.decorrelated
    series = np.bincount(fit.dependence.time, errors - errors.mean())
    products = floats([series[lag:] @ series[:-lag] for lag in range(1, lags + 1)])
    return products / (series @ series)


@check(
    "Leftover autocorrelation",
    "Ljung and Box's Q of the one-step residuals, up to lag 10 or two seasons but at most n/5, "
    "less a degree of freedom for each fitted lag.",
    lambda fit, _: fit.find(Series),
    on=Residuals,
)
def ljung_box(fit: Fit, residuals: Residuals) -> CheckResult:
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    series = extra(fit, Series)
    n = len(residuals.decorrelated)
    lags = 2 * series.season if series.season else _LAGS_WITHOUT_SEASON
    lags = min(lags, round(n / _ROWS_PER_LAG))
    lags = max(lags, series.fitted + _FEWEST_DF)
    if n < 2 * lags:
        return not_run(Cause.TOO_FEW_ROWS)
    correlations = autocorrelations(fit, residuals, lags)
    statistic = n * (n + 2) * np.sum(correlations**2 / (n - np.arange(1, lags + 1)))
    worst = np.abs(correlations).argmax()
    return judge(
        statistic,
        special.chdtrc(lags - series.fitted, statistic),
        correlations[worst],
        large=abs(correlations[worst]) >= thresholds.AUTOCORRELATION,
        lag=worst + 1,
    )
