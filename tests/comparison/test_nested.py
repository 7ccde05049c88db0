"""Tests of nested models, against R."""

import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from zoo import (
    COUNT,
    LINEAR,
    MIXED,
    TIGHT,
    F,
    L,
    anes,
    crime,
    firms,
    fitted,
    glm,
    ols,
    quiet,
    simulated,
    visits,
)

import smreport as smr

CHAIN = ["murder ~ poverty", LINEAR, LINEAR + " + urban + white"]


PAIRS = {
    "f": lambda: [ols(f) for f in CHAIN[1:]],
    "wald": lambda: [ols(f, cov_type="HC3") for f in CHAIN[::2]],
    "lr": lambda: [
        smf.logit(f"vote ~ selfLR{more}", anes).fit(disp=0) for more in ("", " + educ + age")
    ],
    "gamma": lambda: [glm(f, crime, F.Gamma(L.Log()), {"tol": 1e-12}) for f in CHAIN[:2]],
    "quasi": lambda: [
        glm(f, visits, F.Poisson(), {"scale": "X2"}) for f in ("mdvis ~ disea", COUNT)
    ],
}


@pytest.mark.parametrize("kind", PAIRS)
def test_nested_tests_agree_with_r(kind, r):
    (test,) = smr.compare(PAIRS[kind]()[::-1]).tests.itertuples()
    assert (test.reduced, test.full) == ("(2)", "(1)")
    assert [test.statistic, test.p_value] == pytest.approx(r["tests"][kind], rel=1e-5)


def test_poisson_against_negative_binomial_is_on_the_boundary():
    d = simulated().assign(count=lambda d: d["count"] + 2 * (d.index % 7 == 0))
    poisson = smf.poisson("count ~ z", d).fit(disp=0)
    wider = quiet(smf.negativebinomial("count ~ z", d).fit, disp=0)
    comparison = smr.compare([poisson, wider], criterion="bic_prime")
    assert comparison.tests.p_value[0] == pytest.approx(
        stats.chi2.sf(2 * (wider.llf - poisson.llf), 1) / 2
    )


def test_a_random_slope_is_tested_on_its_boundary(r):
    intercepts = quiet(lambda: smf.mixedlm(MIXED, firms, groups="firm").fit())
    (test,) = smr.compare([intercepts, fitted("reml")]).tests.itertuples()
    ratio = r["mixed_checks"]["slope_ratio"]
    assert (test.test, test.df, test.reliable) == ("LR χ² (boundary)", 2, True)
    assert test.statistic == pytest.approx(ratio, 1e-4)
    # Stram and Lee's (1994) mixture.
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, [1, 2]).mean(), 1e-2, abs=0)


def test_a_random_intercept_is_tested_against_least_squares(r):
    (test,) = smr.compare([ols(MIXED, firms), fitted("mixed")]).tests.itertuples()
    ratio = r["mixed_checks"]["intercept_ratio"]
    assert (test.df, test.statistic) == pytest.approx((1, ratio), 1e-5)
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, 1) / 2, 1e-2, abs=0)


def test_a_correlation_of_random_effects_is_inside_its_range():
    apart = smf.mixedlm(MIXED, firms, groups="firm", re_formula="1", vc_formula={"t": "0 + t"})
    (test,) = smr.compare([quiet(apart.fit), fitted("reml")]).tests.itertuples()
    assert (test.test, test.df) == ("LR χ²", 1)


def test_predictors_of_the_zeros_are_tested_too():
    plain = quiet(lambda: sm.ZeroInflatedPoisson.from_formula(COUNT, visits).fit(**TIGHT))
    (test,) = smr.compare([plain, fitted("zip")]).tests.itertuples()
    assert test.statistic == pytest.approx(2 * (fitted("zip").llf - plain.llf))
    assert not test.reliable  # these counts are overdispersed


@pytest.mark.parametrize(("rows", "reliable"), [(50, True), (16, False)])
def test_a_small_logits_likelihood_ratio_needs_five_rows_for_each_parameter(rows, reliable):
    data = simulated(rows, seed=1)
    models = [glm(f"hit ~ x + z{more}", data, F.Binomial()) for more in ("", " + w")]
    assert smr.compare(models).tests.reliable.item() == reliable
