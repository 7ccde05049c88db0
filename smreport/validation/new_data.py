"""Predicts held-out rows: builds their response and design just as the model's were built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError, listed
from smreport.formula.rows import Dropped, Rows
from smreport.formula.terms import Column, Factor, Terms, as_numbers
from smreport.model.predictions import Predictions
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, is_whole, pick
from smreport.numerics.basis import Basis
from smreport.validation.new_columns import from_arrays, from_frame

_WEIGHTS = ("weights", "freq_weights")


@dataclass(frozen=True, eq=False)
class NewData:
    """These are held-out rows, and the values that go with them, as arrays or column names."""

    data: Any
    offset: Any = None
    exposure: Any = None
    weights: Any = None
    freq_weights: Any = None


def _columns_as_variables(predictor: Predictor) -> Terms:
    """Make each column of the design a variable, for a model with no formula's data behind it.

    A second equation's column is the same variable as the main equation's first one like it.
    """
    columns = predictor.terms.columns
    variables: dict[tuple[Factor, ...], Column] = {}
    for column in columns[: predictor.main]:
        if column.factors:
            variables.setdefault(column.factors, Column.of_variable(column.name))
    plain = []
    for column in columns:
        if column.factors in variables:
            column = variables[column.factors]._replace(name=column.name)
        plain.append(column)
    return Terms(plain)


def _per_row_values(new: NewData, rows: Rows, shifts: Sequence[str]) -> dict[str, Array]:
    """Read any weights, and the offset or exposure if the model has it among its `shifts`.

    One that the model lacks is ignored, as it may be for another of the models compared.
    """
    per_row = {}
    for name in (*shifts, *_WEIGHTS):
        given = getattr(new, name)
        if given is None:
            if name in shifts:
                raise DataError(
                    f"The model was fitted with an {name}, so the new rows need theirs. "
                    f"Pass {name}= as a column name or an array."
                )
            continue
        if isinstance(given, pd.Series) and rows.is_renumbered and len(given) != rows.total:
            given = given.to_numpy()  # its labels are another frame's
        values = as_numbers(rows.column(given, name), name)
        is_bad_exposure = name == "exposure" and (values <= 0).any()
        is_bad_weight = name in _WEIGHTS and (values < 0).any()
        if is_bad_exposure or is_bad_weight:
            raise DataError(f"{name} must be positive. Correct or drop the rows where it is not.")
        if name == "freq_weights" and not is_whole(values[np.isfinite(values)]):
            raise DataError(
                "freq_weights count copies of a row, but these are not whole numbers. Pass them "
                "as weights=."
            )
        per_row[name] = values
    return per_row


def _rows_that_count(rows: Rows, y: Array, per_row: Mapping[str, Array], above: float) -> Rows:
    """Drop the rows that have no weight or no trials, or that a truncated model cannot predict."""
    for name in _WEIGHTS:
        if name in per_row:
            rows = rows.keep(per_row[name][rows.positions] > 0, Dropped.WEIGHTLESS)
    if y.ndim == 1:
        return rows.keep(y[rows.positions] > above, Dropped.TRUNCATED)
    trials = y[rows.positions].sum(axis=1)
    return rows.keep(trials > 0, Dropped.WEIGHTLESS)


def _check_estimable(predictor: Predictor, matrix: Array) -> None:
    """Refuse rows whose prediction depends on a coefficient that the fit could not identify."""
    basis = Basis(predictor.matrix[:, : predictor.main])
    main = matrix[:, : predictor.main]
    estimable = basis.estimable(main)
    if estimable.all():
        return
    is_needed = basis.aliased & main[~estimable].any(axis=0)
    names = [predictor.terms.columns[place].name for place in np.flatnonzero(is_needed).tolist()]
    raise DataError(
        f"Some rows of data need the coefficient of {listed(names)}, which the fit could "
        "not identify. Drop those rows, or the redundant terms."
    )


def predict(predictor: Predictor, new: NewData, *, has_formula: bool) -> tuple[Predictions, Rows]:
    """Predict the new rows that can be scored. Return those rows too, with why others were not."""
    terms = predictor.terms if has_formula else _columns_as_variables(predictor)
    if isinstance(new.data, tuple) and len(new.data) in (2, 3) and not has_formula:
        variables = from_arrays(new.data, predictor, terms)
    else:
        variables = from_frame(new.data, predictor, terms, has_formula=has_formula)
    rows = Rows(len(variables.frame), None, variables.frame.index, variables.frame)
    per_row = _per_row_values(new, rows, predictor.shifts)
    response = predictor.response()
    y = response.read(variables.response, rows.positions)

    # A row with no response is not encoded, so an unseen level in it does no harm.
    encoded = np.flatnonzero(np.isfinite(np.column_stack([y, *per_row.values()])).all(axis=1))
    matrix = terms.encode(variables.predictors, encoded)
    rows = rows.keep(encoded[np.isfinite(matrix).all(axis=1)], Dropped.MISSING)
    rows = _rows_that_count(rows, y, per_row, response.above)
    kept = rows.positions
    if not len(kept):
        raise DataError("data has no complete rows to score. Fill in or drop missing values.")
    matrix = matrix[np.searchsorted(encoded, kept)]
    _check_estimable(predictor, matrix)

    offset = per_row.get("offset", np.zeros(len(y))) + np.log(per_row.get("exposure", 1))
    offset = offset[kept]
    predicted = predictor.mean(predictor.params, matrix, offset)
    weights = pick(per_row.get("weights"), kept)
    frequency = pick(per_row.get("freq_weights"), kept)
    sample = predictor.sampler(y[kept], predicted, weights, frequency)
    if predictor.density:
        log_density = predictor.density.at(sample.observed, predictor.params, matrix, offset)
        sample = replace(sample, log_density=log_density)
    return sample, rows
