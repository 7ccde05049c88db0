"""A design's derivatives in each variable are those of calculus."""

import numpy as np
import pytest
from zoo import ols, simulated

from smreport.adapters import read
from smreport.formula.variables import variables

D = simulated()


def variables_of(formula):
    fit = read(ols(formula, D))
    listed = variables(fit.predictor().fitted_data(fit.used))
    return {variable.levels[0][0].name: variable for variable in listed}


def test_a_product_of_two_functions_follows_the_product_rule(engine):
    ((_, (slope,)),) = variables_of("y ~ np.log(w):I(w ** 2)")["w"].levels
    assert slope == pytest.approx((D.w + 2 * D.w * np.log(D.w)).to_numpy(), abs=1e-5)


def test_a_summary_of_the_sample_stays_fixed(engine):
    ((_, (slope,)),) = variables_of("y ~ I(w / w.mean())")["w"].levels
    assert slope == pytest.approx(np.full(len(D), 1 / D.w.mean()))


def test_a_step_is_a_variable_of_its_own(engine):
    assert set(variables_of("y ~ x + np.floor(x)")) == {"x", "np.floor(x)"}
