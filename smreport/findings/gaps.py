"""Why a requested test is missing, or tests less than was asked."""

import math
from enum import Enum, auto

from smreport.estimates.estimates import Estimates
from smreport.estimates.wald import Method


class Gap(Enum):
    UNIDENTIFIED = auto()
    PARTLY_IDENTIFIED = auto()
    SEPARATED = auto()
    SINGULAR = auto()
    NONLINEAR = auto()  # the only sound test is Anderson and Rubin's


def gap_in(hypothesis: Estimates, p_value: float, method: Method) -> Gap | None:
    """Say what is lacking in the test of a hypothesis, unless its `method` says so."""
    if hypothesis.diverging.any():
        return Gap.SEPARATED
    identified = len(hypothesis.estimable_part().values)
    if identified == 0:
        return Gap.UNIDENTIFIED
    if math.isnan(p_value) and not method.is_withheld:
        return Gap.SINGULAR
    return Gap.PARTLY_IDENTIFIED if identified < len(hypothesis.values) else None
