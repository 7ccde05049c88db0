"""The verb `anova`. The values in `r` are car's, from referee/hypotheses.R."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from reading import row, words
from zoo import fitted, from_r, lung, ols, simulated

import smreport as smr

MOORE = from_r("carData", "Moore").rename(columns={"partner.status": "status"})
BIRTHS = from_r("MASS", "birthwt")
TYPE_THREE = [0.85888, 11.42497, 4.18462]  # car's, for Moore


def statistics(result, **options):
    return smr.anova(result, **options).to_frame().statistic.tolist()


@pytest.mark.parametrize(
    "terms",
    [
        "fcategory * status",
        "C(fcategory, Sum) * C(status, Helmert)",
        "C(fcategory, Poly) * C(status, Treatment('low'))",
        "fcategory * is_low",
    ],
)
def test_moores_tests_are_cars_whatever_the_coding(terms, engine):
    result = ols(f"conformity ~ {terms}", MOORE.assign(is_low=1 * (MOORE.status == "low")))
    assert statistics(result) == pytest.approx([0.27696, 10.12069, 4.18462], abs=1e-5)
    assert statistics(result, kind=3) == pytest.approx(TYPE_THREE, abs=1e-5)


def test_type_three_needs_no_intercept_and_ignores_empty_levels():
    cell_means = ols("conformity ~ 0 + fcategory * status", MOORE)
    assert statistics(cell_means, kind=3) == pytest.approx(TYPE_THREE, abs=1e-5)
    assert "not that they are equal" in words(smr.anova(cell_means))
    levels = ["none", "high", "low", "medium", "other"]
    padded = MOORE.assign(fcategory=pd.Categorical(MOORE.fcategory, levels))
    result = ols("conformity ~ fcategory * status", padded)
    assert statistics(result, kind=3) == pytest.approx(TYPE_THREE, abs=1e-5)


def test_type_three_from_pyfixest():
    result = pf.feols("conformity ~ C(fcategory) * C(status)", MOORE, vcov="iid")
    assert statistics(result, kind=3) == pytest.approx(TYPE_THREE, abs=1e-5)


@pytest.mark.parametrize("kind", [2, 3])
def test_a_weighted_three_way_model_has_cars_sums_of_squares(kind, r):
    result = smf.wls("bwt ~ C(race) * smoke * lwt + ui", BIRTHS, weights=BIRTHS.age).fit()
    in_r = ["C(race)", "smoke", "lwt", "ui", "C(race):smoke", "C(race):lwt", "smoke:lwt"]
    frame = smr.anova(result, kind=kind).to_frame().loc[[*in_r, "C(race):smoke:lwt"]]
    expected = r[f"anova_weighted_{kind}"]
    assert frame.statistic.tolist() == pytest.approx(expected["f"])
    assert frame.sum_sq.tolist() == pytest.approx(expected["sum_sq"])
    sums = np.array(expected["sum_sq"])
    assert frame.partial_eta2.tolist() == pytest.approx(sums / (sums + result.ssr))


def test_other_models_have_cars_wald_tests(r):
    logit = smf.logit("low ~ smoke + C(race) + lwt", BIRTHS).fit(disp=0)
    assert statistics(logit) == pytest.approx([7.85039, 8.73050, 4.41538], abs=1e-3)
    assert "sum_sq" not in smr.anova(logit).to_frame()
    logit = smf.logit("low ~ C(race) + smoke + lwt + C(race):smoke", BIRTHS).fit(disp=0)
    assert statistics(logit, kind=3) == pytest.approx(r["anova_logit_3"], rel=1e-5)
    data = lung.assign(old=lung.age > 65)
    cox = smf.phreg("time ~ C(sex) * old", data, status="dead", ties="efron").fit()
    assert statistics(cox, kind=3) == pytest.approx(r["anova_cox_3"], rel=1e-5)
    nested = ols("bwt ~ C(race) / C(smoke)", BIRTHS)
    assert statistics(nested, kind=3) == pytest.approx(r["anova_nested_3"])


def test_robust_errors_change_the_tests_but_not_the_sums_of_squares():
    formula = "conformity ~ fcategory * status"
    result = ols(formula, MOORE, cov_type="HC3", use_t=True)
    frame = smr.anova(result, inference="fit").to_frame()
    assert frame.sum_sq.tolist() == pytest.approx([11.6147, 212.2138, 175.4889], abs=1e-4)  # car
    assert frame.statistic.iloc[2] == pytest.approx(result.f_test(np.eye(6)[4:]).fvalue)


def test_a_multinomial_term_is_tested_over_every_outcome():
    result = fitted("multinomial")
    expected = result.wald_test(np.eye(18)[2::3], scalar=True).statistic
    assert smr.anova(result).to_frame().statistic["educ"] == pytest.approx(expected)


def test_an_empty_cell_leaves_a_main_effect_unidentified():
    data = MOORE.query("fcategory != 'low' or status != 'low'")
    output = smr.anova(ols("conformity ~ fcategory * status", data), kind=3)
    assert output.to_frame().df.tolist() == [1, 0, 1]
    assert "collinear columns: status." in words(output)


def test_the_table_has_a_residual_row_and_apa_has_both_df():
    result = ols("conformity ~ fcategory * status", MOORE)
    assert row(smr.anova(result), "Residual")[:2] == ["817.764", "39"]
    apa = smr.anova(result, style="apa", labels={"status": "Partner"})
    assert row(apa, "fcategory × Partner") == ["175.49", "2, 39", "4.18", ".023", ".18"]


def test_type_three_says_where_it_holds_a_number():
    assert "g where x = 0." in words(smr.anova(ols("y ~ g * x", simulated()), kind=3))


def test_what_cannot_be_tested_is_refused():
    with pytest.raises(smr.OptionError, match="2 or 3"):
        smr.anova(fitted("ols"), kind=1)
    with pytest.raises(smr.UnsupportedModelError, match="no terms"):
        smr.anova(ols("murder ~ 1"))


def test_a_product_written_as_one_column_is_not_passed_off_as_averaged():
    result = ols("bwt ~ smoke + ui + I(smoke * ui)", BIRTHS)
    assert "smoke where smoke × ui = 0" in words(smr.anova(result, kind=3))
