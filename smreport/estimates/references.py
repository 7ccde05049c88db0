"""Contrasts with a level that has rows, where a factor's reference level has none.

A categorical keeps its levels through a filter, or the loss of rows with missing values. If its
reference is left empty, none of its coefficients is identified, but their differences are.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from smreport.estimates.estimates import ESTIMABLE, Estimates, coefficients
from smreport.formula.terms import Column, Factor
from smreport.model.fit import Fit


def stand_ins(fit: Fit) -> dict[str, Factor]:
    """Return, by the code of each factor whose reference is empty, its first level with rows."""
    fit = fit.representative
    if not fit.parameters.aliasing or not fit.predictor:
        return {}
    fitted = fit.predictor().fitted_data(fit.used)
    levels = {}
    for code, factors in fitted.factors.items():
        contrasts = [factor for factor in factors.values() if factor.reference is not None]
        if not contrasts:
            continue
        dummies = np.array([fitted.parts(code)[factor.part] for factor in contrasts])
        is_reference_empty = dummies.any(axis=0).all()
        if is_reference_empty:
            levels[code] = contrasts[dummies.any(axis=1).argmax()]
    return levels


def recoded(columns: Sequence[Column], references: Mapping[str, Factor]) -> dict[int, Column]:
    """Return, by place, the columns that remain once these levels are the references."""

    def is_recoded(factor: Factor) -> bool:
        return factor.reference is not None and factor.code in references

    remaining = {}
    for place, column in enumerate(columns):
        factors = [
            factor._replace(reference=references[factor.code].level)
            if is_recoded(factor)
            else factor
            for factor in column.factors
        ]
        if not any(is_recoded(factor) and factor.level == factor.reference for factor in factors):
            remaining[place] = column._replace(factors=tuple(factors))
    return remaining


def against_observed_levels(estimates: Estimates) -> Estimates:
    """Return coefficients or marginal effects as if the empty references had never been levels.

    The estimates are moved along the aliased directions, which leave the fit as it is, until
    those of the new references are zero. That takes a − o from b − o, and adds it to the intercept.
    """
    references = stand_ins(estimates.fit)
    if not references:
        return estimates
    remaining = recoded(estimates.labels, references)
    zeroed = [place for place in range(len(estimates.labels)) if place not in remaining]
    if not zeroed:
        return estimates

    drift, lengths = estimates.drift
    lengths = np.where(lengths > 0, lengths, 1)
    drift = drift / lengths[:, None]  # so that no tolerance depends on a predictor's units
    if np.linalg.matrix_rank(drift[zeroed], tol=ESTIMABLE) < len(zeroed):
        return estimates  # they cannot all be zero without changing the fit
    shares = drift @ np.linalg.pinv(drift[zeroed])
    shares[np.abs(shares) < ESTIMABLE] = 0
    weights = np.eye(len(lengths))
    weights[:, zeroed] -= shares * lengths[:, None] / lengths[zeroed]
    return estimates.combined(weights[list(remaining)], list(remaining.values()))


def aliased_only_by_references(fit: Fit) -> set[str]:
    """Name the coefficients that are aliased only because a reference level is empty."""

    def aliased_names(equations: Sequence[Estimates]) -> set[str]:
        return {
            equation.labels[place].name
            for equation in equations
            for place in np.flatnonzero(equation.aliased).tolist()
        }

    as_fitted = coefficients(fit)
    return aliased_names(as_fitted) - aliased_names(list(map(against_observed_levels, as_fitted)))
