"""Type II tests of terms."""

import pytest
from reading import words
from scipy import stats
from zoo import from_r, ols, simulated

import smreport as smr

MOORE = from_r("carData", "Moore").rename(columns={"partner.status": "status"})


def joint_p_values(result):
    return smr.table(result, joint=True).to_frame().joint_p.dropna().unique().tolist()


@pytest.mark.parametrize("factor", ["fcategory", "C(fcategory, Sum)"])
@pytest.mark.parametrize("status", ["status", "C(status, Treatment('low'))"])
def test_moores_tests_are_cars_whatever_the_coding(factor, status):
    result = ols(f"conformity ~ {factor} * {status}", MOORE)
    # car's Anova(lm(conformity ~ fcategory * partner.status, Moore))
    assert joint_p_values(result) == pytest.approx([0.759564, 0.022572], abs=1e-6)


@pytest.mark.parametrize("has_empty_cell", [False, True])
def test_a_term_is_tested_as_in_the_model_without_those_that_contain_it(has_empty_cell):
    d = simulated().assign(x=lambda d: 1e4 * d.x)
    if has_empty_cell:
        d = d.query("not (g == 'b' and f == 2)")
    full = ols("y ~ g * C(f) + C(f) * x", d)
    without, added = ols("y ~ C(f) * x", d), ols("y ~ g + C(f) * x", d)
    f = (without.ssr - added.ssr) / 2 / full.scale
    assert joint_p_values(full)[0] == pytest.approx(stats.f.sf(f, 2, full.df_resid))


def test_a_note_says_where_the_lower_order_rows_hold():
    result = ols("conformity ~ fcategory * status + fscore * status", MOORE)
    note = words(smr.table(result, joint=True, levels={"status": {"high": "H", "low": "L"}}))
    assert (
        "fcategory where status = H; status where fcategory = high and fscore = 0; "
        "fscore where status = H." in note
    )
    assert "one point" not in words(smr.table(ols("conformity ~ fcategory", MOORE), joint=True))
