"""A transformed response is scored in the original units."""

import numpy as np
import pytest
from scipy import stats
from zoo import ols, simulated

import smreport as smr

D = simulated()


def test_a_logged_response_is_scored_as_lognormal():
    models = {"Plain": ols("y ~ x", D), "Logged": ols("np.log(y) ~ x", D)}
    folds = [(np.arange(140), np.arange(140, 200))]
    frame = smr.cross_validate(models, "log_score", folds=folds).to_frame()
    trained = ols("np.log(y) ~ x", D.iloc[:140])
    test = D.iloc[140:]
    law = stats.lognorm(np.sqrt(trained.scale), scale=np.exp(trained.predict(test)))
    assert frame.log_score["Logged"] == pytest.approx(law.logpdf(test.y).mean())
