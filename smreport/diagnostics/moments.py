"""The shape of a sample: its skewness and kurtosis."""

import numpy as np

from smreport.numerics.arrays import Array


def skewness_and_kurtosis(values: Array, frequency: Array | None) -> tuple[float, float]:
    """Return the moment estimates g₁ and g₂. The kurtosis is in excess of the normal's."""

    def mean(terms: Array) -> float:
        return float(np.average(terms, weights=frequency))

    centred = values - mean(values)
    scores = centred / np.sqrt(mean(centred * centred))
    squares = scores * scores
    return mean(squares * scores), mean(squares * squares) - 3


def l_skewness(values: Array, frequency: Array) -> float:
    """Return Hosking's (1990) τ₃ of the empirical distribution, or 0 if it has no spread.

    It is linear in the sorted values, so one large value sways it less than it does g₁.
    """
    order = np.argsort(values)
    ordered = values[order] - values.min()
    shares = np.cumulative_sum(frequency[order], include_initial=True) / frequency.sum()
    # The weights are the integrals of the shifted Legendre polynomials over each value's share.
    second = ordered @ np.diff(shares**2 - shares)
    third = ordered @ np.diff(2 * shares**3 - 3 * shares**2 + shares)
    return float(third / second) if second > 0 else 0.0
