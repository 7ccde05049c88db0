"""diagnose for models that are not GLMs. Values named `r` are from referee/residuals.R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import special, stats
from statsmodels.discrete.truncated_model import HurdleCountModel, TruncatedLFPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from zoo import COUNT, TIGHT, VOTE, anes, fitted, quiet, schools, visits

import smreport as smr
from smreport.adapters import read


def checks(result):
    return smr.diagnose(result).to_frame()


def test_a_mixed_models_rows_are_as_lme4_has_them(r):
    diagnosis, expected = smr.diagnose(fitted("reml")), r["mixed_checks"]
    for column in ("leverage", "residual"):
        assert diagnosis.observations[column][:6].tolist() == pytest.approx(expected[column], 2e-3)
    assert diagnosis.collinearity.vif["x"] == pytest.approx(expected["vif"], 1e-3)
    assert checks(fitted("mixed")).statistic["random_effects"] == pytest.approx(
        expected["shapiro"], 1e-4
    )


def test_a_mixed_models_influence_is_that_of_a_gls_refit():
    result = fitted("mixed")
    model, row = result.model, 202
    same_firm = model.groups[:, None] == model.groups
    sigma = result.scale * np.eye(220) + result.cov_re.iloc[0, 0] * same_firm
    whole, kept = sm.GLS(model.endog, model.exog, sigma).fit(), np.arange(220) != row
    shift = (
        whole.params
        - sm.GLS(model.endog[kept], model.exog[kept], sigma[kept][:, kept]).fit().params
    )
    expected = shift @ np.linalg.solve(whole.cov_params(), shift) / 3
    assert smr.diagnose(result).observations.cooks_distance[row] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("name", ["zip", "hurdle_nb"])
def test_distributions_of_counts_are_pscls(name, r):
    found = read(fitted(name)).residuals().cdf(visits.mdvis.to_numpy(float), slice(None))
    assert found[:12] == pytest.approx(r["count_cdf"][name], abs=2e-4)


@pytest.mark.parametrize("name", ["generalised", "zigp", "zinb", "truncated", "truncated_nb"])
def test_distributions_of_counts_are_statsmodels(name):
    result = fitted(name)
    chances, size = quiet(result.predict, which="prob"), len(result.model.endog)
    for count in (0, 1, 4):
        found = read(result).residuals().cdf(np.full(size, float(count)), slice(None))
        assert found == pytest.approx(np.asarray(chances)[:, : count + 1].sum(axis=1), abs=1e-9)


def test_quantile_residuals_are_betaregs(r):
    found = smr.diagnose(fitted("beta")).observations.normal_score[:6]
    assert found.tolist() == pytest.approx(r["beta_quantile"], abs=2e-3)


def test_dispersion_is_that_of_the_positive_counts():
    result = fitted("truncated")
    rate = np.exp(result.model.exog @ result.params)
    mean = rate / -np.expm1(-rate)
    chi2 = np.sum((result.model.endog - mean) ** 2 / (mean * (1 + rate - mean)))
    assert checks(result).statistic["overdispersion"] == pytest.approx(chi2 / (len(mean) - 3))


def test_overdispersion_stops_the_grading_of_a_zero_inflated_poisson():
    assert "the data vary more than the likelihood allows" in words(smr.report(fitted("zip")))


def test_proportional_odds_is_the_score_test(r):
    found = checks(fitted("ordered")).loc["proportional_odds"]
    assert found.statistic == pytest.approx(r["proportional_odds"], 1e-3)
    assert found.p_value == pytest.approx(stats.chi2.sf(r["proportional_odds"], 10), 2e-2)
    assert found.finding.startswith("The effect of selfLR differs")


@pytest.mark.parametrize(
    ("name", "refit", "data"),
    [
        ("beta", lambda d: BetaModel.from_formula("share ~ LOWINC", d).fit(**TIGHT), schools),
        ("multinomial", lambda d: smf.mnlogit(VOTE, d).fit(disp=0), anes),
        ("ordered", lambda d: OrderedModel.from_formula(VOTE, d, distr="logit").fit(**TIGHT), anes),
        ("truncated", lambda d: TruncatedLFPoisson.from_formula(COUNT, d).fit(**TIGHT), visits),
    ],
)
def test_cooks_distance_is_near_that_of_a_refit(name, refit, data):
    distance, whole = smr.diagnose(fitted(name)).observations.cooks_distance, quiet(refit, data)
    shift = np.ravel(whole.params - quiet(refit, data.drop(distance.idxmax())).params, order="F")
    expected = shift @ np.linalg.solve(whole.cov_params(), shift) / len(shift)
    assert distance.max() == pytest.approx(expected, 0.15)


def sample(curve, n=900):
    rng = np.random.default_rng(3)
    d = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "id": np.arange(n) // 10})
    linear = 0.5 * d.x - 0.3 * d.z - curve * d.x**2
    mean = special.expit(linear)
    return d.assign(
        y=linear + rng.normal(size=n // 10)[d.id] + rng.normal(size=n),
        events=rng.poisson(np.exp(1 + linear)) * (rng.random(n) < 0.7),
        share=rng.beta(20 * mean, 20 * (1 - mean)).clip(1e-9, 1 - 1e-9),
        grade=np.digitize(2 * linear + rng.logistic(size=n), [-1.5, 0, 1]),
    )


CLASSES = {
    "mixed": lambda d: smf.mixedlm("y ~ x + z", d, groups="id").fit(),
    "gee": lambda d: smf.gee("y ~ x + z", "id", d).fit(),
    "rlm": lambda d: smf.rlm("y ~ x + z", d).fit(),
    "quantile": lambda d: smf.quantreg("y ~ x + z", d).fit(q=0.6),
    "zip": lambda d: sm.ZeroInflatedPoisson.from_formula("events ~ x + z", d).fit(**TIGHT),
    "hurdle": lambda d: HurdleCountModel.from_formula("events ~ x + z", d).fit(**TIGHT),
    "beta": lambda d: BetaModel.from_formula("share ~ x + z", d).fit(**TIGHT),
    "ordered": lambda d: OrderedModel.from_formula("grade ~ x + z", d, distr="logit").fit(**TIGHT),
    "multinomial": lambda d: smf.mnlogit("grade ~ x + z", d).fit(disp=0),
}


@pytest.mark.parametrize("name", CLASSES)
def test_a_curve_is_found_and_a_line_is_left_alone(name):
    straight, bent = (checks(quiet(CLASSES[name], sample(curve))) for curve in (0, 0.4))
    assert straight.verdict["curvature"] != "problem"
    assert bent.finding["curvature"].startswith("The relation with x is curved, which")


def test_skewed_random_effects_are_found():
    d = sample(0)
    d["y"] += 2 * np.random.default_rng(0).lognormal(size=90)[d.id]
    assert checks(quiet(CLASSES["mixed"], d)).verdict["random_effects"] == "problem"
    assert checks(quiet(CLASSES["mixed"], sample(0))).verdict["random_effects"] == "ok"


def test_a_robust_fit_has_handled_its_outliers():
    found = checks(fitted("rlm")).loc["outliers"]
    assert found.statistic == pytest.approx(fitted("rlm").sresid.max())
    assert found.verdict == "handled" and "District of Columbia" in found.finding
