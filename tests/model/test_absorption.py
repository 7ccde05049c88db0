"""Absorbed factors behave as their dummies would."""

import numpy as np
import pandas as pd
import pytest
from zoo import simulated

from smreport.model.absorption import Absorption

D = simulated().assign(district=lambda d: d.school // 3)
D["teacher"] = D.district.astype(str) + D.g  # crossed with schools, but only within a district


@pytest.mark.parametrize("names", [["school"], ["school", "teacher"], ["school", "teacher", "f"]])
def test_rank_and_residuals_are_those_of_the_dummies(names):
    absorption = Absorption.of(dict(D[names]))
    dummies = pd.get_dummies(D[names].astype(str), dtype=float).to_numpy()
    root = np.sqrt(D.w.to_numpy())
    effects, _, rank, _ = np.linalg.lstsq(dummies * root[:, None], D.y * root)
    swept = absorption.sweep(D[["y"]].to_numpy(), D.w.to_numpy())
    assert absorption.rank == rank
    assert swept[:, 0] == pytest.approx(D.y.to_numpy() - dummies @ effects, abs=1e-8)


def test_only_effects_within_clusters_are_counted_as_nested():
    absorption = Absorption.of(dict(D[["school", "g"]]))
    assert absorption.nested_in([D.district.to_numpy()]) == 12 - 1
