"""Harrell's concordance, against SciPy."""

import numpy as np
import statsmodels.formula.api as smf
from scipy import stats
from zoo import (
    simulated,
)


def test_tied_risks_count_half(check):
    d = simulated(60)
    d["time"] = np.exp(-d.y)
    d["dose"] = np.sign(d.x)
    result = smf.phreg("time ~ dose", d).fit()
    # With no censoring and no tied times, C is (D + 1)/2 for Somers' D of the risk given the time.
    somers_d = stats.somersd(-d.time, result.params[0] * d.dose).statistic
    check(result, {"concordance": (somers_d + 1) / 2})
