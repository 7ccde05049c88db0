"""Each kind of residual against its definition, worked with scipy or by a plain refit."""

import linearmodels
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from zoo import F, fitted, glm, ols, simulated

from smreport.adapters import read

DATA = simulated()


def residuals_of(result):
    return read(result).residuals()


def assert_uniform_within_each_step(scores, below, upto):
    position = (stats.norm.cdf(scores) - below) / (upto - below)
    assert position.min() > -1e-6
    assert position.max() < 1 + 1e-6
    assert stats.kstest(position, "uniform").pvalue > 0.001


def test_a_glms_quantile_residuals_fill_the_steps_of_its_cdf():
    result = glm("count ~ x", DATA, F.Poisson())
    cdf = stats.poisson(result.mu).cdf
    scores = residuals_of(result).normal_scores(0)
    assert_uniform_within_each_step(scores, cdf(DATA["count"] - 1), cdf(DATA["count"]))


def test_a_multinomial_models_quantile_residuals_fill_the_steps_of_its_cdf():
    result = smf.mnlogit("f ~ x", DATA).fit(disp=0)
    chances = result.predict()
    observed = np.arange(len(DATA)), DATA.f - 1
    upto = chances.cumsum(axis=1)[observed]
    scores = residuals_of(result).normal_scores(0)
    assert_uniform_within_each_step(scores, upto - chances[observed], upto)


def test_expected_counts_are_the_sum_of_the_rows_distributions():
    result = glm("count ~ x", DATA, F.Poisson(), freq_weights=DATA.f)
    edges = np.array([0.5, 1.5, 4.5])
    expected = [DATA.f @ stats.poisson.cdf(edge, result.mu) for edge in edges]
    assert residuals_of(result).expected_below(edges) == pytest.approx(expected)


def test_a_mixed_models_studentised_residual_is_the_t_of_a_dummy_for_its_row():
    result = fitted("mixed")
    model = result.model
    row = 202
    same_firm = model.groups[:, None] == model.groups
    sigma = result.scale * np.eye(220) + result.cov_re.iloc[0, 0] * same_firm
    design = np.column_stack([model.exog, np.arange(220) == row])
    expected = sm.GLS(model.endog, design, sigma).fit().tvalues[-1]
    assert residuals_of(result).studentized[row] == pytest.approx(expected, rel=1e-4)


def test_leverage_under_absorbed_effects_is_near_that_with_dummies():
    panel = DATA.assign(unit=DATA.index // 5, period=DATA.index % 5)
    within = linearmodels.PanelOLS.from_formula(
        "y ~ x + EntityEffects", panel.set_index(["unit", "period"])
    ).fit()
    expected = ols("y ~ x + C(unit)", panel).get_influence().hat_matrix_diag
    assert residuals_of(within).leverage == pytest.approx(expected, rel=0.05)


def test_cox_influence_is_near_that_of_a_refit():
    def cox(data):
        return smf.phreg("y ~ x + z", data, status="hit").fit()

    whole = cox(DATA)
    distance = residuals_of(whole).cooks_distance
    row = np.argsort(distance)[-10]  # the approximation is of the first order
    shift = whole.params - cox(DATA.drop(row)).params
    expected = shift @ np.linalg.solve(whole.cov_params(), shift) / 2
    assert distance[row] == pytest.approx(expected, rel=0.2)


def test_cox_deviance_residuals_follow_from_breslows_hazard():
    result = smf.phreg("y ~ x + z", DATA, status="hit").fit()
    time = DATA.y.to_numpy()
    died = DATA.hit.to_numpy()
    risk = np.exp(result.model.exog @ result.params)
    is_at_risk = time[:, None] >= time  # each row, at each row's time
    hazard = is_at_risk @ (died / (risk @ is_at_risk))
    martingale = died - risk * hazard
    log_term = np.log(np.where(died, risk * hazard, 1))
    expected = np.sign(martingale) * np.sqrt(-2 * (martingale + log_term))
    assert residuals_of(result).normal_scores(0) == pytest.approx(expected, abs=1e-7)
