"""The effects in focus, in words that claim no cause."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from smreport.compose.wording.names import model_names
from smreport.compose.wording.presentation import Presentation
from smreport.errors import listed
from smreport.findings.effects import Effect, Quantity, Step, Unit

MOST_LISTED = 4


def _subject(quantity: Quantity, presentation: Presentation) -> str:
    labels, event = presentation.labels, quantity.event
    response = labels.variable(quantity.response)
    outcome = (
        response if event is None else f"{response} = {labels.level(quantity.response, event)}"
    )
    if quantity.ratio and quantity.is_survival:
        return quantity.ratio.lower()
    if quantity.ratio:
        return f"{quantity.ratio.lower()} for {'a higher ' * quantity.has_categories}{outcome}"
    if quantity.has_categories:
        outcome = "probability"
    elif quantity.unit is Unit.POINTS:
        outcome = f"the probability of {outcome}{' = 1' * (quantity.event is None)}"
    elif quantity.quantile:
        which = (
            "median"
            if quantity.quantile == 0.5
            else presentation.numbers.format("{:g} quantile", quantity.quantile)
        )
        outcome = f"the {which} of {outcome}"
    return f"{'average ' * quantity.averaged}difference in {outcome}"


def _step(quantity: Quantity, level: str | None, presentation: Presentation) -> str:
    labels, variable = presentation.labels, quantity.variable
    name, reference = labels.variable(variable), variable.reference
    if quantity.step is Step.SWITCH:
        level, reference = "1", "0"
    level, reference = (text and labels.level(variable, text) for text in (level, reference))
    return {
        Step.UNIT: f"per unit of {name}",
        Step.TEN_PERCENT: f"for a 10% higher {name}",
        Step.SWITCH: f"with {name} = {level} rather than {reference}",
        Step.LEVEL: f"with {name} = {level} rather than {reference}"
        if level
        else f"against {name} = {reference}",
    }[quantity.step]


def _value(effect: Effect, level: float, presentation: Presentation) -> str:
    numbers, unit = presentation.numbers, effect.quantity.unit
    if math.isnan(effect.estimate):
        return "not estimable"
    is_percentage, null = unit in (Unit.PERCENT, Unit.POINTS), float(unit is Unit.RATIO)
    limits = (effect.lower, effect.upper) if effect.upper > effect.lower else None
    decimals = (replace(numbers, digits=1) if is_percentage else numbers).for_estimate(
        effect.estimate, limits=limits, null=null
    )

    def text(value: float) -> str:
        return numbers.text(value, decimals) + "%" * (unit is Unit.PERCENT)

    estimate = text(effect.estimate) + " percentage points" * (unit is Unit.POINTS)
    if limits is None:
        return estimate
    interval = numbers.format("{:g}% CI {} to {}", 100 * level, *map(text, limits))
    if effect.widened:
        interval += ", or {} to {} allowing for overdispersion".format(*map(text, effect.widened))
    return f"{estimate} ({interval})"


def _values(effects: Sequence[Effect], level: float, presentation: Presentation) -> str:
    """One model's. Many are cut to their range."""
    quantity, labels = effects[0].quantity, presentation.labels
    has_levels = len({effect.level for effect in effects}) > 1

    def text(effect: Effect) -> str:
        pairs = (
            (quantity.variable, has_levels and effect.level),
            (quantity.response, effect.outcome),
        )
        which = [f"{labels.variable(f)} = {labels.level(f, value)}" for f, value in pairs if value]
        return _value(effect, level, presentation) + f" for {listed(which)}" * bool(which)

    finite = sorted((e for e in effects if not math.isnan(e.estimate)), key=lambda e: e.estimate)
    if len(effects) > MOST_LISTED and len(finite) > 1:
        return f"from {text(finite[0])} to {text(finite[-1])}"
    return listed(map(text, effects))


def effect_sentences(
    found: Mapping[str | None, Sequence[Effect]], level: float, presentation: Presentation
) -> Iterator[str]:
    """One for each change in a variable, however many models estimate it."""
    alike: dict[str, dict[str, list[tuple[str, int]]]] = {}
    for name, effects in found.items():
        for quantity in dict.fromkeys(effect.quantity for effect in effects):
            own = [effect for effect in effects if effect.quantity == quantity]
            levels = {effect.level for effect in own}
            step = _step(quantity, own[0].level if len(levels) == 1 else None, presentation)
            place = f"{',' * (len(own) > 1)} in {model_names([name])}" if name else ""
            values = alike.setdefault(step, {}).setdefault(_subject(quantity, presentation), [])
            values.append((_values(own, level, presentation) + place, len(own)))
    for step, subjects in alike.items():
        clauses = (
            f"the estimated {subject} is {_joined(own)}" for subject, own in subjects.items()
        )
        yield f"{step[0].upper()}{step[1:]}, {'; '.join(clauses)}."


def _joined(values: Sequence[tuple[str, int]]) -> str:
    texts, counts = zip(*values, strict=True)
    return "; ".join(texts) if max(counts) > 1 else listed(texts)
