"""smreport.evaluate."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from smreport.adapters import read
from smreport.api.output import Output, verb
from smreport.compose.fit_tables import metric_notes, metrics_table
from smreport.core.fit import Fit
from smreport.core.notes import Note, Topic
from smreport.document.parts import Section
from smreport.errors import OptionError, unknown
from smreport.metrics import METRICS, Metric, Selection, choose, measure
from smreport.metrics.catalogue import Measured
from smreport.metrics.likelihood import counting_scale
from smreport.validation.bootstrap import Intervals, bootstrap
from smreport.validation.held_out import on_new_data, out_of_sample
from smreport.validation.new_data import NewData
from smreport.validation.splits import group_codes

RESAMPLES = 2000


class UnknownKeyError(OptionError, KeyError):
    __str__ = OptionError.__str__


class Evaluation(Output, Mapping[str, float]):
    """A read-only mapping of metric key to value."""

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

    @property
    def notes(self) -> list[str]:
        return metric_notes(self._fit, self._measured, self._intervals)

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


def intervals(
    fit: Fit,
    metrics: list[Metric],
    measured: Measured,
    level: float | None,
    groups: Any,
    resamples: int,
    seed: int,
) -> Intervals | None:
    if level is None:
        return None
    clusters = fit.dependence.groups if groups is None else fit.used.column(groups, "groups")
    codes = None if clusters is None else group_codes(clusters)
    defined = [metric for metric in metrics if not math.isnan(measured.values[metric.key])]
    return bootstrap(fit.sample, defined, level, codes, resamples, seed)


def new_data(data: Any, *per_row: Any) -> NewData | None:
    if data is None and any(given is not None for given in per_row):
        raise OptionError("offset, exposure and weights describe held-out rows. Pass data= too.")
    return None if data is None else NewData(data, *per_row)


def with_scale_counted(fit: Fit) -> Fit:
    counted = counting_scale(fit)
    return fit if counted is fit else counted.noting(Note(Topic.SCALE_COUNTED))


@verb
def evaluate(
    result: Any,
    metrics: Selection = None,
    *,
    count_scale: bool = False,
    data: Any = None,
    offset: Any = None,
    exposure: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    ci: float | None = None,
    groups: Any = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Evaluation:
    """The fit metrics of one result: those named, or those that suit the model.

    `count_scale` counts the residual variance in k, as R does. `data` scores held-out rows, with
    their `offset`, `exposure`, `weights` and `freq_weights` as arrays or column names. `ci` adds
    bootstrap intervals at that level, resampling whole `groups` if they are given.

    >>> round(evaluate(full)["bic_prime"], 3)
    -70.593
    """
    fit = with_scale_counted(read(result)) if count_scale else read(result)
    if new := new_data(data, offset, exposure, weights, freq_weights):
        fit = on_new_data(fit, new)
    if ci is None and groups is not None:
        raise OptionError("groups sets what the bootstrap resamples. Pass ci=0.95 too.")
    chosen = choose(metrics, [fit])
    if data is not None:
        chosen = out_of_sample(chosen, asked=metrics is not None)
    measured = measure(fit, chosen)
    bounds = intervals(fit, chosen, measured, ci, groups, resamples, seed)
    return Evaluation(fit, chosen, measured, bounds)
