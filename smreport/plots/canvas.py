"""The one look of every figure: dark blue on white, told apart by line and marker, not by hue."""

import io
from functools import cache
from typing import Any, Literal

from smreport.plots.lettering import fonts, literal

INK = "#1f4e79"  # the data
ACCENT = "#d55e00"  # what is fitted to them
GUIDE = "#555555"  # axes and reference lines
SHADE = "#e4e4e4"  # bands
COLOURS = (INK, ACCENT, "#000000", "#56b4e9", "#009e73")  # of several models or groups
MARKERS = "osD^vP*"
DASHES = (0, (4, 2))
FONT_SIZE = 8  # points
PAGE_WIDTH = 6.5  # inches


@cache
def _figure_class() -> Any:
    """Define the class of our figures on first use, since matplotlib is slow to import."""
    from matplotlib.figure import Figure

    class NotebookFigure(Figure):
        """A notebook shows a bare Figure only after pyplot has been imported."""

        def _repr_png_(self) -> bytes:
            buffer = io.BytesIO()
            self.savefig(buffer, format="png", dpi=110)
            return buffer.getvalue()

    return NotebookFigure


def new_figure(width: float, height: float, **options: Any) -> Any:
    """Return an empty figure of this size in inches, which pyplot does not track."""
    return _figure_class()(figsize=(width, height), facecolor="white", **options)


def label_axes(axes: Any, x: str, y: str) -> None:
    """Name both axes, and give them the common look."""
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=GUIDE, linewidth=0.6)
    axes.tick_params(
        labelsize=FONT_SIZE - 0.5, width=0.6, length=2.5, color=GUIDE, labelcolor="black"
    )
    for axis, label in ((axes.xaxis, x), (axes.yaxis, y)):
        axis.set_label_text(literal(label), size=FONT_SIZE, color="black", family=fonts(label))
        axis.get_offset_text().set_size(FONT_SIZE - 1)


def ratio_axis(axes: Any, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with plain numbers that include 1."""
    from matplotlib import ticker

    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axes.get_xlim() if which == "x" else axes.get_ylim()
    locator: ticker.Locator
    if high > 300 * low:
        locator = ticker.LogLocator(subs=(1,))
    elif high > 20 * low:
        locator = ticker.LogLocator(subs=(1, 2, 5))
    elif high > 3 * low:
        locator = ticker.LogLocator(subs=(1, 1.5, 2, 3, 5, 7))
    else:
        locator = ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
    axis.set_major_locator(locator)
    axis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def set_title(axes: Any, title: str, **options: Any) -> None:
    """Put a title above the panel's left edge."""
    axes.set_title(
        literal(title),
        loc="left",
        size=FONT_SIZE + 0.5,
        color="black",
        family=fonts(title),
        **options,
    )


_REFERENCE_LINE = {"color": GUIDE, "linewidth": 0.7, "linestyle": DASHES, "zorder": 2.5}


def horizontal_line(axes: Any, height: float = 0) -> None:
    """Draw a dashed horizontal line."""
    axes.axhline(height, **_REFERENCE_LINE)


def vertical_line(axes: Any, place: float = 0) -> None:
    """Draw a dashed vertical line."""
    axes.axvline(place, **_REFERENCE_LINE)


def identity_line(axes: Any, through: float = 0) -> None:
    """Draw y = x, dashed. The view grows to include `through`, so choose it among the data."""
    axes.axline((through, through), slope=1, **_REFERENCE_LINE)
