"""The covariance and the df with which estimates pooled over imputations are tested."""

import math

import numpy as np

from smreport.numerics.arrays import Array

LEAST_MISSING = 1e-4  # the floor that R's mice puts under the share of missing information


def _large_sample_df(increase: float, restrictions: int, sets: int) -> float:
    """Return Rubin's df for one restriction, and Li, Raghunathan and Rubin's (1991) for several."""
    df_between = restrictions * (sets - 1)
    if restrictions == 1 or df_between <= 4:
        return df_between * (1 + 1 / restrictions) * (1 + 1 / increase) ** 2 / 2
    return 4 + (df_between - 4) * (1 + (1 - 2 / df_between) / increase) ** 2


def pooled_test(
    within: Array, between: Array, sets: int, df_complete: float
) -> tuple[Array, float]:
    """Return the covariance and df of the D1 test, with Barnard and Rubin's (1999) limit on the df.

    A few sets say little about a matrix of between-set covariances, and a test that inverted it
    would reject far too often. So D1 scales the within-set one by the mean increase in variance.
    For one restriction that is Rubin's total variance.
    """
    restrictions = len(within)
    increase = float(np.trace(np.linalg.solve(within, between))) / restrictions
    missing = max(increase / (1 + increase), LEAST_MISSING)
    inverse_df = 1 / _large_sample_df(missing / (1 - missing), restrictions, sets)
    if math.isfinite(df_complete):
        inverse_df += (df_complete + 3) / ((df_complete + 1) * df_complete * (1 - missing))
    return (1 + increase) * within, 1 / inverse_df
