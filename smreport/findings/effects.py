"""The effect of a chosen variable, in the units in which a paper would state it."""

import math
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from smreport.estimates.estimates import Estimates
from smreport.estimates.fitted_rows import row_counts
from smreport.estimates.inference import infer
from smreport.estimates.margins import Contrast, Margins, as_coefficients, usual_contrasts
from smreport.estimates.references import against_observed_levels
from smreport.estimates.wald import Method
from smreport.findings.coefficients import is_indicator
from smreport.findings.effect_scales import Unit, coefficients_are_effects, logarithm, response_unit
from smreport.formula.terms import Column, Factor, Terms
from smreport.formula.variables import variables_with_effects
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.parameters import Ratio
from smreport.numerics.arrays import Array, Mask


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
    if logged := logarithm(factor):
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
    response, unit, multiplier = response_unit(fit, is_ratio=bool(ratio))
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


def _span(values: Array, copies: Array) -> Span:
    """Return the quartiles or, if they are equal, that value and the median of those beyond it."""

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
    margins = Margins(fit, "marginal_effects")
    link = require(fit.predictor, "marginal_effects")().mean.link
    is_additive = link is not None and link.name == "identity"
    contrasts = []
    spans = {}
    for variable in variables_with_effects(margins.fitted, codes):
        is_straight = is_additive and not variable.is_from_data
        if variable.levels or is_straight:
            contrasts += usual_contrasts(variable)
        else:
            span = _span(variable.values, row_counts(fit))
            spans[variable.name] = span
            contrasts.append(Contrast(variable, span.high, span.low))
    for averages in as_coefficients(margins, contrasts):
        yield from _stated(averages, level, spans, averaged=True)


def effects_of(fit: Fit, codes: Collection[str], level: float) -> list[Effect]:
    """Return the effects of these factors: a coefficient where that is one, or else an average."""
    main = fit.parameters.main
    terms = fit.predictor().terms if fit.predictor else fit.terms
    effects: list[Effect] = []
    to_average = []
    for code in codes:
        if main and coefficients_are_effects(fit, main.meaning) and _stands_alone(terms, code):
            places = Terms(main.columns).places_of_factor.get(code, [])
            effects += _stated(Estimates.of(fit, main).take(places), level, {}, averaged=False)
        else:
            to_average.append(code)
    if to_average:
        effects += _averaged(fit, to_average, level)
    return effects
