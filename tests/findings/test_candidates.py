"""Cumulative weights run within each comparable set."""

import pytest

from smreport.comparison.ranking import Standing
from smreport.findings.candidates import cumulative_weights


def test_the_total_restarts_with_a_new_set_but_not_at_a_tie():
    deltas_and_weights = {"a": (0, 0.4), "tie": (0, 0.4), "b": (1.4, 0.2), "new": (0, 0.7)}
    standings = {name: Standing(100, *pair) for name, pair in deltas_and_weights.items()}
    expected = {"a": 0.4, "tie": 0.8, "b": 1, "new": 0.7}
    assert cumulative_weights(standings) == pytest.approx(expected)


def test_a_hopeless_model_stays_in_its_set():
    standings = {"best": Standing(100, 0, 1.0), "hopeless": Standing(300, 200, 0.0)}
    assert cumulative_weights(standings) == {"best": 1, "hopeless": 1}


def test_a_set_with_no_weights_leaves_the_next_one_alone():
    ungraded = {"a": Standing(100, 0), "b": Standing(103, 3)}
    graded = {"c": Standing(50, 0, 0.75), "d": Standing(52.2, 2.2, 0.25)}
    assert cumulative_weights(ungraded | graded) == {"c": 0.75, "d": 1}
