"""Ranks, weights and grades, against R's MuMIn."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, soup, words
from zoo import (
    COUNT,
    LINEAR,
    F,
    firms,
    fitted,
    glm,
    ols,
    quiet,
    schools,
    simulated,
    visits,
)

import smreport as smr
from smreport.model import thresholds

CHAIN = ["murder ~ poverty", LINEAR, LINEAR + " + urban + white"]


def test_weights_agree_with_mumin(r):
    comparison = smr.compare([ols(formula) for formula in CHAIN])
    frame = comparison.to_frame()
    for key, expected in r["weights"].items():
        assert frame[f"weight_{key}"].tolist() == pytest.approx(expected, rel=1e-6)
    assert frame.bayes_factor.tolist() == pytest.approx(
        (frame.weight_bic.max() / frame.weight_bic).tolist()
    )
    assert list(frame.index) == ["(1)", "(2)", "(3)"] and comparison.best == frame.aic.idxmin()
    assert comparison.tests[["reduced", "full"]].to_numpy().tolist() == [
        ["(1)", "(2)"],
        ["(2)", "(3)"],
    ]


def test_a_boundary_belongs_to_the_higher_band():
    aic = [thresholds.grade(d, thresholds.AIC_BANDS) for d in (1.99, 2, 4, 10)]
    assert aic == ["equally good", "some evidence", "clear evidence", "strong evidence"]
    bic = [thresholds.grade(d, thresholds.BIC_BANDS) for d in (1.99, -2, 6, 10)]
    assert bic == ["weak", "positive", "strong", "very strong"]


def test_bic_prime_ranks_on_bic_across_families():
    comparison = smr.compare(
        {"Poisson": fitted("poisson"), "NB": fitted("nb2")}, criterion="bic_prime"
    )
    assert comparison.to_frame().bic_prime.idxmin() == "Poisson" and comparison.best == "NB"
    assert "BIC′ does not compare them" in words(comparison)


def test_qaic_agrees_with_mumin(r):
    formulas = ("mdvis ~ disea", COUNT)
    quasi = smr.compare([glm(f, visits, F.Poisson(), {"scale": "X2"}) for f in formulas])
    plain = smr.compare([glm(f, visits, F.Poisson()) for f in formulas])
    for comparison in (quasi, plain):
        assert comparison.to_frame().qaic.tolist() == pytest.approx(r["qaic"])
    assert quasi.best == "(1)" and quasi.to_frame().weight_aic.isna().all()
    assert "overdispersed" in words(plain)


def test_each_comparable_set_is_ranked():
    d = simulated()
    models = [ols("count ~ x", d), ols("count ~ x + z", d)]
    models += [glm(f"count ~ {x}", d, F.Poisson()) for x in "xz"]
    frame = smr.compare(models).to_frame()
    assert frame.groupby("comparable_set").weight_aic.sum().tolist() == pytest.approx([1, 1])


def test_gee_is_ranked_by_qic_at_one_scale():
    smaller = quiet(smf.gee("y ~ t", "firm", firms, cov_struct=sm.cov_struct.Exchangeable()).fit)
    comparison = smr.compare([smaller, fitted("gee")])
    assert comparison.best == "(2)" and comparison.to_frame().delta_qic.iloc[0] > 100
    as_fitted = smr.compare([smaller, fitted("gee")], inference="fit")
    assert as_fitted.tests.statistic[0] == pytest.approx(fitted("gee").tvalues.x ** 2)


def test_many_models_are_a_ranked_list():
    d = simulated()
    models = [ols("y ~ x + v", d.assign(v=np.sin(d.z * (1 + n) / 9))) for n in range(40)]
    comparison = smr.compare(models)
    ranked = [f"({n + 1})" for n in np.argsort([model.aic for model in models])]
    assert [row[0] for row in cells(comparison)[1:41]] == ranked
    assert "6 best-ranked" in words(smr.report(models, sections=["coefficients"]))


def test_bad_models_are_named():
    with pytest.raises(smr.SmreportError, match="empty"):
        smr.compare([])
    with pytest.raises(smr.SmreportError, match=r"'\(2\)' \('oops'\)"):
        smr.compare([fitted("ols"), "oops"])


def test_exact_fits_do_not_win():
    exact = ols("murder ~ I(murder / 2)")
    comparison = smr.compare([fitted("ols"), exact])
    assert comparison.best is None and math.isnan(comparison.to_frame().aic.iloc[1])


def test_the_best_value_of_each_metric_is_marked():
    page = soup(
        smr.compare([ols(formula) for formula in CHAIN[:2]], metrics=["r2", "rmse"]).to_html()
    )
    rows = {row.th.text: row for row in page.select("tbody tr") if row.th}
    for label in ("R²", "RMSE"):
        assert [bool(cell.b) for cell in rows[label].select("td")] == [False, True]


def test_single_trials_have_no_qaic():
    models = [glm(formula, simulated(), F.Binomial()) for formula in ("hit ~ x", "hit ~ x + z")]
    with pytest.raises(smr.SmreportError, match="ranks none of these models"):
        smr.compare(models, criterion="qaic")


def test_grouped_trials_have_qaic_at_the_largest_models_dispersion():
    small, large = (
        glm(f"NABOVE + NBELOW ~ {terms}", schools, F.Binomial())
        for terms in ("LOWINC", "LOWINC + PERASIAN")
    )
    dispersion = large.pearson_chi2 / large.df_resid
    expected = [-2 * small.llf / dispersion + 2 * 3, -2 * large.llf / dispersion + 2 * 4]
    assert smr.compare([small, large]).to_frame().qaic.tolist() == pytest.approx(expected)
