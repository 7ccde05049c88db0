"""Chooses the diagnostic plots that suit a model, and lays them out."""

import math
from string import ascii_lowercase
from typing import Any

import numpy as np

from smreport.errors import unknown
from smreport.model.capabilities import Series
from smreport.plots import hazards, influence, outcomes, residuals, series
from smreport.plots.canvas import PAGE_WIDTH, new_figure, set_title
from smreport.plots.subject import Plot, Subject

# In inches. Margins are fixed, because a layout engine would double the time.
_PANEL_HEIGHT = 1.64
_ROW_GAP = 0.69
_TOP_MARGIN = 0.28
_BOTTOM_MARGIN = 0.42


def _influence_plot(subject: Subject) -> dict[str, Plot]:
    """Choose the plot of influence, if the model has a measure of it."""
    if not subject.residuals.influence():
        return {}
    if subject.residuals.leverages():
        return {"influence": influence.LEVERAGE}
    return {"influence": influence.DISTANCES}


def _distribution_plot(subject: Subject) -> dict[str, Plot]:
    """Choose the plot that checks the distribution that the model assumes."""
    if subject.residuals.random_effects():
        return {"random_effects": residuals.RANDOM_EFFECTS}
    if subject.fit.outcome == "count" and subject.residuals.has_counts:
        return {"rootogram": outcomes.ROOTOGRAM}
    return {"histogram": residuals.HISTOGRAM}


def suitable(subject: Subject) -> dict[str, Plot]:
    """Return the plots that suit the model, in order, by the names that users ask for."""
    residual_plots = {"residuals": residuals.RESIDUALS, "qq": residuals.QQ}
    if over_time := subject.residuals.slopes_over_time():
        return {
            "residuals": residuals.RESIDUALS,
            **_influence_plot(subject),
            **hazards.schoenfeld(over_time),
        }
    if subject.fit.find(Series):
        return {"series": series.OVER_TIME, "autocorrelation": series.CORRELOGRAM, **residual_plots}
    if subject.fit.outcome == "categorical":
        return {"calibration": outcomes.CALIBRATION, **residual_plots, **_influence_plot(subject)}
    if subject.fit.predicts_risks:
        return {
            "observed": outcomes.OBSERVED,
            **residual_plots,
            "calibration": outcomes.CALIBRATION,
            "roc": outcomes.ROC,
            **_influence_plot(subject),
        }
    return {
        "observed": outcomes.OBSERVED,
        **residual_plots,
        "scale_location": residuals.SCALE_LOCATION,
        **_influence_plot(subject),
        **_distribution_plot(subject),
    }


def _draw_panel(axes: Any, plot: Plot, subject: Subject, title: str) -> None:
    with np.errstate(all="ignore"):
        plot.draw(axes, subject)
    axes.locator_params(nbins=5)
    axes.ticklabel_format(useOffset=False)
    axes.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the title
    set_title(axes, title, y=1.02)


def draw_all(subject: Subject) -> Any:
    """Return a figure of every plot that suits the model, lettered, two to a row."""
    plots = suitable(subject).values()
    rows = math.ceil(len(plots) / 2)
    height = rows * (_PANEL_HEIGHT + _ROW_GAP) - _ROW_GAP + _TOP_MARGIN + _BOTTOM_MARGIN
    figure = new_figure(PAGE_WIDTH, height)
    grid = figure.add_gridspec(
        rows,
        2,
        wspace=0.3,
        hspace=_ROW_GAP / _PANEL_HEIGHT,
        left=0.1,
        right=0.98,
        bottom=_BOTTOM_MARGIN / height,
        top=1 - _TOP_MARGIN / height,
    )
    for place, plot in enumerate(plots):
        title = f"({ascii_lowercase[place]}) {plot.title}"
        _draw_panel(figure.add_subplot(grid[place]), plot, subject, title)
    return figure


def draw_one(subject: Subject, kind: str) -> Any:
    """Return a figure of the plot with this name."""
    for_any_model = {"scale_location": residuals.SCALE_LOCATION, "histogram": residuals.HISTOGRAM}
    plots = suitable(subject) | for_any_model
    if kind not in plots:
        raise unknown("plot for this model", kind, plots)
    figure = new_figure(3.6, 3.0, layout="constrained")
    _draw_panel(figure.subplots(), plots[kind], subject, plots[kind].title)
    return figure
