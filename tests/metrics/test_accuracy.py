"""Errors and explained variation, against scikit-learn, R and NIST."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import metrics as sk
from zoo import anes, crime, fitted, load, ols

import smreport as smr
from smreport.model.predictions import Predictions


def test_errors_and_correlations_agree_with_scipy_and_scikit_learn(check):
    result = ols("selfLR ~ C(PID) + C(educ)", anes)
    y, predicted = anes.selfLR, result.fittedvalues.round(9)  # equal rows are ties
    expected = {
        "r2": sk.r2_score(y, predicted),
        "pearson_r": stats.pearsonr(y, predicted).statistic,
        "spearman_rho": stats.spearmanr(y, predicted).statistic,
        "kendall_tau": stats.kendalltau(y, predicted).statistic,
        "mae": sk.mean_absolute_error(y, predicted),
        "mse": sk.mean_squared_error(y, predicted),
        "rmse": sk.root_mean_squared_error(y, predicted),
        "median_ae": sk.median_absolute_error(y, predicted),
        "max_error": sk.max_error(y, predicted),
        "mape": sk.mean_absolute_percentage_error(y, predicted),
        "nrmse": sk.root_mean_squared_error(y, predicted) / np.std(y),
        "hqic": result.info_criteria("hqic"),
        "bic_prime": 944 * np.log(1 - result.rsquared) + 12 * np.log(944),
        "f_p": result.f_pvalue,
        "df_resid": result.df_resid,
    }
    check(result, expected)


def test_longley_meets_nists_certified_values(check):
    result = ols("TOTEMP ~ GNPDEFL + GNP + UNEMP + ARMED + POP + YEAR", load("longley"))
    certified = {
        "r2": 0.995479004577296,
        "residual_se": 304.854073561965,
        "f_statistic": 330.285339234588,
    }
    check(result, certified, rel=1e-9)


def test_no_intercept_shows_both_r2():
    result = ols("foodexp ~ 0 + income", load("engel"))
    evaluation = smr.evaluate(result)
    assert evaluation["r2"] == pytest.approx(0.768178511977094)  # R 4.3
    assert evaluation["r2_uncentered"] == pytest.approx(result.rsquared)
    assert "f_statistic" not in evaluation
    assert "about zero" in " ".join(evaluation.notes)


def test_frequencies_count_as_repeated_rows():
    y = np.array([1.0, 2.0, 4.0, 9.0])
    predicted = np.array([1.5, 3.0, 2.0, 5.0])
    copies = np.array([3, 1, 2, 2])  # exactly half lie on either side of the median error
    p = Predictions(y, predicted, frequency=copies.astype(float))
    rows = y.repeat(copies), predicted.repeat(copies)
    expected = {
        "median_ae": sk.median_absolute_error(*rows),
        "nrmse": sk.root_mean_squared_error(*rows) / np.std(rows[0]),
        "bias": np.mean(rows[1] - rows[0]),
    }
    assert {key: smr.METRICS[key].function(p) for key in expected} == pytest.approx(expected)


def test_least_squares_has_a_bias_of_plain_zero():
    assert str(smr.evaluate(fitted("ols"), "bias")["bias"]) == "0.0"


def test_uncentred_r2_is_weighted(check):
    result = smf.wls("murder ~ 0 + poverty", crime, weights=1 / crime.poverty).fit()
    check(result, {"r2_uncentered": result.rsquared})


def test_pinball_loss_agrees_with_scikit_learn(check):
    result = fitted("quantile")
    loss = sk.mean_pinball_loss(result.model.endog, result.fittedvalues, alpha=0.75)
    check(result, {"pinball_loss": loss})
