"""The likelihood and score that are built from rows' densities are statsmodels' own."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime
from zoo import quiet

from smreport.adapters.refit.row_likelihood import RowLikelihood
from smreport.adapters.registry import read

rng = np.random.default_rng(0)
X = sm.add_constant(rng.normal(size=(300, 2)))
OFFSET = rng.normal(scale=0.2, size=300)
Y = rng.poisson(np.exp(0.8 + 0.4 * X[:, 1])) * (rng.random(300) < 0.7)

MODELS = {
    "inflated": lambda: sm.ZeroInflatedPoisson(
        Y, X, X[:, :2], offset=OFFSET, exposure=np.exp(OFFSET / 2)
    ),
    "probit inflated": lambda: sm.ZeroInflatedPoisson(Y, X, inflation="probit"),
    "hurdle": lambda: HurdleCountModel(Y, X),
    "ordered": lambda: OrderedModel(2 * np.minimum(Y, 3) + 1, X[:, 1:], offset=OFFSET),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_value_and_score_are_statsmodels(name):
    model = MODELS[name]()
    result = quiet(model.fit, method="bfgs", maxiter=200, disp=0)
    refitter = read(result).refitter()
    params = result.params + 0.1
    value, score = RowLikelihood.of(refitter, refitter.log_density).value_and_score(params)
    assert value == pytest.approx(model.loglike(params), rel=1e-10)
    assert score == pytest.approx(approx_fprime(params, model.loglike, centered=True), rel=1e-5)
