"""Corrected tests. R's values are from clubSandwich 0.5.8, lmerTest and glm, under R 4.5."""

from dataclasses import replace

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import linalg, stats
from zoo import F, fitted, from_r, glm, ols, quiet, simulated

import smreport as smr
from smreport.adapters import read
from smreport.estimates.estimates import coefficients
from smreport.estimates.inference import wald_test
from smreport.estimates.instruments import AndersonRubin

FATALITIES = (
    from_r("AER", "Fatalities")
    .astype({"state": "str"})
    .assign(rate=lambda d: 1e4 * d.fatal / d["pop"], log_income=lambda d: np.log(d.income))
)
CHICKS = from_r("datasets", "ChickWeight")


def by(groups):
    return {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(groups)[0]}}


def row(result, term, **options):
    return smr.table(result, **options).to_frame().set_index("term").loc[term]


def nested(reduced, full, **options):
    return smr.compare([reduced, full], **options).tests.iloc[0]


def fatalities(library, terms):
    if library == "statsmodels":
        return ols(f"rate ~ {terms} + C(state) + C(year)", FATALITIES, **by(FATALITIES.state))
    if library == "pyfixest":
        return quiet(pf.feols, f"rate ~ {terms} | state + year", FATALITIES, vcov={"CRV1": "state"})
    model = lm.PanelOLS.from_formula(
        f"rate ~ {terms} + EntityEffects + TimeEffects", FATALITIES.set_index(["state", "year"])
    )
    return model.fit(cov_type="clustered", cluster_entity=True)


@pytest.mark.parametrize("library", ["statsmodels", "pyfixest", "linearmodels"])
def test_two_way_fixed_effects_match_clubsandwich(library):
    small = fatalities(library, "beertax")
    beer = row(small, "beertax")
    assert beer.corrected
    assert [beer.estimate / beer.statistic, beer.df, beer.p_value] == pytest.approx(
        [0.375102, 7.40479, 0.129399], rel=1e-5
    )
    large = fatalities(library, "beertax + unemp + log_income")
    test = nested(small, large, inference="corrected")
    assert [test.statistic, test.df, test.df_resid] == pytest.approx([28.1022, 2, 19.4534], 1e-5)


def test_a_factor_has_htz_in_every_verb():
    small, large = (ols(f"weight ~ Time{x}", CHICKS, **by(CHICKS.Chick)) for x in ("", "+C(Diet)"))
    test = nested(small, large)
    assert [test.statistic, test.df_resid, test.p_value] == pytest.approx(
        [7.11547, 23.9299, 0.00139846], rel=1e-5
    )
    assert row(large, "C(Diet)[T.2]", joint=True).joint_p == pytest.approx(test.p_value)
    assert "CR2" in words(smr.compare([small, large])) and test.corrected


def test_estimates_and_errors_stay_the_fits_own_and_its_tests_can_be_had():
    result = fatalities("statsmodels", "beertax")
    assert row(result, "beertax").std_error == pytest.approx(result.bse["beertax"])
    as_fitted = row(result, "beertax", inference="fit")
    assert as_fitted.p_value == pytest.approx(result.pvalues["beertax"])
    assert not as_fitted.corrected
    assert "¶" not in words(smr.table(result, inference="fit"))


def test_a_sound_fit_prints_what_summary_does():
    data = simulated(3000).assign(school=lambda d: d.index % 60)
    for result in (ols("y ~ x + g", data, **by(data.school)), ols("y ~ x", data, cov_type="HC1")):
        frame = smr.table(result).to_frame().set_index("term")
        assert frame.p_value[result.params.index].tolist() == pytest.approx(result.pvalues.tolist())
        assert not frame.corrected.any()


def textbook_cr2(matrix, residuals, groups, place):
    """Bell and McCaffrey's error and df, from n × n matrices as their paper writes them."""
    bread = np.linalg.inv(matrix.T @ matrix)
    annihilator = np.eye(len(matrix)) - matrix @ bread @ matrix.T
    scores, columns = [], []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        root = linalg.fractional_matrix_power(annihilator[np.ix_(rows, rows)], -0.5).real
        weights = root @ matrix[rows] @ bread[place]
        scores.append(weights @ residuals[rows])
        columns.append(annihilator[:, rows] @ weights)
    eigenvalues = np.linalg.eigvalsh(np.array(columns) @ np.array(columns).T)
    return np.linalg.norm(scores), eigenvalues.sum() ** 2 / (eigenvalues**2).sum()


DATA = simulated(120, seed=3).assign(school=lambda d: np.minimum(d.school, d.index % 14))


def assert_textbook(result, whitened, residuals, groups):
    slope = row(result, "x", inference="corrected")
    expected = textbook_cr2(np.asarray(whitened), np.asarray(residuals), np.asarray(groups), 1)
    assert [slope.estimate / slope.statistic, slope.df] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("is_clustered", [True, False])
def test_weighted_least_squares_has_the_textbook_correction(is_clustered):
    options = by(DATA.school) if is_clustered else {"cov_type": "HC1"}
    result = smf.wls("y ~ x + z + w", DATA, weights=DATA.w).fit(**options)
    groups = DATA.school if is_clustered else DATA.index
    assert_textbook(result, result.model.wexog, result.wresid, groups)


def test_a_logit_is_corrected_as_its_last_weighted_regression_is():
    result = smf.logit("hit ~ x + z", DATA).fit(disp=0, **by(DATA.school))
    root = np.sqrt(result.predict() * (1 - result.predict()))
    assert_textbook(result, result.model.exog * root[:, None], result.resid_pearson, DATA.school)


def test_a_gee_is_corrected_under_its_working_correlation():
    data = DATA.assign(y=DATA.y + np.sin(DATA.school))
    result = smf.gee("y ~ x + z", "school", data, cov_struct=sm.cov_struct.Exchangeable()).fit()
    rho = result.cov_struct.dep_params
    same = np.equal.outer(data.school.values, data.school.values)
    root = linalg.fractional_matrix_power(rho * same + (1 - rho) * np.eye(120), -0.5).real
    assert_textbook(result, root @ result.model.exog, root @ result.resid, data.school)


def test_frequency_weights_are_corrected_as_repeated_rows_are():
    few = DATA.head(25)
    weighted = glm("count ~ x", few, F.Poisson(), {"cov_type": "HC0"}, freq_weights=few.f)
    repeated = glm("count ~ x", few.loc[few.index.repeat(few.f)], F.Poisson(), {"cov_type": "HC0"})
    first, second = (row(fit, "x", inference="corrected") for fit in (weighted, repeated))
    assert [first.df, first.p_value] == pytest.approx([second.df, second.p_value], rel=1e-4)


@pytest.mark.parametrize("effects", ["+ C(state) + C(year)", "| state + year"])
def test_one_treated_state_has_no_test(effects):
    data = FATALITIES.assign(law=lambda d: 1 * ((d.state == "ca") & (d.year > 1984)))
    if "|" in effects:
        result = quiet(pf.feols, f"rate ~ law + unemp {effects}", data, vcov={"CRV1": "state"})
    else:
        result = ols(f"rate ~ law + unemp {effects}", data, **by(data.state))
    law = row(result, "law")
    assert law[["p_value", "lower", "upper"]].isna().all() and law.std_error > 0
    assert row(result, "unemp").p_value > 0
    assert "rests on a single cluster" in words(smr.table(result, keep="law"))
    assert "rests on a single cluster" in words(
        smr.report(result, sections=["reading"], focus="law")
    )


@pytest.mark.parametrize("reml", [True, False])
def test_a_mixed_model_with_eight_groups_matches_lmertest(reml):
    data = from_r("nlme", "Orthodont").query("Subject.str[1:] <= '04'")
    result = quiet(smf.mixedlm("distance ~ age + Sex", data, groups="Subject").fit, reml=reml)
    sex = row(result, "Sex[T.Male]")
    assert [sex.estimate / sex.statistic, sex.df, sex.p_value] == pytest.approx(
        [1.25416, 6, 0.122965], rel=1e-3
    )
    if not reml:
        small = quiet(smf.mixedlm("distance ~ age", data, groups="Subject").fit, reml=False)
        assert nested(small, result).p_value == pytest.approx(sex.p_value)


def test_overdispersed_counts_match_quasipoisson():
    result = glm("Days ~ Eth + Sex", from_r("MASS", "quine"), F.Poisson())
    sex = row(result, "Sex[T.M]")
    assert [sex.estimate / sex.statistic, sex.p_value] == pytest.approx([0.15693, 0.286678], 1e-4)
    assert sex.std_error == pytest.approx(result.bse["Sex[T.M]"])


def test_imputations_have_barnard_and_rubins_df():
    result = fitted("mice")
    missing = result.frac_miss_info[2]
    large_sample = (5 - 1) / missing**2
    observed = (48 + 1) / (48 + 3) * 48 * (1 - missing)  # van Buuren (2018), equation 2.31
    expected = large_sample * observed / (large_sample + observed)
    assert row(result, "single").df == pytest.approx(expected)


def instrumented(strength, **options):
    rng = np.random.default_rng(5)
    z, v, u = rng.normal(size=(3, 300))
    data = pd.DataFrame({"z": z, "d": strength * z + v}).assign(y=lambda d: d.d + v + u / 2)
    return data, lm.IV2SLS.from_formula("y ~ 1 + [d ~ z]", data).fit(**options)


@pytest.mark.parametrize("errors", ["unadjusted", "robust"])
def test_weak_instruments_have_anderson_and_rubins_test(errors):
    data, result = instrumented(0.13, cov_type=errors)
    assert 4 < smr.evaluate(result)["first_stage_f"] < 10

    def p_value(beta):
        kind = "HC1" if errors == "robust" else "nonrobust"
        return ols(f"I(y - {beta} * d) ~ z", data, cov_type=kind, use_t=True).pvalues["z"]

    effect = row(result, "d")
    assert effect.p_value == pytest.approx(p_value(0))
    assert [p_value(effect.lower), p_value(effect.upper)] == pytest.approx([0.05, 0.05])


def test_irrelevant_instruments_give_an_unbounded_interval_and_strong_ones_need_nothing():
    _, irrelevant = instrumented(0)
    assert row(irrelevant, "d")[["lower", "upper"]].tolist() == [-np.inf, np.inf]
    assert "unbounded" in words(smr.report(irrelevant, sections=["reading"]))
    assert not row(instrumented(1)[1], "d").corrected


def test_a_searched_model_has_no_tests_until_it_is_refitted():
    search = smr.select(ols("y ~ x + z + w", simulated()))
    assert "left out where the terms were chosen" in words(smr.report(search))
    assert smr.table(search.refit()).to_frame().p_value.notna().all()


def test_two_way_clusters_keep_their_own_test_unless_they_are_too_few():
    data = simulated(2500).assign(a=lambda d: d.index % 50, b=lambda d: d.index // 50)
    many = ols("y ~ w", data, cov_type="cluster", cov_kwds={"groups": data[["a", "b"]]})
    assert row(many, "w").p_value == pytest.approx(many.pvalues["w"])
    few = ols("y ~ w", data, cov_type="cluster", cov_kwds={"groups": data[["a", "b"]] % [50, 3]})
    assert np.isnan(row(few, "w").p_value)


def test_hac_errors_keep_their_own_test_unless_the_series_outlasts_them():
    noise = simulated(200)
    options = {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}}
    sound = ols("y ~ w", noise, **options)
    assert row(sound, "w").p_value == pytest.approx(sound.pvalues["w"])
    assert np.isnan(row(ols("x ~ z", noise[["x", "z"]].cumsum(), **options), "z").p_value)


def test_one_restriction_has_one_corrected_test_however_it_is_asked_for():
    slope = coefficients(read(fatalities("pyfixest", "beertax")))[0]
    test = wald_test(slope.combined(np.array([[-3.0]])))
    assert test.p_value == pytest.approx(2 * stats.t.sf(0.63998 / 0.375102, 7.40479), rel=1e-4)


def test_a_corrected_test_keeps_a_noise_model_from_being_best():
    data = from_r("nlme", "Orthodont").query("Subject.str[1:] <= '04'")
    models = [
        quiet(smf.mixedlm(f"distance ~ age{more}", data, groups="Subject").fit, reml=False)
        for more in ("", " + Sex")
    ]
    assert models[1].aic < models[0].aic  # but lmerTest's p for Sex is 0.12
    assert smr.compare(models).best is None
    assert smr.compare(models, criterion="aic").best == "(2)"


def test_random_slopes_with_missing_days_match_lmertest():
    data = from_r("lme4", "sleepstudy")
    number = data.Subject.rank(method="dense")
    data = data[(number <= 10) & ~((number % 3 == 0) & (data.Days > 6))]
    model = smf.mixedlm(
        "Reaction ~ Days + I(Days ** 2)", data, groups="Subject", re_formula="~Days"
    )
    slopes = coefficients(replace(read(quiet(model.fit)), inference="corrected"))[0].take([1, 2])
    assert wald_test(slopes).df_resid == pytest.approx(29.028772, rel=5e-3)


def test_two_stage_least_squares_is_corrected_on_its_first_stages_fit():
    data = DATA.assign(x=DATA.z + DATA.x / 3)
    model = lm.IV2SLS.from_formula("y ~ 1 + [x ~ z + w]", data)
    result = model.fit(cov_type="clustered", clusters=data.school)
    first_stage = sm.add_constant(ols("x ~ z + w", data).fittedvalues)
    expected = textbook_cr2(first_stage.values, result.resids.values, data.school.values, 1)
    slope = row(result, "x")
    assert [slope.estimate / slope.statistic, slope.df] == pytest.approx(expected, rel=1e-4)


def test_effects_too_many_to_be_columns_are_allowed_for_closely(monkeypatch):
    monkeypatch.setattr("smreport.estimates.sandwich.MOST_CELLS", 0)
    beer = row(fatalities("pyfixest", "beertax"), "beertax")
    assert beer.estimate / beer.statistic == pytest.approx(0.375102, rel=2e-3)  # clubSandwich


def test_hac_errors_need_many_stretches_as_long_as_their_lags():

    result = ols("y ~ w", simulated(60), cov_type="HAC", cov_kwds={"maxlags": 14})
    assert np.isnan(row(result, "w").p_value)


def test_a_joint_test_of_imputations_counts_each_restrictions_imputations():
    slopes = coefficients(read(fitted("mice")))[0].take([1, 2])
    between = read(fitted("mice")).parameters.between[1:, 1:]
    increase = np.trace(np.linalg.solve(slopes.covariance - between, between)) / 2
    large_sample = 4 + (8 - 4) * (1 + (1 - 2 / 8) / increase) ** 2  # Li and others (1991), t = 8
    observed = 49 / 51 * 48 / (1 + increase)
    expected = 1 / (1 / large_sample + 1 / observed)
    assert wald_test(slopes).df_resid == pytest.approx(expected)


CARD = from_r("wooldridge", "card").assign(
    region=lambda d: d.filter(regex="reg66[1-9]").to_numpy().argmax(axis=1)
)[["lwage", "educ", "exper", "black", "nearc2", "nearc4", "region", "weight"]]


def schooling(formula, data=CARD, **options):
    return quiet(pf.feols, formula, data, vcov={"CRV1": "region"}, **options)


def test_weak_instruments_with_few_clusters_have_anderson_and_rubins_test_by_cr2():
    data = DATA.assign(z=np.sqrt(DATA.school), x=DATA.x + np.sqrt(DATA.school) / 8)
    model = lm.IV2SLS.from_formula("y ~ 1 + [x ~ z]", data)
    result = model.fit(cov_type="clustered", clusters=data.school)
    assert smr.evaluate(result)["first_stage_f"] < 10

    def p_value(beta):
        reduced = ols(f"I(y - {beta} * x) ~ z", data)
        error, df = textbook_cr2(reduced.model.exog, reduced.resid.values, data.school.values, 1)
        return 2 * stats.t.sf(abs(reduced.params["z"]) / error, df)

    effect = row(result, "x", level=0.5)
    assert effect.p_value == pytest.approx(p_value(0))
    assert [p_value(effect.lower), p_value(effect.upper)] == pytest.approx([0.5, 0.5])
    assert "weak instruments, by the CR2" in words(smr.table(result, stars=True))


def test_a_weak_instrument_that_varies_in_one_cluster_gives_no_test():
    data = CARD.assign(reform=1 * (CARD.region == 3))
    result = schooling("lwage ~ exper | educ ~ nearc2 + reform", data)
    assert np.isnan(row(result, "educ").p_value)
    assert "rests on a single cluster" in words(smr.table(result))


def test_an_unbounded_interval_beside_a_small_p_value_is_explained():
    result = schooling("lwage ~ exper + black | region | educ ~ nearc2")
    assert "gap around zero" in words(smr.table(result, statistic=["ci", "p"], level=0.93))
    assert "gap around zero" not in words(smr.table(result, statistic=["ci", "p"], level=0.999))


def test_weighted_instruments_are_corrected_alike_with_effects_absorbed_or_as_dummies():
    data = DATA.assign(x=DATA.z + DATA.x / 3, region=DATA.school, weight=DATA.w**3)
    absorbed, dummies = (
        row(schooling(formula, data, weights="weight"), "x", inference="corrected")
        for formula in ("y ~ 1 | g | x ~ z", "y ~ C(g) | x ~ z")
    )
    assert [absorbed.df, absorbed.p_value] == pytest.approx([dummies.df, dummies.p_value], 1e-5)


def test_a_random_effects_panel_is_corrected_on_its_quasi_demeaned_rows():
    firms = sm.datasets.grunfeld.load_pandas().data.set_index(["firm", "year"])
    model = lm.RandomEffects.from_formula("invest ~ 1 + value + capital", firms)
    result = model.fit(cov_type="clustered", cluster_entity=True)
    data = firms.assign(one=1.0)[["one", "value", "capital", "invest"]]
    data = (data - result.theta.iloc[0, 0] * data.groupby("firm").transform("mean")).to_numpy()
    residuals = data[:, 3] - data[:, :3] @ result.params.values
    expected = textbook_cr2(data[:, :3], residuals, firms.index.codes[0], 1)
    slope = row(result, "value")
    assert [slope.estimate / slope.statistic, slope.df] == pytest.approx(expected, rel=1e-4)


def test_a_separated_coefficient_has_no_wald_test_but_its_neighbours_do():
    births = from_r("MASS", "birthwt").assign(rare=lambda d: d.low * (d.index % 5 == 0))
    plain, separated, largest = (
        glm(f"low ~ lwt{more}", births, F.Binomial(), by(births.index % 40))
        for more in ("", " + rare", " + rare + smoke")
    )
    assert np.isnan(nested(plain, separated).p_value)
    assert "as a coefficient has no finite estimate" in words(smr.evaluate(separated))
    assert nested(separated, largest).p_value == pytest.approx(row(largest, "smoke").p_value)


def test_a_corrected_overall_test_is_shown_as_the_f_that_it_is():
    result = glm("Days ~ Eth + Sex", from_r("MASS", "quine"), F.Poisson())
    quasi = glm("Days ~ Eth + Sex", from_r("MASS", "quine"), F.Poisson(), {"scale": "X2"})
    expected = quasi.f_test(np.eye(3)[1:])
    evaluation = smr.evaluate(result)
    assert evaluation["f_statistic"] == pytest.approx(expected.fvalue)
    assert evaluation["lr_p"] == pytest.approx(expected.pvalue)
    assert "χ²" not in words(evaluation) and "2 and 143 degrees" in words(evaluation)
    assert np.isnan(smr.evaluate(result, ["lr_chi2"])["lr_chi2"])


def cars(*right_sides):
    return [ols(f"mpg ~ {x}", from_r("datasets", "mtcars"), cov_type="HC1") for x in right_sides]


def test_a_withheld_test_gives_its_own_reason_in_every_verb():
    models = cars("wt", "wt + C(carb)")  # one car has six carburettors
    reason = "undefined: no test is sound, as an estimate rests on a single row"
    assert f"p of Wald F are {reason}" in words(smr.evaluate(models[1]))
    assert f"ΔF is {reason}" in words(smr.table(models, layout="stacked"))
    assert "χ²" not in words(smr.compare(models))


def test_a_steps_correction_has_a_note_only_where_its_test_is_shown():
    models = cars("wt", "wt + hp")
    assert "¶" not in words(smr.table(models, metrics=["delta_r2"]))
    assert "¶ Tests" in words(smr.table(models, metrics=["delta_f"]))


@pytest.mark.parametrize("options", [{"joint": True}, {"metrics": ["f_p"]}])
def test_tests_are_not_said_to_use_z_beside_a_corrected_f(options):
    result = ols("weight ~ Time * C(Diet)", CHICKS, **by(CHICKS.Chick))
    assert "Tests use z" in words(smr.table(result))
    assert "Uncorrected tests use z" in words(smr.table(result, **options))


def test_with_few_clusters_instruments_are_judged_by_cr2():
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(12), 10)
    z = np.where(school < 2, 1 + school / 10, 0)  # so two clusters carry the first stage
    d = z + rng.normal(size=120) / 2 + np.where(school < 2, 0, rng.normal(size=12)[school])
    data = pd.DataFrame({"z": z, "d": d, "y": rng.normal(size=120), "school": school})
    result = lm.IV2SLS.from_formula("y ~ 1 + [d ~ z]", data).fit(
        cov_type="clustered", clusters=data.school
    )
    first_stage = ols("d ~ z", data, **by(data.school))
    error, _ = textbook_cr2(first_stage.model.exog, first_stage.resid.values, school, 1)
    assert AndersonRubin.of(read(result)).first_stage_f == pytest.approx(
        (first_stage.params["z"] / error) ** 2
    )
