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
from smreport.numerics.arrays import Array, floats

NOT_MAXIMISED = Absent("its parameters were not found by maximising its likelihood")
_ERRORS = {
    "opg": Errors(ErrorKind.OUTER_PRODUCT),
    "oim": Errors(ErrorKind.CLASSICAL),
    "approx": Errors(ErrorKind.CLASSICAL),
    "none": Errors(ErrorKind.NONE),
}


def _was_maximised(result: Any) -> bool:
    """Not so for a method of moments, or for parameters that were applied to other data."""
    if hasattr(result, "mle_retvals"):
        return True
    details = getattr(result, "fit_details", {})
    return "minimize_results" in details.get("arma_results", [details])[-1]


def _estimator(model: Any) -> str:
    orders = [f"({model.k_ar},{model.orig_k_diff},{model.k_ma})"]
    if period := model.seasonal_periods:
        seasonal = (
            model.k_seasonal_ar // period,
            model.orig_k_seasonal_diff,
            model.k_seasonal_ma // period,
        )
        orders.append("({},{},{})[{}]".format(*seasonal, period))
    return "ARIMA" + "".join(orders)


def _rows(raw: Any, levels: Array) -> Rows:
    """The first predictions of a differenced series know nothing of its level."""
    model = raw.model
    labels = getattr(model.orig_endog, "index", None)
    lost = (
        len(levels)
        - len(model.endog)
        + max(raw.filter_results.loglikelihood_burn, raw.nobs_diffuse)
    )
    rows = Rows(len(levels), None, labels if isinstance(labels, pd.Index) else None)
    rows = rows.keep(np.arange(lost, len(levels)), Dropped.STARTING)
    errors = raw.filter_results.forecasts_error[0][rows.positions - len(levels)]
    return rows.keep(np.isfinite(errors), Dropped.MISSING)


def _likelihood(raw: Any, sample: Predictions) -> Likelihood:
    model = raw.model
    seasonal = model.orig_k_seasonal_diff and (model.orig_k_seasonal_diff, model.seasonal_periods)
    is_differenced = bool(model.orig_k_diff or seasonal)
    return Likelihood(
        "density",
        lambda: raw.filter_results.llf,
        None if is_differenced else lambda: white_noise(sample),
        null_k=2,
        scale="counted",
        conditions=(model.orig_k_diff, seasonal, raw.nobs_diffuse) if is_differenced else None,
        unlike="it is differenced in another way",
    )


@register("statsmodels.ARIMA", "statsmodels.SARIMAX")
def read_arima(result: Any) -> Fit:
    raw = getattr(result, "_results", result)
    model, filtered = raw.model, raw.filter_results
    if model.endog is None or filtered is None or filtered.forecasts_error is None:
        raise data_removed()
    if model.state_regression:
        raise UnsupportedModelError(
            "This model keeps its regression coefficients among its states, so they are not "
            "estimates with standard errors. Fit it with mle_regression=True."
        )
    levels = floats(model.orig_endog).ravel()
    rows = _rows(raw, levels)
    at, y = rows.positions - len(levels), levels[rows.positions]  # counting from the end
    errors = filtered.forecasts_error[0][at]
    if not np.allclose(model.endog[at, 0] - errors, filtered.forecasts[0][at]) or (
        not model.simple_differencing and not np.array_equal(y, model.endog[at, 0])
    ):
        raise data_changed()
    variance = (
        np.mean(errors**2)
        if raw.filter_results.memory_no_forecast_cov
        else filtered.forecasts_error_cov[0, 0][at]
    )
    names, free = (
        list(model.param_names),
        [n for n in model.param_names if n not in raw.fixed_params],
    )
    regressors = vars(model).get("_input_exog_names", model.exog_names) or ()
    trends = [n for n in model.exog_names or () if n not in regressors and n != "const"]
    main = {name: column_named(name) for name in model.exog_names or ()}
    for number, name in enumerate(trends, 1):  # ARIMA calls them x1, x2, …
        main[name] = Column(name, (Factor("Trend" + f" {number}" * (len(trends) > 1)),))
    sample = Predictions(y, y - errors)
    return series_fit(
        model,
        rows,
        sample,
        errors / np.sqrt(variance),
        Series(sum(name.startswith(("ar.", "ma.")) for name in free), model.seasonal_periods),
        estimator=_estimator(model),
        coefficients=lambda: Parameters(
            floats(raw.params), floats(raw.cov_params_default), series_equations(names, main)
        ),
        k=len(free) + model.concentrate_scale,
        errors=_ERRORS.get(raw.cov_type, robust()),
        flaws=Flaws(has_converged(raw)),
        likelihood=_likelihood(raw, sample) if _was_maximised(result) else NOT_MAXIMISED,
        design=IN_ORDER,
    )
