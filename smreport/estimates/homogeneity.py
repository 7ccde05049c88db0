"""The hypothesis that some effects are the same in every subgroup."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from smreport.estimates.estimates import Estimates

CANCELLED = 1e-9  # the share of two gradients that is only rounding, once one is taken from another
REDUNDANT = 1e-6  # of a gradient; more than the error of a formula's numerical derivative


def differences(estimates: Estimates, later: Sequence[int], earlier: Sequence[int]) -> Estimates:
    """Return the later estimates less the earlier, without any difference that the rest imply.

    None is left if the model makes them all zero, as it does when it has no interaction.
    """
    after = estimates.take(later)
    before = estimates.take(earlier)
    gradients = after.jacobian - before.jacobian
    gradients[np.abs(gradients) <= CANCELLED * np.abs(after.jacobian)] = 0
    gaps = replace(
        after,
        values=after.values - before.values,
        gradients=gradients,
        diverging=after.diverging | before.diverging,
    )
    sizes = np.abs(gradients).max(axis=0)
    if not sizes.any():
        return gaps.take([])
    unitless = gradients[:, sizes > 0] / sizes[sizes > 0]
    triangle, order = linalg.qr(unitless.T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > REDUNDANT)
    return gaps.take(np.sort(order[:rank]))
