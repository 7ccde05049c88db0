"""Metrics of predicted probabilities, against scikit-learn."""

import math

import numpy as np
import statsmodels.formula.api as smf
from sklearn import metrics as sk
from zoo import (
    F,
    anes,
    fitted,
    glm,
    simulated,
)

import smreport as smr


def test_classification_agrees_with_scikit_learn(check):
    result, y = fitted("logit"), anes.vote
    risk = result.predict().round(12)
    expected = {
        "auc": sk.roc_auc_score(y, risk),
        "brier": sk.brier_score_loss(y, risk),
        "log_loss": sk.log_loss(y, risk),
        "accuracy": sk.accuracy_score(y, risk > 0.5),
        "kappa": sk.cohen_kappa_score(y, risk > 0.5),
        "rmse": sk.root_mean_squared_error(y, risk),
        "events": y.sum(),
        "lr_chi2": result.llr,
        "r2_mcfadden_adj": 1 - (result.llf - 3) / result.llnull,
        "r2_mckelvey_zavoina": 1 / (1 + math.pi**2 / 3 / result.fittedvalues.var()),
    }
    check(result, expected)


def test_categories_agree_with_scikit_learn(check):
    risks = fitted("multinomial").predict()
    expected = {
        "log_loss": sk.log_loss(anes.PID, risks),
        "kappa": sk.cohen_kappa_score(anes.PID, risks.argmax(axis=1)),
        "brier": np.mean(np.sum((np.eye(7)[anes.PID.astype(int)] - risks) ** 2, axis=1)),
    }
    check(fitted("multinomial"), expected)
    assert math.isnan(smr.evaluate(fitted("multinomial"), "rmse")["rmse"])


def test_grouping_trials_changes_no_per_trial_metric(check):
    d = simulated(400)
    cells = d.groupby(["g", "f"]).hit.agg(hits="sum", trials="size").reset_index()
    single = smf.logit("hit ~ g + f", d).fit(disp=0)
    keys = "n bic_prime r2_mcfadden r2_nagelkerke r2_tjur r2_mckelvey_zavoina"
    keys += " auc brier log_loss accuracy kappa"
    expected = dict(smr.evaluate(single, keys.split()))
    check(glm("hits + I(trials - hits) ~ g + f", cells, F.Binomial()), expected)
    check(glm("I(hits / trials) ~ g + f", cells, F.Binomial(), var_weights=cells.trials), expected)


def test_two_categories_have_the_binary_brier_score(check):
    result = smf.mnlogit("vote ~ selfLR", anes).fit(disp=0)
    check(result, {"brier": sk.brier_score_loss(anes.vote, result.predict()[:, 1])})
