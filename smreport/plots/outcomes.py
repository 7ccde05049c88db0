"""Plots of a model's predictions against what happened."""

from typing import Any

import numpy as np

from smreport.numerics.arrays import weighted
from smreport.plots.accuracy import calibration
from smreport.plots.canvas import (
    ACCENT,
    GUIDE,
    INK,
    guide,
    label_axes,
    points,
    smoother,
)
from smreport.plots.subject import Plot, Subject


def _observed(axes: Any, subject: Subject) -> None:
    p = subject.fit.required_predictions
    points(axes, p.predicted, p.observed)
    guide(axes, slope=1, through=float(p.predicted.mean()))
    if p.is_binary:
        smoother(axes, p.predicted, p.observed)
    else:
        subject.annotate(axes, r="pearson_r", ρ="spearman_rho")
    label_axes(axes, "Predicted", subject.response)


def _calibration(axes: Any, subject: Subject) -> None:
    calibration(axes, subject.fit.required_predictions)


def _roc(axes: Any, subject: Subject) -> None:
    p = subject.fit.required_predictions
    rates = []
    for outcome in (1 - p.observed, p.observed):
        passed = np.cumsum(p.predicted_ties.totals(weighted(outcome, p.weights))[::-1])
        thinned = passed[np.unique(np.linspace(0, len(passed) - 1, 1000).astype(np.intp))]
        rates.append(np.append(0, thinned / passed[-1]))
    axes.plot(*rates, color=INK, linewidth=1.3)
    guide(axes, slope=1)
    subject.annotate(axes, AUC="auc")
    label_axes(axes, "1 − specificity", "Sensitivity")


def _rootogram(axes: Any, subject: Subject) -> None:
    p = subject.fit.required_predictions
    top = float(np.quantile(p.observed[:: len(p.observed) // 20_000 + 1], 0.99)) + 1
    step = np.ceil(top / 30)
    edges = np.arange(0, top + step, step) - 0.5
    observed = np.histogram(p.observed, edges, weights=p.frequency)[0]
    expected = np.sqrt(np.diff(subject.residuals.expected_below(edges)).clip(0))
    middles = edges[:-1] + step / 2
    axes.bar(
        middles, np.sqrt(observed), 0.85 * step, expected - np.sqrt(observed), color=INK, alpha=0.45
    )
    axes.use_sticky_edges = False
    axes.plot(middles, expected, "o-", color=ACCENT, linewidth=1.1, markersize=2.5)
    axes.axhline(0, color=GUIDE, linewidth=0.7)
    label_axes(axes, subject.response, "√frequency")


OBSERVED = Plot(
    "Observed against predicted",
    lambda s: (
        "Observed against predicted values, with the identity line"
        + (" and a smoother." if s.is_smoothed and s.fit.required_predictions.is_binary else ".")
    ),
    _observed,
)
CALIBRATION = Plot(
    "Calibration",
    lambda _: "Observed risk in groups of predicted risk, with 95% intervals.",
    _calibration,
)
ROC = Plot("ROC curve", lambda _: "The ROC curve.", _roc)
ROOTOGRAM = Plot(
    "Rootogram",
    lambda _: "Observed counts hanging from the expected ones; under the model, bars end at zero.",
    _rootogram,
)
