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
