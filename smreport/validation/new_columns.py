"""Reads a model's variables from held-out data: a data frame, or arrays like those it was given."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.errors import DataError, listed
from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Data, Terms, as_numbers
from smreport.model.predictor import Predictor


class Variables(NamedTuple):
    """These are the columns that a model needs from new rows, and the frame that held them."""

    frame: Any
    response: Data
    predictors: Data


def as_frame(data: Any) -> Any:
    """Convert a data frame of any library, or a mapping of columns, to pandas."""
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if not isinstance(data, pd.DataFrame | Mapping):
        raise DataError(
            f"data is a {type(data).__name__}. Pass a data frame with the response and the "
            "predictors or, for a model fitted to arrays, the pair (y, X)."
        )
    try:
        return pd.DataFrame(data)
    except ValueError as error:
        raise DataError(f"data is not a table: {error}. Give each column one length.") from error


def _as_dates(column: Any) -> Any:
    dates = pd.to_datetime(column.astype(str), errors="coerce", format="ISO8601")
    if (dates.isna() & column.notna()).any():
        raise DataError(f"{column.name!r} must hold dates, as it did in the fit. Convert it.")
    return dates


def _in_fitted_dtype(column: Any, fitted: Any) -> Any:
    """Convert a column to a dtype on which the formula's code does what it did in the fit."""
    was_categorical = getattr(fitted, "dtype", "") == "category"
    if isinstance(column.dtype, pd.CategoricalDtype) and not was_categorical:
        column = column.astype(object).infer_objects()
    if fitted is None:
        return column
    kind = pd.Series(fitted).dtype.kind  # NumPy's: M for dates, and i, u, f and b for numbers
    if kind == "M" and column.dtype.kind != "M":
        return _as_dates(column)
    if kind not in "iufb":
        return column
    numbers = pd.Series(as_numbers(column, repr(column.name)), column.index, name=column.name)
    if kind == "b" and numbers.isin([0, 1]).all():
        return numbers.astype(bool)
    if kind != "f" and (numbers % 1 == 0).all():
        return numbers.astype(np.int64)
    return numbers


def _columns(frame: Any, names: Sequence[str], fitted: Data) -> Data:
    """Take these columns from a frame, each in the dtype that it has in `fitted`."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    if missing := [repr(name) for name in names if name not in frame.columns]:
        raise DataError(f"data lacks the column {listed(missing)}, which the model needs. Add it.")
    if repeated := [repr(name) for name in names if frame[name].ndim > 1]:
        raise DataError(f"data has several columns named {listed(repeated)}. Keep one of each.")
    return {name: _in_fitted_dtype(frame[name], fitted.get(name)) for name in names}


def from_frame(data: Any, predictor: Predictor, terms: Terms, *, has_formula: bool) -> Variables:
    """Read the variables by name from one table."""
    frame = as_frame(data)
    response = _columns(frame, predictor.response().variables, predictor.data)
    predictors = _columns(frame, terms.all_variables, predictor.data if has_formula else {})
    return Variables(frame, response, predictors)


def _is_labelled(array: Any) -> bool:
    return isinstance(array, pd.DataFrame | pd.Series)


def _aligned(array: Any, index: Any, what: str) -> Any:
    """Return an array as a frame in the order of `index`, matching any labels that it has."""
    frame = as_frame(array) if hasattr(array, "columns") else pd.DataFrame(array)
    if len(frame) != len(index):
        raise DataError(
            f"data=(y, X) takes the response first, with a value for each row of {what}."
        )
    if not _is_labelled(array) or frame.index.equals(index):
        return frame
    positions = pd.Series(range(len(frame)), frame.index)
    return frame.iloc[Rows(len(index), None, index).column(positions, what)]


def _design_columns(frame: Any, columns: Sequence[Column], what: str) -> Data:
    """Read a design's columns by name, or by position if it or the model has no real names."""
    frame = frame.rename(columns=str)
    variable_of = {column.name: column.factors[0].code for column in columns if column.factors}
    model_is_unnamed = all(name.lstrip("x").isdigit() for name in variable_of)
    frame_is_unnamed = frame.columns.str.isdigit().all()
    names_match = set(variable_of) <= set(frame.columns)
    if (model_is_unnamed or frame_is_unnamed) and not names_match:
        if frame.shape[1] != len(columns):
            raise DataError(
                f"{what} has {frame.shape[1]} columns, but the model had {len(columns)}, counting "
                "any constant. Pass the same ones, in the same order."
            )
        frame = frame.set_axis([column.name for column in columns], axis=1)
    by_name = _columns(frame, list(variable_of), {})
    return {variable_of[name]: values for name, values in by_name.items()}


def from_arrays(arrays: tuple[Any, ...], predictor: Predictor, terms: Terms) -> Variables:
    """Read (y, X), or (y, X, Z) where a second equation has columns of its own."""
    indexes = [array.index for array in arrays if _is_labelled(array)]
    index = indexes[0] if indexes else pd.RangeIndex(len(arrays[0]))
    y, *designs = [_aligned(array, index, what) for array, what in zip(arrays, "yXZ", strict=False)]
    names = predictor.response().variables
    if y.shape[1] != len(names):
        raise DataError("data=(y, X) takes the response first, with a value for each row of X.")

    predictors = dict(_design_columns(designs[0], terms.columns[: predictor.main], "X"))
    if len(designs) > 1:
        predictors |= _design_columns(designs[1], terms.columns[predictor.main :], "Z")
    elif not set(terms.all_variables) <= set(predictors):
        raise DataError(
            "The second equation has columns of its own. Pass data=(y, X, Z), with them as Z."
        )
    response = _columns(y.set_axis(names, axis=1), names, {})
    return Variables(designs[0].set_axis(index), response, predictors)
