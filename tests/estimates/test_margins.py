"""Marginal effects against R's marginaleffects, and against statsmodels' own predictions."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import row, stubs
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime
from zoo import COUNT, MODELS, TIGHT, F, fitted, from_r, glm, ols, quiet, simulated, visits

import smreport as smr

D = simulated()
EXACT = {"tol": 1e-13}
SHAPE = "hit ~ x * g + z + I(z ** 2) + np.log(w)"
MROZ = "inlf ~ nwifeinc + educ + exper + I(exper ** 2) + age + kidslt6 + kidsge6"
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": D.school}}
AS_IN_R = {
    "sprays": lambda: glm("count ~ spray", from_r("datasets", "InsectSprays"), F.Poisson(), EXACT),
    "mroz": lambda: smf.logit(MROZ, from_r("wooldridge", "mroz")).fit(disp=0),
    "interactions": lambda: smf.logit(SHAPE, D).fit(disp=0),
    "clustered": lambda: smf.logit(SHAPE, D).fit(disp=0, **CLUSTERED),
    "lone": lambda: glm("hit ~ x:z", D, F.Binomial(sm.families.links.Probit()), EXACT),
    "spline": lambda: smf.poisson("count ~ bs(x, df=5) + hit", D).fit(disp=0),
    "linear": lambda: ols("y ~ x * z * hit + C(f) + x:f", D),
    "exposure": lambda: smf.poisson("count ~ x * hit + g", D, exposure=D.w).fit(disp=0),
    "weights": lambda: glm("hit ~ x + g", D, F.Binomial(), EXACT, freq_weights=D.f),
    "trials": MODELS["grouped"],
    "inverse": lambda: glm("I(1000 * y) ~ x + g", D, F.Gamma(), EXACT),
    "zip": MODELS["zip"],
    "hurdle_nb": MODELS["hurdle_nb"],
    "beta": MODELS["beta"],
    "multinomial": lambda: smf.mnlogit("f ~ x * hit + g", D).fit(disp=0),
    "ordered": lambda: OrderedModel.from_formula("f ~ x * hit + g", D, distr="logit").fit(**TIGHT),
}


def effects(result):
    return smr.table(result, marginal_effects=True).to_frame().set_index("term")


def name_in_r(term, equation):
    variable, _, level = term.removeprefix("C(").partition("[T.")
    return f"{variable.rstrip(')')} {level[:-1]} {equation.removeprefix('Outcome ')}".strip()


@pytest.mark.parametrize("name", AS_IN_R)
def test_effects_agree_with_r(name, engine, r):
    frame, expected = effects(quiet(AS_IN_R[name])), r["margins"][name]
    found = {name_in_r(e.Index, e.equation): e for e in frame.itertuples()}
    assert len(found) == len(frame) and set(found) - set(expected) == (
        {"x"} if name == "spline" else set()
    )
    for key, (estimate, std_error) in expected.items():
        assert found[key].estimate == pytest.approx(estimate, abs=2e-3 * std_error), key
        if name not in ("zip", "hurdle_nb"):  # pscl's covariance is not statsmodels'
            assert found[key].std_error == pytest.approx(std_error, rel=3e-3), key


def by_differences(result, data, name):
    up, down = (result.predict(data.assign(**{name: data[name] + h})) for h in (1e-6, -1e-6))
    return np.mean(up - down) / 2e-6


@pytest.mark.parametrize(
    "terms",
    [
        'Q("my x") + I(Q("my x") ** 2)',
        "x + x.pow(2)",
        "center(x) * z + I(center(x) ** 2)",
        "I(x * z) + x + z",
        "cr(x, df=4) - 1",
        "bs(x, df=5, lower_bound=-9, upper_bound=9):z",
        "x + np.maximum(x - 0.5, 0)",
        "np.log(x + 9):C(g, Sum)",
    ],
)
def test_a_variable_has_one_effect_however_it_is_written(terms, engine):
    name = "my x" if "my x" in terms else "x"
    d = D.rename(columns={"x": name})
    result = glm(f"hit ~ {terms}", d, F.Binomial())
    frame = effects(result)
    assert sum("x" in term for term in frame.index) == 1
    assert frame.estimate[name] == pytest.approx(by_differences(result, d, name), rel=1e-5)


def test_a_summary_of_the_sample_stays_fixed(engine):
    written = "hit ~ I(x - x.mean()) + I(((x - np.mean(x)) / x.std()) ** 2)"
    found, plain = (effects(glm(f, D, F.Binomial())) for f in (written, "hit ~ x + I(x ** 2)"))
    assert found.estimate.to_dict() == pytest.approx(plain.estimate.to_dict())


def test_steps_and_lags_are_variables_of_their_own(engine):
    d = D.assign(x=D.x.round(1), z=D.z.where(D.index != 50))
    result = ols("y ~ x + I(1 * (x > 0)) + z + z.shift(1) + C(w > 1)", d)
    assert sorted(effects(result).estimate) == pytest.approx(sorted(result.params.iloc[1:]))
    with pytest.raises(smr.UnsupportedModelError, match="no derivative"):
        effects(ols("y ~ np.sqrt(count)", d))


def test_levels_are_set_against_the_reference_in_any_coding(engine):
    plain = effects(glm("count ~ g * x", D, F.Poisson(), EXACT))
    for formula in ("C(g, Sum) * x", "0 + g + g:x", "g + C(g):x"):
        found = effects(glm(f"count ~ {formula}", D, F.Poisson(), EXACT))
        assert found.estimate.tolist() == pytest.approx(plain.estimate.tolist())
        assert found.std_error.tolist() == pytest.approx(plain.std_error.tolist(), rel=1e-5)
    other = smr.table(
        glm("count ~ C(g, Treatment('c')) * x", D, F.Poisson()), marginal_effects=True
    )
    assert other.to_frame().estimate[0] == pytest.approx(-plain.estimate["g[T.c]"])
    assert stubs(other)[1:5] == ["g (ref. c)", "a", "b", "x"]


@pytest.mark.parametrize("name", ["logit", "probit", "nb2", "gamma", "multinomial"])
def test_plain_terms_agree_with_get_margeff(name):
    frame, theirs = effects(fitted(name)), fitted(name).get_margeff(dummy=name == "nb2")
    assert frame.estimate.tolist() == pytest.approx(theirs.margeff.ravel("F"), rel=1e-6)
    assert frame.std_error.tolist() == pytest.approx(theirs.margeff_se.ravel("F"), rel=1e-4)


@pytest.mark.parametrize(
    "name", ["zip", "zinb", "zigp", "hurdle", "hurdle_nb", "truncated", "generalised", "nb1"]
)
def test_count_models_agree_with_their_own_predictions(name):
    result = quiet(MODELS[name])
    model, params = result.model, result.params.to_numpy()

    def predict(params, step):
        more = {"exog_infl": model.exog_infl + np.array([0, step])} if name == "zip" else {}
        return quiet(model.predict, params, model.exog + np.array([0, 0, step]), **more).mean()

    def slope(params):
        return (predict(params, 1e-3) - predict(params, -1e-3)) / 2e-3

    gradient, found = (
        approx_fprime(params, slope, 1e-5, centered=True),
        effects(result).loc["disea"],
    )
    assert found.estimate == pytest.approx(slope(params), rel=1e-6)
    variance = gradient @ np.asarray(result.cov_params()) @ gradient
    assert found.std_error == pytest.approx(np.sqrt(variance), rel=1e-4)


def test_a_later_truncation_point():
    model = TruncatedLFNegativeBinomialP.from_formula(COUNT, visits, truncation=1)
    result = quiet(model.fit, fitted("truncated_nb").params.to_numpy(), maxiter=200, disp=0)
    expected = by_differences(result, visits.query("mdvis > 1"), "disea")
    assert effects(result).estimate["disea"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["ols", "gls", "glsar", "mixed", "gee", "rlm", "quantile"])
def test_linear_effects_are_the_coefficients(name):
    frame, result = effects(fitted(name)), fitted(name)
    assert frame.estimate.tolist() == pytest.approx(result.params[frame.index].tolist())
    coefficients = smr.table(result).to_frame().set_index("term")
    assert frame.p_value.tolist() == pytest.approx(coefficients.p_value[frame.index].tolist())


def test_a_smooth_term_has_its_average_slope():
    result = fitted("gam")
    slopes = result.model.smoother.smoothers[0].der_basis @ result.params.to_numpy()[2:]
    assert effects(result).estimate["poverty"] == pytest.approx(slopes.mean(), rel=1e-5)


def test_arrays_missing_rows_and_patsys_matrices():
    d = D.assign(x=D.x.where(D.index % 9 > 0)).set_axis(D.index // 2)
    expected = effects(smf.logit("hit ~ g * x", d.dropna()).fit(disp=0)).estimate.tolist()
    matrices = patsy.dmatrices("hit ~ g * x", d, return_type="dataframe")
    for model in (smf.logit("hit ~ g * x", d), sm.Logit(*matrices)):
        assert effects(model.fit(disp=0)).estimate.tolist() == pytest.approx(expected)
    bare = sm.Logit(D.hit.to_numpy(), sm.add_constant(D[["x", "z"]].to_numpy())).fit(disp=0)
    assert effects(bare).estimate.tolist() == pytest.approx(bare.get_margeff().margeff)


def test_a_frame_that_changed_after_the_fit_is_not_trusted():
    d = D.copy()
    plain, curved = (glm(f, d, F.Binomial()) for f in ("hit ~ x * g", "hit ~ x + I(x ** 2)"))
    before = effects(plain)
    d["x"] *= 2
    pd.testing.assert_frame_equal(effects(plain), before)
    with pytest.raises(smr.DataError, match="changed after fitting"):
        effects(curved)


def test_effects_that_the_data_cannot_give_are_marked():
    empty_cell = ols("y ~ g * hit + x", D.assign(hit=D.hit * (D.g != "c")))
    table = smr.table(empty_cell, marginal_effects=True)
    assert row(table, "hit") == row(table, "c") == ["not identified"] != row(table, "b")
    separated = glm("hit ~ x + g", D.assign(hit=D.hit * (D.g != "c")), F.Binomial())
    table = smr.table(separated, marginal_effects=True)
    assert row(table, "c") == ["not finite‡"] != row(table, "b")
