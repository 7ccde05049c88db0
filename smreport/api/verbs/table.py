"""The verb `table`, and the Table that it returns."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import pandas as pd

from smreport.adapters import named
from smreport.adapters.registry import is_readable
from smreport.api.options.declarations import TableOptions
from smreport.api.options.inputs import data_frames, presentation_of, read_models, unused_labels
from smreport.api.options.table import table_request
from smreport.api.options.verb import verb
from smreport.api.output import Output
from smreport.compose.forest_plot import forest_plot
from smreport.compose.regression_table.grid import Place
from smreport.compose.regression_table.table import RegressionTable
from smreport.compose.table_request import regression_table
from smreport.document.parts import Section
from smreport.errors import OptionError
from smreport.model.capabilities import Imputed
from smreport.model.fit import Fit
from smreport.render.markup import Folder

_NUMBERS = ("estimate", "std_error", "statistic", "p_value", "lower", "upper")


class Table(Output):
    """Several models' coefficients side by side."""

    _caption = "Regression results"

    def __init__(self, table: RegressionTable, templates: Folder) -> None:
        self._aligned = table.body.aligned
        self._statistics = table.body.statistics
        self._presentation = self._aligned.presentation
        self._templates = templates
        self._sections = [Section("", [table.build()])]
        self._advice = unused_labels(self._presentation, data_frames(self._aligned.fits.values()))

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and term shown, unrounded, on the scale shown."""
        columns = ["model", "term", *_NUMBERS, "equation", "panel", "df", "corrected"]
        if "beta" in self._statistics:
            columns.append("beta")
        if self._aligned.has_joint_tests:
            columns.append("joint_p")
        if any(fit.find(Imputed) for fit in self._aligned.fits.values()):
            columns.append("fmi")
        return pd.DataFrame(self._records(), columns=columns)

    def _records(self) -> Iterator[dict[str, Any]]:
        """Yield every column that the frame can have, for each model and term."""
        for key, place in self._aligned.grid.places.items():
            for equation in self._aligned.equations:
                for line in equation.lines:
                    if key not in line.estimates:
                        continue
                    estimate = line.estimates[key]
                    yield {
                        "model": place.column,
                        "term": estimate.term.name,
                        **{name: getattr(estimate, name) for name in _NUMBERS},
                        "equation": equation.title,
                        "panel": place.panel,
                        "df": estimate.df,
                        "corrected": estimate.method.is_correction,
                        "beta": estimate.beta,
                        "joint_p": estimate.joint.p_value,
                        "fmi": estimate.fmi,
                    }

    @verb
    def plot(self) -> Any:
        """A forest plot, as a matplotlib Figure. Intercepts and extra parameters are left out."""
        return forest_plot(self._aligned)


def _is_panel(value: Any) -> bool:
    """Say whether this is a collection of results, and not one that happens to be a container."""
    return isinstance(value, list | tuple | Mapping) and not is_readable(value)


def _panels(models: Any) -> dict[str, dict[str, Any]]:
    """Return the results by panel title, then by name. With no panels, the one title is empty."""
    entries = named(models)
    are_panels = [_is_panel(value) for value in entries.values()]
    if not any(are_panels):
        return {"": entries}
    if not (all(are_panels) and isinstance(models, Mapping)):
        raise OptionError(
            "For panels, pass a dict whose every value is a list or dict of models, such as "
            '{"A. Men": [m1, m2], "B. Women": [w1, w2]}.'
        )
    return {title: named(panel) for title, panel in entries.items()}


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
    results: dict[Place, Any] = {}
    fits: dict[str, Fit] = {}
    # Each panel is read on its own, because a common sample is common only within a panel.
    for title, panel in _panels(models).items():
        placed = {Place(title, name): result for name, result in panel.items()}
        results |= placed
        fits |= read_models(
            {place.key: result for place, result in placed.items()},
            common_sample=options["common_sample"],
            count_scale=options["count_scale"],
            inference=options["inference"],
        )
    presentation = presentation_of(options)
    request = table_request(results, fits, options, presentation.style)
    return Table(regression_table(fits, request, presentation), options["templates"])
