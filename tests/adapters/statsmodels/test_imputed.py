"""Estimates pooled by MICE and MI."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from reading import row, stubs, words
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.truncated_model import HurdleCountModel, TruncatedLFPoisson
from statsmodels.imputation import mice
from statsmodels.miscmodels.ordinal_model import OrderedModel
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
    as_fitted = smr.table(result, inference="fit").to_frame()
    assert as_fitted.p_value.tolist() == pytest.approx(result.pvalues)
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


def pooled(model, formula, fit=None, **options):
    """Pool a model of the simulated data, with a fifth of x imputed."""
    data = simulated().assign(time=lambda d: np.ceil(d.y - d.y.min() + 1))
    gaps = pd.DataFrame({"x": data.x.mask(data.index % 5 == 0), "z": data.z})
    analysis = sm.MI(
        sm.BayesGaussMI(gaps, rng=np.random.default_rng(0)),
        model,
        formula=formula,
        model_args_fn=lambda complete: [data.assign(x=complete.x)],
        model_kwds_fn=lambda _: options,
        fit_kwds=lambda _: {"disp": 0} | (fit or {}),
        burn=2,
        nrep=3,
        skip=0,
    )
    return quiet(analysis.fit)


@pytest.mark.parametrize(
    ("model", "formula", "options", "ratio", "place"),
    [
        (sm.PHReg, "time ~ x", {"status": "hit"}, "Hazard ratio", 0),
        (ConditionalLogit, "hit ~ 0 + x", {"groups": "school"}, "Odds ratio", 0),
        (OrderedModel, "f ~ x", {"distr": "logit"}, "Odds ratio", 0),
        (sm.ZeroInflatedPoisson, "count ~ x", {}, "Rate ratio", 2),
        (TruncatedLFPoisson, "count ~ x", {}, "Rate ratio", 1),
        (HurdleCountModel, "count ~ x", {}, "Rate ratio", 3),
    ],
)
def test_a_pooled_fit_has_the_ratios_of_its_class(model, formula, options, ratio, place):
    result = pooled(model, formula, **options)
    table = smr.table(result, exponentiate=True)
    assert ratio in words(table)
    estimates = table.to_frame().set_index("term").estimate
    assert estimates["x"] == pytest.approx(np.exp(result.params[place]))


def test_a_pooled_fit_says_when_it_has_no_ratios():
    table = smr.table(pooled(sm.Probit, "hit ~ x"), exponentiate=True)
    assert "exponentiate leaves these pooled coefficients" in str(table)


def test_a_pooled_cox_model_names_its_strata_and_refuses_wrong_robust_errors():
    clustered = {"groups": simulated().school}
    breslow = pooled(sm.PHReg, "time ~ x", clustered, strata="g", ties="breslow")
    assert "stratified by g" in words(smr.table(breslow))
    with pytest.raises(smr.UnsoundFitError, match='ties="breslow"'):
        smr.table(pooled(sm.PHReg, "time ~ x", clustered, ties="efron"))
