"""Applies the metrics to rows that a model was not fitted to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from smreport.comparison.sets import Member
from smreport.core.capabilities import require
from smreport.core.dependence import Dependence
from smreport.core.fit import Fit
from smreport.core.notes import Note, Topic
from smreport.errors import DataError
from smreport.metrics import Metric, Selection, choose
from smreport.metrics.catalogue import Measured
from smreport.metrics.metric import AMOUNTS, NEVER, Need
from smreport.validation.new_data import NewData, predict

IN_SAMPLE_ONLY = Need(
    NEVER.met, "it describes the fit to the training rows, and means nothing on others"
)


def out_of_sample(metrics: Sequence[Metric], *, asked: bool) -> list[Metric]:
    """Metrics of the fitting itself, such as AIC, are left out, or undefined if asked for."""
    return [
        metric if metric.reads == "predictions" else replace(metric, needs=(IN_SAMPLE_ONLY,))
        for metric in metrics
        if asked or metric.reads == "predictions"
    ]


def for_other_rows(selection: Selection, fits: Sequence[Fit]) -> list[Metric]:
    """The metrics asked for, or a short list for setting models side by side."""
    chosen = out_of_sample(choose(selection, fits), asked=selection is not None)
    if selection is not None:
        return chosen
    keys = {"rmse", "pinball_loss", "auc", "brier", "log_loss", "accuracy"}
    if any(AMOUNTS.met(fit) for fit in fits):
        keys |= {"r2", "pearson_r", "spearman_rho", "mae"}
    return [metric for metric in chosen if metric.key in keys]


def on_new_data(fit: Fit, new: NewData) -> Fit:
    predictor = require(fit.predictor, "data=")()
    has_formula = bool(fit.specification.formula or predictor.data)
    sample, rows = predict(predictor, new, has_formula=has_formula)
    notes = [Note(Topic.HELD_OUT), *(Note(Topic.NOT_SCORED, dropped) for dropped in rows.dropped)]
    if fit.sample.weights is not None and sample.weights is None:
        notes.append(Note(Topic.NO_HELD_OUT_WEIGHTS))
    for name in ("offset", "exposure"):
        if getattr(new, name) is not None and name not in predictor.shifts:
            notes.append(Note(Topic.UNUSED_SHIFT, (name,)))
    notes += predictor.notes
    return replace(fit, predictions=sample, rows=rows, notes=notes, dependence=Dependence())


def on_the_same_rows(members: Sequence[Member], new: NewData) -> dict[str, Fit]:
    """Models of one response, in its units, on the held-out rows that all of them can score."""
    scored = {member.name: on_new_data(member.as_fitted, new) for member in members}
    shared = reduce(np.intersect1d, (fit.used.positions for fit in scored.values()))
    if not len(shared):
        raise DataError("No row of data is complete for every model. Fill in missing values.")
    for member in members:
        fit = scored[member.name]
        p, notes = fit.sample.take(np.isin(fit.used.positions, shared)), list(fit.notes)
        if lost := len(fit.used.positions) - len(shared):
            notes.append(Note(Topic.NOT_SHARED, (lost,)))
        if transform := member.transform:
            p = replace(
                p, observed=transform.undo(p.observed), predicted=transform.undo(p.predicted)
            )
            notes.append(Note(Topic.BACK_TRANSFORMED, (transform.name,)))
        scored[member.name] = replace(fit, predictions=p, notes=notes)
    return scored


def best_on(metric: Metric, values: Mapping[str, float], fits: Mapping[str, Fit]) -> str | None:
    finite = {name: value for name, value in values.items() if math.isfinite(value)}
    kinds = {fits[name].estimator for name in finite}
    if not finite or metric.better is None or (metric.compares == "family" and len(kinds) > 1):
        return None
    return (max if metric.better == "higher" else min)(finite, key=finite.__getitem__)


def deciding(metrics: Sequence[Metric], measured: Iterable[Measured]) -> Metric | None:
    """The metric that names the best model: the most fitting loss that all the models have."""
    values = [found.values for found in measured]
    usable = [m for m in metrics if m.better and all(math.isfinite(v[m.key]) for v in values)]
    preferred = ("log_loss", "pinball_loss", "rmse")
    return min(usable, key=lambda m: (*preferred, m.key).index(m.key), default=None)
