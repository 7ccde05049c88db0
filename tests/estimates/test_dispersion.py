"""The test of dispersion, and that the verbs share its verdict."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import words
from scipy import stats
from zoo import F, fitted, glm

import smreport as smr
from smreport.adapters import read
from smreport.estimates.dispersion import dispersion_test, ignored_dispersion, overdispersion


def small_counts(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=500)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(-3 + 1.2 * x))})


def mixed_counts(ratio, rows, log_mean=1.0):
    """Return counts whose variance is `ratio` times their mean."""
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, rows))
    y = rng.poisson(rng.gamma(np.exp(log_mean + 0.3 * x) / (ratio - 1), ratio - 1))
    return pd.DataFrame({"x": x, "z": z, "y": y})


def two_sided(ratio, df):
    return 2 * min(stats.chi2.sf(ratio * df, df), stats.chi2.cdf(ratio * df, df))


def test_p_value_allows_for_poissons_kurtosis():
    result = glm("y ~ x + z", mixed_counts(1.6, 200, log_mean=-1), F.Poisson())
    ratio = result.pearson_chi2 / 197
    df = 197 / (1 + np.mean(1 / result.mu) / 2)  # Poisson's excess kurtosis is 1/μ
    test = dispersion_test(read(result))
    assert test.ratio == pytest.approx(ratio)
    assert test.p_value == pytest.approx(two_sided(ratio, df), rel=1e-5)


def test_p_value_takes_the_kurtosis_from_the_sample_where_the_model_gives_none():
    result = fitted("truncated")
    rate = np.exp(result.model.exog @ result.params)
    mean = rate / -np.expm1(-rate)
    squares = (result.model.endog - mean) ** 2 / (mean * (1 + rate - mean))
    df_resid = len(mean) - 3
    ratio = squares.sum() / df_resid
    df = 2 * df_resid * max(ratio, 1) ** 2 / squares.var()
    assert df < df_resid
    assert dispersion_test(read(result)).p_value == pytest.approx(
        two_sided(ratio, df), rel=1e-5, abs=0
    )


def test_frequency_weights_are_repeated_rows():
    data = mixed_counts(1.4, 80)
    copies = np.arange(80) % 3 + 1
    weighted = smf.glm("y ~ x", data, family=F.Poisson(), freq_weights=copies).fit()
    repeated = glm("y ~ x", data.loc[data.index.repeat(copies)], F.Poisson())
    test, expected = dispersion_test(read(weighted)), dispersion_test(read(repeated))
    assert test.ratio == pytest.approx(repeated.pearson_chi2 / repeated.df_resid)
    assert test.p_value == pytest.approx(expected.p_value, rel=1e-5)


def test_grouped_binomial_is_tested():
    rng = np.random.default_rng(0)
    hits = rng.binomial(20, rng.beta(3, 3, size=60))
    data = pd.DataFrame({"hits": hits, "misses": 20 - hits, "x": rng.normal(size=60)})
    result = glm("hits + misses ~ x", data, F.Binomial())
    assert overdispersion(read(result)) == pytest.approx(result.pearson_chi2 / 58)


@pytest.mark.parametrize("name", ["ols", "logit", "quasi"])
def test_no_test_without_a_fixed_dispersion(name):
    assert dispersion_test(read(fitted(name))) is None


def test_a_negative_binomial_estimates_its_dispersion():
    result = smf.negativebinomial("y ~ x", mixed_counts(3, 200)).fit(disp=0)
    assert dispersion_test(read(result)) is None


def test_robust_errors_allow_for_overdispersion():
    fit = read(smf.poisson("y ~ x", mixed_counts(3, 200)).fit(disp=0, cov_type="HC0"))
    assert overdispersion(fit) > 2
    assert ignored_dispersion(fit) is None


def test_one_surprising_count_is_not_overdispersion():
    data = mixed_counts(1.001, 300)
    data.loc[data.x.idxmin(), "y"] = 16
    result = glm("y ~ x", data, F.Poisson())
    assert 1.3 < result.pearson_chi2 / result.df_resid < 2
    assert overdispersion(read(result)) is None


def test_small_counts_are_not_overdispersed_in_any_verb():
    result = glm("y ~ x", small_counts(6), F.Poisson())
    assert result.pearson_chi2 / result.df_resid > 1.25
    assert smr.diagnose(result).to_frame().verdict["overdispersion"] == "ok"
    assert "overdispers" not in words(smr.report(result, sections=["summary", "coefficients"]))
    assert "QAIC" not in words(smr.select(result))


def test_slight_dispersion_does_not_stop_an_average():
    result = glm("y ~ x + z", mixed_counts(1.19, 3000), F.Poisson())
    ratio = result.pearson_chi2 / result.df_resid
    assert 1.1 < ratio < 1.25
    assert stats.chi2.sf(result.pearson_chi2, result.df_resid) < 0.01
    assert smr.diagnose(result).to_frame().verdict["overdispersion"] in ("ok", "minor")
    assert "overdispers" not in words(smr.select(result, criterion="bic").average())
