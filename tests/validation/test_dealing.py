"""Folds are as even as their units allow."""

import numpy as np

from smreport.validation import dealing


def test_groups_of_unequal_sizes_make_equal_folds():
    """Sizes 1 to 6 pair off as 6 + 1, 5 + 2 and 4 + 3."""
    groups = np.repeat(np.arange(6), np.arange(1, 7))
    folds = dealing.deal_groups(3, groups, None, seed=(0, 0))
    assert np.bincount(folds).tolist() == [7, 7, 7]
