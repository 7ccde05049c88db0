"""The coefficients that a refit on z-scored variables would have."""

import ast
import math
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates, coefficients
from smreport.estimates.references import against_observed_levels
from smreport.formula.code import bases_of, may_be_product, parse
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Parts, multiply
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


class Standardized(NamedTuple):
    """Each equation's slopes. They are `refitted` where centring makes another model."""

    equations: list[Estimates]
    refitted: bool


def _standard_deviation(values: Array, sample: Predictions) -> float:
    centred = values - np.average(values, weights=sample.weights)
    variance = np.average(centred**2, weights=sample.weights) * sample.n / (sample.n - 1)
    return float(np.sqrt(variance))


def _z_scores(values: Array, sample: Predictions) -> Array:
    if not np.ptp(values):
        return values
    centred = values - np.average(values, weights=sample.weights)
    return floats(centred / _standard_deviation(values, sample))


def _multiplied_values(fitted: FittedData, code: str) -> list[Array]:
    """Return the values that a numeric factor is a product of, leaving out any constants."""
    expression = fitted.terms.expressions.get(code)
    tree = parse(expression.python) if expression else None
    if not (expression and tree and may_be_product(tree)):
        return [fitted.parts(code)[""]]
    fitted.python(code)  # checks that the data still give this factor
    data = fitted.data(code)

    def is_number(node: ast.expr) -> bool:
        return np.ndim(expression.run(ast.unparse(node), data)) == 0

    return [
        fitted.terms.evaluate(code, data, fitted.positions, ast.unparse(base))[""]
        for base in bases_of(tree, is_number)
    ]


def _standardized_factor(fitted: FittedData, code: str, sample: Predictions) -> Parts:
    """Return a factor's columns as they would be if the variables were z-scores.

    A power or a product is of z-scores, and any other expression, such as log(x), is a variable.
    A constant in a product only sets its units, so no more than its sign is kept. Levels and the
    columns of a spline stay as they are, as they would in a refit.
    """
    parts = fitted.parts(code)
    if "" not in parts:
        return parts
    multiplied = _multiplied_values(fitted, code)
    if len(multiplied) < 2:
        return {"": _z_scores(parts[""], sample)}
    sign = np.sign(math.prod(multiplied) @ parts[""])
    return {"": sign * math.prod(_z_scores(values, sample) for values in multiplied)}


def _standardized_design(fitted: FittedData, sample: Predictions) -> Array:
    parts = {code: _standardized_factor(fitted, code, sample) for code in fitted.factors}
    design = fitted.matrix.copy()
    for place, column in enumerate(fitted.terms.columns):
        if column.factors:
            design[:, place] = multiply(column, parts.__getitem__)
    return design


def scales_response(fit: Fit) -> bool:
    """Say whether the response is z-scored too, as it is only under an identity link."""
    link = require(fit.predictor, "standardize")().mean.link
    return link is not None and link.name == "identity"


def _converted(
    original: Estimates, old: Array, new: Array, predictor: Predictor
) -> Estimates | None:
    """Convert coefficients on `old` columns to those on `new`, unless that is another model."""
    fit = original.fit
    ones = np.ones((len(old), 1))
    if predictor.implies_constant:
        old = np.hstack([old, ones])
        new = np.hstack([new, ones])
    if scales_response(fit):
        old = np.hstack([old, ones])  # centring the response subtracts a constant
    basis = Basis(new)
    if basis.rank != Basis(old).rank or not all(basis.spans(column) for column in old.T):
        return None
    shown = len(original.labels)  # a GAM shows only its linear terms
    conversion = np.column_stack([basis.solve(column) for column in old.T])[:shown]
    weights = conversion[:, :shown].copy()
    weights[np.abs(weights) <= 1e-9 * np.abs(weights).max(axis=0)] = 0  # rounding error
    # Least squares splits an effect evenly among aliased columns, but the data do not.
    weights[basis.aliased[:shown]] = np.eye(shown)[original.aliased.argmax()]
    if not scales_response(fit):
        return original.combined(weights, original.labels)
    sample = fit.observations
    unit = _standard_deviation(sample.observed, sample)
    shift = -conversion[:, -1] * sample.level / unit
    return original.combined(weights / unit, original.labels, shift)


def _without_empty_references(
    original: Estimates, old: Array, new: Array
) -> tuple[Estimates, Array, Array]:
    """Drop the coefficients and columns of any levels that stand in for empty references."""
    observed = against_observed_levels(original)
    if observed is original:
        return original, old, new
    kept = {label.name for label in observed.labels}
    dropped = [place for place, label in enumerate(original.labels) if label.name not in kept]
    return observed, np.delete(old, dropped, axis=1), np.delete(new, dropped, axis=1)


def _equations(fit: Fit) -> list[Estimates]:
    return [each for each in coefficients(fit) if each.meaning.role != "extras"]


def _refitted(fit: Fit, predictor: Predictor, design: Array) -> list[Estimates]:
    refitter = require(fit.refitter, "standardize without an intercept or lower-order terms")()
    sample = fit.observations
    response = _z_scores(sample.observed, sample) if scales_response(fit) else None
    main_design = predictor.main_terms, design[:, : predictor.main]
    refit = refitter.refit(fit, design=main_design, response=response)
    return list(map(against_observed_levels, _equations(refit)))


def standardized(fit: Fit) -> Standardized:
    """Return the standardised slopes, by a linear map of the fit's own wherever there is one."""
    predictor = require(fit.predictor, "standardize")()
    if not fit.design and np.isnan(fit.parameters.covariance).all():
        raise UnsupportedModelError(
            "standardize does not apply to a penalised fit, whose estimates depend on the units. "
            "Standardise the predictors yourself before fitting it."
        )
    fitted = predictor.fitted_data(fit.used)
    design = _standardized_design(fitted, fit.observations)
    spans = [linear.columns for linear in predictor.mean.linears if linear.columns]
    converted = []
    for original, columns in zip(_equations(fit), spans, strict=False):
        observed = _without_empty_references(
            original, fitted.matrix[:, columns], design[:, columns]
        )
        converted.append(_converted(*observed, predictor))
    equations = [equation for equation in converted if equation is not None]
    refitted = len(equations) < len(converted)
    if refitted:
        equations = _refitted(fit, predictor, design)

    constants = {
        column.name
        for column, values in zip(predictor.terms.columns, design.T, strict=True)
        if values.all() and not np.ptp(values)
    }
    slopes = [
        equation.take([at for at, c in enumerate(equation.labels) if c.name not in constants])
        for equation in equations
    ]
    return Standardized(slopes, refitted)
