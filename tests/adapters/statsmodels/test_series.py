"""AutoReg, ARIMA and SARIMAX. Values named `r` are from referee/series.R."""

import numpy as np
import pytest
import statsmodels.api as sm
from reading import row, words
from scipy import linalg, stats
from zoo import air, fitted, from_r, hormone, quiet

import smreport as smr


def arima(y, order, fit=None, **options):
    return quiet(lambda: sm.tsa.ARIMA(y, order=order, **options).fit(**(fit or {})))


def sarimax(y, order, **options):
    return quiet(lambda: sm.tsa.SARIMAX(y, order=order, **options).fit(disp=0))


@pytest.mark.parametrize("name", ["arima", "airline"])
def test_criteria_and_ljung_box_are_rs(name, r):
    keys, found = ["log_likelihood", "aic", "bic", "n"], smr.diagnose(fitted(name)).to_frame()
    assert dict(smr.evaluate(fitted(name), keys)) == pytest.approx(
        {k: r[name][k] for k in keys}, 1e-4
    )
    assert found.statistic["ljung_box"] == pytest.approx(r[name]["ljung_box"], 2e-3)
    assert found.p_value["ljung_box"] == pytest.approx(r[name]["p_value"], 1e-2)


def test_an_autoregression_is_least_squares_on_its_lags(r):
    assert dict(smr.evaluate(fitted("autoreg"), list(r["autoreg"]))) == pytest.approx(r["autoreg"])


@pytest.mark.parametrize("name", ["arima", "airline", "autoreg"])
def test_coefficients_are_the_fits_own(name):
    result, frame = fitted(name), smr.table(fitted(name)).to_frame().set_index("term")
    for ours, theirs in (("estimate", "params"), ("std_error", "bse"), ("p_value", "pvalues")):
        assert frame[ours].to_dict() == pytest.approx(getattr(result, theirs).to_dict())


@pytest.mark.parametrize(
    "options", [{}, {"simple_differencing": True}, {"use_exact_diffuse": True}]
)
def test_a_random_walks_errors_are_its_steps(options):
    found = smr.evaluate(sarimax(air + 500, (0, 1, 0), **options))
    assert (found["n"], found["rmse"]) == pytest.approx((143, np.sqrt(np.mean(np.diff(air) ** 2))))
    assert not {"r2", "pearson_r", "bic_prime"} & set(found)


def test_missing_periods_are_not_counted():
    found = smr.evaluate(arima(hormone.mask(hormone.index % 10 == 5), (1, 0, 0)))
    assert found["n"] == 43 and found["bic"] - found["aic"] == pytest.approx(3 * np.log(43) - 6)


def test_a_series_whose_first_value_is_missing_has_rs_criteria():
    # R: arima(presidents, c(0, 1, 1))
    result = arima(from_r("datasets", "presidents").value, (0, 1, 1))
    metrics = smr.evaluate(result, ["n", "rmse", "aic"])
    assert dict(metrics) == pytest.approx({"n": 113, "rmse": 9.71, "aic": 834.29}, abs=0.01)
    assert "6 with missing values and 1 lost to lags" in words(smr.report(result))


@pytest.mark.parametrize("options", [{}, {"use_exact_diffuse": True}])
@pytest.mark.parametrize("missing", [[0], [0, 1, 2, 3, 4], [2], [1, 5, 30]])
def test_a_seasonal_walk_predicts_each_value_from_the_last_of_its_season(missing, options):
    y = (50 + hormone).mask(hormone.index.isin(missing))
    steps = y.dropna().groupby(lambda period: period % 4).diff().dropna()
    result = sarimax(y, (0, 0, 0), seasonal_order=(0, 1, 0, 4), **options)
    metrics = smr.evaluate(result, ["n", "rmse"])
    assert dict(metrics) == pytest.approx({"n": len(steps), "rmse": np.sqrt(np.mean(steps**2))})


@pytest.mark.parametrize("missing", [[0], [1], [0, 2, 3]])
def test_a_gap_inside_the_differencing_leaves_the_likelihood_of_the_contrasts(missing):
    y = (50 + hormone).mask(hormone.index.isin(missing))
    result = arima(y, (0, 2, 0))
    # The density of the later values given the first two that are seen, with no Kalman filter.
    periods = np.flatnonzero(y.notna())
    line = np.column_stack([np.ones(len(periods)), periods])
    contrasts = np.hstack([-line[2:] @ linalg.inv(line[:2]), np.eye(len(periods) - 2)])
    shocks = contrasts @ (np.tri(len(y)) @ np.tri(len(y)))[periods]
    law = stats.multivariate_normal(cov=result.params["sigma2"] * shocks @ shocks.T)
    metrics = smr.evaluate(result, ["n", "log_likelihood"])
    assert metrics["n"] == len(periods) - 2
    assert metrics["log_likelihood"] == pytest.approx(law.logpdf(contrasts @ y.dropna()), abs=0.01)


@pytest.mark.parametrize(
    "options",
    [{"concentrate_scale": True}, {"enforce_stationarity": False}, {"simple_differencing": True}],
)
def test_missing_values_at_the_start_change_nothing(options):
    y = (50 + hormone).mask(hormone.index < 3)
    late, trimmed = (sarimax(series, (1, 1, 0), **options) for series in (y, y.dropna()))
    keys = ["n", "rmse", "log_likelihood"]
    expected = dict(smr.evaluate(trimmed, keys))
    assert dict(smr.evaluate(late, keys)) == pytest.approx(expected, rel=2e-3)


def test_a_late_start_has_no_likelihood_if_the_fit_kept_none_by_period():
    result = arima(hormone.mask(hormone.index == 0), (0, 1, 1), {"low_memory": True})
    metrics = smr.evaluate(result)
    assert metrics["n"] == 46 and "aic" not in metrics


@pytest.mark.parametrize(
    ("fit", "name"),
    [
        (lambda: arima(hormone, ([1, 4], 0, 0)), "ARIMA([1,4],0,0)"),
        (lambda: sarimax(hormone, (2, 0, [0, 0, 1])), "ARIMA(2,0,[3])"),
        (
            lambda: arima(hormone, (1, 0, 0), seasonal_order=([2], 0, 1, 4)),
            "ARIMA(1,0,0)([2],0,1)[4]",
        ),
        (lambda: sm.tsa.AutoReg(hormone, [1, 4]).fit(), "AR([1,4])"),
        (lambda: sm.tsa.AutoReg(hormone, [1, 2]).fit(), "AR(2)"),
    ],
)
def test_gaps_in_the_lags_are_named(fit, name):
    assert f"{name} estimates" in words(smr.table(fit()))


def test_other_differencing_or_lags_are_not_ranked_together():
    once, lagged = arima(hormone, (0, 1, 1)), sm.tsa.AutoReg(hormone, 1).fit()
    for pair in ([fitted("arima"), once], [lagged, once], [lagged, fitted("autoreg")]):
        assert smr.compare(pair).best is None
    assert "differenced in another way" in words(smr.compare([lagged, once]))
    assert "hold_back" in " ".join(smr.compare([lagged, fitted("autoreg")]).notes)


def test_models_of_the_same_rows_are_ranked_and_tested():
    held_back = sm.tsa.AutoReg(hormone, 1, hold_back=2).fit()
    (ratio,) = smr.compare([held_back, fitted("autoreg")]).tests.statistic
    assert ratio == pytest.approx(2 * (fitted("autoreg").llf - held_back.llf))
    assert smr.compare([arima(hormone, (0, 0, 0)), fitted("arima")]).best == "(2)"


def test_lags_share_rows_but_a_mean_is_not_a_constant():
    table = smr.table([fitted("arima"), fitted("autoreg")])
    assert all(row(table, "AR(1)")) and [bool(cell) for cell in row(table, "Constant")] == [0, 1]


def test_only_a_maximised_likelihood_has_criteria():
    for method, has_aic in (("burg", False), ("innovations_mle", True)):
        assert ("aic" in smr.evaluate(arima(hormone, (1, 0, 0), {"method": method}))) == has_aic
    assert "aic" not in smr.evaluate(quiet(fitted("arima").apply, air))


def test_a_missing_season_is_found():
    found = smr.diagnose(arima(air, (0, 1, 1), seasonal_order=(0, 0, 0, 12))).to_frame()
    assert found.verdict["ljung_box"] == "problem" and "at lag 12" in found.finding["ljung_box"]


def test_robust_errors_are_not_called_classical():
    assert "errors, in parentheses, are robust" in words(
        smr.table(sm.tsa.AutoReg(hormone, 1).fit("HC0"))
    )


def test_cross_validation_is_refused():
    with pytest.raises(smr.UnsupportedModelError, match="its rows are a series"):
        smr.cross_validate(fitted("arima"))
