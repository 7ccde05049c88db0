"""What predictors add to a model's fixed effects, or to the step before it."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from smreport.estimates.wald import WHY_UNTESTED, Method
from smreport.formula.terms import Terms
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.accuracy import zero_if_rounding
from smreport.metrics.metric import GAUSSIAN, NEVER, Need, Undefined, declare, extra, has
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absorbed
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats, weighted
from smreport.numerics.basis import Basis


class Increment(NamedTuple):
    """What a step of a hierarchical regression adds to the one before it."""

    r2: float
    statistic: float
    df: float
    df_resid: float
    p_value: float
    reliable: bool
    method: Method


explained = partial(declare, group="Explained variation", form="unitless", default=NEVER)

_LINEAR = Need(lambda fit: GAUSSIAN.met(fit) or fit.find(Instruments), GAUSSIAN.otherwise)
_HAS_FIXED_EFFECTS = Need(
    lambda fit: fit.find(Absorption) or _fixed_effect_columns(fit), "the model has no fixed effects"
)
_IS_STEP = has(Increment, "it does not extend the table's model before it, on the same rows")


def _levels_of_categorical_terms(terms: Terms, excluded: Collection[str] = ()) -> dict[str, int]:
    """Count the levels of each term that has only categorical factors, none of them excluded."""
    levels = {}
    for name, term in terms.by_name.items():
        factors = [factor for place in term.places for factor in terms.columns[place].factors]
        if all(factor.is_categorical and factor.code not in excluded for factor in factors):
            levels[name] = len(term.places) + 1  # with the reference level
    return levels


def fixed_effects(fit: Fit, declared: Collection[str], predictors: Collection[str]) -> list[str]:
    """Return the formula's terms that serve as fixed effects.

    They are those `declared`, if it has any. Otherwise one factor with many levels marks a model
    of fixed effects, and factors with half as many count too. Factors that the user named as
    `predictors` never count, and some other term must be left to report.
    """
    if not fit.design:
        return []
    terms = fit.design.terms()
    declared_terms = [name for name in terms.by_name if name in declared]
    if declared_terms:
        return declared_terms

    levels = _levels_of_categorical_terms(terms, excluded=predictors)
    if max(levels.values(), default=0) < thresholds.FIXED_EFFECT_LEVELS:
        return []
    effects = [name for name in levels if levels[name] >= thresholds.FIXED_EFFECT_LEVELS / 2]
    if len(effects) == len(terms.by_name):
        return []
    return effects


def _fixed_effect_columns(fit: Fit) -> list[int]:
    """Return the design's columns that are fixed effects: by default, any factor's will do."""
    if not fit.design:
        return []
    terms = fit.design.terms()
    if declared := fit.find(Absorbed):
        return [
            place for place, column in enumerate(terms.columns) if column.name in declared.names
        ]
    if fit.find(Absorption):
        return []  # they were swept out, and have no columns
    names = fixed_effects(fit, (), ()) or list(_levels_of_categorical_terms(terms))
    return sorted(place for name in names for place in terms.by_name[name].places)


def _residuals_of_fixed_effects(fit: Fit) -> Array:
    """Return the residuals of the response on the fixed effects alone, absorbed or as dummies."""
    p = fit.required_predictions
    absorption = fit.find(Absorption)
    if absorption and absorption.response is not None:
        response = absorption.response
    elif fit.design and fit.design.offset is not None:
        response = p.observed - fit.design.offset
    else:
        response = p.observed

    regressors = np.ones((len(response), 1))
    places = _fixed_effect_columns(fit)
    if fit.design and places:
        dummies = floats(fit.design.matrix()[:, places])
        if absorption:
            dummies = absorption.sweep(dummies, p.weights)
        regressors = np.hstack([regressors, dummies])
    return Basis(regressors, p.weights).residuals(response)


@explained(
    "Within R²",
    "1 − SSE/SSE₀, where SSE₀ is that of the fixed effects alone.",
    better="higher",
    needs=(_LINEAR, _HAS_FIXED_EFFECTS),
    default=Need(lambda fit: fit.find(Absorption)),
    in_tables=Need(lambda fit: fit.find(Absorbed) or fit.find(Absorption)),
    leads=Need(lambda fit: fit.find(Absorption) and not fit.find(Instruments)),
)
def r2_within(fit: Fit) -> float:
    p = fit.required_predictions
    glm = fit.find(Glm)
    is_least_squares = glm is not None and glm.is_least_squares
    if not is_least_squares and not fit.find(Absorption):
        raise Undefined("the model was not fitted by ordinary or weighted least squares")
    residuals = _residuals_of_fixed_effects(fit)
    null_sse = p.sum(weighted(residuals, p.precision), residuals)
    if null_sse <= p.rounding_floor:
        raise Undefined("the response does not vary within the fixed effects")
    return float(zero_if_rounding(1 - p.sse / null_sse))


@explained("ΔR²", "The R² less that of the step before.", needs=(GAUSSIAN, _IS_STEP))
def delta_r2(fit: Fit) -> float:
    return extra(fit, Increment).r2


@explained(
    "ΔF", "The F test of the terms that a step adds.", needs=(GAUSSIAN, _IS_STEP), form="criterion"
)
def delta_f(fit: Fit) -> float:
    step = extra(fit, Increment)
    if step.method.is_withheld:
        raise Undefined(f"no test is sound, as {WHY_UNTESTED[step.method]}")
    return step.statistic
