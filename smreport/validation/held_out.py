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
from smreport.validation.accuracy import Accuracy
from smreport.validation.forecasts import Completion, as_for_new_rows
from smreport.validation.jackknife import jackknife_blocks
from smreport.validation.new_data import NewData, predict

IN_SAMPLE_ONLY = Need(
    NEVER.met, "it describes the fit to the training rows, and means nothing on others"
)
_SHORT_LIST = {"rmse", "pinball_loss", "auc", "brier", "log_loss", "accuracy"}
_FOR_AMOUNTS = {"r2", "pearson_r", "spearman_rho", "mae"}
_CALIBRATION = ("calibration_slope", "calibration_intercept")


def out_of_sample(selection: MetricChoice, fits: Sequence[Fit]) -> list[Metric]:
    """Choose metrics for other rows.

    Those of the fitting itself, such as AIC, are left out, or are undefined if asked for.
    """
    chosen = choose(selection, fits)
    if selection is None:
        return [metric for metric in chosen if metric.reads != "fit"]
    metrics = []
    for metric in chosen:
        if metric.reads == "fit" and not metric.elsewhere:
            metric = replace(metric, needs=(IN_SAMPLE_ONLY,))
        metrics.append(metric)
    return metrics


def _predicts_mean(fit: Fit) -> bool:
    return fit.outcome in ("binary", "continuous") and not fit.required_predictions.quantile


def for_other_rows(selection: MetricChoice, fits: Sequence[Fit]) -> list[Metric]:
    """Return the metrics asked for, or a short list for setting models side by side."""
    metrics = out_of_sample(selection, fits)
    if selection is not None:
        return metrics
    keys = _SHORT_LIST
    if any(AMOUNTS.met(fit) for fit in fits):
        keys = _SHORT_LIST | _FOR_AMOUNTS
    metrics = [metric for metric in metrics if metric.key in keys]
    log_score = METRICS["log_score"]
    if all(fit.outcome == "count" and not log_score.unmet(fit) for fit in fits):
        metrics.append(log_score)
    elif any(_predicts_mean(fit) for fit in fits):
        metrics += [METRICS[key] for key in _CALIBRATION]
    return metrics


def like_for_like(member: Member) -> Fit:
    """Return the fit on its own rows, but with the kind of prediction that other rows get."""
    if not member.fit.dependence.in_model:
        return member.fit
    marginal = as_for_new_rows(member.as_fitted)
    predicted = marginal.predicted
    if member.transform:
        predicted = member.transform.smear(predicted, marginal)
    return replace(member.fit, predictions=member.fit.required_predictions.predicting(predicted))


def notes_on_predictions(member: Member) -> list[Note | str]:
    """List the notes that apply to a model's predictions for other rows."""
    fit = member.as_fitted
    notes: list[Note | str]
    if fit.dependence.in_model:
        notes = list(require(fit.predictor, "Validation")().notes)
    else:
        notes = [note for note in fit.notes if isinstance(note, str) or not note.metrics]
    if fit.find(Searched):
        notes = [note for note in notes if note != Note(Topic.CHOSEN_BY_SEARCH)]
        notes.append(Note(Topic.SEARCH_REPEATED))
    if member.transform and member.transform.power != 1:
        notes.append(Note(Topic.BACK_TRANSFORMED, (member.transform.name,)))
    return notes


def _dependence(fit: Fit, rows: Rows) -> Dependence:
    """Cluster new rows by the same columns as the fitted ones, or take them as a series too."""
    if fit.dependence.time is not None:
        return Dependence(time=np.arange(len(rows.positions)), lags=fit.dependence.lags)
    names = fit.dependence.names(fit.used)
    if not all(name in column_names(rows.frame) for name in names):
        return Dependence(is_unknown=True)
    return Dependence(tuple(rows.column(name, "groups") for name in names))


def on_new_data(member: Member, new: NewData, metrics: Sequence[Metric]) -> Fit:
    """Return a model's fit with its predictions for new rows in place of its fitted values."""
    fit = member.as_fitted
    require(fit.predictions, "data=")
    predictor = require(fit.predictor, "data=")()
    has_formula = bool(fit.specification.formula or predictor.data)
    sample, rows = predict(predictor, new, has_formula=has_formula)
    complete = Completion.of(member, metrics)
    sample = complete(sample, training=as_for_new_rows(fit))

    notes = [Note(Topic.HELD_OUT)]
    notes += [Note(Topic.NOT_SCORED, dropped) for dropped in rows.dropped]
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
    """Keep only the predictions for these positions in the new data."""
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
    """Compare models of one response, in its units, on the new rows that all of them can score."""
    metrics = for_other_rows(None, [member.fit for member in members])
    scored = {member.name: on_new_data(member, new, metrics) for member in members}
    shared = reduce(np.intersect1d, (fit.used.positions for fit in scored.values()))
    if not len(shared):
        raise DataError("No row of data is complete for every model. Fill in missing values.")
    fits = {name: _on_rows(fit, shared) for name, fit in scored.items()}

    rows = fits[members[0].name].used
    if isinstance(groups, str) and groups in column_names(rows.frame):
        dependence = Dependence((rows.column(groups, "groups"),))
    else:
        coarsest = min(fits.values(), key=lambda fit: fit.dependence.units)
        dependence = coarsest.dependence
    blocks = dependence.blocks or [np.arange(len(shared))]
    return Accuracy(
        fits=fits,
        trained={member.name: like_for_like(member) for member in members},
        metrics=metrics,
        blocks=[jackknife_blocks(codes) for codes in blocks],
        can_judge=dependence.units >= thresholds.FEWEST_CLUSTERS,
    )
