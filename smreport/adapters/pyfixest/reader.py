"""pyfixest's feols, with or without instruments, and fepois."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.pyfixest.columns import read_columns
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import in_periods
from smreport.adapters.statsmodels.source import unless_ones
from smreport.errors import UnsupportedModelError
from smreport.formula.rows import Dropped, Rows, column_names
from smreport.formula.terms import Column
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent
from smreport.model.coefficients import Coefficients
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.parameters import Ratio
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust, serial
from smreport.numerics.arrays import Array, floats

OLDEST_RELEASE = (0, 70)  # it moved nearly every attribute that is read here
LEAN = Absent("it was fitted with lean=True or store_data=False, which discard its data")
VARYING_SLOPES = Absent("smreport reads only the coefficients of a fit with varying slopes")


@cache
def _installed_version() -> str:
    return version("pyfixest")


def _check_version() -> None:
    installed = _installed_version()
    release = tuple(int(number) for number in re.findall(r"\d+", installed)[:2])
    if release < OLDEST_RELEASE:
        oldest = ".".join(map(str, OLDEST_RELEASE))
        raise UnsupportedModelError(
            f"smreport needs pyfixest {oldest} or later, and this is {installed}. "
            f'Run pip install --upgrade "pyfixest>={oldest}", and fit the model again.'
        )


def _errors(result: Any, data: Any) -> tuple[Errors, Dependence]:
    """Name the standard errors, and find which rows they allow to be dependent."""
    if not _has_coefficients(result):
        return Errors(), Dependence()
    covariance = result.variance_covariance
    match covariance.spec.vcov_type:
        case "CRV":
            return _clustered_errors(covariance, data)
        case "HAC":
            return _serial_errors(covariance, data)
        case "iid":
            return Errors(ErrorKind.CLASSICAL), Dependence()
    return robust(covariance.spec.vcov_type_detail.replace("hetero", "HC1")), Dependence()


def _clustered_errors(covariance: Any, data: Any) -> tuple[Errors, Dependence]:
    names = covariance.spec.clustervar
    detail = covariance.spec.vcov_type_detail
    ways: tuple[Any, ...] = ()
    if set(names) <= set(column_names(data)):
        ways = tuple(np.asarray(data[name]) for name in names)
    counts = tuple(len(pd.unique(way)) for way in ways) or (min(covariance.G),)
    variant = "" if detail == "CRV1" else detail
    dependence = Dependence(ways, is_unknown=not ways, called=names)
    return clustered(counts, float(covariance.df_t), variant), dependence


def _serial_errors(covariance: Any, data: Any) -> tuple[Errors, Dependence]:
    spec = covariance.spec
    panel = None
    method = ErrorKind.DRISCOLL_KRAAY
    if spec.vcov_type_detail == "NW":
        panel = spec.panel_id
        method = ErrorKind.PANEL_HAC if panel else ErrorKind.HAC
    errors = serial(method, spec.lag, float(covariance.df_t))
    if data is None:
        return errors, Dependence(is_unknown=True)
    if panel:
        return errors, Dependence((data[panel].to_numpy(),))
    return errors, in_periods(data[spec.time_id].to_numpy(), spec.lag)


def _has_coefficients(result: Any) -> bool:
    """Tell whether there is more than fixed effects. If not, pyfixest stores no inference."""
    return len(result.collinearity.coefnames) > 0


def _is_poisson(result: Any) -> bool:
    return bool(result.model.method == "fepois")


def _estimator(result: Any) -> str:
    if _is_poisson(result):
        return "Poisson"
    return "2SLS" if result.model.is_iv else "OLS"


def _estimates(result: Any) -> tuple[Array, Array, float | None]:
    """Return the coefficients, their covariance and the df of their t tests."""
    if not _has_coefficients(result):
        return np.empty(0), np.empty((0, 0)), None
    covariance = result.variance_covariance
    df = None if _is_poisson(result) else float(covariance.df_t)
    return floats(result.coeftable.estimate), floats(covariance.vcov), df


def _rows(result: Any, data: Any) -> Rows:
    """Return the fitted rows. pyfixest keeps their positions, but not their labels."""
    used = result.model_matrix.dependent.index.to_numpy()
    total = len(used) + len(result.sample_info.dropped_row_index)
    if total == len(used):
        return Rows(total, frame=data)
    return Rows(total, frame=data.reindex(range(total))).keep(used, Dropped.UNUSABLE)


def _predictions(result: Any) -> Predictions:
    observed = floats(result.model_matrix.dependent).ravel()
    predicted = floats(result.fitted_values.response)
    sample = Predictions(observed, predicted, "count" if _is_poisson(result) else "continuous")
    weights = result.observation_weights
    if weights.values is None:
        return sample
    if weights.weights_type == "fweights":
        return replace(sample, frequency=unless_ones(weights.values))
    return replace(sample, precision=unless_ones(weights.values))


def _econometric(result: Any, terms: Sequence[Column]) -> Econometric:
    params, covariance, df = _estimates(result)
    model_matrix = result.model_matrix
    if _is_poisson(result):
        within = result.working_state.design_within
    else:
        within = result.within_data.design
    absorption = None
    if result.model.has_fixef:
        codes = np.asarray(model_matrix.fixed_effects).T
        absorption = Absorption.of(dict(zip(result.model.fixed_effects, codes, strict=True)))
    return Econometric(
        terms=terms[: len(params)],
        params=params,
        covariance=covariance,
        df=df,
        sample=_predictions(result),
        matrix=floats(model_matrix.independent[list(result.collinearity.coefnames)]),
        within=floats(within),
        absorption=absorption,
        instruments=floats(result.within_data.instruments) if result.model.is_iv else None,
        offset=floats(model_matrix.offset).ravel() if result.options.offset else None,
        dropped=terms[len(params) :],
    )


def _coefficients_only(result: Any, terms: Sequence[Column], fields: dict[str, Any]) -> Fit:
    """Read the coefficients, N and the names of the fixed effects, which need no rows."""
    params, covariance, df = _estimates(result)
    block = Coefficients(terms[: len(params)], params, np.sqrt(covariance.diagonal()))
    if _is_poisson(result):
        block = replace(block, ratio=Ratio.RATE)
    else:
        block = replace(block, df=df, is_additive=True)
    extras = []
    if result.model.has_fixef:
        extras.append(Absorption.of(dict.fromkeys(result.model.fixed_effects, np.empty(0))))
    n = int(result.sample_info.n_obs)
    return Fit(coefficients=lambda: [block], n=n, extras=extras, **fields)


@register("pyfixest.Feols", "pyfixest.Feiv", "pyfixest.Fepois")
def read_fixest(result: Any) -> Fit:
    _check_version()
    data = vars(result).get("_data")  # no public attribute has the fitted rows of the data frame
    estimated, dropped = read_columns(result, data)
    terms = [*estimated, *dropped]
    errors, dependence = _errors(result, data)
    offset = result.options.offset
    details = (("Offset", offset),) if offset else ()
    weight_names = (result.options.weights,) if result.options.weights else ()
    fields: dict[str, Any] = {
        "estimator": _estimator(result),
        "response": str(result.model.depvar),
        "errors": errors,
        "dependence": dependence,
        "specification": Specification(
            result.model.formula,
            details=details,
            weight_names=weight_names,
            is_rate=bool(offset) and _is_poisson(result),
        ),
    }
    if result.options.lean or not result.options.store_data:
        return _coefficients_only(result, terms, fields).lacking_the_rest(LEAN)
    if any(result.fixef_counts.n_slopes_by_fe):
        return _coefficients_only(result, terms, fields).lacking_the_rest(VARYING_SLOPES)
    fit = read_econometric(_econometric(result, terms), rows=_rows(result, data), **fields)
    return replace(fit, flaws=fit.flaws._replace(converged=vars(result).get("convergence", True)))
