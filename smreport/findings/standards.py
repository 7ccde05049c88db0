"""Whether a model's correlation and error are high or low, by the standard of a field."""

import math
from typing import NamedTuple

from smreport.findings.gain import Clarity, Gain
from smreport.model import thresholds

# For normal errors the mean absolute error is σ√(2/π) (Geary, 1935).
NORMAL_RMSE_OVER_MAE = math.sqrt(math.pi / 2)


class Judgement(NamedTuple):
    """Holds a standard, and whether a model's predictions meet each half of it."""

    high_r: float  # the least correlation that counts as high
    low_error: float  # the greatest error that counts as low
    is_r_high: bool
    is_error_low: bool


def field_name(field: str) -> str:
    """Return a field's name as `thresholds.FIELDS` spells it."""
    return field.lower().replace("_", " ")


def judge(gain: Gain, field: str | float | None, acceptable_error: float | None) -> Judgement:
    """Judge predictions by the user's standard. `field` is a name, or else a correlation."""
    given_r = thresholds.FIELDS[field_name(field)] if isinstance(field, str) else field
    high_r, low_error = gain.standard(given_r, acceptable_error)
    is_r_high = gain.r >= high_r and gain.r > 0 and gain.clarity is not Clarity.NOISE
    return Judgement(high_r, low_error, is_r_high, is_error_low=gain.error <= low_error)


def fields_by_standard(r: float) -> tuple[list[str], list[str]]:
    """Return the strictest fields in which r counts as high, and all those in which it does not.

    The second list starts from the most lenient field.
    """
    floors = {name: floor for name, floor in thresholds.FIELDS.items() if name != "general"}
    highest_met = max((floor for floor in floors.values() if r >= floor), default=None)
    strictest_met = [name for name, floor in floors.items() if floor == highest_met]
    unmet = [name for name, floor in floors.items() if r < floor]
    return strictest_met, sorted(unmet, key=floors.__getitem__)
