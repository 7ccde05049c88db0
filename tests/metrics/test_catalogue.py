"""Choosing metrics, and every class's values against R."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from zoo import (
    fitted,
    from_r,
    simulated,
)

import smreport as smr
from smreport.metrics import key_of

CLASSES = [
    "nb2",
    "zip",
    "zinb",
    "hurdle",
    "hurdle_nb",
    "truncated",
    "truncated_nb",
    "multinomial",
    "ordered",
    "beta",
    "mixed",
    "reml",
    "gls",
    "quantile",
    "rlm",
]


@pytest.mark.parametrize(
    "name", ["ols", "wls", "logit", "probit", "poisson", "grouped", "geometric", "gamma"]
)
def test_glms_agree_with_r(name, r, check):
    check(fitted(name), r["glms"][name], rel=2e-5, count_scale=True)


@pytest.mark.parametrize("name", CLASSES)
def test_other_classes_agree_with_r(name, r, check):
    check(fitted(name), r["classes"][name], rel=2e-4)


def test_the_default_set_suits_the_family():
    linear = "n k r2 adj_r2 pearson_r spearman_rho mae mse rmse residual_se"
    linear += " log_likelihood aic aicc bic bic_prime"
    assert set(linear.split()) <= set(smr.evaluate(fitted("ols")))
    assert {"auc", "r2_tjur"} <= set(smr.evaluate(fitted("logit"))) - {"adj_r2"}
    assert {"aic", "r2_mcfadden"}.isdisjoint(smr.evaluate(fitted("gee")))
    assert "r2_mcfadden" not in smr.evaluate(fitted("gamma"))


def test_ordered_thresholds_and_variance_components_are_on_their_own_scale(r):
    cuts = smr.table(fitted("ordered")).to_frame().query("equation == 'Thresholds'")
    for column, expected in r["thresholds"].items():
        assert cuts[column].tolist() == pytest.approx(expected, rel=2e-3)
    parts = smr.table(fitted("reml")).to_frame().query("equation == 'Variance components'")
    assert parts.estimate.tolist() == pytest.approx(r["components"], rel=2e-3)


def test_evaluation_is_a_read_only_mapping():
    evaluation = smr.evaluate(fitted("ols"), ["bic_prime", "n"])
    assert evaluation.to_frame()["value"].to_dict() == {
        "bic_prime": pytest.approx(-70.593, abs=1e-3),
        "n": 51,
    }
    assert "aic" not in evaluation and evaluation.get("aic") is None
    with pytest.raises(TypeError):
        evaluation["n"] = 1


def test_your_own_metric_counts_frequency_weights():
    d = simulated()
    metrics = {"own": lambda observed, predicted: np.mean(abs(observed - predicted))}
    weighted, huge = (
        smf.glm("y ~ x", d, freq_weights=weights).fit() for weights in (d.f, d.f * 10**7)
    )
    repeated = smf.ols("y ~ x", d.loc[d.index.repeat(d.f)]).fit()
    assert smr.evaluate(weighted, metrics)["own"] == pytest.approx(repeated.resid.abs().mean())
    assert np.isnan(smr.evaluate(huge, metrics)["own"])


def test_every_label_names_its_own_metric():
    assert {key: key_of(metric.label) for key, metric in smr.METRICS.items()} == {
        key: key for key in smr.METRICS
    }


def test_keys_and_criteria_are_taken_in_any_case_or_as_labels():
    d = simulated()
    small, large = smf.ols("y ~ x", d).fit(), smf.ols("y ~ x + z", d).fit()
    metrics = smr.evaluate(large, ["RMSE", "R2", "BIC'", "Adjusted R²", "log likelihood"])
    assert list(metrics) == ["rmse", "r2", "bic_prime", "adj_r2", "log_likelihood"]
    assert metrics["R²"] == pytest.approx(large.rsquared)
    for verb in (smr.table, smr.compare, smr.cross_validate):
        assert str(verb([small, large], metrics="RMSE")) == str(
            verb([small, large], metrics="rmse")
        )
    for verb, models in [(smr.compare, [small, large]), (smr.select, large)]:
        assert str(verb(models, criterion="BIC'")) == str(verb(models, criterion="bic_prime"))
    assert "ΔAICc" in smr.compare([small, large]).plot("AICc").axes[0].get_xlabel()
    assert smr.evaluate(large, {"RMSE": lambda observed, predicted: 7})["RMSE"] == 7


def test_a_rate_is_not_judged_by_metrics_that_reflect_its_exposure():
    patients = from_r("survival", "rotterdam")
    rate = smf.poisson("death ~ age + nodes", patients, exposure=patients.dtime).fit(disp=0)
    assert {"r2", "pearson_r", "spearman_rho"}.isdisjoint(smr.evaluate(rate).to_frame().index)
    assert "Spearman" not in str(smr.select(rate))
    asked = smr.evaluate(rate, "pearson_r").to_frame().value.item()
    assert asked == pytest.approx(np.corrcoef(patients.death, rate.predict())[0, 1])
