"""A correlation and an error are judged by the field's rule of thumb."""

import pytest
from scipy import stats

from smreport.findings.gain import Clarity, Gain
from smreport.findings.standards import NORMAL_RMSE_OVER_MAE, fields_by_standard, judge


def test_the_ratio_for_normal_errors_is_that_of_the_half_normal():
    assert 1 / stats.halfnorm.mean() == pytest.approx(NORMAL_RMSE_OVER_MAE)


@pytest.mark.parametrize(
    ("r", "strictest_met", "nearest_unmet"),
    [
        (0.29, [], ["education"]),
        (0.5, ["psychology", "social science", "economics"], ["medicine"]),
        (0.75, ["medicine", "biology", "ecology"], ["engineering"]),
        (0.95, ["chemistry", "physics"], []),
    ],
)
def test_a_correlation_on_a_fields_boundary_counts_as_high(r, strictest_met, nearest_unmet):
    met, unmet = fields_by_standard(r)
    assert (met, unmet[:1]) == (strictest_met, nearest_unmet)


def test_a_correlation_within_noise_is_never_high():
    clear = Gain(error=3, null_error=5, r=0.8, clarity=Clarity.CLEAR)
    # Medicine's r of 0.6 leaves √(1 − 0.36) = 0.8 of the null model's error.
    assert judge(clear, "Medicine", None) == pytest.approx((0.6, 4, True, True))
    assert not judge(clear._replace(clarity=Clarity.NOISE), "Medicine", None).is_r_high
