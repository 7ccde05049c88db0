"""A user's hypotheses as Estimates: linear equations, and functions by the delta method."""

import math
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg

from smreport.errors import OptionError
from smreport.estimates.estimates import Estimates, coefficients, stacked
from smreport.estimates.references import against_observed_levels
from smreport.formula.restrictions import CoefficientNames
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning
from smreport.numerics.arrays import Array

type Function = Callable[[Mapping[str, float]], Any]

STEP = 1e-4  # of a central difference, in standard errors
SMALLEST_STEP = 1e-7  # relative to the coefficient, so that rounding error stays small
REDUNDANT = 1e-9  # the share of a restriction that rounding leaves outside the others' span


def _as_in_table(fitted: Estimates) -> Estimates:
    """Return coefficients as a table has them. One that replaces an empty reference is zero."""
    shown = against_observed_levels(fitted)
    if shown is fitted:
        return fitted
    names = [column.name for column in fitted.labels]
    is_same = np.equal.outer(names, [column.name for column in shown.labels])
    return shown.combined(is_same.astype(float), fitted.labels)


def named_coefficients(fit: Fit) -> tuple[Estimates, CoefficientNames]:
    """Return the coefficients of all of a fit's equations, and what a user may call them."""
    equations = [_as_in_table(equation) for equation in coefficients(fit)]
    titles = []
    for equation in equations:
        title = equation.meaning.title if equation.meaning.role == "other" else ""
        titles += [title] * len(equation.labels)
    together = replace(stacked(equations), meaning=Meaning())
    return together, CoefficientNames(together.labels, titles)


class _Lookup(Mapping[str, float]):
    """The coefficients by name, for a user's function. It records which ones were read."""

    def __init__(self, values: Array, names: CoefficientNames) -> None:
        self._values = values
        self._names = names
        self.places_read: set[int] = set()

    def __getitem__(self, name: str) -> float:
        place = self._names.place(str(name))
        self.places_read.add(place)
        value: float = self._values[place]  # NumPy's float, which can be divided by zero
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._names.full_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.full_names)

    def __len__(self) -> int:
        return len(self._values)


def _value_of(function: Function, lookup: _Lookup) -> float:
    value = function(lookup)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise OptionError(
            f"A hypothesis's function returned {reprlib.repr(value)}. Return one number, which is "
            "tested against zero. To test several together, pass a list of functions."
        )
    if not math.isfinite(value):
        raise OptionError(
            f"A hypothesis's function is {value} at or beside the estimates. Check what it "
            "divides by, and what it takes a logarithm or a root of."
        )
    return float(value)


def linearised(function: Function, estimates: Estimates, names: CoefficientNames) -> Estimates:
    """Return a function of the coefficients, with its gradient by central differences."""
    at_estimates = _Lookup(estimates.values, names)
    value = _value_of(function, at_estimates)
    if not at_estimates.places_read:
        raise OptionError(
            "A hypothesis's function uses no coefficient. Read them from its argument, as in "
            'lambda b: b["x"] / b["z"].'
        )
    gradient = np.zeros(len(estimates.values))
    steps = np.fmax(STEP * estimates.std_errors, SMALLEST_STEP * np.abs(estimates.values))
    for place in at_estimates.places_read:
        step = steps[place] or SMALLEST_STEP
        move = np.zeros(len(gradient))
        move[place] = step
        above = _value_of(function, _Lookup(estimates.values + move, names))
        below = _value_of(function, _Lookup(estimates.values - move, names))
        gradient[place] = (above - below) / (2 * step)
    return replace(estimates.combined(gradient[None]), values=np.array([value]))


def without_redundant(restrictions: Estimates) -> Estimates:
    """Drop the restrictions that follow from the others, and refuse any that contradicts them."""
    errors = np.sqrt(restrictions.fit.parameters.covariance.diagonal())
    rows = restrictions.jacobian * np.where(errors > 0, errors, 1)  # free of the predictors' units
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    rows = rows / lengths[:, None]
    triangle, pivots = linalg.qr(rows.T, mode="r", pivoting=True)
    kept = np.sort(pivots[: np.sum(np.abs(triangle.diagonal()) > REDUNDANT)])

    values = restrictions.values / lengths
    implied = rows @ np.linalg.pinv(rows[kept]) @ values[kept]
    if not np.allclose(implied, values, atol=1e-6):
        raise OptionError(
            "The equations of a joint hypothesis contradict each other. To test each on its own, "
            "name them in a dict."
        )
    return restrictions.take(kept)
