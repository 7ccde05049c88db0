"""What a metric declares about itself, and the conditions that it can depend on."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from smreport.model.capabilities import Absent, Deviance, Series
from smreport.model.fit import Fit

Form = Literal["count", "unitless", "units", "criterion", "statistic", "p"]


class Undefined(Exception):
    """A metric's function raises this, with the reason, when the data leave it without a value."""


class Need(NamedTuple):
    """A condition on a fit. `otherwise` is the reason to give when a metric needs it in vain."""

    met: Callable[[Fit], object]  # only its truth matters
    otherwise: str = ""


def has(kind: type, otherwise: str) -> Need:
    """Return the condition that a fit has an extra record of this kind."""
    return Need(lambda fit: fit.find(kind), otherwise)


def extra[T](fit: Fit, kind: type[T]) -> T:
    """Return the fit's record of this kind, which the caller knows that it has."""
    record = fit.find(kind)
    assert record is not None
    return record


def _is_gaussian(fit: Fit) -> bool:
    deviance = fit.find(Deviance)
    return deviance is not None and deviance.is_gaussian


ALWAYS = Need(lambda fit: True)
NEVER = Need(lambda fit: False)

# Conditions on the response. A linear model of zeros and ones is BINARY, without PROBABILITIES.
NUMERIC = Need(lambda fit: fit.outcome != "categorical", "the response is a set of categories")
AMOUNTS = Need(lambda fit: fit.outcome in ("continuous", "count"))
DISCRETE = Need(lambda fit: fit.outcome not in ("continuous", None), "the response is not discrete")
BINARY = Need(
    lambda fit: fit.predictions and fit.required_predictions.is_binary, "the outcome is not binary"
)
CLASSES = Need(
    lambda fit: BINARY.met(fit) or fit.outcome == "categorical",
    "the outcome is not binary or categorical",
)
NOT_RATE = Need(
    lambda fit: not fit.specification.is_rate,
    "it models a rate, so its predictions are not probabilities",
)
PROBABILITIES = Need(lambda fit: fit.outcome in ("binary", "categorical"))

# Conditions on the model.
UNPREDICTED = Need(lambda fit: not fit.predictions)
GAUSSIAN = Need(_is_gaussian, "the model is not a Gaussian regression")
NOT_SERIES = Need(
    lambda fit: not fit.find(Series),
    "a series' own past predicts its level, however poor the model",
)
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


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric is one number about a fit, with the rules for when and how to show it.

    `function` takes what `reads` names: the Fit, its Predictions, or its cases. Cases are
    Predictions of which only the response and the weights may be read.

    A fit must meet all the `needs` to have a value. Unasked, the metric is shown by `evaluate`
    where `default` is met, and in a regression table where `in_tables` is. Where `leads` is met,
    a report opens with it in place of R² or RMSE.

    `compares` says which models it can tell apart: any of one response, those whose likelihoods
    are comparable, or only those of one family.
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
    relabel: tuple[Need, str] | None = None  # another label, and the fits that it is for
    elsewhere: Callable[[Any], Any] | None = None  # its function of predictions for unseen rows
    within_folds: bool = False  # it compares rows, which only one refit's predictions can do fairly

    def unmet(self, fit: Fit) -> str | None:
        """Return the reason why the metric does not apply to this fit, or None if it does."""
        if self.reads == "predictions" and isinstance(fit.predictions, Absent):
            return fit.predictions.reason
        for need in self.needs:
            if not need.met(fit):
                return need.otherwise
        return None

    def compute(self, fit: Fit) -> tuple[float, str | None]:
        """Return the value and None, or else NaN and the reason why there is no value."""
        reason = self.unmet(fit)
        if reason is not None:
            return math.nan, reason
        try:
            value = float(self._call(fit))
        except Undefined as undefined:
            return math.nan, str(undefined)
        if not math.isfinite(value):
            return math.nan, "these data give no finite value"
        return value, None

    def _call(self, fit: Fit) -> Any:
        if self.elsewhere and fit.predictions and fit.required_predictions.unseen:
            return self.elsewhere(fit.required_predictions)
        if self.reads == "fit":
            return self.function(fit)
        return self.function(fit.observations)

    def label_for(self, fits: Collection[Fit]) -> str:
        """Return the label for a row of these fits: the other one only if it suits them all."""
        if self.relabel is None:
            return self.label
        suits, other_label = self.relabel
        measured = [fit for fit in fits if not self.unmet(fit)]
        if measured and all(map(suits.met, measured)):
            return other_label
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
