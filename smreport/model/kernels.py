"""Kernel (HAC) estimates of the variance of a sum of serially correlated scores."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, floats
from smreport.numerics.ranks import Ties


class Kernel(Enum):
    BARTLETT = auto()
    PARZEN = auto()
    QUADRATIC_SPECTRAL = auto()
    # These two are statsmodels' options, which are named but never computed here.
    UNIFORM = auto()
    CUSTOM = auto()


def lag_weights(kernel: Kernel, bandwidth: float, longest: int) -> Array:
    """Return the weights of lags 1, 2, … up to `longest` at most (Andrews, 1991).

    Bartlett's and Parzen's stop after `bandwidth` lags. The quadratic spectral one never does.
    """
    if kernel is Kernel.QUADRATIC_SPECTRAL and bandwidth > 0:
        angle = 6 * np.pi / 5 * np.arange(1, longest + 1) / bandwidth
        return floats(3 / angle**2 * (np.sin(angle) / angle - np.cos(angle)))
    lags = int(bandwidth)
    distance = np.arange(1, min(lags, longest) + 1) / (lags + 1)
    if kernel is Kernel.PARZEN:
        near = 1 - 6 * distance**2 + 6 * distance**3
        far = 2 * (1 - distance) ** 3
        return floats(np.where(distance <= 0.5, near, far))
    assert kernel in (Kernel.BARTLETT, Kernel.QUADRATIC_SPECTRAL)  # the latter with no lags
    return floats(1 - distance)


class Hac(NamedTuple):
    """A covariance that allows for heteroscedasticity and autocorrelation.

    `time` numbers each row's period from zero. With `units`, each unit is a series of its own, and
    independent of the others. Without, the rows of a period are summed, as by Driscoll and Kraay.
    """

    time: Index
    bandwidth: float
    kernel: Kernel = Kernel.BARTLETT
    units: Index | None = None

    @property
    def periods(self) -> int:
        return int(self.time.max()) + 1

    def variance(self, scores: Array) -> Array:
        """Return the long-run variance of the scores' sum, with no df correction."""
        if self.units is None:
            series = Ties(self.time, self.periods).totals(scores)
            units = np.zeros(self.periods, np.intp)
        else:
            order = np.lexsort((self.time, self.units))
            series = scores[order]
            units = self.units[order]
        variance = series.T @ series
        weights = lag_weights(self.kernel, self.bandwidth, self.periods - 1)
        for lag, weight in enumerate(weights, 1):
            is_same_unit = units[lag:] == units[:-lag]
            autocovariance = (series[lag:].T * is_same_unit) @ series[:-lag]
            variance += weight * (autocovariance + autocovariance.T)
        return floats(variance)
