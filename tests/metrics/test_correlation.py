"""Correlations of the response with its predictions, against SciPy."""

import numpy as np
import pytest
from scipy import stats
from zoo import (
    ols,
    simulated,
)


@pytest.mark.parametrize("shape", ["smooth", "ties", "outlier"])
def test_long_samples_rank_as_scipy_ranks_them(shape, check):
    d = simulated(60_000)
    y = {"smooth": d.y, "ties": d.y.round(1), "outlier": d.y.where(d.index > 0, 1e9)}[shape]
    result = ols("y ~ x", d.assign(y=y, x=d.x.round(3)))
    expected = stats.spearmanr(y, np.sign(result.params.x) * d.x.round(3)).statistic
    check(result, {"spearman_rho": expected}, rel=1e-9)
