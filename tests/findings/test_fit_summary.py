"""The rules of thumb behind the words on a fit, on data built to fall either side of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from zoo import ols

from smreport.adapters import read
from smreport.findings.fit_summary import Symptom, summarise


@pytest.mark.parametrize(("copies", "is_flagged"), [(1, False), (10, True)])
def test_large_errors_are_flagged_only_beyond_chance(copies, is_flagged):
    # RMSE / MAE is √13.6 / 2.4 = 1.54: past 1.5, but within 1 / √10 of the normal 1.25.
    x = np.repeat([0, 1, 2, 3, 4], 2)
    errors = np.array([1, -1, 1, -1, 8, -8, 1, -1, 1, -1])
    data = pd.DataFrame({"x": np.tile(x, copies), "y": np.tile(20 * x + errors, copies)})
    summary = summarise(read(ols("y ~ x", data)), [])
    assert summary.values["rmse"] / summary.values["mae"] == pytest.approx(13.6**0.5 / 2.4)
    assert (Symptom.LARGE_ERRORS in summary.symptoms) == is_flagged


@pytest.mark.parametrize(("slope", "is_doubted"), [(0.1, False), (20, True)])
def test_too_few_rows_cast_doubt_only_on_a_verdict_for_the_model(slope, is_doubted):
    # The columns are orthogonal, so only the slope explains anything.
    data = pd.DataFrame(hadamard(16, float)[:, 1:9], columns=list("yabcdefg"))
    data["y"] += slope * data.a
    result = ols("y ~ a + b + c + d + e + f + g", data)
    assert (result.bic < ols("y ~ 1", data).bic) == is_doubted
    assert (summarise(read(result), []).doubt is not None) == is_doubted
