"""A basis gives statsmodels' weighted least squares, and knows what aliasing leaves open."""

import numpy as np
import pytest
import statsmodels.api as sm
from zoo import simulated

from smreport.numerics.basis import Basis, clearly_definite

D = simulated()
X = sm.add_constant(D[["x", "z"]]).to_numpy()


@pytest.mark.parametrize("shift", [0, 1e4])  # the shift makes X'X too inaccurate to be used
def test_it_gives_weighted_least_squares(shift):
    matrix = X + np.array([0, shift, 0])
    basis = Basis(matrix, D.w.to_numpy())
    expected = sm.WLS(D.y, matrix, D.w).fit()
    whitened = sm.OLS(expected.model.wendog, expected.model.wexog).fit()
    assert basis.solve(D.y.to_numpy()) == pytest.approx(expected.params.to_numpy())
    assert basis.leverage == pytest.approx(whitened.get_influence().hat_matrix_diag)


def test_aliasing_is_found_in_any_units():
    basis = Basis(np.column_stack([X, 1e9 * X[:, 1]]))
    assert basis.rank == 3
    assert basis.aliased.tolist() == [False, True, False, True]
    assert basis.estimable(np.array([[1, 2, 5, 2e9], [1, 2, 5, 3e9]])).tolist() == [True, False]


def test_the_margin_is_on_the_eigenvalues_of_the_correlations():
    covariance = np.array([[100, 9], [9, 1.0]])  # a correlation of 0.9, so eigenvalues 1 ± 0.9
    assert clearly_definite(covariance, 0.09)
    assert not clearly_definite(covariance, 0.11)
    assert not clearly_definite(np.array([[np.nan, 0], [0, 1]]), 0.09)
