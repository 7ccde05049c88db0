"""The model that the diagnostic plots are of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array
from smreport.plots.scatter import MOST_POINTS, can_smooth


@dataclass(frozen=True)
class Subject:
    """A fit, with the labels and arrays that its plots and their captions share."""

    fit: Fit
    residuals: Residuals
    response: str
    terms: Sequence[str]  # the labels of the main equation's columns
    seed: int  # for randomised quantile residuals
    named_rows: Sequence[int]  # the rows that the checks name

    @cached_property
    def normal_scores(self) -> Array:
        """The residuals, on a scale that is standard normal if the model is right."""
        return self.residuals.normal_scores(self.seed)

    @property
    def residual_name(self) -> str:
        return self.residuals.name

    @cached_property
    def fitted(self) -> tuple[Array, str]:
        """The values that the residuals are plotted against, and their name."""
        log_risk = self.residuals.log_relative_risk()
        if log_risk is not None:
            return log_risk, "Linear predictor"
        predictions = self.fit.required_predictions
        if predictions.outcome == "categorical" and predictions.probabilities is not None:
            categories = 1.0 + np.arange(predictions.probabilities.shape[1])
            return predictions.probabilities @ categories, "Expected category"
        return predictions.predicted, "Fitted value"

    @cached_property
    def cooks_distance(self) -> Array:
        return self.residuals.influence()["cooks_distance"]

    @property
    def is_dense(self) -> bool:
        """Whether the scatter plots show a density in place of every point."""
        return len(self.normal_scores) > MOST_POINTS

    @cached_property
    def is_smoothed(self) -> bool:
        """Whether the plots against fitted values have a smoother."""
        fitted, _ = self.fitted
        return can_smooth(fitted[np.isfinite(self.normal_scores)])

    @cached_property
    def shows_contour(self) -> bool:
        """Whether any row comes near enough to the limit on Cook's distance to draw that limit."""
        return bool((self.cooks_distance >= thresholds.COOKS_DISTANCE / 2).any())


class Plot(NamedTuple):
    """One kind of panel. `draw` takes the matplotlib axes to draw on."""

    title: str
    caption: Callable[[Subject], str]
    draw: Callable[[Any, Subject], None]
