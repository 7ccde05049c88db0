"""linearmodels' panel estimators."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.linearmodels.columns import read_columns
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.covariance import by_clusters, in_periods
from smreport.adapters.statsmodels.source import unless_ones
from smreport.formula.rows import Dropped, Rows
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.notes import Note, Topic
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
# These regress other rows than the user's, and a note says which.
_DERIVED_ROWS = {"BetweenOLS": Topic.ENTITY_MEANS, "FirstDifferenceOLS": Topic.FIRST_DIFFERENCES}
_NO_LIKELIHOOD_REASONS = {
    "RandomEffects": Absent("it is fitted by feasible GLS, which maximises no likelihood"),
    "FamaMacBeth": Absent("it averages a regression for each period"),
}


def _covariance_estimator(result: Any) -> Any:
    """Return the object that computes the covariance, which holds the data as they were fitted."""
    return result._deferred_cov.__self__


def _errors(covariance: Any, df: float | None) -> tuple[Errors, Dependence]:
    """Name the standard errors, and find which rows they allow to be dependent."""
    match type(covariance).__name__:
        case "ClusteredCovariance":
            return by_clusters(covariance._clusters, df)
        case "DriscollKraay":
            lags = None if covariance._bandwidth is None else int(covariance._bandwidth)
            dependence = in_periods(covariance._time_ids.ravel(), lags)
            return serial(ErrorKind.DRISCOLL_KRAAY, lags, df), dependence
        case "ACCovariance":
            errors = Errors(ErrorKind.AUTOCORRELATED, ("autocorrelation",), df)
            return errors, Dependence((covariance._entity_ids.ravel(),))
        case "HeteroskedasticCovariance":
            return robust(), Dependence()
        case "FamaMacBethCovariance":
            return Errors(ErrorKind.FAMA_MACBETH), Dependence()
    return Errors(ErrorKind.CLASSICAL), Dependence()


def _absorption(model: Any) -> Absorption | None:
    """Return the entity, time and other effects of a PanelOLS. The other classes have none."""
    index = model.dependent.index
    factors = {}
    for level, dimension in enumerate(("entity", "time")):
        if getattr(model, f"{dimension}_effects", False):
            factors[str(index.names[level] or dimension)] = index.codes[level]
    if getattr(model, "other_effects", False):
        for name, codes in model._other_effect_cats.dataframe.items():
            factors[str(name)] = codes
    return Absorption.of(factors) if factors else None


def _rows(result: Any, class_name: str) -> Rows:
    """Return the fitted rows. Their frame is the index, which names the clusters and periods."""
    if class_name in _DERIVED_ROWS:
        index = pd.Index(result._index) if class_name == "BetweenOLS" else result._index
        return Rows(len(index), labels=index, frame=index.to_frame(index=False))
    index = result._original_index
    rows = Rows(len(index), labels=index, frame=index.to_frame(index=False))
    if not result._not_null.all():
        rows = rows.keep(result._not_null, Dropped.MISSING)
    is_singleton = vars(result.model).get("_singleton_index")
    return rows if is_singleton is None else rows.keep(~is_singleton, Dropped.UNUSABLE)


def _arrays(result: Any, class_name: str) -> tuple[Predictions, Array, Array]:
    """Return the response with its predictions, the design, and the design free of effects."""
    model = result.model
    y = floats(model.dependent.values2d).ravel()
    matrix = floats(model.exog.values2d)
    weights = floats(model.weights.values2d).ravel()
    if class_name in _NO_LIKELIHOOD_REASONS:
        predicted = matrix @ np.ravel(result._params)
        return Predictions(y, predicted, precision=unless_ones(weights)), matrix, matrix
    residuals = floats(result._resids).ravel()
    if class_name in _DERIVED_ROWS:  # their weights are kept only within the residuals
        weights = np.nan_to_num(np.round((np.ravel(result._wresids) / residuals) ** 2, 10), nan=1)
    weighted_data = _covariance_estimator(result)
    within = floats(weighted_data._x) / np.sqrt(weights)[:, None]
    if class_name in _DERIVED_ROWS:
        y = np.ravel(weighted_data._y) / np.sqrt(weights)
        matrix = within
    return Predictions(y, y - residuals, precision=unless_ones(weights)), matrix, within


def read_panel(result: Any, class_name: str) -> Fit:
    """Read the result of the panel estimator of this name."""
    model = result.model
    sample, matrix, within = _arrays(result, class_name)
    df = float(result.df_resid) if result._debiased else None
    errors, dependence = _errors(_covariance_estimator(result), df)
    if class_name == "RandomEffects" and not dependence:
        dependence = Dependence((model.dependent.entity_ids.ravel(),), in_model=True)
    n_dropped = model._x.shape[1] - len(result._var_names)  # by drop_absorbed=True
    terms = read_columns(result._var_names, model.dependent.index, model.exog._original, n_dropped)
    solved = Econometric(
        terms=terms,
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
        _NO_LIKELIHOOD_REASONS.get(class_name),
        estimator=_ESTIMATORS[class_name],
        response=str(model.dependent.vars[0]),
        rows=_rows(result, class_name),
        errors=errors,
        dependence=dependence,
        notes=[Note(_DERIVED_ROWS[class_name])] if class_name in _DERIVED_ROWS else [],
        specification=Specification(model.formula),
    )


for _name in _ESTIMATORS:
    register(f"linearmodels.{_name}")(partial(read_panel, class_name=_name))
