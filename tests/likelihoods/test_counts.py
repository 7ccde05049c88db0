"""Reshaped counts agree with sums over the probabilities of SciPy and statsmodels."""

import numpy as np
import pytest
from scipy import special, stats
from statsmodels.distributions.discrete import genpoisson_p, zipoisson

from smreport.likelihoods import means
from smreport.likelihoods.count_laws import CountLaw
from smreport.likelihoods.means import Counts

MEAN = np.array([0.8, 2.0, 5.0])
ALPHA = np.full(3, 0.3)
Y = np.array([3, 4, 7])
GRID = np.arange(200)[:, None]
PLAIN = {
    Counts(): stats.poisson.pmf(GRID, MEAN),
    Counts(1): stats.nbinom.pmf(GRID, MEAN / ALPHA, 1 / (1 + ALPHA)),
    Counts(2): stats.nbinom.pmf(GRID, 1 / ALPHA, 1 / (1 + ALPHA * MEAN)),
    Counts(1, generalised=True): genpoisson_p.pmf(GRID, MEAN, ALPHA, 1),
}


def predictors(counts):
    return [np.log(MEAN), ALPHA] if counts.power else [np.log(MEAN)]


def above_two(counts):
    probabilities = np.where(GRID > 2, PLAIN[counts], 0)
    return probabilities / probabilities.sum(axis=0)


@pytest.mark.parametrize("counts", [Counts(), Counts(1), Counts(2)])
def test_a_truncated_mean_and_density(counts):
    probabilities = above_two(counts)
    mean = means.truncated(counts, 2, *predictors(counts))
    density = means.truncated_density(counts, 2, Y, *predictors(counts))
    assert mean == pytest.approx(np.sum(GRID * probabilities, axis=0))
    assert np.exp(density) == pytest.approx(probabilities[Y, range(3)])


@pytest.mark.parametrize("counts", PLAIN)
def test_a_truncated_cdf_and_pearson_residuals(counts):
    probabilities = above_two(counts)
    mean = np.sum(GRID * probabilities, axis=0)
    variance = np.sum((GRID - mean) ** 2 * probabilities, axis=0)
    law = CountLaw(counts, 2, predictors(counts), mean)
    assert law.cdf(Y, slice(None)) == pytest.approx(probabilities.cumsum(axis=0)[Y, range(3)])
    assert law.pearson(Y) == pytest.approx((Y - mean) / np.sqrt(variance))


def test_a_zero_inflated_density():
    y = np.array([0, 0, 4])
    logits = np.array([-1.0, 0.5, 2.0])
    density = means.inflated_density(special.expit, Counts(), y, logits, np.log(MEAN))
    assert density == pytest.approx(zipoisson.logpmf(y, MEAN, special.expit(logits)))
