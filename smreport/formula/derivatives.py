"""Differentiates a formula's factor numerically in one of its variables."""

from typing import Any

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.formula.fitted_data import FittedData
from smreport.formula.terms import Parts
from smreport.numerics.arrays import Array, floats

RELATIVE_STEP = 1e-6
COARSER = 10  # how many times longer the step is that checks the first
AGREEMENT = 0.01  # the share by which a derivative may differ between the two steps


def is_row_wise(fitted: FittedData, code: str, name: str, x: Any) -> bool:
    """Say whether a factor depends on the variable `x` only through each row's own value.

    A lag or a group's mean does not: it changes when only other rows do.
    """
    unchanged = np.random.default_rng(0).random(len(x)) < 0.5
    before = _factor_at(fitted, code, name, x)
    after = _factor_at(fitted, code, name, x.where(unchanged, x.iloc[::-1].to_numpy()))
    rows = unchanged[fitted.positions]
    return np.allclose(before[:, rows], after[:, rows], rtol=1e-9, atol=0)


def factor_derivative(fitted: FittedData, code: str, name: str, x: Any) -> Parts | None:
    """Differentiate a factor in `x` by central differences. Return None if it only jumps."""

    def difference_quotient(step: Array) -> Array:
        up = (x + step).clip(upper=x.max())  # a spline is not defined beyond the data
        down = (x - step).clip(lower=x.min())
        rise = _factor_at(fitted, code, name, up) - _factor_at(fitted, code, name, down)
        return floats(rise / (up - down).to_numpy()[fitted.positions])

    step = _steps(x.to_numpy())
    fine = difference_quotient(step)
    coarse = difference_quotient(COARSER * step)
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


def _steps(x: Array) -> Array:
    """Return a step for each row that is small beside the variable's SD.

    A variable that is never negative may be under a log, so its step is small beside its value too.
    """
    sd = np.nanstd(x)
    smallest = x[x > 0].min() if np.nanmin(x) >= 0 else sd
    return RELATIVE_STEP * np.clip(x, smallest, sd)


def _factor_at(fitted: FittedData, code: str, name: str, x: Any) -> Array:
    """Compute a factor with the variable set to `x`, as an array of parts by rows."""
    parts = fitted.changed(code, name, x)
    return np.array([parts[part] for part in fitted.factors[code]])
