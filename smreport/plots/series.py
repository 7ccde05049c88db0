"""Plots of the one-step residuals of a time series."""

from typing import Any

import numpy as np
from scipy import special

from smreport.diagnostics.serial import autocorrelations
from smreport.metrics.metric import extra
from smreport.model.capabilities import Series
from smreport.numerics.arrays import floats
from smreport.plots.canvas import INK, SHADE, horizontal_line, label_axes
from smreport.plots.scatter import points
from smreport.plots.subject import Plot, Subject


def _over_time(axes: Any, subject: Subject) -> None:
    points(axes, floats(subject.fit.used.positions + 1), subject.normal_scores)
    horizontal_line(axes)
    label_axes(axes, "Period", subject.residual_name)


def _correlogram(axes: Any, subject: Subject) -> None:
    """Draw the autocorrelations for 10 log₁₀ n lags, as R's acf does, or two seasons if more."""
    n = len(subject.normal_scores)
    season = extra(subject.fit, Series).season
    lags = min(max(round(10 * np.log10(n)), 2 * season), n - 1)
    white_noise_limit = special.ndtri(0.975) / np.sqrt(n)
    axes.axhspan(-white_noise_limit, white_noise_limit, color=SHADE, linewidth=0)
    correlations = autocorrelations(subject.fit, subject.residuals, lags)
    axes.vlines(np.arange(1, lags + 1), 0, correlations, color=INK, linewidth=1.3)
    axes.use_sticky_edges = False
    horizontal_line(axes)
    label_axes(axes, "Lag", "Autocorrelation")


OVER_TIME = Plot("Residuals over time", lambda _: "One-step residuals in time order.", _over_time)
CORRELOGRAM = Plot(
    "Autocorrelation",
    lambda _: "Their autocorrelations, with a pointwise 95% band for white noise.",
    _correlogram,
)
