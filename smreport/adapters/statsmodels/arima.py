"""ARIMA and SARIMAX."""

from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.series import (
    IN_ORDER,
    lag_order,
    series_equations,
    series_fit,
    white_noise,
)
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.source import data_changed, data_removed, has_converged
from smreport.errors import UnsupportedModelError
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped, Rows
from smreport.formula.terms import Column, Factor
from smreport.model.capabilities import Absent, Likelihood, Series
from smreport.model.fit import Fit, Flaws
from smreport.model.parameters import Parameters
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, robust
from smreport.numerics.arrays import Array, Index, Mask, floats

NOT_MAXIMISED = Absent("its parameters were not found by maximising its likelihood")
_NOT_BY_PERIOD = Absent(
    "a starting value is missing, which cannot be allowed for in a fit with low_memory=True"
)
_ROUNDING = 1e-8
_ERRORS = {
    "opg": Errors(ErrorKind.OUTER_PRODUCT),
    "oim": Errors(ErrorKind.CLASSICAL),
    "approx": Errors(ErrorKind.CLASSICAL),
    "none": Errors(ErrorKind.NONE),
}


@register("statsmodels.ARIMA", "statsmodels.SARIMAX")
def read_arima(result: Any) -> Fit:
    raw = getattr(result, "_results", result)
    model = raw.model
    _check_readable(raw)
    levels = floats(model.orig_endog).ravel()
    is_starting = _starting_periods(raw)
    rows = _predicted_rows(raw, levels, is_starting)
    y = levels[rows.positions]
    # Simple differencing shortens the filter's series, so its periods are counted from the end.
    periods = rows.positions - len(levels)
    _check_unchanged(raw, y, periods)

    filtered = raw.filter_results
    errors = filtered.forecasts_error[0][periods]
    if filtered.memory_no_forecast_cov:
        variance = np.mean(errors**2)
    else:
        variance = filtered.forecasts_error_cov[0, 0][periods]
    sample = Predictions(y, y - errors)

    estimated = [name for name in model.param_names if name not in raw.fixed_params]
    lags = [name for name in estimated if name.startswith(("ar.", "ma."))]
    k = len(estimated)
    if model.concentrate_scale:  # the variance is estimated, but is not among the parameters
        k += 1
    likelihood = _likelihood(raw, sample, is_starting) if _was_maximised(result) else NOT_MAXIMISED
    equations = series_equations(model.param_names, _regressors(model))
    return series_fit(
        model,
        rows,
        sample,
        errors / np.sqrt(variance),
        Series(len(lags), model.seasonal_periods),
        estimator=_estimator(model),
        coefficients=lambda: Parameters(
            floats(raw.params), floats(raw.cov_params_default), equations
        ),
        k=k,
        errors=_ERRORS.get(raw.cov_type, robust()),
        flaws=Flaws(has_converged(raw)),
        likelihood=likelihood,
        design=IN_ORDER,
    )


def _check_readable(raw: Any) -> None:
    filtered = raw.filter_results
    if raw.model.endog is None or filtered is None or filtered.forecasts_error is None:
        raise data_removed()
    if raw.model.state_regression:
        raise UnsupportedModelError(
            "This model keeps its regression coefficients among its states, so they are not "
            "estimates with standard errors. Fit it with mle_regression=True."
        )


def _check_unchanged(raw: Any, y: Array, periods: Index) -> None:
    """Refuse a series that is no longer the one that the Kalman filter saw."""
    filtered = raw.filter_results
    series = raw.model.endog[periods, 0]
    forecasts = series - filtered.forecasts_error[0][periods]
    if not np.allclose(forecasts, filtered.forecasts[0][periods]):
        raise data_changed()
    if not raw.model.simple_differencing and not np.array_equal(y, series):
        raise data_changed()


def _predicted_rows(raw: Any, levels: Array, is_starting: Mask) -> Rows:
    """Leave out the missing periods, and those that the filter cannot predict."""
    labels = getattr(raw.model.orig_endog, "index", None)
    rows = Rows(len(levels), None, labels if isinstance(labels, pd.Index) else None)
    rows = rows.keep(np.isfinite(levels), Dropped.MISSING)
    is_predicted = np.isfinite(raw.filter_results.forecasts_error[0]) & ~is_starting
    differenced_away = len(levels) - len(is_predicted)
    is_predicted = np.append(np.zeros(differenced_away, bool), is_predicted)
    return rows.keep(is_predicted[rows.positions], Dropped.STARTING)


def _starting_periods(raw: Any) -> Mask:
    """Mark the periods that only tell the filter its unknown first state, such as the level.

    statsmodels takes them to be the first few, which is wrong if any of those is missing.
    """
    is_missing = np.isnan(raw.model.endog[:, 0])
    periods = np.arange(len(is_missing))
    is_burnt: Mask = periods < raw.filter_results.loglikelihood_burn
    is_first: Mask = is_burnt | (periods < raw.nobs_diffuse)
    if not is_missing[is_first].any():
        return is_first
    return is_burnt | _diffuse_periods(raw, is_missing)


def _diffuse_periods(raw: Any, is_missing: Mask) -> Mask:
    """Mark the observations whose forecasts have an infinite variance (Durbin and Koopman 2012).

    Period t sees the first state through Z Tᵗ. It is diffuse if it sees a combination of the
    unknown elements that no earlier observation has seen.
    """
    filtered = raw.filter_results
    if raw.nobs_diffuse:
        is_unknown = filtered.initial_diffuse_state_cov.diagonal() > 0
    else:  # a vast variance stands in for infinity
        vast = raw.model.ssm.initial_variance * filtered.scale
        is_unknown = np.isclose(filtered.initial_state_cov.diagonal(), vast)
    transition = filtered.transition[:, :, 0]
    loadings = filtered.design[0, :, 0]
    unseen = np.eye(is_unknown.sum())  # projects on the combinations that are still unknown
    is_diffuse = np.zeros_like(is_missing)
    for period in range(len(is_missing)):
        seen = loadings[is_unknown]
        news = unseen @ seen
        if not is_missing[period] and np.linalg.norm(news) > _ROUNDING * np.linalg.norm(seen):
            is_diffuse[period] = True
            unseen -= np.outer(news, news) / (news @ news)
            if is_diffuse.sum() == len(unseen):
                break
        loadings = loadings @ transition
    return is_diffuse


def _regressors(model: Any) -> dict[str, Column]:
    """Label the regression's columns. ARIMA adds its trends to the user's, as x1, x2, …"""
    names = model.exog_names or ()
    given = vars(model).get("_input_exog_names", names) or ()
    trends = [name for name in names if name not in given and name != "const"]
    columns = {name: column_named(name) for name in names}
    for number, name in enumerate(trends, 1):
        label = f"Trend {number}" if len(trends) > 1 else "Trend"
        columns[name] = Column(name, (Factor(label),))
    return columns


def _estimator(model: Any) -> str:
    """Name the model as ARIMA(p,d,q)(P,D,Q)[period]."""
    spec = model._spec
    name = f"ARIMA({lag_order(spec.ar_lags)},{model.orig_k_diff},{lag_order(spec.ma_lags)})"
    if not model.seasonal_periods:
        return name
    ar = lag_order(spec.seasonal_ar_lags)
    ma = lag_order(spec.seasonal_ma_lags)
    return f"{name}({ar},{model.orig_k_seasonal_diff},{ma})[{model.seasonal_periods}]"


def _was_maximised(result: Any) -> bool:
    """Tell maximum likelihood from a method of moments, or parameters applied to other data."""
    if hasattr(result, "mle_retvals"):
        return True
    details = getattr(result, "fit_details", {})
    last_step = details.get("arma_results", [details])[-1]  # feasible GLS has several
    return "minimize_results" in last_step


def _likelihood(raw: Any, sample: Predictions, is_starting: Mask) -> Likelihood | Absent:
    """Return the likelihood. A differenced series has no null model with the same response."""
    model = raw.model
    filtered = raw.filter_results
    log_likelihood = filtered.llf
    # An exact diffuse start allows for every starting period, and a burn-in for only the first few.
    allowed_for = max(filtered.loglikelihood_burn, raw.nobs_diffuse)
    late_starts = allowed_for + np.flatnonzero(is_starting[allowed_for:])
    if len(late_starts):
        if filtered.memory_no_likelihood:
            return _NOT_BY_PERIOD
        log_likelihood -= filtered.llf_obs[late_starts].sum()

    differencing = None
    if model.orig_k_diff or model.orig_k_seasonal_diff:
        period = model.seasonal_periods if model.orig_k_seasonal_diff else 0
        differencing = (model.orig_k_diff, model.orig_k_seasonal_diff, period, raw.nobs_diffuse)
    return Likelihood(
        "density",
        lambda: log_likelihood,
        null=None if differencing else lambda: white_noise(sample),
        null_k=2,
        scale="counted",
        conditions=differencing,
        unlike="it is differenced in another way",
    )
