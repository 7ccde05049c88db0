"""Figures of estimates along one variable: points at a factor's levels, or curves over a number."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from smreport.errors import OptionError
from smreport.numerics.arrays import Array
from smreport.plots.canvas import (
    COLOURS,
    DASHES,
    FONT_SIZE,
    GUIDE,
    MARKERS,
    PAGE_WIDTH,
    horizontal_line,
    label_axes,
    new_figure,
    ratio_axis,
    set_title,
)
from smreport.plots.lettering import fonts, literal

_LINE_STYLES = ("solid", DASHES, (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)))
MOST_LINES = len(_LINE_STYLES)  # in a panel
_SINGLE_WIDTH = 4.2  # inches
_SINGLE_HEIGHT = 3.1  # inches
_PANEL_HEIGHT = 2.5  # inches
_NARROWEST_LEVEL = 0.18  # inches, which a slanted name needs
_LEGEND_WIDTH = 1.1  # inches
_MOST_COLUMNS = 3
_MOST_PANELS = 30
_MOST_LEVELS = 150
_LETTER_WIDTH = 0.064  # inches, on average
_MARGIN = 0.7  # the inches beside a panel that its axis takes
_MOST_POINTS = 2000
_FEW_POINTS = 300  # below this, markers are larger
_RUG_MARKS = 500  # more would run together
_WIDEST_RATIO = 30  # the view ends this many times beyond the curves, though a band may go on


class Line(NamedTuple):
    """Estimates with their intervals, one for each place on the x axis. NaN leaves a gap."""

    estimate: Array
    lower: Array
    upper: Array


class Observed(NamedTuple):
    """The data beneath a curve. Without `y`, they are drawn as a rug."""

    x: Array
    y: Array | None

    @classmethod
    def of(cls, x: Array, y: Array | None = None) -> Observed:
        """Keep as much as can be drawn. Many points would hide the band, so they make a rug."""
        if y is not None and len(x) <= _MOST_POINTS:
            return cls(x, y)
        if len(x) > _RUG_MARKS:
            x = np.sort(x)[np.linspace(0, len(x) - 1, _RUG_MARKS).astype(int)]
        return cls(x, None)


type Panels = Mapping[str, Mapping[str, Line]]  # by the panel's title, then by the line's name


@dataclass(frozen=True)
class Titles:
    """What the axes and the legend are called, and how the y axis is scaled."""

    x: str
    y: str
    legend: str = ""
    is_ratio: bool = False
    no_effect: float | None = None  # the height of a dashed line


class _Look(NamedTuple):
    colour: str
    marker: str
    line_style: Any


def _looks(panels: Panels) -> dict[str, _Look]:
    """Give each line a colour, a marker and a dash, so that a grey print tells them apart too."""
    names = dict.fromkeys(name for lines in panels.values() for name in lines)
    looks = map(_Look, cycle(COLOURS), cycle(MARKERS), cycle(_LINE_STYLES))
    return dict(zip(names, looks, strict=False))


def _wrapped(text: str, inches: float) -> str:
    """Break text into lines of about this width, but never inside "95% CI"."""
    letters = max(int(inches / _LETTER_WIDTH), 1)
    glued = text.replace("% CI", "%\N{NO-BREAK SPACE}CI")
    return textwrap.fill(glued, letters, break_long_words=False).replace("\N{NO-BREAK SPACE}", " ")


def _lay_out(
    panels: Panels, titles: Titles, least_width: float = 0
) -> tuple[Any, list[Any], float]:
    """Return a figure, its titled panels, and roughly the width of each in inches."""
    if len(panels) > _MOST_PANELS:
        raise OptionError(
            f"The plot would have {len(panels):,} panels, and the most is {_MOST_PANELS}. Choose "
            "fewer values in at=."
        )
    columns = 2 if len(panels) == 4 else min(len(panels), _MOST_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    legend_width = _LEGEND_WIDTH if len(_looks(panels)) > 1 else 0
    if len(panels) == 1:
        width, height = _SINGLE_WIDTH, _SINGLE_HEIGHT
    else:
        width, height = PAGE_WIDTH - legend_width, _PANEL_HEIGHT
    panel_width = max((width - _MARGIN) / columns, least_width)
    figure_width = _MARGIN + columns * panel_width + legend_width
    figure = new_figure(figure_width, rows * height, layout="constrained")

    all_axes: list[Any] = []
    for place, title in enumerate(panels):
        first = all_axes[0] if all_axes else None
        axes = figure.add_subplot(rows, columns, place + 1, sharey=first)
        starts_row = place % columns == 0
        y_title = _wrapped(titles.y, height - _MARGIN) if starts_row else ""
        label_axes(axes, _wrapped(titles.x, panel_width), y_title)
        axes.tick_params(labelleft=starts_row)
        set_title(axes, _wrapped(title, panel_width))
        all_axes.append(axes)
    return figure, all_axes, panel_width


def _plain_ticks(axis: Any) -> None:
    """Print whole values, where matplotlib would set an offset or a power of ten aside."""
    axis.get_major_formatter().set_useOffset(False)
    axis.get_major_formatter().set_powerlimits((-6, 9))


def _limit_ratios(axes: Any, panels: Panels) -> None:
    """Keep a band that flares where the data are sparse from flattening its curve."""
    estimates = np.concatenate(
        [line.estimate for lines in panels.values() for line in lines.values()]
    )
    low, high = axes.get_ylim()
    axes.set_ylim(
        max(low, np.nanmin(estimates) / _WIDEST_RATIO),
        min(high, np.nanmax(estimates) * _WIDEST_RATIO),
    )


def _scale_y(all_axes: Sequence[Any], panels: Panels, titles: Titles) -> None:
    """Scale the y axis, which the panels share, and mark the height of no effect."""
    if titles.no_effect is not None:
        for axes in all_axes:
            horizontal_line(axes, titles.no_effect)
    if titles.is_ratio:
        all_axes[0].set_yscale("log")
        _limit_ratios(all_axes[0], panels)
        ratio_axis(all_axes[0], "y")
    else:
        _plain_ticks(all_axes[0].yaxis)


def _add_legend(figure: Any, handles: Mapping[str, Any], title: str) -> None:
    """Name the lines beside the panels, where the legend covers nothing."""
    if len(handles) < 2:
        return
    font = {"size": FONT_SIZE, "family": fonts(title + "".join(handles))}
    legend = figure.legend(
        handles.values(),
        [literal(_wrapped(name, _LEGEND_WIDTH)) for name in handles],
        title=literal(_wrapped(title, _LEGEND_WIDTH)),
        loc="outside right center",
        alignment="left",
        frameon=False,
        handlelength=3,
        prop=font,
        title_fontproperties=font,
        labelcolor="black",
    )
    legend.get_title().set_color("black")


def _name_levels(axes: Any, places: Array, levels: Sequence[str], panel_width: float) -> None:
    """Label the levels, on several lines if they are long, and slanted if that is not enough."""
    spacing = np.diff(places).min()
    room = panel_width * spacing / (np.ptp(places) + spacing)
    longest_word = max(len(word) for level in levels for word in level.split(" "))
    if longest_word * _LETTER_WIDTH <= room:
        labels = [_wrapped(level, room) for level in levels]
        slant = {}
    else:
        labels = list(levels)
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    family = fonts("".join(levels))
    axes.set_xticks(places, map(literal, labels), family=family, **slant)
    margin = np.diff(places).mean() / 2
    axes.set_xlim(places[0] - margin, places[-1] + margin)


def by_level(places: Array, levels: Sequence[str], panels: Panels, titles: Titles) -> Any:
    """Return a figure of an estimate and its interval at each level. Several groups get lines.

    `places` are the levels' positions on the x axis, in rising order.
    """
    if len(levels) > _MOST_LEVELS:
        raise OptionError(
            f"The plot would have {len(levels):,} levels, and the most is {_MOST_LEVELS}. Choose "
            "some in at=."
        )
    figure, all_axes, panel_width = _lay_out(panels, titles, _NARROWEST_LEVEL * len(levels))
    looks = _looks(panels)
    # The groups at one level stand a little apart, so that no interval hides another.
    gap = np.diff(places).min() * min(0.1, 0.6 / len(looks))
    handles = {}
    for axes, lines in zip(all_axes, panels.values(), strict=True):
        for place, (name, line) in enumerate(lines.items()):
            x = places + gap * (place - (len(lines) - 1) / 2)
            colour, marker, line_style = looks[name]
            axes.vlines(x, line.lower, line.upper, color=colour, linewidth=1)
            (handles[name],) = axes.plot(
                x,
                line.estimate,
                color=colour,
                marker=marker,
                markersize=4.5,
                linestyle=line_style if len(looks) > 1 else "none",
                linewidth=1,
            )
        _name_levels(axes, places, levels, panel_width)
    _scale_y(all_axes, panels, titles)
    _add_legend(figure, handles, titles.legend)
    return figure


def _draw_data(axes: Any, observed: Observed) -> None:
    """Draw the data as pale points, or as a rug along the x axis."""
    x, y = observed
    if y is None:
        along_axis = axes.get_xaxis_transform()
        axes.vlines(x, 0, 0.025, transform=along_axis, color=GUIDE, linewidth=0.5, alpha=0.6)
        axes.set_ymargin(0.08)
    else:
        size = 3.4 if len(x) < _FEW_POINTS else 2
        axes.plot(x, y, "o", color=GUIDE, alpha=0.45, markersize=size, markeredgewidth=0)


def curves(
    x: Array,
    panels: Panels,
    titles: Titles,
    observed: Observed,
    reference: float | None = None,
) -> Any:
    """Return a figure of curves with their bands, over the data or a rug.

    `reference` is the value of x with which the others are compared, if the curves are contrasts.
    """
    figure, all_axes, _ = _lay_out(panels, titles)
    looks = _looks(panels)
    handles = {}
    for axes, lines in zip(all_axes, panels.values(), strict=True):
        for name, line in lines.items():
            colour, _, line_style = looks[name]
            (handles[name],) = axes.plot(
                x, line.estimate, color=colour, linestyle=line_style, linewidth=1.4, zorder=4
            )
            axes.fill_between(
                x, line.lower, line.upper, color=colour, alpha=0.16, linewidth=0, zorder=3
            )
        _draw_data(axes, observed)
        if reference is not None:
            axes.plot(reference, titles.no_effect, "o", color="black", markersize=4, zorder=5)
        _plain_ticks(axes.xaxis)
    _scale_y(all_axes, panels, titles)
    _add_legend(figure, handles, titles.legend)
    return figure
