"""data= against the result's own predict()."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import metrics as sk
from statsmodels.miscmodels.ordinal_model import OrderedModel
from zoo import TIGHT, ols, quiet, simulated

import smreport as smr

D = simulated().assign(date=pd.date_range("2020-01-01", periods=200, freq="5D"))
TRAIN, TEST = D.iloc[:140], D.iloc[140:]


def rmse(result, data, **options):
    return smr.evaluate(result, "rmse", data=data, **options)["rmse"]


def by_predict(result, data, response="y"):
    return np.sqrt(((data[response] - result.predict(data)) ** 2).mean())


@pytest.mark.parametrize(
    "terms",
    [
        "np.log(w.clip(lower=1))",
        "C(date.dt.month)",
        "np.nan_to_num(z)",
        "x.shift(1)",
        "g:x + C(f, Sum)",
    ],
)
def test_formulas_see_whole_columns_and_every_row(terms, engine):
    result = ols(f"y ~ {terms}", TRAIN)
    new = TEST.assign(y=TEST.y.where(TEST.index % 4 > 0), z=TEST.z.where(TEST.index % 3 > 0))
    assert rmse(result, new) == pytest.approx(by_predict(result, new))


def test_dtypes_do_not_matter(engine):
    d = D.assign(age=20 + 5 * D.school, flag=D.hit > 0)
    result = ols("y ~ I(age ** 2) + C(f) + flag + x + C(date.dt.quarter)", d.head(140))
    new = d.tail(60)
    for types in (
        {"age": "int8", "f": float, "flag": int},
        {"age": "Int64", "f": "category", "flag": "boolean", "x": "category"},
        {"age": object, "x": str, "date": str},
    ):
        assert rmse(result, new.astype(types)) == pytest.approx(by_predict(result, new))


def test_names_that_clash_with_the_formulas(engine):
    result = ols("y ~ center(x) + np.log(w)", TRAIN)
    assert rmse(result, TEST.assign(np=1, center=2)) == pytest.approx(by_predict(result, TEST))
    for new, message in [
        (pd.concat([TEST, TEST.x], axis=1), "several columns named 'x'"),
        (TEST.assign(x=TEST.g), "numeric"),
        (TEST.assign(x=TEST.date), "dates"),
        ({"y": [1, 2], "x": [1], "w": [1]}, "not a table"),
    ]:
        with pytest.raises(smr.DataError, match=message):
            rmse(result, new)


def test_a_pair_is_matched_by_label_and_keeps_its_response_apart():
    design = sm.add_constant(D[["x", "z"]].rename(columns={"z": "y"}))
    result = sm.OLS(TRAIN.y.to_numpy(), design.head(140)).fit()
    expected = sk.root_mean_squared_error(TEST.y, result.predict(design.tail(60)))
    assert rmse(result, (TEST.y, design.tail(60).iloc[::-1, ::-1])) == pytest.approx(expected)
    with pytest.raises(smr.DataError, match="2 columns"):
        rmse(result, (TEST.y, np.ones((60, 2))))


def test_an_exposure_from_another_frame_is_not_matched_to_renumbered_rows():
    result = smf.poisson("count ~ x", TRAIN, exposure=TRAIN.w).fit(disp=0)
    assert rmse(result, TEST, exposure=D.w) == rmse(result, TEST, exposure="w")
    with pytest.raises(smr.DataError, match="one value for each row"):
        rmse(result, TEST.reset_index(), exposure=D.w)


def test_the_inflation_design_of_an_array_model():
    y = (D["count"] * (D.z < 2 * D.w - 2)).to_numpy()
    main, zeros = (sm.add_constant(D[name].to_numpy()) for name in "xz")
    result = quiet(sm.ZeroInflatedPoisson(y, main, zeros).fit, **TIGHT)
    assert rmse(result, (y, main, zeros)) == pytest.approx(
        sk.root_mean_squared_error(y, result.predict())
    )
    with pytest.raises(smr.DataError, match=r"\(y, X, Z\)"):
        rmse(result, (y, main))
    shared = quiet(sm.ZeroInflatedPoisson(y, main, main).fit, **TIGHT)
    assert rmse(shared, (y, main)) == pytest.approx(
        sk.root_mean_squared_error(y, quiet(shared.predict))
    )


def test_categories_keep_their_codes(engine):
    d = D.assign(grade=pd.Categorical(D.g, ["c", "a", "b"], ordered=True))
    train, new = d.head(140), d.tail(60).query("g != 'c'")
    results = [
        quiet(OrderedModel.from_formula("grade ~ x", train).fit, **TIGHT),
        sm.MNLogit(train.grade, sm.add_constant(train[["x"]])).fit(disp=0),
    ]
    for result, design in zip(results, (new, sm.add_constant(new[["x"]])), strict=True):
        expected = sk.log_loss(new.grade.cat.codes, result.predict(design), labels=[0, 1, 2])
        found = smr.evaluate(result, "log_loss", data=new.astype({"grade": str}))
        assert found["log_loss"] == pytest.approx(expected)
