"""A sample's sums allow for its weights, and its resamples keep only what they may."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from zoo import simulated

from smreport.model.predictions import Predictions

D = simulated()
FIT = smf.wls("y ~ x", D, weights=D.w * D.f).fit()
COPIES = D.f.to_numpy(float)


def test_a_resample_has_the_sums_of_squares_of_weighted_least_squares():
    sample = Predictions(D.y, FIT.fittedvalues, precision=D.w.to_numpy())
    assert sample.sse < FIT.ssr and sample.sst < FIT.centered_tss  # now they are cached
    resample = sample.resampled(COPIES)
    assert resample.sse == pytest.approx(FIT.ssr)
    assert resample.sst == pytest.approx(FIT.centered_tss)
    assert resample.level == pytest.approx(np.average(D.y, weights=D.w * D.f))


def test_each_trial_of_each_copy_is_an_observation():
    shares = np.array([0.25, 0.5])
    trials = np.array([4.0, 10.0])
    sample = Predictions(shares, shares, "binary", np.array([2.0, 1.0]), trials, trials)
    assert (sample.count, sample.n, sample.events) == (3, 18, 7)
