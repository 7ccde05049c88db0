"""The verb `describe`, and the Description that it returns."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Annotated, Any, Unpack

import pandas as pd

from smreport.adapters import read
from smreport.api.options.declarations import PresentationOptions
from smreport.api.options.inputs import frame_of, presentation_of, unused_labels
from smreport.api.options.rules import Rule, all_items, each, is_flag, is_text, some_of
from smreport.api.options.verb import Option, verb
from smreport.api.output import Output
from smreport.compose.tables.descriptives import Descriptives
from smreport.descriptives import statistics
from smreport.descriptives.groups import Groups, groups_of
from smreport.descriptives.sample import Sample, of_fit, of_frame
from smreport.descriptives.totals import totals_of
from smreport.document.parts import Section
from smreport.errors import OptionError

type Names = str | Iterable[str] | None

_NAMES = Rule(all_items(is_text), "the names of variables")
_FLAG_OR_NAMES = Rule(
    lambda value: is_flag(value) or _NAMES.passes(value), "True, or the names of variables"
)
_KEY_COLUMNS = ("group", "variable", "level")
_NUMBERS = ("n", "missing", "mean", "sd", "median", "min", "max", "share", "smd", "q1", "q3")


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
            _FLAG_OR_NAMES,
            "Show the median and quartiles: of every number if True, or of these.",
        ),
    ]
    weights: Annotated[
        Any, Option(None, None, "For a data frame: a column name or an array. A fit has its own.")
    ]


class Description(Output):
    """Summary statistics of some variables, overall and by group."""

    _caption = "Summary statistics"
    _pickled = ("_descriptives",)

    def __init__(self, descriptives: Descriptives, options: DescribeOptions, data: Any) -> None:
        self._descriptives = descriptives
        self._presentation = descriptives.presentation
        self._templates = options["templates"]
        table = descriptives.build()
        if not options["auto_notes"]:
            table = replace(table, notes=())
        self._sections = [Section("", [frame_of(options).around(table)])]
        self._advice = unused_labels(self._presentation, [data])

    def to_frame(self) -> pd.DataFrame:
        """A row for each group, variable and level, unrounded. The first group is "All"."""
        descriptives = self._descriptives
        records = []
        for position, group in enumerate(["All", *descriptives.groups.levels]):
            totals = descriptives.totals.of_group(position)
            for variable in descriptives.variables:
                for level, by_group in variable.summaries.items():
                    keys = {"group": group, "variable": variable.name, "level": level}
                    numbers = by_group[position]._asdict() | {"smd": variable.smd}
                    records.append({**keys, **numbers, **totals})
            if not descriptives.variables:
                records.append({"group": group, **totals})
        columns = [*_KEY_COLUMNS, *_NUMBERS, *descriptives.totals.of_group(0)]
        return pd.DataFrame(records, columns=columns)


def _sample(source: Any, weights: Any) -> Sample:
    """Return the variables and weights of a data frame, or of the rows that a model used."""
    if hasattr(source, "columns"):
        return of_frame(source, weights)
    if weights is not None:
        raise OptionError("A fit is described with its own weights. Leave weights out.")
    return of_fit(read(source))


def _variables_named(option: str, given: Any, known: Collection[str]) -> list[str]:
    """Return the variables that an option names, each once, refusing any that is unknown."""
    if given is None:
        return []
    names = list(dict.fromkeys(str(name) for name in each(given)))
    some_of(known, f"variable in {option}")(option, names)
    return names


def _variables_shown(options: DescribeOptions, sample: Sample, groups: Groups) -> list[str]:
    """Apply `keep` and `drop`. By default, the variable whose levels are the groups is left out."""
    keep = _variables_named("keep", options["keep"], sample.columns)
    drop = _variables_named("drop", options["drop"], sample.columns)
    left_out = set(sample.only_if_named)
    if groups.variable and not groups.derived:
        left_out.add(groups.variable)
    candidates = keep or [name for name in sample.columns if name not in left_out]
    shown = [name for name in candidates if name not in drop]
    if not (shown or sample.follow_up):
        raise OptionError("No variable is left to describe. Keep at least one.")
    return shown


def _variables_with_median(given: Any, known: Collection[str], shown: list[str]) -> list[str]:
    if is_flag(given):
        return shown if given else []
    return _variables_named("median", given, known)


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
    sample = _sample(source, options["weights"])
    presentation = presentation_of(options)
    columns = sample.columns
    groups = groups_of(sample, options["by"])
    shown = _variables_shown(options, sample, groups)
    categorical = _variables_named("categorical", options["categorical"], columns)
    medians = _variables_with_median(options["median"], columns, shown)
    factors = sample.factors | presentation.labels.levels.keys()  # labelled levels make a factor
    variables = [
        statistics.describe(name, columns[name], groups.rows, sample.weights, factors, categorical)
        for name in shown
    ]
    is_weighted = sample.weights.precision is not None
    totals = totals_of(sample, groups)
    descriptives = Descriptives(variables, groups, totals, medians, is_weighted, presentation)
    return Description(descriptives, options, sample.rows.frame)
