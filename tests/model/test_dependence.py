"""The variance of the scores' sum gives statsmodels' sandwiches."""

import numpy as np
import pandas as pd
import pytest
from zoo import ols, simulated

from smreport.model.dependence import Dependence

D = simulated()
UNCORRECTED = {"use_correction": False}


@pytest.mark.parametrize(
    ("dependence", "cov_type", "cov_kwds"),
    [
        (Dependence(), "HC0", None),
        (Dependence((D.school,)), "cluster", {"groups": D.school, **UNCORRECTED}),
        (Dependence(time=np.arange(200), lags=3), "HAC", {"maxlags": 3, **UNCORRECTED}),
    ],
)
def test_sandwiches(dependence, cov_type, cov_kwds):
    result = ols("y ~ x + z", D, cov_type=cov_type, cov_kwds=cov_kwds)
    bread = np.asarray(result.normalized_cov_params)
    meat = dependence.variance(result.model.exog * result.resid.to_numpy()[:, None])
    assert bread @ meat @ bread == pytest.approx(result.cov_params().to_numpy())


def test_a_nested_way_is_dropped_and_a_crossed_one_kept():
    district = D.school // 3
    assert Dependence((D.school, district)).units == 4
    assert len(Dependence((D.school, district)).ways) == 1
    assert len(Dependence((D.school, D.g)).ways) == 2


@pytest.mark.parametrize(("lags", "length"), [(0, 6), (4, 9)])
def test_a_stretch_covers_the_lags_and_the_cube_root_of_the_periods(lags, length):
    (codes,) = Dependence(time=np.arange(216), lags=lags).blocks
    assert set(pd.Series(codes).value_counts()) == {length}
