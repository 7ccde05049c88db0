"""A GLM's null model and folds are those of plain statsmodels refits."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from zoo import F, quiet, simulated

from smreport.likelihoods import families
from smreport.likelihoods.glm import Glm, negative_binomial_null
from smreport.likelihoods.glm_folds import GlmFolds, LeastSquaresFolds
from smreport.model.folds import Split
from smreport.model.link import Link
from smreport.model.predictions import Predictions
from smreport.numerics.basis import Basis

D = simulated()
X = sm.add_constant(D[["x", "z"]]).to_numpy()
Y, COUNT, HIT, W, COPIES = D[["y", "count", "hit", "w", "f"]].to_numpy(float).T
IDENTITY = Link("identity", np.positive, np.positive, np.ones_like)
LOG = Link("log", np.log, np.exp, np.reciprocal)
LOGIT = Link("logit", special.logit, special.expit, lambda mean: 1 / (mean * (1 - mean)))
HELD = np.arange(0, 200, 4)


def refit(y, family, frequency):
    return sm.GLM(y, X, family, var_weights=W * frequency).fit(tol=1e-12)


def weighted_glm(y, family, link, reference):
    mean = refit(y, reference, COPIES).mu
    sample = Predictions(y, mean, frequency=COPIES, precision=W)
    return Glm(family, link, sample, link.forward(mean)), Basis(X, W * COPIES)


@pytest.mark.parametrize(
    ("folds", "y", "family", "link", "reference"),
    [
        (LeastSquaresFolds, Y, families.Gaussian(), IDENTITY, F.Gaussian()),
        (GlmFolds, COUNT, families.Poisson(), LOG, F.Poisson()),
    ],
)
def test_a_fold_can_hold_out_one_copy_of_each_row(folds, y, family, link, reference):
    frequency = COPIES.copy()
    frequency[HELD] -= 1
    split = Split(HELD, HELD, np.ones(len(HELD)))
    forecast = folds(*weighted_glm(y, family, link, reference)).predict(split)
    assert forecast.mean == pytest.approx(refit(y, reference, frequency).mu[HELD])


@pytest.mark.parametrize("copy", [False, True])
def test_leaving_out_one_row_or_one_copy(copy):
    row = COPIES.argmax()
    frequency = COPIES.copy()
    frequency[row] = COPIES[row] - 1 if copy else 0
    folds = LeastSquaresFolds(*weighted_glm(Y, families.Gaussian(), IDENTITY, F.Gaussian()))
    expected = sm.WLS(Y, X, W * frequency).fit().fittedvalues[row]
    assert folds.leave_one_out(copy=copy)[row] == pytest.approx(expected)


def test_a_null_model_keeps_the_offset():
    offset = 3 * W
    sample = Predictions(HIT, np.full(200, 0.5), "binary")
    null = Glm(families.Binomial(), LOGIT, sample, np.zeros(200), offset).null
    expected = sm.GLM(HIT, X[:, :1], F.Binomial(), offset=offset).fit(tol=1e-12)
    assert null.predicted == pytest.approx(expected.mu)


@pytest.mark.parametrize("offset", [None, np.log(W)])
@pytest.mark.parametrize("power", [1, 2])
def test_a_negative_binomials_null_has_its_own_alpha(power, offset):
    y = COUNT * COPIES
    family = families.NegativeBinomial(0.1, power)
    glm = Glm(family, LOG, Predictions(y, np.ones(200), "count"), np.zeros(200), offset)
    expected = quiet(sm.NegativeBinomialP(y, X[:, :1], p=power, offset=offset).fit, disp=0)
    assert negative_binomial_null(glm, family) == pytest.approx(expected.llf)
