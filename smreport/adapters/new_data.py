"""Scores held-out rows: builds their response and design just as the model's were built."""

import inspect
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.quiet import quietly
from smreport.adapters.recipe import Predictor
from smreport.adapters.source import Source
from smreport.core.arrays import Array, Index, floats
from smreport.core.basis import Basis
from smreport.core.fit import NewData
from smreport.core.predictions import Predictions
from smreport.core.rows import Rows
from smreport.errors import DataError, listed

# From the response, the predictions and the per-row arguments.
Sampler = Callable[[Any, Array, Mapping[str, Array]], Predictions]


def scorer(
    source: Source,
    predictor: Predictor,
    sampler: Sampler,
    uses: Sequence[str] = (),
    second_design: Mapping[str, Sequence[str]] | None = None,
) -> Callable[[NewData], tuple[Predictions, Rows]]:
    def score(new: NewData) -> tuple[Predictions, Rows]:
        frame = _frame(source, new.data)
        rows = Rows(len(frame), None, frame.index, frame)
        per_row = _per_row(source, new, rows, uses)
        for argument, names in (second_design or {}).items():
            per_row[argument] = _by_name(frame, names)
        y, matrix, built = (_from_formula if source.formula else _from_columns)(source, frame)
        per_row = {name: values[built] for name, values in per_row.items()}
        response = y if y.dtype.kind == "f" else np.where(pd.isna(y), np.nan, 0)
        complete = np.isfinite(np.column_stack([matrix, response, *per_row.values()])).all(axis=1)
        rows = rows.keep(built[complete], "with missing values")
        counted = np.ones(len(y), bool)
        for name in ("weights", "freq_weights"):
            counted &= per_row.get(name, 1) != 0
        rows, kept = rows.keep(counted[complete], "of weight zero"), complete & counted
        if not kept.any():
            raise DataError("data has no complete rows to score. Fill in or drop missing values.")
        _check_estimable(source, matrix[kept])
        per_row = {name: values[kept] for name, values in per_row.items()}
        return sampler(y[kept], predictor(source.raw, matrix[kept], per_row), per_row), rows

    return score


def _frame(source: Source, data: Any) -> Any:
    if isinstance(data, tuple) and len(data) == 2 and not source.formula:
        y, design = pd.DataFrame(data[0]), data[1]
        if not (isinstance(design, pd.DataFrame) and source.model.data.row_labels is not None):
            design = pd.DataFrame(np.asarray(design))
            if design.shape[1] == len(source.names):
                design.columns = source.names
        if len(y) != len(design) or y.shape[1] != len(_response_names(source)):
            raise DataError("data=(y, X) takes the response first, with a value for each row of X.")
        return design.assign(
            **{n: y.iloc[:, i].to_numpy() for i, n in enumerate(_response_names(source))}
        )
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if isinstance(data, pd.DataFrame | Mapping):
        return pd.DataFrame(data)
    raise DataError(
        f"data is a {type(data).__name__}. Pass a data frame with the response and the "
        "predictors or, for a model fitted to arrays, the pair (y, X)."
    )


def _per_row(source: Source, new: NewData, rows: Rows, uses: Sequence[str]) -> dict[str, Array]:
    fitted_with = source.per_row(*uses)
    found = {}
    for name in ("offset", "exposure", "weights", "freq_weights"):
        given, shifts = getattr(new, name), name in ("offset", "exposure")
        if given is None:
            if shifts and name in fitted_with:
                raise DataError(
                    f"The model was fitted with an {name}, so the new rows need theirs. "
                    f"Pass {name}= as a column name or an array."
                )
            continue
        if shifts and name not in fitted_with:
            continue  # it is for another of the models compared
        found[name] = pd.Series(rows.column(given, name)).to_numpy(float, na_value=np.nan)
        if name != "offset" and (found[name] <= 0 if shifts else found[name] < 0).any():
            raise DataError(f"{name} must be positive. Correct or drop the rows where it is not.")
    return found


def _response_names(source: Source) -> list[str]:
    names = source.model.data.ynames
    return [str(name) for name in (names if isinstance(names, list) else [names])]


def _require(frame: Any, names: Sequence[str]) -> None:
    if missing := [repr(name) for name in names if name not in frame.columns]:
        raise DataError(f"data lacks the column {listed(missing)}, which the model needs. Add it.")


def _by_name(frame: Any, names: Sequence[str]) -> Array:
    frame = frame.rename(columns=str)
    frame = frame.assign(**{n: 1.0 for n in ("const", "Intercept") if n not in frame.columns})
    _require(frame, names)
    try:
        return floats(frame[list(names)].to_numpy(float, na_value=np.nan))
    except ValueError as error:
        raise DataError(f"The predictors in data must be numeric: {error}.") from error


def _from_columns(source: Source, frame: Any) -> tuple[Any, Array, Index]:
    names = _response_names(source)
    frame = frame.rename(columns=str)
    _require(frame, names)
    numeric = all(pd.api.types.is_numeric_dtype(frame[name]) for name in names)
    y = _by_name(frame, names) if numeric else frame[names].to_numpy(object)
    return y[:, 0] if len(names) == 1 else y, _by_name(frame, source.names), np.arange(len(frame))


def _plain(frame: Any, training: Any) -> Any:
    """Without nullable or categorical dtypes, which the formula engines treat as different."""
    special = [name for name in frame if not isinstance(frame[name].dtype, np.dtype)]
    frame = frame.astype(dict.fromkeys(special, object)).infer_objects()
    return frame.astype({name: object for name in frame if training[name].dtype == "category"})


def _from_formula(source: Source, frame: Any) -> tuple[Any, Array, Index]:
    assert source.formula
    training = _frame(source, source.rows.frame)
    parts = re.findall(r"`(.*?)`|Q\(['\"](.*?)['\"]\)|([^\W\d]\w*)(?![\w.(])", source.formula)
    words = {word for part in parts for word in part}
    needed = [name for name in training.columns if name in words]
    _require(frame, needed)
    usable = _plain(frame[needed].reset_index(drop=True).dropna(), training)
    if usable.empty:
        return np.empty(0), np.empty((0, len(source.names))), np.empty(0, np.intp)
    response = source.formula.partition("~")[0]
    build = _with_patsy if hasattr(source.spec, "factor_infos") else _with_formulaic
    y, design = build(source, f"0 + {response}", training, usable)
    built = y.index.intersection(design.index)
    values = floats(y.loc[built])
    columns = floats(design.loc[built, source.names])
    return values[:, 0] if values.shape[1] == 1 else values, columns, np.asarray(built, np.intp)


def _mismatch(error: Exception) -> DataError:
    return DataError(
        f"data does not match the model's formula: {error}\nA level that the model has not "
        "seen has no prediction. Drop or recode those rows."
    )


def _callers_names() -> dict[str, Any]:
    """Functions that the formula may call: those in reach where smreport was called."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("smreport."):
        frame = frame.f_back
    return {"np": np, **frame.f_globals, **frame.f_locals} if frame else {"np": np}


def _with_patsy(source: Source, response: str, training: Any, new: Any) -> tuple[Any, Any]:
    import patsy

    scope = patsy.EvalEnvironment([_callers_names()])
    try:
        with quietly():
            left = vars(source.model.data.orig_endog).get("design_info")  # lost by pickling
            left = left or patsy.dmatrix(response, training, scope).design_info
            y, design = patsy.build_design_matrices(
                [left, source.spec], new, return_type="dataframe"
            )
    except patsy.PatsyError as error:
        raise _mismatch(error) from error
    return y, design


def _with_formulaic(source: Source, response: str, training: Any, new: Any) -> tuple[Any, Any]:
    from formulaic import errors, model_matrix

    scope = _callers_names()
    try:
        with quietly():
            left = model_matrix(response, training, context=scope).model_spec
            # Left alone, formulaic would predict the reference level for an unseen one.
            warnings.simplefilter("error", errors.DataMismatchWarning)
            y, design = (side.get_model_matrix(new, context=scope) for side in (left, source.spec))
    except (errors.FormulaicError, errors.DataMismatchWarning) as error:
        raise _mismatch(error) from error
    return y, design


def _check_estimable(source: Source, matrix: Array) -> None:
    basis = Basis(source.matrix)
    if not basis.estimable(matrix).all():
        unseen = basis.aliased & matrix[~basis.estimable(matrix)].any(axis=0)
        raise DataError(
            f"Some rows of data need the coefficient of {listed(source.named(unseen))}, which "
            "the fit could not identify. Drop those rows, or the redundant terms."
        )
