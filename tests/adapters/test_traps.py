"""Fits whose obvious attributes are wrong, and input that must be refused."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import row, words
from statsmodels.discrete.truncated_model import TruncatedLFPoisson
from zoo import (
    AR1,
    COUNT,
    LINEAR,
    MODELS,
    F,
    crime,
    fitted,
    from_r,
    glm,
    load,
    ols,
    quiet,
    schools,
    simulated,
    spector,
    visits,
)

import smreport as smr


def refused(result, match):
    with pytest.raises(smr.SmreportError, match=match):
        smr.evaluate(result)


def test_unfitted_and_unsupported_objects():
    refused(smf.ols(LINEAR, crime), r"not been fitted.*\.fit\(\)")
    smoothed = quiet(
        lambda: sm.tsa.UnobservedComponents(crime.murder.to_numpy(), "llevel").fit(disp=0)
    )
    refused(smoothed, "UnobservedComponents.*OLS.*smreport.register")
    refused(crime, "DataFrame")
    refused(None, "NoneType")
    refused(sm.OLS(crime[["murder", "white"]], crime[["poverty"]]).fit(), "several columns")


def test_a_subclass_is_refused_until_registered(monkeypatch):
    class Mine(sm.OLS):
        pass

    result = Mine.from_formula(LINEAR, crime).fit()
    refused(result, r"register\(Mine, like=OLS\)")
    monkeypatch.setitem(smr.adapters.ADAPTERS, Mine, None)  # so that it is removed afterwards
    smr.register(Mine, like=sm.OLS)
    assert smr.evaluate(result)["r2"] == pytest.approx(result.rsquared)


def test_removed_data_strips_siblings_too():
    model = smf.ols(LINEAR, crime)
    first, second = model.fit(), model.fit(cov_type="HC1")
    first.remove_data()
    refused(second, "remove_data")


def test_unknown_keys_options_and_suffixes_name_the_closest(tmp_path):
    result = fitted("ols")
    for work, match in [
        (lambda: smr.evaluate(result, ["rsme"]), "'rmse'"),
        (lambda: smr.evaluate(result)["bic_prim"], "'bic_prime'"),
        (lambda: smr.evaluate(result, count_scales=True), "'count_scale'"),
        (lambda: smr.report(result, digit=2), "'digits'"),
        (lambda: smr.report(result, sections=["method"]), "'methods'"),
        (lambda: smr.report(result, field="phsyics"), "'physics'"),
        (lambda: smr.table(result, style="APA7"), "'apa'"),
        (lambda: smr.table(result).save(tmp_path / "a.doc"), "'.docx'"),
        (lambda: smr.compare([result], criterion="bic_prim"), "'bic_prime'"),
    ]:
        with pytest.raises(smr.SmreportError, match=f"Did you mean {match}"):
            work()


@pytest.mark.parametrize(
    "name", ["ols", "wls", "gls", "logit", "nb2", "gamma", "zip", "rlm", "quantile", "gee", "mixed"]
)
@pytest.mark.parametrize("array", ["endog", "exog"])
def test_data_edited_after_the_fit(name, array):
    result = quiet(MODELS[name])
    edited = getattr(result.model, array)
    edited.flags.writeable = True
    edited[: len(edited) // 2] = np.sort(edited, axis=0)[::-1][: len(edited) // 2]
    refused(result, "changed in place")


def test_a_timestamp_that_statsmodels_fits_wrongly_is_named():
    d = simulated().assign(stamp=lambda d: 1.7e18 + 1e15 * d.z)
    refused(ols("y ~ x + stamp", d), "stamp.*rescale")


def test_an_ill_conditioned_polynomial_is_refused():
    d = simulated(82).assign(x=lambda d: -6 + d.x)
    refused(ols("y ~ " + " + ".join(f"I(x ** {p})" for p in range(1, 12)), d), "wrongly")


@pytest.mark.parametrize("seed", range(6))
def test_nested_factors_are_right_or_refused(seed):
    d = simulated(5000, seed).assign(district=lambda d: d.school // 3)
    truth = ols("y ~ x + C(school)", d)
    try:
        found = smr.evaluate(ols("y ~ x + C(district) + C(school)", d))
    except smr.UnsoundFitError as error:
        assert "C(district)" in str(error)
    else:
        assert [found["k"], found["aic"]] == pytest.approx([13, truth.aic], rel=1e-9)


@pytest.mark.parametrize("fit", [ols, lambda f, d: glm(f, d, F.Poisson())])
def test_aliased_terms_are_marked(fit):
    d = simulated()
    result, plain = fit("count ~ x + z + I(2 * z)", d), fit("count ~ x + z", d)
    table = smr.table(result)
    assert row(table, "z") == row(table, "2 × z") == ["not identified"]
    # IRLS stops on the deviance, and its errors use the weights of the step before the last.
    error = table.to_frame().set_index("term").std_error["x"]
    assert error == pytest.approx(plain.bse.x, rel=1e-4)
    assert smr.evaluate(result)["aic"] == pytest.approx(plain.aic)


def test_an_implied_intercept_is_found():
    d = simulated()
    expected = pytest.approx(dict(smr.evaluate(ols("y ~ g + x", d))))
    assert dict(smr.evaluate(ols("y ~ 0 + g + x", d))) == expected
    assert dict(smr.evaluate(smf.ols("y ~ g + x", d, hasconst=False).fit())) == expected


@pytest.mark.parametrize(
    ("data", "undefined"),
    [
        (simulated().assign(y=0.1), "r2 pearson_r aic bic_prime"),
        (simulated().assign(y=0.0), "r2 spearman_rho aic"),
        (simulated().assign(y=lambda d: 3 + 2 * d.x), "log_likelihood aic bic_prime f_statistic"),
        (simulated(3), "aic adj_r2 residual_se"),
        (simulated(2), "aic adj_r2"),
        (simulated(4), "aicc"),
    ],
)
def test_degenerate_fits_are_undefined(data, undefined):
    result = ols("y ~ x + z", data)
    found = smr.evaluate(result, undefined.split())
    assert all(map(math.isnan, found.values())) and "undefined" in " ".join(found.notes)
    assert "nan" not in words(smr.report(result)).split()


@pytest.mark.parametrize("name", ["truncated_nb", "hurdle_nb"])
def test_a_stalled_optimiser_that_reports_success_is_marked(name):
    good, stalled = fitted(name), quiet(MODELS[name])
    counts = getattr(stalled, "results_count", stalled)._results
    counts.params[-1] *= 3  # α, as if the optimiser had stopped there and kept its flag
    stalled._results.params[-1] = counts.params[-1]
    counts.mle_retvals["fopt"] = -counts.model.loglike(counts.params) / len(counts.model.endog)
    assert np.all(stalled.mle_retvals["converged"])
    printed = words(smr.table({"Good": good, "Stalled": stalled}))
    assert "Stalled†" in printed and "Good†" not in printed


def test_nonconvergence_is_marked_at_its_column():
    stopped = quiet(smf.logit("GRADE ~ GPA + PSI", spector).fit, maxiter=1, disp=0)
    models = {"Good": smf.logit("GRADE ~ GPA", spector).fit(disp=0), "Stopped": stopped}
    for output in (smr.table(models), smr.compare(models), smr.report(models, sections="models")):
        assert "Stopped†" in words(output) and "Good†" not in words(output)
        assert "did not converge" in output.to_latex()
    assert "did not converge" in smr.report(stopped, sections="methods").to_markdown()


@pytest.mark.parametrize(
    "fit",
    [
        lambda d: glm("hit ~ x + g", d, F.Binomial()),
        lambda d: smf.logit("hit ~ x + g", d).fit(disp=0),
        lambda d: smf.probit("hit ~ x + g", d).fit(disp=0, method="bfgs", maxiter=200),
        lambda d: glm("I(count * hit) ~ x + g", d, F.Poisson()),
    ],
)
def test_separation_is_marked_at_its_coefficient(fit):
    d = simulated().assign(hit=lambda d: d.hit * (d.g != "c"))
    table = smr.table(quiet(fit, d))
    assert row(table, "c") == ["not finite‡"] and "‡" not in row(table, "b")[0]
    assert "Separation" in table.to_markdown()


def test_complete_separation_is_found_and_strong_effects_are_not():
    d = simulated(2000)
    assert "Separation" in repr(smr.evaluate(glm("I(1 * (x > 0)) ~ x", d, F.Binomial())))
    assert "Separation" not in repr(
        smr.evaluate(glm("I(1 * (x + z / 10 > 0)) ~ x", d, F.Binomial()))
    )


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
def test_rows_of_weight_zero_are_dropped(cov_type):
    d = simulated().assign(w=lambda d: d.w * (d.index % 5 > 0))
    zeros, kept = (
        quiet(smf.wls("y ~ x", f, weights=f.w).fit, cov_type=cov_type) for f in (d, d[d.w > 0])
    )
    assert smr.evaluate(zeros)["aic"] == pytest.approx(kept.aic)
    assert smr.table(zeros).to_frame().std_error.tolist() == pytest.approx(kept.bse.tolist())
    assert "40 of weight zero" in words(smr.report(zeros, sections="models"))


def test_arguments_that_the_fit_ignores():
    ignored = quiet(lambda: smf.ols(LINEAR, crime, weights=crime.urban).fit())
    assert smr.evaluate(ignored)["r2"] == pytest.approx(fitted("ols").rsquared)
    assert "ignores weights" in " ".join(smr.evaluate(ignored).notes)
    refused(quiet(lambda: smf.ols(LINEAR, crime, offset=crime.urban).fit()), "offset")


def test_fits_that_statsmodels_gets_wrong():
    gaps = crime.assign(poverty=crime.poverty.where(np.arange(51) != 3))
    design = sm.add_constant(gaps[["poverty"]])
    refused(sm.GLS(gaps.murder, design, sigma=AR1, missing="drop").fit(), "full sigma")
    exposure = np.full(800, 3.0)
    refused(
        quiet(TruncatedLFPoisson.from_formula(COUNT, visits, exposure=exposure).fit, disp=0),
        "twice",
    )
    model = smf.glm(COUNT, visits, family=F.Poisson(), exposure=exposure)
    refused(quiet(model.fit_regularized, alpha=0.01, refit=True), "twice")


def test_quasi_binomial_errors_count_the_trials(r):
    result = glm("NABOVE + NBELOW ~ LOWINC", schools, F.Binomial(), {"scale": "X2"})
    assert smr.table(result).to_frame().std_error.tolist() == pytest.approx(
        r["quasi_binomial_se"], rel=1e-6
    )


def test_a_later_fit_of_the_same_glm_does_not_change_the_scale():
    model = smf.glm(COUNT, visits, family=F.Poisson())
    results = [model.fit(scale=scale) for scale in ("dev", None, 2.0, "X2")]
    for result in results:
        assert smr.table(result).to_frame().std_error.tolist() == pytest.approx(result.bse.tolist())


def test_the_event_of_a_text_response_is_named():
    d = simulated().assign(passed=lambda d: np.where(d.hit, "yes", "no"))
    assert row(smr.table(glm("passed ~ x", d, F.Binomial())), "Response") == ["passed = no"]


def test_arrays_lists_and_bare_results():
    y, design = crime.murder.tolist(), sm.add_constant(crime[["poverty", "single"]].to_numpy())
    expected = pytest.approx(dict(smr.evaluate(fitted("ols"))))
    assert dict(smr.evaluate(sm.OLS(y, design.tolist()).fit())) == expected
    bare = fitted("ols").get_robustcov_results("HC1")
    assert smr.table(bare, inference="fit").to_frame().p_value.tolist() == pytest.approx(
        bare.pvalues.tolist()
    )


def test_small_integers_do_not_overflow():
    d = load("anes96")[["age", "educ", "income"]].assign(const=1)
    small, wide = (
        sm.OLS(f.age, f.drop(columns="age")).fit() for f in (d.astype("int8"), d.astype(float))
    )
    assert dict(smr.evaluate(small)) == pytest.approx(dict(smr.evaluate(wide)))


def test_duplicate_column_names_keep_their_own_rows():
    design = pd.concat([crime.poverty, crime.single.rename("poverty")], axis=1)
    result = sm.OLS(crime.murder, design).fit()
    assert smr.table(result).to_frame().estimate.tolist() == pytest.approx(result.params.tolist())


def test_separation_of_one_category_is_marked_in_its_equation():
    d = simulated().assign(f=lambda d: d.f.where((d.g != "c") | (d.f < 3), 1))
    table = smr.table(quiet(smf.mnlogit("f ~ g", d).fit, method="bfgs", maxiter=300, disp=0))
    assert words(table).count("not finite‡") == 1 and "no finite estimate for g (c)" in words(table)


def test_a_report_tells_observations_from_rows():
    herds = from_r("lme4", "cbpp").assign(healthy=lambda d: d["size"] - d.incidence)
    grouped = smr.report(glm("incidence + healthy ~ C(period)", herds, F.Binomial()))
    assert "842 in 56 rows" in words(grouped)
    assert "842 in 56 rows" in grouped.to_markdown()
    d = simulated()
    repeated = smr.report(glm("count ~ x", d, F.Poisson(), freq_weights=d.f))
    assert f"{d.f.sum()} in 200 rows" in words(repeated)


@pytest.mark.parametrize("verb", [smr.evaluate, smr.table, smr.diagnose, smr.report])
def test_a_negative_gamma_mean_is_refused_and_the_remedy_works(verb):
    formula, air = 'Ozone ~ Wind + Temp + Q("Solar.R")', from_r("datasets", "airquality")
    with pytest.raises(smr.UnsoundFitError, match=r"negative mean in 1 row.*Log\(\)"):
        verb(glm(formula, air, F.Gamma()))
    assert verb(glm(formula, air, F.Gamma(sm.families.links.Log()))).to_markdown()


def test_a_score_of_exactly_zero_does_not_cost_a_factorisation(monkeypatch):
    """With 1,000 terms some score rounds to zero, and factorising takes 25 times a table's time."""
    monkeypatch.delattr("smreport.adapters.builders.audit.Basis")
    design = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    result = sm.OLS(np.array([1.0, -1, 2, -2]), design).fit()
    result.params[:] = 0  # the exact solution, with no rounding
    assert smr.evaluate(result, "rmse")["rmse"] == pytest.approx(np.sqrt(2.5))
