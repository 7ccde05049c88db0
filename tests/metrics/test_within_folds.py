"""Metrics of cross-validated predictions, against pandas and a count of every pair."""

import numpy as np
import pytest
from scipy import special
from zoo import (
    simulated,
)

import smreport as smr
from smreport.model.predictions import Predictions

ROWS = simulated(40).round(1).assign(fold=np.arange(40) % 3)
REPEATED = ROWS.loc[ROWS.index.repeat(ROWS.f)].reset_index(drop=True)


def metric(key, observed, predicted):
    p = Predictions(
        observed, predicted, frequency=ROWS.f.to_numpy(float), folds=ROWS.fold.to_numpy()
    )
    return smr.METRICS[key].function(p)


def signs_of_pairs_in_a_fold(column):
    signs = np.sign(np.subtract.outer(column.to_numpy(), column.to_numpy()))
    return signs[np.equal.outer(REPEATED.fold.to_numpy(), REPEATED.fold.to_numpy())]


@pytest.mark.parametrize("key", ["pearson_r", "spearman_rho"])
def test_correlations_are_partial_on_the_fold(key):
    pair = REPEATED[["y", "x"]]
    if key == "spearman_rho":
        pair = pair.rank()
    centred = pair - pair.groupby(REPEATED.fold).transform("mean")
    assert metric(key, ROWS.y, ROWS.x) == pytest.approx(centred.y.corr(centred.x))


def test_kendalls_tau_counts_the_pairs_within_folds():
    y = signs_of_pairs_in_a_fold(REPEATED.y)
    x = signs_of_pairs_in_a_fold(REPEATED["count"])
    tau_b = y @ x / np.sqrt((y @ y) * (x @ x))
    assert metric("kendall_tau", ROWS.y, ROWS["count"]) == pytest.approx(tau_b)


def test_auc_counts_the_pairs_within_folds():
    is_event_against_non_event = signs_of_pairs_in_a_fold(REPEATED.hit) == 1
    risk_order = signs_of_pairs_in_a_fold(REPEATED.x)[is_event_against_non_event]
    expected = np.mean(risk_order > 0) + np.mean(risk_order == 0) / 2
    assert metric("auc", ROWS.hit, special.expit(ROWS.x)) == pytest.approx(expected)
