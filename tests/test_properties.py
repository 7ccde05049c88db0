"""What must hold for any generated model, and for input as users really bring it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from zoo import F, L, glm, ols, quiet, simulated

import smreport as smr

samples = st.builds(simulated, st.integers(40, 120), st.integers(0, 10**6))
terms = (
    st.sets(st.sampled_from(["x", "z", "g", "np.log(w)", "x:z"]), min_size=1)
    .map(sorted)
    .map(" + ".join)
)
FAMILIES = {"y": F.Gaussian, "hit": F.Binomial, "count": F.Poisson}
SPELLINGS = {"y": smf.ols, "hit": smf.logit, "count": smf.poisson}
responses = st.sampled_from(list(FAMILIES))


def everything(result):
    keys = [key for key in smr.METRICS if key != "r2_within"]  # arrays have no factors
    return dict(smr.evaluate(result, keys))


def assert_same(first, second):
    assert everything(first) == pytest.approx(everything(second), rel=1e-5, abs=1e-7, nan_ok=True)


@given(samples, terms, responses)
def test_another_spelling_gives_the_same_metrics(d, terms, response):
    formula = f"{response} ~ {terms}"
    general = glm(formula, d, FAMILIES[response](), {"tol": 1e-12})
    assert_same(
        general,
        quiet(SPELLINGS[response](formula, d).fit, **({} if response == "y" else {"disp": 0})),
    )
    arrays = general.model.endog.tolist(), general.model.exog[:, ::-1].copy()
    assert_same(general, sm.GLM(*arrays, family=FAMILIES[response]()).fit(tol=1e-12))


@given(samples, terms, responses)
def test_shuffling_or_weighting_for_repeats_changes_nothing(d, terms, response):
    formula, family = f"{response} ~ {terms}", FAMILIES[response]
    repeated = d.loc[d.index.repeat(d.f)].sample(frac=1, random_state=0)
    assert_same(glm(formula, d, family(), freq_weights=d.f), glm(formula, repeated, family()))


@given(samples, terms, st.integers(-12, 12), st.sampled_from(["ols", "gamma"]))
def test_units_leave_the_unit_free_metrics_alone(d, terms, power, kind):
    def unit_free(data):
        result = (
            ols(f"y ~ {terms}", data)
            if kind == "ols"
            else glm(
                f"y ~ {terms}", data, F.Gamma(L.Log()), {"tol": 1e-11, "tol_criterion": "params"}
            )
        )
        return dict(smr.evaluate(result, ["r2", "pearson_r", "spearman_rho", "bic_prime"]))

    assert unit_free(d.assign(y=d.y * 10.0**power)) == pytest.approx(unit_free(d), rel=1e-6)


@given(st.integers(1, 8), st.integers(0, 10**6), responses, st.booleans())
def test_tiny_samples_end_in_an_answer_or_a_clear_error(n, seed, response, constant):
    d = simulated(n + 1, seed)
    try:
        result = glm(
            f"{response} ~ x", d.assign(**{response: 1}) if constant else d, FAMILIES[response]()
        )
    except ValueError:
        return  # statsmodels itself cannot fit it
    sections = ["reading", "coefficients", "metrics", "diagnostics"]
    for work in (
        lambda: smr.report(result, sections=sections),
        lambda: smr.compare([result, result]),
        lambda: smr.cross_validate(result, folds="loo"),
        lambda: smr.evaluate(result, ci=0.9, resamples=100),
    ):
        try:
            assert "nan" not in repr(work()).replace(",", " ").split()
        except smr.SmreportError as error:
            assert ". " in str(error)  # a cause, and then a remedy


AWKWARD = {
    "nullable": lambda d: d.convert_dtypes().astype({"g": object}),
    "categorical": lambda d: d.astype({"g": "category"}),
    "multi-index": lambda d: d.set_index(["school", "f"]),
    "duplicate index": lambda d: d.set_axis([0] * len(d)),
    "dates": lambda d: d.set_axis(pd.date_range("2020", periods=len(d))),
    "missing rows": lambda d: pd.concat([d.head(3).assign(x=np.nan), d]),
    "polars": pl.from_pandas,
    "dict": lambda d: d.to_dict("list"),
}


def numbers(result):
    return [
        smr.evaluate(result).to_frame(),
        smr.table(result).to_frame().select_dtypes("number"),
        smr.diagnose(result).observations,
        smr.cross_validate(result).to_frame(),
    ]


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_input_gives_the_clean_result(kind):
    clean, awkward = (ols("y ~ x + g", d) for d in (simulated(), AWKWARD[kind](simulated())))
    for ours, expected in zip(numbers(awkward), numbers(clean), strict=True):
        assert ours.to_numpy() == pytest.approx(expected.to_numpy())
    assert smr.compare([awkward, ols("y ~ z", simulated())]).best == "(1)"
    assert smr.evaluate(awkward, data=simulated(seed=1)) == pytest.approx(
        smr.evaluate(clean, data=simulated(seed=1))
    )
    assert smr.report(awkward).to_markdown()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_integer_column_names(dtype):
    d = simulated()
    design = sm.add_constant(d[["x", "z"]].set_axis([0, 1], axis=1)).astype(dtype)
    result = sm.OLS(d.y.astype(dtype), design).fit()
    assert dict(smr.evaluate(result)) == pytest.approx(
        dict(smr.evaluate(ols("y ~ x + z", d))), rel=1e-4
    )
    assert "Age" in repr(smr.table(result, keep=[0], labels={0: "Age"}))
    assert smr.evaluate(result, data=design.assign(y=d.y))["mae"] == pytest.approx(
        smr.evaluate(result)["mae"]
    )


def test_threads_give_the_same_bytes():
    results = [ols("y ~ x + g", simulated(seed=seed % 2)) for seed in range(4)]

    def write(result):
        return smr.report(result, folds=3).to_html()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write, results)) == [write(result) for result in results[:2]] * 2
