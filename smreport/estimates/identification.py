"""What fixed effects and dropped columns leave open, beyond the coefficients that are missing."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import linalg

from smreport.estimates.estimates import ESTIMABLE
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Factor, multiply
from smreport.formula.variables import Variable
from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Aliasing
from smreport.numerics.arrays import Index


def with_dropped_columns_traced(fit: Fit, fitted: FittedData) -> Fit:
    """Return the fit with the aliased directions of any columns that its library dropped.

    Dropping a column sets its coefficient to zero, which quietly changes the meaning of those that
    it is collinear with. Without this, an empty cell's contrast would borrow another's estimate.
    """
    main = fit.parameters.main
    if fit.predictor or fit.analyses or not fit.flaws.aliased or main is None:
        return fit
    matrix = fitted.matrix.copy()
    are_dropped = np.isin([column.name for column in main.columns], fit.flaws.aliased)
    for place in np.flatnonzero(np.isnan(matrix[0])).tolist():
        matrix[:, place] = multiply(main.columns[place], fitted.parts)
    if np.isnan(matrix).any():
        return fit
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1
    within = matrix / norms
    if absorption := fit.find(Absorption):
        within = absorption.sweep(within)
    directions = np.eye(len(norms))[:, are_dropped]
    slopes = np.linalg.lstsq(within[:, ~are_dropped], within[:, are_dropped], rcond=ESTIMABLE)[0]
    directions[~are_dropped] = -np.where(np.abs(slopes) > ESTIMABLE, slopes, 0)
    aliasing = Aliasing(main.places, linalg.orth(directions), norms)
    parameters = replace(fit.parameters, aliasing=[aliasing])
    return replace(fit, coefficients=lambda: parameters)


def _groups_with_effects(fit: Fit) -> list[Index]:
    """Return each grouping whose effects the fit absorbs or conditions away, by row if known."""
    if absorption := fit.find(Absorption):
        return list(absorption.codes)
    if Note(Topic.FIRST_DIFFERENCES) in fit.notes:
        return [np.empty(0, np.intp)]
    if sets := fit.find(RiskSets):
        return [sets.strata]
    is_conditional = bool(fit.predictor and fit.predictor().has_baseline)
    return fit.dependence.ways if is_conditional else []


def _is_full_set(factor: Factor) -> bool:
    """Say whether a factor has a dummy for every level, so that together they are a constant."""
    return factor.is_categorical and factor.part == f"[{factor.level}]" and not factor.reference


def is_absorbed(fit: Fit, variable: Variable) -> bool:
    """Say whether a variable enters only in products, as fixed effects or strata hold the rest.

    Its effect is then known only up to a constant, as that of `treat` in `treat:post | unit` is.
    """
    columns = [variable.fitted.terms.columns[place] for place in variable.columns]
    groupings = _groups_with_effects(fit.representative)
    for column in columns:
        if all(factor.code in variable.codes or _is_full_set(factor) for factor in column.factors):
            return False
    values = variable.level_of_row if variable.levels else variable.values
    for groups in groupings:
        if not len(groups) or values is None or np.isnan(values[0]):
            return True
        distinct = pd.Series(values[: len(groups)]).groupby(groups).nunique()
        if distinct.max() == 1:
            return True
    return False


def is_dropped(fit: Fit, variable: Variable) -> bool:
    """Say whether the library dropped a variable's own term as collinear."""
    columns = [variable.fitted.terms.columns[place] for place in variable.columns]
    alone = [column.name for column in columns if len(column.factors) == 1]
    return bool(alone) and set(alone) <= set(fit.flaws.aliased)
