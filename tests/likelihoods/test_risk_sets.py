"""Sums over risk sets agree with statsmodels' Cox model, with ties, strata and late entry."""

import numpy as np
import pytest
import statsmodels.api as sm
from zoo import simulated

from smreport.likelihoods.risk_sets import RiskSets

D = simulated()
TIME = np.ceil(D.y.to_numpy())
ENTRY = np.where(D.f == 1, TIME - 1.5, 0)
IS_EVENT = D.hit.to_numpy() == 1
STRATA = D.school.to_numpy() % 2
X = D[["x", "z"]].to_numpy()
PARAMS = np.array([0.4, -0.2])


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_the_partial_likelihood_and_its_score(ties):
    model = sm.PHReg(TIME, X, IS_EVENT, ENTRY, STRATA, ties=ties)
    sets = RiskSets(TIME, IS_EVENT, ENTRY, STRATA, X @ PARAMS, is_efron=ties == "efron")
    schoenfeld = X[sets.events] - sets.means(X)
    martingale = IS_EVENT - sets.shares(np.ones((IS_EVENT.sum(), 1)))[:, 0]
    assert sets.log_likelihood == pytest.approx(model.loglike(PARAMS))
    assert schoenfeld.sum(axis=0) == pytest.approx(model.score(PARAMS))
    assert martingale @ X == pytest.approx(model.score(PARAMS))


def test_survival_is_kaplan_and_meiers_just_before_each_event():
    sets = RiskSets(TIME, IS_EVENT, np.zeros(200), STRATA, X @ PARAMS)
    curve = sm.SurvfuncRight(TIME, IS_EVENT)
    earlier_times = np.searchsorted(curve.surv_times, TIME[sets.events])
    assert sets.survival_before() == pytest.approx(np.append(1, curve.surv_prob)[earlier_times])
