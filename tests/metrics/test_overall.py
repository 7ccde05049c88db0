"""Tests of the model as a whole, against statsmodels."""

import numpy as np
import pytest
from zoo import (
    LINEAR,
    ols,
)

import smreport as smr


@pytest.mark.parametrize(
    "options",
    [{"cov_type": "HC3"}, {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(51) % 9}}],
)
def test_robust_errors_give_the_fits_wald_f(options, check):
    result = ols(LINEAR, **options)
    test = result.f_test(np.eye(3)[1:])
    check(result, {"f_statistic": test.fvalue, "f_p": test.pvalue})
    assert "Wald F" in repr(smr.evaluate(result))
