"""A forest plot of coefficients, and a comparison's Δ against the evidence bands."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from smreport.model.thresholds import Bands
from smreport.numerics.arrays import Array, Mask
from smreport.plots.canvas import ACCENT, GUIDE, INK, SHADE, SMALL, label_axes, new_figure
from smreport.plots.lettering import fonts, literal

Interval = tuple[float, float, float]  # estimate, lower, upper
_COLOURS = (INK, ACCENT, "#000000", "#56b4e9", "#009e73")


def _name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(
        range(len(names)), [literal(name) for name in names], family=fonts("".join(names))
    )
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _ratio_axis(axes: Any) -> None:
    """Logarithmic, with plain numbers that include 1."""
    from matplotlib import ticker

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    steps = (
        (1.0,) if high > 300 * low else (1.0, 2.0, 5.0) if high > 20 * low else (1, 1.5, 2, 3, 5, 7)
    )
    narrow = ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps) if high > 3 * low else narrow)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def forest(
    terms: Sequence[str], scales: Mapping[tuple[str, bool], Mapping[str, Sequence[Interval | None]]]
) -> Any:
    """`scales` maps an axis title, and whether it is of ratios, to each model's intervals."""
    models = list(dict.fromkeys(name for own in scales.values() for name in own))
    looks = dict(zip(models, zip(cycle("osD^vP*"), cycle(_COLOURS)), strict=False))
    height = 1 + len(terms) * (0.16 + 0.1 * max(map(len, scales.values())))
    figure = new_figure(6.5, min(height, 30), layout="constrained")
    grid = figure.subplots(1, len(scales), sharey=True, squeeze=False)[0]
    for axes, ((title, ratios), own) in zip(grid, scales.items(), strict=True):
        for number, (name, intervals) in enumerate(own.items()):
            rows = np.arange(len(terms)) + 0.7 * ((number + 0.5) / len(own) - 0.5)
            estimate, lower, upper = np.array([found or (np.nan,) * 3 for found in intervals]).T
            marker, colour = looks[name]
            axes.hlines(rows, lower, upper, color=colour, linewidth=1)
            axes.plot(estimate, rows, marker, color=colour, markersize=4, label=" " + literal(name))
        axes.axvline(int(ratios), color=GUIDE, linewidth=0.7, linestyle=(0, (4, 2)))
        if ratios:
            _ratio_axis(axes)
        label_axes(axes, title, "")
        _name_rows(axes, terms)
    if len(models) > 1:
        figure.legend(
            loc="outside upper center",
            ncols=min(len(models), 5),
            frameon=False,
            prop={"size": SMALL, "family": fonts("".join(models))},
            labelcolor="black",
        )
    return figure


def deltas(sets: Sequence[tuple[str, Mapping[str, float], Bands]]) -> Any:
    """A panel for each comparable set: its criterion's label, each model's Δ, and the bands."""
    heights = [0.9 + 0.22 * len(found) for _, found, _ in sets]
    figure = new_figure(6.5, sum(heights), layout="constrained")
    grid = figure.subplots(len(sets), 1, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (label, found, bands) in zip(grid, sets, strict=True):
        right = 1.3 * max(14, *found.values())
        edges = [*(floor for floor, _ in bands), right]
        axes.set_xscale("symlog", linthresh=10, linscale=max(1.5, 1.5 * np.log10(right / 10)))
        for number, (floor, name) in enumerate(bands):
            axes.axvspan(floor, edges[number + 1], color=str(0.98 - 0.04 * number), linewidth=0)
            axes.text(
                floor + 0.1,
                1.02,
                name.removesuffix(" evidence").replace(" ", "\n"),
                transform=axes.get_xaxis_transform(),
                size=SMALL - 1,
                color="black",
            )
        axes.hlines(range(len(found)), 0, list(found.values()), color=INK, linewidth=0.8)
        axes.plot(
            list(found.values()), range(len(found)), "o", color=INK, markersize=4, clip_on=False
        )
        ticks = [
            *(edges[:-1] or (0, 2, 5, 10)),
            *(
                tick
                for tick in (20, 50, 100, 1e3, 1e4, 1e5)
                if tick < right and (right < 500 or tick >= 100)
            ),
        ]
        axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        axes.set_xlim(0, right)
        axes.minorticks_off()
        label_axes(axes, f"Δ{label} (log scale beyond 10)", "")
        _name_rows(axes, list(found))
    return figure


def term_map(terms: Sequence[str], subsets: Mask, weights: tuple[Array, Array] | None) -> Any:
    """`weights` are those of the models shown, and each term's inclusion."""
    figure = new_figure(6.5, min(0.9 + 0.2 * len(terms), 30), layout="constrained")
    grid = figure.subplots(
        1, 1 + bool(weights), sharey=True, squeeze=False, width_ratios=[4, 1][: 1 + bool(weights)]
    )[0]
    edges = np.append(0, np.cumsum(weights[0])) if weights else np.arange(len(subsets) + 1) + 0.5
    cells = edges, np.arange(len(terms) + 1) - 0.5, subsets.T
    from matplotlib.colors import ListedColormap

    grid[0].pcolormesh(
        *cells, cmap=ListedColormap([SHADE, INK]), vmin=0, vmax=1, edgecolors="white", linewidth=0.3
    )
    label_axes(grid[0], "Cumulative weight of the models" if weights else "Rank of the model", "")
    _name_rows(grid[0], terms)
    if weights:
        grid[1].barh(range(len(terms)), weights[1], height=0.7, color=INK)
        grid[1].set_xlim(0, 1)
        label_axes(grid[1], "Inclusion", "")
        grid[1].tick_params(axis="y", length=0)
    return figure
