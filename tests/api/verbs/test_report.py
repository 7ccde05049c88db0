"""Which models and sections a report covers. The expected ranks are from statsmodels' AIC."""

from itertools import combinations

import pytest
from reading import row, soup
from zoo import fitted, ols

import smreport as smr

PREDICTORS = ["poverty", "single", "urban", "white", "hs_grad"]
TERMS = [" + ".join(terms) for size in (1, 2, 3) for terms in combinations(PREDICTORS, size)]
MODELS = {f"M{number}": ols(f"murder ~ {terms}") for number, terms in enumerate(TERMS[:16])}
BY_AIC = sorted(MODELS, key=lambda name: MODELS[name].aic)


def models_in_header(report):
    header = soup(report.to_html()).find("thead")
    return [cell.text for cell in header("th") if cell.text in MODELS]


def test_many_models_have_only_the_best_tabulated():
    rows = {"Position": list(range(len(MODELS)))}
    report = smr.report(MODELS, sections="coefficients", rows=rows, notes="Mine.")
    best = [name for name in MODELS if name in BY_AIC[:6]]
    assert models_in_header(report) == best
    assert row(report, "Position") == [name.removeprefix("M") for name in best]
    assert report.notes[-2:] == ["The 6 best-ranked models are shown.", "Mine."]


def test_fifteen_models_are_all_tabulated_in_the_order_given():
    names = list(MODELS)[:15]
    report = smr.report({name: MODELS[name] for name in names}, sections="coefficients")
    assert models_in_header(report) == names


def test_the_three_best_models_are_checked_in_the_order_given():
    report = smr.report(MODELS, sections="diagnostics")
    assert models_in_header(report) == [name for name in MODELS if name in BY_AIC[:3]]


def test_the_methods_can_come_before_what_they_define():
    page = soup(
        smr.report(fitted("ols"), metrics=["mape"], sections=["methods", "metrics"]).to_html()
    )
    assert [heading.text for heading in page("h2")] == ["Methods", "Fit"]
    assert [term.text for term in page("dt")] == ["MAPE"]


@pytest.mark.parametrize("style", ["default", smr.STYLES["default"]])
def test_one_model_has_its_statistics_beside_it(style):
    fit = fitted("ols")
    cells = row(smr.report(fit, sections="coefficients", style=style), "single")
    assert cells[:2] == [f"{fit.params.single:.3f}", f"{fit.bse.single:.3f}"]
