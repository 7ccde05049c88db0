import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import stats
from zoo import F, L, anes, fitted, glm, ols, simulated

import smreport as smr

D = simulated()
TIGHT = {"tol": 1e-13}
OBSERVED = {
    "ols": lambda: ols("y ~ x + z + g", D),
    "wls": lambda: smf.wls("y ~ x + z + g", D, weights=D.w).fit(),
    "probit": lambda: smf.probit("hit ~ x + z + g", D).fit(disp=0),
    "poisson": lambda: smf.poisson("count ~ x + z + g", D, exposure=D.w).fit(disp=0),
    "gamma": lambda: glm("y ~ x + z + g", D, F.Gamma(L.Log()), TIGHT, var_weights=D.w),
    "grouped": lambda: fitted("grouped"),
}
# Anscombe (1973), The American Statistician 27, 17-21.
X = [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5]
ANSCOMBE = [
    (X, [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68], set()),
    (X, [9.14, 8.14, 8.74, 8.77, 9.26, 8.10, 6.13, 3.10, 9.13, 7.26, 4.74], {"A curve explains"}),
    (X, [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73],
     {"One outlier, row 2"}),
    ([8] * 7 + [19] + [8] * 3,
     [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.5, 5.56, 7.91, 6.89],
     {"rests entirely on row 7"}),
]  # fmt: skip


def verdicts(result):
    return smr.diagnose(result).to_frame().verdict


@pytest.mark.parametrize("name", OBSERVED)
def test_observations_agree_with_r(name, r):
    found = smr.diagnose(OBSERVED[name]()).observations
    for column, expected in r["observations"][name].items():
        assert found[column].head(6).tolist() == pytest.approx(expected, rel=2e-5), column


def test_checks_agree_with_lmtest_and_car(r):
    frame = smr.diagnose(fitted("ols")).to_frame()
    # R's Bonferroni factor counts two squares. Ours counts a skewed predictor's rank too.
    frame.loc["curvature", "p_value"] *= 2 / 3
    for key, expected in r["checks"].items():
        assert frame.loc[key, ["statistic", "p_value"]].tolist() == pytest.approx(
            expected, rel=1e-5
        ), key
    assert smr.diagnose(fitted("poisson")).to_frame().statistic["overdispersion"] == pytest.approx(
        r["overdispersion"]
    )


def test_large_samples_use_jarque_bera():
    result = ols("y ~ x", simulated(60_000))
    frame = smr.diagnose(result).to_frame()
    assert frame.statistic["normality"] == pytest.approx(stats.jarque_bera(result.resid).statistic)
    z = (frame.statistic["durbin_watson"] - 2) * np.sqrt(60_000) / 2
    assert frame.p_value["durbin_watson"] == pytest.approx(2 * stats.norm.sf(abs(z)), abs=0.01)


def test_generalised_vif_agrees_with_car(r):
    terms = " ~ C(educ) + age + income"
    results = {
        "ols": ols("selfLR" + terms, anes),
        "logit": smf.logit("vote" + terms, anes).fit(disp=0),
    }
    for name, result in results.items():
        found = smr.diagnose(result).collinearity
        assert found.vif.to_dict() == pytest.approx(
            dict(zip(["C(educ)", "age", "income"], r["vif"][name], strict=True)), rel=1e-5
        )
    implied = smr.diagnose(ols("selfLR ~ 0 + C(educ) + age + income", anes)).collinearity
    assert implied.vif.tolist() == pytest.approx(r["vif"]["ols"])


def test_hosmer_lemeshow_is_the_sum_over_deciles():
    result = smf.logit("hit ~ x + z", D).fit(disp=0)
    groups = D.assign(risk=result.predict()).groupby(pd.qcut(result.predict(), 10), observed=True)
    seen, due = groups.hit.sum(), groups.risk.sum()
    expected = ((seen - due) ** 2 / (due * (1 - due / 20))).sum()
    assert smr.diagnose(result).to_frame().statistic["calibration"] == pytest.approx(expected)


def test_frequency_weights_are_repeated_rows():
    weighted = smr.diagnose(glm("y ~ x + z", D, F.Gaussian(), freq_weights=D.f))
    repeated = smr.diagnose(ols("y ~ x + z", D.loc[D.index.repeat(D.f)]))
    assert weighted.observations.to_numpy() == pytest.approx(
        repeated.observations.groupby(level=0).first().to_numpy()
    )
    ours, theirs = (d.to_frame().statistic.drop("durbin_watson") for d in (weighted, repeated))
    assert ours.tolist() == pytest.approx(theirs.tolist())
    assert "no order" in " ".join(weighted.notes)


@pytest.mark.parametrize(("x", "y", "expected"), ANSCOMBE)
def test_anscombes_four_are_told_apart(x, y, expected):
    text = words(smr.report(ols("y ~ x", pd.DataFrame({"x": x, "y": y}))))
    phrases = {phrase for *_, own in ANSCOMBE for phrase in own}
    assert {phrase for phrase in phrases if phrase in text} == expected
    assert ("found no problem" in text) == (not expected)


def test_real_departures_are_found():
    d = simulated(1000)
    noise = d.y - 6 - d.x
    assert (
        verdicts(ols("I(x + noise * np.exp(x / 2)) ~ x", d.assign(noise=noise)))["breusch_pagan"]
        == "problem"
    )
    assert (
        verdicts(ols("walk ~ x", d.assign(walk=noise.cumsum(), day=d.index)))["durbin_watson"]
        == "problem"
    )
    assert verdicts(ols("np.exp(z) ~ x", d))["normality"] == "problem"
    assert verdicts(ols("y ~ x + I(x + z / 20)", d))["collinearity"] == "problem"
    assert (
        verdicts(glm("I(1 * (x * x + z > 1 - x)) ~ x", d, F.Binomial()))["calibration"] == "problem"
    )
    assert set(verdicts(fitted("poisson"))[["overdispersion", "excess_zeros"]]) == {"problem"}
    assert verdicts(fitted("nb2"))["excess_zeros"] == "ok"


def test_a_fit_with_robust_errors_is_not_told_to_use_them():
    diagnosis = smr.diagnose(ols("murder ~ poverty + single", cov_type="HC3"))
    assert diagnosis.to_frame().verdict["breusch_pagan"] == "handled" and "Use robust" not in words(
        diagnosis
    )
    assert verdicts(fitted("quasi"))["overdispersion"] == "handled"


def test_trivial_departures_in_large_samples_are_minor():
    d = simulated(200_000)
    result = ols("v ~ x", d.assign(v=d.x + 0.02 * d.x**2 + d.z * (1 + 0.02 * d.x) + 0.02 * d.z**2))
    found = verdicts(result)
    assert set(found[["reset", "breusch_pagan", "normality"]]) == {
        "minor"
    } and "problem" not in set(found)


def test_observations_keep_the_users_labels():
    d = D.set_index(["g", "school"]).assign(x=lambda d: d.x.where(d.f > 1))
    assert smr.diagnose(ols("y ~ x", d)).observations.index.equals(d.dropna().index)


@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_evaluate_does_not_copy_the_design(dtype):
    rng = np.random.default_rng(0)
    design = rng.integers(9, size=(60_000, 60)).astype(dtype)
    result = sm.OLS(design[:, 0] + rng.normal(size=60_000), design).fit()
    tracemalloc.start()
    smr.evaluate(result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 14 * 60_000 * 8
