"""The test of a lead, and resampling with frequency weights, against SciPy and repeated rows."""

import numpy as np
import pandas as pd
import pytest
from reading import words
from scipy import stats
from zoo import F, glm, ols, simulated

import smreport as smr

D = simulated()


@pytest.mark.parametrize(
    ("p_value", "verdict"), [(0.019, "more than noise could"), (0.021, "within what noise could")]
)
def test_a_lead_is_judged_by_a_paired_t_test_at_two_percent(p_value, verdict):
    """For a mean loss, the jackknife over single rows gives the paired t test."""
    gains = stats.zscore(np.arange(8.0), ddof=1) + stats.t.isf(p_value / 2, 7) / np.sqrt(8)
    assert stats.ttest_1samp(gains, 0).pvalue == pytest.approx(p_value)
    # Trained on the first four rows, the models predict 0 and x, so |error| falls by x.
    data = pd.DataFrame({"x": [-1, -1, 1, 1, *gains], "y": [-2, 0, 0, 2, *[10] * 8]})
    models = [ols("y ~ 1", data), ols("y ~ x", data)]
    folds = [(np.arange(4), [row]) for row in range(4, 12)]
    validated = smr.cross_validate(models, "mae", folds=folds)
    assert validated.to_frame().se_delta_mae.iloc[0] == pytest.approx(stats.sem(gains))
    assert verdict in words(validated)


def test_repeats_do_not_shrink_the_standard_error_of_weighted_rows():
    """The jackknife over 40 folds estimates the standard error of the mean loss to about 11%."""
    result = glm("y ~ x", D, F.Gaussian(), freq_weights=D.f)
    expected = stats.sem(np.abs(result.resid_response).repeat(D.f))
    validated = smr.cross_validate(result, "mae", folds=40, repeats=9)
    assert validated.to_frame().se_mae.item() == pytest.approx(expected, rel=0.35)


def test_jackknifed_clusters_keep_their_frequency_weights():
    data = D.head(60)
    weighted = glm("y ~ x", data, F.Gaussian(), freq_weights=data.f)
    repeated = ols("y ~ x", data.loc[data.index.repeat(data.f)].reset_index())
    options = {"ci": 0.9, "groups": "school"}
    pd.testing.assert_frame_equal(
        smr.evaluate(weighted, "mae", **options).to_frame(),
        smr.evaluate(repeated, "mae", **options).to_frame(),
    )


def test_leaving_out_one_copy_of_a_weighted_row_keeps_the_others():
    data = D.head(25)
    weighted = glm("count ~ x", data, F.Poisson(), freq_weights=data.f)
    expected = []
    for row in data.index:
        others = data.f - (data.index == row)
        refit = glm("count ~ x", data.loc[data.index.repeat(others)], F.Poisson())
        expected.append(refit.predict(data.loc[[row]]).item())
    predicted = smr.cross_validate(weighted, folds="loo").predictions.iloc[:, 0]
    assert predicted.tolist() == pytest.approx(expected, rel=1e-4)
