"""Checks on the designs where simple ones go wrong, and a slice of the calibration grid."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import words
from zoo import F, anes, from_r, glm, ols, quiet, simulated

import smreport as smr

D = simulated(1000)
WAGES = from_r("wooldridge", "wagepan")


def checks(result):
    return smr.diagnose(result).to_frame()


def test_collinearity_is_by_variable(r):
    found = smr.diagnose(
        ols("selfLR ~ age * income + educ + I(educ ** 2) + vote", anes)
    ).collinearity
    assert list(found.index) == ["age", "income", "educ", "vote"]
    assert found.vif.tolist() == pytest.approx(r["vif_by_variable"])
    d = D.assign(age=50 + 5 * D.x)
    for terms in ("age + I(age ** 2) + z", "age * hit", "g * hit * C(f)"):
        assert checks(ols(f"y ~ {terms}", d)).verdict["collinearity"] != "problem"


@pytest.mark.parametrize("family", [F.Gaussian, F.Binomial])
def test_one_predictors_curve_is_found_and_named(family):
    linear = 2 * D.x + 2 * D.w + 0.6 * D.z**2 - 3
    noise = np.random.default_rng(0).logistic(size=1000)
    d = D.assign(v=linear + noise if family is F.Gaussian else 1 * (linear + noise > 0))
    found = checks(glm("v ~ x + w + z", d, family())).loc["curvature"]
    assert found.verdict == "problem" and "relation with z is curved" in found.finding
    assert checks(glm("v ~ x + w + z + I(z ** 2)", d, family())).verdict["curvature"] == "ok"


def test_autocorrelation_is_a_problem_only_where_the_order_is_time():
    ordered = D.sort_values("y", ignore_index=True)
    assert checks(ols("y ~ x", ordered)).verdict["durbin_watson"] == "minor"
    dated = ordered.set_axis(pd.date_range("2020", periods=1000))
    assert checks(ols("y ~ x", dated)).verdict["durbin_watson"] == "problem"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"cov_type": "cluster", "cov_kwds": {"groups": WAGES.nr}}, "handled"),
        ({"cov_type": "cluster", "cov_kwds": {"groups": WAGES.year}}, "problem"),
        ({"cov_type": "HAC", "cov_kwds": {"maxlags": 0}}, "problem"),
    ],
)
def test_autocorrelation_is_handled_only_by_errors_that_span_it(options, verdict):
    assert checks(ols("lwage ~ union", WAGES, **options)).verdict["durbin_watson"] == verdict


def test_fixed_effects_get_wooldridges_test():
    result = ols("lwage ~ union + married + expersq + C(nr) + C(year)", WAGES)
    found = checks(result).loc["durbin_watson"]
    assert found.verdict == "problem" and found.statistic == pytest.approx(73.6, abs=0.05)  # plm


def test_underdispersion_is_a_problem_too():
    found = checks(glm("count ~ x", D, F.NegativeBinomial(alpha=1))).loc["overdispersion"]
    assert found.verdict == "problem" and "too large" in found.finding


def test_structural_zeros_are_found_at_a_low_mean():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=4000)})
    d["n"] = rng.poisson(np.exp(-0.7 + 0.3 * d.x)) * (rng.random(4000) > 0.4)
    found = checks(smf.poisson("n ~ x", d).fit(disp=0)).loc["excess_zeros"]
    assert found.verdict == "problem" and found.effect < 1.1


def test_outliers_are_counted_and_the_figure_labels_the_rows_named():
    diagnosis = smr.diagnose(ols("v ~ x", D.assign(v=D.y + 15 * (D.index % 53 == 0))))
    assert "There are 19 outliers" in words(diagnosis)
    labels = [text.get_text() for text in diagnosis.plot("influence").axes[0].texts]
    findings = " ".join(diagnosis.to_frame().finding)
    assert len(labels) >= 3 and all(label in findings for label in labels)


@pytest.mark.parametrize(
    "name",
    [
        "Heteroscedastic, HC3",
        "30 clusters",
        "Serial errors, HAC",
        "Logit, 100 clusters",
        "Poisson, overdispersed",
    ],
)
def test_a_slice_of_the_calibration_grid(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    grid, rng = importlib.import_module("calibration"), np.random.default_rng(0)
    design = grid.DESIGNS[name]
    errors = pd.DataFrame([quiet(grid.false_conclusions, design, rng) for _ in range(20)]).sum()
    assert max(count for (kind, _), count in errors.items() if kind != "trusted") <= 4
    missed = pd.DataFrame([quiet(grid.missed, design, rng, 1.0) for _ in range(5)])
    assert missed.sum().max() <= 1


@pytest.mark.parametrize(("ratio", "verdict"), [(1.15, "minor"), (1.4, "problem")])
def test_overdispersion_is_a_problem_from_a_quarter_more_variance(ratio, verdict):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 10_000)
    counts = rng.poisson(rng.gamma(np.exp(2 + x) / (ratio - 1), ratio - 1))
    found = checks(glm("c ~ x", pd.DataFrame({"c": counts, "x": x}), F.Poisson()))
    assert found.verdict["overdispersion"] == verdict
