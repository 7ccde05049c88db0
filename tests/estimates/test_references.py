"""An empty reference level. Expected values are plain fits of the data without that level."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import row, stubs, words
from zoo import from_r, ols, quiet, simulated

import smreport as smr

PLAIN = simulated().assign(h=lambda d: np.where(d.hit, "v", "u"), big=lambda d: 1e4 * d.z)
EMPTY = PLAIN.assign(
    g=pd.Categorical(PLAIN.g, ["o", "a", "b", "c"]), h=pd.Categorical(PLAIN.h, ["t", "u", "v"])
)
NUMBERS = ["estimate", "std_error", "p_value"]


def logit(formula, data):
    return quiet(smf.glm(formula, data, family=sm.families.Binomial()).fit, wls_method="pinv")


@pytest.mark.parametrize("terms", ["g + x", "g * big", "g * h", "x + x:g", "0 + C(f) + g"])
def test_coefficients_are_those_of_a_fit_without_the_level(engine, terms):
    expected = ols(f"y ~ {terms}", PLAIN)
    frame = smr.table(ols(f"y ~ {terms}", EMPTY)).to_frame().set_index("term")
    assert sorted(frame.index) == sorted(expected.params.index)
    frame = frame.loc[expected.params.index]
    assert frame.estimate.tolist() == pytest.approx(expected.params.tolist(), rel=1e-5)
    assert frame.std_error.tolist() == pytest.approx(expected.bse.tolist(), rel=1e-5)


@pytest.mark.parametrize("option", ["standardize", "marginal_effects", "crude", "joint"])
def test_every_scale_has_the_new_reference(option):
    empty, plain = (smr.table(logit("hit ~ g * x", d), **{option: True}) for d in (EMPTY, PLAIN))
    assert stubs(empty) == stubs(plain)
    assert empty.to_frame()[NUMBERS].to_numpy() == pytest.approx(
        plain.to_frame()[NUMBERS].to_numpy(), rel=1e-4
    )


def test_crude_odds_ratios_after_a_filter():
    births = from_r("MASS", "birthwt").astype({"race": "category"}).query("race != 1")
    table = smr.table(logit("low ~ race + smoke", births), crude=True, style="medical")
    assert row(table, "2")[:2] == ["11/26", "1 [Reference]"]
    assert row(table, "3")[:2] == ["25/67", f"{(25 / 42) / (11 / 15):.2f}"]
    assert "No row has race = 1, so the reference level is 2." in words(table)
    assert "not identified" not in words(table)


def test_other_aliasing_is_still_marked():
    data = EMPTY.assign(g=pd.Categorical(PLAIN.g, ["o", "p", "a", "b", "c"]))
    table = smr.table(ols("y ~ g + x + I(2 * x)", data))
    assert "g (ref. a)" in stubs(table)
    assert row(table, "p") == row(table, "x") == ["not identified"]
    assert row(table, "b") == [f"{ols('y ~ g + x', PLAIN).params['g[T.b]']:.3f}"]
    assert "not identified: g (p), x and 2 × x." in words(table)


def test_a_reference_with_rows_stays_though_its_factor_is_aliased():
    table = smr.table(ols("y ~ g + copy", PLAIN.assign(copy=1 * (PLAIN.g == "a"))))
    assert "g (ref. a)" in stubs(table)
    assert row(table, "b") == ["not identified"]


def test_the_summary_has_the_same_contrasts():
    empty, plain = (
        smr.report(ols("y ~ g + x", d), focus="g", sections="reading") for d in (EMPTY, PLAIN)
    )
    sentence = words(plain).partition("Summary")[2].partition("The model has")[0]
    assert "g = b" in sentence and sentence in words(empty)
