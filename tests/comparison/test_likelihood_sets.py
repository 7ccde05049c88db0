"""Which likelihoods may be ranked against each other."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from reading import soup, words
from zoo import COUNT, F, crime, firms, fitted, glm, ols, quiet, simulated, visits

import smreport as smr


def test_a_density_is_not_ranked_against_a_mass_but_errors_are_compared(unranked):
    comparison = smr.compare([ols(COUNT, visits), fitted("poisson")])
    assert unranked(comparison) and "probability mass" in words(comparison)
    marked = {tag.find_parent("tr").th.text for tag in soup(comparison.to_html()).select("td b")}
    assert "RMSE" in marked and "AIC" not in marked


def test_weights_must_match_up_to_their_scale(unranked):
    assert unranked(smr.compare([fitted("ols"), fitted("wls")]))
    scaled = smf.wls("murder ~ poverty", crime, weights=7 / crime.poverty).fit()
    plain = smf.wls("murder ~ poverty", crime, weights=1 / crime.poverty).fit()
    expected = fitted("wls").compare_f_test(plain)[0]
    assert smr.compare([scaled, fitted("wls")]).tests.statistic[0] == pytest.approx(expected)


def test_reml_is_ranked_only_with_the_same_fixed_effects(unranked):
    same, other = (quiet(smf.mixedlm(f, firms, groups="firm").fit) for f in ("y ~ t + x", "y ~ x"))
    assert smr.compare([fitted("reml"), same]).best
    apart = smr.compare([same, other])
    assert unranked(apart) and "reml=False" in repr(apart) and apart.tests.empty


def test_reml_is_not_ranked_after_a_predictor_is_rescaled(unranked):
    models = [quiet(smf.mixedlm(f, firms, groups="firm").fit) for f in ("y ~ x", "y ~ I(x * 10)")]
    assert models[0].llf - models[1].llf == pytest.approx(np.log(10), rel=1e-3)  # the same model
    assert unranked(smr.compare(models))


def test_weights_must_match_exactly_where_there_is_no_scale(unranked):
    d = simulated()
    models = [glm("count ~ x", d, F.Poisson(), var_weights=d.f * factor) for factor in (1, 2)]
    comparison = smr.compare(models)
    assert unranked(comparison) and "weights" in words(comparison)
