"""Correlations of the response with its predictions, against SciPy."""

import numpy as np
import pytest
from scipy import stats
from zoo import (
    ols,
    simulated,
)

import smreport as smr
from smreport.model.predictions import Predictions


@pytest.mark.parametrize("shape", ["smooth", "ties", "outlier"])
def test_long_samples_rank_as_scipy_ranks_them(shape, check):
    d = simulated(60_000)
    y = {"smooth": d.y, "ties": d.y.round(1), "outlier": d.y.where(d.index > 0, 1e9)}[shape]
    result = ols("y ~ x", d.assign(y=y, x=d.x.round(3)))
    expected = stats.spearmanr(y, np.sign(result.params.x) * d.x.round(3)).statistic
    check(result, {"spearman_rho": expected}, rel=1e-9)


SCIPY = {
    "pearson_r": stats.pearsonr,
    "spearman_rho": stats.spearmanr,
    "kendall_tau": stats.kendalltau,
}


@pytest.mark.parametrize("key", SCIPY)
def test_each_resample_counts_as_its_repeated_rows(key):
    d = simulated(30).round(1)
    resamples = np.random.default_rng(0).poisson(1, size=(3, 30))
    expected = [
        SCIPY[key](d.y.repeat(copies), d.x.repeat(copies)).statistic for copies in resamples
    ]
    correlation = smr.METRICS[key].function
    frequencies = resamples.astype(float)
    assert correlation(Predictions(d.y, d.x, frequency=frequencies.T)) == pytest.approx(expected)
    assert correlation(Predictions(d.y, d.x, frequency=frequencies[0])) == pytest.approx(
        expected[0]
    )
