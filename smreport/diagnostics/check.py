"""What a check reports, and how a test and an effect size become a verdict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from smreport.model import thresholds
from smreport.model.capabilities import require
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.mixed import MixedResiduals


class Verdict(StrEnum):
    OK = "ok"
    MINOR = "minor"
    HANDLED = "handled"
    PROBLEM = "problem"
    NOT_RUN = "not run"


class Cause(Enum):
    """Why a check was not run, or why what it found is only minor."""

    EXACT_FIT = auto()
    TOO_FEW_ROWS = auto()
    TOO_FEW_EVENTS = auto()
    TOO_FEW_CLUSTERS = auto()
    TOO_FEW_VALUES = auto()
    RARE_CATEGORY = auto()
    NO_VARIANCE = auto()
    NO_PREDICTOR = auto()
    ONE_PREDICTOR = auto()
    NO_AMOUNTS = auto()
    NO_ORDER = auto()
    NO_PANEL = auto()
    NO_DISTRIBUTION = auto()
    UNEQUAL_VARIANCE = auto()
    SEPARATED = auto()
    UNDEFINED = auto()
    SMALL = auto()
    UNKNOWN_ORDER = auto()
    BY_DESIGN = auto()
    WITHIN_ROBUST_ERRORS = auto()
    RESISTED = auto()


@dataclass(frozen=True)
class CheckResult:
    """`rows` are the positions of the rows that it names, and `values` its other particulars."""

    verdict: Verdict
    statistic: float = math.nan
    p_value: float = math.nan
    effect: float = math.nan
    cause: Cause | None = None
    rows: tuple[int, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)


class Diagnosed(NamedTuple):
    fit: Fit
    residuals: Residuals

    @classmethod
    def of(cls, fit: Fit) -> Diagnosed:
        residuals = require(fit.residuals, "diagnose")()
        if isinstance(residuals, MixedResiduals):  # whitening leaves its rows independent
            fit = replace(fit, dependence=Dependence())
        return cls(fit, residuals)


Run = Callable[[Fit, Any], CheckResult]
Suits = Callable[[Fit, Any], object]
Kinds = type[Residuals] | tuple[type[Residuals], ...]


@dataclass(frozen=True)
class Check:
    """It is run `on` those kinds of Residuals, if it `suits` the model."""

    key: str
    label: str
    definition: str
    suits: Suits
    on: Kinds
    run: Run


def check(
    label: str, definition: str, suits: Suits = lambda *_: True, *, on: Kinds = GlmResiduals
) -> Callable[[Run], Check]:
    return lambda run: Check(run.__name__, label, definition, suits, on, run)


def not_run(cause: Cause) -> CheckResult:
    return CheckResult(Verdict.NOT_RUN, cause=cause)


def judge(
    statistic: float,
    p_value: float,
    effect: float,
    *,
    large: bool,
    handled: object = False,
    rows: tuple[int, ...] = (),
    **values: object,
) -> CheckResult:
    """`handled` says that the fit's standard errors allow for the departure."""
    if math.isnan(p_value):
        return not_run(Cause.UNDEFINED)
    numbers = float(statistic), float(p_value), float(effect)
    if p_value >= thresholds.SIGNIFICANCE:
        return CheckResult(Verdict.OK, *numbers)
    if not large:
        return CheckResult(Verdict.MINOR, *numbers, Cause.SMALL, rows, values)
    return CheckResult(
        Verdict.HANDLED if handled else Verdict.PROBLEM, *numbers, None, rows, values
    )
