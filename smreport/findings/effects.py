"""The effect of a chosen variable, in the units in which a paper would state it."""

import ast
import math
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from smreport.estimates.estimates import Estimates
from smreport.estimates.inference import infer
from smreport.estimates.margins import Averager, average_effects
from smreport.estimates.references import against_observed_levels
from smreport.estimates.wald import Method
from smreport.findings.coefficients import is_indicator
from smreport.formula.code import parse
from smreport.formula.terms import Column, Factor, Terms
from smreport.formula.variables import between, variables
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning, Ratio
from smreport.numerics.arrays import Array, Mask, times

_LOG_OF_BASE = {"log": 1.0, "log2": math.log(2), "log10": math.log(10)}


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


class Span(NamedTuple):
    """Two observed values of a numeric variable, between which its effect is stated."""

    low: float
    high: float
    is_interquartile: bool


class Quantity(NamedTuple):
    """What is estimated. Models that agree on it can share a sentence."""

    response: Factor
    event: str | None
    unit: Unit
    ratio: Ratio | str | None
    variable: Factor  # without its level
    step: Step | Span
    averaged: bool
    quantile: float | None
    has_categories: bool
    is_survival: bool


class Effect(NamedTuple):
    """One number for a sentence, with its interval."""

    quantity: Quantity
    level: str | None
    outcome: str | None  # of a categorical response
    estimate: float  # NaN if the data do not give one
    lower: float
    upper: float
    method: Method  # of the interval, which is NaN where no test is sound


def _logarithm(factor: Factor) -> tuple[Factor, float] | None:
    """Return what is inside a factor that is a logarithm, and the natural log of its base."""
    match parse(factor.code) if factor.is_expression else None:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[inner]):
            if name in _LOG_OF_BASE:
                return Factor(ast.unparse(inner), True), _LOG_OF_BASE[name]
    return None


def _response_unit(fit: Fit, *, is_ratio: bool) -> tuple[Factor, Unit, float]:
    """Return the response as a sentence names it, its unit, and the estimates' multiplier."""
    response = Factor(fit.response, fit.response_is_code)
    if is_ratio:
        return response, Unit.RATIO, 1
    is_risk = fit.observations.is_binary and not fit.specification.is_rate
    if is_risk or fit.observations.outcome == "categorical":
        return response, Unit.POINTS, 100
    if logged := _logarithm(response):
        return logged[0], Unit.PERCENT, logged[1]
    return response, Unit.RESPONSE, 1


def _step(fit: Fit, label: Column, *, averaged: bool) -> tuple[Factor, Step, float]:
    """Return the variable as a sentence names it, the step in it, and that step's size."""
    (factor,) = label.factors
    variable = Factor(factor.code, factor.is_expression, reference=factor.reference)
    if factor.reference:
        return variable, Step.LEVEL, 1
    if averaged:
        return variable, Step.SWITCH if factor.is_switch else Step.UNIT, 1
    if (fit.predictor or fit.design) and is_indicator(fit, label):
        return variable, Step.SWITCH, 1
    if logged := _logarithm(factor):
        return logged[0], Step.TEN_PERCENT, math.log(1.1) / logged[1]
    return variable, Step.UNIT, 1


def _in_unit(values: Array, unit: Unit) -> Array:
    if unit is Unit.RATIO:
        return np.exp(values)
    if unit is Unit.PERCENT:
        return 100 * np.expm1(values)
    return values


def _stated(
    estimates: Estimates, level: float, spans: Mapping[str, Span], *, averaged: bool
) -> Iterator[Effect]:
    """Yield the estimates as effects. `spans` has, by name, those that are not for one step."""
    estimates = against_observed_levels(estimates)
    fit = estimates.fit
    ratio = estimates.meaning.ratio
    response, unit, multiplier = _response_unit(fit, is_ratio=bool(ratio))
    inference = infer(estimates, level)
    numbers = np.array([inference.estimate, inference.lower, inference.upper]).T
    numbers[estimates.diverging] = np.nan
    for label, row, method in zip(estimates.labels, numbers, inference.methods, strict=True):
        variable, step, size = _step(fit, label, averaged=averaged)
        estimate, lower, upper = _in_unit(row * multiplier * size, unit).tolist()
        quantity = Quantity(
            response=response,
            event=fit.specification.event,
            unit=unit,
            ratio=ratio,
            variable=variable,
            step=spans.get(label.name, step),
            averaged=averaged,
            quantile=fit.observations.quantile,
            has_categories=fit.observations.outcome == "categorical",
            is_survival=fit.specification.durations is not None,
        )
        outcome = estimates.meaning.outcome
        yield Effect(quantity, label.factors[0].level, outcome, estimate, lower, upper, method)


def _stands_alone(terms: Terms, code: str) -> bool:
    """Say whether a factor's coefficients are its effects, whatever the other variables are."""
    if any(terms.factors_of_variable[name] != [code] for name in terms.variables[code]):
        return False
    for place in terms.places_of_factor[code]:
        factor, *others = terms.columns[place].factors
        is_contrast = factor.reference or not factor.part
        if others or not is_contrast:
            return False
    return True


def _coefficients_are_effects(fit: Fit, meaning: Meaning) -> bool:
    """Say whether the coefficients are differences in the response, or logs of ratios."""
    if not fit.predictor:
        return bool(meaning.ratio or meaning.is_additive)
    predictor = fit.predictor()
    if predictor.mean.link is None:
        return bool(meaning.ratio and predictor.outcomes)
    return bool(meaning.ratio) or predictor.mean.link.name == "identity"


def _span(values: Array, copies: Array | None) -> Span:
    """Return the quartiles or, if they are equal, that value and the median of those beyond it."""
    if copies is None:
        copies = np.ones(len(values))

    def quantile(share: float, rows: Mask | slice = slice(None)) -> float:
        return float(np.quantile(values[rows], share, weights=copies[rows], method="inverted_cdf"))

    low, high = quantile(0.25), quantile(0.75)
    if low < high:
        return Span(low, high, is_interquartile=True)
    if high < values[copies > 0].max():
        return Span(low, quantile(0.5, values > high), is_interquartile=False)
    return Span(quantile(0.5, values < low), high, is_interquartile=False)


def _averaged(fit: Fit, codes: Collection[str], level: float) -> Iterator[Effect]:
    """Yield changes in the average prediction.

    A derivative is a change per unit only along a straight line. Along a curve it can exceed any
    change that could happen, so two observed values are compared.
    """
    averager = Averager(fit, "marginal_effects")
    link = require(fit.predictor, "marginal_effects")().mean.link
    is_additive = link is not None and link.name == "identity"
    copies = times(fit.observations.frequency, fit.observations.trials)
    wanted = []
    spans = {}
    for variable in variables(averager.fitted, codes):
        numeric = variable.numeric
        if numeric is None or (is_additive and numeric.is_linear):
            wanted.append(variable)
            continue
        ((label, _),) = variable.levels
        span = _span(numeric.values, copies)
        spans[label.name] = span
        wanted.append(between(averager.fitted, variable, span.low, span.high))
    for averages in average_effects(fit, averager, wanted):
        yield from _stated(averages, level, spans, averaged=True)


def effects_of(fit: Fit, codes: Collection[str], level: float) -> list[Effect]:
    """Return the effects of these factors: a coefficient where that is one, or else an average."""
    main = fit.parameters.main
    terms = fit.predictor().terms if fit.predictor else fit.terms
    effects: list[Effect] = []
    to_average = []
    for code in codes:
        if main and _coefficients_are_effects(fit, main.meaning) and _stands_alone(terms, code):
            places = Terms(main.columns).places_of_factor.get(code, [])
            effects += _stated(Estimates.of(fit, main).take(places), level, {}, averaged=False)
        else:
            to_average.append(code)
    if to_average:
        effects += _averaged(fit, to_average, level)
    return effects
