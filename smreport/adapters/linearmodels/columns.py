"""The terms behind linearmodels' columns. It keeps their names, but no record of the formula."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from smreport.errors import listed
from smreport.formula.column_names import (
    CONTRAST,
    coded_variable,
    column_named,
    contrasted_levels,
    with_references,
)
from smreport.formula.terms import Column, Factor, level_label


def _known_factors(index: Any, exog: Any) -> dict[str, Any]:
    """Return the possible factors whose values a model kept: its index, and text in `exog`."""
    named_levels = [name for name in index.names if isinstance(name, str)]
    factors = {name: index.get_level_values(name) for name in named_levels}
    if isinstance(exog, pd.Series | pd.DataFrame):
        for name, column in pd.DataFrame(exog).items():
            if not pd.api.types.is_numeric_dtype(column):
                factors[str(name)] = column
    return factors


def _dummies(variable: str, values: Any) -> dict[str, Column]:
    """Return the dummies that linearmodels makes of a column, by names such as "year.1981"."""
    columns = {}
    for level in values.unique().tolist():
        name = f"{variable}.{level}"
        part = f"{CONTRAST}{level}]"
        factor = Factor(variable, False, part, level_label(level), is_categorical=True)
        columns[name] = Column(name, (factor,))
    return columns


def read_columns(
    labels: Iterable[Any], index: Any, exog: Any, n_dropped: int = 0
) -> Sequence[Column]:
    """Read the estimated columns, with each factor's reference where that can be known.

    `index` is that of the fitted rows, and `exog` is as the user gave it. A reference is the level
    that has rows but no column. There may be several only if columns were dropped as absorbed.
    """
    names = [str(label) for label in labels]
    variables = _known_factors(index, exog)
    dummies: dict[str, Column] = {}
    for prefix, values in variables.items():
        if any(name.startswith(f"{prefix}.") for name in names):
            dummies |= _dummies(prefix, values)
    columns = [dummies.get(name) or column_named(name) for name in names]
    references = {}
    for code, levels in contrasted_levels(columns).items():
        variable = code if code in variables else coded_variable(code)
        if variable is None or variable not in variables:
            continue
        present = {level_label(level) for level in variables[variable].dropna().unique().tolist()}
        omitted = present - levels
        if levels <= present and 1 <= len(omitted) <= 1 + n_dropped:
            references[code] = listed(sorted(omitted))
    return with_references(columns, references)
