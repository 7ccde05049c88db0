"""linearmodels' panel estimators."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import by_clusters, in_periods
from smreport.adapters.statsmodels.source import unless_ones
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped, Rows
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, robust, serial
from smreport.numerics.arrays import Array, floats

_ESTIMATORS = {
    "PooledOLS": "OLS",
    "PanelOLS": "OLS",
    "BetweenOLS": "Between",
    "FirstDifferenceOLS": "First-difference",
    "RandomEffects": "Random effects",
    "FamaMacBeth": "Fama–MacBeth",
}
_DERIVED = {"BetweenOLS": "the entities' means", "FirstDifferenceOLS": "the first differences"}
_NO_LIKELIHOOD_REASONS = {
    "RandomEffects": Absent("it is fitted by feasible GLS, which maximises no likelihood"),
    "FamaMacBeth": Absent("it averages a regression for each period"),
}


def _errors(covariance: Any, df: float | None) -> tuple[Errors, Dependence]:
    kind = type(covariance).__name__
    if kind == "ClusteredCovariance":
        return by_clusters(covariance._clusters, df)
    if kind == "DriscollKraay":
        lags = covariance._bandwidth and int(covariance._bandwidth)
        return serial(ErrorKind.DRISCOLL_KRAAY, lags, df), in_periods(
            covariance._time_ids.ravel(), lags
        )
    if kind == "ACCovariance":
        errors = Errors(ErrorKind.AUTOCORRELATED, ("autocorrelation",), df)
        return errors, Dependence((covariance._entity_ids.ravel(),))
    if kind == "HeteroskedasticCovariance":
        return robust(), Dependence()
    return Errors(
        ErrorKind.FAMA_MACBETH if kind.startswith("Fama") else ErrorKind.CLASSICAL
    ), Dependence()


def _absorption(model: Any) -> Absorption | None:
    index, found = model.dependent.index, {}
    for level, default in enumerate(("entity", "time")):
        if getattr(model, f"{default}_effects", False):
            found[str(index.names[level] or default)] = index.codes[level]
    if getattr(model, "other_effects", False):
        found |= {str(name): own for name, own in model._other_effect_cats.dataframe.items()}
    return Absorption.of(found) if found else None


def _rows(result: Any, kind: str) -> Rows:
    """Its frame has only the index, which is enough to name the clusters and periods."""
    index, kept = result._original_index, np.flatnonzero(result._not_null)
    if kind in _DERIVED:
        index = pd.Index(result._index) if kind == "BetweenOLS" else result._index
        kept = np.arange(len(index))
    rows = Rows(len(index), None, index, index.to_frame(index=False))
    rows = rows if len(kept) == len(index) else rows.keep(kept, Dropped.MISSING)
    singletons = vars(result.model).get("_singleton_index")
    return rows if singletons is None else rows.keep(~singletons, Dropped.UNUSABLE)


def _arrays(result: Any, kind: str) -> tuple[Predictions, Array, Array]:
    """The sample, the design, and the design as least squares saw it."""
    model, covariance = result.model, result._deferred_cov.__self__
    y, matrix = floats(model.dependent.values2d).ravel(), floats(model.exog.values2d)
    weights, errors = floats(model.weights.values2d).ravel(), floats(result._resids).ravel()
    if kind in _NO_LIKELIHOOD_REASONS:
        return (
            Predictions(y, matrix @ np.ravel(result._params), precision=unless_ones(weights)),
            matrix,
            matrix,
        )
    is_derived = kind in _DERIVED
    if is_derived:  # their weights are kept only within the residuals
        weights = np.nan_to_num(np.round((np.ravel(result._wresids) / errors) ** 2, 10), nan=1)
    within = floats(covariance._x) / np.sqrt(weights)[:, None]
    if is_derived:
        y, matrix = np.ravel(covariance._y) / np.sqrt(weights), within
    return Predictions(y, y - errors, precision=unless_ones(weights)), matrix, within


def read_panel(result: Any, kind: str) -> Fit:
    model, covariance = result.model, result._deferred_cov.__self__
    sample, matrix, within = _arrays(result, kind)
    df = float(result.df_resid) if result._debiased else None
    errors, dependence = _errors(covariance, df)
    if kind == "RandomEffects" and not dependence:
        dependence = Dependence((model.dependent.entity_ids.ravel(),), in_model=True)
    solved = Econometric(
        terms=[column_named(str(name)) for name in result._var_names],
        params=np.ravel(result._params),
        covariance=floats(result._deferred_cov()),
        df=df,
        sample=sample,
        matrix=matrix,
        within=within,
        absorption=_absorption(model),
    )
    return read_econometric(
        solved,
        _NO_LIKELIHOOD_REASONS.get(kind),
        estimator=_ESTIMATORS[kind],
        response=str(model.dependent.vars[0]),
        rows=_rows(result, kind),
        errors=errors,
        dependence=dependence,
        notes=[f"The observations are {_DERIVED[kind]}."] if kind in _DERIVED else [],
        specification=Specification(model.formula),
    )


for _kind in _ESTIMATORS:
    register(f"linearmodels.{_kind}")(partial(read_panel, kind=_kind))
