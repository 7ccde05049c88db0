"""The verb `means`, and the Means that it returns."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.grid import NAMES, GridOptions, grid_fields
from smreport.api.options.inputs import data_frames, frame_of, presentation_of, unused_labels
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.profile_plots import Drawing, means_drawing
from smreport.compose.tables.means import MeansTable
from smreport.document.parts import Section
from smreport.errors import OptionError
from smreport.findings.grid import GridRequest
from smreport.findings.means import AdjustedMeans, adjusted_means, traced_means

_NUMBERS = ("estimate", "std_error", "df", "lower", "upper")

Variables = Annotated[
    str | Iterable[str] | None,
    Option(
        None,
        NAMES,
        "The variable, or variables, to set to each level. A number is set to round values across "
        "its range. With none, the mean is overall, or for `by` and `at` alone.",
    ),
]


class Means(Output):
    """The average prediction at each level or value of some variables."""

    _caption = "Adjusted means"
    _pickled = ("_frame", "_drawing")

    def __init__(self, results: AdjustedMeans, options: GridOptions) -> None:
        self._results = results
        self._frame = _frame(results)
        self._presentation = presentation_of(options)
        self._templates = options["templates"]
        table = MeansTable(results, self._presentation).build(frame_of(options))
        self._sections = [Section("", [table])]
        self._advice = unused_labels(self._presentation, data_frames([results.fit]))

    def to_frame(self) -> pd.DataFrame:
        """A row for each mean, unrounded, with a column for each variable that was set."""
        return self._frame.copy()

    @cached_property
    def _drawing(self) -> Drawing | None:
        return means_drawing(traced_means(self._results), self._presentation)

    @verb
    def plot(self) -> Any:
        """The means by level, or a number's curve with its band, as a matplotlib Figure."""
        if self._drawing is None:
            raise OptionError(
                'No variable has several values to plot. Name one, as in means(fit, "x").'
            )
        return self._drawing()


def _frame(results: AdjustedMeans) -> pd.DataFrame:
    variables = [axis.variable for axis in results.axes]
    columns = [*(variable.name for variable in variables), *_NUMBERS]
    rows = []
    for mean in results.means:
        values = [mean.cell[variable] for variable in variables]
        rows.append([*values, *(getattr(mean, name) for name in _NUMBERS)])
    frame = pd.DataFrame(rows, columns=columns)
    if results.means[0].outcome is not None:
        outcomes = [mean.outcome for mean in results.means]
        frame.insert(len(variables), "outcome", outcomes, allow_duplicates=True)
    return frame


@verb
def means(result: Any, variables: Variables = None, **options: Unpack[GridOptions]) -> Means:
    """Adjusted means: the average prediction with a variable set to each of its values.

    Parameters
    ----------
    result
        What a model's `fit()` returned.

    Returns
    -------
    Means

    Examples
    --------
    >>> means(full, at={"poverty": [10, 20]}).to_frame()["estimate"].round(2).tolist()
    [4.25, 5.94]
    """
    fit = replace(read(result), inference=options["inference"])
    return Means(adjusted_means(fit, GridRequest(**grid_fields(variables, options))), options)
