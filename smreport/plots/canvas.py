"""The one look of every figure: dark blue on white, told apart by line and marker, not by hue."""

import io
from functools import cache
from typing import Any

import numpy as np

from smreport.numerics.arrays import Array
from smreport.plots.lettering import fonts, literal

INK, ACCENT, GUIDE, SHADE = "#1f4e79", "#d55e00", "#555555", "#e4e4e4"
SMALL = 8
MOST_POINTS = 5000
_CELLS = 90


@cache
def _figure_class() -> Any:
    from matplotlib.figure import Figure

    class NotebookFigure(Figure):
        """A notebook shows a bare Figure only after pyplot has been imported."""

        def _repr_png_(self) -> bytes:
            buffer = io.BytesIO()
            self.savefig(buffer, format="png", dpi=110)
            return buffer.getvalue()

    return NotebookFigure


def new_figure(width: float, height: float, **options: Any) -> Any:
    return _figure_class()(figsize=(width, height), facecolor="white", **options)


def label_axes(axes: Any, x: str, y: str) -> None:
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=GUIDE, linewidth=0.6)
    axes.tick_params(labelsize=SMALL - 0.5, width=0.6, length=2.5, color=GUIDE, labelcolor="black")
    for axis, label in ((axes.xaxis, x), (axes.yaxis, y)):
        axis.set_label_text(literal(label), size=SMALL, color="black", family=fonts(label))
        axis.get_offset_text().set_size(SMALL - 1)


def guide(axes: Any, *, slope: float = 0, through: float = 0) -> None:
    style = {"color": GUIDE, "linewidth": 0.7, "linestyle": (0, (4, 2)), "zorder": 2.5}
    if slope:
        axes.axline((through, through), slope=slope, **style)
    else:
        axes.axhline(through, **style)


def points(axes: Any, x: Array, y: Array) -> None:
    """Every point, or for many a density, with the points in its thin outskirts drawn singly."""
    finite = np.isfinite(x + y)
    if not finite.all():
        x, y = x[finite], y[finite]
    if len(x) > MOST_POINTS:
        (column, across), (row, up) = cells(x, _CELLS), cells(y, _CELLS)
        cell = row * _CELLS + column
        counts = np.bincount(cell, minlength=_CELLS**2)
        shown = np.where(counts > 3, np.log(counts + 1.0), np.nan).reshape(_CELLS, _CELLS)
        image = axes.imshow(
            shown,
            "Blues",
            vmin=-1,
            extent=(*across, *up),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        image.sticky_edges.x[:] = image.sticky_edges.y[:] = []
        lonely = counts[cell] <= 3
        x, y = x[lonely], y[lonely]
        size, alpha = 1.6, 0.7
    else:
        size, alpha = (3.6, 0.75) if len(x) < 300 else (2.2, 0.45)
    axes.plot(x, y, "o", color=INK, markersize=size, markeredgewidth=0, alpha=alpha)


def cells(values: Array, count: int) -> tuple[Any, tuple[float, float]]:
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-12 * abs(high):
        low, high = low - 0.5, high + 0.5
    return ((values - low) * (count * (1 - 1e-9) / (high - low))).astype(np.intp), (low, high)


def can_smooth(x: Array) -> bool:
    return len(x) >= 8 and int(np.count_nonzero(np.bincount(cells(x, 300)[0]))) >= 5


def smoother(axes: Any, x: Array, y: Array) -> None:
    """Local linear regression with tricube weights, on binned means so that it is quick."""
    finite = np.isfinite(x + y)
    x, y = x[finite], y[finite]
    if not can_smooth(x):
        return
    cell = cells(x, 300)[0]
    counts = np.bincount(cell)
    x, y = (np.bincount(cell, values)[counts > 0] / counts[counts > 0] for values in (x, y))
    counts = counts[counts > 0]
    gaps = x - x[:, None]
    order = np.argsort(np.abs(gaps), axis=1)
    reach = np.maximum((np.cumsum(counts[order], axis=1) < 0.7 * counts.sum()).sum(axis=1), 4)
    radius = np.abs(np.take_along_axis(gaps, order, 1))[np.arange(len(x)), reach]
    weights = counts * np.clip(1 - np.abs(gaps / radius[:, None] / 1.01) ** 3, 0, 1) ** 3
    s0, s1, s2 = (np.sum(weights * gaps**power, axis=1) for power in range(3))
    fitted = (s2 * (weights @ y) - s1 * ((weights * gaps) @ y)) / (s0 * s2 - s1**2)
    share = np.cumsum(counts) / counts.sum()
    inner = (share > 0.02) & (share - counts / counts.sum() < 0.98)  # a lone point is no trend
    axes.plot(x[inner], fitted[inner], color=ACCENT, linewidth=1.3, zorder=3)
