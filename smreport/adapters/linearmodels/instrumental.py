"""linearmodels' instrumental-variables estimators, and its AbsorbingLS."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.linearmodels import errors
from smreport.adapters.linearmodels.columns import read_columns
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.source import unless_ones
from smreport.errors import UnsupportedModelError, listed
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped, Rows
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import floats

TWO_STEPS = 2  # of efficient GMM, unless it is iterated


def _k_class(result: Any) -> str:
    """Name the member of the k-class that an IVLIML model was asked for."""
    model = result.model
    if model._kappa is not None:
        return "2SLS" if result.kappa == 1 else f"k-class (κ = {result.kappa:g})"
    return f"Fuller (α = {model._fuller:g})" if model._fuller else "LIML"


def _gmm(result: Any) -> str:
    if result.iterations < TWO_STEPS:
        return "GMM (one-step)"
    return "GMM" if result.iterations == TWO_STEPS else "GMM (iterated)"


# How to name each class's estimator, given its result.
_ESTIMATORS: dict[str, Callable[[Any], str]] = {
    "IV2SLS": lambda _: "2SLS",
    "IVLIML": _k_class,
    "IVGMM": _gmm,
    "IVGMMCUE": lambda _: "GMM (CUE)",
    "IVJIVE": lambda _: "JIVE",
    "_OLS": lambda _: "OLS",  # of a first stage
}


def _rows(model: Any) -> Rows:
    """Return the fitted rows: those with no missing value."""
    rows = Rows(len(model._original_index), labels=model._original_index)
    is_missing = model._drop_locs
    return rows.keep(~is_missing, Dropped.MISSING) if is_missing.any() else rows


def _read(result: Any, estimator: str, dropped: Sequence[str] = (), **arrays: Any) -> Fit:
    """Read what these classes share. `arrays` are the rest of an `Econometric`."""
    model = result.model
    df = float(result.df_resid) if result.debiased else None
    covariance = errors.of_cross_section(result, df)
    y = floats(model.dependent.ndarray).ravel()
    weights = floats(model.weights.ndarray).ravel()
    index = model.dependent.pandas.index
    solved = Econometric(
        terms=read_columns(result.params.index, index, model.exog.original),
        params=floats(result.params),
        covariance=floats(result.cov),
        df=df,
        sample=Predictions(y, y - np.ravel(result._resid()), precision=unless_ones(weights)),
        dropped=[column_named(name) for name in dropped],
        hac=covariance.hac,
        **arrays,
    )
    return read_econometric(
        solved,
        estimator=estimator,
        response=str(model.dependent.cols[0]),
        rows=_rows(model),
        errors=covariance.errors,
        dependence=covariance.dependence,
        specification=Specification(getattr(model, "formula", None) or None),
    )


@register(*(f"linearmodels.{class_name}" for class_name in _ESTIMATORS))
def read_instrumented(result: Any) -> Fit:
    """Read the result of an IV class, which is least squares if nothing is endogenous."""
    model = result.model
    matrix = floats(model._x)
    if not model.instruments.shape[1]:
        return _read(result, "OLS", matrix=matrix, within=matrix)
    lineage = [base.__name__ for base in type(model).__mro__]  # a user may register a subclass
    class_name = next(name for name in lineage if name in _ESTIMATORS)
    estimator = _ESTIMATORS[class_name](result)
    return _read(result, estimator, matrix=matrix, within=matrix, instruments=floats(model._z))


@register("linearmodels.FirstStageResults")
def read_first_stage(first_stages: Any) -> Fit:
    """Read the `first_stage` of a result that has one endogenous predictor."""
    regressions = copy(first_stages).individual  # which would be cached on the user's object
    if len(regressions) != 1:
        raise UnsupportedModelError(
            f"This first_stage is not one model, because it has a regression for each of "
            f"{listed(regressions)}. Pass those in first_stage.individual.values()."
        )
    (regression,) = regressions.values()
    return read_instrumented(regression)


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
        dropped=[str(name) for name in model.exog.cols if name not in names],
        matrix=floats(model.exog.pandas[names]),
        within=within,
        absorption=Absorption.of(levels) if levels else None,
    )
