"""Plots of how much each row moves the estimates."""

from typing import Any

import numpy as np

from smreport.model import thresholds
from smreport.model.residuals import Leverages
from smreport.numerics.arrays import Array
from smreport.plots.canvas import ACCENT, FONT_SIZE, GUIDE, horizontal_line, label_axes
from smreport.plots.lettering import fonts, literal
from smreport.plots.scatter import points
from smreport.plots.subject import Plot, Subject

_LONGEST_LABEL = 28  # characters
# As shares of the panel.
_LABEL_HEIGHT = 0.08
_LABEL_WIDTH = 0.6
_NUDGE = 0.02

_CONTOUR = {"color": ACCENT, "linewidth": 0.9, "linestyle": ":"}
_LEADER = {"arrowstyle": "-", "linewidth": 0.4, "color": GUIDE}


def _free_height(across: float, up: float, taken: list[tuple[float, float]]) -> float:
    """Move a label up or down, towards the middle, until it is clear of those already placed."""
    neighbours = [y for x, y in taken if abs(across - x) < _LABEL_WIDTH]
    step = _NUDGE if up < 0.5 else -_NUDGE
    height = up
    while any(abs(height - y) < _LABEL_HEIGHT for y in neighbours):
        height += step
    return height


def _label_rows(axes: Any, subject: Subject, x: Array, y: Array) -> None:
    """Label the rows that the checks name. A label that has to move gets a line to its point."""
    positions = {row: axes.transLimits.transform((x[row], y[row])) for row in subject.named_rows}
    outermost_first = sorted(positions, key=lambda row: -abs(positions[row][1] - 0.5))
    taken: list[tuple[float, float]] = []
    for row in outermost_first:
        across, up = positions[row]
        height = _free_height(across, up, taken)
        taken.append((across, height))
        is_moved = height != up
        is_on_right = across > 0.5
        gap = 0.06 if is_moved else 0.02
        name = subject.fit.used.name(row)[:_LONGEST_LABEL]
        axes.annotate(
            literal(name),
            (x[row], y[row]),
            (across - gap if is_on_right else across + gap, height),
            textcoords="axes fraction",
            arrowprops=_LEADER if is_moved else None,
            ha="right" if is_on_right else "left",
            va="center",
            size=FONT_SIZE - 1,
            color="black",
            family=fonts(name),
        )


def _residual_at_unit_distance(leverage: Any, rank: int) -> Any:
    """Solve Cook's distance, r² h / (rank (1 − h)) = 1, for the standardised residual r."""
    return np.sqrt(rank * (1 - leverage) / leverage)


def _draw_contour(axes: Any, leverages: Leverages, cooks_distance: Array) -> None:
    """Draw where Cook's distance is 1, widening the view to show it by the most influential row."""
    leverage, standardized, rank = leverages
    worst = np.nanargmax(cooks_distance)
    on_contour = np.copysign(_residual_at_unit_distance(leverage[worst], rank), standardized[worst])
    axes.update_datalim([(leverage[worst], on_contour)])
    axes.autoscale_view()

    x_limits, y_limits = axes.get_xlim(), axes.get_ylim()
    grid = np.linspace(max(x_limits[0], 1e-9), min(x_limits[1], 1), 100)
    contour = _residual_at_unit_distance(grid, rank)
    axes.plot(grid, contour, **_CONTOUR)
    axes.plot(grid, -contour, **_CONTOUR)
    axes.set(xlim=x_limits, ylim=y_limits)


def _residuals_against_leverage(axes: Any, subject: Subject) -> None:
    leverages = subject.residuals.leverages()
    assert leverages
    standardized = np.nan_to_num(leverages.standardized)
    points(axes, leverages.leverage, standardized)
    horizontal_line(axes)
    if subject.shows_contour:
        _draw_contour(axes, leverages, subject.cooks_distance)
    axes.autoscale_view()
    _label_rows(axes, subject, leverages.leverage, standardized)
    label_axes(axes, "Leverage", "Standardised residual")


def _cooks_distances(axes: Any, subject: Subject) -> None:
    distance = np.nan_to_num(subject.cooks_distance, posinf=0)
    order = np.arange(1.0, len(distance) + 1)
    points(axes, order, distance)
    if subject.shows_contour:
        axes.axhline(thresholds.COOKS_DISTANCE, **_CONTOUR)
    axes.autoscale_view()
    _label_rows(axes, subject, order, distance)
    label_axes(axes, "Order in the data", "Cook's distance")


def _caption(opening: str, subject: Subject) -> str:
    if subject.shows_contour:
        return f"{opening}; a dotted line marks a Cook's distance of 1."
    return f"{opening}."


LEVERAGE = Plot(
    "Influence",
    lambda subject: _caption("Residuals against leverage", subject),
    _residuals_against_leverage,
)
DISTANCES = Plot(
    "Influence", lambda subject: _caption("Each row's influence", subject), _cooks_distances
)
