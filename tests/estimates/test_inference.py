"""Wald tests and intervals, against statsmodels' own tests of the same restrictions."""

from dataclasses import dataclass

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from zoo import F, glm, ols, quiet, simulated

import smreport as smr
from smreport.adapters import read
from smreport.estimates.estimates import coefficients
from smreport.estimates.inference import infer, wald_test

DATA = simulated()
FACTOR = "g[T.b] = 0, g[T.c] = 0"


def joint_p(result):
    return smr.table(result, joint=True).to_frame().joint_p.dropna().iloc[0]


def test_a_contrast_has_statsmodels_t_test():
    result = ols("y ~ x + z", DATA)
    contrast = coefficients(read(result))[0].combined(np.array([[0, 1, -2.0]]), shift=-0.5)
    expected = result.t_test("x - 2 * z = 0.5")
    inference = infer(contrast, 0.9)
    assert inference.p_value[0] == pytest.approx(float(expected.pvalue))
    assert [*inference.lower, *inference.upper] == pytest.approx(expected.conf_int(0.1)[0] - 0.5)


def test_a_known_scale_has_chi2_and_an_estimated_one_has_f():
    logit = smf.logit("hit ~ x + g", DATA).fit(disp=0)
    assert joint_p(logit) == pytest.approx(logit.wald_test(FACTOR, scalar=True).pvalue)
    gamma = glm("y ~ x + g", DATA, F.Gamma(F.links.Log()))
    assert joint_p(gamma) == pytest.approx(gamma.f_test(FACTOR).pvalue)


def test_serial_errors_have_the_fits_own_f():
    result = ols("y ~ x + g", DATA, cov_type="HAC", cov_kwds={"maxlags": 2})
    assert joint_p(result) == pytest.approx(result.f_test(FACTOR).pvalue)


@pytest.mark.parametrize("levels", ["0abc", "a0bc", "abc0"])
def test_a_level_with_no_rows_leaves_the_test_of_the_others(levels):
    data = DATA.assign(g=pd.Categorical(DATA.g, list(levels)))
    expected = ols("y ~ x + g", DATA).f_test(FACTOR)
    assert joint_p(ols("y ~ x + g", data)) == pytest.approx(expected.pvalue)


def test_aliased_columns_are_tested_as_far_as_they_are_identified():
    fit = read(ols("y ~ x + I(1000 * x)", DATA))
    test = wald_test(coefficients(fit)[0].take([1, 2]))
    assert (test.df, test.f) == (1, pytest.approx(ols("y ~ x", DATA).fvalue))


def test_instrumented_fits_have_joint_tests():
    data = DATA.assign(d=DATA.z + DATA.x)
    theirs = lm.IV2SLS.from_formula("y ~ 1 + g + [d ~ z]", data).fit(cov_type="unadjusted")
    chosen = ["g[T.b]", "g[T.c]"]
    estimates = theirs.params[chosen]
    chi2 = estimates @ np.linalg.solve(theirs.cov.loc[chosen, chosen], estimates)
    assert joint_p(theirs) == pytest.approx(stats.chi2.sf(chi2, 2))
    fixest = quiet(pf.feols, "y ~ g | d ~ z", data, vcov="iid")
    assert joint_p(fixest) == pytest.approx(stats.f.sf(chi2 * 196 / 200 / 2, 2, 196))


@dataclass
class Given:
    covariance: object


@smr.register(Given)
def read_given(given):
    block = smr.Coefficients(["g[T.b]", "g[T.c]"], [1, 2], [1, 1], covariance=given.covariance)
    return smr.Fit(estimator="Mine", response="y", coefficients=lambda: [block])


def test_a_users_adapter_needs_a_covariance_for_joint_tests():
    assert joint_p(Given(np.eye(2))) == pytest.approx(stats.chi2.sf(5, 2))
    with pytest.raises(smr.UnsupportedModelError, match="covariance="):
        joint_p(Given(None))
