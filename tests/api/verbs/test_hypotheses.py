"""The verb `hypotheses`."""

import pickle

import linearmodels as lm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import row, stubs, words
from zoo import fitted, from_r, ols, quiet, simulated

import smreport as smr

CARS = from_r("datasets", "mtcars")
CHICKS = from_r("datasets", "ChickWeight")
ADDITIVE = ols("mpg ~ wt + hp + qsec", CARS)


def only(result, hypothesis, **options):
    (tested,) = smr.hypotheses(result, hypothesis, **options).to_frame().itertuples()
    return tested


def test_a_linear_combination_is_cars():
    tested = only(ADDITIVE, "wt + 100 * hp = 0")
    assert [tested.estimate, tested.std_error] == pytest.approx([-6.141024, 1.036887])


def test_the_estimate_is_the_left_side_less_the_right():
    tested = only(ADDITIVE, "wt - 1 = 100 * hp + 2", level=0.9)
    expected = ADDITIVE.t_test("wt - 100 * hp = 3")
    assert tested.p_value == pytest.approx(expected.pvalue)
    assert [tested.lower, tested.upper] == pytest.approx(expected.conf_int(0.1)[0] - 3)


@pytest.mark.parametrize(
    "hypothesis",
    [
        ["hp = 0", "qsec = 0"],
        "hp = qsec = 0",
        "hp, qsec",
        ["hp = 0", "qsec = 0", "hp = qsec"],
        ["hp == 0", lambda b: 1e9 * b["qsec"]],
    ],
)
def test_a_joint_test_is_cars(hypothesis):
    tested = only(ADDITIVE, hypothesis)
    assert (tested.statistic, tested.df, tested.df_resid) == pytest.approx((6.94229, 2, 28))
    assert np.isnan(tested.estimate)


@pytest.mark.parametrize("unit", [1, 1e4])
def test_a_turning_point_has_cars_delta_method_error(unit, engine):
    result = ols("mpg ~ hp + I(hp**2)", CARS.assign(hp=CARS.hp * unit))
    tested = only(result, lambda b: -b["hp"] / (2 * b["I(hp**2)"]) / unit)
    assert [tested.estimate, tested.std_error] == pytest.approx([253.446, 21.246], abs=1e-3)


def test_few_clusters_get_clubsandwichs_test():
    result = ols(
        "weight ~ Time + C(Diet)", CHICKS, cov_type="cluster", cov_kwds={"groups": CHICKS.Chick}
    )
    diets = [f"C(Diet)[T.{diet}]" for diet in (2, 3, 4)]
    tested = only(result, diets)
    assert (tested.statistic, tested.df_resid) == pytest.approx((7.11547, 23.9299), rel=1e-5)
    assert tested.corrected and "CR2" in words(smr.hypotheses(result, diets))
    as_fitted = result.f_test(", ".join(diets))
    assert only(result, diets, inference="fit").p_value == pytest.approx(as_fitted.pvalue)


@pytest.mark.parametrize(
    ("typed", "position"),
    [
        ("C(g)[T.b]", 1),
        ("I(x ** 2)", 3),
        ("I( x**2 )", 3),
        ('Q("a-b")', 4),
        ("Q('a-b')", 4),
        ("C(g)[T.c]:z", 7),
        ("z:C(g)[T.c]", 7),
    ],
)
def test_names_work_as_they_are_typed(typed, position):
    data = simulated().assign(**{"a-b": lambda d: d.w})
    result = ols("y ~ C(g) + I(x**2) + Q('a-b') + z + C(g):z", data)
    assert only(result, f"-2*{typed}=1").estimate == pytest.approx(
        -2 * result.params.iloc[position] - 1
    )


def test_a_name_with_an_operator_is_not_taken_for_arithmetic():
    block = smr.Coefficients(["a", "b", "a-b", "1"], [1, 2, 4, 8], np.ones(4), covariance=np.eye(4))

    class Mine:
        pass

    smr.register(Mine)(lambda _: smr.Fit(estimator="M", response="y", coefficients=lambda: [block]))
    typed = {text: text for text in ("a - b", "a-b", "a - 1", "a - `1`")}
    assert smr.hypotheses(Mine(), typed).to_frame().estimate.tolist() == [-1, 4, 0, -7]


def test_a_title_tells_equations_apart():
    result = fitted("zip")
    difference = only(result, "disea = Zero inflation: disea").estimate
    assert difference == pytest.approx(result.params["disea"] - result.params["inflate_disea"])
    with pytest.raises(smr.OptionError, match="'1 against 0: educ'"):
        smr.hypotheses(fitted("multinomial"), "educ = 0")


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("wtt = 0", "Did you mean 'wt'"),
        ("wt2 = 0", "Unknown coefficient 'wt2'"),
        (lambda b: b["qsek"], "Did you mean 'qsec'"),
        ("print(1)", "Unknown coefficient"),
        ("wt * hp = 0", "pass a function"),
        ("wt =", "cannot be read"),
        ("wt > 0", "two-sided"),
        ("wt / 0", "divides by zero"),
        ("", "no coefficient"),
        (["wt = 0", "wt = 1"], "contradict"),
        (lambda b: b["wt"] == 0, "Return one number"),
        (lambda b: np.log(b["wt"]), "is nan"),
        (lambda b: 1, "uses no coefficient"),
        ([], "Pass an equation"),
        (np.eye(4), "Pass an equation"),
    ],
)
def test_a_bad_hypothesis_is_refused_with_its_cause(hypothesis, message):
    with pytest.raises(smr.OptionError, match=message):
        smr.hypotheses(ADDITIVE, hypothesis)


def test_what_the_data_do_not_identify_is_said():
    data = simulated().assign(twice=lambda d: 2 * d.x)
    result, plain = ols("y ~ x + twice + z", data), ols("y ~ x + z", data)
    output = smr.hypotheses(result, {"One": "x", "Sum": "x + 2 * twice", "Both": ["x", "z"]})
    frame = output.to_frame()
    assert frame.p_value.tolist() == pytest.approx([np.nan, *plain.pvalues[1:]], nan_ok=True)
    assert "collinear columns: One." in words(output) and "fewer df: Both." in words(output)


def test_an_empty_reference_level_is_read_as_in_the_table():
    data = simulated().assign(g=lambda d: pd.Categorical(d.g, list("oabc")))
    result, plain = ols("y ~ g", data), ols("y ~ g", simulated())
    assert only(result, "g[T.b]").p_value == pytest.approx(plain.pvalues["g[T.b]"])
    assert only(result, "g[T.a] = g[T.b] = g[T.c]").p_value == pytest.approx(plain.f_pvalue)


def test_a_separated_coefficient_has_no_test():
    data = simulated().assign(hit=lambda d: d.hit * (d.g != "c"))
    result = quiet(smf.logit("hit ~ g + x", data).fit, disp=0, maxiter=100, method="bfgs")
    assert np.isnan(only(result, "g[T.c] = g[T.b]").p_value)


def test_weak_instruments_test_only_a_linear_hypothesis():
    data = simulated().assign(d=lambda d: 0.1 * d.z + d.x)
    result = lm.IV2SLS.from_formula("y ~ 1 + [d ~ z]", data).fit(cov_type="unadjusted")
    reduced = ols("I(y - 2 * d) ~ z", data)  # Anderson and Rubin's test, by its definition
    assert only(result, "d = 2").p_value == pytest.approx(reduced.pvalues["z"], rel=0.02)
    assert np.isnan(only(result, lambda b: np.exp(b["d"])).p_value)


def test_named_hypotheses_are_adjusted_together():
    frame = smr.hypotheses(ADDITIVE, {"a": "wt", "b": "hp"}, p_adjust="bonferroni").to_frame()
    assert frame.p_value.tolist() == pytest.approx(2 * ADDITIVE.pvalues[["wt", "hp"]])
    with pytest.raises(smr.OptionError, match="dict"):
        smr.hypotheses(ADDITIVE, ["wt", "hp"], p_adjust="holm")


def test_a_combination_can_be_an_odds_ratio():
    result = fitted("logit")
    tested = only(result, "2 * educ", exponentiate=True)
    assert [tested.lower, tested.upper] == pytest.approx(np.exp(2 * result.conf_int().loc["educ"]))
    with pytest.raises(smr.UnsupportedModelError, match="logs"):
        smr.hypotheses(ADDITIVE, "wt", exponentiate=True)


def test_the_table_has_labels_and_both_df():
    single = smr.hypotheses(ADDITIVE, "-wt+100*hp", labels={"wt": "Weight"})
    assert stubs(single)[1] == "−Weight + 100 × hp = 0"
    joint = smr.hypotheses(ADDITIVE, {"Speed": ["hp", "qsec"]}, style="apa")
    assert row(joint, "Speed") == ["F(2, 28)", "6.94", ".004"]
    assert "Speed: hp = 0, qsec = 0." in words(joint)


@pytest.mark.parametrize(
    "suffix", ["html", "md", "tex", "typ", "pdf", "docx", "xlsx", "csv", "txt"]
)
def test_tests_and_pooled_fits_save_in_every_format(suffix, tmp_path):
    outputs = [
        smr.hypotheses(ADDITIVE, {"<a & b>": "wt = hp", "Ratio": lambda b: b["wt"] / b["hp"]}),
        smr.anova(ADDITIVE, style="apa"),
        smr.pool([ADDITIVE, ADDITIVE]),
    ]
    restored = pickle.loads(pickle.dumps(outputs))
    assert all(a.to_frame().equals(b.to_frame()) for a, b in zip(outputs, restored, strict=True))
    assert smr.combine(restored).save(tmp_path / f"tests.{suffix}").stat().st_size


def test_a_standardised_effects_interval_allows_for_its_estimated_variance():
    def standardised(b):
        return b["x"] / np.sqrt(b["Var(Intercept)"])

    tested = only(fitted("mixed"), standardised, inference="corrected")
    assert tested.upper - tested.estimate >= 1.9599 * tested.std_error
