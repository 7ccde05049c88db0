"""ARIMA and SARIMAX."""

from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.series import IN_ORDER, series_equations, series_fit, white_noise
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
from smreport.numerics.arrays import Array, Index, floats

NOT_MAXIMISED = Absent("its parameters were not found by maximising its likelihood")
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
    rows = _predicted_rows(raw, levels)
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
        likelihood=_likelihood(raw, sample) if _was_maximised(result) else NOT_MAXIMISED,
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


def _predicted_rows(raw: Any, levels: Array) -> Rows:
    """Leave out missing periods, and the first ones, which only tell the filter the level."""
    model = raw.model
    total = len(levels)
    labels = getattr(model.orig_endog, "index", None)
    differenced_away = total - len(model.endog)
    first = differenced_away + max(raw.filter_results.loglikelihood_burn, raw.nobs_diffuse)
    rows = Rows(total, None, labels if isinstance(labels, pd.Index) else None)
    rows = rows.keep(np.arange(first, total), Dropped.STARTING)
    errors = raw.filter_results.forecasts_error[0][rows.positions - total]
    return rows.keep(np.isfinite(errors), Dropped.MISSING)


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
    name = f"ARIMA({model.k_ar},{model.orig_k_diff},{model.k_ma})"
    period = model.seasonal_periods
    if not period:
        return name
    seasonal_ar = model.k_seasonal_ar // period
    seasonal_ma = model.k_seasonal_ma // period
    return f"{name}({seasonal_ar},{model.orig_k_seasonal_diff},{seasonal_ma})[{period}]"


def _was_maximised(result: Any) -> bool:
    """Tell maximum likelihood from a method of moments, or parameters applied to other data."""
    if hasattr(result, "mle_retvals"):
        return True
    details = getattr(result, "fit_details", {})
    last_step = details.get("arma_results", [details])[-1]  # feasible GLS has several
    return "minimize_results" in last_step


def _likelihood(raw: Any, sample: Predictions) -> Likelihood:
    """Return the likelihood. A differenced series has no null model with the same response."""
    model = raw.model
    differencing = None
    if model.orig_k_diff or model.orig_k_seasonal_diff:
        period = model.seasonal_periods if model.orig_k_seasonal_diff else 0
        differencing = (model.orig_k_diff, model.orig_k_seasonal_diff, period, raw.nobs_diffuse)
    return Likelihood(
        "density",
        lambda: raw.filter_results.llf,
        null=None if differencing else lambda: white_noise(sample),
        null_k=2,
        scale="counted",
        conditions=differencing,
        unlike="it is differenced in another way",
    )
