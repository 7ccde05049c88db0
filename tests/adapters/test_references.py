"""A factor's reference in pyfixest and linearmodels comes from that model's rows and coding."""

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
from reading import row, stubs
from zoo import ols, quiet, wages

import smreport as smr

JOBS = wages[wages.nr < 2000].assign(
    job=lambda d: np.select([d.manuf == 1, d.trad == 1], ["a: factory", "c) trade"], "b:other")
)
PANEL = JOBS.set_index(["nr", "year"], drop=False)
NO_FACTORY = JOBS.astype({"job": "category"}).query("manuf == 0")


def feols(formula, data=JOBS, **options):
    return quiet(pf.feols, formula, data, **options)


def within(formula, data=PANEL, **options):
    return quiet(lambda: lm.PanelOLS.from_formula(formula, data, **options).fit())


def headings(*models):
    return [stub for stub in stubs(smr.table(list(models))) if "(ref. " in stub]


def test_panels_that_start_in_different_years_are_kept_apart():
    formula = "lwage ~ 1 + union + C(year) + EntityEffects"
    models = [within(formula), within(formula, PANEL[PANEL.year >= 1984])]
    assert headings(*models) == ["year (ref. 1980)", "year (ref. 1984)"]
    assert stubs(smr.table(models)).count("1985") == 2


def test_three_libraries_share_the_rows_of_one_contrast():
    models = [
        ols("lwage ~ C(year)", JOBS),
        feols("lwage ~ C(year)"),
        feols("lwage ~ i(year)"),
        within("lwage ~ 1 + C(year)"),
        lm.PooledOLS(PANEL.lwage, PANEL[["year"]].astype("category").assign(const=1)).fit(),
        lm.IV2SLS.from_formula("lwage ~ 1 + C(year)", PANEL).fit(),
    ]
    assert headings(*models) == ["year (ref. 1980)"]
    assert len(set(row(smr.table(models), "1985"))) == 1


@pytest.mark.parametrize("lean", [False, True])
def test_each_i_term_names_its_own_reference(lean):
    models = [feols(f"lwage ~ i(year, ref={year}) | nr", lean=lean) for year in (1980, 1983)]
    assert headings(*models) == ["year (ref. 1980)", "year (ref. 1983)"]


@pytest.mark.parametrize("term", ["job", "C(job)", "i(job)"])
@pytest.mark.parametrize("dtype", ["category", "str"])
def test_a_sample_without_the_first_level_has_the_reference_that_it_was_fitted_with(term, dtype):
    table = smr.table(feols(f"lwage ~ {term}", NO_FACTORY.astype({"job": dtype})))
    means = NO_FACTORY.groupby("job").lwage.mean()
    (heading,) = [stub for stub in stubs(table) if "(ref. " in stub]
    reference = heading.removeprefix("job (ref. ").removesuffix(")")
    (level,) = set(means.index) - {reference}
    assert float(row(table, level)[0].replace("−", "-")) == pytest.approx(
        means[level] - means[reference], abs=1e-3
    )
    assert reference not in stubs(table)


def test_without_its_data_a_fit_names_each_level_that_may_be_the_reference():
    result = feols("lwage ~ job", NO_FACTORY, lean=True)
    assert headings(result) == ["job (ref. a: factory and c) trade)"]


def test_a_year_that_was_dropped_as_absorbed_is_part_of_the_reference():
    result = within(
        "lwage ~ 1 + exper + C(year) + EntityEffects", drop_absorbed=True, check_rank=False
    )
    assert headings(result) == ["year (ref. 1980 and 1987)"]


def test_levels_with_colons_and_brackets_survive_as_typed():
    stated = "C(job, contr.treatment('a: factory'))"
    models = [
        ols("lwage ~ job * hours", JOBS),
        feols("lwage ~ job * hours"),
        feols("lwage ~ i(job) + hours + i(job, hours, ref='a: factory')"),
        within(f"lwage ~ 1 + {stated} * hours"),
    ]
    table = smr.table(models)
    assert stubs(table) == stubs(smr.table([models[0]] * 4))
    for level in ("b:other", "c) trade"):
        assert len(set(row(table, level))) == 1


def test_a_column_of_text_in_exog_is_a_factor():
    exog = pd.DataFrame({"const": 1, "job": JOBS.job})
    result = lm.IV2SLS(JOBS.lwage, exog, None, None).fit()
    assert headings(ols("lwage ~ job", JOBS), result) == ["job (ref. a: factory)"]


def test_references_that_linearmodels_forgot_are_not_taken_to_be_the_same():
    models = [within("lwage ~ 1 + job", data) for data in (PANEL, PANEL[PANEL.manuf == 0])]
    assert headings(*models) == []
    assert stubs(smr.table(models)).count("c) trade") == 2
    assert stubs(smr.table([models[0]] * 2)).count("c) trade") == 1
