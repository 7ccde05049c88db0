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
def test_robust_errors_give_the_fits_wald_f(options):
    result = ols(LINEAR, **options)
    test = result.f_test(np.eye(3)[1:])
    as_fitted = smr.evaluate(result, ["f_statistic", "f_p"], inference="fit")
    assert list(as_fitted.values()) == pytest.approx([test.fvalue, float(test.pvalue)])
    assert "Wald F" in repr(smr.evaluate(result))
