"""smreport.table."""

from collections.abc import Mapping
from typing import Any, Unpack

import pandas as pd

from smreport.adapters import named
from smreport.adapters.registry import is_readable
from smreport.api.options.declarations import TableOptions
from smreport.api.options.inputs import presentation_of, read_models, unused_labels
from smreport.api.options.table import regression_table
from smreport.api.options.verb import verb
from smreport.api.output import Output
from smreport.compose.regression_table.grid import Place
from smreport.compose.regression_table.table import RegressionTable
from smreport.document.parts import Section
from smreport.errors import OptionError, SmreportError
from smreport.model.capabilities import Imputed
from smreport.model.fit import Fit
from smreport.plots import summaries
from smreport.render.markup import Folder

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]


def _panels(models: Any) -> dict[str, dict[str, Any]]:
    """By title, each with its models by name. A table with no panels has one with no title."""
    results = named(models)
    nested = [
        isinstance(value, list | tuple | Mapping) and not is_readable(value)
        for value in results.values()
    ]
    if not any(nested):
        return {"": results}
    if not (all(nested) and isinstance(models, Mapping)):
        raise OptionError(
            "For panels, pass a dict whose every value is a list or dict of models, such as "
            '{"A. Men": [m1, m2], "B. Women": [w1, w2]}.'
        )
    return {title: named(own) for title, own in results.items()}


class Table(Output):
    """Several models' coefficients side by side."""

    _caption = "Regression results"

    def __init__(self, table: RegressionTable, templates: Folder) -> None:
        self._aligned, self._statistics = table.body.aligned, table.body.statistics
        self._presentation, self._templates = self._aligned.presentation, templates
        self._sections = [Section("", [table.build()])]
        frames = (fit.rows and fit.rows.frame for fit in self._aligned.fits.values())
        self._advice = unused_labels(self._presentation, frames)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and term shown, unrounded, on the scale shown."""
        records = [
            (
                place.column,
                e.term.name,
                *e[1:7],
                equation.title,
                place.panel,
                e.beta,
                e.joint.p_value,
                e.fmi,
            )
            for key, place in self._aligned.grid.places.items()
            for equation in self._aligned.equations
            for line in equation.lines
            if (e := line.estimates.get(key))
        ]
        names = ["model", "term", *_NUMBERS, "equation", "panel", "beta", "joint_p", "fmi"]
        has_joint = any(scale.joint for scale in self._aligned.scales.values())
        idle = ["beta"] * ("beta" not in self._statistics) + ["joint_p"] * (not has_joint)
        idle += ["fmi"] * (not any(fit.find(Imputed) for fit in self._aligned.fits.values()))
        return pd.DataFrame(records, columns=names).drop(columns=idle)

    @verb
    def plot(self) -> Any:
        """A forest plot, as a matplotlib Figure. Intercepts and extra parameters are left out."""
        table, labels = self._aligned, self._presentation.labels
        equations = [own for own in table.equations if own.role != "extras"]
        lines = [(own, line) for own in equations for line in own.lines if line.term.factors]
        if not lines:
            raise SmreportError("The table has no slopes to plot. Keep at least one term.")
        scales: dict[tuple[str, bool], dict[str, list[summaries.Interval | None]]] = {}
        for name in table.grid.places:
            for place, (_, line) in enumerate(lines):
                if (e := line.estimates.get(name)) and not (e.aliased or e.diverging):
                    kind = e.ratio or table.plain_kind(name)
                    title = f"{kind} ({100 * table.level:g}% CI)"
                    own = scales.setdefault((title, bool(e.ratio)), {})
                    own.setdefault(name, [None] * len(lines))[place] = e.estimate, e.lower, e.upper
        if not scales:
            raise SmreportError("No slope has a finite estimate to plot. See .notes.")
        names = [
            f"{p.title}: " * (len(equations) > 1 and bool(p.title)) + labels.term(line.term)
            for p, line in lines
        ]
        return summaries.forest(names, scales)


@verb
def table(models: Any, **options: Unpack[TableOptions]) -> Table:
    """Coefficients of several models side by side, with fit metrics beneath.

    Parameters
    ----------
    models
        A fitted result, a list of them, or a dict of name to result. A dict whose values are
        lists or dicts of results makes panels.

    Returns
    -------
    Table

    Examples
    --------
    >>> frame = table([base, full], keep=["poverty"]).to_frame()
    >>> frame["estimate"].round(3).tolist()
    [0.635, 0.169]
    """
    results, fits = dict[Place, Any](), dict[str, Fit]()
    for title, own in _panels(models).items():
        placed = {Place(title, name): result for name, result in own.items()}
        results |= placed
        fits |= read_models(
            {place.key: result for place, result in placed.items()},
            common_sample=options["common_sample"],
            count_scale=options["count_scale"],
        )
    found = regression_table(results, fits, options, presentation_of(options))
    return Table(found, options["templates"])
