"""Wald tests and intervals, against statsmodels' own tests of the same restrictions."""

from dataclasses import dataclass

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.tools.numdiff import approx_fprime
from zoo import F, fitted, glm, ols, quiet, simulated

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


def test_a_robust_test_of_an_offset_is_that_of_its_coefficient():
    robust = {"cov_type": "HC0"}
    data = simulated(3000)
    fixed = glm("count ~ 1", data, F.Poisson(), robust, offset=0.35 * data.x)
    free = glm("count ~ x", data, F.Poisson(), robust)
    p_value = smr.compare([fixed, free]).tests.p_value.item()
    assert p_value == pytest.approx(float(free.t_test("x = 0.35").pvalue))


def test_thresholds_have_the_errors_of_the_delta_method():
    result = fitted("ordered")

    def thresholds(params):
        return result.model.transform_threshold_params(params)[1:-1]

    jacobian = approx_fprime(result.params.values, thresholds, centered=True)
    expected = np.sqrt(np.diag(jacobian @ result.cov_params().values @ jacobian.T))
    frame = smr.table(result).to_frame().query("equation == 'Thresholds'")
    assert frame.std_error.tolist() == pytest.approx(expected, rel=1e-5)


def test_a_variances_interval_is_symmetric_in_the_logarithm():
    variance = smr.table(fitted("mixed")).to_frame().set_index("term").loc["Var(Intercept)"]
    margin = stats.norm.ppf(0.975) * variance.std_error / variance.estimate
    expected = variance.estimate * np.exp([-margin, margin])
    assert [variance.lower, variance.upper] == pytest.approx(expected)


def test_the_conditional_first_stage_f_loses_a_df_for_each_other_predictor():
    """As Sanderson and Windmeijer (2016) define it: the instruments' F on k − 1 restrictions."""
    rng = np.random.default_rng(4)
    data = DATA.assign(a=DATA.x + rng.normal(size=200), b=DATA.z + DATA.x + rng.normal(size=200))
    result = lm.IV2SLS.from_formula("y ~ 1 + [a + b ~ x + z + w]", data).fit(cov_type="unadjusted")
    expected = []
    for target, other in ("ab", "ba"):
        left = lm.IV2SLS.from_formula(f"{target} ~ 1 + [{other} ~ x + z + w]", data).fit().resids
        expected.append(ols("left ~ x + z + w", data.assign(left=left)).fvalue * 3 / 2)
    assert smr.evaluate(result)["first_stage_f"] == pytest.approx(min(expected))


def test_the_note_on_joint_tests_needs_one_in_the_table():
    result = ols("y ~ x + g", DATA)
    assert "Type II" in str(smr.table(result, joint=True))
    assert "Type II" not in str(smr.table(result, joint=True, keep="x"))
