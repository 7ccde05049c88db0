"""Adjusted means: the average prediction with some variables set to each of their values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.errors import OptionError
from smreport.estimates.estimates import Estimates
from smreport.estimates.inference import Inference, infer
from smreport.estimates.margins import Margins
from smreport.estimates.wald import Method
from smreport.findings.crude import Count
from smreport.findings.grid import (
    Axis,
    Extrapolation,
    Grid,
    GridRequest,
    Origin,
    cells_of,
    curve_points,
    events_in,
    extrapolations,
)
from smreport.formula.settings import Setting
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.link import Link
from smreport.numerics.arrays import floats

_LOG = Link("log", np.log, np.exp, np.reciprocal)
_LOGIT = Link("logit", special.logit, special.expit, lambda p: floats(1 / (p * (1 - p))))


class AdjustedMean(NamedTuple):
    """One cell's mean, or its probability of one `outcome`, with the events that it had."""

    cell: Setting
    outcome: str | None
    estimate: float  # NaN if the data do not identify it
    std_error: float
    df: float
    lower: float
    upper: float
    method: Method
    events: Count | None


@dataclass(frozen=True)
class AdjustedMeans:
    """A mean for each cell, by `held` values first, and then by those of the `named` variables.

    `interval_link` is the scale on which the intervals are symmetric, if not the response's.
    """

    fit: Fit
    request: GridRequest
    named: Sequence[Axis]
    held: Sequence[Axis]
    means: Sequence[AdjustedMean]
    interval_link: Link | None
    extrapolations: Sequence[Extrapolation]

    @property
    def axes(self) -> list[Axis]:
        return [*self.named, *self.held]


def _interval_link(fit: Fit) -> Link | None:
    """Choose a scale that keeps intervals within the values that the mean can have."""
    predictor = require(fit.predictor, "means")()
    link = predictor.mean.link
    if link is None:
        return _LOGIT if predictor.outcomes else _LOG
    return None if link.is_power else link


def _inferred(means: Estimates, link: Link | None, level: float) -> Inference:
    """Return the means with intervals from the link's scale, as emmeans gives them."""
    if link is None:
        return infer(means, level)
    slopes = link.slope(means.values)
    linked = replace(
        means, values=link.forward(means.values), gradients=means.jacobian * slopes[:, None]
    )
    inference = infer(linked, level)
    limits = link.inverse(inference.lower), link.inverse(inference.upper)
    return inference._replace(
        estimate=np.where(means.aliased, np.nan, means.values),
        std_error=means.std_errors,
        lower=np.minimum(*limits),
        upper=np.maximum(*limits),
    )


def adjusted_means(fit: Fit, request: GridRequest) -> AdjustedMeans:
    """Return the average prediction in each cell of the grid."""
    margins = Margins(fit, "means", balanced=request.balanced)
    grid = Grid(margins, request)
    variables = list(dict.fromkeys(map(grid.variable, request.variables)))
    for name in request.by:
        if grid.variable(name) in variables:
            raise OptionError(f"{name} is both a variable and in by=. Name it once.")
    # Only the first traces a curve, and any other number gives one for each of a few values.
    named = [grid.axis(variable, Origin.RANGE) for variable in variables[:1]]
    named += [grid.axis(variable, Origin.SPREAD) for variable in variables[1:]]
    held = [axis for axis in grid.held() if axis.variable not in variables]
    cells = cells_of([*held, *named])
    counts = [events_in(margins, cell) for cell in cells]
    link = _interval_link(fit)
    means = []
    for estimates in margins.estimates(margins.means(cells)):
        inference = _inferred(estimates, link, request.level)
        for row, cell in enumerate(cells):
            mean = AdjustedMean(
                cell=cell,
                outcome=estimates.meaning.outcome,
                estimate=float(inference.estimate[row]),
                std_error=float(inference.std_error[row]),
                df=float(inference.df[row]),
                lower=float(inference.lower[row]),
                upper=float(inference.upper[row]),
                method=inference.methods[row],
                events=counts[row],
            )
            means.append(mean)
    return AdjustedMeans(fit, request, named, held, means, link, extrapolations([*named, *held]))


def traced_means(results: AdjustedMeans) -> AdjustedMeans:
    """Return means across a number's range at enough values for a smooth curve. Others are kept."""
    if not results.named or results.named[0].origin is not Origin.RANGE:
        return results
    request = replace(results.request, points=curve_points(results.axes[1:]))
    return adjusted_means(results.fit, request)
