"""Standardised differences between groups, as in a balance table."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from smreport.numerics.arrays import Array

_ZERO_EIGENVALUE = 1e-12  # relative to the largest


def difference_of_means(means: Sequence[float], variances: Sequence[float]) -> float:
    """Return the later group's mean less the earlier's, over the root of their mean variance.

    This is the standardised difference of Austin (2009, Statistics in Medicine 28, 3083).
    """
    differences = []
    for first, second in combinations(range(len(means)), 2):
        pooled_sd = np.sqrt((variances[first] + variances[second]) / 2)
        differences.append(float((means[second] - means[first]) / pooled_sd))
    return _over_pairs(differences)


def difference_of_shares(shares: Sequence[Array]) -> float:
    """Return the standardised difference of a factor, from each group's shares of its levels."""
    return _over_pairs([_mahalanobis(first, second) for first, second in combinations(shares, 2)])


def _mahalanobis(first: Array, second: Array) -> float:
    """Return Yang and Dalton's (2012) distance between two groups' shares of the levels."""
    if np.isnan(first).any() or np.isnan(second).any():
        return math.nan
    if not np.any((first > 0) & (second > 0)):  # the level tells the group without error
        return math.inf
    covariance = (_multinomial_covariance(first) + _multinomial_covariance(second)) / 2
    # Shares add up to one, so their covariance is singular.
    inverse = np.linalg.pinv(covariance, _ZERO_EIGENVALUE, hermitian=True)
    gap = second - first
    return float(np.sqrt(gap @ inverse @ gap))


def _multinomial_covariance(shares: Array) -> Array:
    return np.diag(shares) - np.outer(shares, shares)


def _over_pairs(differences: Sequence[float]) -> float:
    """Return the one pair's difference with its sign, or the mean size of several pairs'."""
    if not differences:
        return math.nan
    if len(differences) == 1:
        return differences[0]
    return float(np.mean(np.abs(differences)))
