"""Tukey's adjustment for comparing every pair of several means."""

import math

import numpy as np
from scipy import special, stats

from smreport.estimates.inference import Inference
from smreport.numerics.arrays import floats


def tukey(pairs: Inference, means: int, level: float) -> Inference:
    """Refer each pair's t to the studentized range of so many means (Tukey 1953; Kramer 1956).

    Each keeps the variance and df of its own test, so any correction of that test still holds.
    """
    tested = np.flatnonzero(np.isfinite(pairs.statistic))
    if means <= 2 or not len(tested):
        return pairs
    df = pairs.df[tested]
    unadjusted = pairs.p_value[tested]
    ranges = math.sqrt(2) * np.abs(pairs.statistic[tested])
    p_value = pairs.p_value.copy()
    # SciPy's integral is noise below 1e-12, where these bounds are all but equal to it.
    bonferroni = np.minimum(unadjusted * math.comb(means, 2), 1)
    p_value[tested] = np.clip(stats.studentized_range.sf(ranges, means, df), unadjusted, bonferroni)

    distinct_df, which = np.unique(df, return_inverse=True)  # a quantile is slow to find
    critical = floats(stats.studentized_range.ppf(level, means, distinct_df)) / math.sqrt(2)
    widening = np.ones(len(p_value))
    widening[tested] = (critical / special.stdtrit(distinct_df, (1 + level) / 2))[which]
    return pairs._replace(
        p_value=p_value,
        lower=pairs.estimate - widening * (pairs.estimate - pairs.lower),
        upper=pairs.estimate + widening * (pairs.upper - pairs.estimate),
    )
