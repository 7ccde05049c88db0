"""Ranks are SciPy's average ranks, however they are reached."""

import numpy as np
import pytest
from scipy import stats
from zoo import simulated

from smreport.numerics.ranks import arrange, count_below

D = simulated()


@pytest.mark.parametrize("values", [D.x, D.x.round(1), 1.0 * D["count"]])
@pytest.mark.parametrize("frequency", [None, D.f.to_numpy()])
def test_ranks_are_those_of_the_repeated_rows(values, frequency):
    copies = np.ones(len(D), int) if frequency is None else frequency
    expected = stats.rankdata(np.repeat(values, copies))
    expected -= expected.mean()
    ranks, squares = arrange(values.to_numpy(), values.min(), values.max()).ranks(frequency)
    assert np.repeat(ranks, copies) == pytest.approx(expected)
    assert squares == pytest.approx(expected @ expected)


def test_rounding_error_ties_but_tiny_probabilities_do_not():
    values = np.array([1e-20, 2e-20, 0.3, 0.1 + 0.2])
    assert arrange(values, 1e-20, 0.3, merge_near=True).ties.places.tolist() == [0, 1, 2, 2]


def test_counts_below_are_those_of_a_loop():
    ranks, ends, limits = np.random.default_rng(0).integers(41, size=(3, 40))
    expected = [np.sum(ranks[:end] < limit) for end, limit in zip(ends, limits, strict=True)]
    assert count_below(ranks, ends, limits).tolist() == expected
