"""linearmodels' instrumental-variables estimators, and its AbsorbingLS."""

from typing import Any

import numpy as np

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.linearmodels.columns import read_columns
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import by_clusters, in_periods
from smreport.adapters.statsmodels.source import unless_ones
from smreport.errors import UnsupportedModelError
from smreport.formula.rows import Dropped, Rows
from smreport.model.absorption import Absorption
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, robust, serial
from smreport.numerics.arrays import floats

_ESTIMATORS = {
    "IV2SLS": "2SLS",
    "IVLIML": "LIML",
    "IVGMM": "GMM",
    "IVGMMCUE": "GMM (CUE)",
    "IVJIVE": "JIVE",
}


def _errors(result: Any, df: float | None) -> tuple[Errors, Dependence]:
    """Name the standard errors, and find which rows they allow to be dependent."""
    options = result.cov_config
    match result.cov_type:
        case "clustered" | "one-way" if options.get("clusters") is not None:
            return by_clusters(options["clusters"], df)
        case "kernel":
            lags = int(options["bandwidth"])
            return serial(ErrorKind.HAC, lags, df), in_periods(np.arange(result.nobs), lags)
        case "unadjusted" | "homoskedastic":
            return Errors(ErrorKind.CLASSICAL), Dependence()
    return robust(), Dependence()


def _rows(model: Any) -> Rows:
    """Return the fitted rows: those with no missing value."""
    rows = Rows(len(model._original_index), labels=model._original_index)
    is_missing = model._drop_locs
    return rows.keep(~is_missing, Dropped.MISSING) if is_missing.any() else rows


def _read(result: Any, estimator: str, **arrays: Any) -> Fit:
    """Read what these classes share. `arrays` are the rest of an `Econometric`."""
    model = result.model
    df = float(result.df_resid) if result.debiased else None
    errors, dependence = _errors(result, df)
    y = floats(model.dependent.ndarray).ravel()
    weights = floats(model.weights.ndarray).ravel()
    solved = Econometric(
        terms=read_columns(result.params.index, model.dependent.pandas.index, model.exog.original),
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
        rows=_rows(model),
        errors=errors,
        dependence=dependence,
        specification=Specification(getattr(model, "formula", None) or None),
    )


@register(*(f"linearmodels.{class_name}" for class_name in _ESTIMATORS))
def read_instrumented(result: Any) -> Fit:
    """Read the result of an IV class, which is least squares if it was given no instruments."""
    model = result.model
    matrix = floats(model._x)
    if not model.instruments.shape[1]:
        return _read(result, "OLS", matrix=matrix, within=matrix)
    class_name = type(model).__name__
    estimator = _ESTIMATORS.get(class_name, class_name)
    return _read(result, estimator, matrix=matrix, within=matrix, instruments=floats(model._z))


@register("linearmodels.AbsorbingLS")
def read_absorbing(result: Any) -> Fit:
    """Read least squares with absorbed factors."""
    model = result.model
    absorbed = model._absorb_inter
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
