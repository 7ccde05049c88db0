"""Printed digits follow precision."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import cells, row, soup
from zoo import ols, simulated

import smreport as smr

D = simulated(200)


@pytest.mark.parametrize("style", smr.STYLES)
def test_large_estimates_have_no_idle_decimals(style):
    printed = row(smr.table(ols("I(1e5 * y) ~ x", D), style=style), "x")[0]
    assert re.fullmatch(r"[\d,]+", printed)
    assert row(smr.table(ols("I(1e5 * y) ~ x", D), style=style, digits=2), "x")[0][-3] == "."


def test_a_very_precise_estimate_keeps_four_figures():
    result = ols("v ~ x", D.assign(v=0.7517834 * D.x + 1e-5 * D.z))
    assert row(smr.table(result), "x") == ["0.7518"]


def test_one_tiny_value_does_not_stretch_its_row():
    fits = [ols("y ~ x", D)] * 2
    assert row(smr.table(fits, rows={"h": [0.4, 0.000012]}), "h") == ["0.400", "0.000012"]


def test_own_numbers_are_printed_as_given():
    rows = {"Year": [2019, 2020.0], "Bandwidth": [0.4, 0.25], "Firms": [12000, 900]}
    table = smr.table([ols("y ~ x", D)] * 2, rows=rows)
    assert [row(table, title) for title in rows] == [
        ["2019", "2020"],
        ["0.40", "0.25"],
        ["12,000", "900"],
    ]


@given(st.floats(1e-4, 0.2), st.floats(0.01, 0.5), st.sampled_from([-1, 1]))
def test_no_limit_rounds_onto_the_null(gap, width, side):
    limits = sorted([1 + side * gap, 1 + side * (gap + width)])
    numbers = smr.STYLES["medical"].numbers(None, ".")
    decimals = numbers.for_estimate(np.mean(limits), limits=limits, null=1)
    assert all(float(numbers.text(limit, decimals)) != 1 for limit in limits)


def test_values_that_print_alike_are_not_marked_best():
    almost = D.assign(x=D.x + 1e-5 * D.z)
    comparison = smr.compare([ols("y ~ x", D), ols("y ~ x", almost)], ["rmse"])
    assert len(set(row(comparison, "RMSE"))) == 1
    assert not next(tr for tr in soup(comparison.to_html())("tr") if "RMSE" in tr.text)("b")


def test_terms_match_whatever_their_spacing():
    table = smr.table(ols("y ~ x + I(x**2) + x:z", D), keep=["I(x**2)", "x : z"], metrics=[])
    assert {"x²", "x × z"} <= {line[0] for line in cells(table)}
