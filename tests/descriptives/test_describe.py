import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from reading import cells, row, stubs, words
from statsmodels.stats.weightstats import DescrStatsW
from zoo import MODELS, fitted, from_r, ols, simulated

import smreport as smr

D = simulated()
STATISTICS = ["n", "mean", "sd", "min", "q1", "median", "q3", "max"]


def numbers(description, group="All"):
    frame = description.to_frame()
    return frame[(frame.group == group) & frame.level.isna()].set_index("variable")[STATISTICS]


def test_it_agrees_with_pandas_in_every_group():
    d = D[["x", "count", "g"]].assign(x=D.x.where(D.f > 1))
    found = smr.describe(d, by="g")
    for group, own in [("All", d), *d.groupby("g")]:
        assert numbers(found, group).to_numpy() == pytest.approx(own.describe().T.to_numpy())
    assert row(found, "x, mean (SD)")[-2] == str(d.x.isna().sum())


def test_standardised_differences_are_those_of_tableone():
    """From tableone 0.9, with smd=True and race and smoke as categorical."""
    births = from_r("MASS", "birthwt")[["low", "age", "lwt", "race", "smoke"]]
    found = smr.describe(births, by="low", categorical="race").to_frame().groupby("variable").smd
    assert found.first().to_dict() == pytest.approx(
        {"age": -0.267, "lwt": -0.382, "race": 0.356, "smoke": 0.349}, abs=5e-4
    )


def test_a_fit_is_described_on_its_own_rows_and_variables(engine):
    d = D.assign(z=D.z.where(D.school > 1)).set_index("school", drop=False)
    found, used = smr.describe(ols("np.log(y) ~ x * z + I(x ** 2) + C(f)", d), by="hit"), d.dropna()
    assert numbers(found).to_numpy() == pytest.approx(used[["y", "x", "z"]].describe().T.to_numpy())
    levels = found.to_frame().query("variable == 'f' and group == '1'")
    expected = used[used.hit == 1].f.value_counts().sort_index()
    assert levels.n.tolist() == expected.tolist()
    assert levels.share.tolist() == pytest.approx((expected / expected.sum()).tolist())


@given(st.integers(0, 1000))
def test_frequency_weights_are_repeated_rows(seed):
    d = simulated(30, seed)
    weighted = smr.describe(smf.glm("y ~ x + hit + g", d, freq_weights=d.f).fit(), by="hit")
    repeated = smr.describe(d.loc[d.index.repeat(d.f), ["y", "x", "hit", "g"]], by="hit")
    pd.testing.assert_frame_equal(weighted.to_frame(), repeated.to_frame())


def test_other_weights_change_the_statistics_but_not_the_counts():
    expected = DescrStatsW(D.x, D.w / D.w.mean(), ddof=1)
    for found in (
        smr.describe(smf.wls("y ~ x", D, weights=D.w).fit()),
        smr.describe(D, weights="w"),
    ):
        assert numbers(found).loc["x"].tolist()[:3] == pytest.approx(
            [200, expected.mean, expected.std]
        )


@pytest.mark.parametrize("weight", [0.01, 50])
def test_equal_weights_of_any_size_give_the_quartiles_of_pandas(weight):
    weighted = smr.describe(D[["x"]], weights=np.full(len(D), weight))
    assert numbers(weighted).loc["x"].tolist() == pytest.approx(D.x.describe().tolist())


def test_weights_change_a_levels_share_but_not_its_count():
    levels = smr.describe(D, keep="g", weights="w").to_frame()
    assert levels.share.tolist() == pytest.approx((D.groupby("g").w.sum() / D.w.sum()).tolist())
    assert levels.n.tolist() == D.groupby("g").size().tolist()


def test_the_difference_of_three_groups_is_the_mean_size_over_pairs():
    """By hand: each SD is 1 and the means are 1, 5 and 3, so the pairs differ by 4, 2 and −2."""
    data = pd.DataFrame({"x": [0, 1, 2, 4, 5, 6, 2, 3, 4], "g": list("aaabbbccc")})
    assert smr.describe(data, by="g").to_frame().smd[0] == pytest.approx(8 / 3)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_described_on_the_rows_that_it_counts(name):
    frame = smr.describe(fitted(name)).to_frame()
    assert frame.groupby("variable").n.sum().tolist() == pytest.approx(
        [smr.evaluate(fitted(name), "n")["n"]] * frame.variable.nunique()
    )


def test_a_response_of_labels_is_counted_by_them():
    d = D[D.g < "c"]
    found = smr.describe(smf.glm("g ~ x", d, family=sm.families.Binomial()).fit())
    assert [row(found, level)[0] for level in "ab"] == [str(sum(d.g == level)) for level in "ab"]


def test_arrays_and_any_dtype():
    result = sm.OLS(D.y.to_numpy(), sm.add_constant(D.x.to_numpy())).fit()
    assert numbers(smr.describe(result, by=D.hit.tolist()))["mean"].tolist() == pytest.approx(
        [D.y.mean(), D.x.mean()]
    )
    plain = D[["x", "count", "g", "hit"]].assign(x=D.x.where(D.f > 1))
    expected = cells(smr.describe(plain, by="hit"))
    for other in (plain.convert_dtypes(), plain.astype(object), plain.astype({"g": "category"})):
        assert cells(smr.describe(other, by="hit")) == expected


def test_categories_keep_their_order_and_identifiers_are_only_counted():
    d = D.assign(g=pd.Categorical(D.g, list("cab")), id=D.index.astype(str), year=2019 + D.f)
    found = smr.describe(d, keep=["g", "id", "year"])
    assert stubs(found)[1:] == ["g", "c", "a", "b", "id (200 distinct values)", "year"]
    assert row(found, "year")[-1] == "2022"
    assert cells(smr.describe(d, keep="x", by="g"))[1][1:5] == ["All", "c", "a", "b"]


def test_rows_with_no_group_are_counted():
    found = smr.describe(D[["x"]], by=D.g.where(D.index >= 7), median=True, style="medical")
    assert "includes 7 observations" in words(found) and "x, median (IQR)" in stubs(found)
    assert cells(pickle.loads(pickle.dumps(found))) == cells(found)


LISTS = [[1, 2], [3], [1, 2], None]
AWKWARD = {
    "lists": (LISTS, {"[1, 2]": 2, "[3]": 1}),
    "arrow lists": (
        pd.Series(LISTS, dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        {"[1, 2]": 2, "[3]": 1},
    ),
    "arrays": ([np.arange(2), np.arange(3), np.arange(2), None], {"[0 1 2]": 1, "[0 1]": 2}),
    "dicts and sets": ([{"a": 1}, {2}, {2}, None], {"{'a': 1}": 1, "{2}": 2}),
    "alike": ([1, "1", 1.0, "a"], {"1": 3, "a": 1}),
    "alike categories": (pd.Categorical([1, "1", "a", 1], ["a", 1, "1"]), {"a": 1, "1": 3}),
    "no common order": (
        [date(2020, 1, 2), 10, (1, 2), 9],
        {"9": 1, "10": 1, "(1, 2)": 1, "2020-01-02": 1},
    ),
    "decimals": ([Decimal(10), Decimal(9), Decimal(9), None], {"9": 2, "10": 1}),
    "nothing": ([None] * 4, {}),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_every_row_of_unhashable_or_mixed_values_is_counted(name):
    values, counts = AWKWARD[name]
    data = pd.DataFrame({"v": values, "x": [1.0, 2.0, 4.0, 8.0]})
    frame = smr.describe(data, keep="v").to_frame()
    levels = frame.dropna(subset="level")
    assert list(zip(levels.level, levels.n, strict=True)) == list(counts.items())
    assert frame.n.sum() + frame.missing[0] == 4
    if counts:
        groups = smr.describe(data, by="v").to_frame()
        assert list(zip(groups.group, groups.n, strict=True)) == [("All", 4), *counts.items()]


def test_a_polars_column_of_lists_is_counted():
    frame = smr.describe(pl.DataFrame({"v": LISTS})).to_frame()
    assert frame.n.tolist() == [2, 1]


@pytest.mark.parametrize("by", [None, "agegp", "tobgp"])
def test_binomial_trials_are_repeated_rows(by):
    groups = from_r("datasets", "esoph")
    result = smf.glm("ncases + ncontrols ~ agegp", groups, family=sm.families.Binomial()).fit()
    cases = groups.loc[groups.index.repeat(groups.ncases)].assign(y=1)
    controls = groups.loc[groups.index.repeat(groups.ncontrols)].assign(y=0)
    people = pd.concat([cases, controls])
    grouped = smr.describe(result, by=by)
    repeated = smr.describe(people, by=by, keep=["y"] if by == "agegp" else ["y", "agegp"])
    pd.testing.assert_frame_equal(
        grouped.to_frame().drop(columns="variable"), repeated.to_frame().drop(columns="variable")
    )
    assert numbers(grouped).sd.iloc[0] == pytest.approx(0.404, abs=5e-4)


def test_bad_input():
    with pytest.raises(smr.DataError, match="200 distinct"):
        smr.describe(D, by="x")
    with pytest.raises(smr.OptionError, match="Did you mean 'count'"):
        smr.describe(D, keep="cont")
    with pytest.raises(smr.DataError, match="negative"):
        smr.describe(D, weights="x")
    d = D.copy()
    result = ols("y ~ np.log(w)", d)
    d["w"] *= 2
    with pytest.raises(smr.DataError, match="changed after fitting"):
        smr.describe(result)
