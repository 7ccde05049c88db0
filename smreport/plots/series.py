"""Plots of the one-step residuals of a time series."""

from typing import Any

import numpy as np
from scipy import special

from smreport.diagnostics.serial import autocorrelations
from smreport.metrics.metric import extra
from smreport.model.capabilities import Series
from smreport.numerics.arrays import floats
from smreport.plots.canvas import INK, SHADE, guide, label_axes, points
from smreport.plots.subject import Plot, Subject


def _over_time(axes: Any, subject: Subject) -> None:
    points(axes, floats(subject.fit.used.positions + 1), subject.scores)
    guide(axes)
    label_axes(axes, "Period", subject.kind)


def _correlogram(axes: Any, subject: Subject) -> None:
    n, season = len(subject.scores), extra(subject.fit, Series).season
    lags = min(max(round(10 * np.log10(n)), 2 * season), n - 1)
    limit = special.ndtri(0.975) / np.sqrt(n)
    axes.axhspan(-limit, limit, color=SHADE, linewidth=0)
    found = autocorrelations(subject.fit, subject.residuals, lags)
    axes.vlines(np.arange(1, lags + 1), 0, found, color=INK, linewidth=1.3)
    axes.use_sticky_edges = False
    guide(axes)
    label_axes(axes, "Lag", "Autocorrelation")


OVER_TIME = Plot("Residuals over time", lambda _: "One-step residuals in time order.", _over_time)
CORRELOGRAM = Plot(
    "Autocorrelation",
    lambda _: "Their autocorrelations, with a pointwise 95% band for white noise.",
    _correlogram,
)
