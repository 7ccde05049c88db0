"""The verbs `effects` and `means`. The values in `r` are from referee/grids.R."""

import pickle
from functools import cache
from itertools import product

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from reading import cells, row, words
from scipy import special, stats
from statsmodels.stats.multitest import multipletests
from zoo import F, fitted, from_r, glm, ols, quiet, simulated, wages

import smreport as smr

D = simulated()
CARS, BIRTHS = from_r("datasets", "mtcars"), from_r("MASS", "birthwt")
LOOMS = from_r("datasets", "warpbreaks").assign(
    tension=lambda d: pd.Categorical(d.tension, ["L", "M", "H"])
)
BREAKS = ols("breaks ~ wool * tension", LOOMS)
LOW = smf.logit("low ~ smoke + C(race) + lwt", BIRTHS).fit(disp=0)
TREATED = wages.assign(treat=1 * (wages.nr % 3 == 0), post=1 * (wages.year > 1983))
CURVE = [-1, 0, 1.5]

FITS = {
    "linear": lambda: ols("y ~ g * x + C(f) * g + np.log(w) + I(x ** 2)", D),
    "logit": lambda: glm("hit ~ g * z + x + C(f)", D, F.Binomial()),
    "weighted": lambda: smf.wls("y ~ g * x + z", D, weights=D.w).fit(),
    "repeated": lambda: glm("hit ~ g * z + x", D, F.Binomial(), freq_weights=D.f),
    "exposure": lambda: glm("count ~ x * hit + g", D, F.Poisson(), exposure=D.w),
    "spline": lambda: glm("hit ~ bs(x, df=4) + g", D, F.Binomial()),
    "mixed": lambda: smf.mixedlm("I(y + school / 4) ~ g * x", D, groups="school").fit(),
    "gee": lambda: smf.gee("hit ~ g * x", "school", D, family=F.Binomial()).fit(),
    "cox": lambda: smf.phreg("y ~ g * z + x", D, status="hit").fit(),
    "multinomial": lambda: smf.mnlogit("f ~ g * x", D).fit(disp=0),
    "pooled": lambda: smr.pool(
        [ols("y ~ g * hit + x", D.assign(x=D.x + np.sin(m * D.z))) for m in range(1, 5)]
    ),
}
BALANCED, DIFFERENCE = {"balanced": True}, {"scale": "difference"}
CALLS = {
    "linear_pairs": (smr.effects, "g", {"by": "f", "pairwise": True, **BALANCED}),
    "linear_means": (smr.means, "g", BALANCED),
    "linear_slopes": (smr.effects, "x", {"by": "g", **BALANCED}),
    "linear_step": (smr.effects, "w", {"step": 0.5}),
    "logit_means": (smr.means, "g", BALANCED),
    "logit_pairs": (smr.effects, "g", {"pairwise": True, **BALANCED}),
    "logit_risks": (smr.means, "g", {}),
    "logit_step": (smr.effects, "x", {"step": 2, **DIFFERENCE}),
    "logit_by": (smr.effects, "g", {"by": "z", **DIFFERENCE}),
    "logit_slopes": (smr.effects, "z", {"by": "g", **DIFFERENCE}),
    "weighted": (smr.means, "g", {}),
    "weighted_balanced": (smr.means, "g", BALANCED),
    "repeated": (smr.effects, "g", DIFFERENCE),
    "exposure": (smr.means, "g", {}),
    "exposure_ratio": (smr.effects, "hit", {"scale": "ratio"}),
    "exposure_balanced": (smr.means, "g", BALANCED),
    "spline": (smr.means, "x", {"at": {"x": CURVE}}),
    "spline_ratios": (smr.effects, "x", {"at": {"x": CURVE}, "reference": 0}),
    "mixed": (smr.effects, "g", {"pairwise": True, "inference": "corrected"}),
    "gee": (smr.effects, "g", DIFFERENCE),
    "cox": (smr.effects, "g", {"at": {"z": [0, 1]}}),
    "multinomial": (smr.means, "g", {}),
    "pooled": (smr.effects, "hit", {"by": "g"}),
}


@cache
def example(name, engine=None):  # the engine keeps each one's fits apart
    return quiet(FITS[name])


def numbers(output, *columns):
    return output.to_frame()[list(columns or ("estimate", "std_error"))].to_numpy()


def near(expected, rel=1e-5):
    return pytest.approx(np.array(expected), rel=rel, nan_ok=True)


@pytest.mark.parametrize("name", CALLS)
def test_estimates_agree_with_r(name, engine, r, request):
    verb, variable, options = CALLS[name]
    result = example(name.partition("_")[0], request.node.callspec.params["engine"])
    frame = verb(result, variable, **options).to_frame()
    expected = np.array(r["grids"][name])
    columns = ["estimate", "std_error", "lower", "upper", "p_value"][: expected.shape[1]]
    columns = [column for column in columns if column in frame]
    # statsmodels' mixed model has errors from the observed information, and lmer the expected.
    tolerance = 5e-3 if name in ("mixed", "pooled") else 2e-4
    assert frame[columns].to_numpy() == near(expected[:, : len(columns)], tolerance)


def test_a_factorial_experiment_agrees_with_emmeans():
    means = smr.means(BREAKS, "tension").to_frame()
    assert list(means) == ["tension", "estimate", "std_error", "df", "lower", "upper"]
    assert means.estimate.tolist() == near([36.38889, 26.38889, 21.66667])
    assert means.std_error.tolist() == near([2.57865] * 3)
    pairs = smr.effects(BREAKS, "tension", pairwise=True).to_frame()
    assert pairs.contrast.tolist() == ["M - L", "H - L", "H - M"]
    assert pairs.p_value.tolist() == near([0.0228554, 0.00055954, 0.404944])
    within = smr.effects(BREAKS, "wool", by="tension")
    first = within.to_frame().iloc[0]
    assert list(first.index[:4]) == ["variable", "contrast", "tension", "estimate"]
    assert [first.estimate, first.std_error, first.p_value] == near([-16.33333, 5.1573, 0.0026768])
    assert within.interaction.loc[0, ["statistic", "df", "df_resid"]].tolist() == near(
        [4.18907, 2, 48]
    )
    assert "F(2, 48) = 4.19" in words(within)


def test_simple_slopes_agree_with_r():
    result = ols("mpg ~ wt * hp", CARS)
    slopes = smr.effects(result, "wt", at={"hp": [100, 200]})
    assert numbers(slopes) == near([[-5.431810, 0.668766], [-2.646995, 0.619165]], 1e-4)
    assert slopes.to_frame().std_error[0] == near(result.t_test("wt + 100 * wt:hp").sd.item())
    assert slopes.interaction.estimate[0] == near(100 * result.params["wt:hp"])
    around = smr.effects(result, "wt", by="hp")
    assert around.to_frame().hp.tolist() == near(CARS.hp.mean() + CARS.hp.std() * np.arange(-1, 2))
    assert around.interaction.loc[0, ["df", "p_value"]].tolist() == near(
        [1, result.pvalues["wt:hp"]]
    )


def test_a_logit_gives_odds_ratios_risk_ratios_and_points():
    assert numbers(smr.effects(LOW, "smoke"), "estimate") == near([[np.exp(LOW.params.smoke)]])
    ratio = smr.effects(LOW, "smoke", scale="ratio")  # these are marginaleffects'
    assert numbers(ratio, "estimate", "lower", "upper") == near([[1.907066, 1.243989, 2.92358]])
    difference = smr.effects(LOW, "smoke", scale="difference")
    assert numbers(difference) == near([[0.211701, 0.072521]])
    assert row(difference, "smoke")[:4] == ["1 − 0", "30/74 vs 29/115", "21.2", "7.3"]


def test_a_ratio_per_unit_under_a_log_link_is_the_coefficients():
    result = glm("count ~ x + g", D, F.Poisson())
    ratios = smr.effects(result, "x", scale="ratio", by="g")
    expected = np.exp([result.params.x, *result.conf_int().loc["x"]])
    assert numbers(ratios, "estimate", "lower", "upper") == near([expected] * 3)
    assert smr.effects(result, "g", scale="ratio", by="x").interaction.p_value.isna().all()


def test_a_logged_response_is_printed_as_a_percentage():
    result = ols("np.log10(y) ~ hit", D)
    effect = smr.effects(result, "hit")
    assert numbers(effect, "estimate") == near([[result.params.hit]])
    assert row(effect, "hit")[1] == f"{100 * (10**result.params.hit - 1):.1f}"


def test_events_are_counted_in_each_subgroup_with_their_frequencies():
    shown = cells(smr.effects(example("repeated"), "x", by="g"))
    for line, (_, group) in zip(shown[1:], D.groupby("g"), strict=True):
        assert line[3] == f"{group.f @ group.hit}/{group.f.sum()}"


def test_a_number_is_described_by_its_observations_and_not_its_rows():
    copies = D.z.repeat(D.f)
    held = smr.effects(example("repeated"), "x", by="z").to_frame().z
    assert held.tolist() == near(copies.mean() + copies.std() * np.arange(-1, 2))


def test_p_values_are_adjusted_as_one_family():
    plain = smr.effects(BREAKS, "wool", by="tension").to_frame().p_value
    holm = smr.effects(BREAKS, "wool", by="tension", p_adjust="holm")
    assert holm.to_frame().p_value.tolist() == near(multipletests(plain, method="holm")[1])
    assert "Holm method, for 3 tests" in words(holm)
    result = ols("y ~ g", D)
    pairs = smr.effects(result, "g", pairwise=True, p_adjust="none").to_frame()
    assert pairs.p_value[:2].tolist() == near(result.pvalues[1:])


def test_each_moderator_is_tested_at_every_value_of_the_others():
    result = ols("y ~ x * g + x * hit", D)
    tests = smr.effects(result, "x", by=["g", "hit"]).interaction
    expected = result.wald_test_terms(scalar=True).table.loc[["x:g", "x:hit"], "pvalue"]
    assert tests.p_value.tolist() == near(expected.astype(float))
    assert tests.df.tolist() == [2, 1]
    along_x = smr.effects(result, "g", by="x").interaction  # its third value adds nothing
    assert along_x.loc[0, ["df", "p_value"]].tolist() == near([2, expected["x:g"]])


def test_a_model_with_no_interaction_has_no_test_of_one():
    effect = smr.effects(LOW, "smoke", by="race")
    assert effect.interaction.p_value.isna().all() and "no term for smoke × race" in words(effect)


@pytest.mark.parametrize("variable", ["g", "z"])
def test_rounding_error_is_not_tested_as_an_interaction(variable):
    result = glm("count ~ (g + z) * x", D, F.Poisson())
    tests = smr.effects(result, variable, by="x", scale="ratio", balanced=True).interaction
    expected = result.wald_test_terms(scalar=True).table.loc[f"{variable}:x"]
    assert tests.loc[0, ["df", "p_value"]].tolist() == near(
        [expected.df_constraint, expected.pvalue]
    )


@pytest.mark.parametrize(("variable", "by"), [("disea", "idp"), ("idp", "disea")])
def test_a_ratio_that_two_equations_keep_constant_has_no_test(variable, by):
    tests = smr.effects(fitted("zinb"), variable, by=by, scale="ratio").interaction
    assert tests.p_value.isna().all()


def test_the_test_of_interaction_does_not_depend_on_a_variables_origin():
    formula = "y ~ g * (year + I(year ** 2))"
    centred = ols(formula, D.assign(year=D.school))
    _, expected, df = centred.compare_f_test(ols("y ~ g + school + I(school ** 2)", D))
    tests = smr.effects(ols(formula, D.assign(year=2000 + D.school)), "g", by="year").interaction
    assert tests.loc[0, ["df", "p_value"]].tolist() == near([df, expected], 1e-2)


def test_few_clusters_get_the_corrected_test():
    chicks = from_r("datasets", "ChickWeight")
    options = {"cov_type": "cluster", "cov_kwds": {"groups": chicks.Chick}}
    result = ols("weight ~ Time + C(Diet)", chicks, **options)
    corrected = smr.effects(result, "Diet", inference="corrected")
    table = smr.table(result, keep="Diet", inference="corrected")
    assert numbers(corrected, "df", "p_value") == near(numbers(table, "df", "p_value"))
    assert "¶ Tests and intervals allow for few" in words(corrected)
    own = smr.effects(result, "Diet", inference="fit")
    assert own.to_frame().p_value.tolist() == near(result.pvalues[1:4])


def test_levels_with_no_rows_are_left_out(engine):
    padded = D.assign(g=pd.Categorical(D.g, ["none", "a", "b", "c", "unused"]))
    for verb, variable in product((smr.effects, smr.means), "gx"):
        expected = numbers(verb(ols("y ~ g * x", D), variable, balanced=True))
        assert numbers(verb(ols("y ~ g * x", padded), variable, balanced=True)) == near(expected)


def test_an_empty_cell_is_not_identified_though_a_library_drops_another_column():
    holed = D[(D.g != "a") | (D.hit == 1)]
    with_dummies = smr.effects(ols("y ~ g * hit + C(school)", holed), "hit", by="g")
    assert np.isnan(numbers(with_dummies, "estimate")).ravel().tolist() == [True, False, False]
    assert "not identified" in words(with_dummies)
    absorbed = smr.effects(
        quiet(pf.feols, "y ~ g * hit | school", holed, vcov="iid"), "hit", by="g"
    )
    assert numbers(absorbed) == near(numbers(with_dummies))


@pytest.mark.parametrize("terms", ["treat * post", "treat:post"])
def test_a_difference_in_differences_under_absorbed_effects(terms):
    panel = TREATED.set_index(["nr", "year"])
    formula = f"lwage ~ {terms} + EntityEffects + TimeEffects"
    for result in [
        quiet(pf.feols, f"lwage ~ {terms} | nr + year", TREATED, vcov="iid"),
        quiet(lm.PanelOLS.from_formula(formula, panel, drop_absorbed=True).fit),
    ]:
        table = smr.table(result).to_frame().set_index("term")
        tested = smr.effects(result, "treat", by="post").interaction.iloc[0]
        columns = ["estimate", "std_error", "p_value"]
        assert tested[columns].tolist() == near(table.loc["treat:post", columns].tolist())
        assert smr.effects(result, "treat").to_frame().estimate.isna().all()


def test_an_event_study_is_relative_to_its_reference_year():
    result = pf.feols("lwage ~ i(year, treat, ref=1983) | nr + year", TREATED, vcov="iid")
    frame = smr.effects(result, "treat", by="year").to_frame()
    assert frame.year.tolist() == list(range(1980, 1988))
    assert frame.estimate.tolist() == near(np.insert(result.coef().to_numpy(), 3, 0))


@pytest.mark.parametrize("options", [{}, {"at": {"x": [-1, 1]}}, {"step": 1}, {"balanced": True}])
def test_a_fit_that_keeps_only_its_columns_agrees_with_statsmodels(options):
    formula = "y ~ 1 + g * x + I(x ** 2 / 10) + hit * x"
    expected = numbers(smr.effects(ols(formula, D), ["x"], **options))
    for result in [
        pf.feols(formula, D, vcov="iid"),
        lm.IV2SLS.from_formula(formula, D).fit(cov_type="unadjusted", debiased=True),
    ]:
        assert numbers(smr.effects(result, "x", **options)) == near(expected)


def test_a_fit_with_no_rows_asks_for_the_values_that_it_needs():
    result = pf.feols("y ~ x * z", D, vcov="iid", lean=True)
    with pytest.raises(smr.OptionError, match=r"depends on z, .* Pass at="):
        smr.effects(result, "x")
    expected = numbers(smr.effects(ols("y ~ x * z", D), "x", at={"z": 1}))
    assert numbers(smr.effects(result, "x", at={"z": 1})) == near(expected)


def test_pooled_effects_are_averaged_over_every_imputed_set():
    sets = [D.assign(z=D.z + shift) for shift in (0, 1, 2)]
    fits = [ols("y ~ x * z", data) for data in sets]
    pooled = sum(result.params for result in fits) / 3
    expected = pooled.x + pooled["x:z"] * (D.z.mean() + 1)
    effect = smr.effects(smr.pool(fits), "x")
    assert numbers(effect, "estimate") == near([[expected]]) and "linear pred" not in words(effect)


def test_rows_with_missing_values_are_not_averaged_over(engine):
    gappy = D.assign(z=D.z.mask(D.index % 5 == 0)).set_index(D.index[::-1])
    formula = "hit ~ I(x * z) + np.log(w) * g"
    for variable in ("x", "w", "g"):
        expected = smr.means(glm(formula, gappy.dropna(), F.Binomial()), variable)
        actual = smr.means(glm(formula, gappy, F.Binomial()), variable)
        assert numbers(actual) == near(numbers(expected))


@pytest.mark.parametrize("terms", ["x + I(x ** 2) + z", "x * g + z", "x * z"])
def test_a_curve_on_many_rows_agrees_with_plain_predictions(terms):
    data = simulated(40_000)
    result = smf.logit(f"hit ~ {terms}", data).fit(disp=0)
    curve = smr.means(result, at={"x": np.linspace(-2, 2, 9)}).to_frame().iloc[[0, 5]]
    for point in curve.itertuples():
        assert point.estimate == near(result.predict(data.assign(x=point.x)).mean(), 1e-9)
        assert [[point.std_error]] == near(
            numbers(smr.means(result, at={"x": point.x}), "std_error"), 1e-8
        )


def test_a_curve_on_many_rows_keeps_each_rows_exposure():
    data = simulated(40_000)
    result = smf.poisson("count ~ x * g", data, exposure=data.w).fit(disp=0)
    first = smr.means(result, at={"x": np.linspace(-2, 2, 9)}).to_frame().estimate[0]
    assert first == near(result.predict(data.assign(x=-2), exposure=data.w).mean(), 1e-9)


def test_a_categorys_probability_has_an_interval_from_its_logit():
    share = np.mean(D.f == 1)
    margin = stats.norm.ppf(0.975) / np.sqrt(len(D) * share * (1 - share))
    expected = special.expit(special.logit(share) + np.array([-margin, margin]))
    result = smf.mnlogit("f ~ 1", D).fit(disp=0)
    assert numbers(smr.means(result), "lower", "upper")[0] == near(expected)


def test_a_variable_that_varies_within_fixed_effects_is_not_absorbed():
    result = pf.feols("y ~ x + x:z | school", D, vcov="iid")
    expected = result.coef()["x:z"] * D.x.mean()
    assert numbers(smr.effects(result, "z"), "estimate") == near([[expected]])


def test_rows_of_high_leverage_are_allowed_for_however_large_the_grid():
    result = ols("y ~ rare", D.assign(rare=D.x * (D.index < 4)), cov_type="HC1")
    along = smr.means(result, at={"rare": [0.2, 0.4, 0.6]})
    alone = smr.means(result, at={"rare": 0.6})
    assert numbers(along, "df")[-1] == near(numbers(alone, "df")[0]) and "HC2" in words(along)


def test_a_variable_in_single_precision_moves_all_its_terms(engine):
    result = ols("y ~ x + I(x ** 2)", D.astype({"x": "float32"}))
    frame = smr.means(result, "x").to_frame()
    assert frame.estimate.tolist() == near(result.predict(frame))


def test_a_lag_stays_as_it_was_and_the_table_says_so():
    result = ols("y ~ x + x.shift(1)", D)
    effect = smr.effects(result, "x")
    assert numbers(effect, "estimate") == near([[result.params.x]])
    assert "x.shift(1) does not change with x" in words(effect)
    with pytest.raises(smr.OptionError, match=r"Name 'x.shift\(1\)' in its place"):
        smr.effects(ols("y ~ x.shift(1)", D), "x")


def test_a_curve_has_round_values_within_the_data():
    assert smr.means(ols("mpg ~ hp", CARS), "hp").to_frame().hp.tolist() == list(range(60, 340, 20))


def test_a_large_grid_has_the_errors_of_statsmodels_predictions():
    result = ols("y ~ x + z", D)
    frame = smr.means(result, at={"x": np.linspace(-1, 1, 40), "z": np.linspace(-1, 1, 30)})
    expected = result.get_prediction(frame.to_frame()).se_mean
    assert frame.to_frame().std_error.to_numpy() == near(expected)


def test_a_value_outside_the_data_is_noted():
    result = ols("mpg ~ wt * hp", CARS)
    for verb in (smr.effects, smr.means):
        beyond = verb(result, "wt", at={"hp": [100, 400]}, auto_notes=False)
        assert "hp = 400 extrapolate outside the data, which run from 52 to 335" in words(beyond)
        assert "extrapolate" not in words(verb(result, "wt", at={"hp": [52, 335]}))


def test_separation_leaves_only_its_own_contrast_without_an_estimate():
    result = quiet(smf.logit("hit ~ g + x", D.assign(hit=D.hit * (D.g != "c"))).fit, disp=0)
    effect = smr.effects(result, "g")
    assert numbers(effect, "estimate") == near([[np.exp(result.params["g[T.b]"])], [np.nan]])
    assert "not finite" in words(effect)


@pytest.mark.parametrize("verb", [smr.effects, smr.means])
def test_the_output_is_labelled_saved_combined_and_pickled(verb, tmp_path):
    output = verb(
        BREAKS,
        "wool",
        by="tension",
        labels={"wool": "Yarn <type>"},
        levels={"tension": {"L": "Low"}},
        style="apa",
    )
    assert "Yarn <type>" in words(output) and "Low" in repr(output)
    for suffix in ("html", "md", "tex", "typ", "pdf", "docx", "xlsx", "csv", "txt"):
        assert output.save(tmp_path / f"table.{suffix}").stat().st_size
    assert "Table 2" in smr.combine([smr.table(BREAKS), output]).to_markdown()
    assert pickle.loads(pickle.dumps(output)).to_frame().equals(output.to_frame())


@pytest.mark.parametrize(
    ("variable", "options", "message"),
    [
        ("hitt", {}, "Did you mean 'hit'"),
        ("x", {"by": "gg"}, "Did you mean 'g'"),
        ("x", {"at": {"g": "bb"}}, "Unknown level of g 'bb'. Did you mean 'b'"),
        ("g", {"at": {"x": "high"}}, "x is numeric"),
        ("g", {"at": {"x": []}}, "a dict from variables"),
        ("g", {"at": {"x": range(101), "w": range(1, 51)}}, "grid of 10,100 cells"),
        ("x", {"at": {"x": range(200)}, "pairwise": True}, "grid of 19,900 cells"),
        ("g", {"by": "g"}, "within its own levels"),
        ("g", {"at": {"g": "a"}}, "nothing to compare"),
        ("g", {"step": 2}, "step= does not apply to g"),
        ("x", {"step": 0}, "other than zero"),
        ("x", {"step": {"w": 1}}, "the effects are of x"),
        ("g", {"p_adjust": "tukey"}, "Add pairwise=True"),
        ("g", {"pairwise": True, "reference": "b"}, "has no reference"),
        ("w", {"at": {"w": -1}}, r"np.log\(w\) cannot be computed at w = -1"),
    ],
)
def test_bad_input_is_refused(variable, options, message):
    with pytest.raises(smr.SmreportError, match=message):
        smr.effects(ols("y ~ g * x + hit + np.log(w)", D), variable, **options)


def test_what_a_model_cannot_give_is_refused():
    with pytest.raises(smr.UnsupportedModelError, match="Leave out scale="):
        smr.effects(fitted("cox"), scale="difference")
    with pytest.raises(smr.UnsupportedModelError, match="only relative risks"):
        smr.means(fitted("cox"), "sex")
    with pytest.raises(smr.OptionError, match="needs positive means"):
        smr.effects(ols("x ~ hit", D), scale="ratio")
    with pytest.raises(smr.DataError, match="depends on the whole sample"):
        smr.means(ols("y ~ x + pd.cut(x, 3, labels=False)", D), "x")
