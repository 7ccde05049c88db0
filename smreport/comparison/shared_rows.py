"""Refits models on the rows that all of them used."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from smreport.errors import DataError, SmreportError
from smreport.formula.rows import Dropped, Rows
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, Index, floats

_ONE_FRAME = "Fit them to one data frame, or to frames that keep its index."


def on_shared_rows(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    """Return the fits, with each that used more than the shared rows refitted on those."""
    identifiers = _row_identifiers([fit.used for fit in fits.values()])
    shared = identifiers[0]
    for index in identifiers[1:]:
        shared = shared.intersection(index)
    most_parameters = max(np.nan_to_num(fit.k) for fit in fits.values())
    if len(shared) <= most_parameters:
        raise DataError(
            f"The models share only {len(shared)} rows, too few to refit on. "
            "Leave out the model with the most missing values."
        )

    places = {
        name: index.get_indexer(shared) for name, index in zip(fits, identifiers, strict=True)
    }
    if any(len(index) > len(shared) for index in identifiers):
        for first, second in pairwise(fits):
            _require_same_rows(fits[first], places[first], fits[second], places[second])
    return {name: _on_rows(name, fit, places[name]) for name, fit in fits.items()}


def _row_identifiers(used: Sequence[Rows]) -> list[pd.Index]:
    """Return what identifies each model's rows: unique labels, or else positions in the data."""
    if all(rows.labels is not None and rows.index.is_unique for rows in used):
        return [rows.index for rows in used]
    if len({rows.total for rows in used}) == 1:
        return [pd.Index(rows.positions) for rows in used]
    raise DataError(f"common_sample=True cannot tell which rows the models share. {_ONE_FRAME}")


def _on_rows(name: str, fit: Fit, places: Index) -> Fit:
    if len(places) == len(fit.used.positions):
        return fit
    rows = fit.used.keep(np.sort(places), Dropped.UNSHARED)
    try:
        refitter = require(fit.refitter, "common_sample")()
        refitted = refitter.refit(fit, rows)
    except SmreportError as error:
        raise type(error)(f"Model {name!r}: {error}") from None
    return refitted.noting(Note(Topic.REFITTED, (len(places),)))


def _require_same_rows(first: Fit, first_places: Index, second: Fit, second_places: Index) -> None:
    """Check that rows with equal labels hold the same values, which reset_index() can undo."""
    if first.used.frame is not None and first.used.frame is second.used.frame:
        return
    first_variables = _plain_variables(first, first_places)
    second_variables = _plain_variables(second, second_places)
    shared_names = first_variables.keys() & second_variables.keys()
    if shared_names:
        is_matched = all(
            _rise_together(first_variables[name], second_variables[name]) for name in shared_names
        )
    else:
        is_matched = not _looks_renumbered(first.used, second.used)
    if not is_matched:
        raise DataError(
            "common_sample=True cannot match the models' rows: those with the same label do "
            f"not hold the same values, as happens after reset_index(). {_ONE_FRAME}"
        )


def _plain_variables(fit: Fit, rows: Index) -> dict[str, Array]:
    """Return the response and the main effects' columns on some rows, by name.

    A spline's columns are left out, since their shape depends on which other rows were fitted.
    """
    variables = {fit.response: fit.observations.observed[rows]}
    if not fit.design:
        return variables
    matrix = fit.design.matrix()
    for place, column in enumerate(fit.design.terms().columns):
        if len(column.factors) != 1:
            continue
        (factor,) = column.factors
        if factor.is_categorical or not factor.part:
            variables[column.name] = floats(matrix[rows, place])
    return variables


def _rise_together(first: Array, second: Array) -> bool:
    """Say whether both put the rows in one order, as a variable does if it is only rescaled."""
    ordered = second[np.lexsort((second, first))]
    rounding = 1e-6 * np.ptp(ordered)
    return bool(np.all(np.diff(ordered) >= -rounding))


def _looks_renumbered(first: Rows, second: Rows) -> bool:
    """Say whether one frame is shorter than the other, with only row numbers for labels."""
    if first.total == second.total:
        return False
    shorter = first if first.total < second.total else second
    return bool(shorter.index.equals(pd.Index(shorter.positions)))
