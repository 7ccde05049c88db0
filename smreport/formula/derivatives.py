"""Differentiates a formula's factor in one of its variables: numerically, unless it is a power."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.formula.code import exponent_of
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Parts
from smreport.numerics.arrays import Array, floats

RELATIVE_STEP = 1e-6
COARSER = 10  # how many times longer the step is that checks the first
AGREEMENT = 0.01  # the share by which a derivative may differ between the two steps


def factor_derivative(fitted: FittedData, code: str, name: str, x: Array) -> Parts | None:
    """Differentiate a factor on the fitted rows, where `name` is `x`. None if it only jumps."""
    if exact := _power_rule(fitted, code, name, x):
        return exact
    fine = _difference_quotient(fitted, code, name, x, {}, RELATIVE_STEP)
    if np.isnan(x).all():  # the fit keeps no rows to check it on
        return dict(zip(fitted.factors[code], fine, strict=True))
    coarse = _difference_quotient(fitted, code, name, x, {}, COARSER * RELATIVE_STEP)
    is_flat_somewhere = not fine.any(axis=0).all()
    # Across a jump the rise is the same for both steps.
    if is_flat_somewhere and np.allclose(fine, COARSER * coarse, rtol=1e-3, atol=0):
        return None
    if not np.abs(coarse - fine).sum() < AGREEMENT * np.abs(fine).sum():  # NaN fails too
        raise UnsupportedModelError(
            f"{name} has no average marginal effect, because {code} has no derivative at some of "
            "its values. Compute that term as a column of its own, and fit again."
        )
    return dict(zip(fitted.factors[code], fine, strict=True))


def derivative_at(
    fitted: FittedData, code: str, name: str, x: Array, changes: Mapping[str, Any]
) -> Parts:
    """Differentiate a smooth factor with some of its variables, perhaps `name` itself, changed."""
    if exact := _power_rule(fitted, code, name, changes.get(name, x)):
        return exact
    quotient = _difference_quotient(fitted, code, name, x, changes, RELATIVE_STEP)
    return dict(zip(fitted.factors[code], quotient, strict=True))


def _power_rule(fitted: FittedData, code: str, name: str, at: Any) -> Parts | None:
    """Differentiate a variable or a power of it exactly, which spares the formula engine."""
    if fitted.is_plain(code):
        return {"": 1}
    exponent = exponent_of(code, name)
    return None if exponent is None else {"": exponent * at ** (exponent - 1)}


def _difference_quotient(
    fitted: FittedData, code: str, name: str, x: Array, changes: Mapping[str, Any], relative: float
) -> Array:
    """Return the central difference of each of a factor's parts."""
    at = changes.get(name, x)
    step = relative * _scale(x, at)
    # A spline is not defined beyond the data, so a difference at their edge is one-sided.
    up = np.where(at <= x.max(), np.minimum(at + step, x.max()), at + step)[()]
    down = np.where(at >= x.min(), np.maximum(at - step, x.min()), at - step)[()]
    above = fitted.changed(code, {**changes, name: up})
    below = fitted.changed(code, {**changes, name: down})
    return floats([(above[part] - below[part]) / (up - down) for part in fitted.factors[code]])


def _scale(x: Array, at: Any) -> Any:
    """Return the size that a step must be small beside, which is at most the variable's SD.

    A variable that is never negative may be under a log, so its step is small beside its value too.
    """
    if np.isnan(x).all():
        return np.where(at == 0, 1, np.abs(at))
    sd = x.std()
    smallest = x[x > 0].min() if x.min() >= 0 else sd
    return np.clip(at, smallest, sd)
