"""Plots of a model's residuals and random effects."""

from typing import Any

import numpy as np
from scipy import special

from smreport.numerics.arrays import Array
from smreport.plots.canvas import ACCENT, INK, SHADE, horizontal_line, identity_line, label_axes
from smreport.plots.scatter import points, smoother
from smreport.plots.subject import Plot, Subject

_MOST_QUANTILES = 1000  # beyond this, a Q–Q plot is thinned


def _against_fitted(axes: Any, subject: Subject) -> None:
    fitted, fitted_name = subject.fitted
    points(axes, fitted, subject.normal_scores)
    horizontal_line(axes)
    smoother(axes, fitted, subject.normal_scores)
    label_axes(axes, fitted_name, subject.residual_name)


def _scale_location(axes: Any, subject: Subject) -> None:
    fitted, fitted_name = subject.fitted
    sizes = np.sqrt(np.abs(subject.normal_scores))
    points(axes, fitted, sizes)
    smoother(axes, fitted, sizes)
    label_axes(axes, fitted_name, f"√|{subject.residual_name.lower()}|")


def _against_fitted_caption(opening: str, subject: Subject) -> str:
    _, fitted_name = subject.fitted
    caption = f"{opening} against the {fitted_name.lower()}"
    if subject.is_smoothed:
        return f"{caption}, with a smoother."
    return f"{caption}."


def _ranks_to_draw(n: int) -> Any:
    """Return every rank from 0, or for many, ranks spaced evenly along the normal axis.

    That spacing keeps every point of the tails.
    """
    if n <= _MOST_QUANTILES:
        return np.arange(n)
    shares = special.ndtr(np.linspace(-6, 6, 1500))
    return np.unique((shares * n).astype(np.intp).clip(0, n - 1))


def _normal_qq(axes: Any, values: Array, name: str) -> None:
    """Draw a normal Q–Q plot with a pointwise 95% band.

    The ith of n uniform order statistics is Beta(i, n + 1 − i), which gives the band.
    """
    ordered = np.sort(values[np.isfinite(values)])
    n = len(ordered)
    ranks = _ranks_to_draw(n)
    expected = special.ndtri((ranks + 0.5) / max(n, 1))
    lower = special.ndtri(special.betaincinv(ranks + 1, n - ranks, 0.025))
    upper = special.ndtri(special.betaincinv(ranks + 1, n - ranks, 0.975))
    axes.fill_between(expected, lower, upper, color=SHADE, linewidth=0)
    points(axes, expected, ordered[ranks])
    identity_line(axes)
    label_axes(axes, "Normal quantile", name)


def _residual_qq(axes: Any, subject: Subject) -> None:
    _normal_qq(axes, subject.normal_scores, subject.residual_name)


def _random_effect_qq(axes: Any, subject: Subject) -> None:
    effects = np.concatenate(list(subject.residuals.random_effects().values()))
    _normal_qq(axes, effects, "Standardised random effect")


def _histogram(axes: Any, subject: Subject) -> None:
    scores = subject.normal_scores[np.isfinite(subject.normal_scores)]
    bins = int(np.clip(1.5 * np.sqrt(len(scores)), 5, 50))
    heights, edges = np.histogram(scores, bins)
    axes.stairs(heights, edges, fill=True, color=INK, alpha=0.45)
    grid = np.linspace(min(edges[0], -3), max(edges[-1], 3), 200)
    normal_density = np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    bin_width = edges[1] - edges[0]
    axes.plot(grid, len(scores) * bin_width * normal_density, color=ACCENT, linewidth=1.3)
    label_axes(axes, subject.residual_name, "Rows")


RESIDUALS = Plot(
    "Residuals against fitted",
    lambda subject: _against_fitted_caption(f"{subject.residual_name}s", subject),
    _against_fitted,
)
QQ = Plot("Normal Q–Q", lambda _: "Their normal Q–Q plot, with a pointwise 95% band.", _residual_qq)
SCALE_LOCATION = Plot(
    "Scale–location",
    lambda subject: _against_fitted_caption("Their size", subject),
    _scale_location,
)
HISTOGRAM = Plot(
    "Distribution of residuals",
    lambda _: "The residuals' distribution, with the normal curve.",
    _histogram,
)
RANDOM_EFFECTS = Plot(
    "Random effects",
    lambda _: "A normal Q–Q plot of the predicted random effects, each over its own SD.",
    _random_effect_qq,
)
