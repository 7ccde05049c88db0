"""Applies the metrics to rows that a model was not fitted to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from smreport.comparison.sets import Member
from smreport.errors import DataError
from smreport.formula.rows import Dropped, Rows, column_names
from smreport.metrics import METRICS, Metric, MetricChoice, choose
from smreport.metrics.metric import AMOUNTS, NEVER, Need
from smreport.model import thresholds
from smreport.model.capabilities import Searched, require
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Index
from smreport.validation.accuracy import Accuracy, merged
from smreport.validation.forecasts import Completion, as_for_new_rows
from smreport.validation.new_data import NewData, predict

IN_SAMPLE_ONLY = Need(
    NEVER.met, "it describes the fit to the training rows, and means nothing on others"
)
_CALIBRATION = ("calibration_slope", "calibration_intercept")


def out_of_sample(selection: MetricChoice, fits: Sequence[Fit]) -> list[Metric]:
    """Metrics of the fitting itself, such as AIC, are left out, or undefined if asked for."""
    chosen = choose(selection, fits)
    if selection is None:
        return [metric for metric in chosen if metric.reads != "fit"]
    return [
        m if m.reads != "fit" or m.elsewhere else replace(m, needs=(IN_SAMPLE_ONLY,))
        for m in chosen
    ]


def for_other_rows(selection: MetricChoice, fits: Sequence[Fit]) -> list[Metric]:
    """The metrics asked for, or a short list for setting models side by side."""
    chosen = out_of_sample(selection, fits)
    if selection is not None:
        return chosen
    keys = {"rmse", "pinball_loss", "auc", "brier", "log_loss", "accuracy"}
    if any(AMOUNTS.met(fit) for fit in fits):
        keys |= {"r2", "pearson_r", "spearman_rho", "mae"}
    chosen = [metric for metric in chosen if metric.key in keys]
    if all(fit.outcome == "count" and not METRICS["log_score"].unmet(fit) for fit in fits):
        return [*chosen, METRICS["log_score"]]
    predicts_mean = any(
        fit.outcome in ("binary", "continuous") and not fit.required_predictions.quantile
        for fit in fits
    )
    return chosen + [METRICS[key] for key in _CALIBRATION if predicts_mean]


def like_for_like(member: Member) -> Fit:
    """In sample, with the kind of prediction that other rows get."""
    if not member.fit.dependence.in_model:
        return member.fit
    own = as_for_new_rows(member.as_fitted)
    predicted = member.transform.smear(own.predicted, own) if member.transform else own.predicted
    return replace(member.fit, predictions=member.fit.required_predictions.predicting(predicted))


def notes_on_predictions(member: Member) -> list[Note | str]:
    fit, transform = member.as_fitted, member.transform
    notes = [note for note in fit.notes if isinstance(note, str) or not note.metrics]
    if fit.dependence.in_model:
        notes = [*require(fit.predictor, "Validation")().notes]
    if fit.find(Searched):
        notes = [note for note in notes if note != Note(Topic.CHOSEN_BY_SEARCH)]
        notes.append(Note(Topic.SEARCH_REPEATED))
    if transform and transform.power != 1:
        notes.append(Note(Topic.BACK_TRANSFORMED, (transform.name,)))
    return notes


def _dependence(fit: Fit, rows: Rows) -> Dependence:
    """New rows are clustered by the same columns as the fitted ones, or are a series too."""
    own = fit.dependence
    if own.time is not None:
        return Dependence(time=np.arange(len(rows.positions)), lags=own.lags)
    names = own.names(fit.used)
    if not all(name in column_names(rows.frame) for name in names):
        return Dependence(is_unknown=True)
    return Dependence(tuple(rows.column(name, "groups") for name in names))


def on_new_data(member: Member, new: NewData, metrics: Sequence[Metric]) -> Fit:
    fit = member.as_fitted
    require(fit.predictions, "data=")
    predictor = require(fit.predictor, "data=")()
    sample, rows = predict(
        predictor, new, has_formula=bool(fit.specification.formula or predictor.data)
    )
    sample = Completion.of(member, metrics)(sample, as_for_new_rows(fit))
    notes = [Note(Topic.HELD_OUT), *(Note(Topic.NOT_SCORED, dropped) for dropped in rows.dropped)]
    if fit.required_predictions.weights is not None and sample.weights is None:
        notes.append(Note(Topic.NO_HELD_OUT_WEIGHTS))
    for name in ("offset", "exposure"):
        if getattr(new, name) is not None and name not in predictor.shifts:
            notes.append(Note(Topic.UNUSED_SHIFT, (name,)))
    return replace(
        member.fit,
        predictions=replace(sample, unseen=float(sample.count)),
        rows=rows,
        notes=[*notes, *notes_on_predictions(member)],
        dependence=_dependence(fit, rows),
    )


def _on_rows(fit: Fit, shared: Index) -> Fit:
    kept = np.isin(fit.used.positions, shared)
    if kept.all():
        return fit
    sample = fit.required_predictions.take(kept)
    return replace(
        fit,
        predictions=replace(sample, unseen=float(sample.count)),
        rows=fit.used.keep(kept, Dropped.UNSHARED),
        dependence=fit.dependence.on(np.flatnonzero(kept)),
    ).noting(Note(Topic.NOT_SHARED, (int((~kept).sum()),)))


def held_out_accuracy(members: Sequence[Member], new: NewData, groups: Any) -> Accuracy:
    """Models of one response, in its units, on the held-out rows that all of them can score."""
    metrics = for_other_rows(None, [member.fit for member in members])
    scored = {member.name: on_new_data(member, new, metrics) for member in members}
    shared = reduce(np.intersect1d, (fit.used.positions for fit in scored.values()))
    if not len(shared):
        raise DataError("No row of data is complete for every model. Fill in missing values.")
    fits = {name: _on_rows(fit, shared) for name, fit in scored.items()}
    dependence = min((fit.dependence for fit in fits.values()), key=lambda found: found.units)
    first = next(iter(fits.values())).used
    if isinstance(groups, str) and groups in column_names(first.frame):
        dependence = Dependence((first.column(groups, "groups"),))
    blocks = [merged(codes) for codes in dependence.blocks or [np.arange(len(shared))]]
    trained = {member.name: like_for_like(member) for member in members}
    return Accuracy(fits, trained, metrics, blocks, dependence.units >= thresholds.FEWEST_CLUSTERS)
