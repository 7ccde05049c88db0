"""Autocorrelation, in a series or within the units of a panel."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from smreport.diagnostics.check import Cause, CheckResult, Verdict, check, judge, not_run
from smreport.diagnostics.linear import is_linear
from smreport.formula.rows import FrameColumns
from smreport.metrics.metric import extra
from smreport.model import thresholds
from smreport.model.capabilities import Series
from smreport.model.fit import Fit
from smreport.model.residuals import PlainResiduals, Residuals
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.within import WithinResiduals

_TIME_NAMES = {
    "t",
    "time",
    "date",
    "year",
    "yr",
    "quarter",
    "month",
    "week",
    "day",
    "days",
    "period",
    "wave",
    "visit",
}


def _clocks(fit: Fit) -> Iterator[Any]:
    """Index levels and columns that are dates, or are named like a time."""
    rows = fit.used
    levels = map(rows.index.get_level_values, range(rows.index.nlevels))
    candidates: list[tuple[Any, Any, Any]] = [(level.name, level, slice(None)) for level in levels]
    columns = FrameColumns(rows.frame).items()
    candidates += [
        (n, c, rows.positions)
        for n, c in columns
        if n != fit.response and np.shape(c) == (rows.total,)
    ]
    for name, values, used in candidates:
        is_date = values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype)
        if is_date or str(name).lower() in _TIME_NAMES:
            yield pd.factorize(pd.Series(values).iloc[used], sort=True)[0]


def follows_in_time(fit: Fit) -> Mask | None:
    """Whether each row after the first is later than the one before; None if that is unknown."""
    clocks = [] if fit.dependence.time is None else [fit.dependence.time]
    for periods in (*_clocks(fit), *clocks):
        steps = np.diff(periods)
        if np.mean(steps == 1) >= 0.45 and np.mean(steps[steps >= 0] == 1) >= 0.8:
            return np.asarray(steps > 0)
    return None


def _moments(basis: Basis) -> tuple[float, float]:
    """Durbin and Watson's exact mean and variance, from traces that need no n × n matrix."""
    n, rank = len(basis.matrix), basis.rank
    steps_gram, bends = np.zeros((rank, rank)), 0.0
    last_row: Array = np.empty((0, rank))
    last_step: Array = np.zeros((1, rank))
    for block in basis.scaled_blocks():
        rotated = block @ basis.transform
        steps = np.diff(rotated, axis=0, prepend=last_row)
        changes = np.diff(steps, axis=0, prepend=last_step)
        steps_gram += steps.T @ steps
        bends += float(np.vdot(changes, changes))
        last_row, last_step = rotated[-1:], steps[-1:]
    bends += float(np.vdot(last_step, last_step))
    first = 2 * (n - 1) - np.trace(steps_gram)
    second = 2 * (3 * n - 4) - 2 * bends + np.vdot(steps_gram, steps_gram)
    mean = first / (n - rank)
    return mean, 2 * (second - first * mean) / ((n - rank) * (n - rank + 2))


def _in_series(residuals: GlmResiduals) -> tuple[float, float, float]:
    errors, steps = residuals.decorrelated, np.diff(residuals.decorrelated)
    statistic = float(steps @ steps / (errors @ errors))
    mean, variance = _moments(residuals.basis)
    return (
        statistic,
        2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance)),
        1 - statistic / 2,
    )


def _in_panel(residuals: GlmResiduals, follows: Mask) -> tuple[float, float, float]:
    """Wooldridge's test. Fixed effects alone make residuals correlate at −1/(T − 1)."""
    errors, units = residuals.decorrelated, np.append(0, np.cumsum(~follows))
    sizes = np.bincount(units)
    is_demeaned = residuals.fits_exactly(np.cos(np.arange(len(sizes)) ** 2.0)[units])
    before, after, unit = errors[:-1][follows], errors[1:][follows], units[1:][follows]
    expected = -np.average(1 / (sizes[unit] - 1), weights=1 - 1 / sizes[unit]) * is_demeaned
    if is_demeaned and sizes.max() < 3:
        return np.nan, np.nan, np.nan
    before, after = before - before.mean(), after - after.mean()
    slope = before @ after / (before @ before)
    sums = floats(np.bincount(unit, before * (after - slope * before)))
    statistic = ((slope - expected) * (before @ before)) ** 2 / (sums @ sums)
    return statistic, special.fdtrc(1, len(sizes) - 1, statistic), slope - expected


def _is_allowed_for(fit: Fit, follows: Mask) -> bool:
    """Only if neighbours share a cluster, or are within the lags."""
    dependence = fit.dependence
    if "autocorrelation" not in fit.errors.robust_to:
        return False
    together = (np.mean((np.diff(codes) == 0)[follows]) >= 0.5 for codes in dependence.blocks)
    return dependence.time is not None or any(together)


@check(
    "Autocorrelation",
    "The Durbin–Watson statistic in row order, with a two-sided normal approximation. In a panel, "
    "Wooldridge's F for the residuals within units.",
    is_linear,
)
def durbin_watson(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.is_exact or fit.df_resid < 3:
        return not_run(Cause.EXACT_FIT if fit.is_exact else Cause.TOO_FEW_ROWS)
    if fit.required_predictions.frequency is not None:
        return not_run(Cause.NO_ORDER)
    follows = follows_in_time(fit)
    is_panel = follows is not None and np.sum(~follows) + 1 >= thresholds.FEWEST_CLUSTERS
    if isinstance(residuals, WithinResiduals) and not is_panel:
        return not_run(Cause.NO_PANEL)
    numbers = (
        _in_panel(residuals, follows) if is_panel and follows is not None else _in_series(residuals)
    )
    handled = _is_allowed_for(
        fit,
        np.ones(len(fit.required_predictions.observed) - 1, bool) if follows is None else follows,
    )
    found = judge(*numbers, large=abs(numbers[2]) >= thresholds.AUTOCORRELATION, handled=handled)
    if follows is None and found.verdict is Verdict.PROBLEM:
        return replace(found, verdict=Verdict.MINOR, cause=Cause.UNKNOWN_ORDER)
    return found


@check(
    "Leftover autocorrelation",
    "Ljung and Box's Q of the one-step residuals, up to lag 10 or two seasons but at most n/5, "
    "less a degree of freedom for each fitted lag.",
    lambda fit, _: fit.find(Series),
    on=PlainResiduals,
)
def ljung_box(fit: Fit, residuals: PlainResiduals) -> CheckResult:
    (fitted, season), n = extra(fit, Series), len(residuals.standardized)
    lags = np.arange(1, max(min(2 * season or 10, round(n / 5)), fitted + 3) + 1)
    if fit.is_exact or n < 2 * len(lags):
        return not_run(Cause.EXACT_FIT if fit.is_exact else Cause.TOO_FEW_ROWS)
    correlations = autocorrelations(fit, residuals, len(lags))
    statistic, worst = (
        n * (n + 2) * np.sum(correlations**2 / (n - lags)),
        np.abs(correlations).argmax(),
    )
    return judge(
        statistic,
        special.chdtrc(len(lags) - fitted, statistic),
        correlations[worst],
        large=abs(correlations[worst]) >= thresholds.AUTOCORRELATION,
        lag=worst + 1,
    )


def autocorrelations(fit: Fit, residuals: Residuals, lags: int) -> Array:
    """From lag 1. A missing period adds nothing to any of them."""
    assert fit.dependence.time is not None
    scores = residuals.decorrelated
    series = np.bincount(fit.dependence.time, scores - scores.mean())
    return floats([series[lag:] @ series[:-lag] for lag in range(1, lags + 1)]) / (series @ series)
