"""Searches for a few terms among many, against statsmodels' fit of each subset."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from zoo import quiet

import smreport as smr
from smreport.selection import bounds


def wide_design(rows, columns):
    rng = np.random.default_rng(0)
    design = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return design.assign(const=1.0), rng


def bic_by_terms(selection):
    frame = selection.to_frame()
    return dict(zip(frame.terms, frame.bic, strict=True))


def test_one_term_of_many_takes_little_memory():
    design, rng = wide_design(500, 300)
    y = design.x7 / 5 + rng.normal(size=500)
    full = sm.OLS(y, design).fit()
    smr.select(sm.OLS(y, design[["const", "x0"]]).fit())  # so that imports are not counted
    tracemalloc.start()
    try:
        selection = smr.select(full, max_terms=1, within=np.inf)
        averages = selection.average()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50e6
    assert len(selection.to_frame()) == 301
    alone = sm.OLS(y, design[["const", "x7"]]).fit()
    assert bic_by_terms(selection)["x7",] == pytest.approx(alone.bic)
    assert averages.conditional_estimate["x7"] == pytest.approx(alone.params["x7"])
    assert averages.conditional_std_error["x7"] == pytest.approx(alone.bse["x7"])


def test_pairs_of_many_terms_with_one_kept_and_one_aliased(monkeypatch):
    monkeypatch.delattr(bounds.Tree, "search")
    design, rng = wide_design(300, 120)
    design["x1"] = 2 * design.x0
    y = design.x7 / 4 + rng.normal(size=300)
    full = quiet(sm.OLS(y, design).fit)
    selection = smr.select(full, keep="x0", max_terms=2, within=np.inf)
    subsets = [("x0",), *(("x0", name) for name in design.columns[1:-1])]
    expected = {terms: quiet(sm.OLS(y, design[["const", *terms]]).fit).bic for terms in subsets}
    assert bic_by_terms(selection) == pytest.approx(expected)


def test_a_wide_poisson_keeps_only_the_window(monkeypatch):
    monkeypatch.delattr(bounds.Tree, "search")
    design, rng = wide_design(600, 80)
    y = rng.binomial(4, 0.4 + 0.03 * np.tanh(design.x7))

    def fit(names):
        return sm.GLM(y, design[["const", *names]], sm.families.Poisson()).fit()

    names = design.columns[:-1]
    values = {terms: fit(terms).bic_llf for size in (0, 1) for terms in combinations(names, size)}
    edge = min(values.values()) + 6
    expected = {terms: value for terms, value in values.items() if value <= edge}
    assert 1 < len(expected) < len(values)
    assert bic_by_terms(smr.select(fit(names), max_terms=1)) == pytest.approx(expected)
