"""One model spelt two ways gives the same standardised coefficients, averages and subsets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from zoo import simulated

import smreport as smr

X = ["x", "I(x / 10)", "I(3 * x)"]
SQUARE = ["I(x ** 2)", "I(x * x / 100)", "I((x / 10) ** 2)", "np.power(x, 2)"]
PRODUCT = ["x:z", "z:x", "I(z * x)", "I(x * z / 50)", "I(x / 4):z"]
BY_GROUP = ["g:z", "z:g"]
PLAIN = ("x", "I(x ** 2)", "z", "x:z", "g", "g:z")
# The same, from columns in other units that were computed beforehand.
PRECOMPUTED = ("tenth", "I(tenth ** 2)", "z", "z:tenth", "g", "z:g")

spellings = st.just(PRECOMPUTED) | st.tuples(
    *map(st.sampled_from, (X, SQUARE, ["z"], PRODUCT, ["g"], BY_GROUP))
)
cases = given(st.integers(0, 1000), st.sampled_from(["y", "hit"]), spellings)


def fit(seed, response, terms):
    data = simulated(200, seed).assign(x=lambda d: 5 + 2 * d.x, z=lambda d: d.z - 1)
    data = data.assign(tenth=data.x / 10, product=data.x * data.z, square=data.x**2)
    formula = f"{response} ~ {' + '.join(terms)}"
    return smf.ols(formula, data).fit() if response == "y" else smf.logit(formula, data).fit(disp=0)


@settings(max_examples=12)
@cases
def test_the_standardised_coefficients_are_the_same(seed, response, terms):
    plain, respelt = (
        smr.table(fit(seed, response, spelling), standardize=True).to_frame()
        for spelling in (PLAIN, terms)
    )
    columns = ["estimate", "std_error"]
    assert respelt[columns].sort_values(columns).to_numpy() == pytest.approx(
        plain[columns].sort_values(columns).to_numpy(), rel=1e-5
    )


@settings(max_examples=12)
@given(
    st.integers(0, 1000),
    st.sampled_from(["y", "hit"]),
    spellings | st.just(("x", "square", "z", "product", "g", "g:z")),
)
def test_the_averages_are_the_same(seed, response, terms):
    largest = fit(seed, response, [*PLAIN, "w"])
    plain, respelt = (
        smr.compare([fit(seed, response, spelling), largest], criterion="aic").average()
        for spelling in (PLAIN, terms)
    )
    pd.testing.assert_frame_equal(respelt, plain, rtol=1e-5)


@settings(max_examples=12)
@cases
def test_the_subsets_are_the_same(seed, response, terms):
    def bic_by_subset(spelling):
        frame = smr.select(fit(seed, response, spelling), within=np.inf).to_frame()
        subsets = [frozenset(map(spelling.index, subset)) for subset in frame.terms]
        return dict(zip(subsets, frame.bic, strict=True))

    assert bic_by_subset(terms) == pytest.approx(bic_by_subset(PLAIN))
