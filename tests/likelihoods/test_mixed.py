"""The shortcuts through each group's cross-products agree with the dense covariance matrix."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, stats
from zoo import simulated

from smreport.likelihoods.mixed import Covariance, MixedLikelihood, RandomEffects

D = simulated(60)
Y = D.y.to_numpy()
X = sm.add_constant(D[["x"]]).to_numpy()
Z = np.column_stack([X, D.z])  # a correlated intercept and slope, and one variance component
GROUPS = np.unique(D.school, return_inverse=True)[1]
RANDOM = RandomEffects(Z, GROUPS, 2, np.array([0]))
THETA = np.array([0.9, 0.3, 0.5, 0.7])
ROOT = np.array([[0.9, 0, 0], [0.3, 0.5, 0], [0, 0, 0.7]])
G = ROOT @ ROOT.T
V = np.eye(60) + np.equal.outer(GROUPS, GROUPS) * (Z @ G @ Z.T)


def test_the_profile_likelihood_is_that_of_generalised_least_squares():
    expected = sm.GLS(Y, X, sigma=V).fit()
    profile = MixedLikelihood(Y, X, RANDOM, restricted=False).at(THETA)
    assert profile.log_likelihood == pytest.approx(expected.llf)
    assert profile.fixed == pytest.approx(expected.params)


def test_the_restricted_likelihood_is_that_of_the_error_contrasts():
    contrasts = linalg.null_space(X.T)
    covariance = sm.GLS(Y, X, sigma=V).fit().scale * contrasts.T @ V @ contrasts
    expected = stats.multivariate_normal(cov=covariance).logpdf(Y @ contrasts)
    profile = MixedLikelihood(Y, X, RANDOM, restricted=True).at(THETA)
    assert profile.log_likelihood == pytest.approx(expected)


def test_powers_and_leverage():
    covariance = Covariance(RANDOM, THETA)
    assert covariance.power(X, -0.5) == pytest.approx(np.linalg.solve(linalg.sqrtm(V), X))
    assert covariance.leverage == pytest.approx(1 - np.linalg.inv(V).diagonal())


def test_predicted_effects_and_their_standard_deviations():
    rows = np.flatnonzero(GROUPS == 0)
    predictor = G @ Z[rows].T @ np.linalg.inv(V[np.ix_(rows, rows)])
    effects = predictor @ Y[rows]
    sds = np.sqrt(np.diag(predictor @ Z[rows] @ G))
    covariance = Covariance(RANDOM, THETA)
    assert covariance.effects(Y)[0] == pytest.approx(effects)
    standardized = [term[0] for term in covariance.standardized_effects(Y)]
    assert standardized == pytest.approx(effects / sds)


def test_the_derivative_of_the_covariance_in_a_covariance_of_effects():
    pattern = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    derivative = np.equal.outer(GROUPS, GROUPS) * (Z @ pattern @ Z.T)
    assert RANDOM.covariance_derivatives(Y)[:, 1] == pytest.approx(derivative @ Y)
