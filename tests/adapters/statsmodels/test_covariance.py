"""A table names the kernel that statsmodels used for HAC errors."""

import numpy as np
import pytest
from zoo import F, glm, ols, simulated

import smreport as smr

D = simulated()
TIME = np.arange(len(D)) % 20


def harmonic(lags):
    return 1 / np.arange(1, lags + 2)


@pytest.mark.parametrize(
    ("cov_type", "name"),
    [("HAC", "HAC"), ("hac-panel", "panel HAC"), ("hac-groupsum", "Driscoll–Kraay")],
)
@pytest.mark.parametrize(
    ("options", "details"),
    [
        ({}, "lag 2"),
        ({"kernel": "uniform"}, "uniform kernel, lag 2"),
        ({"weights_func": harmonic}, "custom kernel, lag 2"),
    ],
)
def test_the_kernel_is_named(cov_type, name, options, details):
    least_squares = ols(
        "y ~ x", D, cov_type=cov_type, cov_kwds={"maxlags": 2, "time": TIME, **options}
    )
    poisson = glm(
        "count ~ x",
        D,
        F.Poisson(),
        {"cov_type": cov_type, "cov_kwds": {"maxlags": 2, "time": TIME, **options}},
    )
    for result in (least_squares, poisson):
        table = smr.table(result)
        assert f"{name} ({details})" in " ".join(str(table).split())
        assert table.to_frame().std_error.to_numpy() == pytest.approx(result.bse.to_numpy())
