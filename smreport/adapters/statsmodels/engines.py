"""The one place that knows patsy and formulaic: their records of a formula, in one shape."""

import inspect
from collections import ChainMap
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smreport.adapters.refit.quiet import quietly
from smreport.errors import DataError
from smreport.formula.terms import Data, Expression
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array


class Layout(NamedTuple):
    terms: Sequence[tuple[tuple[str, ...], Sequence[str]]]  # each one's factors, and its columns
    expressions: Mapping[str, Expression]
    looked_up: Sequence[str] = ()  # factors that are a column's name, however much like code


def model_spec(holder: Any, suffix: str = "") -> Any:
    """Return the formula engine's record of a design, or None if it had no formula."""
    attributes = getattr(holder, "__dict__", {})
    # A matrix that the user built with patsy carries it as `design_info`.
    return attributes.get(f"model_spec{suffix}") or attributes.get("design_info")


def _is_patsy(spec: Any) -> bool:
    return hasattr(spec, "factor_infos")


def _callers_names() -> dict[str, Any]:
    """Functions that the formula may call: those in reach where smreport was called."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("smreport."):
        frame = frame.f_back
    return {"np": np, **frame.f_globals, **frame.f_locals} if frame else {"np": np}


def _failed(error: Exception) -> DataError:
    return DataError(
        f"The model's formula fails on these data: {error}\nGive each variable the type and "
        "range that it had in the fit."
    )


def _run_patsy(info: Any, python: str, data: Data) -> Any:
    from patsy import PatsyError

    try:
        with quietly():
            value = info.factor.eval({**info.state, "eval_code": python}, data)
    except PatsyError as error:
        raise _failed(error) from error
    return value.data if hasattr(value, "contrast") else value  # C() boxes its values


def _patsy_layout(spec: Any) -> Layout:
    codings: dict[Any, dict[str, Array]] = {}
    for subterms in spec.term_codings.values():
        for subterm in subterms:
            for factor, contrast in subterm.contrast_matrices.items():
                columns = zip(contrast.column_suffixes, contrast.matrix.T, strict=True)
                codings.setdefault(factor, {}).update(columns)
    expressions = {
        factor.name(): Expression(
            info.state.get("eval_code", ""),
            partial(_run_patsy, info),
            info.categories and pd.Index(list(info.categories), tupleize_cols=False).tolist(),
            codings.get(factor),
        )
        for factor, info in spec.factor_infos.items()
    }
    names, slices = spec.column_names, spec.term_slices.items()
    terms = [(tuple(f.name() for f in term.factors), names[columns]) for term, columns in slices]
    return Layout(terms, expressions)


def _run_formulaic(spec: Any, python: str, data: Data) -> Any:
    from formulaic.transforms import TRANSFORMS
    from formulaic.utils.cast import as_columns
    from formulaic.utils.layered_mapping import LayeredMapping
    from formulaic.utils.stateful_transforms import stateful_eval

    scope = LayeredMapping(
        LayeredMapping(data, name="data"), ChainMap(_callers_names(), TRANSFORMS)
    )
    try:
        with quietly():
            value = stateful_eval(python, scope, {}, deepcopy(spec.transform_state), spec)
    except Exception as error:  # the formula's own code can raise anything
        raise _failed(error) from error
    value = as_columns(value)
    if isinstance(value, Mapping):
        return {key: column for key, column in value.items() if not str(key).startswith("__")}
    return getattr(value, "__wrapped__", value)


def _formulaic_coding(state: Any) -> dict[str, Array]:
    coding = {}
    for reduced in (False, True):
        suffix = state.contrasts.get_factor_format(state.levels, reduced)
        for name, column in state.get_coding_matrix(reduced).items():
            coding[suffix.format(name="", field=name)] = column.to_numpy(float)
    return coding


def _formulaic_layout(spec: Any) -> Layout:
    kinds = {factor.expr: factor.eval_method.value for factor in spec.factors}
    contrasts = {factor.expr: state for factor, state in spec.factor_contrasts.items()}
    expressions = {
        code: Expression(
            f"`{code}`" if kind == "lookup" else code,
            partial(_run_formulaic, spec),
            list(contrasts[code].levels) if code in contrasts else None,
            _formulaic_coding(contrasts[code]) if code in contrasts else None,
        )
        for code, kind in kinds.items()
        if kind != "literal"
    }
    terms = [
        (tuple(f.expr for f in term.factors if f.expr in expressions), columns)
        for term, _, columns in spec.structure
    ]
    return Layout(terms, expressions, [code for code, kind in kinds.items() if kind == "lookup"])


def layout_of(spec: Any) -> Layout:
    return _patsy_layout(spec) if _is_patsy(spec) else _formulaic_layout(spec)


def response_spec(data: Any, spec: Any) -> Any:
    """The record of a formula's left side, which statsmodels does not always keep."""
    left = "0 + " + data.formula.partition("~")[0]
    with quietly():
        if _is_patsy(spec):
            from patsy import EvalEnvironment, dmatrix

            kept = model_spec(data.orig_endog)
            return (
                kept or dmatrix(left, data.frame, EvalEnvironment([_callers_names()])).design_info
            )
        from formulaic import model_matrix

        return model_matrix(left, data.frame, context=_callers_names()).model_spec


def give_formula(fit: Fit, full: Any, terms: Sequence[str]) -> None:
    """Lets a refit on some of the `full` result's terms predict from a frame, as that can."""
    theirs, ours = full.model.data, fit.result.model.data
    if (spec := model_spec(theirs)) is None or not fit.specification.formula:
        return
    groups = [":".join(codes) for codes, _ in layout_of(spec).terms]
    kept = [
        term for term, group in zip(spec.terms, groups, strict=True) if not group or group in terms
    ]
    subset = spec.subset([term.name() for term in kept] if _is_patsy(spec) else kept)
    if list(subset.column_names) == list(ours.orig_exog.columns if kept else ()):
        name = "model_spec" if vars(theirs).get("model_spec") else "design_info"
        dropped = np.setdiff1d(np.arange(fit.used.total), fit.used.positions).tolist()
        vars(ours).update({name: subset}, frame=theirs.frame, missing_row_idx=dropped)
        fit.result.model.formula = ours.formula = fit.specification.formula
