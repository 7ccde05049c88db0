"""pyfixest's feols, with or without instruments, and fepois."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import clustered, in_periods, robust, serial
from smreport.adapters.statsmodels.source import unless_ones
from smreport.formula.code import variables_in
from smreport.formula.column_names import column_named, contrasted_levels, with_references
from smreport.formula.rows import Dropped, Rows, column_names
from smreport.formula.terms import Column, level_label
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent, Errors
from smreport.model.coefficients import Coefficients
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, floats

LEAN = Absent("it was fitted with lean=True, which discards its data")


def _term(name: str) -> Column:
    """i(year, x) names its columns "year::1981:x"."""
    spelt = re.sub(r"([A-Za-z_]\w*)::([^:]+)", r"C(\1)[T.\2]", name)
    return column_named(spelt)._replace(name=name) if spelt != name else column_named(name)


def _terms(names: Sequence[Any], data: Any) -> list[Column]:
    """A factor's reference is the one level in the data that has no column."""
    terms, references = [_term(str(name)) for name in names], {}
    for code, levels in contrasted_levels(terms).items():
        variables = variables_in(code, list(column_names(data)))
        if len(variables) == 1 and variables[0] in column_names(data):
            present = set(map(level_label, pd.unique(data[variables[0]]).tolist()))
            if levels <= present and len(omitted := present - levels) == 1:
                references[code] = omitted.pop()
    return with_references(terms, references)


def _errors(result: Any) -> tuple[Errors, Dependence]:
    kind, detail, found = result._vcov_type, result._vcov_type_detail, vars(result)
    df = float(result._df_t)
    if kind == "CRV":
        ways = [
            np.asarray(found["_cluster_df"][name])
            for name in result._clustervar
            if "_cluster_df" in found
        ]
        counts = tuple(len(pd.unique(way)) for way in ways) or (min(result._G),)
        method = "Clustered" if detail == "CRV1" else f"{detail} and clustered"
        dependence = Dependence(tuple(ways), is_unknown=not ways, called=tuple(result._clustervar))
        return clustered(method, counts, df), dependence
    if kind == "HAC":
        panel = result._panel_id if detail == "NW" else None
        errors = serial(
            "Panel HAC" if panel else "HAC" if detail == "NW" else "Driscoll–Kraay", result._lag, df
        )
        if "_data" not in found:
            return errors, Dependence(is_unknown=True)
        values = result._data[panel or result._time_id].to_numpy()
        return errors, Dependence((values,)) if panel else in_periods(values, result._lag)
    if kind == "iid":
        return Errors("Classical"), Dependence()
    return robust(detail.replace("hetero", "HC1")), Dependence()


def _response(result: Any) -> Any:
    """fepois leaves in it the rows that it dropped for separation."""
    return result._Y_untransformed.iloc[:, 0].drop(result.na_index.astype(int))


def _rows(result: Any, used: Index) -> Rows:
    """pyfixest keeps the rows' positions, but not their labels."""
    data = vars(result).get("_data")
    total = len(used) + len(result._na_index) + result.n_separation_na
    rows = Rows(
        total, frame=data if data is None or total == len(used) else data.reindex(range(total))
    )
    return rows if total == len(used) else rows.keep(used, Dropped.UNUSABLE)


def _econometric(
    result: Any, y: Array, terms: Sequence[Column], absorption: Absorption | None
) -> Econometric:
    data = vars(result).get("_data")
    weights = (
        None if result._weights_df is None else unless_ones(floats(result._weights_df).ravel())
    )
    by_kind: dict[str, Any] = {
        "frequency" if result._weights_type == "fweights" else "precision": weights
    }
    is_poisson, root = result._method == "fepois", np.sqrt(floats(result._weights))
    predicted = result._Y_hat_response if is_poisson else y - result.resid()
    size = len(result._coefnames)
    within = floats(result._X).reshape(len(y), size) / root
    matrix = within.copy()  # a swept column spans as much as the raw one, which is not kept
    for place, term in enumerate(terms[:size]):
        if term.name in column_names(data):
            matrix[:, place] = data[term.name]
    return Econometric(
        terms=terms[:size],
        params=floats(result._beta_hat),
        covariance=floats(result._vcov).reshape(size, size),
        df=None if is_poisson or not size else float(result._df_t),
        sample=Predictions(y, predicted, "count" if is_poisson else "continuous", **by_kind),
        matrix=matrix,
        within=within,
        absorption=absorption,
        instruments=floats(result._Z) / root if result._is_iv else None,
        offset=floats(result._offset).ravel() if result._offset_name else None,
        dropped=terms[size:],
    )


def _lean_coefficients(result: Any, terms: Sequence[Column]) -> Coefficients:
    block = Coefficients(terms[: len(result._se)], result._beta_hat, result._se)
    if result._method == "fepois":
        return replace(block, ratio="Rate ratio")
    return replace(block, df=float(result._df_t), is_additive=True)


@register("pyfixest.Feols", "pyfixest.Feiv", "pyfixest.Fepois")
def read_fixest(result: Any) -> Fit:
    terms = _terms([*result._coefnames, *result._collin_vars], vars(result).get("_data"))
    absorption = None
    if result._has_fixef:
        names = (name.strip().replace("^", ":") for name in result._fixef.split("+"))
        absorption = Absorption.of(dict(zip(names, np.asarray(result._fe).T, strict=True)))
    errors, dependence = _errors(result) if len(result._coefnames) else (Errors(), Dependence())
    is_poisson, offset = result._method == "fepois", result._offset_name
    fields: dict[str, Any] = {
        "estimator": "Poisson" if is_poisson else "2SLS" if result._is_iv else "OLS",
        "response": str(result._depvar),
        "errors": errors,
        "dependence": dependence,
        "specification": Specification(
            result._fml, details=(("Offset", offset),) if offset else ()
        ),
    }
    if result._lean:
        block = _lean_coefficients(result, terms)
        extras = [absorption] if absorption else []
        fit = Fit(coefficients=lambda: [block], n=int(result._N), extras=extras, **fields)
        return fit.lacking_the_rest(LEAN)
    response = _response(result)
    model = _econometric(result, floats(response), terms, absorption)
    fit = read_econometric(model, rows=_rows(result, response.index.to_numpy()), **fields)
    return replace(fit, flaws=fit.flaws._replace(converged=vars(result).get("convergence", True)))
