"""Each option of pyfixest and linearmodels is named or refused. Values are the libraries' own."""

from dataclasses import replace

import linearmodels as lm
import numpy as np
import pyfixest as pf
import pytest
from reading import row, stubs, words
from scipy import stats
from zoo import SCHOOLING, WAGE, fitted, ols, panel, quiet, wages, workers

import smreport as smr

UNBALANCED = wages[wages.index % 11 > 0].sample(frac=1, random_state=0)


def about(result, name):
    titles = {"errors": "Standard errors", "estimator": "Estimator", "weights": "Weights"}
    (cell,) = row(smr.table(result, about=[name]), titles[name])
    return cell


def feols(formula, data=wages, **options):
    return quiet(pf.feols, formula, data, **options)


@pytest.mark.parametrize("data", [panel, UNBALANCED.set_index(["nr", "year"]).sort_index()])
def test_weighted_differences_have_their_weights_where_a_residual_is_zero(data):
    data = data.assign(lwage=data.lwage.round(1))
    model = lm.FirstDifferenceOLS.from_formula("lwage ~ union + married", data, weights=data.hours)
    result = model.fit()
    assert (result.resids == 0).any()
    metrics = smr.evaluate(result, ["log_likelihood", "r2_uncentered"])
    assert list(metrics.values()) == pytest.approx([result.loglik, result.rsquared])


def test_the_null_of_first_differences_is_no_change():
    result = lm.FirstDifferenceOLS.from_formula("lwage ~ union + married", panel).fit()
    n = result.nobs
    raftery = n * np.log(1 - result.rsquared) + 2 * np.log(n)
    assert smr.evaluate(result)["bic_prime"] == pytest.approx(raftery)
    assert "noise" not in words(smr.report(fitted("differences"), sections=["reading"]))


@pytest.mark.parametrize("options", [{"reweight": True}, {"reweight": False}])
@pytest.mark.parametrize("is_weighted", [True, False])
def test_between_has_the_weights_that_it_was_fitted_with(options, is_weighted):
    data = UNBALANCED.set_index(["nr", "year"]).sort_index()
    weights = data.hours if is_weighted else None
    result = lm.BetweenOLS.from_formula("lwage ~ 1 + union", data, weights=weights).fit(**options)
    metrics = smr.evaluate(result, ["log_likelihood", "r2"])
    assert list(metrics.values()) == pytest.approx([result.loglik, result.rsquared])


@pytest.mark.parametrize(
    ("kernel", "bandwidth", "name"),
    [
        ("bartlett", 6, "HAC (lag 6)"),
        ("gallant", 6, "HAC (Parzen kernel, lag 6)"),
        ("qs", 2.5, "HAC (quadratic spectral kernel, bandwidth 2.5)"),
    ],
)
def test_the_first_stage_has_the_fits_kernel(kernel, bandwidth, name):
    options = {"cov_type": "kernel", "kernel": kernel, "bandwidth": bandwidth, "debiased": True}
    result = lm.IV2SLS.from_formula(SCHOOLING, workers).fit(**options)
    chi2 = result.first_stage.diagnostics["f.stat"].item()
    assert smr.evaluate(result)["first_stage_f"] == pytest.approx(chi2 / 2)
    assert about(result, "errors") == name


@pytest.mark.parametrize("vcov", ["NW", "DK"])
@pytest.mark.parametrize("lag", [{"lag": 2}, {}])
def test_the_first_stage_has_pyfixests_serial_errors(vcov, lag):
    options = {"vcov": vcov, "vcov_kwargs": {"time_id": "year", "panel_id": "nr", **lag}}
    result = feols("lwage ~ married | nr | union ~ manuf", UNBALANCED, **options)
    t = feols("union ~ married + manuf | nr", UNBALANCED, **options).tstat()["manuf"]
    assert smr.evaluate(result)["first_stage_f"] == pytest.approx(t**2, 1e-5)
    assert about(result, "errors").endswith(f"(lag {lag.get('lag', 1)})")


@pytest.mark.parametrize(
    ("model", "cov_type", "name"),
    [
        (lm.FamaMacBeth, "kernel", "Fama–MacBeth"),
        (lm.PooledOLS, "kernel", "Driscoll–Kraay"),
        (lm.PooledOLS, "autocorrelated", "Robust to autocorrelation"),
    ],
)
def test_a_panels_kernel_is_named(model, cov_type, name):
    result = model.from_formula(f"{WAGE} + 1", panel).fit(
        cov_type=cov_type, kernel="parzen", bandwidth=3
    )
    assert about(result, "errors") == f"{name} (Parzen kernel, lag 3)"


@pytest.mark.parametrize(
    ("cov_type", "name"),
    [("homo", "Classical"), ("hccm", "Robust"), ("KernelCovariance", "HAC")],
)
def test_a_covariance_is_known_by_its_aliases(cov_type, name):
    result = lm.IV2SLS.from_formula(SCHOOLING, workers).fit(cov_type=cov_type)
    assert about(result, "errors").startswith(name)


def test_a_covariance_that_is_not_known_is_refused():
    by_linearmodels = lm.IV2SLS.from_formula(SCHOOLING, workers).fit()
    by_linearmodels._cov_type = "spatial"
    by_fixest = feols(WAGE)
    covariance = by_fixest.variance_covariance
    spec = replace(covariance.spec, vcov_type_detail="spatial")
    by_fixest.variance_covariance = replace(covariance, spec=spec)
    for result in (by_linearmodels, by_fixest):
        with pytest.raises(smr.UnsupportedModelError, match=r"does not know.*'spatial'"):
            smr.table(result)
    assert about(by_fixest.vcov("hetero"), "errors") == "Robust (HC1)"


@pytest.mark.parametrize(
    ("model", "given", "fit", "name"),
    [
        (lm.IVLIML, {}, {}, "LIML"),
        (lm.IVLIML, {"fuller": 4}, {}, "Fuller (α = 4)"),
        (lm.IVLIML, {"kappa": 0.5}, {}, "k-class (κ = 0.5)"),
        (lm.IVLIML, {"kappa": 1}, {}, "2SLS"),
        (lm.IVGMM, {}, {}, "GMM"),
        (lm.IVGMM, {}, {"iter_limit": 1}, "GMM (one-step)"),
        (lm.IVGMM, {}, {"iter_limit": 9, "tol": 1e-12}, "GMM (iterated)"),
        (lm.IVGMMCUE, {}, {}, "GMM (CUE)"),
        (lm.IVJIVE, {}, {}, "JIVE"),
    ],
)
def test_each_instrumented_estimator_is_named(model, given, fit, name):
    assert about(model.from_formula(SCHOOLING, workers, **given).fit(**fit), "estimator") == name


def test_a_first_stage_goes_beside_its_second():
    result = lm.IV2SLS.from_formula(SCHOOLING, workers).fit(cov_type="unadjusted", debiased=True)
    plain = ols("educ ~ exper + expersq + motheduc + fatheduc", workers)
    models = [plain, result.first_stage, result.first_stage.individual["educ"], result]
    table = smr.table(models)
    for stub in ("motheduc", "N", "R²"):
        assert len(set(row(table, stub)[:3])) == 1
    assert row(table, "Estimator") == ["OLS", "OLS", "OLS", "2SLS"]


def test_several_first_stages_have_a_column_each():
    formula = "lwage ~ 1 + [educ + exper ~ motheduc + fatheduc + age]"
    stages = lm.IV2SLS.from_formula(formula, workers).fit().first_stage
    assert row(smr.table(stages), "Response") == ["educ", "exper"]
    assert row(smr.table(stages.individual.values()), "Response") == ["educ", "exper"]
    with pytest.raises(smr.UnsupportedModelError, match=r"educ and exper.*individual"):
        smr.evaluate(stages)


@pytest.mark.parametrize("options", [{}, {"cov_type": "clustered", "cluster_entity": True}])
def test_f_tests_the_slopes_and_not_the_absorbed_effects(options):
    result = lm.PanelOLS.from_formula(f"{WAGE} + 1 + EntityEffects", panel).fit(**options)
    expected = result.f_statistic_robust if options else result.f_statistic
    metrics = smr.evaluate(result)
    assert metrics["f_statistic"] == pytest.approx(expected.stat)
    assert metrics["f_p"] == pytest.approx(
        stats.f.sf(expected.stat, 3, result.df_resid), 1e-6, abs=0
    )


def test_a_first_step_is_set_against_its_absorbed_effects():
    alone, dummies = (ols(f"lwage ~ {terms}C(year)", wages) for terms in ("", "union + "))
    metrics = ["delta_r2", "delta_f"]
    expected = smr.table([alone, dummies], metrics=metrics)
    table = smr.table([feols("lwage ~ union | year"), feols(f"{WAGE} | year")], metrics=metrics)
    for stub in stubs(table)[-2:]:
        assert row(table, stub)[0] == row(expected, stub)[1]


def test_a_predictor_that_was_dropped_as_absorbed_is_not_identified():
    exog = panel[["union", "educ"]]
    options = {"drop_absorbed": True}
    formula = "lwage ~ 1 + union + educ + C(married) + EntityEffects"
    workers_effects = wages[["nr"]].astype("category").set_axis(panel.index)
    for result in (
        quiet(lm.PanelOLS.from_formula(formula, panel, **options).fit),
        quiet(lm.AbsorbingLS(panel.lwage, exog, absorb=workers_effects, **options).fit),
        feols("lwage ~ union + educ | nr", lean=True),
    ):
        assert row(smr.table(result), "educ") == ["not identified"]
        assert "identified: educ." in words(smr.table(result))
    nameless = quiet(lm.PanelOLS(panel.lwage, exog, entity_effects=True, **options).fit)
    assert "The fixed effects absorb 1 predictor column" in words(smr.table(nameless))


@pytest.mark.parametrize(
    ("family", "name"), [("logit", "Logit"), ("probit", "Probit"), ("gaussian", "OLS")]
)
def test_feglm_is_named_and_has_only_its_own_coefficients(family, name):
    result = quiet(pf.feglm, "union ~ married + lwage | year", wages, family)
    frame = smr.table(result).to_frame()
    assert frame.lower.tolist() == pytest.approx(result.tidy()["2.5%"].tolist())
    assert about(result, "estimator") == name
    assert list(smr.evaluate(result)) == ["n"]


def test_a_librarys_own_subclass_is_not_advised_to_pass_for_its_parent(monkeypatch):
    result = quiet(pf.quantreg, "lwage ~ hours", wages[:200])
    with pytest.raises(smr.UnsupportedModelError, match="another estimator") as refusal:
        smr.table(result)
    assert "like=" not in str(refusal.value)
    monkeypatch.setitem(smr.adapters.ADAPTERS, type(result), None)  # to remove it afterwards
    smr.register(type(result), like=type(fitted("feols")))
    with pytest.raises(smr.UnsupportedModelError, match="method 'quantreg"):
        smr.table(result)


def test_did2s_is_named_and_has_only_its_coefficients():
    result = fitted("did2s")
    table = smr.table(result)
    assert table.to_frame().lower.tolist() == pytest.approx(result.tidy()["2.5%"].tolist())
    assert row(table, "Response") == ["lwage"]
    assert "Two-stage DiD estimates" in words(table)
    assert "clustered by nr (545 clusters)" in words(table)
    assert list(smr.evaluate(result)) == ["n", "n_groups"]


def test_rows_whose_labels_pyfixest_discarded_are_called_positions():
    later = wages[wages.year > 1984]
    worst = ols("lwage ~ union", later).resid.abs().argmax()
    findings = words(smr.diagnose(feols("lwage ~ union", later)))
    assert f"position {worst}" in findings and f"row {worst}" not in findings


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "hours"},
        {"weights": "hours", "weights_type": "fweights"},
        {"vcov": {"CRV1": "nr + year"}},
        {"vcov": {"CRV1": "educ + year"}, "ssc": pf.ssc(G_df="conventional")},
        {"vcov": "DK", "vcov_kwargs": {"time_id": "year", "panel_id": "nr"}},
    ],
)
def test_a_lean_fit_is_described_as_the_whole_one_is(options):
    whole, lean = (feols(f"{WAGE} | nr + year", lean=lean, **options) for lean in (False, True))
    first, second = (smr.table(fit, metrics=["n"], inference="fit") for fit in (lean, whole))
    assert words(first) == words(second)


def test_a_lean_fit_says_when_it_has_lost_a_count_of_clusters():
    table = smr.table(feols(WAGE, vcov={"CRV1": "nr + year"}, lean=True))
    assert "counted for the variable that has fewest" in words(table)


def test_each_split_names_its_sample():
    text = words(smr.table(feols("lwage ~ union", fsplit="married")))
    assert "(2): The sample is the rows where married is 0." in text
    assert "(3): The sample is the rows where married is 1." in text


def test_without_its_correction_hc1_is_hc0():
    result = feols(WAGE, vcov="hetero", ssc=pf.ssc(k_adj=False))
    assert result.se().tolist() == pytest.approx(ols(WAGE, wages, cov_type="HC0").bse.tolist())
    assert about(result, "errors") == "Robust (HC0)"
    assert "ssc(k_adj=False)" in words(smr.table(result))


def test_each_reason_for_dropping_rows_is_counted():
    data = wages.assign(hours=wages.hours.mask(wages.index < 2, 0), w=1.0 * (wages.index != 9))
    result = feols("lwage ~ np.log(hours) | nr", data.iloc[:-7], weights="w")
    reasons = "2 with infinite values, 1 of weight zero and 1 alone in a level of a fixed effect"
    assert reasons in words(smr.report(result))
