"""smreport.table."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Unpack

import pandas as pd

from smreport.adapters import named
from smreport.api.inputs import presentation_of, read_models
from smreport.api.options import ByModel, OwnRow, TableOptions
from smreport.api.output import Output
from smreport.api.valid import each, is_flag, is_list, one_of
from smreport.api.verb import verb
from smreport.compose.arrangement import Arrangement
from smreport.compose.coefficients import STATISTICS
from smreport.compose.presentation import Presentation
from smreport.compose.regression_table import RegressionTable
from smreport.core.fit import Fit
from smreport.document.parts import Section
from smreport.document.style import Style
from smreport.document.text import as_text
from smreport.errors import OptionError, SmreportError, listed, unknown
from smreport.inference.estimates import Scale
from smreport.metrics import choose
from smreport.plots import summaries
from smreport.render.markup import Folder

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]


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
    return {name: Scale(ratios[name], standardized[name], margins[name]) for name in names}


def _stars(given: Any, style: Style) -> tuple[float, ...]:
    if is_flag(given):
        return style.stars if given else ()
    return tuple(sorted(each(given), reverse=True))


def regression_table(
    results: Mapping[str, Any],
    fits: Mapping[str, Fit],
    options: TableOptions,
    presentation: Presentation,
) -> RegressionTable:
    """`results` may hold more models than the `fits` that are shown."""
    style, metrics = presentation.style, options["metrics"]
    scales = _scales(options, results, style)
    has_ratios = any(scale.exponentiate for scale in scales.values())
    usual = ("interval",) if has_ratios and style.statistic == ("std_error",) else style.statistic
    statistics = usual if options["statistic"] is None else each(options["statistic"])
    refitted = {name: fit.result for name, fit in fits.items() if fit.result is not None}
    own_rows = () if options["rows"] is None else options["rows"].items()
    return RegressionTable(
        fits=fits,
        presentation=presentation,
        metrics=choose(
            style.metrics if metrics is None else metrics, list(fits.values()), brief=True
        ),
        metrics_asked=metrics is not None,
        scales=scales,
        level=options["level"],
        arrangement=Arrangement(
            options["keep"],
            options["drop"],
            options["order"],
            options["fixed_effects"],
            style.intercept_last,
        ),
        statistics=tuple(STATISTICS[name] for name in statistics),
        beside=(options["layout"] or style.layout) == "beside",
        stars=_stars(options["stars"], style),
        caption=as_text(options["caption"] or ""),
        label=options["label"],
        notes=[as_text(note) for note in each(options["notes"]) if note],
        own_rows={
            as_text(title): _own_row(title, row, {**results, **refitted}) for title, row in own_rows
        },
        column_groups={} if options["column_groups"] is None else dict(options["column_groups"]),
    )


def _own_row(title: str, row: OwnRow, results: Mapping[str, Any]) -> Mapping[str, Any]:
    if callable(row):
        return {name: row(result) for name, result in results.items()}
    if isinstance(row, Mapping):
        for name in row:
            if str(name) not in results:
                raise unknown(f"model in row {title!r}", name, results)
        return {str(name): value for name, value in row.items()}
    values = (
        [row] * len(results) if isinstance(row, str) or not isinstance(row, Iterable) else list(row)
    )
    if len(values) != len(results):
        raise OptionError(
            f"Row {title!r} has {len(values)} values for {len(results)} models. Give one for each."
        )
    return dict(zip(results, values, strict=True))


def unused_labels(presentation: Presentation, fits: Mapping[str, Fit]) -> list[str]:
    keys = presentation.labels.unused(fits.values())
    return [f"These labels match no term here: {listed(map(repr, keys))}."] if keys else []


class Table(Output):
    """Several models' coefficients side by side."""

    def __init__(self, table: RegressionTable, templates: Folder) -> None:
        self._table, self._presentation, self._templates = table, table.presentation, templates
        self._sections = [Section("", [table.build()])]
        self._unused = unused_labels(table.presentation, table.fits)

    @property
    def notes(self) -> list[str]:
        return super().notes + self._unused

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and term shown, unrounded, on the scale shown."""
        records = [
            (name, e.term.name, *e[1:7], panel.title)
            for name in self._table.fits
            for panel in self._table.arranged[0]
            for line in panel.lines
            if (e := line.estimates.get(name))
        ]
        return pd.DataFrame(records, columns=["model", "term", *_NUMBERS, "equation"])

    @verb
    def plot(self) -> Any:
        """A forest plot, as a matplotlib Figure. Intercepts and extra parameters are left out."""
        table, labels = self._table, self._presentation.labels
        panels = [panel for panel in table.arranged[0] if panel.role != "extras"]
        lines = [(panel, line) for panel in panels for line in panel.lines if line.term.factors]
        if not lines:
            raise SmreportError("The table has no slopes to plot. Keep at least one term.")
        scales: dict[tuple[str, bool], dict[str, list[summaries.Interval | None]]] = {}
        for name in table.fits:
            for place, (_, line) in enumerate(lines):
                if (e := line.estimates.get(name)) and not (e.aliased or e.diverging):
                    block = next(b for b in table.blocks[name] if e in b.estimates)
                    kind = block.ratio or table.plain_estimate_name(name)
                    title = f"{kind} ({100 * table.level:g}% CI)"
                    own = scales.setdefault((title, bool(block.ratio)), {})
                    own.setdefault(name, [None] * len(lines))[place] = e.estimate, e.lower, e.upper
        if not scales:
            raise SmreportError("No slope has a finite estimate to plot. See .notes.")
        names = [
            f"{p.title}: " * (len(panels) > 1 and bool(p.title)) + labels.term(line.term)
            for p, line in lines
        ]
        return summaries.forest(names, scales)


@verb
def table(models: Any, **options: Unpack[TableOptions]) -> Table:
    """Coefficients of several models side by side, with fit metrics beneath.

    Parameters
    ----------
    models
        A fitted result, a list of them, or a dict of name to result.

    Returns
    -------
    Table

    Examples
    --------
    >>> frame = table([base, full], keep=["poverty"]).to_frame()
    >>> frame["estimate"].round(3).tolist()
    [0.635, 0.169]
    """
    results = named(models)
    fits = read_models(
        results, common_sample=options["common_sample"], count_scale=options["count_scale"]
    )
    found = regression_table(results, fits, options, presentation_of(options))
    return Table(found, options["templates"])
