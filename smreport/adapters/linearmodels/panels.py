"""linearmodels' panel estimators."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.linearmodels import errors
from smreport.adapters.linearmodels.columns import read_columns
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.source import unless_ones
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped, Rows
from smreport.formula.terms import Column
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Specification
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions
from smreport.model.scores import Scores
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
_NOT_PREDICTORS = ("1", "EntityEffects", "FixedEffects", "TimeEffects")
_NO_LIKELIHOOD_REASONS = {
    "RandomEffects": Absent("it is fitted by feasible GLS, which maximises no likelihood"),
    "FamaMacBeth": Absent("it averages a regression for each period"),
}


def _covariance_estimator(result: Any) -> Any:
    """Return the object that computes the covariance, which holds the data as they were fitted."""
    return result._deferred_cov.__self__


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
    return rows if is_singleton is None else rows.keep(~is_singleton, Dropped.SINGLETON)


def _weights(result: Any, class_name: str) -> Array:
    """Return the weights of the rows that were regressed, scaled to a mean of 1."""
    model = result.model
    if class_name not in _DERIVED_ROWS:
        return floats(model.weights.values2d).ravel()
    if np.array_equal(result._wresids, result._resids):
        return np.ones(result.nobs)
    if class_name == "BetweenOLS":
        _, _, totals = model._prepare_between()
        return floats(totals).ravel()
    # The variance of a difference is the sum of its two rows' variances.
    variances = 1 / model.weights.panel.values[0]  # a row for each period
    periods, entities = model.weights.panel.major_axis, model.weights.panel.minor_axis
    later = periods.get_indexer(result._index.get_level_values(1))
    entity = entities.get_indexer(result._index.get_level_values(0))
    weights = 1 / (variances[later, entity] + variances[later - 1, entity])
    return floats(weights / weights.mean())


def _absorbed_terms(formula: str | None, estimated: Sequence[Column]) -> list[Column]:
    """Return the formula's terms that have no column left. linearmodels forgets their names."""
    if not formula:
        return []
    from formulaic import Formula

    kept = {frozenset(factor.code for factor in column.factors) for column in estimated}
    stems = {column.name.partition("[")[0] for column in estimated}
    absorbed = []
    for term in Formula(formula.partition("~")[2]):
        codes = [factor.expr for factor in term.factors]
        name = ":".join(codes)
        is_kept = frozenset(codes) in kept or name in stems
        if not is_kept and name not in _NOT_PREDICTORS:
            absorbed.append(column_named(name))
    return absorbed


def _arrays(result: Any, class_name: str) -> tuple[Predictions, Array, Array]:
    """Return the response with its predictions, the design, and the design free of effects."""
    model = result.model
    y = floats(model.dependent.values2d).ravel()
    matrix = floats(model.exog.values2d)
    weights = _weights(result, class_name)
    if class_name in _NO_LIKELIHOOD_REASONS:
        predicted = matrix @ np.ravel(result._params)
        return Predictions(y, predicted, precision=unless_ones(weights)), matrix, matrix
    residuals = floats(result._resids).ravel()
    weighted_data = _covariance_estimator(result)
    within = floats(weighted_data._x) / np.sqrt(weights)[:, None]
    if class_name in _DERIVED_ROWS:
        y = np.ravel(weighted_data._y) / np.sqrt(weights)
        matrix = within
    return Predictions(y, y - residuals, precision=unless_ones(weights)), matrix, within


def _quasi_demeaned_scores(result: Any, dependence: Dependence) -> Scores:
    """Return the scores of RandomEffects, which is least squares on quasi-demeaned rows."""
    data = _covariance_estimator(result)
    matrix = floats(data._x)
    residuals = np.ravel(data._y) - matrix @ np.ravel(result._params)
    clusters = dependence.ways[0] if dependence.clusters else None
    return Scores(matrix, None, residuals, np.arange(matrix.shape[1]), clusters)


def read_panel(result: Any, class_name: str) -> Fit:
    """Read the result of the panel estimator of this name."""
    model = result.model
    sample, matrix, within = _arrays(result, class_name)
    df = float(result.df_resid) if result._debiased else None
    covariance = errors.of_panel(_covariance_estimator(result), df)
    dependence = covariance.dependence
    if class_name == "RandomEffects" and not dependence:
        dependence = Dependence((model.dependent.entity_ids.ravel(),), in_model=True)
    n_absorbed = model._x.shape[1] - len(result._var_names)  # by drop_absorbed=True
    terms = read_columns(result._var_names, model.dependent.index, model.exog._original, n_absorbed)
    absorbed = _absorbed_terms(model.formula, terms) if n_absorbed else []
    notes = [Note(_DERIVED_ROWS[class_name])] if class_name in _DERIVED_ROWS else []
    if n_absorbed > len(absorbed):
        notes.append(Note(Topic.UNNAMED_ABSORBED, (n_absorbed,)))
    solved = Econometric(
        terms=terms,
        params=np.ravel(result._params),
        covariance=floats(result._deferred_cov()),
        df=df,
        sample=sample,
        matrix=matrix,
        within=within,
        absorption=_absorption(model),
        dropped=absorbed,
        is_differenced=class_name == "FirstDifferenceOLS",
    )
    fit = read_econometric(
        solved,
        _NO_LIKELIHOOD_REASONS.get(class_name),
        estimator=_ESTIMATORS[class_name],
        response=str(model.dependent.vars[0]),
        rows=_rows(result, class_name),
        errors=covariance.errors,
        dependence=dependence,
        notes=notes,
        specification=Specification(model.formula),
    )
    if class_name == "RandomEffects":
        return replace(fit, scores=partial(_quasi_demeaned_scores, result, covariance.dependence))
    return fit


for _name in _ESTIMATORS:
    register(f"linearmodels.{_name}")(partial(read_panel, class_name=_name))
