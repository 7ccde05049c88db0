"""linearmodels' instrumental-variables estimators, and its AbsorbingLS."""

from typing import Any

import numpy as np

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import by_clusters, in_periods
from smreport.adapters.statsmodels.source import unless_ones
from smreport.errors import UnsupportedModelError
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped, Rows
from smreport.model.absorption import Absorption
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, robust, serial
from smreport.numerics.arrays import floats


def _errors(result: Any, df: float | None) -> tuple[Errors, Dependence]:
    kind, options = result.cov_type, result.cov_config
    if kind in ("clustered", "one-way") and options.get("clusters") is not None:
        return by_clusters(options["clusters"], df)
    if kind == "kernel":
        lags = int(options["bandwidth"])
        return serial(ErrorKind.HAC, lags, df), in_periods(np.arange(result.nobs), lags)
    if kind in ("unadjusted", "homoskedastic"):
        return Errors(ErrorKind.CLASSICAL), Dependence()
    return robust(), Dependence()


def _read(result: Any, estimator: str, **arrays: Any) -> Fit:
    model, df = result.model, float(result.df_resid) if result.debiased else None
    index, (errors, dependence) = model._original_index, _errors(result, df)
    rows = Rows(len(index), None, index)
    y, weights = floats(model.dependent.ndarray).ravel(), floats(model.weights.ndarray).ravel()
    solved = Econometric(
        terms=[column_named(str(name)) for name in result.params.index],
        params=floats(result.params),
        covariance=floats(result.cov),
        df=df,
        sample=Predictions(y, y - np.ravel(result._resid()), precision=unless_ones(weights)),
        **arrays,
    )
    return read_econometric(
        solved,
        estimator=estimator,
        response=str(model.dependent.cols[0]),
        rows=rows.keep(~model._drop_locs, Dropped.MISSING) if model._drop_locs.any() else rows,
        errors=errors,
        dependence=dependence,
        specification=Specification(getattr(model, "formula", None) or None),
    )


@register(*(f"linearmodels.IV{kind}" for kind in ("2SLS", "LIML", "GMM", "GMMCUE", "JIVE")))
def read_instrumented(result: Any) -> Fit:
    model, matrix = result.model, floats(result.model._x)
    estimator = type(model).__name__.removeprefix("IV").replace("CUE", " (CUE)")
    if not model.instruments.shape[1]:
        return _read(result, "OLS", matrix=matrix, within=matrix)
    return _read(result, estimator, matrix=matrix, within=matrix, instruments=floats(model._z))


@register("linearmodels.AbsorbingLS")
def read_absorbing(result: Any) -> Fit:
    model, absorbed = result.model, result.model._absorb_inter
    if model._interaction_list or absorbed.cont.shape[1]:
        raise UnsupportedModelError(
            "This AbsorbingLS model absorbs slopes, whose number smreport cannot count. Absorb "
            "only categorical columns, and put the others in exog."
        )
    names = list(result.params.index)
    within = floats(model.absorbed_exog[names]) / np.sqrt(floats(model.weights.ndarray))
    levels = {str(name): column.cat.codes for name, column in absorbed.cat.items()}
    return _read(
        result,
        "OLS",
        matrix=floats(model.exog.pandas[names]),
        within=within,
        absorption=Absorption.of(levels) if levels else None,
    )
