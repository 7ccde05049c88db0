"""smreport.table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from smreport.adapters import named
from smreport.api.comparison import read_models
from smreport.api.output import Output, verb
from smreport.compose.arrangement import Arrangement, Pattern, Patterns
from smreport.compose.coefficients import stars_from, statistics_from
from smreport.compose.labels import Labels
from smreport.compose.presentation import Presentation
from smreport.compose.regression_table import RegressionTable
from smreport.core.fit import Fit
from smreport.document.parts import Section
from smreport.document.style import Style, style_named
from smreport.document.text import as_text
from smreport.errors import OptionError, SmreportError, listed, unknown
from smreport.inference.estimates import Scale
from smreport.metrics import Selection, choose
from smreport.plots import summaries
from smreport.render.markup import Folder, check_templates
from smreport.validation.bootstrap import check_level

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
OwnRow = Sequence[Any] | Mapping[str, Any] | Callable[[Any], Any]


@dataclass(frozen=True)
class TableOptions:
    """The options that `table` and `report` share; see `table`."""

    labels: Mapping[Any, str] | None = None
    keep: Patterns = None
    drop: Patterns = None
    order: Patterns = None
    fixed_effects: Patterns | Mapping[str, Pattern] = None
    statistic: str | Iterable[str] | None = None
    layout: Literal["beneath", "beside"] | None = None
    level: float = 0.95
    stars: bool | Iterable[float] = False
    exponentiate: bool | None = None
    standardize: bool = False
    marginal_effects: bool = False
    column_groups: Mapping[str, Iterable[str]] | None = None
    rows: Mapping[str, OwnRow] | None = None
    style: str | Style = "default"
    digits: int | None = None
    decimal: str = "."
    caption: str | None = None
    notes: str | Iterable[str] | None = None
    label: str | None = None

    def presentation(self) -> Presentation:
        style = style_named(self.style)
        return Presentation(style, style.numbers(self.digits, self.decimal), Labels(self.labels))

    def table(
        self,
        results: Mapping[str, Any],
        fits: Mapping[str, Fit],
        metrics: Selection,
        presentation: Presentation,
    ) -> RegressionTable:
        style = presentation.style
        check_level(self.level, "level")
        if (layout := self.layout or style.layout) not in ("beneath", "beside"):
            raise unknown("layout", layout, ("beneath", "beside"))
        ratios = (
            style.exponentiate and not self.marginal_effects
            if self.exponentiate is None
            else self.exponentiate
        )
        usual = ("interval",) if ratios and style.statistic == ("std_error",) else style.statistic
        notes = [self.notes] if isinstance(self.notes, str) else self.notes or ()
        return RegressionTable(
            fits,
            presentation,
            choose(style.metrics if metrics is None else metrics, list(fits.values()), brief=True),
            metrics is not None,
            Scale(ratios, self.standardize, self.marginal_effects, self.level),
            Arrangement(self.keep, self.drop, self.order, self.fixed_effects, style.intercept_last),
            statistics_from(usual if self.statistic is None else self.statistic),
            layout == "beside",
            stars_from(self.stars, style.stars),
            as_text(self.caption or ""),
            self.label,
            [as_text(note) for note in notes if note],
            {
                as_text(title): _own_row(title, row, results)
                for title, row in (self.rows or {}).items()
            },
            self.column_groups or {},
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
                    kind = block.ratio or table.plain_estimate_name
                    title = f"{kind} ({100 * table.scale.level:g}% CI)"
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
def table(
    models: Any,
    *,
    metrics: Selection = None,
    labels: Mapping[Any, str] | None = None,
    keep: Patterns = None,
    drop: Patterns = None,
    order: Patterns = None,
    fixed_effects: Patterns | Mapping[str, Pattern] = None,
    statistic: str | Iterable[str] | None = None,
    layout: Literal["beneath", "beside"] | None = None,
    level: float = 0.95,
    stars: bool | Iterable[float] = False,
    exponentiate: bool | None = None,
    standardize: bool = False,
    marginal_effects: bool = False,
    column_groups: Mapping[str, Iterable[str]] | None = None,
    rows: Mapping[str, OwnRow] | None = None,
    style: str | Style = "default",
    digits: int | None = None,
    decimal: str = ".",
    caption: str | None = None,
    notes: str | Iterable[str] | None = None,
    label: str | None = None,
    count_scale: bool = False,
    templates: Folder = None,
) -> Table:
    """Coefficients of several models side by side, with fit metrics beneath.

    docs/tables.md describes each option.

    >>> frame = table([base, full], keep=["poverty"]).to_frame()
    >>> frame["estimate"].round(3).tolist()
    [0.635, 0.169]
    """
    given = locals()
    options = TableOptions(**{name: given[name] for name in TableOptions.__dataclass_fields__})
    check_templates(templates)
    results = named(models)
    fits = read_models(results, common_sample=False, count_scale=count_scale)
    return Table(options.table(results, fits, metrics, options.presentation()), templates)
