"""Chooses the diagnostic plots that suit a model, and lays them out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from smreport.errors import unknown
from smreport.model.capabilities import Series
from smreport.plots import hazards, influence, outcomes, residuals, series
from smreport.plots.canvas import (
    SMALL,
    new_figure,
)
from smreport.plots.subject import Plot, Subject

# In inches. Margins are fixed, because a layout engine would double the time.
PANEL, GAP, TOP, BOTTOM = 1.64, 0.69, 0.28, 0.42


def _last(subject: Subject) -> dict[str, Plot]:
    if subject.residuals.random_effects():
        return {"random_effects": residuals.RANDOM_EFFECTS}
    if subject.fit.outcome == "count" and subject.residuals.has_counts:
        return {"rootogram": outcomes.ROOTOGRAM}
    return {"histogram": residuals.HISTOGRAM}


def suitable(subject: Subject) -> dict[str, Plot]:
    own, errors = subject.residuals, {"residuals": residuals.RESIDUALS, "qq": residuals.QQ}
    drawn = influence.LEVERAGE if own.leverages() else influence.DISTANCES
    rows = {"influence": drawn} if own.influence() else {}
    if over_time := own.slopes_over_time():
        return {"residuals": residuals.RESIDUALS, **rows, **hazards.schoenfeld(over_time)}
    if subject.fit.find(Series):
        return {"series": series.OVER_TIME, "autocorrelation": series.CORRELOGRAM, **errors}
    if subject.fit.outcome == "categorical":
        return {"calibration": outcomes.CALIBRATION, **errors, **rows}
    if subject.fit.required_predictions.is_binary:
        risks = {"calibration": outcomes.CALIBRATION, "roc": outcomes.ROC}
        return {"observed": outcomes.OBSERVED, **errors, **risks, **rows}
    spread = {"scale_location": residuals.SCALE_LOCATION}
    return {"observed": outcomes.OBSERVED, **errors, **spread, **rows, **_last(subject)}


def _fill(grid: Sequence[Any], plots: Iterable[Plot], subject: Subject) -> None:
    with np.errstate(all="ignore"):
        for letter, axes, plot in zip("abcdef", grid, plots, strict=False):
            plot.draw(axes, subject)
            axes.locator_params(nbins=5)
            axes.ticklabel_format(useOffset=False)
            axes.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the title
            title = f"({letter}) {plot.title}" if len(grid) > 1 else plot.title
            axes.set_title(title, loc="left", size=SMALL + 0.5, color="black", y=1.02)


def draw_all(subject: Subject) -> Any:
    """Draw every plot that suits the model, two to a row."""
    plots = suitable(subject).values()
    down = -(-len(plots) // 2)
    height = down * (PANEL + GAP) - GAP + TOP + BOTTOM
    figure = new_figure(6.5, height)
    margins = {"left": 0.1, "right": 0.98, "bottom": BOTTOM / height, "top": 1 - TOP / height}
    grid = figure.add_gridspec(down, 2, wspace=0.3, hspace=GAP / PANEL, **margins)
    _fill([figure.add_subplot(grid[at]) for at in range(len(plots))], plots, subject)
    return figure


def draw_one(subject: Subject, kind: str) -> Any:
    others = {"scale_location": residuals.SCALE_LOCATION, "histogram": residuals.HISTOGRAM}
    if kind not in (known := suitable(subject) | others):
        raise unknown("plot for this model", kind, known)
    figure = new_figure(3.6, 3.0, layout="constrained")
    _fill([figure.subplots()], [known[kind]], subject)
    return figure


picture = draw_all
