"""Instruments and absorbed effects. Values named `r` are from referee/panels.R."""

import subprocess
import sys

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from reading import row, stubs, words
from zoo import SCHOOLING, WAGE, F, fitted, glm, ols, quiet, wages, workers

import smreport as smr
from smreport.adapters.pyfixest import reader
from smreport.model.absorption import Absorption

# Unbalanced, with missing rows, weights and a factor.
FEW = wages[(wages.nr < 700) & (wages.index % 11 > 0)].assign(
    lwage=lambda d: d.lwage.mask(d.index % 37 == 3),
    w=lambda d: d.hours / d.hours.mean(),
    job=lambda d: np.select([d.manuf == 1, d.trad == 1], ["factory", "trade"], "other"),
)
TERMS = "lwage ~ union + C(job) + np.log(hours)"
# linearmodels keeps no record of a reference, unless it is spelt out.
STATED = TERMS.replace("C(job)", "C(job, contr.treatment('factory'))")


def feols(formula, data=FEW, **options):
    return quiet(pf.feols, formula, data, **({"vcov": "iid"} | options))


def within(formula, data=FEW, fit=None, **options):
    indexed = data.set_index(["nr", "year"])
    return quiet(lambda: lm.PanelOLS.from_formula(formula, indexed, **options).fit(**(fit or {})))


def matches(result, expected, tolerance=1e-6):
    return dict(smr.evaluate(result, list(expected))) == pytest.approx(expected, tolerance)


def test_three_libraries_give_ivregs_tests(r):
    by_fixest = feols("lwage ~ exper + expersq | educ ~ motheduc + fatheduc", workers)
    by_linearmodels = lm.IV2SLS.from_formula(SCHOOLING, workers).fit(cov_type="unadjusted")
    for result in (fitted("2sls"), by_fixest, by_linearmodels):
        assert matches(result, r["ivreg"])
        assert not {"aic", "bic", "log_likelihood", "f_statistic"} & set(smr.evaluate(result))


def test_the_first_stage_has_the_fits_own_covariance(r):
    assert matches(lm.IV2SLS.from_formula(SCHOOLING, workers).fit(), r["ivreg_robust"])
    assert matches(fitted("feiv"), r["feiv"], 1e-4)
    efficient = lm.IVGMM.from_formula(SCHOOLING, workers).fit()
    assert smr.evaluate(efficient)["sargan"] == pytest.approx(efficient.j_stat.stat, 1e-2)


def test_least_squares_stands_beside_two_stages():
    table = smr.table([ols("lwage ~ educ + exper + expersq", workers), fitted("2sls")])
    assert row(table, "educ") == ["0.107", "0.061"]
    assert row(table, "First-stage F") == ["—", "55.40"] and row(table, "AIC")[1] == "—"


def test_the_reading_is_of_the_instrumented_variable_and_names_no_better_fit():
    models = [ols("lwage ~ exper + educ", workers), fitted("liml")]
    assert "Per unit of educ" in words(smr.report(models))
    assert "•" not in str(smr.compare(models))


def test_statsmodels_wrong_clustered_errors_are_refused():
    with pytest.raises(smr.UnsoundFitError, match="so they are wrong"):
        smr.table(fitted("2sls").get_robustcov_results("cluster", groups=workers.age))


def instrumented(first, second, flaw=0):
    z, u = np.hsplit(np.random.default_rng(0).normal(size=(800, 6)), 2)
    x = np.column_stack([z @ first + u[:, 0], z @ second + u[:, 1]]) + u[:, [2]]
    result = lm.IV2SLS(x.sum(axis=1) + u[:, 2] + flaw * z[:, 2], np.ones(800), x, z).fit()
    return smr.evaluate(result), smr.diagnose(result).to_frame().verdict


def test_instruments_that_cannot_tell_two_predictors_apart_are_weak():
    metrics, verdicts = instrumented([1, 1, 1], [1, 1, 1])
    assert metrics["first_stage_f"] < 1 and verdicts["weak_instruments"] == "problem"
    assert instrumented([1, 0, 1], [0, 1, 1])[1].tolist() == ["ok", "ok"]
    assert instrumented([1, 0, 1], [0, 1, 1], flaw=0.5)[1]["overidentification"] == "problem"


@pytest.mark.parametrize("name", ["feols", "within", "absorbing"])
def test_two_way_effects_are_fixests(name, r):
    assert matches(fitted(name), r["feols"])
    assert row(smr.table(fitted(name)), "year fixed effects") == ["Yes"]


@pytest.mark.parametrize("name", ["fepois", "between", "differences", "pooled"])
def test_other_estimators_are_rs(name, r):
    assert matches(fitted(name), r[name])


@pytest.mark.parametrize(
    "name",
    ["within", "pooled", "between", "differences", "random", "fama_macbeth", "liml", "absorbing"],
)
def test_coefficients_are_linearmodels_own(name):
    result = fitted(name)
    frame = smr.table(result, inference="fit").to_frame().set_index("term")
    for ours, theirs in (("std_error", result.std_errors), ("lower", result.conf_int().lower)):
        assert frame[ours].to_dict() == pytest.approx(theirs.to_dict())


@pytest.mark.parametrize("name", ["feols", "feiv", "fepois"])
def test_coefficients_are_pyfixests_own(name):
    frame = smr.table(fitted(name), inference="fit").to_frame().set_index("term")
    theirs = fitted(name).tidy()
    assert frame.lower.to_dict() == pytest.approx(theirs["2.5%"].to_dict())


@pytest.mark.parametrize("weights", [None, "w"])
def test_absorbed_effects_give_the_metrics_and_rows_of_dummies(weights):
    known = FEW.dropna(subset="lwage")
    scaled = FEW.assign(w=FEW.w / known.w.mean())  # as linearmodels scales them
    dummies = f"{TERMS} + C(nr) + C(year)"
    given = {"weights": scaled.set_index(["nr", "year"]).w} if weights else {}
    models = [
        smf.wls(dummies, scaled, weights=scaled.w).fit() if weights else ols(dummies, scaled),
        feols(f"{TERMS} | nr + year", scaled, weights=weights),
        within(f"{STATED} + 1 + EntityEffects + TimeEffects", scaled, **given),
    ]
    keys = list({*smr.evaluate(models[0]), "r2_within"} - {"f_statistic", "f_p"})
    assert all(matches(other, dict(smr.evaluate(models[0], keys)), 1e-5) for other in models[1:])
    table = smr.table(models, style="economics")
    assert stubs(table).count("job (ref. factory)") == 1 and "Estimator" not in stubs(table)
    for stub in ("trade", "log(hours)", "nr fixed effects", "Within R²"):
        assert len(set(row(table, stub))) == 1
    assert smr.compare(models).to_frame().delta_aic.tolist() == pytest.approx([0] * 3, abs=1e-4)


def test_absorbed_counts_give_the_metrics_of_dummies():
    data = FEW.assign(shift=FEW.exper / 10)
    absorbed = quiet(
        pf.fepois,
        "occ5 ~ union | nr",
        data.assign(occ5=data.hours // 500),
        vcov="iid",
        offset="shift",
    )
    dummies = glm("I(hours // 500) ~ union + C(nr)", data, F.Poisson(), offset=data["shift"])
    assert matches(
        absorbed,
        dict(smr.evaluate(dummies, ["k", "aic", "bic_prime", "r2_mcfadden", "rmse", "dispersion"])),
        1e-5,
    )


def test_units_with_only_zeros_are_left_out_as_fepois_leaves_them():
    result = quiet(pf.fepois, "union ~ married + lwage | nr", FEW)
    used = FEW.dropna(subset="lwage").groupby("nr").filter(lambda own: own.union.any())
    assert matches(result, {"n": len(used), "deviance": result.deviance})
    missing = FEW.lwage.isna().sum()
    separated = len(FEW) - len(used) - missing
    assert f"{missing} with missing values and {separated} whose response is predicted" in words(
        smr.report(result)
    )


def test_fixed_effects_rows_take_labels_and_say_no():
    models = [ols("lwage ~ union + year", FEW), feols("lwage ~ union + hours | nr^union + year")]
    table = smr.table(models, fixed_effects={"Period": "year"}, labels={"nr": "Worker"})
    assert row(table, "Worker × union fixed effects") == ["No", "Yes"]
    assert row(smr.table(models), "year fixed effects") == ["No", "Yes"]
    assert (
        row(smr.table(models), "year")[0] and row(smr.table(models), "union")[1] == "not identified"
    )


def test_nested_models_with_the_same_effects_are_tested():
    formulas = "lwage ~ union", TERMS
    expected = smr.compare([ols(f"{f} + C(nr)", FEW) for f in formulas]).tests
    found = smr.compare(
        [feols(f"{formulas[0]} | nr"), within(f"{TERMS} + 1 + EntityEffects")]
    ).tests
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert smr.compare([feols("lwage ~ union | year"), feols(f"{TERMS} | nr")]).tests.empty


def test_a_joint_test_is_that_of_dummies():
    ours, theirs = (
        smr.table(result, joint=True, keep="job").to_frame().joint_p[0]
        for result in (feols(f"{TERMS} | nr"), ols(f"{TERMS} + C(nr)", FEW))
    )
    assert ours == pytest.approx(theirs)


def test_checks_are_those_of_dummies():
    formula, keys = "lwage ~ union + hours", ["curvature", "durbin_watson", "normality"]
    ours, theirs = (
        smr.diagnose(result).to_frame().loc[keys, ["statistic", "p_value"]]
        for result in (feols(f"{formula} | nr + year"), ols(f"{formula} + C(nr) + C(year)", FEW))
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)


def test_clusters_are_named_and_stop_the_grading():
    options = {"cov_type": "clustered", "cluster_entity": True}
    for result in (
        feols("lwage ~ union | year", vcov={"CRV1": "nr"}),
        within("lwage ~ union + TimeEffects", fit=options),
    ):
        assert "are clustered by nr" in words(smr.table(result))
        assert smr.compare([result, result]).to_frame().weight_aic.isna().all()


@pytest.mark.parametrize("options", [{"lean": True}, {"store_data": False}])
def test_a_result_that_dropped_its_data_still_has_a_table(options):
    whole, bare = (feols(f"{WAGE} | nr", vcov={"CRV1": "nr"}, **own) for own in ({}, options))
    for stub in ("union", "nr fixed effects", "N"):
        assert row(smr.table(bare), stub) == row(smr.table(whole), stub)
    assert words(smr.report(bare))


@pytest.mark.parametrize("weights", [None, "w"])
def test_fixed_effects_alone_give_the_metrics_of_dummies(weights):
    result = feols("lwage ~ 1 | nr", weights=weights)
    dummies = smf.wls("lwage ~ C(nr)", FEW, weights=FEW.w if weights else 1.0).fit()
    assert matches(result, {"n": dummies.nobs, "r2": dummies.rsquared}, 1e-5)
    assert row(smr.table(result), "nr fixed effects") == ["Yes"]
    assert "lwage" in words(smr.report(result))


def test_a_lean_fit_of_fixed_effects_alone_has_a_table():
    assert row(smr.table(feols("lwage ~ 1 | nr", lean=True)), "nr fixed effects") == ["Yes"]


def test_varying_slopes_give_coefficients_and_no_metric_that_miscounts_them():
    result = feols("lwage ~ union | nr[exper]")
    assert smr.table(result).to_frame().std_error.tolist() == pytest.approx(result.se().tolist())
    assert "aic" not in smr.evaluate(result)
    with pytest.raises(smr.UnsupportedModelError, match="varying slopes"):
        smr.diagnose(result)


def test_an_old_pyfixest_is_told_which_version_to_install(monkeypatch):
    monkeypatch.setattr(reader, "_installed_version", lambda: "0.60.0")
    with pytest.raises(smr.UnsupportedModelError, match=r"0\.70 or later.*0\.60\.0.*pip install"):
        smr.table(fitted("feols"))


def test_a_multiple_estimation_gives_a_column_for_each():
    table = smr.table(feols("lwage ~ union | csw0(year, nr)"))
    assert row(table, "year fixed effects") == ["No", "Yes", "Yes"]


def test_an_event_studys_columns_are_levels():
    assert "year (ref. 1983)" in stubs(smr.table(feols("lwage ~ i(year, ref=1983) | nr")))


def test_frequency_weights_count_rows():
    copies = FEW.assign(f=FEW.index % 3 + 1)
    weighted = feols(
        "lwage ~ 1 | nr | union ~ manuf",
        copies,
        weights="f",
        weights_type="fweights",
        vcov="hetero",
    )
    repeated = feols(
        "lwage ~ 1 | nr | union ~ manuf", copies.loc[copies.index.repeat(copies.f)], vcov="hetero"
    )
    assert matches(weighted, dict(smr.evaluate(repeated)), 1e-5)


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_absorbing_is_least_squares_on_dummies(ways, seed):
    rng = np.random.default_rng(seed)
    levels = {str(way): rng.integers(rng.integers(1, 25), size=40) for way in range(ways)}
    dummies = pd.get_dummies(pd.DataFrame(levels).astype(str)).to_numpy(float)
    absorption, y, w = Absorption.of(levels), rng.normal(1e3, 1, 40), rng.uniform(0.1, 5, 40)
    assert absorption.rank == np.linalg.matrix_rank(dummies)
    root = np.sqrt(w)  # statsmodels' pinv can mistake the rank of redundant dummies
    expected = y - dummies @ np.linalg.lstsq(dummies * root[:, None], y * root, rcond=1e-10)[0]
    assert absorption.sweep(y[:, None], w)[:, 0] == pytest.approx(expected, abs=1e-7)


def test_neither_library_is_imported():
    code = "import sys, smreport; assert not {'pyfixest', 'linearmodels'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("seed", range(20))
def test_two_factors_rank_is_that_of_their_dummies(seed):
    """So few rows that the levels fall into several unconnected sets."""
    levels = dict(zip("ab", np.random.default_rng(seed).integers(12, size=(2, 14)), strict=True))
    dummies = np.hstack([pd.get_dummies(own) for own in levels.values()])
    assert Absorption.of(levels).rank == np.linalg.matrix_rank(dummies.astype(float))


def serially(kind):
    options = {"time_id": "year", "panel_id": "nr", "lag": 2}
    return feols("lwage ~ union | nr", wages, vcov=kind, vcov_kwargs=options)


def schooling(**options):
    return lm.IV2SLS.from_formula(SCHOOLING, workers).fit(**options)


ERRORS = {
    "Panel HAC (lag 2)": lambda: serially("NW"),
    "Driscoll–Kraay (lag 2)": lambda: serially("DK"),
    "Robust (HC1)": lambda: feols("lwage ~ union | nr", vcov="hetero"),
    "Robust to autocorrelation (lag 2)": lambda: within(
        "lwage ~ union + EntityEffects", wages, {"cov_type": "autocorrelated"}
    ),
    "HAC (lag 3)": lambda: schooling(cov_type="kernel", bandwidth=3),
    "Clustered": lambda: schooling(cov_type="clustered", clusters=workers.age),
}


@pytest.mark.parametrize("name", ERRORS)
def test_each_kind_of_errors_is_named_and_is_the_librarys_own(name):
    result = ERRORS[name]()
    table = smr.table(result, about=["errors"])
    theirs = result.se() if hasattr(result, "se") else result.std_errors
    assert row(table, "Standard errors") == [name]
    assert table.to_frame().std_error.tolist() == pytest.approx(theirs.tolist())


@pytest.mark.parametrize(("pull", "verdict"), [(0.13, "problem"), (0.17, "ok")])
def test_instruments_are_weak_below_an_f_of_ten(pull, verdict):
    z, u, e = np.linalg.qr(np.random.default_rng(0).normal(size=(500, 3)))[0].T * np.sqrt(500)
    x, ones = pull * z + u, np.ones(500)
    result = lm.IV2SLS(x + u + e, ones, x, z).fit(cov_type="unadjusted")
    found = smr.diagnose(result).to_frame().loc["weak_instruments"]
    assert found.statistic == pytest.approx(sm.OLS(x, np.column_stack([ones, z])).fit().fvalue)
    assert abs(found.statistic - 10) < 5 and found.verdict == verdict


def test_clustered_tests_of_instruments_are_those_of_plain_regressions():
    data = wages.assign(first=ols("union ~ exper + manuf", wages).resid)
    by_year, both = {"CRV1": "year"}, {"CRV1": "nr + year"}
    formula = "lwage ~ exper | union ~ manuf"
    added = feols("lwage ~ exper + union + first", data, vcov=by_year).pvalue()["first"]
    assert smr.evaluate(feols(formula, data, vcov=by_year))["wu_hausman_p"] == pytest.approx(added)
    t = feols("union ~ exper + manuf", data, vcov=both).tstat()["manuf"]
    assert smr.evaluate(feols(formula, data, vcov=both))["first_stage_f"] == pytest.approx(t**2)
