"""Axes for a picture that will not change. matplotlib's own ticks take most of a figure's time.

This module imports matplotlib, so it is itself imported only on first use.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, offset_copy

from smreport.plots.canvas import GUIDE, SMALL
from smreport.plots.lettering import FACE

LENGTH, CLEAR, SIZE = 2.5, 6.0, SMALL - 0.5  # points


@lru_cache(1024)
def _outline(label: str, is_beneath: bool) -> Any:
    """In points from its tick: centred beneath it, or ending to the left of it."""
    path = TextPath((0, 0), label, SIZE, FontProperties(FACE))
    width, height = np.max(path.vertices, axis=0)[0], 0.73 * SIZE  # of a digit
    shift = (-width / 2, -CLEAR - height) if is_beneath else (-CLEAR - width, -height / 2)
    return path.transformed(Affine2D().translate(*shift))


class PictureAxes(Axes):
    """It makes no Tick objects. `finish` draws all of an axis's ticks as two collections."""

    def clear(self) -> None:
        for axis in (self.xaxis, self.yaxis):
            vars(axis)["set_clip_path"] = lambda *_: None  # it would make ticks, to clip them
        super().clear()

    def grid(self, *_: Any, **__: Any) -> None:
        pass

    def tick_params(self, *_: Any, **__: Any) -> None:
        pass

    def _ticks(self, axis: Any, is_beneath: bool) -> None:
        (low, high), formatter = axis.get_view_interval(), axis.get_major_formatter()
        values = np.array([value for value in axis.get_majorticklocs() if low <= value <= high])
        formatter.set_useOffset(False)
        formatter.set_useMathText(False)
        outlines = [_outline(label, is_beneath) for label in formatter.format_ticks(values)]
        shared: dict[str, Any] = {
            "offsets": np.outer(values, (1, 0) if is_beneath else (0, 1)),
            "offset_transform": self.get_xaxis_transform()
            if is_beneath
            else self.get_yaxis_transform(),
            "transform": Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans,
            "clip_on": False,
        }
        mark = Path([(0, 0), (0, -LENGTH) if is_beneath else (-LENGTH, 0)])
        self.add_artist(PathCollection([mark], edgecolors=GUIDE, linewidths=0.6, **shared))
        self.add_artist(PathCollection(outlines, facecolors="black", linewidths=0, **shared))

        reach = min(outline.vertices[:, int(is_beneath)].min() for outline in outlines) - 4
        label, (across, up) = axis.label, (0, reach) if is_beneath else (reach, 0)
        if power := formatter.get_offset():
            label.set_text(f"{label.get_text()} (× {power})")
        label.set_position((0.5, 0) if is_beneath else (0, 0.5))
        label.set_transform(offset_copy(self.transAxes, label.figure, across, up, units="points"))
        self.figure.add_artist(label)
        axis.set_visible(False)

    def finish(self) -> None:
        for side in ("left", "bottom"):
            self.spines[side].set_position(("outward", 0))  # making a tick would have done it
        self._ticks(self.xaxis, is_beneath=True)
        self._ticks(self.yaxis, is_beneath=False)
