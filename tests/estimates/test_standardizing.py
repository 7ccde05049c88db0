"""standardize= against plain refits on z-scores."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from zoo import TIGHT, F, from_r, glm, ols, quiet, simulated

import smreport as smr

D = simulated().assign(x=lambda d: 40 + 7 * d.x, z=lambda d: d.z - 2, v=lambda d: np.log(d.w))
Z = D.assign(**{name: stats.zscore(D[name], ddof=1) for name in "xzvy"})
FITS = {
    "ols": lambda terms, d: ols(f"y ~ {terms}", d, cov_type="HC1"),
    "logit": lambda terms, d: smf.logit(f"hit ~ {terms}", d).fit(disp=0),
    "exposure": lambda terms, d: glm(
        f"count ~ {terms}", d, F.Poisson(), {"tol": 1e-12}, exposure=d.w
    ),
}


def standardized(result):
    return smr.table(result, standardize=True).to_frame().set_index("term")


def assert_agrees(frame, expected, rel=1e-6):
    assert frame.estimate.tolist() == pytest.approx(expected.params[frame.index].tolist(), rel=rel)
    assert frame.std_error.tolist() == pytest.approx(expected.bse[frame.index].tolist(), rel=rel)


def test_an_interaction_on_mtcars():
    frame = standardized(ols("mpg ~ wt * hp", from_r("datasets", "mtcars")))
    assert frame.estimate.round(3).tolist() == [-0.671, -0.347, 0.310]  # R 4.3, on scale()d data


@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize(
    "terms",
    ["x + z", "x * z * g", "x + I(x ** 2) + x.pow(3)", "x + z + I(x * z)", "bs(x, df=4) + z",
     "0 + g + x", "x + x:z", "0 + x + z"],
)  # fmt: skip
def test_it_equals_a_refit_on_z_scores(kind, terms, engine):
    expected, frame = FITS[kind](terms, Z), standardized(FITS[kind](terms, D))
    assert set(frame.index) == set(expected.params.index) - {"Intercept"}
    assert_agrees(frame, expected)


def test_a_transform_or_a_change_of_units_is_the_variable():
    frame = standardized(ols("y ~ I(x / 1000) + np.log(w) + I(np.log(w) ** 2)", D))
    expected = ols("y ~ x + v + I(v ** 2)", Z).params.iloc[1:]
    assert frame.estimate.tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("terms", "sign"),
    [
        ("I(age / 10) + I((age / 10) ** 2)", 1),
        ("age + I(age ** 2 / 100)", 1),
        ("age + I(0.01 * age * age)", 1),
        ("age + I(age ** 2 / 10 ** 2)", 1),
        ("age + I(age ** 2 / np.pi)", 1),
        ("age + I(age ** 2 / age.var())", 1),
        ("age + I(-age ** 2 / 2)", -1),
    ],
)
def test_constants_inside_a_term_change_nothing_but_its_sign(terms, sign, engine):
    """0.1251 is the square's coefficient in a refit on z-scores."""
    frame = standardized(ols(f"bwt ~ {terms}", from_r("MASS", "birthwt")))
    assert frame.estimate.iloc[1] == pytest.approx(sign * 0.1251, abs=5e-5)


def test_a_refit_that_is_another_model_is_said_to_be():
    for terms, is_other in (("x + x:z", True), ("x * z", False)):
        text = words(smr.table(ols(f"y ~ {terms}", D), standardize=True))
        assert ("another model" in text) == is_other


def test_frequency_weights_are_repeated_rows():
    weighted = standardized(glm("y ~ x * z", D, F.Gaussian(), freq_weights=D.f))
    repeated = D.loc[D.index.repeat(D.f), ["x", "y", "z"]].apply(stats.zscore, ddof=1)
    assert_agrees(weighted, ols("y ~ x * z", repeated))


@pytest.mark.parametrize(
    "fit",
    [
        lambda d: OrderedModel.from_formula("f ~ x * z", d).fit(method="newton", disp=0),
        lambda d: smf.mixedlm("y ~ x * z", d, groups=d.hit).fit(),
        lambda d: smf.rlm("y ~ x * z", d).fit(),
    ],
)
def test_other_classes(fit):
    assert_agrees(standardized(quiet(fit, D)), quiet(fit, Z), rel=5e-3)


def test_both_equations_of_a_zero_inflated_model():
    def fit(d):
        d = d.assign(count=d["count"] * (d.index % 3 > 0))
        more = {"exog_infl": sm.add_constant(d[["v"]])}
        return quiet(sm.ZeroInflatedPoisson.from_formula("count ~ x * z", d, **more).fit, **TIGHT)

    expected = fit(Z).params[["x", "z", "x:z", "inflate_v"]]
    assert standardized(fit(D)).estimate.tolist() == pytest.approx(expected.tolist(), rel=1e-2)
