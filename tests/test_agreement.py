"""A hypothesis, a dispersion or a metric has one value in every verb that prints it."""

import math
import re

import linearmodels as lm
import numpy as np
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from zoo import MODELS, OTHERS, F, fitted, from_r, glm, ols, quiet, simulated

import smreport as smr

DATA = simulated(600).assign(
    school=lambda d: d.index % 60,
    spread=lambda d: np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(1 + d.x / 3))),
)
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.school}}
PANEL = DATA.assign(period=DATA.index // 60).set_index(["school", "period"])

# Each of these tests a nested pair by Wald's test, from a right-hand side.
WALD = {
    "HC3": lambda terms: ols(f"y ~ {terms}", DATA, cov_type="HC3"),
    "HC1 with t": lambda terms: ols(f"y ~ {terms}", DATA, cov_type="HC1", use_t=True),
    "clustered": lambda terms: ols(f"y ~ {terms}", DATA, **CLUSTERED),
    "HAC": lambda terms: ols(f"y ~ {terms}", DATA, cov_type="HAC", cov_kwds={"maxlags": 2}),
    "logit": lambda terms: smf.logit(f"hit ~ {terms}", DATA).fit(disp=0, **CLUSTERED),
    "gamma": lambda terms: glm(f"y ~ {terms}", DATA, F.Gamma(F.links.Log()), CLUSTERED),
    "overdispersed": lambda terms: glm(f"spread ~ {terms}", DATA, F.Poisson()),
    "gee": lambda terms: smf.gee(f"y ~ {terms}", "school", DATA).fit(),
    "feols": lambda terms: pf.feols(f"y ~ {terms}", DATA, vcov={"CRV1": "school"}),
    "pooled": lambda terms: lm.PooledOLS.from_formula(f"y ~ 1 + {terms}", PANEL).fit(
        cov_type="clustered", cluster_entity=True
    ),
}


def joint_p(result):
    return smr.table(result, joint=True).to_frame().joint_p.dropna().iloc[0]


def nested_p(reduced, full):
    return smr.compare([reduced, full]).tests.p_value.item()


@pytest.mark.parametrize("kind", WALD)
def test_a_factor_has_one_p_value_in_table_and_compare(kind):
    reduced, full = (quiet(WALD[kind], terms) for terms in ("x", "x + C(g)"))
    assert joint_p(full) == pytest.approx(nested_p(reduced, full), rel=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in WALD if kind != "gee"])
def test_a_lone_factor_has_one_p_value_in_table_and_evaluate(kind):
    result = quiet(WALD[kind], "C(g)")
    assert joint_p(result) == pytest.approx(smr.evaluate(result, "lr_p")["lr_p"], rel=1e-6)


@pytest.mark.parametrize("kind", WALD)
def test_one_column_has_the_p_value_of_its_coefficient(kind):
    reduced, full = (quiet(WALD[kind], terms) for terms in ("x", "x + w"))
    coefficient = smr.table(full).to_frame().set_index("term").p_value["w"]
    assert nested_p(reduced, full) == pytest.approx(coefficient, rel=1e-6)


def test_least_squares_has_one_f_test():
    reduced, full = ols("y ~ x", DATA), ols("y ~ x + g", DATA)
    expected = sm.stats.anova_lm(reduced, full)["Pr(>F)"].iloc[1]
    assert [joint_p(full), nested_p(reduced, full)] == pytest.approx([expected] * 2)


def test_overdispersed_warpbreaks():
    """R: the Wald F of glm(breaks ~ tension, quasipoisson) has p = 0.0012."""
    result = glm("breaks ~ tension", from_r("datasets", "warpbreaks"), F.Poisson())
    p_values = [joint_p(result), smr.evaluate(result, "lr_p")["lr_p"]]
    assert p_values == pytest.approx([0.0012, 0.0012], abs=5e-5)


def test_two_predictors_with_one_first_stage_are_weak_everywhere():
    rng = np.random.default_rng(2)
    data = DATA.assign(
        a=DATA.x + DATA.z + rng.normal(size=600), b=DATA.x + DATA.z + rng.normal(size=600)
    )
    result = lm.IV2SLS.from_formula("y ~ 1 + [a + b ~ x + z]", data).fit(cov_type="unadjusted")
    checks = smr.diagnose(result).to_frame()
    strength = smr.evaluate(result)["first_stage_f"]
    assert strength == checks.statistic["weak_instruments"] < 10


@pytest.mark.parametrize("name", MODELS | OTHERS)
def test_metrics_have_one_value(name):
    result = fitted(name)
    alone = smr.evaluate(result)
    compared = smr.compare([result, result], metrics=list(alone)).to_frame().iloc[0]
    assert dict(alone) == pytest.approx({key: compared[key] for key in alone}, nan_ok=True)


@pytest.mark.parametrize("name", MODELS | OTHERS)
def test_every_fit_with_standard_errors_takes_joint_tests(name):
    assert "joint_p" in smr.table(fitted(name), joint=True).to_frame()


@pytest.mark.parametrize("name", MODELS | OTHERS)
def test_overdispersion_has_one_verdict_and_one_size(name):
    result = fitted(name)
    stated = re.search(r"overdispersed \(ĉ = ([\d.]+)", words(smr.table(result)))
    try:
        checks = smr.diagnose(result).to_frame()
    except smr.UnsupportedModelError:
        return
    check = checks.reindex(["overdispersion"]).iloc[0]
    estimates_dispersion = "alpha" in " ".join(smr.table(result).to_frame().term)
    if not estimates_dispersion:
        assert bool(stated) == (check.verdict == "problem" and check.effect > 1)
    if stated:
        assert math.isclose(float(stated[1]), check.effect, rel_tol=0.01)
