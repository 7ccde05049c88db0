"""Each family's likelihood is SciPy's, and its deviance statsmodels', under weights."""

import numpy as np
import pytest
from scipy import optimize, stats
from zoo import F, glm, simulated

from smreport.likelihoods import families
from smreport.model.predictions import Predictions

D = simulated()
Y, COUNT, W, COPIES = D[["y", "count", "w", "f"]].to_numpy(float).T
MEAN = np.exp(1 + 0.2 * D.x.to_numpy())
DENSITIES = {
    families.Gaussian: lambda shape: stats.norm.logpdf(Y, MEAN, shape**-0.5),
    families.Gamma: lambda shape: stats.gamma.logpdf(Y, shape, scale=MEAN / shape),
    families.InverseGaussian: lambda shape: stats.invgauss.logpdf(Y, MEAN / shape, scale=shape),
}


@pytest.mark.parametrize("family", DENSITIES)
def test_a_likelihood_with_a_dispersion(family):
    def expected(dispersion):
        return COPIES @ DENSITIES[family](W / dispersion)

    sample = Predictions(Y, MEAN, frequency=COPIES, precision=W)
    best = optimize.minimize_scalar(lambda dispersion: -expected(dispersion), bounds=(0.01, 100))
    assert family().at_dispersion(sample, 0.7) == pytest.approx(expected(0.7))
    assert family().log_likelihood(sample) == pytest.approx(-best.fun)


def test_a_binomial_likelihood_counts_the_orders_of_the_trials():
    trials = COUNT + COPIES
    chance = MEAN / (1 + MEAN)
    sample = Predictions(COUNT / trials, chance, "binary", precision=trials, trials=trials)
    expected = stats.binom.logpmf(COUNT, trials, chance).sum()
    assert families.Binomial().log_likelihood(sample) == pytest.approx(expected)


def test_poisson_rates_have_the_likelihood_of_their_counts():
    sample = Predictions(COUNT / W, MEAN, "count", precision=W)
    expected = stats.poisson.logpmf(COUNT, MEAN * W).sum()
    assert families.Poisson().log_likelihood(sample) == pytest.approx(expected)


@pytest.mark.parametrize("power", [1, 2])
def test_a_negative_binomials_score_is_its_likelihoods_slope(power):
    def log_density(mean):
        size = mean ** (2 - power) / 0.6
        return stats.nbinom.logpmf(COUNT, size, size / (size + mean))

    family = families.NegativeBinomial(0.6, power)
    slope = (log_density(MEAN + 1e-5) - log_density(MEAN - 1e-5)) / 2e-5
    assert family.log_density(Predictions(COUNT, MEAN)) == pytest.approx(log_density(MEAN))
    assert family.score(COUNT, MEAN) / family.variance(MEAN) == pytest.approx(slope, abs=1e-7)


@pytest.mark.parametrize(
    ("family", "reference"),
    [
        (families.Gamma(), F.Gamma()),
        (families.InverseGaussian(), F.InverseGaussian()),
        (families.Tweedie(1.3), F.Tweedie(var_power=1.3)),
        (families.NegativeBinomial(0.6), F.NegativeBinomial(alpha=0.6)),
    ],
)
def test_deviances(family, reference):
    sample = Predictions(Y, MEAN, frequency=COPIES, precision=W)
    assert family.deviance(sample) == pytest.approx(reference.deviance(Y, MEAN, W, COPIES))


def test_pearsons_statistic_has_both_kinds_of_weight():
    result = glm("count ~ x", D, F.Poisson(), var_weights=W, freq_weights=COPIES)
    sample = Predictions(COUNT, result.mu, "count", frequency=COPIES, precision=W)
    assert families.Poisson().pearson(sample) == pytest.approx(result.pearson_chi2)
