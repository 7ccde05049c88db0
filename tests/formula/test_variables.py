"""A design's derivatives in each variable are those of calculus."""

import numpy as np
import pytest
from zoo import ols, simulated

from smreport.adapters import read
from smreport.formula.settings import ObservedRows
from smreport.formula.variables import variable_named, variables_with_effects

D = simulated()


def fitted_data(formula):
    fit = read(ols(formula, D))
    return fit.predictor().fitted_data(fit.used)


def slope_of_w(formula):
    fitted = fitted_data(formula)
    (slope,) = ObservedRows(fitted).slopes(variable_named(fitted, "w"), {})
    return slope


def test_a_product_of_two_functions_follows_the_product_rule(engine):
    slope = slope_of_w("y ~ np.log(w):I(w ** 2)")
    assert slope == pytest.approx((D.w + 2 * D.w * np.log(D.w)).to_numpy(), abs=1e-5)


def test_a_summary_of_the_sample_stays_fixed(engine):
    assert slope_of_w("y ~ I(w / w.mean())") == pytest.approx(np.full(len(D), 1 / D.w.mean()))


def test_a_step_is_a_variable_of_its_own(engine):
    listed = variables_with_effects(fitted_data("y ~ x + np.floor(x)"))
    assert {variable.name for variable in listed} == {"x", "np.floor(x)"}
