"""Estimates pooled by MICE and MI."""

import numpy as np
import pytest
import statsmodels.api as sm
from reading import row, stubs, words
from statsmodels.imputation import mice
from zoo import fitted, quiet, simulated

import smreport as smr


def test_mice_is_pooled_by_rubins_rules():
    fits, frame = fitted("mice").model.results_list, smr.table(fitted("mice")).to_frame()
    between = (1 + 1 / 5) * np.var([own.params for own in fits], axis=0, ddof=1)
    total = np.mean([own.bse**2 for own in fits], axis=0) + between
    assert frame.estimate.tolist() == pytest.approx(np.mean([own.params for own in fits], axis=0))
    assert frame.std_error.tolist() == pytest.approx(np.sqrt(total))
    assert frame.fmi.tolist() == pytest.approx(between / total)
    expected = {"n": 51, "imputations": 5, "fmi": max(between / total)}
    assert dict(smr.evaluate(fitted("mice"))) == pytest.approx(expected)


def test_mi_is_not_taken_for_its_last_least_squares_fit():
    result, table = fitted("mi"), smr.table([fitted("ols"), fitted("mi")], statistic=["se", "fmi"])
    assert table.to_frame().p_value[3:].tolist() == pytest.approx(result.pvalues)
    assert row(table, "Imputations") == ["—", "6"] and row(table, "R²")[1] == "—"
    assert "pooled over 6 imputations of 51 observations" in words(smr.report(result))


def test_a_pooled_logit_has_odds_ratios_and_labelled_factors():
    data = simulated()[["hit", "x", "f"]].assign(x=lambda d: d.x.mask(d.index % 5 == 0))
    model = mice.MICE("hit ~ x + C(f)", sm.Logit, mice.MICEData(data), fit_kwds={"disp": 0})
    result = quiet(model.fit, 1, 3)
    table = smr.table(result, exponentiate=True)
    assert "f (ref. 1)" in stubs(table) and "Odds ratio" in words(table)
    assert table.to_frame().set_index("term").estimate["x"] == pytest.approx(
        np.exp(result.params[-1])
    )
    quiet(model.fit, 1, 3)
    with pytest.raises(smr.UnsoundFitError, match="fitted again"):
        smr.table(result)
