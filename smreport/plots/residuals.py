"""Plots of a model's residuals and random effects."""

from typing import Any

import numpy as np
from scipy import special

from smreport.numerics.arrays import Array
from smreport.plots.canvas import (
    ACCENT,
    INK,
    SHADE,
    guide,
    label_axes,
    points,
    smoother,
)
from smreport.plots.subject import Plot, Subject


def _residuals(axes: Any, subject: Subject) -> None:
    fitted, name = subject.fitted
    points(axes, fitted, subject.scores)
    guide(axes)
    smoother(axes, fitted, subject.scores)
    label_axes(axes, name, subject.kind)


def _scale_location(axes: Any, subject: Subject) -> None:
    (fitted, name), sizes = subject.fitted, np.sqrt(np.abs(subject.scores))
    points(axes, fitted, sizes)
    smoother(axes, fitted, sizes)
    label_axes(axes, name, f"√|{subject.kind.lower()}|")


def _qq(axes: Any, values: Array, name: str) -> None:
    scores = np.sort(values[np.isfinite(values)])
    n = len(scores)
    ranks = np.arange(n)
    if n > 1000:  # evenly along the axis, which keeps every point of the tails
        ranks = np.unique(
            (special.ndtr(np.linspace(-6, 6, 1500)) * n).astype(np.intp).clip(0, n - 1)
        )
    expected = special.ndtri((ranks + 0.5) / max(n, 1))
    band = (
        special.ndtri(special.betaincinv(ranks + 1, n - ranks, tail)) for tail in (0.025, 0.975)
    )
    axes.fill_between(expected, *band, color=SHADE, linewidth=0)
    points(axes, expected, scores[ranks])
    guide(axes, slope=1)
    label_axes(axes, "Normal quantile", name)


def _random_effects(axes: Any, subject: Subject) -> None:
    effects = np.concatenate([[], *subject.residuals.random_effects().values()])
    _qq(axes, effects, "Standardised random effect")


def _histogram(axes: Any, subject: Subject) -> None:
    scores = subject.scores[np.isfinite(subject.scores)]
    heights, edges = np.histogram(scores, int(np.clip(1.5 * np.sqrt(len(scores)), 5, 50)))
    axes.stairs(heights, edges, fill=True, color=INK, alpha=0.45)
    grid = np.linspace(min(edges[0], -3), max(edges[-1], 3), 200)
    normal = len(scores) * (edges[1] - edges[0]) * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    axes.plot(grid, normal, color=ACCENT, linewidth=1.3)
    label_axes(axes, subject.kind, "Rows")


RESIDUALS = Plot(
    "Residuals against fitted",
    lambda s: f"{s.kind}s against the {s.fitted[1].lower()}{s.smoothed}",
    _residuals,
)
QQ = Plot(
    "Normal Q–Q",
    lambda _: "Their normal Q–Q plot, with a pointwise 95% band.",
    lambda axes, s: _qq(axes, s.scores, s.kind),
)
SCALE_LOCATION = Plot(
    "Scale–location",
    lambda s: f"Their size against the {s.fitted[1].lower()}{s.smoothed}",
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
    _random_effects,
)
