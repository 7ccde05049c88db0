import re
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, grid, row, soup, stubs, words
from scipy import stats
from zoo import LINEAR, anes, crime, fitted, from_r, ols, simulated

import smreport as smr


def terms(table):
    bodies = soup(table.to_html())("tbody")
    found = [line[0] for body in bodies for line in grid(body) if line[0]]
    return list(takewhile(lambda stub: stub not in ("Estimator", "N", "Parameters"), found))


def test_terms_read_well_in_formula_order(engine):
    result = ols("y ~ x * z + np.log(w) + C(g) + I(x ** 2) + x:C(g)", simulated())
    assert terms(smr.table(result)) == [
        "Intercept", "x", "z", "x × z", "log(w)", "g (ref. a)", "b", "c", "x²",
        "x × g (b)", "x × g (c)",
    ]  # fmt: skip
    labelled = smr.table(
        result, labels={"x": "Age", "z": "Pay", "g": "Group", "C(g)[T.b]": "Second"}
    )
    assert {"Age × Pay", "Age²", "Group (ref. a)", "Second"} <= set(terms(labelled))


def test_another_reference_level_gets_its_own_rows():
    d = simulated()
    table = smr.table([ols("y ~ g", d), ols("y ~ C(g)", d), ols("y ~ C(g, Treatment('b'))", d)])
    assert terms(table) == ["Intercept", "g (ref. a)", "b", "c", "g (ref. b)", "a", "c"]


def test_levels_that_look_like_syntax(engine):
    d = simulated().assign(g=lambda d: d.g.map({"a": "(0, 1]", "b": "T.x:y", "c": "[z]"}))
    assert terms(smr.table(ols("y ~ g", d)))[1:] == ["g (ref. (0, 1])", "T.x:y", "[z]"]


def test_intervals_and_dates_are_levels_like_any_other(engine):
    d = simulated().assign(
        band=lambda d: pd.cut(d.w, [0, 1, 2]),
        day=lambda d: pd.Timestamp("2020-01-01") + pd.to_timedelta(d.f, unit="D"),
    )
    assert terms(smr.table(ols("y ~ band + C(day)", d)))[1:] == [
        "band (ref. (0, 1])", "(1, 2]", "day (ref. 2020-01-02)", "2020-01-03", "2020-01-04",
    ]  # fmt: skip
    codings = [ols("y ~ band", d.assign(band=pd.cut(d.w, [low, 1, 2]))) for low in (0, -1)]
    assert terms(smr.table(codings)).count("(1, 2]") == 2


def test_whole_numbers_are_the_same_levels_in_any_dtype(engine):
    d = simulated()
    table = smr.table([ols("y ~ C(f)", d), ols("y ~ C(f)", d.astype({"f": float}))])
    assert terms(table)[1:] == ["f (ref. 1)", "2", "3"]


def test_a_dropped_level_joins_the_reference(engine):
    result = smf.ols("y ~ g", simulated(), drop_cols=["g[T.b]"]).fit()
    assert terms(smr.table(result))[1:] == ["g (ref. a and b)", "c"]


def test_interactions_without_main_effects_and_powers_of_powers(engine):
    d = simulated().assign(h=lambda d: np.where(d.hit, "v", "u"))
    assert terms(smr.table(ols("y ~ g:h", d.query("g < 'c'"))))[1:] == [
        "h (ref. u)", "v", "g (ref. a) × h", "g (b) × h (u)", "g (b) × h (v)",
    ]  # fmt: skip
    powers = ols("y ~ I((x**2)**3) + z.pow(2) + np.square(w)", d)
    assert terms(smr.table(powers))[1:] == ["(x²)³", "z²", "w²"]


def test_every_number_stays_with_its_name():
    result = ols("murder ~ poverty + urban + single")
    table = smr.table(result, order=["urban"], drop="Intercept")
    assert terms(table) == ["urban", "poverty", "single"]
    for name in terms(table):
        assert row(table, name) == [f"{result.params[name]:.3f}".replace("-", "−")]
    assert terms(smr.table(result, keep=re.compile("^[ps]"))) == ["poverty", "single"]


def test_column_order_changes_no_cell():
    models = {"A": ols("vote ~ selfLR", anes), "B": fitted("logit")}
    forward, backward = smr.table(models), smr.table(dict(reversed(models.items())))
    ours, theirs = cells(forward)[3:], cells(backward)[3:]
    assert ours == [[stub, b, a] for stub, a, b in theirs]
    assert all(set(found[1:]) - {"", "—"} for found in ours)


def test_fixed_effects_become_one_row():
    d = simulated().assign(firm=np.arange(200) % 51)
    table = smr.table(
        [ols("y ~ x", d), ols("y ~ x + C(firm)", d)], fixed_effects="firm", metrics="k"
    )
    assert terms(table) == ["Intercept", "x", "firm fixed effects"]
    assert (row(table, "firm fixed effects"), row(table, "Parameters")) == (
        ["No", "Yes"],
        ["2", "52"],
    )


def test_a_trend_is_not_a_fixed_effect(engine):
    d = simulated().assign(year=lambda d: 2000 + d.school)
    models = [ols("y ~ x + year", d), ols("y ~ x + C(year)", d)]
    for given in ("year", re.compile("year"), {"year fixed effects": "year"}):
        table = smr.table(models, fixed_effects=given)
        assert row(table, "year fixed effects") == ["No", "Yes"]
        assert terms(table) == ["Intercept", "x", "year", "year fixed effects"]
    assert row(smr.table(models[0], fixed_effects="year"), "year fixed effects") == ["No"]
    by_hand = smr.table(ols("y ~ x + hit + z", d), fixed_effects={"Hit": "hit", "Controls": "z"})
    assert row(by_hand, "Hit") == row(by_hand, "Controls") == ["Yes"]


def test_ratios_only_where_the_link_gives_them():
    names = ["logit", "poisson", "probit", "ols", "nb2"]
    table = smr.table({name: fitted(name) for name in names}, exponentiate=True, inference="fit")
    assert cells(table)[3][1:] == [
        "Odds ratio",
        "Rate ratio",
        "Coefficient",
        "Coefficient",
        "Rate ratio",
    ]
    for found in table.to_frame().itertuples():
        result = fitted(found.model)
        own = [result.params[found.term], *result.conf_int().loc[found.term]]
        plain = found.model in ("probit", "ols") or found.term == "alpha"
        assert [found.estimate, found.lower, found.upper] == pytest.approx(
            own if plain else np.exp(own)
        )


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({"cov_type": "HC3"}, "Robust (HC3)"),
        (
            {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(51) % 7}, "use_t": True},
            "Clustered (7 clusters)",
        ),
        ({"cov_type": "HAC", "cov_kwds": {"maxlags": 2}}, "HAC (lag 2)"),
    ],
)
def test_inference_is_from_the_fits_covariance(options, label):
    result = ols(LINEAR, **options)
    table = smr.table(result, level=0.9, about="errors", inference="fit")
    assert row(table, "Standard errors") == [label.removesuffix(" (7 clusters)")]
    assert table.to_frame()[["lower", "upper"]].to_numpy() == pytest.approx(
        result.conf_int(0.1).to_numpy()
    )
    assert table.to_frame().p_value.tolist() == pytest.approx(result.pvalues.tolist())


def test_small_array_models_use_t():
    d = simulated(8)
    result = sm.OLS(d.y.to_numpy(), sm.add_constant(d.x.to_numpy())).fit()
    frame = smr.table(result).to_frame()
    assert ((frame.upper - frame.estimate) / frame.std_error).tolist() == pytest.approx(
        [stats.t.ppf(0.975, 6)] * 2
    )


@pytest.mark.parametrize("layout", ["beneath", "beside"])
def test_stars_come_from_the_unrounded_p_and_have_a_legend(layout):
    p = fitted("ols").pvalues.poverty
    assert "*" not in words(smr.table(fitted("ols"), layout=layout))
    for level, stars in ((p * 1.0001, 1), (p * 0.9999, 0)):
        table = smr.table(fitted("ols"), stars=[level], layout=layout, statistic="p", digits=1)
        assert row(table, "poverty")[0].count("*") == stars and "* p < " in words(table)


def test_no_false_zeros():
    d = simulated()
    tiny = ols("y ~ x", d.assign(x=-2e4 * d.x))
    assert re.fullmatch(r"−0\.0000[1-9]\d+\*\*\*", row(smr.table(tiny, stars=True), "x")[0])
    assert re.fullmatch(
        r"\d\.\d+ × 10⁻\S+", row(smr.table(ols("y ~ x", d.assign(x=1e9 * d.x))), "x")[0]
    )
    assert row(smr.table(tiny, statistic="p", layout="beside"), "x")[1] == "<0.001"
    odds = smr.table(smf.logit("hit ~ x", d.assign(x=5000 * d.x)).fit(disp=0), style="medical")
    estimate, interval, _ = row(odds, "x")
    assert len({estimate, *interval.split(" to ")}) == 3 and estimate.startswith("1.000")


def test_one_format_a_row():
    table = smr.table([fitted("poisson"), fitted("ols")], metrics=["aic", "rmse"])
    assert row(table, "AIC") == ["6,302.14", "203.22"]


def test_decimal_comma():
    table = smr.table(fitted("poisson"), decimal=",", statistic="ci", stars=True, inference="fit")
    assert row(table, "AIC") == ["6\u202f302,14"] and "p < 0,05" in words(table)
    assert cells(table)[3][1] == "[{:.3f}; {:.3f}]".format(
        *fitted("poisson").conf_int().iloc[0]
    ).replace(".", ",")


def test_standardised_coefficients_are_those_of_z_scores():
    scores = crime.apply(stats.zscore, ddof=1)
    frame = smr.table(fitted("ols"), standardize=True).to_frame()
    expected = ols(LINEAR, scores)
    assert frame.estimate.tolist() == pytest.approx(expected.params[1:].tolist())
    assert frame.std_error.tolist() == pytest.approx(expected.bse[1:].tolist())
    logit = smr.table(fitted("logit"), standardize=True).to_frame()
    assert logit.estimate[0] == pytest.approx(fitted("logit").params.selfLR * anes.selfLR.std())


def test_own_rows_metrics_and_column_groups():
    models = {"A": ols("murder ~ poverty"), "B": fitted("ols")}
    table = smr.table(
        models,
        rows={
            "Controls": [False, True],
            "Mean": lambda result: result.model.endog.mean(),
            "Sample": {"B": "All"},
        },
        metrics={"Worst": lambda y, predicted: abs(y - predicted).max(), "Fit": "r2"},
        column_groups={"Linear": ["A", "B"]},
    )
    assert cells(table)[:2] == [["Response", "murder"], ["", "Linear"]]
    assert [row(table, stub) for stub in ("Controls", "Mean", "Sample")] == [
        ["No", "Yes"],
        ["4.9"] * 2,
        ["", "All"],
    ]
    assert (
        row(table, "Worst")[1] == f"{abs(fitted('ols').resid).max():.3f}"
        and row(table, "Fit")[1] == "0.785"
    )


@pytest.mark.parametrize("option", ["keep", "drop", "order", "fixed_effects", "labels"])
def test_a_mistyped_term_is_an_error(option):
    with pytest.raises(smr.SmreportError, match="Did you mean 'poverty'"):
        smr.table(
            fitted("ols"), **{option: {"povrety": "P"} if option == "labels" else ["povrety"]}
        )


def test_one_labels_dictionary_serves_many_tables():
    labels = {"poverty": "Poverty", "urban": "Urban", "wave1": "First", "female": "Female"}
    table = smr.table(
        ols("murder ~ poverty + wave2 + male", crime.assign(wave2=crime.white, male=crime.single)),
        labels=labels,
    )
    assert terms(table) == ["Intercept", "Poverty", "wave2", "male"]
    assert "'urban'" in table.notes[-1] and "urban" not in words(table)


def test_presets():
    d = simulated()
    apa = smr.table(fitted("ols"), style="apa")
    assert cells(apa)[1] == ["Predictor", "B", "SE", "β", "95% CI", "p"]
    assert row(apa, "poverty") == ["0.17", "0.09", "0.14", "[−0.01, 0.35]", ".067"] and row(
        apa, "R²"
    ) == [".79"]
    economics = smr.table(fitted("ols"), style="economics")
    assert stubs(economics)[1:4] == ["poverty", "single", "Constant"] and "Observations" in stubs(
        economics
    )
    medical = smr.table(smf.logit("hit ~ g", d).fit(disp=0), style="medical")
    assert cells(medical)[1] == ["Variable", "Odds ratio", "95% CI", "P value"]
    assert row(medical, "a") == ["1 [Reference]", "", ""] and row(medical, "Events") == [
        str(d.hit.sum())
    ]
    mine = replace(smr.STYLES["apa"], digits=1)
    assert row(smr.table(fitted("ols"), style=mine), "single")[0] == "0.6"


def test_equations_and_extras_stand_apart():
    table = smr.table([fitted("nb2"), fitted("zip")], stars=True)
    assert terms(table) == [
        "Count",
        "Intercept",
        "idp",
        "disea",
        "Zero inflation",
        "Intercept",
        "disea",
        "alpha",
    ]
    assert "*" not in row(table, "alpha")[0]
    assert "6 against 0" in stubs(smr.table(fitted("multinomial")))


def test_a_ratios_standard_error_is_by_the_delta_method():
    result = fitted("logit")
    expected = result.bse * np.exp(result.params)  # as Stata prints it
    found = smr.table(result, exponentiate=True).to_frame()
    assert found.std_error.tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("options", [{}, {"marginal_effects": True}, {"crude": True}])
def test_blank_levels_and_levels_with_colons_are_as_typed(engine, options):
    d = simulated()
    for levels, expected in {
        ("", "1:2", "a:b"): ['g (ref. "")', "1:2", "a:b"],
        ("1:2", "", "a:b"): ["g (ref. 1:2)", '""', "a:b"],
    }.items():
        g = pd.Categorical(d.g).rename_categories(levels)
        table = smr.table(ols("y ~ g * x", d.assign(g=g)), **options)
        assert [stub for stub in terms(table) if stub != "Intercept"][:3] == expected
    labelled = smr.table(ols("y ~ g * x", d.assign(g=g)), levels={"g": {"": "Unknown"}})
    assert {"Unknown", "g (Unknown) × x", "g (a:b) × x"} <= set(terms(labelled))


def test_bic_prime_is_not_set_beside_that_of_another_null_model():
    quine = from_r("MASS", "quine")
    counts = [
        model("Days ~ Eth", quine).fit(disp=0) for model in (smf.poisson, smf.negativebinomial)
    ]
    assert "BIC" in stubs(smr.table(counts)) and "BIC′" not in stubs(smr.table(counts))
    for output in (smr.table(counts, metrics="bic_prime"), smr.compare(counts)):
        assert "BIC′ does not compare them" in words(output)
    links = [model("vote ~ selfLR", anes).fit(disp=0) for model in (smf.logit, smf.probit)]
    assert "BIC′" in stubs(smr.table(links))
