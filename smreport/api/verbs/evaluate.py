"""The verb `evaluate`, and the Evaluation that it returns."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import (
    HeldOutOptions,
    InferenceOption,
    IntervalOptions,
    Metrics,
    ScaleOption,
)
from smreport.api.options.inputs import interval_request, new_data_of, with_scale_counted
from smreport.api.options.verb import refuse_idle, verb
from smreport.api.output import Output
from smreport.compose.tables.fit import metrics_table
from smreport.document.parts import Section
from smreport.errors import OptionError, unknown
from smreport.findings.evaluation import Evaluated, evaluate_held_out, evaluate_in_sample
from smreport.metrics import METRICS, key_of


class EvaluateOptions(InferenceOption, ScaleOption, HeldOutOptions, IntervalOptions, total=False):
    pass


class UnknownKeyError(OptionError, KeyError):
    """A metric that an Evaluation does not have. As a KeyError, it lets `in` and `get` work."""

    __str__ = OptionError.__str__  # KeyError's own would put the message in quotes


class Evaluation(Output, Mapping[str, float]):
    """One model's metrics, as a read-only mapping of key to value."""

    _pickled = ("_measured", "_intervals")

    def __init__(self, evaluated: Evaluated) -> None:
        self._fit = evaluated.fit
        self._metrics = evaluated.metrics
        self._measured = evaluated.measured
        self._intervals = evaluated.intervals

    def __getitem__(self, key: str) -> float:
        if key not in self._measured.values:  # a user's own metric keeps its exact name
            key = key_of(key)
        if key in self._measured.values:
            return self._measured.values[key]
        if key in METRICS:
            raise UnknownKeyError(
                f"{key!r} was not computed. Ask for it: evaluate(result, [{key!r}])."
            )
        raise UnknownKeyError(str(unknown("metric", key, METRICS)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._measured.values)

    def __len__(self) -> int:
        return len(self._measured.values)

    def to_frame(self) -> pd.DataFrame:
        """A row for each key, with `value`, and `lower` and `upper` if there are intervals.

        On the fitted rows, the interval is for the value in the column `cross_validated`.
        """
        frame = pd.DataFrame({"value": list(self.values())}, pd.Index(list(self), name="metric"))
        if self._intervals:
            if self._intervals.cross_validated:
                values = self._intervals.cross_validated.measured.values
                frame["cross_validated"] = [values.get(key, math.nan) for key in self]
            bounds = [self._intervals.bounds.get(key, (math.nan, math.nan)) for key in self]
            frame[["lower", "upper"]] = bounds
        return frame

    def _compose(self) -> list[Section]:
        response = self._presentation.labels.response(self._fit)
        caption = f"Fit of the {self._fit.estimator} model of {response}"
        table = metrics_table(
            self._fit, self._metrics, self._measured, self._intervals, self._presentation, caption
        )
        return [Section("", [table])]


@verb
def evaluate(
    result: Any, metrics: Metrics = None, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """The fit metrics of one model, on its own rows or on held-out ones.

    Parameters
    ----------
    result
        What a model's `fit()` returned.

    Returns
    -------
    Evaluation
        A mapping of metric key to value. An undefined metric is NaN, with the reason in `notes`.

    Examples
    --------
    >>> round(evaluate(full)["bic_prime"], 3)
    -70.593
    """
    if options["ci"] is None:
        refuse_idle(evaluate, options, ["groups", "resamples"], "ci=0.95")
    fit = read(result)
    if options["inference"] != "auto":
        fit = replace(fit, inference=options["inference"])
    if options["count_scale"]:
        fit = with_scale_counted(fit)
    intervals = interval_request(options)
    new_data = new_data_of(options)
    if new_data is None:
        return Evaluation(evaluate_in_sample(fit, metrics, intervals))
    return Evaluation(evaluate_held_out(fit, metrics, new_data, intervals))
