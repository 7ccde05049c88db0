"""Predictions against what happened, for rows that the models had not seen."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from smreport.diagnostics.discrete import risk_groups
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats
from smreport.plots.canvas import INK, PAGE_WIDTH, identity_line, label_axes, new_figure, set_title
from smreport.plots.scatter import points

MOST_MODELS = 6
_MOST_IN_A_ROW = 3
_LARGEST_PANEL = 3.2  # inches


def _clopper_pearson(events: Array, trials: Array) -> tuple[Array, Array]:
    """Return the exact 95% limits of a proportion (Clopper and Pearson, 1934)."""
    lower = special.betaincinv(events, trials - events + 1, 0.025)
    upper = special.betaincinv(events + 1, trials - events, 0.975)
    return np.nan_to_num(lower, nan=0), np.nan_to_num(upper, nan=1)


def _one_against_rest(observed: Array, probabilities: Array) -> Predictions:
    """Pool a categorical outcome into a binary one, with a row for each row and category."""
    happened = observed[:, None] == np.arange(probabilities.shape[1])
    return Predictions(floats(happened).ravel(), probabilities.ravel(), "binary")


def calibration(axes: Any, predictions: Predictions) -> None:
    """Plot the observed risk, with its interval, in groups of predicted risk."""
    if predictions.outcome == "categorical" and predictions.probabilities is not None:
        predictions = _one_against_rest(predictions.observed, predictions.probabilities)
    trials, observed, predicted = risk_groups(predictions)
    if predictions.unseen:  # repeated cross-validation tests the same rows again, not more rows
        trials = trials * (predictions.unseen / predictions.count)
    lower, upper = _clopper_pearson(trials * observed, trials)
    axes.vlines(predicted, lower, upper, color=INK, linewidth=0.8)
    points(axes, predicted, observed)
    identity_line(axes, through=float(predicted.mean()))
    label_axes(axes, "Predicted risk", "Observed risk")


def observed_against_predicted(axes: Any, predictions: Predictions, response: str) -> None:
    """Plot each row's outcome against its prediction, with the identity line."""
    points(axes, predictions.predicted, predictions.observed)
    identity_line(axes, through=float(predictions.predicted.mean()))
    label_axes(axes, "Predicted", response)


def shows_risks(fit: Fit) -> bool:
    """Say whether a fit's predictions get a calibration plot in place of a scatter plot."""
    return fit.predicts_risks or fit.outcome == "categorical"


def _square_panels(count: int) -> tuple[Any, Any]:
    """Return a figure and its panels, in one row or two, all on the same axes."""
    rows = math.ceil(count / _MOST_IN_A_ROW)
    columns = math.ceil(count / rows)
    side = min(_LARGEST_PANEL, PAGE_WIDTH / columns)
    width = side * columns
    if columns == 1:
        width += 0.3  # for the axis's label
    figure = new_figure(width, side * rows, layout="constrained")
    return figure, figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()


def draw(samples: Mapping[str, Predictions], response: str, of_risks: list[str]) -> Any:
    """Return a panel for each of the first few models. Those `of_risks` show calibration."""
    names = list(samples)[:MOST_MODELS]
    figure, panels = _square_panels(len(names))
    for axes, name in zip(panels, names, strict=False):
        if name in of_risks:
            calibration(axes, samples[name])
        else:
            observed_against_predicted(axes, samples[name], response)
        axes.locator_params(nbins=5)
        if len(names) > 1:
            set_title(axes, name)
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    return figure
