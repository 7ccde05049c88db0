"""Checks the options of a regression table against its models, and makes a request of them."""

from collections.abc import Collection, Mapping
from typing import Any

from smreport.api.options.declarations import ByModel, TableOptions, UserRow
from smreport.api.options.inputs import frame_of
from smreport.api.options.rules import each, is_flag, is_list
from smreport.compose.regression_table.arrangement import Arrangement
from smreport.compose.regression_table.grid import Place
from smreport.compose.table_request import TableRequest
from smreport.document.style import Style
from smreport.document.text import as_text
from smreport.errors import OptionError, unknown
from smreport.findings.coefficients import Scale
from smreport.model.fit import Fit


def _by_column(given: Any, columns: Collection[str], *, subject: str, where: str) -> dict[str, Any]:
    """Spread one value, a list or a dict over the columns. A dict may leave some out, as None.

    `subject` and `where` name the option in errors, at the start of a sentence and within one.
    """
    if isinstance(given, Mapping):
        by_name = {str(name): value for name, value in given.items()}
        for name in by_name:
            if name not in columns:
                raise unknown(f"model in {where}", name, columns)
        return {column: by_name.get(column) for column in columns}
    if not is_list(given):
        return dict.fromkeys(columns, given)
    values = list(given)
    if len(values) != len(columns):
        raise OptionError(
            f"{subject} has {len(values)} values for {len(columns)} models. Give one for each."
        )
    return dict(zip(columns, values, strict=True))


def _flags(option: str, given: ByModel, columns: Collection[str]) -> dict[str, bool]:
    """Return the value of a True-or-False option for each column."""
    values = _by_column(given, columns, subject=option, where=option)
    return {column: bool(value) for column, value in values.items()}


def _scales(options: TableOptions, columns: Collection[str], style: Style) -> dict[str, Scale]:
    """Return the scale of each column's estimates, refusing the options that conflict."""
    marginal = _flags("marginal_effects", options["marginal_effects"], columns)
    standardized = _flags("standardize", options["standardize"], columns)
    if options["exponentiate"] is None:
        ratios = {column: style.exponentiate and not marginal[column] for column in columns}
    else:
        ratios = _flags("exponentiate", options["exponentiate"], columns)

    if any(marginal[column] and (ratios[column] or standardized[column]) for column in columns):
        raise OptionError("marginal_effects cannot be combined with exponentiate or standardize.")
    is_rescaled = any(marginal.values()) or any(standardized.values())
    if is_rescaled and (options["joint"] or "beta" in each(options["statistic"])):
        raise OptionError(
            'joint and statistic="beta" go with the fitted coefficients. Leave them out, or '
            "leave out standardize and marginal_effects."
        )
    return {
        column: Scale(
            exponentiate=ratios[column],
            standardize=standardized[column],
            marginal_effects=marginal[column],
            joint=options["joint"],
        )
        for column in columns
    }


def _star_levels(given: Any, style: Style) -> tuple[float, ...]:
    if is_flag(given):
        return style.stars if given else ()
    return tuple(sorted(each(given), reverse=True))


def _user_row(
    title: str,
    row: UserRow,
    results: Mapping[Place, Any],
    fits: Mapping[str, Fit],
    columns: Collection[str],
) -> dict[str, Any]:
    """Return each model's value in one of the user's rows."""
    if not callable(row):
        by_column = _by_column(row, columns, subject=f"Row {title!r}", where=f"row {title!r}")
        return {place.key: by_column[place.column] for place in results}
    values = {}
    for place, given in results.items():
        # The function must see the result that is shown, which common_sample may have refitted.
        shown = fits[place.key].result
        values[place.key] = row(given if shown is None else shown)
    return values


def _check_layout(options: TableOptions, places: Collection[Place]) -> None:
    if options["layout"] != "stacked":
        return
    has_panels = any(place.panel for place in places)
    if has_panels or options["crude"] or options["column_groups"] is not None:
        raise OptionError(
            'layout="stacked" has one column of steps, so it takes no panels, crude or '
            "column_groups. Use another layout."
        )


def table_request(
    results: Mapping[Place, Any], fits: Mapping[str, Fit], options: TableOptions, style: Style
) -> TableRequest:
    """Make the request for a table of the user's results, whose `fits` go by their places' keys."""
    columns = list(dict.fromkeys(place.column for place in results))
    scales = _scales(options, columns, style)
    _check_layout(options, results)
    user_rows = {}
    if options["rows"] is not None:
        for title, row in options["rows"].items():
            user_rows[as_text(title)] = _user_row(title, row, results, fits, columns)
    arrangement = Arrangement(
        options["keep"],
        options["drop"],
        options["order"],
        options["fixed_effects"],
        style.intercept_last,
    )
    return TableRequest(
        places=list(results),
        scales={place.key: scales[place.column] for place in results},
        statistics=None if options["statistic"] is None else each(options["statistic"]),
        layout=options["layout"],
        level=options["level"],
        stars=_star_levels(options["stars"], style),
        p_adjust=options["p_adjust"],
        arrangement=arrangement,
        crude=options["crude"],
        metrics=options["metrics"],
        about=None if options["about"] is None else each(options["about"]),
        user_rows=user_rows,
        column_groups={} if options["column_groups"] is None else dict(options["column_groups"]),
        frame=frame_of(options),
    )
