"""Recognises one response as a transform of another from its values, and undoes it.

Throughout, y is the original response and z the transformed one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, special

from smreport.model.capabilities import Absent, Deviance, Likelihood, Series
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, weighted

SINGLE_PRECISION = 5e-7  # the relative error allowed in a stored response
SMEARING_POINTS = 1000  # more residuals or predictions are summarised, to keep the work linear
LARGEST_POWER = 8.0
# Each is a power and a shift: a rescaling, log, log1p and the square root.
USUAL_TRANSFORMS = ((1, 0), (0, 0), (0, 1), (0.5, 0))


@dataclass(frozen=True)
class Transform:
    """The transform is z = intercept + slope · BoxCox(y + shift, power).

    At a power of 1 it is simply z = intercept + slope · y.
    """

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
        if self.power == 0.5:
            return "square root"
        return f"Box-Cox transform (λ = {self.power:.3g})"

    @property
    def strangeness(self) -> int:
        """Return 0 for a usual transform, 1 for Box and Cox's own form, and 2 for any other.

        If z is a power of y then y is a power of z. This tells which was likelier the original.
        """
        if self.power in (0, 0.5, 1):
            return 0
        if np.allclose([self.slope, self.intercept], [1, 0], atol=1e-4):
            return 1
        return 2

    def undo(self, z: Array) -> Array:
        """Return the y that gives each z."""
        unscaled = (z - self.intercept) / self.slope
        if self.power == 1:
            return unscaled
        if self.power > 0:
            unscaled = np.maximum(unscaled, -1 / self.power)  # below this, y would be negative
        return floats(special.inv_boxcox(unscaled, self.power)) - self.shift

    def log_slope(self, y: Array) -> Array:
        """Return ln |dz/dy|, each row's term in the log of the Jacobian."""
        log_scale = float(np.log(abs(self.slope)))
        if self.power == 1:
            return np.full(len(y), log_scale)
        return log_scale + (self.power - 1) * np.log(y + self.shift)

    def smear(self, z: Array, training: Predictions) -> Array:
        """Return Duan's (1983) smearing estimate of the mean of y, for each prediction `z`.

        It is the average of undo(z + e) over the training residuals e.
        """
        if self.power == 1 or training.quantile:  # a quantile transforms as it is
            return self.undo(z)
        if self.power == 0:  # the average is one factor, the same for every row
            smearing_factor = training.mean(np.exp(training.errors / self.slope))
            return self.undo(z + self.slope * np.log(smearing_factor))

        residuals, weights = _summarised_residuals(training)

        def smeared(points: Array) -> Array:
            outcomes = self.undo(points[:, None] + residuals)
            return floats(np.average(outcomes, axis=1, weights=weights))

        if len(z) <= SMEARING_POINTS:
            return smeared(z)
        grid = np.linspace(np.nanmin(z), np.nanmax(z), SMEARING_POINTS)
        return floats(np.interp(z, grid, smeared(grid)))


def _summarised_residuals(p: Predictions) -> tuple[Array, Array | None]:
    """Return the residuals and their weights, or for a long sample the means of runs of them."""
    n = len(p.errors)
    if n <= SMEARING_POINTS:
        return p.errors, p.frequency
    order = p.errors.argsort()
    weights = weighted(np.ones(n), p.frequency)[order]
    run_starts = np.arange(SMEARING_POINTS) * n // SMEARING_POINTS
    run_weights = np.add.reduceat(weights, run_starts)
    run_means = np.add.reduceat(p.errors[order] * weights, run_starts) / run_weights
    return run_means, run_weights


def same_values(first: Array, second: Array) -> bool:
    """Say whether two responses are equal, allowing for one stored in single precision."""
    if np.array_equal(first, second):
        return True
    differences = np.abs(first - second)
    is_rounding = np.all(differences <= SINGLE_PRECISION * np.abs(first))
    is_negligible = differences.max() <= 1e-3 * np.ptp(first)
    return bool(is_rounding and is_negligible)


def recognise(y: Array, z: Array) -> Transform | None:
    """Return the transform that takes y to z on every row, if there is one."""
    z_range = np.ptp(z)
    if not (z_range > 0 and np.ptp(y) > 0):
        return None
    # A monotonic transform takes the extremes of y to the extremes of z.
    if abs(z[y.argmax()] - z[y.argmin()]) < z_range * (1 - 1e-4):
        return None
    for power, shift in USUAL_TRANSFORMS:
        if transform := _exact_transform(y, z, power, shift):
            return transform

    # A power, a slope and an intercept can pass through a few distinct values by chance.
    if len(np.unique(y[:10_000])) <= 4:
        return None
    box_cox_power = _box_cox_power(y, z)
    if box_cox_power is None:
        return None
    return _exact_transform(y, z, box_cox_power, shift=0)


def _exact_transform(y: Array, z: Array, power: float, shift: float) -> Transform | None:
    """Regress z on this power of y, and return the line if only rounding error is left."""
    x = y if power == 1 else floats(special.boxcox(y + shift, power))
    if not np.isfinite(x).all():
        return None
    centred = x - x.mean()
    slope = float(centred @ (z - z.mean()) / (centred @ centred))
    intercept = float(z.mean() - slope * x.mean())
    largest_residual = np.abs(z - intercept - slope * x).max()

    # Either may have been rounded when it was stored. An error in y reaches z through dz/dy.
    y_in_units_of_z = abs(slope) * np.abs(y) * np.abs(y + shift) ** (power - 1)
    rounding = SINGLE_PRECISION * (np.abs(z).max() + np.nanmax(y_in_units_of_z))
    if largest_residual <= min(rounding, 1e-4 * np.ptp(z)):
        return Transform(power, shift, slope, intercept)
    return None


def _box_cox_power(y: Array, z: Array) -> float | None:
    """Return the power that puts a middle row as far between the extremes as z puts it."""
    if y.min() < 0:
        return None
    low = y.argmin()
    high = y.argmax()
    middle = np.abs(z - (z[low] + z[high]) / 2).argmin()
    share_in_z = (z[middle] - z[low]) / (z[high] - z[low])
    scaled_extremes = y[[low, high]] / y[middle]  # so the middle row is 1, and its transform 0

    def discrepancy(power: float) -> float:
        lowest, highest = special.boxcox(scaled_extremes, power)
        return float((0 - lowest) / (highest - lowest) - share_in_z)

    smallest_power = 1e-3 if y[low] == 0 else -LARGEST_POWER  # zero needs a positive power
    if discrepancy(smallest_power) * discrepancy(LARGEST_POWER) < 0:
        return float(optimize.brentq(discrepancy, smallest_power, LARGEST_POWER))
    return None


def in_original_units(fit: Fit, transform: Transform, y: Array) -> Fit:
    """Return the fit as a model of `y`, without whatever has no counterpart in those units."""
    p = fit.required_predictions
    extras: list[object] = [extra for extra in fit.extras if isinstance(extra, Series)]
    deviance = fit.find(Deviance)
    if transform.power == 1 and deviance and deviance.is_gaussian:
        extras.append(_rescaled(deviance, transform.slope))
    return replace(
        fit,
        predictions=replace(p, observed=y, predicted=transform.smear(p.predicted, p)),
        likelihood=_with_jacobian(fit, transform, y),
        extras=extras,
    )


def _with_jacobian(fit: Fit, transform: Transform, y: Array) -> Likelihood | Absent:
    """Return the likelihood as a density of y, by adding Σ ln |dz/dy|."""
    likelihood = fit.likelihood
    if not likelihood or likelihood.kind == "quasi":
        return likelihood
    p = fit.required_predictions
    log_jacobian = float(p.sum(transform.log_slope(y)))
    if likelihood.kind == "restricted" and fit.design:
        # REML's is a density of n − rank linear contrasts, which only a rescaling carries over.
        if transform.power == 1:
            log_jacobian *= 1 - fit.design.rank / p.count
        else:
            log_jacobian = np.nan

    def model_value() -> float:
        return likelihood.model_value + log_jacobian

    def null_value() -> float:
        return likelihood.null_value + log_jacobian

    return replace(likelihood, value=model_value, null=null_value if likelihood.null else None)


def _rescaled(deviance: Deviance, slope: float) -> Deviance:
    """Return a Gaussian model's sums of squares in the units of y, where z = slope · y."""
    sse = partial(_divided, deviance.value, slope**2)
    null_sse = partial(_divided, deviance.null, slope**2)
    dispersion = None if deviance.dispersion is None else deviance.dispersion / slope**2
    return Deviance(value=sse, null=null_sse, pearson=sse, is_gaussian=True, dispersion=dispersion)


def _divided(compute: Callable[[], float], divisor: float) -> float:
    return compute() / divisor
