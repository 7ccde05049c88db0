"""Turns the options of `table` and `report` into a RegressionTable."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from smreport.api.options.declarations import ByModel, OwnRow, TableOptions
from smreport.api.options.inputs import frame_of
from smreport.api.options.rules import each, is_flag, is_list, one_of
from smreport.compose.regression_table.about import About
from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.arrangement import Arrangement
from smreport.compose.regression_table.body import STATISTICS, Body
from smreport.compose.regression_table.fit_rows import FitRows
from smreport.compose.regression_table.grid import Grid, Place
from smreport.compose.regression_table.table import RegressionTable
from smreport.compose.wording.presentation import Presentation
from smreport.document.style import Style
from smreport.document.text import as_text
from smreport.errors import OptionError, unknown
from smreport.estimates.coefficients import Scale
from smreport.likelihoods.glm import Glm
from smreport.metrics.metric import NESTS_NULL
from smreport.model.fit import Fit


def _by_model(option: str, given: ByModel, names: Collection[str]) -> dict[str, bool]:
    if isinstance(given, Mapping):
        one_of(names, f"model in {option}")(option, list(map(str, given)))
        return {name: bool(given.get(name)) for name in names} | {
            str(n): bool(v) for n, v in given.items()
        }
    flags = each(given) if is_list(given) else [given] * len(names)
    if len(flags) != len(names):
        raise OptionError(
            f"{option} has {len(flags)} values for {len(names)} models. Give one for each."
        )
    return dict(zip(names, map(bool, flags), strict=True))


def _scales(options: TableOptions, names: Collection[str], style: Style) -> dict[str, Scale]:
    margins = _by_model("marginal_effects", options["marginal_effects"], names)
    standardized = _by_model("standardize", options["standardize"], names)
    ratios = {name: style.exponentiate and not margins[name] for name in names}
    if options["exponentiate"] is not None:
        ratios = _by_model("exponentiate", options["exponentiate"], names)
    if any(margins[name] and (ratios[name] or standardized[name]) for name in names):
        raise OptionError("marginal_effects cannot be combined with exponentiate or standardize.")
    is_rescaled = any(margins.values()) or any(standardized.values())
    if is_rescaled and (options["joint"] or "beta" in each(options["statistic"])):
        raise OptionError(
            'joint and statistic="beta" go with the fitted coefficients. Leave them out, or '
            "leave out standardize and marginal_effects."
        )
    return {n: Scale(ratios[n], standardized[n], margins[n], joint=options["joint"]) for n in names}


def _has_plain_beta(fit: Fit, scale: Scale) -> bool:
    glm = fit.find(Glm)
    is_linear = glm and glm.is_least_squares and fit.predictor and NESTS_NULL.met(fit)
    return bool(is_linear) and not (scale.standardize or scale.marginal_effects)


def _statistics(
    given: Any, style: Style, fits: Mapping[str, Fit], scales: Mapping[str, Scale]
) -> tuple[str, ...]:
    """A style's β is left out where it would not be the usual one of a linear model."""
    if given is not None:
        return tuple(STATISTICS[name] for name in each(given))
    usual = tuple(STATISTICS[name] for name in style.statistic)
    if usual == ("std_error",) and any(scale.exponentiate for scale in scales.values()):
        return ("interval",)
    if "beta" in usual and not all(_has_plain_beta(fits[key], scales[key]) for key in fits):
        return tuple(name for name in usual if name != "beta")
    return usual


def _stars(given: Any, style: Style) -> tuple[float, ...]:
    if is_flag(given):
        return style.stars if given else ()
    return tuple(sorted(each(given), reverse=True))


def _by_column(title: str, row: Any, names: Collection[str]) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        for name in row:
            if str(name) not in names:
                raise unknown(f"model in row {title!r}", name, names)
        return {str(name): value for name, value in row.items()}
    is_single = isinstance(row, str) or not isinstance(row, Iterable)
    values = [row] * len(names) if is_single else list(row)
    if len(values) != len(names):
        raise OptionError(
            f"Row {title!r} has {len(values)} values for {len(names)} models. Give one for each."
        )
    return dict(zip(names, values, strict=True))


def _own_row(title: str, row: OwnRow, results: Mapping[Place, Any]) -> dict[str, Any]:
    if callable(row):
        return {place.key: row(result) for place, result in results.items()}
    values = _by_column(title, row, list(dict.fromkeys(place.column for place in results)))
    return {place.key: values.get(place.column) for place in results}


def _grid(
    places: Iterable[Place], fits: Mapping[str, Fit], options: TableOptions, style: Style, unit: int
) -> Grid:
    grid = Grid(
        {p.key: p for p in places if p.key in fits}, options["layout"] == "stacked", unit=unit
    )
    has_panels = any(place.panel for place in grid.places.values())
    if grid.is_stacked and (has_panels or options["crude"] or options["column_groups"] is not None):
        raise OptionError(
            'layout="stacked" has one column of steps, so it takes no panels, crude or '
            "column_groups. Use another layout."
        )
    if not options["crude"]:
        return grid
    is_binary = all(fit.observations.is_binary for fit in fits.values())
    return replace(grid.with_crude(), stubs=1 + (style.counts_events and is_binary and unit > 1))


def regression_table(
    results: Mapping[Place, Any],
    fits: Mapping[str, Fit],
    options: TableOptions,
    presentation: Presentation,
) -> RegressionTable:
    """`results` may hold more models than the `fits` that are shown, which go by their keys."""
    style, names = presentation.style, list(dict.fromkeys(place.column for place in results))
    by_column = _scales(options, names, style)
    scales = {place.key: by_column[place.column] for place in results if place.key in fits}
    statistics = _statistics(options["statistic"], style, fits, scales)
    if "beta" in statistics:
        scales = {key: replace(scale, beta=True) for key, scale in scales.items()}
    beside = (options["layout"] or style.layout) != "beneath"
    grid = _grid(results, fits, options, style, 1 + len(statistics) * beside)
    patterns = options["keep"], options["drop"], options["order"], options["fixed_effects"]
    arrangement = Arrangement(*patterns, style.intercept_last)
    aligned = AlignedEstimates(
        grid, fits, scales, options["level"], arrangement, presentation, options["p_adjust"]
    )
    refitted = {grid.places[key]: fit.result for key, fit in fits.items() if fit.result is not None}
    own_rows = () if options["rows"] is None else options["rows"].items()
    stars = _stars(options["stars"], style)
    return RegressionTable(
        Body(aligned, statistics, beside, stars),
        FitRows(aligned, options["metrics"], stars),
        About(aligned, None if options["about"] is None else each(options["about"])),
        {as_text(title): _own_row(title, row, {**results, **refitted}) for title, row in own_rows},
        {} if options["column_groups"] is None else dict(options["column_groups"]),
        frame_of(options),
    )
