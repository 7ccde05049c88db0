"""What a check reports, and how a test and an effect size become a verdict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from smreport.formula.terms import Factor
from smreport.model import thresholds
from smreport.model.capabilities import require
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.residuals.glm import GlmResiduals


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
    MISREAD_WEIGHTS = auto()
    SEPARATED = auto()
    UNDEFINED = auto()
    SMALL = auto()
    UNKNOWN_ORDER = auto()
    BY_DESIGN = auto()
    WITHIN_ROBUST_ERRORS = auto()
    SKEWED = auto()
    RESISTED = auto()


class Variant(Enum):
    """Which test a check used, where the model or the data call for another than its usual one."""

    USUAL = auto()
    ROBUST_SCORE = auto()
    RANK = auto()
    SQUARED_RANK = auto()
    ROBUST_SQUARE = auto()
    ROBUST_RANK = auto()
    ROBUST_SQUARED_RANK = auto()
    ON_FITTED_VALUES = auto()
    WOOLDRIDGE = auto()
    JARQUE_BERA = auto()
    POSITIVE_COUNTS = auto()
    ZEROS_BY_PREDICTOR = auto()
    NET_OF_EFFECTS = auto()
    SANDERSON_WINDMEIJER = auto()
    HANSEN = auto()


@dataclass(frozen=True)
class CheckResult:
    """A check's verdict, and the numbers behind it."""

    verdict: Verdict
    statistic: float = math.nan
    p_value: float = math.nan
    effect: float = math.nan
    cause: Cause | None = None
    rows: tuple[int, ...] = ()  # the positions of the rows that it names
    values: Mapping[str, Any] = field(default_factory=dict)  # whatever else its wording needs
    variant: Variant = Variant.USUAL


class Diagnosed(NamedTuple):
    """A fit as the checks see it, with its residuals."""

    fit: Fit
    residuals: Residuals

    @classmethod
    def of(cls, fit: Fit) -> Diagnosed:
        residuals = require(fit.residuals, "diagnose")()
        if residuals.removes_dependence:
            fit = replace(fit, dependence=Dependence())
        return cls(fit, residuals)


type Method = Callable[[Fit, Any], CheckResult]
type Suits = Callable[[Fit, Any], object]


def _always(fit: Fit, residuals: Residuals) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Check:
    """A check of one assumption, with a method for each kind of residuals that it takes."""

    key: str
    label: str
    definition: str
    methods: Mapping[type[Residuals], Method]
    suits: Suits = _always  # whether a model with such residuals makes the assumption

    def run(self, diagnosed: Diagnosed) -> CheckResult | None:
        """Run the check; None if it does not apply to this model."""
        fit, residuals = diagnosed
        for kind, method in self.methods.items():
            if isinstance(residuals, kind) and self.suits(fit, residuals):
                return method(fit, residuals)
        return None


def check(
    label: str, definition: str, suits: Suits = _always, *, on: type[Residuals] = GlmResiduals
) -> Callable[[Method], Check]:
    """Make a function into a Check with that one method, keyed by the function's name."""
    return lambda method: Check(method.__name__, label, definition, {on: method}, suits)


def without_level(factor: Factor) -> Factor:
    """Return the factor as a check names it: whole, and not one of its levels or columns."""
    return Factor(factor.code, factor.is_expression)


def not_run(cause: Cause) -> CheckResult:
    return CheckResult(Verdict.NOT_RUN, cause=cause)


def judge(
    statistic: float,
    p_value: float,
    effect: float,
    *,
    large: bool,
    level: float = thresholds.SIGNIFICANCE,
    handled: object = False,
    rows: tuple[int, ...] = (),
    variant: Variant = Variant.USUAL,
    **values: object,
) -> CheckResult:
    """Give a test its verdict. A problem is significant, `large` and not `handled`.

    `handled` says that the fit's standard errors allow for the departure.
    """
    if math.isnan(p_value):
        return not_run(Cause.UNDEFINED)
    result = CheckResult(
        Verdict.OK, float(statistic), float(p_value), float(effect), variant=variant
    )
    if p_value >= level:
        return result
    result = replace(result, rows=rows, values=values)
    if not large:
        return replace(result, verdict=Verdict.MINOR, cause=Cause.SMALL)
    return replace(result, verdict=Verdict.HANDLED if handled else Verdict.PROBLEM)
