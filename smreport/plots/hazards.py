"""Plots of how a Cox model's coefficients change over time."""

from functools import partial
from typing import Any

import numpy as np

from smreport.model.residuals import SlopesOverTime
from smreport.plots.canvas import guide, label_axes, points, smoother
from smreport.plots.subject import Plot, Subject

MOST_SLOPES = 4


def _slope(over_time: SlopesOverTime, place: int, axes: Any, subject: Subject) -> None:
    times, slopes = over_time.times, over_time.slopes[:, place]
    points(axes, times, slopes)
    guide(axes, through=over_time.estimates[place])
    smoother(axes, times, slopes)
    label_axes(axes, subject.response, subject.terms[place])


def _caption(place: int, subject: Subject) -> str:
    return (
        f"Scaled Schoenfeld residuals of {subject.terms[place]} over time, about its log hazard "
        "ratio (dashed)."
    )


def schoenfeld(over_time: SlopesOverTime) -> dict[str, Plot]:
    """For the slopes with the clearest trends."""
    slopes, trend = over_time.slopes, over_time.survival
    clarity = np.abs((trend - trend.mean()) @ slopes) / slopes.std(axis=0)
    return {
        "schoenfeld" + f"_{number}" * (number > 1): Plot(
            "Log hazard ratio over time",
            partial(_caption, place),
            partial(_slope, over_time, place),
        )
        for number, place in enumerate(np.argsort(-clarity)[:MOST_SLOPES].tolist(), 1)
    }
