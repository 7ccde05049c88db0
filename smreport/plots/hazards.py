"""Plots of how a Cox model's coefficients change over time."""

from functools import partial
from typing import Any

import numpy as np

from smreport.plots.canvas import guide, label_axes, points, smoother
from smreport.plots.subject import Plot, Subject
from smreport.residuals.cox import CoxResiduals

MOST_SLOPES = 4


def _slope(place: int, axes: Any, subject: Subject) -> None:
    own = subject.residuals
    assert isinstance(own, CoxResiduals)
    times, slopes = own.sets.time[own.sets.events], own.slopes_in_time[:, place]
    points(axes, times, slopes)
    guide(axes, through=own.params[place])
    smoother(axes, times, slopes)
    label_axes(axes, subject.response, subject.terms[place])


def _caption(place: int, subject: Subject) -> str:
    return (
        f"Scaled Schoenfeld residuals of {subject.terms[place]} over time, about its log hazard "
        "ratio (dashed)."
    )


def schoenfeld(residuals: CoxResiduals) -> dict[str, Plot]:
    """For the slopes with the clearest trends."""
    slopes, trend = residuals.slopes_in_time, residuals.sets.survival_before()
    clarity = np.abs((trend - trend.mean()) @ slopes) / slopes.std(axis=0)
    return {
        "schoenfeld" + f"_{number}" * (number > 1): Plot(
            "Log hazard ratio over time", partial(_caption, place), partial(_slope, place)
        )
        for number, place in enumerate(np.argsort(-clarity)[:MOST_SLOPES].tolist(), 1)
    }
