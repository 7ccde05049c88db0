"""Plots of a model's predictions against what happened."""

from typing import Any

import numpy as np

from smreport.metrics import METRICS
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, weighted
from smreport.plots.accuracy import calibration, observed_against_predicted
from smreport.plots.canvas import ACCENT, FONT_SIZE, GUIDE, INK, identity_line, label_axes
from smreport.plots.scatter import smoother
from smreport.plots.subject import Plot, Subject

_MOST_BARS = 30
# Large samples are thinned to these sizes, which the eye cannot tell from the whole.
_ROC_POINTS = 1000
_ROWS_FOR_QUANTILE = 20_000


def _write_metrics(axes: Any, fit: Fit, keys: dict[str, str]) -> None:
    """Write metrics in the panel's lower right corner. `keys` maps a symbol to its metric."""
    lines = []
    for symbol, key in keys.items():
        value = METRICS[key].compute(fit)[0]
        if np.isfinite(value):
            lines.append(f"{symbol} = {value:.3f}".replace("-", "−"))
    text = "\n".join(lines)
    axes.text(0.97, 0.04, text, transform=axes.transAxes, ha="right", size=FONT_SIZE, color="black")


def _observed(axes: Any, subject: Subject) -> None:
    predictions = subject.fit.required_predictions
    observed_against_predicted(axes, predictions, subject.response)
    if predictions.is_binary:
        smoother(axes, predictions.predicted, predictions.observed)
    elif not subject.fit.specification.is_rate:
        _write_metrics(axes, subject.fit, {"r": "pearson_r", "ρ": "spearman_rho"})


def _observed_caption(subject: Subject) -> str:
    caption = "Observed against predicted values, with the identity line"
    if subject.is_smoothed and subject.fit.required_predictions.is_binary:
        return f"{caption} and a smoother."
    return f"{caption}."


def _calibration(axes: Any, subject: Subject) -> None:
    calibration(axes, subject.fit.required_predictions)


def _share_above_cutoffs(predictions: Predictions, outcome: Array) -> Array:
    """Return the share of an outcome's total at or above each cut-off, from the highest down."""
    totals = predictions.predicted_ties.totals(weighted(outcome, predictions.weights))
    above = np.cumsum(totals[::-1])
    shown = np.unique(np.linspace(0, len(above) - 1, _ROC_POINTS).astype(np.intp))
    return np.append(0, above[shown] / above[-1])


def _roc(axes: Any, subject: Subject) -> None:
    predictions = subject.fit.required_predictions
    false_positive_rate = _share_above_cutoffs(predictions, 1 - predictions.observed)
    sensitivity = _share_above_cutoffs(predictions, predictions.observed)
    axes.plot(false_positive_rate, sensitivity, color=INK, linewidth=1.3)
    identity_line(axes)
    _write_metrics(axes, subject.fit, {"AUC": "auc"})
    label_axes(axes, "1 − specificity", "Sensitivity")


def _rootogram(axes: Any, subject: Subject) -> None:
    """Draw a hanging rootogram (Kleiber and Zeileis, 2016) of all but the top 1% of counts."""
    predictions = subject.fit.required_predictions
    counts = predictions.observed
    stride = len(counts) // _ROWS_FOR_QUANTILE + 1
    top = float(np.quantile(counts[::stride], 0.99)) + 1
    step = np.ceil(top / _MOST_BARS)
    edges = np.arange(0, top + step, step) - 0.5
    middles = edges[:-1] + step / 2
    root_observed = np.sqrt(np.histogram(counts, edges, weights=predictions.frequency)[0])
    root_expected = np.sqrt(np.diff(subject.residuals.expected_below(edges)).clip(0))
    axes.bar(
        middles,
        root_observed,
        width=0.85 * step,
        bottom=root_expected - root_observed,
        color=INK,
        alpha=0.45,
    )
    axes.use_sticky_edges = False
    axes.plot(middles, root_expected, "o-", color=ACCENT, linewidth=1.1, markersize=2.5)
    axes.axhline(0, color=GUIDE, linewidth=0.7)
    label_axes(axes, subject.response, "√frequency")


OBSERVED = Plot("Observed against predicted", _observed_caption, _observed)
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
