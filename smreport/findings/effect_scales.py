"""The scale on which a fit's effects are estimated, and the unit in which a paper states them."""

import ast
import math
from enum import Enum, auto
from typing import Literal, NamedTuple

from smreport.errors import UnsupportedModelError
from smreport.formula.code import parse
from smreport.formula.terms import Factor
from smreport.model.capabilities import Absent
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning, Ratio

type ScaleChoice = Literal["difference", "ratio", "link"]

_LOG_OF_BASE = {"log": 1.0, "log2": math.log(2), "log10": math.log(10)}


class Unit(Enum):
    RESPONSE = auto()
    PERCENT = auto()
    POINTS = auto()  # percentage points of probability
    RATIO = auto()
    LINK = auto()  # of a linear predictor that is no logarithm, such as a probit


class EffectScale(NamedTuple):
    """What an effect compares: the linear predictors if `on_link`, or else the means or their logs.

    A difference times the `multiplier` is in points, or is the natural log of a percentage's ratio.
    """

    unit: Unit
    response: Factor
    on_link: bool = False
    of_logs: bool = False
    ratio: Ratio | str | None = None
    multiplier: float = 1

    @property
    def is_ratio(self) -> bool:
        return self.unit is Unit.RATIO


def logarithm(factor: Factor) -> tuple[Factor, float] | None:
    """Return what is inside a factor that is a logarithm, and the natural log of its base."""
    match parse(factor.code) if factor.is_expression else None:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[inner]):
            if name in _LOG_OF_BASE:
                return Factor(ast.unparse(inner), True), _LOG_OF_BASE[name]
    return None


def predicts_probabilities(fit: Fit) -> bool:
    """Say whether the response is binary or categorical, so that its mean is a probability."""
    is_risk = fit.observations.is_binary and not fit.specification.is_rate
    return is_risk or fit.observations.outcome == "categorical"


def response_unit(fit: Fit, *, is_ratio: bool) -> tuple[Factor, Unit, float]:
    """Return the response as a sentence names it, its unit, and the estimates' multiplier."""
    response = Factor(fit.response, fit.response_is_code)
    if is_ratio:
        return response, Unit.RATIO, 1
    if predicts_probabilities(fit):
        return response, Unit.POINTS, 100
    if logged := logarithm(response):
        return logged[0], Unit.PERCENT, logged[1]
    return response, Unit.RESPONSE, 1


def coefficients_are_effects(fit: Fit, meaning: Meaning) -> bool:
    """Say whether the coefficients are differences in the response, or logs of ratios."""
    if not fit.predictor:
        return bool(meaning.ratio or meaning.is_additive)
    predictor = fit.predictor()
    if predictor.mean.link is None:
        return bool(meaning.ratio and predictor.outcomes)
    return bool(meaning.ratio) or predictor.mean.link.name == "identity"


def effect_scale(fit: Fit, choice: ScaleChoice | None) -> EffectScale:
    """Return the chosen scale: by default ratios if the link gives them, or differences."""
    main = fit.parameters.main
    meaning = main.meaning if main else Meaning()
    are_effects = coefficients_are_effects(fit.representative, meaning)
    is_additive = are_effects and not meaning.ratio
    predicts = bool(fit.predictor and fit.predictions)
    if choice is None:
        choice = "difference" if predicts and not (are_effects and meaning.ratio) else "link"

    response, unit, multiplier = response_unit(fit, is_ratio=False)
    as_written = Factor(fit.response, fit.response_is_code)
    if choice == "link" and meaning.ratio:
        return EffectScale(Unit.RATIO, as_written, on_link=True, ratio=meaning.ratio)
    if choice == "link" and not is_additive:
        return EffectScale(Unit.LINK, as_written, on_link=True)
    if choice != "ratio" and (predicts or is_additive):
        return EffectScale(unit, response, on_link=is_additive, multiplier=multiplier)
    if not predicts:
        reason = Absent("smreport cannot predict its response with a variable changed")
        refusal = reason.refusal(f'scale="{choice}"')
        raise UnsupportedModelError(f"{refusal} Leave out scale=, for the link's scale.")
    if unit is Unit.PERCENT:
        raise UnsupportedModelError(
            'scale="ratio" does not apply to this model, because a ratio of logarithms depends on '
            "their unit. Leave out scale=, for the difference as a percentage."
        )
    ratio = Ratio.RISK if unit is Unit.POINTS else Ratio.MEAN
    return EffectScale(Unit.RATIO, as_written, of_logs=True, ratio=ratio)
