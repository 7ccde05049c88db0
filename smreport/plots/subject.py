"""The model that the diagnostic plots are of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array
from smreport.plots.canvas import (
    MOST_POINTS,
    SMALL,
    can_smooth,
)


@dataclass(frozen=True)
class Subject:
    fit: Fit
    residuals: Residuals
    response: str
    terms: Sequence[str]  # the labels of the main equation's columns
    seed: int
    named: Sequence[int]  # the rows that the checks name

    @property
    def is_dense(self) -> bool:
        return len(self.scores) > MOST_POINTS

    @cached_property
    def fitted(self) -> tuple[Array, str]:
        """What the residuals are plotted against, and its name."""
        log_risk = self.residuals.log_relative_risk()
        if log_risk is not None:
            return log_risk, "Linear predictor"
        p = self.fit.required_predictions
        if p.outcome == "categorical" and p.probabilities is not None:
            return p.probabilities @ (
                1.0 + np.arange(p.probabilities.shape[1])
            ), "Expected category"
        return p.predicted, "Fitted value"

    @cached_property
    def is_smoothed(self) -> bool:
        return can_smooth(self.fitted[0][np.isfinite(self.scores)])

    @cached_property
    def cooks_distance(self) -> Array:
        return self.residuals.influence()["cooks_distance"]

    @cached_property
    def shows_contour(self) -> bool:
        return bool((self.cooks_distance >= thresholds.COOKS_DISTANCE / 2).any())

    @cached_property
    def scores(self) -> Array:
        return self.residuals.normal_scores(self.seed)

    @property
    def kind(self) -> str:
        return self.residuals.name

    @property
    def smoothed(self) -> str:
        """The end of a caption."""
        return ", with a smoother." if self.is_smoothed else "."

    def annotate(self, axes: Any, **keys: str) -> None:
        values = {symbol: METRICS[key].compute(self.fit)[0] for symbol, key in keys.items()}
        lines = (f"{symbol} = {v:.3f}" for symbol, v in values.items() if np.isfinite(v))
        text = "\n".join(lines).replace("-", "−")
        axes.text(0.97, 0.04, text, transform=axes.transAxes, ha="right", size=SMALL, color="black")


class Plot(NamedTuple):
    title: str
    caption: Callable[[Subject], str]
    draw: Callable[[Any, Subject], None]
