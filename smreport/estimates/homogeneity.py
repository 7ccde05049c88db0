"""The hypothesis that some effects are the same in every subgroup."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from smreport.estimates.estimates import Estimates
from smreport.numerics.arrays import Array, floats

# A difference is only rounding if it is below both these shares of the effects' own. The first is
# more than the error of a numerical derivative. The second is for a term such as an uncentred
# year's square, whose gradient hardly changes though its uncertainty does.
SHARE_OF_GRADIENT = 1e-6
SHARE_OF_ERROR = 1e-2


def differences(estimates: Estimates, later: Sequence[int], earlier: Sequence[int]) -> Estimates:
    """Return the later estimates less the earlier, without any difference that the rest imply.

    None is left if the model makes them all zero, as it does when it has no interaction.
    """
    after = estimates.take(later)
    before = estimates.take(earlier)
    gaps = replace(
        after,
        values=after.values - before.values,
        gradients=after.jacobian - before.jacobian,
        diverging=after.diverging | before.diverging,
    )
    units = _units(estimates)
    longest = np.fmax.reduce(np.linalg.norm(estimates.jacobian * units, axis=1))
    widest = np.fmax.reduce(estimates.std_errors)
    of_gradient = gaps.jacobian * units / (SHARE_OF_GRADIENT * longest)
    of_error = _independent_parts(gaps, units) / (SHARE_OF_ERROR * widest)
    sizes = np.hstack([of_gradient, of_error])
    triangle, order = linalg.qr(np.nan_to_num(sizes, posinf=0, neginf=0).T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1)
    return gaps.take(np.sort(order[:rank]))


def _independent_parts(estimates: Estimates, units: Array) -> Array:
    """Return each estimate's loadings on uncorrelated sources of error, of variance one."""
    used = np.flatnonzero(np.nan_to_num(estimates.jacobian).any(axis=0))
    covariance = estimates.fit.parameters.covariance[np.ix_(used, used)]
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance / np.outer(units[used], units[used])))
    return floats((estimates.jacobian * units)[:, used] @ axes * np.sqrt(np.maximum(variances, 0)))


def _units(estimates: Estimates) -> Array:
    """Return a typical change in each parameter: its standard error, if it has a usable one.

    Any other, such as a dropped column's, is given as much sway as the most influential has.
    """
    parameters = estimates.fit.parameters
    errors = np.sqrt(parameters.covariance.diagonal())
    sizes = np.nan_to_num(np.abs(estimates.jacobian)).max(axis=0)
    has_error = errors > 0
    has_error[list(parameters.diverging)] = False
    sway = np.max(sizes * errors, where=has_error, initial=0) or 1
    return floats(np.where(has_error, errors, sway / np.where(sizes > 0, sizes, np.inf)))
