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
    """The right side of a formula. A factor is known by its code, such as "np.log(x)"."""

    terms: Sequence[tuple[tuple[str, ...], Sequence[str]]]  # each one's factors, and its columns
    expressions: Mapping[str, Expression]
    looked_up: Sequence[str] = ()  # factors that are a column's name, however much like code


def model_spec(holder: Any, suffix: str = "") -> Any:
    """Return the formula engine's record of a design, or None if it had no formula."""
    attributes = getattr(holder, "__dict__", {})
    # A matrix that the user built with patsy carries it as `design_info`.
    return attributes.get(f"model_spec{suffix}") or attributes.get("design_info")


def layout_of(spec: Any) -> Layout:
    """Read either engine's record of a design."""
    return _patsy_layout(spec) if _is_patsy(spec) else _formulaic_layout(spec)


def response_spec(data: Any, spec: Any) -> Any:
    """Return the record of a formula's left side, which statsmodels does not always keep."""
    left_side = "0 + " + data.formula.partition("~")[0]
    if not _is_patsy(spec):
        from formulaic import model_matrix

        with quietly():
            return model_matrix(left_side, data.frame, context=_callers_names()).model_spec
    if kept := model_spec(data.orig_endog):
        return kept
    from patsy import EvalEnvironment, dmatrix

    with quietly():
        return dmatrix(left_side, data.frame, EvalEnvironment([_callers_names()])).design_info


def give_formula(fit: Fit, full: Any, terms: Sequence[str], *, is_recoded: bool) -> None:
    """Let a refit on some of the `full` result's terms predict from a frame, as that one can.

    It `is_recoded` if its factors may have other columns than in the full model.
    """
    spec = model_spec(full.model.data)
    formula = fit.specification.formula
    if spec is None or not formula:
        return
    kept = []
    for term, (codes, _) in zip(spec.terms, layout_of(spec).terms, strict=True):
        is_intercept = not codes
        if is_intercept or ":".join(codes) in terms:
            kept.append(term.name() if _is_patsy(spec) else term)
    # formulaic would sort the terms by degree, but statsmodels keeps an order of its own.
    subset = spec.subset(kept) if _is_patsy(spec) else spec.subset(kept, ordering="none")
    if is_recoded:
        subset = _coded_afresh(subset, full.model.data.frame)
    model = fit.result.model
    fitted_columns = list(model.data.orig_exog.columns) if kept else []
    if list(subset.column_names) != fitted_columns:
        return
    model.formula = formula
    model.data.formula = formula
    model.data.model_spec = subset
    model.data.frame = full.model.data.frame
    dropped = np.setdiff1d(np.arange(fit.used.total), fit.used.positions)
    model.data.missing_row_idx = dropped.tolist()


def _coded_afresh(spec: Any, frame: Any) -> Any:
    """Return the record of the same terms, with the columns that they would have on their own."""
    with quietly():
        if not _is_patsy(spec):
            afresh = spec.update(structure=None)
            return afresh.get_model_matrix(frame, context=_callers_names()).model_spec
        from patsy import EvalEnvironment, ModelDesc, dmatrix

        scopes = [info.state["eval_env"].namespace for info in spec.factor_infos.values()]
        return dmatrix(ModelDesc([], spec.terms), frame, EvalEnvironment(scopes)).design_info


def _is_patsy(spec: Any) -> bool:
    return hasattr(spec, "factor_infos")


def _callers_names() -> dict[str, Any]:
    """Return the names in reach where smreport was called, which a formula may use."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("smreport."):
        frame = frame.f_back
    if frame is None:
        return {"np": np}
    return {"np": np, **frame.f_globals, **frame.f_locals}


def _formula_failed(error: Exception) -> DataError:
    return DataError(
        f"The model's formula fails on these data: {error}\nGive each variable the type and "
        "range that it had in the fit."
    )


def _patsy_layout(spec: Any) -> Layout:
    codings = _patsy_codings(spec)
    expressions = {}
    for factor, info in spec.factor_infos.items():
        levels = None
        if info.categories is not None:  # pandas turns NumPy's scalars into Python's
            levels = pd.Index(list(info.categories), tupleize_cols=False).tolist()
        code = info.state.get("eval_code", "")
        evaluate = partial(_evaluate_with_patsy, info)
        expressions[factor.name()] = Expression(code, evaluate, levels, codings.get(factor))
    names = spec.column_names
    terms = []
    for term, span in spec.term_slices.items():
        codes = tuple(factor.name() for factor in term.factors)
        terms.append((codes, names[span]))
    return Layout(terms, expressions)


def _patsy_codings(spec: Any) -> dict[Any, dict[str, Array]]:
    """Return each categorical factor's contrasts: each column suffix's value at each level."""
    codings: dict[Any, dict[str, Array]] = {}
    for subterms in spec.term_codings.values():
        for subterm in subterms:
            for factor, contrast in subterm.contrast_matrices.items():
                columns = zip(contrast.column_suffixes, contrast.matrix.T, strict=True)
                codings.setdefault(factor, {}).update(columns)
    return codings


def _evaluate_with_patsy(info: Any, code: str, data: Data) -> Any:
    """Run a factor's code with the state, such as a spline's knots, that it had in the fit."""
    from patsy import PatsyError

    try:
        with quietly():
            value = info.factor.eval({**info.state, "eval_code": code}, data)
    except PatsyError as error:
        raise _formula_failed(error) from error
    return value.data if hasattr(value, "contrast") else value  # C() boxes its values


def _formulaic_layout(spec: Any) -> Layout:
    kinds = {factor.expr: factor.eval_method.value for factor in spec.factors}
    contrasts = {factor.expr: state for factor, state in spec.factor_contrasts.items()}
    evaluate = partial(_evaluate_with_formulaic, spec)
    expressions = {}
    for code, kind in kinds.items():
        if kind == "literal":
            continue
        python = f"`{code}`" if kind == "lookup" else code
        if code in contrasts:
            state = contrasts[code]
            coding = _formulaic_coding(state)
            expressions[code] = Expression(python, evaluate, list(state.levels), coding)
        else:
            expressions[code] = Expression(python, evaluate, None, None)
    terms = []
    for term, _, columns in spec.structure:
        codes = tuple(factor.expr for factor in term.factors if factor.expr in expressions)
        terms.append((codes, columns))
    looked_up = [code for code, kind in kinds.items() if kind == "lookup"]
    return Layout(terms, expressions, looked_up)


def _formulaic_coding(state: Any) -> dict[str, Array]:
    """Return a factor's contrasts by column suffix, both at full rank and with a reference."""
    coding = {}
    for is_reduced in (False, True):
        suffix = state.contrasts.get_factor_format(state.levels, is_reduced)
        for name, column in state.get_coding_matrix(is_reduced).items():
            coding[suffix.format(name="", field=name)] = column.to_numpy(float)
    return coding


def _evaluate_with_formulaic(spec: Any, code: str, data: Data) -> Any:
    """Run a factor's code with the state, such as a spline's knots, that it had in the fit."""
    from formulaic.transforms import TRANSFORMS
    from formulaic.utils.cast import as_columns
    from formulaic.utils.layered_mapping import LayeredMapping
    from formulaic.utils.stateful_transforms import stateful_eval

    functions = ChainMap(_callers_names(), TRANSFORMS)
    scope = LayeredMapping(LayeredMapping(data, name="data"), functions)
    try:
        with quietly():
            value = stateful_eval(code, scope, {}, deepcopy(spec.transform_state), spec)
    except Exception as error:  # the formula's own code can raise anything
        raise _formula_failed(error) from error
    value = as_columns(value)
    if isinstance(value, Mapping):
        return {key: column for key, column in value.items() if not str(key).startswith("__")}
    return getattr(value, "__wrapped__", value)
