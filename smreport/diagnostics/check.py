"""What a check reports, and how a test and an effect size become a verdict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from smreport.core import thresholds
from smreport.core.capabilities import require
from smreport.core.fit import Fit
from smreport.core.residuals import Residuals

Verdict = Literal["ok", "minor", "handled", "problem", "not run"]


class Diagnosed(NamedTuple):
    fit: Fit
    residuals: Residuals

    @classmethod
    def of(cls, fit: Fit) -> "Diagnosed":
        return cls(fit, require(fit.residuals, "diagnose")())


@dataclass(frozen=True)
class Finding:
    """`message` is a format string over `effect` and `values`, so numbers are rounded later."""

    verdict: Verdict
    message: str
    statistic: float = math.nan
    p_value: float = math.nan
    effect: float = math.nan
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    key: str
    label: str
    definition: str
    suits: Callable[[Diagnosed], bool]
    run: Callable[[Diagnosed], Finding]


CHECKS: list[Check] = []


def check(
    label: str, definition: str, suits: Callable[[Diagnosed], bool] = lambda _: True
) -> Callable[[Callable[[Diagnosed], Finding]], Check]:
    def add(run: Callable[[Diagnosed], Finding]) -> Check:
        CHECKS.append(Check(run.__name__, label, definition, suits, run))
        return CHECKS[-1]

    return add


def not_run(reason: str) -> Finding:
    return Finding("not run", f"{reason[0].upper()}{reason[1:]}.")


def judge(
    statistic: float,
    p_value: float,
    effect: float,
    *,
    large: bool,
    what: str,
    advice: str,
    handled: str | None = None,
    **values: object,
) -> Finding:
    """`what` describes the departure with its size; `handled`, how the fit allows for it."""
    numbers = float(statistic), float(p_value), float(effect), values
    if math.isnan(p_value):
        return not_run("these data leave the test undefined")
    if p_value >= thresholds.SIGNIFICANCE:
        return Finding("ok", "No clear sign of it.", *numbers)
    if not large:
        return Finding("minor", f"{what}: detectable, but too little to matter.", *numbers)
    if handled:
        return Finding("handled", f"{what}. {handled}", *numbers)
    return Finding("problem", f"{what}. {advice}", *numbers)
