"""Plots of how a Cox model's coefficients change over time."""

from functools import partial
from typing import Any

import numpy as np

from smreport.model.residuals import SlopesOverTime
from smreport.plots.canvas import horizontal_line, label_axes
from smreport.plots.scatter import points, smoother
from smreport.plots.subject import Plot, Subject

MOST_COEFFICIENTS = 4


def _draw(over_time: SlopesOverTime, column: int, axes: Any, subject: Subject) -> None:
    """Plot one coefficient's scaled Schoenfeld residuals (Grambsch and Therneau, 1994)."""
    scaled = over_time.slopes[:, column]
    points(axes, over_time.times, scaled)
    horizontal_line(axes, over_time.estimates[column])
    smoother(axes, over_time.times, scaled)
    label_axes(axes, subject.response, subject.terms[column])


def _caption(column: int, subject: Subject) -> str:
    return (
        f"Scaled Schoenfeld residuals of {subject.terms[column]} over time, about its log hazard "
        "ratio (dashed)."
    )


def schoenfeld(over_time: SlopesOverTime) -> dict[str, Plot]:
    """Return plots for the coefficients whose residuals correlate most with Kaplan–Meier time."""
    scaled = over_time.slopes
    survival = over_time.survival
    trend = np.abs((survival - survival.mean()) @ scaled) / scaled.std(axis=0)
    columns = np.argsort(-trend)[:MOST_COEFFICIENTS].tolist()
    plots = {}
    for number, column in enumerate(columns, 1):
        name = "schoenfeld" if number == 1 else f"schoenfeld_{number}"
        plots[name] = Plot(
            "Log hazard ratio over time",
            partial(_caption, column),
            partial(_draw, over_time, column),
        )
    return plots
