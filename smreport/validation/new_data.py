"""Predicts held-out rows: builds their response and design just as the model's were built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError, listed
from smreport.formula.rows import Dropped, Rows
from smreport.formula.terms import Column, Data, Terms, as_numbers
from smreport.model.predictions import Predictions
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, pick
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class NewData:
    """Held-out rows, and the per-row values that go with them: arrays or column names."""

    data: Any
    offset: Any = None
    exposure: Any = None
    weights: Any = None
    freq_weights: Any = None


def _as_frame(data: Any) -> Any:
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


def _like(column: Any, fitted: Any) -> Any:
    """The column in a dtype on which the formula's code does what it did in the fit."""
    if isinstance(column.dtype, pd.CategoricalDtype) and getattr(fitted, "dtype", "") != "category":
        column = column.astype(object).infer_objects()
    kind = "O" if fitted is None else pd.Series(fitted).dtype.kind
    if kind == "M" and column.dtype.kind != "M":
        dates = pd.to_datetime(column.astype(str), errors="coerce", format="ISO8601")
        if (dates.isna() > column.isna()).any():
            raise DataError(f"{column.name!r} must hold dates, as it did in the fit. Convert it.")
        return dates
    if kind not in "iufb":
        return column
    numbers = pd.Series(as_numbers(column, repr(column.name)), column.index, name=column.name)
    if kind in "iub" and (numbers % 1 == 0).all():
        return numbers.astype(bool if kind == "b" and numbers.isin([0, 1]).all() else np.int64)
    return numbers


def _columns(frame: Any, names: Sequence[str], fitted: Data) -> Data:
    frame = frame.rename(columns=str).reset_index(drop=True)
    if missing := [repr(name) for name in names if name not in frame.columns]:
        raise DataError(f"data lacks the column {listed(missing)}, which the model needs. Add it.")
    if twice := [repr(name) for name in names if frame[name].ndim > 1]:
        raise DataError(f"data has several columns named {listed(twice)}. Keep one of each.")
    return {name: _like(frame[name], fitted.get(name)) for name in names}


def _in_step(given: Any, index: Any, what: str) -> Any:
    """An array or a frame, as a frame with the same rows as the response."""
    frame = _as_frame(given) if hasattr(given, "columns") else pd.DataFrame(given)
    if len(frame) != len(index):
        raise DataError(
            f"data=(y, X) takes the response first, with a value for each row of {what}."
        )
    if not isinstance(given, pd.DataFrame | pd.Series) or frame.index.equals(index):
        return frame
    return frame.iloc[
        Rows(len(index), None, index).column(pd.Series(range(len(frame)), frame.index), what)
    ]


def _named(frame: Any, terms: Sequence[Column], what: str) -> Data:
    """By name where the frame has the model's names, and otherwise by position."""
    frame = frame.rename(columns=str)
    slopes = {term.name: term.factors[0].code for term in terms if term.factors}
    unnamed = (
        all(name.lstrip("x").isdigit() for name in slopes) or frame.columns.str.isdigit().all()
    )
    if unnamed and not set(slopes) <= set(frame.columns):
        if frame.shape[1] != len(terms):
            raise DataError(
                f"{what} has {frame.shape[1]} columns, but the model had {len(terms)}, counting "
                "any constant. Pass the same ones, in the same order."
            )
        frame = frame.set_axis([term.name for term in terms], axis=1)
    return {slopes[name]: column for name, column in _columns(frame, list(slopes), {}).items()}


def _from_arrays(
    predictor: Predictor, terms: Terms, arrays: tuple[Any, ...]
) -> tuple[Any, Data, Data]:
    """(y, X) or, with a second equation that has columns of its own, (y, X, Z)."""
    labelled = (given.index for given in arrays if isinstance(given, pd.DataFrame | pd.Series))
    index = next(labelled, pd.RangeIndex(len(arrays[0])))
    y, *designs = (_in_step(given, index, what) for given, what in zip(arrays, "yXZ", strict=False))
    names = predictor.response().variables
    if y.shape[1] != len(names):
        raise DataError("data=(y, X) takes the response first, with a value for each row of X.")
    main, second = terms.columns[: predictor.main], terms.columns[predictor.main :]
    data = dict(_named(designs[0], main, "X"))
    if len(designs) > 1:
        data |= _named(designs[1], second, "Z")
    elif not set(terms.all_variables) <= set(data):
        raise DataError(
            "The second equation has columns of its own. Pass data=(y, X, Z), with them as Z."
        )
    return designs[0].set_axis(index), _columns(y.set_axis(names, axis=1), names, {}), data


def _as_given(predictor: Predictor) -> Terms:
    """With no formula's data to go back to, new rows must bring the design's own columns."""
    columns = list(predictor.terms.columns)
    own = {
        term.factors: Column.of_variable(term.name)
        for term in columns[: predictor.main][::-1]
        if term.factors
    }
    return Terms([own[t.factors]._replace(name=t.name) if t.factors in own else t for t in columns])


def _per_row(new: NewData, rows: Rows, shifts: Sequence[str]) -> dict[str, Array]:
    """A shift that the model lacks is for another of the models compared."""
    found = {}
    for name in (*shifts, "weights", "freq_weights"):
        given = getattr(new, name)
        if given is None and name in shifts:
            raise DataError(
                f"The model was fitted with an {name}, so the new rows need theirs. "
                f"Pass {name}= as a column name or an array."
            )
        if isinstance(given, pd.Series) and rows.is_renumbered and len(given) != rows.total:
            given = given.to_numpy()  # its labels are another frame's
        if given is not None:
            found[name] = values = as_numbers(rows.column(given, name), name)
            if name != "offset" and (values <= 0 if name == "exposure" else values < 0).any():
                raise DataError(
                    f"{name} must be positive. Correct or drop the rows where it is not."
                )
    return found


def _check_estimable(predictor: Predictor, matrix: Array) -> None:
    columns = slice(predictor.main)
    basis, main = Basis(predictor.matrix[:, columns]), matrix[:, columns]
    if not (estimable := basis.estimable(main)).all():
        unseen = basis.aliased & main[~estimable].any(axis=0)
        names = [predictor.terms.columns[place].name for place in np.flatnonzero(unseen).tolist()]
        raise DataError(
            f"Some rows of data need the coefficient of {listed(names)}, which the fit could "
            "not identify. Drop those rows, or the redundant terms."
        )


def predict(predictor: Predictor, new: NewData, *, has_formula: bool) -> tuple[Predictions, Rows]:
    terms, response = predictor.terms if has_formula else _as_given(predictor), predictor.response()
    if isinstance(new.data, tuple) and len(new.data) in (2, 3) and not has_formula:
        frame, outcomes, data = _from_arrays(predictor, terms, new.data)
    else:
        frame = _as_frame(new.data)
        outcomes = _columns(frame, response.variables, predictor.data)
        data = _columns(frame, terms.all_variables, predictor.data if has_formula else {})
    rows = Rows(len(frame), None, frame.index, frame)
    per_row = _per_row(new, rows, predictor.shifts)
    y = response.read(outcomes, rows.positions)
    known = np.flatnonzero(np.isfinite(np.column_stack([y, *per_row.values()])).all(axis=1))
    matrix = terms.encode(data, known)
    complete = np.isfinite(matrix).all(axis=1)
    rows = rows.keep(known[complete], Dropped.MISSING)
    for name in per_row.keys() & {"weights", "freq_weights"}:
        rows = rows.keep(per_row[name][rows.positions] > 0, Dropped.WEIGHTLESS)
    if y.ndim == 1:
        rows = rows.keep(y[rows.positions] > response.above, Dropped.TRUNCATED)
    else:
        rows = rows.keep(y[rows.positions].sum(axis=1) > 0, Dropped.WEIGHTLESS)
    if not len(kept := rows.positions):
        raise DataError("data has no complete rows to score. Fill in or drop missing values.")
    matrix = matrix[np.searchsorted(known, kept)]
    _check_estimable(predictor, matrix)
    offset = per_row.get("offset", np.zeros(len(y))) + np.log(per_row.get("exposure", 1))
    predicted = predictor.mean(predictor.params, matrix, offset[kept])
    weights = (pick(per_row.get(name), kept) for name in ("weights", "freq_weights"))
    sample = predictor.sampler(y[kept], predicted, *weights)
    if density := predictor.density:
        found = density.at(sample.observed, predictor.params, matrix, offset[kept])
        sample = replace(sample, log_density=found)
    return sample, rows
