"""A forest plot set in a table: each row's name and counts, its interval, and its numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from smreport.errors import OptionError
from smreport.plots.canvas import (
    FONT_SIZE,
    GUIDE,
    INK,
    PAGE_WIDTH,
    label_axes,
    new_figure,
    ratio_axis,
    vertical_line,
)
from smreport.plots.lettering import fonts, literal
from smreport.plots.summaries import Interval

_MOST_ROWS = 150

# All in inches.
_ROW_HEIGHT = 0.2
_LINE_HEIGHT = 0.14  # of each line of a heading or of the axis's title
_AXIS_HEIGHT = 0.36  # for the ticks and the gaps around them
_GAP = 0.16  # between columns
_EDGE = 0.06
_INDENT = 0.12
_NARROWEST_PLOT = 1.8  # the figure grows past the page's width to leave this


class Column(NamedTuple):
    """A column of text, with a cell for each row."""

    heading: str
    cells: Sequence[str]


class Row(NamedTuple):
    """A subgroup, or a title for the rows beneath it."""

    name: str
    interval: Interval | None = None
    is_indented: bool = False


def _write(figure: Any, text: str, y: float, **look: Any) -> Any:
    """Write at the figure's left edge, `y` inches up. The caller moves it across."""
    return figure.text(
        0,
        y,
        literal(text),
        transform=figure.dpi_scale_trans,
        size=FONT_SIZE,
        color="black",
        family=fonts(text),
        **look,
    )


def _width(texts: Sequence[Any]) -> float:
    """Return the inches that the widest of these texts takes."""
    return float(max(text.get_window_extent().width / text.figure.dpi for text in texts))


def _draw_intervals(axes: Any, rows: Sequence[Row], title: str, is_ratio: bool) -> None:
    for place, row in enumerate(rows):
        if row.interval is not None:
            estimate, lower, upper = row.interval
            axes.hlines(place, lower, upper, color=INK, linewidth=1)
            axes.plot(estimate, place, "s", color=INK, markersize=4.5)
    vertical_line(axes, 1 if is_ratio else 0)
    label_axes(axes, title, "")
    if is_ratio:
        ratio_axis(axes, "x")
    else:
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def forest_table(
    heading: str,
    rows: Sequence[Row],
    before: Sequence[Column],
    after: Sequence[Column],
    axis_title: str,
    *,
    is_ratio: bool,
) -> Any:
    """Return a forest plot with the rows' names under `heading`, and columns on either side."""
    from matplotlib.lines import Line2D

    if len(rows) > _MOST_ROWS:
        raise OptionError(
            f"The plot would have {len(rows):,} rows, and the most is {_MOST_ROWS}. Name fewer "
            "variables, or choose some of their values in at=."
        )
    columns = [*before, *after]
    heading_lines = 1 + max(column.heading.count("\n") for column in columns)
    bottom = _AXIS_HEIGHT + _LINE_HEIGHT * (1 + axis_title.count("\n"))
    top = bottom + _ROW_HEIGHT * len(rows)
    rule = top + _EDGE
    height = rule + _LINE_HEIGHT * heading_lines + 2 * _EDGE
    figure = new_figure(PAGE_WIDTH, height)
    row_heights = [top - _ROW_HEIGHT * (place + 0.5) for place in range(len(rows))]
    heading_look: dict[str, Any] = {"y": rule + _EDGE, "va": "bottom", "weight": "bold"}

    names = [_write(figure, heading, **heading_look)]
    names[0].set_x(_EDGE)
    for row, y in zip(rows, row_heights, strict=True):
        name = _write(figure, row.name, y, va="center_baseline")
        name.set_x(_EDGE + _INDENT if row.is_indented else _EDGE)
        names.append(name)

    # Each column is as wide as its text, and the plot takes what is left.
    column_texts = []
    for column in columns:
        texts = [_write(figure, column.heading, ha="right", **heading_look)]
        for cell, y in zip(column.cells, row_heights, strict=True):
            texts.append(_write(figure, cell, y, ha="right", va="center_baseline"))
        column_texts.append(texts)
    widths = [_GAP + _width(texts) for texts in column_texts]
    names_end = _EDGE + _INDENT + _width(names)
    text_width = names_end + sum(widths) + _GAP + _EDGE
    plot_width = max(PAGE_WIDTH - text_width, _NARROWEST_PLOT)
    width = text_width + plot_width
    figure.set_figwidth(width)

    right_edge = names_end
    for place, texts in enumerate(column_texts):
        if place == len(before):
            right_edge += _GAP + plot_width
        right_edge += widths[place]
        for text in texts:
            text.set_x(right_edge)

    plot_start = names_end + sum(widths[: len(before)]) + _GAP
    box = (plot_start / width, bottom / height, plot_width / width, (top - bottom) / height)
    _draw_intervals(figure.add_axes(box), rows, axis_title, is_ratio)
    across = [_EDGE, width - _EDGE]
    figure.add_artist(
        Line2D(across, [rule, rule], transform=figure.dpi_scale_trans, color=GUIDE, linewidth=0.6)
    )
    return figure
