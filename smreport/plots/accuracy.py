"""Predictions against what happened, for rows that the models had not seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from smreport.diagnostics.discrete import risk_groups
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import floats
from smreport.plots.canvas import INK, SMALL, guide, label_axes, new_figure, points
from smreport.plots.lettering import fonts, literal

MOST_MODELS = 6


def calibration(axes: Any, p: Predictions) -> None:
    if p.outcome == "categorical" and p.probabilities is not None:  # each outcome against the rest
        happened = p.observed[:, None] == np.arange(p.probabilities.shape[1])
        p = Predictions(floats(happened).ravel(), p.probabilities.ravel(), "binary")
    trials, observed, predicted = risk_groups(p)
    trials = trials * (p.unseen / p.count if p.unseen else 1)  # repeats test no more rows
    hits = trials * observed
    low = np.nan_to_num(special.betaincinv(hits, trials - hits + 1, 0.025), nan=0)
    high = np.nan_to_num(special.betaincinv(hits + 1, trials - hits, 0.975), nan=1)
    axes.vlines(predicted, low, high, color=INK, linewidth=0.8)
    points(axes, predicted, observed)
    guide(axes, slope=1, through=float(predicted.mean()))
    label_axes(axes, "Predicted risk", "Observed risk")


def shows_risks(p: Predictions) -> bool:
    return p.is_binary or p.outcome == "categorical"


def draw(samples: Mapping[str, Predictions], response: str) -> Any:
    """A panel for each of the first few models, on the same axes."""
    names = list(samples)[:MOST_MODELS]
    across = len(names) if len(names) != 4 and len(names) < 4 else (len(names) + 1) // 2
    down, side = -(-len(names) // across), min(3.2, 6.5 / across)
    figure = new_figure(side * across + 0.3 * (across == 1), side * down, layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, name in zip(grid, names, strict=False):
        p = samples[name]
        if shows_risks(p):
            calibration(axes, p)
        else:
            points(axes, p.predicted, p.observed)
            guide(axes, slope=1, through=float(p.predicted.mean()))
            label_axes(axes, "Predicted", response)
        axes.locator_params(nbins=5)
        if len(names) > 1:
            axes.set_title(
                literal(name), loc="left", size=SMALL + 0.5, color="black", family=fonts(name)
            )
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    return figure
