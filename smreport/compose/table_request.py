"""What was asked of a regression table, and the defaults that depend on its models and style."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from smreport.compose.regression_table.about import About
from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.arrangement import Arrangement
from smreport.compose.regression_table.body import STATISTICS, Body
from smreport.compose.regression_table.fit_rows import FitRows
from smreport.compose.regression_table.grid import Grid, Place
from smreport.compose.regression_table.table import RegressionTable
from smreport.compose.wording.presentation import Frame, Presentation
from smreport.document.style import Style
from smreport.errors import OptionError
from smreport.findings.coefficients import Scale
from smreport.likelihoods.glm import Glm
from smreport.metrics import MetricChoice
from smreport.metrics.metric import NESTS_NULL
from smreport.model.fit import Fit


@dataclass(frozen=True, kw_only=True)
class TableRequest:
    """The checked options of a regression table. None leaves a choice to the style or the models.

    Each model goes by the key of its place.
    """

    places: Sequence[Place]
    scales: Mapping[str, Scale]
    statistics: Sequence[str] | None  # keys of STATISTICS
    layout: str | None
    level: float
    stars: tuple[float, ...]  # the levels, from the largest
    p_adjust: str | None
    arrangement: Arrangement
    crude: bool
    metrics: MetricChoice
    about: Sequence[str] | None
    user_rows: Mapping[str, Mapping[str, Any]]  # by title, then by model
    column_groups: Mapping[str, Iterable[str]]
    frame: Frame


def _has_usual_beta(fit: Fit, scale: Scale) -> bool:
    """Say whether β would be the familiar one: that of a linear model's fitted coefficients."""
    if scale.standardize or scale.marginal_effects:
        return False
    glm = fit.find(Glm)
    return bool(glm and glm.is_least_squares and fit.predictor and NESTS_NULL.met(fit))


def _default_statistics(
    style: Style, fits: Mapping[str, Fit], scales: Mapping[str, Scale]
) -> tuple[str, ...]:
    """Return the style's statistics, as far as they suit these models."""
    statistics = tuple(STATISTICS[name] for name in style.statistic)
    has_ratios = any(scale.exponentiate for scale in scales.values())
    if statistics == ("std_error",) and has_ratios:
        return ("interval",)  # a ratio's uncertainty is not symmetric
    if "beta" in statistics and not all(_has_usual_beta(fits[key], scales[key]) for key in fits):
        return tuple(name for name in statistics if name != "beta")
    return statistics


def _grid(
    fits: Mapping[str, Fit], request: TableRequest, style: Style, columns_per_model: int
) -> Grid:
    """Place the models, and the crude estimates if they were asked for."""
    places = {place.key: place for place in request.places if place.key in fits}
    if len(places) < sum(place.key in fits for place in request.places):
        raise OptionError("Two models have one name, once joined to their panels'. Rename one.")
    grid = Grid(places, is_stacked=request.layout == "stacked", cells_per_model=columns_per_model)
    if not request.crude:
        return grid
    grid = grid.with_crude()
    is_binary = all(fit.observations.is_binary for fit in fits.values())
    if style.counts_events and is_binary and columns_per_model > 1:
        return replace(grid, stubs=2)  # the second holds the counts of events
    return grid


def regression_table(
    fits: Mapping[str, Fit], request: TableRequest, presentation: Presentation
) -> RegressionTable:
    """Lay out the table of these fits, which may be only some of the request's models."""
    style = presentation.style
    scales = {key: scale for key, scale in request.scales.items() if key in fits}
    if request.statistics is None:
        statistics = _default_statistics(style, fits, scales)
    else:
        statistics = tuple(STATISTICS[name] for name in request.statistics)
    if "beta" in statistics:
        scales = {key: replace(scale, beta=True) for key, scale in scales.items()}

    is_beside = (request.layout or style.layout) != "beneath"
    columns_per_model = 1 + len(statistics) if is_beside else 1
    grid = _grid(fits, request, style, columns_per_model)
    aligned = AlignedEstimates(
        grid, fits, scales, request.level, request.arrangement, presentation, request.p_adjust
    )
    return RegressionTable(
        Body(aligned, statistics, is_beside, request.stars),
        FitRows(aligned, request.metrics, request.stars),
        About(aligned, request.about),
        request.user_rows,
        request.column_groups,
        request.frame,
    )
