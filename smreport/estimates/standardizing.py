"""The coefficients that a refit on z-scored variables would have."""

import ast
from dataclasses import replace
from typing import Any

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.formula.code import monomial, parse
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Parts, multiply
from smreport.model.capabilities import require
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


def _spread(values: Array, p: Predictions) -> float:
    centred = values - np.average(values, weights=p.weights)
    return float(np.sqrt(np.average(centred**2, weights=p.weights) * p.n / (p.n - 1)))


def _z_scores(values: Array, p: Predictions) -> Array:
    if not np.ptp(values):
        return values
    return floats(values - np.average(values, weights=p.weights)) / _spread(values, p)


def _scored(fitted: FittedData, code: str, p: Predictions) -> Parts:
    """A power or a product is of z-scores. Any other expression, such as log(x), is a variable.

    Levels and the columns of a spline stay as they are, as they would in a refit.
    """
    parts, expression = fitted.parts(code), fitted.terms.expressions.get(code)
    if "" not in parts:
        return parts
    tree = expression and parse(expression.python)
    number, bases = monomial(tree) if tree else (1, [])
    if len(bases) < 2:
        return {"": _z_scores(parts[""], p)}
    fitted.python(code)  # checks that the data still give this factor
    data, rows = fitted.data(code), fitted.positions
    values = (fitted.terms.evaluate(code, data, rows, ast.unparse(base))[""] for base in bases)
    return {"": number * np.prod([_z_scores(own, p) for own in values], axis=0)}


def scales_response(fit: Fit) -> bool:
    link = require(fit.predictor, "standardize")().mean.link
    return link is not None and link.name == "identity"


def _conversion(old: Array, new: Array, constant: list[Array], centred: bool) -> Array | None:
    """The map from coefficients on `old` to those on `new`, if both are the same model."""
    basis = Basis(np.column_stack([new, *constant]))
    wanted = np.column_stack([old, *constant, *[np.ones(len(old))] * centred])
    if basis.rank != Basis(wanted).rank or not all(map(basis.spans, wanted.T)):
        return None
    return np.column_stack([basis.solve(column) for column in wanted.T])[: new.shape[1]]


def _converted(fit: Fit, predictor: Predictor, old: Array, new: Array) -> list[Coefficients] | None:
    p, scaled = fit.observations, scales_response(fit)
    linears = [own for own in predictor.mean.linears if own.columns]
    blocks = []
    for block, (params, columns, _) in zip(
        (b for b in fit.blocks if b.role != "extras"), linears, strict=False
    ):
        constant = [np.ones(len(old))] * predictor.implies_constant
        conversion = _conversion(old[:, columns], new[:, columns], constant, scaled)
        if conversion is None:
            return None
        size, unit = len(block.terms), _spread(p.observed, p) if scaled else 1
        change = conversion[:size, : old[:, columns].shape[1]] / unit
        shift = conversion[:size, -1] * p.level / unit if scaled else 0
        used = np.abs(change) > 1e-9 * np.abs(change).max(axis=0)
        errors = np.sqrt(np.sum(change @ predictor.covariance[params, params] * change, axis=1))
        marks: dict[str, Any] = {
            name: None if (given := getattr(block, name)) is None else used[:, :size] @ given
            for name in ("aliased", "diverging")
        }
        estimate = change @ predictor.params[params] - shift
        blocks.append(replace(block, estimate=estimate, std_error=errors, **marks))
    return blocks


def standardized(fit: Fit) -> tuple[list[Coefficients], bool]:
    """Without intercepts; and whether centring changed the model, so that it had to be refitted."""
    predictor, p = require(fit.predictor, "standardize")(), fit.observations
    if not fit.design and np.isnan(predictor.covariance).all():
        raise UnsupportedModelError(
            "standardize does not apply to a penalised fit, whose estimates depend on the units. "
            "Standardise the predictors yourself before fitting it."
        )
    fitted = predictor.fitted_data(fit.used)
    parts = {code: _scored(fitted, code, p) for code in fitted.factors}
    new = np.empty_like(fitted.matrix)
    for place, term in enumerate(predictor.terms.columns):
        new[:, place] = (
            multiply(term, parts.__getitem__) if term.factors else fitted.matrix[:, place]
        )
    blocks = converted = _converted(fit, predictor, fitted.matrix, new)
    if blocks is None:
        refitter = require(fit.refitter, "standardize without an intercept or lower-order terms")()
        design = predictor.main_terms, new[:, : predictor.main]
        response = _z_scores(p.observed, p) if scales_response(fit) else None
        again = refitter.refit(fit, design=design, response=response)
        blocks = [block for block in again.blocks if block.role != "extras"]
    constants = {
        t.name
        for t, column in zip(predictor.terms.columns, new.T, strict=True)
        if column.all() and not np.ptp(column)
    }
    slopes = [block.only([t.name not in constants for t in block.structure]) for block in blocks]
    return slopes, converted is None
