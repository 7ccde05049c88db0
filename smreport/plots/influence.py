"""Plots of how much each row moves the estimates."""

from typing import Any

import numpy as np

from smreport.model import thresholds
from smreport.numerics.arrays import Array
from smreport.plots.canvas import (
    ACCENT,
    GUIDE,
    SMALL,
    guide,
    label_axes,
    points,
)
from smreport.plots.lettering import fonts, literal
from smreport.plots.subject import Plot, Subject


def _label_rows(axes: Any, subject: Subject, x: Array, y: Array) -> None:
    """Labels that would collide are moved apart, towards the middle, with a line to the point."""
    spots = {row: axes.transLimits.transform((x[row], y[row])) for row in subject.named}
    placed: list[tuple[float, float]] = []
    for row in sorted(spots, key=lambda row: -abs(spots[row][1] - 0.5)):
        across, up = spots[row]
        height, side, name = up, -1 if across > 0.5 else 1, subject.fit.used.name(row)[:28]
        while any(abs(height - v) < 0.08 and abs(across - h) < 0.6 for h, v in placed):
            height += 0.02 if up < 0.5 else -0.02
        placed.append((across, height))
        axes.annotate(
            literal(name),
            (x[row], y[row]),
            (across + side * (0.02 if height == up else 0.06), height),
            textcoords="axes fraction",
            arrowprops=None
            if height == up
            else {"arrowstyle": "-", "linewidth": 0.4, "color": GUIDE},
            ha="right" if side < 0 else "left",
            va="center",
            size=SMALL - 1,
            color="black",
            family=fonts(name),
        )


def _influence(axes: Any, subject: Subject) -> None:
    leverages = subject.residuals.leverages()
    assert leverages
    leverage, standardized, rank = leverages
    residuals = np.nan_to_num(standardized)
    points(axes, leverage, residuals)
    guide(axes)
    if subject.shows_contour:
        worst = np.nanargmax(subject.cooks_distance)
        reach = np.copysign(np.sqrt(rank * (1 / leverage[worst] - 1)), residuals[worst])
        axes.update_datalim([(leverage[worst], reach)])
        axes.autoscale_view()
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        grid = np.linspace(max(limits["xlim"][0], 1e-9), min(limits["xlim"][1], 1), 100)
        for sign in (1, -1):
            contour = sign * np.sqrt(rank * (1 - grid) / grid)
            axes.plot(grid, contour, color=ACCENT, linewidth=0.9, linestyle=":")
        axes.set(**limits)
    axes.autoscale_view()
    _label_rows(axes, subject, leverage, residuals)
    label_axes(axes, "Leverage", "Standardised residual")


def _distances(axes: Any, subject: Subject) -> None:
    distance = np.nan_to_num(subject.cooks_distance, posinf=0)
    order = np.arange(1.0, len(distance) + 1)
    points(axes, order, distance)
    if subject.shows_contour:
        axes.axhline(thresholds.COOKS_DISTANCE, color=ACCENT, linewidth=0.9, linestyle=":")
    axes.autoscale_view()
    _label_rows(axes, subject, order, distance)
    label_axes(axes, "Order in the data", "Cook's distance")


def _ending(subject: Subject) -> str:
    return "; a dotted line marks a Cook's distance of 1." if subject.shows_contour else "."


LEVERAGE = Plot("Influence", lambda s: f"Residuals against leverage{_ending(s)}", _influence)
DISTANCES = Plot("Influence", lambda s: f"Each row's influence{_ending(s)}", _distances)
