"""Calibration slopes and intercepts, against regressions of the response on its predictions."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from zoo import (
    F,
    simulated,
)

import smreport as smr
from smreport.model.predictions import Predictions

ROWS = simulated()
LINEAR_PREDICTOR = 0.4 + 0.6 * ROWS.x.to_numpy()
OUTCOMES = {"binary": ("hit", F.Binomial()), "count": ("count", F.Poisson())}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_recalibration_agrees_with_a_weighted_glm(outcome):
    response, family = OUTCOMES[outcome]
    y = ROWS[response].to_numpy()
    frequency = ROWS.f.to_numpy(float)
    precision = ROWS.w.to_numpy()
    model = {"family": family, "var_weights": frequency * precision}
    free = sm.GLM(y, sm.add_constant(LINEAR_PREDICTOR), **model).fit()
    fixed = sm.GLM(y, np.ones(len(y)), offset=LINEAR_PREDICTOR, **model).fit()

    p = Predictions(y, family.link.inverse(LINEAR_PREDICTOR), outcome, frequency, precision)
    assert smr.METRICS["calibration_slope"].function(p) == pytest.approx(free.params[1], 1e-5)
    assert smr.METRICS["calibration_intercept"].function(p) == pytest.approx(fixed.params[0], 1e-5)


def test_a_continuous_response_has_the_least_squares_slope_of_its_repeated_rows():
    p = Predictions(ROWS.y, ROWS.x, frequency=ROWS.f.to_numpy(float))
    line = stats.linregress(ROWS.x.repeat(ROWS.f), ROWS.y.repeat(ROWS.f))
    assert smr.METRICS["calibration_slope"].function(p) == pytest.approx(line.slope)
