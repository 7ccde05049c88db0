"""Recognises one response as a transform of another from its values, and undoes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, special

from smreport.model.capabilities import Deviance, Series
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, weighted

SINGLE_PRECISION = 5e-7
SMEARED = 1000


@dataclass(frozen=True)
class Transform:
    """z = intercept + slope · BoxCox(y + shift, power)."""

    power: float
    shift: float
    slope: float
    intercept: float

    @property
    def name(self) -> str:
        if self.power == 1:
            return "rescaling"
        if self.power == 0:
            return "log1p" if self.shift else "log"
        return "square root" if self.power == 0.5 else f"Box-Cox transform (λ = {self.power:.3g})"

    @property
    def strangeness(self) -> int:
        """Either of two responses can be a power of the other. The usual direction wins."""
        if self.power in (0, 0.5, 1):
            return 0
        return 1 if np.allclose([self.slope, self.intercept], [1, 0], atol=1e-4) else 2

    def undo(self, z: Array) -> Array:
        shape = (z - self.intercept) / self.slope
        if self.power == 1:
            return shape
        if self.power > 0:
            shape = np.maximum(shape, -1 / self.power)  # below this, the original would be negative
        return floats(special.inv_boxcox(shape, self.power)) - self.shift

    def smear(self, z: Array, training: Predictions) -> Array:
        """Duan's estimate of the mean: the average over the training residuals added to `z`."""
        if self.power == 1 or training.quantile:  # a quantile transforms as it is
            return self.undo(z)
        errors = training.errors
        if self.power == 0:
            return self.undo(z + self.slope * np.log(training.mean(np.exp(errors / self.slope))))
        if len(errors) > SMEARED:  # as many means of neighbours, which keeps the work linear
            order = errors.argsort()
            starts = np.arange(SMEARED) * len(errors) // SMEARED
            weights = weighted(np.ones(len(errors)), training.frequency)[order]
            totals = np.add.reduceat(weights, starts)
            errors = np.add.reduceat(errors[order] * weights, starts) / totals
            training = Predictions(errors, errors, frequency=totals)
        grid = z if len(z) <= SMEARED else np.linspace(np.nanmin(z), np.nanmax(z), SMEARED)
        means = np.average(self.undo(grid[:, None] + errors), axis=1, weights=training.frequency)
        return floats(means if grid is z else np.interp(z, grid, means))

    def log_slope(self, y: Array) -> Array:
        curve = 0 * y if self.power == 1 else (self.power - 1) * np.log(y + self.shift)
        return curve + float(np.log(abs(self.slope)))


def same_values(first: Array, second: Array) -> bool:
    if np.array_equal(first, second):
        return True
    gap = np.abs(first - second)
    return bool(
        (gap <= SINGLE_PRECISION * np.abs(first)).all() and gap.max() <= 1e-3 * np.ptp(first)
    )


def _fitted(y: Array, z: Array, power: float, shift: float) -> Transform | None:
    shape = y if power == 1 else floats(special.boxcox(y + shift, power))
    if not np.isfinite(shape).all():
        return None
    centred = shape - shape.mean()
    slope = float(centred @ (z - z.mean()) / (centred @ centred))
    transform = Transform(power, shift, slope, float(z.mean() - slope * shape.mean()))
    gap = np.abs(z - transform.intercept - slope * shape).max()
    stored = np.abs(z).max() + abs(slope) * np.nanmax(np.abs(y) * np.abs(y + shift) ** (power - 1))
    return transform if gap <= min(SINGLE_PRECISION * stored, 1e-4 * np.ptp(z)) else None


def _box_cox_power(y: Array, z: Array) -> float | None:
    """The power that maps the extremes and a middle value correctly."""
    if y.min() < 0:
        return None
    low, high = y.argmin(), y.argmax()
    middle = np.abs(z - (z[low] + z[high]) / 2).argmin()
    points, share = y[[low, middle, high]] / y[middle], (z[middle] - z[low]) / (z[high] - z[low])

    def miss(power: float) -> float:
        first, _, last = special.boxcox(points, power)
        return float(-first / (last - first) - share)

    floor = 1e-3 if y[low] == 0 else -8.0
    return float(optimize.brentq(miss, floor, 8.0)) if miss(floor) * miss(8.0) < 0 else None


def recognise(y: Array, z: Array) -> Transform | None:
    ends = sorted((z[y.argmin()], z[y.argmax()]))
    spread = np.ptp(z)
    if not (spread > 0 and np.ptp(y) > 0 and ends[1] - ends[0] >= spread * (1 - 1e-4)):
        return None
    for power, shift in ((1, 0), (0, 0), (0, 1), (0.5, 0)):
        if transform := _fitted(y, z, power, shift):
            return transform
    found = _box_cox_power(y, z) if len(np.unique(y[:10_000])) > 4 else None
    return None if found is None else _fitted(y, z, found, 0)


def _over(value: Callable[[], float], divisor: float) -> float:
    return value() / divisor


def in_original_units(fit: Fit, transform: Transform, y: Array) -> Fit:
    """The fit as a model of `y`: predictions mapped back, and the Jacobian in its likelihood."""
    p = fit.required_predictions
    likelihood = own = fit.likelihood
    if own and own.kind != "quasi":
        jacobian = float(p.sum(transform.log_slope(y)))
        if own.kind == "restricted" and fit.design:  # a density of only n − rank contrasts
            jacobian *= (1 - fit.design.rank / p.count) if transform.power == 1 else np.nan
        null = own.null and (lambda: own.null_value + jacobian)
        likelihood = replace(own, value=lambda: own.model_value + jacobian, null=null)
    extras: list[object] = [extra for extra in fit.extras if isinstance(extra, Series)]
    if transform.power == 1 and (deviance := fit.find(Deviance)) and deviance.is_gaussian:
        squared, fixed = transform.slope**2, deviance.dispersion
        value, null_value = (partial(_over, sse, squared) for sse in deviance[:2])
        extras.append(Deviance(value, null_value, value, True, fixed and fixed / squared))
    predictions = replace(p, observed=y, predicted=transform.smear(p.predicted, p))
    return replace(fit, predictions=predictions, likelihood=likelihood, extras=extras)
