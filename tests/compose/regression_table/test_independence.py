"""What a column says of its model never depends on the other columns."""

import re
from functools import cache

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from reading import cells, row, stubs
from zoo import from_r, ols, quiet, simulated

import smreport as smr


def test_a_trend_beside_absorbed_effects_is_shown_and_is_no_fixed_effect():
    wages = from_r("wooldridge", "wagepan")
    formulas = ["lwage ~ union | year", "lwage ~ year + [union ~ manuf]"]
    models = [quiet(pf.feols, formula, wages) for formula in formulas]
    for options in ({}, {"fixed_effects": "year"}):
        table = smr.table(models, **options)
        assert row(table, "year fixed effects") == ["Yes", "No"]
        assert row(table, "year") == ["", f"{models[1].coef()['year']:.3f}"]


def test_controls_stay_a_yes_beside_an_instrumented_model():
    women = from_r("wooldridge", "mroz").dropna(subset="lwage")
    plain = ols("lwage ~ educ + exper", women)
    instrumented = lm.IV2SLS.from_formula("lwage ~ 1 + exper + [educ ~ fatheduc]", women).fit()
    table = smr.table([plain, instrumented], fixed_effects={"Controls": "exper"})
    assert row(table, "Controls") == ["Yes", "Yes"]
    assert "exper" not in stubs(table)
    untitled = smr.table([plain, instrumented], fixed_effects="exper")
    assert row(untitled, "exper fixed effects") == ["No", "No"]


def test_unknown_references_share_rows_only_if_the_same_levels_are_shown():
    d = simulated()
    samples = [d, d[d.hit == 1], d[d.g != "a"]]
    models = [lm.IV2SLS.from_formula("y ~ 1 + g + [x ~ z]", sample).fit() for sample in samples]
    filled = [list(map(bool, line[1:])) for line in cells(smr.table(models)) if line[0] == "c"]
    assert filled == [[True, True, False], [False, False, True]]


@cache
def pool():
    """Return models that all have x and f, but in other forms and on other samples."""
    d = simulated()
    later = d[d.g != "a"]
    return [
        ols("y ~ x + f + g", d),
        ols("y ~ x + C(f) + g", later),
        ols("y ~ x + f + g", later.assign(g=pd.Categorical(later.g, ["a", "b", "c"]))),
        ols("y ~ g * x + f", d.assign(f=1 * (d.f > 1))),
        ols("y ~ x * C(g, Treatment('b')) + C(f) + C(school)", d),
        smf.logit("hit ~ x + f + bs(z, df=3)", d).fit(disp=0),
        ols("y ~ x + f + bs(z, df=3)", d),
        quiet(pf.feols, "y ~ x + g | f", later),
        quiet(pf.feols, "y ~ x + f + g | school", d),
        quiet(pf.feols, "y ~ f + school + [x ~ z]", d),
        lm.IV2SLS.from_formula("y ~ 1 + f + g + [x ~ z]", later).fit(),
    ]


def column_of(table, place):
    """Return a column's filled coefficient cells, with their names, and its Yes rows."""
    grid = cells(table)
    first = next(number for number, line in enumerate(grid) if line[0] == "Intercept")
    filled = []
    heading = name = ""
    for line in grid[first:]:
        if line[0] in ("Estimator", "Standard errors"):
            break
        if not any(line[1:]):
            heading = line[0]
            continue
        name = line[0] or name
        is_level = len(name) == 1 and name not in "xzf"
        if len(line) > 1 + place and line[1 + place] not in ("", "No"):
            filled.append((heading if is_level else "", name, line[1 + place]))
    return filled


@pytest.mark.parametrize("seed", range(12))
def test_one_columns_cells_never_depend_on_the_other_columns(seed):
    random = np.random.default_rng(seed)
    chosen = [pool()[place] for place in random.choice(len(pool()), 4, replace=False)]
    options = {
        "fixed_effects": [None, "f", {"Controls": "f"}, {"f effects": "f"}][seed % 4],
        "exponentiate": bool(random.integers(2)),
        "joint": bool(random.integers(2)),
        "metrics": [],
        "about": [],
    }
    # Dummies for an effect that another model absorbs become a Yes, unless they are kept.
    options["keep"] = re.compile("")
    anchor = pool()[0]  # so that every table has an intercept to start from
    together = smr.table([*chosen, anchor], **options)
    for place, model in enumerate(chosen):
        alone = column_of(smr.table([model, anchor], **options), 0)
        assert set(alone) <= set(column_of(together, place))
        added = set(column_of(together, place)) - set(alone)
        assert all(name.endswith("fixed effects") for _, name, _ in added)
