"""Figures with a named row for each term or model: forest plots, Δ plots and maps of terms."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from smreport.model.thresholds import Bands
from smreport.numerics.arrays import Array, Mask
from smreport.plots.canvas import (
    COLOURS,
    FONT_SIZE,
    INK,
    MARKERS,
    PAGE_WIDTH,
    SHADE,
    label_axes,
    new_figure,
    ratio_axis,
    vertical_line,
)
from smreport.plots.lettering import fonts, literal

type Interval = tuple[float, float, float]  # estimate, lower, upper
type IntervalsByModel = Mapping[str, Sequence[Interval | None]]  # one for each term

_MISSING = (np.nan, np.nan, np.nan)
_TALLEST = 30  # inches
_LINEAR_UP_TO = 10  # a Δ axis is logarithmic beyond this


def _name_rows(axes: Any, names: Sequence[str]) -> None:
    """Label the rows, with the first at the top."""
    labels = [literal(name) for name in names]
    axes.set_yticks(range(len(names)), labels, family=fonts("".join(names)))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _draw_intervals(axes: Any, models: IntervalsByModel, names: Sequence[str]) -> None:
    """Draw each term's intervals side by side. A model's look follows its place in `names`."""
    looks = dict(zip(names, zip(cycle(MARKERS), cycle(COLOURS)), strict=False))
    for place, (name, intervals) in enumerate(models.items()):
        rows = np.arange(len(intervals)) + 0.7 * ((place + 0.5) / len(models) - 0.5)
        estimate, lower, upper = np.array([interval or _MISSING for interval in intervals]).T
        marker, colour = looks[name]
        label = " " + literal(name)  # a legend would skip a name that starts with "_"
        axes.hlines(rows, lower, upper, color=colour, linewidth=1)
        axes.plot(estimate, rows, marker, color=colour, markersize=4, label=label)


def forest(terms: Sequence[str], scales: Mapping[tuple[str, bool], IntervalsByModel]) -> Any:
    """Return a forest plot with a panel for each scale.

    A key of `scales` is the panel's axis title, and whether its estimates are ratios.
    """
    names = list(dict.fromkeys(name for models in scales.values() for name in models))
    most_models = max(len(models) for models in scales.values())
    height = 1 + len(terms) * (0.16 + 0.1 * most_models)
    figure = new_figure(PAGE_WIDTH, min(height, _TALLEST), layout="constrained")
    panels = figure.subplots(1, len(scales), sharey=True, squeeze=False)[0]
    for axes, ((title, is_ratio), models) in zip(panels, scales.items(), strict=True):
        _draw_intervals(axes, models, names)
        vertical_line(axes, 1 if is_ratio else 0)
        if is_ratio:
            ratio_axis(axes, "x")
        label_axes(axes, title, "")
        _name_rows(axes, terms)
    if len(names) > 1:
        figure.legend(
            loc="outside upper center",
            ncols=min(len(names), 5),
            frameon=False,
            prop={"size": FONT_SIZE, "family": fonts("".join(names))},
            labelcolor="black",
        )
    return figure


def _shade_bands(axes: Any, bands: Bands, right: float) -> None:
    """Shade and name the bands of evidence, each darker than the last."""
    edges = [*(floor for floor, _ in bands), right]
    for place, (floor, name) in enumerate(bands):
        grey = str(0.98 - 0.04 * place)
        axes.axvspan(floor, edges[place + 1], color=grey, linewidth=0)
        axes.text(
            floor + 0.1,
            1.02,
            name.removesuffix(" evidence").replace(" ", "\n"),
            transform=axes.get_xaxis_transform(),
            size=FONT_SIZE - 1,
            color="black",
        )


def _delta_ticks(bands: Bands, right: float) -> list[float]:
    """Return a tick at each band's edge, and round numbers on the logarithmic part."""
    linear = [floor for floor, _ in bands] or [0, 2, 5, 10]
    logarithmic = [100, 1e3, 1e4, 1e5]
    if right < 500:
        logarithmic = [20, 50, *logarithmic]
    return [*linear, *(tick for tick in logarithmic if tick < right)]


def _delta_panel(axes: Any, criterion: str, by_model: Mapping[str, float], bands: Bands) -> None:
    values = list(by_model.values())
    rows = range(len(values))
    right = 1.3 * max(14, *values)
    decades = np.log10(right / _LINEAR_UP_TO)
    axes.set_xscale("symlog", linthresh=_LINEAR_UP_TO, linscale=1.5 * max(1, decades))
    _shade_bands(axes, bands, right)
    axes.hlines(rows, 0, values, color=INK, linewidth=0.8)
    axes.plot(values, rows, "o", color=INK, markersize=4, clip_on=False)
    ticks = _delta_ticks(bands, right)
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.set_xlim(0, right)
    axes.minorticks_off()
    label_axes(axes, f"Δ{criterion} (log scale beyond {_LINEAR_UP_TO})", "")
    _name_rows(axes, list(by_model))


def deltas(sets: Sequence[tuple[str, Mapping[str, float], Bands]]) -> Any:
    """Return a figure of each model's distance from the best, against the bands of evidence.

    Each set of comparable models gives its criterion's label, each model's Δ, and the bands.
    """
    heights = [0.9 + 0.22 * len(by_model) for _, by_model, _ in sets]
    figure = new_figure(PAGE_WIDTH, sum(heights), layout="constrained")
    panels = figure.subplots(len(sets), 1, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (criterion, by_model, bands) in zip(panels, sets, strict=True):
        _delta_panel(axes, criterion, by_model, bands)
    return figure


def _draw_subsets(axes: Any, terms: Sequence[str], subsets: Mask, edges: Array, title: str) -> None:
    """Draw a column for each model between `edges`, filled in the rows of its terms."""
    from matplotlib.colors import ListedColormap

    axes.pcolormesh(
        edges,
        np.arange(len(terms) + 1) - 0.5,
        subsets.T,
        cmap=ListedColormap([SHADE, INK]),
        vmin=0,
        vmax=1,
        edgecolors="white",
        linewidth=0.3,
    )
    label_axes(axes, title, "")
    _name_rows(axes, terms)


def term_map(terms: Sequence[str], subsets: Mask, weights: tuple[Array, Array] | None) -> Any:
    """Return a map of which terms are in each of the best models.

    `weights`, if the models have them, are those of the models shown, and each term's inclusion.
    """
    figure = new_figure(PAGE_WIDTH, min(0.9 + 0.2 * len(terms), _TALLEST), layout="constrained")
    if weights is None:
        edges = np.arange(len(subsets) + 1) + 0.5
        _draw_subsets(figure.subplots(), terms, subsets, edges, "Rank of the model")
        return figure

    model_weights, inclusion = weights
    map_axes, bar_axes = figure.subplots(1, 2, sharey=True, width_ratios=[4, 1])
    edges = np.append(0, np.cumsum(model_weights))
    _draw_subsets(map_axes, terms, subsets, edges, "Cumulative weight of the models")
    bar_axes.barh(range(len(terms)), inclusion, height=0.7, color=INK)
    bar_axes.set_xlim(0, 1)
    label_axes(bar_axes, "Inclusion", "")
    bar_axes.tick_params(axis="y", length=0)
    return figure
