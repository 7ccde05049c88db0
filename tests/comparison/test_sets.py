"""Which models are found to share a response."""

import numpy as np
import pytest
from reading import cells, soup
from zoo import F, crime, firms, fitted, glm, ols, simulated

import smreport as smr


def test_unrelated_responses_are_not_ranked_or_marked(unranked):
    comparison = smr.compare([fitted("ols"), ols("violent ~ poverty")])
    assert unranked(comparison) and ["Response", "murder", "violent"] in cells(comparison)
    assert not soup(comparison.to_html()).select("td b")


def test_other_frequencies_are_another_sample(unranked):
    d = simulated()
    plain = glm("count ~ x", d, F.Poisson())
    weighted = glm("count ~ x", d, F.Poisson(), freq_weights=d.f)
    assert unranked(smr.compare([plain, weighted]))


def test_a_transformed_response_is_matched_in_another_row_order():
    logged = ols("np.log(murder) ~ poverty", crime.sample(frac=1, random_state=0))
    frame = smr.compare([fitted("ols"), logged]).to_frame()
    smeared = np.exp(logged.fittedvalues) * np.exp(logged.resid).mean()
    assert frame.rmse["(2)"] == pytest.approx(np.sqrt(np.mean((crime.murder - smeared) ** 2)))


def test_a_transformed_response_is_matched_on_a_panels_index():
    panel = firms.set_index(["firm", "year"])
    logged = ols("np.log(invest) ~ x", panel.iloc[::-1])
    frame = smr.compare([ols("invest ~ x", panel), logged]).to_frame()
    assert frame.aic["(2)"] == pytest.approx(logged.aic + 2 * np.log(panel.invest).sum())
