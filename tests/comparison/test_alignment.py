"""Whether two fits are found to have used the same rows."""

import numpy as np
import pytest
from zoo import (
    ols,
    simulated,
)

import smreport as smr


@pytest.mark.parametrize("response", ["y", "hit"])
def test_equal_n_on_other_rows_is_apart_but_another_order_is_not(response, unranked):
    d = simulated().sort_values(response, ignore_index=True)
    small, large = f"{response} ~ x", f"{response} ~ x + z"
    assert unranked(smr.compare([ols(small, d.drop(index=0)), ols(large, d.drop(index=1))]))
    expected = ols(large, d).compare_f_test(ols(small, d))[0]
    shuffled = d.sample(frac=1, random_state=1)
    for other in (shuffled, shuffled.reset_index(drop=True)):
        assert smr.compare([ols(small, d), ols(large, other)]).tests.statistic[0] == pytest.approx(
            expected
        )


def test_duplicate_labels_do_not_hide_that_other_rows_were_dropped(unranked):
    d = simulated().sort_values("hit", ignore_index=True)
    d.loc[0, "x"] = np.nan
    d.loc[1, "z"] = np.nan
    d.index = d.index // 2  # the two dropped rows share a label and a response
    assert unranked(smr.compare([ols("hit ~ x", d), ols("hit ~ z", d)]))
