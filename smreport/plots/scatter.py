"""Scatter plots and smoothers that stay quick and legible with millions of rows."""

from typing import Any

import numpy as np

from smreport.numerics.arrays import Array
from smreport.plots.canvas import ACCENT, INK

MOST_POINTS = 5000  # beyond this, a density is drawn
_FEW_POINTS = 300  # below this, markers are larger and darker
_DENSITY_BINS = 90  # along each axis
_SPARSE_COUNT = 3  # a bin with no more points than this shows them singly

_SMOOTHER_BINS = 300
_SPAN = 0.7  # the share of the rows in each local regression
_FEWEST_ROWS = 8
_FEWEST_BINS = 5
_TAIL = 0.02  # the share of rows at each end where the smoother is not drawn


def _bin(values: Array, count: int) -> tuple[Any, tuple[float, float]]:
    """Return each value's place among `count` equal bins, and the range that the bins cover."""
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-12 * abs(high):
        low, high = low - 0.5, high + 0.5
    bins_per_unit = count * (1 - 1e-9) / (high - low)  # the largest value stays in the last bin
    return ((values - low) * bins_per_unit).astype(np.intp), (low, high)


def _finite(x: Array, y: Array) -> tuple[Array, Array]:
    is_finite = np.isfinite(x + y)
    if is_finite.all():
        return x, y
    return x[is_finite], y[is_finite]


def _shade_density(axes: Any, x: Array, y: Array) -> tuple[Array, Array]:
    """Shade the crowded bins by their log counts, and return the points that lie outside them."""
    columns, x_range = _bin(x, _DENSITY_BINS)
    rows, y_range = _bin(y, _DENSITY_BINS)
    bins = rows * _DENSITY_BINS + columns
    counts = np.bincount(bins, minlength=_DENSITY_BINS**2)
    shades = np.where(counts > _SPARSE_COUNT, np.log(counts + 1.0), np.nan)
    image = axes.imshow(
        shades.reshape(_DENSITY_BINS, _DENSITY_BINS),
        "Blues",
        vmin=-1,
        extent=(*x_range, *y_range),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    # Keep the usual margins, which an image would remove.
    image.sticky_edges.x.clear()
    image.sticky_edges.y.clear()
    is_sparse = counts[bins] <= _SPARSE_COUNT
    return x[is_sparse], y[is_sparse]


def points(axes: Any, x: Array, y: Array) -> None:
    """Draw every point, or for many a density, with the points in its outskirts drawn singly."""
    x, y = _finite(x, y)
    if len(x) > MOST_POINTS:
        x, y = _shade_density(axes, x, y)
        look = {"markersize": 1.6, "alpha": 0.7}
    elif len(x) >= _FEW_POINTS:
        look = {"markersize": 2.2, "alpha": 0.45}
    else:
        look = {"markersize": 3.6, "alpha": 0.75}
    axes.plot(x, y, "o", color=INK, markeredgewidth=0, **look)


def can_smooth(x: Array) -> bool:
    """Say whether there are enough rows, and enough distinct values, for a smoother."""
    if len(x) < _FEWEST_ROWS:
        return False
    bins, _ = _bin(x, _SMOOTHER_BINS)
    return int(np.count_nonzero(np.bincount(bins))) >= _FEWEST_BINS


def _binned_means(x: Array, y: Array) -> tuple[Array, Array, Any]:
    """Return the mean of x, the mean of y and the number of rows, in each occupied bin of x."""
    bins, _ = _bin(x, _SMOOTHER_BINS)
    counts = np.bincount(bins)
    occupied = counts > 0
    x_means = np.bincount(bins, x)[occupied] / counts[occupied]
    y_means = np.bincount(bins, y)[occupied] / counts[occupied]
    return x_means, y_means, counts[occupied]


def _local_linear(x: Array, y: Array, counts: Any) -> Array:
    """Return the local linear fit at each x, with tricube weights (loess; Cleveland, 1979).

    Each point stands for `counts` rows. Row i of every matrix belongs to the fit at x[i].
    """
    offsets = x - x[:, None]
    distances = np.abs(offsets)
    nearest_first = np.argsort(distances, axis=1)
    rows_reached = np.cumsum(counts[nearest_first], axis=1)
    farthest = np.maximum((rows_reached < _SPAN * counts.sum()).sum(axis=1), _FEWEST_BINS - 1)
    radius = np.take_along_axis(distances, nearest_first, axis=1)[np.arange(len(x)), farthest]
    scaled = distances / radius[:, None] / 1.01  # so that the farthest neighbour keeps a weight
    weights = counts * np.clip(1 - scaled**3, 0, 1) ** 3

    # The intercept of the weighted regression of y on the offsets.
    s0, s1, s2 = (np.sum(weights * offsets**power, axis=1) for power in range(3))
    fitted: Array = (s2 * (weights @ y) - s1 * ((weights * offsets) @ y)) / (s0 * s2 - s1**2)
    return fitted


def smoother(axes: Any, x: Array, y: Array) -> None:
    """Draw a local linear regression. It is fitted to binned means, so that it is quick."""
    x, y = _finite(x, y)
    if not can_smooth(x):
        return
    x_means, y_means, counts = _binned_means(x, y)
    fitted = _local_linear(x_means, y_means, counts)
    share_through = np.cumsum(counts) / counts.sum()
    share_before = share_through - counts / counts.sum()
    is_inner = (share_through > _TAIL) & (share_before < 1 - _TAIL)  # a lone point is no trend
    axes.plot(x_means[is_inner], fitted[is_inner], color=ACCENT, linewidth=1.3, zorder=3)
