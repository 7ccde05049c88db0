"""smreport.describe."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import PresentationOptions
from smreport.api.options.inputs import frame_of, presentation_of, unused_labels
from smreport.api.options.rules import Rule, each, is_flag, is_text, one_of
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.tables.descriptives import Descriptives, Groups
from smreport.descriptives import statistics as descriptives
from smreport.descriptives.sample import Sample, of_fit, of_frame
from smreport.document.parts import Section
from smreport.errors import DataError, OptionError
from smreport.numerics.arrays import Index

Names = str | Iterable[str] | None
_NAMES = Rule(lambda v: all(map(is_text, each(v))), "the names of variables")
_COLUMNS = ["group", "variable", "level", "n", "missing", "mean", "sd", "median", "min", "max"]
_COLUMNS += ["share", "smd", "q1", "q3"]


class DescribeOptions(PresentationOptions, total=False):
    by: Annotated[Any, Option(None, None, "Compare the groups of this column, or of this array.")]
    keep: Annotated[Names, Option(None, _NAMES, "Only these variables, in this order.")]
    drop: Annotated[Names, Option(None, _NAMES, "Leave these out.")]
    categorical: Annotated[
        Names, Option(None, _NAMES, "Count every level of these, even if they are numbers.")
    ]
    median: Annotated[
        bool | Names,
        Option(
            False,
            Rule(lambda v: is_flag(v) or _NAMES.passes(v), "True, or the names of variables"),
            "Show the median and quartiles: of every number if True, or of these.",
        ),
    ]
    weights: Annotated[
        Any, Option(None, None, "For a data frame: a column name or an array. A fit has its own.")
    ]


class Description(Output):
    """Summary statistics of some variables, overall and by group."""

    _caption, _pickled = "Summary statistics", ("_found",)

    def __init__(self, found: Descriptives, options: DescribeOptions, frame: Any) -> None:
        self._found, self._presentation = found, found.presentation
        table = found.build()
        table = table if options["auto_notes"] else replace(table, notes=())
        self._templates = options["templates"]
        self._sections = [Section("", [frame_of(options).around(table)])]
        self._advice = unused_labels(found.presentation, [frame])

    def to_frame(self) -> pd.DataFrame:
        """A row for each group, variable and level, unrounded. The first group is "All"."""
        records = [
            {"group": group, "variable": own.name, "level": level, "smd": own.smd}
            | summaries[place]._asdict()
            for place, group in enumerate(["All", *self._found.groups.levels])
            for own in self._found.variables
            for level, summaries in own.summaries.items()
        ]
        return pd.DataFrame(records, columns=_COLUMNS)


def _named(option: str, given: Any, known: Collection[str]) -> list[str]:
    names = [] if given is None else list(dict.fromkeys(map(str, each(given))))
    one_of(known, f"variable in {option}")(option, names)
    return names


def _groups(sample: Sample, by: Any) -> tuple[Groups, list[Index]]:
    total = sample.weights.count(len(sample.rows.positions))
    if by is None:
        return Groups(None, [], [total]), []
    codes, levels = descriptives.levels_of(sample.column(by, "by"))
    if not 0 < len(levels) <= descriptives.MOST_LEVELS:
        raise DataError(
            f"by has {len(levels):,} distinct values. Pass a variable with 1 to "
            f"{descriptives.MOST_LEVELS} groups; pandas.cut makes one from a number."
        )
    rows = [np.flatnonzero(codes == code) for code in range(len(levels))]
    sizes = [sample.weights.on(own).count(len(own)) for own in rows]
    name = by if isinstance(by, str) else getattr(by, "name", None)
    return Groups(None if name is None else str(name), levels, [total, *sizes]), rows


def _sample(source: Any, weights: Any) -> Sample:
    if hasattr(source, "columns"):
        return of_frame(source, weights)
    if weights is not None:
        raise OptionError("A fit is described with its own weights. Leave weights out.")
    return of_fit(read(source))


@verb
def describe(source: Any, **options: Unpack[DescribeOptions]) -> Description:
    """Summary statistics, a balance table or a "Table 1".

    Parameters
    ----------
    source
        A fitted result, whose variables are described on the rows and weights that it used; or a
        data frame.

    Returns
    -------
    Description

    Examples
    --------
    >>> describe(full).to_frame()["mean"].round(2).tolist()
    [4.9, 13.85, 25.19]
    """
    sample, presentation = _sample(source, options["weights"]), presentation_of(options)
    known, (groups, rows) = sample.columns, _groups(sample, options["by"])
    keep, drop = _named("keep", options["keep"], known), _named("drop", options["drop"], known)
    in_full, median = _named("categorical", options["categorical"], known), options["median"]
    shown = keep or [name for name in known if name != groups.variable]
    if not (shown := [name for name in shown if name not in drop]):
        raise OptionError("No variable is left to describe. Keep at least one.")
    factors = sample.factors | presentation.labels.levels.keys()
    variables = [
        descriptives.describe(name, known[name], rows, sample.weights, factors, in_full)
        for name in shown
    ]
    medians = shown * bool(median) if is_flag(median) else _named("median", median, known)
    is_weighted = sample.weights.precision is not None
    found = Descriptives(variables, groups, medians, is_weighted, presentation)
    return Description(found, options, sample.rows.frame)
