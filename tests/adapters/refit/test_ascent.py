"""The search for a likelihood's maximum ends where statsmodels' Newton's method does."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.model_selection import KFold, PredefinedSplit
from zoo import quiet, simulated

import smreport as smr
from smreport.adapters.refit.ascent import at_maximum

D = simulated().assign(count=lambda d: d["count"] * d.f)


def negative_binomial(data):
    model = smf.negativebinomial("count ~ x", data)
    start = quiet(model.fit, disp=0).params
    return quiet(model.fit, start, method="newton", disp=0)


def test_a_negative_binomials_fold_is_a_plain_refit():
    train, test = next(KFold(3).split(D))
    expected = negative_binomial(D.iloc[train]).predict(D.iloc[test])
    predictions = smr.cross_validate(negative_binomial(D), folds=KFold(3)).predictions
    assert predictions.iloc[test, 0].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5)


@pytest.mark.parametrize(("standard_errors", "expected"), [(0.1, True), (1, False)])
def test_a_fit_that_stopped_short_is_not_at_the_maximum(standard_errors, expected):
    model = smf.logit("hit ~ x", D)
    best = model.fit(disp=0)
    start = best.params + standard_errors * best.bse
    stopped = quiet(model.fit, start, method="bfgs", gtol=np.inf, disp=0)
    assert at_maximum(stopped._results) == expected


@pytest.mark.parametrize("model", [sm.NegativeBinomial, sm.ZeroInflatedPoisson])
def test_a_fold_that_separates_does_not_predict_the_separated_group(model):
    """Only the first row of the group has a count, so without it the group's mean goes to zero."""
    in_group = np.arange(len(D)) < 8
    counts = np.where(in_group, 0, D["count"])
    counts[0] = 2
    design = np.column_stack([np.ones(len(D)), D.x, in_group])
    result = quiet(model(counts, design).fit, method="bfgs", maxiter=200, disp=0)
    folds = PredefinedSplit(np.arange(len(D)) % 8)
    predictions = quiet(smr.cross_validate, result, folds=folds).predictions
    assert np.flatnonzero(predictions.iloc[:, 0].isna()).tolist() == [0]
