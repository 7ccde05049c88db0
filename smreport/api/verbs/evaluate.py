"""smreport.evaluate."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import HeldOutOptions, IntervalOptions, Metrics, ScaleOption
from smreport.api.options.inputs import new_data, with_scale_counted
from smreport.api.options.verb import refuse_idle, verb
from smreport.api.output import Output
from smreport.comparison.alignment import SAME
from smreport.comparison.sets import Member
from smreport.compose.tables.fit import metrics_table
from smreport.document.parts import Section
from smreport.errors import OptionError, unknown
from smreport.metrics import METRICS, Metric, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.model.fit import Fit
from smreport.validation.bootstrap import Intervals, intervals
from smreport.validation.held_out import on_new_data, out_of_sample


class UnknownKeyError(OptionError, KeyError):
    __str__ = OptionError.__str__


class Evaluation(Output, Mapping[str, float]):
    """One model's metrics, as a read-only mapping of key to value."""

    _pickled = ("_measured", "_intervals")

    def __init__(
        self, fit: Fit, metrics: list[Metric], measured: Measured, bounds: Intervals | None
    ) -> None:
        self._fit, self._metrics, self._measured, self._intervals = fit, metrics, measured, bounds

    def __getitem__(self, key: str) -> float:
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
        """A row for each key, with `value`, and `lower` and `upper` if there are intervals."""
        frame = pd.DataFrame({"value": list(self.values())}, pd.Index(list(self), name="metric"))
        if self._intervals:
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


class EvaluateOptions(ScaleOption, HeldOutOptions, IntervalOptions, total=False):
    pass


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
    level = options["ci"]
    if level is None:
        refuse_idle(evaluate, options, "groups resamples", "ci=0.95")
    fit = with_scale_counted(read(result)) if options["count_scale"] else read(result)
    new = new_data(options)
    chosen = out_of_sample(metrics, [fit]) if new else choose(metrics, [fit])
    if new:
        fit = on_new_data(Member("", fit, fit, SAME), new, chosen)
    measured = measure(fit, chosen)
    draws = options["groups"], options["resamples"], options["seed"]
    bounds = None if level is None else intervals(fit, chosen, measured, level, *draws)
    return Evaluation(fit, chosen, measured, bounds)
