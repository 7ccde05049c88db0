"""The effect of a chosen variable, in the units in which a paper would state it."""

import ast
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from smreport.estimates.coefficients import is_indicator
from smreport.estimates.dispersion import ignored_dispersion
from smreport.estimates.margins import marginal_effects
from smreport.formula.code import parse
from smreport.formula.terms import Column, Factor, Terms
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit

_LOGS = {"log": 1.0, "log2": math.log(2), "log10": math.log(10)}


class Unit(Enum):
    RESPONSE = auto()
    PERCENT = auto()
    POINTS = auto()  # percentage points of probability
    RATIO = auto()


class Step(Enum):
    UNIT = auto()
    TEN_PERCENT = auto()
    SWITCH = auto()  # from 0 to 1
    LEVEL = auto()  # from the reference


class Quantity(NamedTuple):
    """What is estimated. Models that agree on it can share a sentence."""

    response: Factor
    event: str | None
    unit: Unit
    ratio: str | None
    variable: Factor  # without its level
    step: Step
    averaged: bool
    quantile: float | None
    has_categories: bool
    is_survival: bool


class Effect(NamedTuple):
    quantity: Quantity
    level: str | None
    outcome: str | None  # of a categorical response
    estimate: float  # NaN if the data do not give one
    lower: float
    upper: float
    widened: tuple[float, float] | None  # for overdispersion that the fit does not allow for


def _logged(code: str) -> tuple[Factor, float] | None:
    """What is inside a logarithm, and the natural log of its base."""
    match parse(code):
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[inner]) if (
            name in _LOGS
        ):
            return Factor(ast.unparse(inner), True), _LOGS[name]
    return None


def _stands_alone(terms: Terms, code: str) -> bool:
    """Whether the factor's coefficients are its effects, whatever the other variables are."""
    related = {
        other for other, names in terms.variables.items() if set(names) & set(terms.variables[code])
    }
    own = [term for term in terms.columns if any(f.code in {code, *related} for f in term.factors)]
    is_contrast = all(t.factors[0].reference or not t.factors[0].part for t in own)
    return related <= {code} and is_contrast and all(len(term.factors) == 1 for term in own)


def _effects(
    fit: Fit, block: Coefficients, steps: Sequence[Step], level: float, *, averaged: bool
) -> list[Effect]:
    p, ratio, event = fit.observations, None if averaged else block.ratio, fit.specification.event
    response, unit, size = Factor(fit.response, fit.response_is_code), Unit.RESPONSE, 1.0
    if ratio:
        unit = Unit.RATIO
    elif p.is_binary or p.outcome == "categorical":
        unit, size = Unit.POINTS, 100
    elif response.is_expression and (logged := _logged(fit.response)):
        unit, (response, size) = Unit.PERCENT, logged
    spread = ignored_dispersion(fit)
    wider = replace(block, std_error=block.std_error * math.sqrt(spread or 1))
    values = np.array([block.estimate, *block.interval(level), *wider.interval(level)]) * size
    if block.diverging is not None:
        values[:, block.diverging] = np.nan
    found = []
    for (factor,), step, numbers in zip(
        (t.factors for t in block.structure), steps, values.T, strict=True
    ):
        variable = Factor(factor.code, factor.is_expression, reference=factor.reference)
        if (
            step is Step.UNIT
            and not averaged
            and factor.is_expression
            and (logged := _logged(factor.code))
        ):
            step = Step.TEN_PERCENT
            variable = logged[0]
            numbers = numbers * math.log(1.1) / logged[1]
        if unit in (Unit.RATIO, Unit.PERCENT):
            numbers = np.exp(numbers) if unit is Unit.RATIO else 100 * np.expm1(numbers)
        quantity = Quantity(
            response,
            event,
            unit,
            ratio,
            variable,
            step,
            averaged,
            p.quantile,
            p.outcome == "categorical",
            fit.specification.durations is not None,
        )
        estimate, lower, upper, low, high = numbers.tolist()
        found.append(
            Effect(
                quantity,
                factor.level,
                block.outcome,
                estimate,
                lower,
                upper,
                (low, high) if spread else None,
            )
        )
    return found


def _step(term: Column, is_switch: bool) -> Step:
    if term.factors[0].reference:
        return Step.LEVEL
    return Step.SWITCH if is_switch else Step.UNIT


def _are_effects(fit: Fit, main: Coefficients) -> bool:
    """Whether the coefficients are differences in the response, or logs of ratios."""
    if not fit.predictor:
        return bool(main.ratio or main.is_additive)
    predictor = fit.predictor()
    if (link := predictor.mean.link) is None:
        return bool(main.ratio and predictor.outcomes)
    return bool(main.ratio) or link.name == "identity"


def effects_of(fit: Fit, codes: Collection[str], level: float) -> list[Effect]:
    """Of the variables in these factors: a coefficient where that is one, or else the average."""
    main = next((b for b in fit.blocks if b.role == "main"), None)
    terms, found, rest = fit.predictor().terms if fit.predictor else fit.terms, [], []
    for code in codes:
        if main and _are_effects(fit, main) and _stands_alone(terms, code):
            block = main.only([any(f.code == code for f in t.factors) for t in main.structure])
            has_values = bool(fit.predictor or fit.design)
            steps = [_step(t, has_values and is_indicator(fit, t)) for t in block.structure]
            found += _effects(fit, block, steps, level, averaged=False)
        else:
            rest.append(code)
    for block in marginal_effects(fit, rest) if rest else ():
        order = [_step(term, term.factors[0].is_switch) for term in block.structure]
        found += _effects(fit, block, order, level, averaged=True)
    return found
