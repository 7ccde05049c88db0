"""What a metric declares about itself, and the conditions that it can depend on."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from smreport.model.capabilities import Absent, Deviance
from smreport.model.fit import Fit

Form = Literal["count", "unitless", "units", "criterion", "statistic", "p"]


class Undefined(Exception):
    """Raised by a metric's function, with the reason, when the data leave it without a value."""


class Need(NamedTuple):
    met: Callable[[Fit], object]
    otherwise: str = ""


ALWAYS = Need(lambda fit: True)
NEVER = Need(lambda fit: False)
NUMERIC = Need(lambda fit: fit.outcome != "categorical", "the response is a set of categories")
BINARY = Need(
    lambda fit: fit.predictions and fit.required_predictions.is_binary, "the outcome is not binary"
)
CLASSES = Need(
    lambda fit: BINARY.met(fit) or fit.outcome == "categorical",
    "the outcome is not binary or categorical",
)
PROBABILITIES = Need(lambda fit: fit.outcome in ("binary", "categorical"))  # not a linear model's
AMOUNTS = Need(lambda fit: fit.outcome in ("continuous", "count"))
DISCRETE = Need(lambda fit: fit.outcome not in ("continuous", None), "the response is not discrete")
LIKELIHOOD = Need(
    lambda fit: fit.likelihood and fit.likelihood.kind != "quasi",
    "the model was not fitted by a full likelihood",
)
NULL = Need(
    lambda fit: fit.likelihood and fit.likelihood.null,
    "there is no intercept-only likelihood to compare it with",
)
NESTS_NULL = Need(
    lambda fit: fit.design and fit.design.has_constant(),
    "the intercept-only model is not a special case of this one",
)


UNPREDICTED = Need(lambda fit: not fit.predictions)


def has(kind: type, otherwise: str) -> Need:
    return Need(lambda fit: fit.find(kind), otherwise)


def extra[T](fit: Fit, kind: type[T]) -> T:
    """For a metric that has declared that it needs one."""
    found = fit.find(kind)
    assert found is not None
    return found


GAUSSIAN = Need(
    lambda fit: (deviance := fit.find(Deviance)) and deviance.is_gaussian,
    "the model is not a Gaussian regression",
)


@dataclass(frozen=True, eq=False)
class Metric:
    """One number about a fit. `function` takes what `reads` names: a Fit, its Predictions, or its
    cases, which are Predictions that it may read only the response and the weights of.

    `default` and `in_tables` say when it is shown unasked, and `leads` when it opens the reading
    in place of R² or RMSE. `compares` says which models it can tell apart: any of one response,
    those whose likelihoods are comparable, or one family's.
    """

    key: str
    label: str
    definition: str
    function: Callable[[Any], Any]
    reads: Literal["fit", "predictions", "cases"] = "fit"
    group: str = "Other"
    better: Literal["higher", "lower"] | None = None
    form: Form = "statistic"
    needs: tuple[Need, ...] = ()
    default: Need = ALWAYS
    in_tables: Need = NEVER
    leads: Need = NEVER
    compares: Literal["response", "likelihood", "family"] = "family"
    resamples: bool = False  # the function takes many resamples at once
    relabel: tuple[Need, str] | None = None
    elsewhere: Callable[[Any], Any] | None = None  # its function of predictions for unseen rows
    within_folds: bool = False  # it compares rows, which only one refit's predictions can do fairly

    def unmet(self, fit: Fit) -> str | None:
        if self.reads == "predictions" and isinstance(fit.predictions, Absent):
            return fit.predictions.reason
        for need in self.needs:
            if not need.met(fit):
                return need.otherwise
        return None

    def compute(self, fit: Fit) -> tuple[float, str | None]:
        """The value, or NaN and the reason."""
        if (reason := self.unmet(fit)) is not None:
            return math.nan, reason
        try:
            if self.elsewhere and fit.predictions and fit.required_predictions.unseen:
                value = float(self.elsewhere(fit.required_predictions))
            else:
                value = float(self.function(fit if self.reads == "fit" else fit.observations))
        except Undefined as why:
            return math.nan, str(why)
        return (
            (value, None) if math.isfinite(value) else (math.nan, "these data give no finite value")
        )

    def label_for(self, fits: Collection[Fit]) -> str:
        if self.relabel and all(self.relabel[0].met(fit) for fit in fits if not self.unmet(fit)):
            return self.relabel[1]
        return self.label


DECLARED: list[Metric] = []


def declare[Function: Callable[[Any], Any]](
    label: str, definition: str, **fields: Any
) -> Callable[[Function], Function]:
    """Make a function a built-in metric, with its name as the key."""

    def add(function: Function) -> Function:
        DECLARED.append(Metric(function.__name__, label, definition, function, **fields))
        return function

    return add
