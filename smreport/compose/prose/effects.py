"""The effects in focus, in words that claim no cause."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from smreport.compose.wording.names import model_names
from smreport.compose.wording.presentation import Presentation
from smreport.compose.wording.ratios import ratio_name
from smreport.errors import listed
from smreport.findings.effect_scales import Unit
from smreport.findings.effects import Effect, Quantity, Span, Step

MOST_LISTED = 4  # of one model's estimates; more are given as a range
SPAN_DIGITS = 3  # to which the distance between two values of a variable is shown


class _ModelEstimates(NamedTuple):
    """Holds one model's estimates of one quantity, in words."""

    text: str
    has_several: bool


def _subject(quantity: Quantity, presentation: Presentation) -> str:
    """Name what is estimated, such as "odds ratio for y" or "average difference in y"."""
    labels = presentation.labels
    outcome = labels.variable(quantity.response)
    if quantity.event is not None:
        outcome = f"{outcome} = {labels.level(quantity.response, quantity.event)}"

    if quantity.ratio:
        ratio = ratio_name(quantity.ratio).lower()
        if quantity.is_survival:
            return ratio
        if quantity.has_categories:
            return f"{ratio} for a higher {outcome}"
        return f"{ratio} for {outcome}"

    if quantity.has_categories:
        outcome = "probability"
    elif quantity.unit is Unit.POINTS:
        outcome = f"the probability of {outcome}"
        if quantity.event is None:
            outcome += " = 1"
    elif quantity.quantile == 0.5:
        outcome = f"the median of {outcome}"
    elif quantity.quantile:
        outcome = presentation.numbers.format("the {:g} quantile of {}", quantity.quantile, outcome)
    difference = "average difference" if quantity.averaged else "difference"
    return f"{difference} in {outcome}"


def _has_several_levels(effects: Sequence[Effect]) -> bool:
    return len({effect.level for effect in effects}) > 1


def _between(name: str, span: Span, presentation: Presentation) -> str:
    """Name a change between two values, such as "with x = 12 rather than 4.5"."""
    decimals = max(SPAN_DIGITS - 1 - math.floor(math.log10(span.high - span.low)), 0)
    high, low = (
        presentation.numbers.format("{:.12g}", round(value, decimals))
        for value in (span.high, span.low)
    )
    change = f"with {name} = {high} rather than {low}"
    return f"{change} (its quartiles)" if span.is_interquartile else change


def _change(effects: Sequence[Effect], presentation: Presentation) -> str:
    """Name the change in a variable that these effects are of, such as "per unit of x"."""
    labels = presentation.labels
    step = effects[0].quantity.step
    variable = effects[0].quantity.variable
    name = labels.variable(variable)
    if isinstance(step, Span):
        return _between(name, step, presentation)
    if step is Step.UNIT:
        return f"per unit of {name}"
    if step is Step.TEN_PERCENT:
        return f"for a 10% higher {name}"
    if step is Step.SWITCH:
        present = labels.level(variable, "1")
        absent = labels.level(variable, "0")
        return f"with {name} = {present} rather than {absent}"
    assert variable.reference is not None
    reference = labels.level(variable, variable.reference)
    level = effects[0].level
    if not level or _has_several_levels(effects):
        return f"against {name} = {reference}"
    return f"with {name} = {labels.level(variable, level)} rather than {reference}"


def _estimate(effect: Effect, confidence: float, presentation: Presentation) -> str:
    """Write one estimate, with its unit and its confidence interval."""
    if math.isnan(effect.estimate):
        return "not estimable"
    numbers = presentation.numbers
    unit = effect.quantity.unit
    limits = (effect.lower, effect.upper) if effect.upper > effect.lower else None
    rounding = replace(numbers, digits=1) if unit in (Unit.PERCENT, Unit.POINTS) else numbers
    no_effect = 1.0 if unit is Unit.RATIO else 0.0
    decimals = rounding.for_estimate(effect.estimate, limits=limits, null=no_effect)
    suffix = "%" if unit is Unit.PERCENT else ""

    def text(value: float) -> str:
        return numbers.text(value, decimals) + suffix

    estimate = text(effect.estimate)
    if unit is Unit.POINTS:
        estimate += " percentage points"
    if limits is None:
        return estimate
    if math.isinf(effect.upper):
        return f"{estimate} (its confidence interval is unbounded)"
    interval = numbers.format(
        "{:g}% CI {} to {}", 100 * confidence, text(effect.lower), text(effect.upper)
    )
    return f"{estimate} ({interval})"


def _estimates(effects: Sequence[Effect], confidence: float, presentation: Presentation) -> str:
    """Write one model's estimates of one quantity, or only their range if there are many."""
    labels = presentation.labels
    variable = effects[0].quantity.variable
    response = effects[0].quantity.response
    names_levels = _has_several_levels(effects)

    def text(effect: Effect) -> str:
        cases = []
        if names_levels and effect.level:
            cases.append(f"{labels.variable(variable)} = {labels.level(variable, effect.level)}")
        if effect.outcome:
            cases.append(f"{labels.variable(response)} = {labels.level(response, effect.outcome)}")
        estimate = _estimate(effect, confidence, presentation)
        return f"{estimate} for {listed(cases)}" if cases else estimate

    estimable = [effect for effect in effects if not math.isnan(effect.estimate)]
    if len(effects) > MOST_LISTED and len(estimable) > 1:
        estimable.sort(key=lambda effect: effect.estimate)
        return f"from {text(estimable[0])} to {text(estimable[-1])}"
    return listed(map(text, effects))


def _by_quantity(effects: Sequence[Effect]) -> list[list[Effect]]:
    groups: dict[Quantity, list[Effect]] = {}
    for effect in effects:
        groups.setdefault(effect.quantity, []).append(effect)
    return list(groups.values())


def _joined(models: Sequence[_ModelEstimates]) -> str:
    """List several models' estimates, with semicolons if any of them is itself a list."""
    texts = [model.text for model in models]
    if any(model.has_several for model in models):
        return "; ".join(texts)
    return listed(texts)


def effect_sentences(
    effects_by_model: Mapping[str | None, Sequence[Effect]],
    confidence: float,
    presentation: Presentation,
) -> Iterator[str]:
    """Yield a sentence for each change in a variable, however many models estimate it.

    A model whose key is None is not named.
    """
    # These are by the change in the variable, and then by what is estimated.
    estimates: dict[str, dict[str, list[_ModelEstimates]]] = {}
    for name, model_effects in effects_by_model.items():
        for effects in _by_quantity(model_effects):
            has_several = len(effects) > 1
            text = _estimates(effects, confidence, presentation)
            if name:
                comma = "," if has_several else ""
                text += f"{comma} in {model_names([name])}"
            by_subject = estimates.setdefault(_change(effects, presentation), {})
            subject = _subject(effects[0].quantity, presentation)
            by_subject.setdefault(subject, []).append(_ModelEstimates(text, has_several))

    for change, by_subject in estimates.items():
        clauses = [
            f"the estimated {subject} is {_joined(models)}"
            for subject, models in by_subject.items()
        ]
        yield f"{change[0].upper()}{change[1:]}, {'; '.join(clauses)}."
