"""Separation needs a direction that moves every perfectly predicted row towards its response."""

import numpy as np

from smreport.numerics.separation import separating_columns

# An intercept, a number, and a dummy for the last two rows.
X = np.column_stack([np.ones(6), np.arange(6), [0, 0, 0, 0, 1, 1]])
LAST_TWO = np.array([4, 5])


def test_a_level_with_one_outcome_is_separated():
    columns = separating_columns(X, 3, LAST_TWO, np.array([-1.0, -1.0]))
    assert columns.tolist() == [False, False, True]


def test_a_level_with_both_outcomes_is_not():
    assert separating_columns(X, 3, LAST_TWO, np.array([1.0, -1.0])) is None


def test_nothing_is_separated_if_the_other_rows_identify_every_column():
    assert separating_columns(X, 3, np.array([5]), np.array([1.0])) is None
