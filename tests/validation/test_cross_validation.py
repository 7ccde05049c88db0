"""Every shortcut against plain refits."""

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as ms
from zoo import MODELS, F, L, fitted, glm, load, ols, quiet, simulated

import smreport as smr
from smreport.validation import progress

D = simulated()
TRAIN, TEST = D.iloc[:140], D.iloc[140:]
KFOLD = ms.KFold(4, shuffle=True, random_state=1)
TIGHT = {"tol": 1e-13}
FITS = {
    "ols": lambda d: ols("y ~ x + g", d),
    "aliased": lambda d: ols("y ~ x + I(2 * x)", d),
    "wls": lambda d: smf.wls("y ~ x + g", d, weights=d.w).fit(),
    "frequency": lambda d: glm("y ~ x", d, F.Gaussian(), freq_weights=d.f),
    "logit": lambda d: smf.logit("hit ~ x + g", d).fit(disp=0),
    "cloglog": lambda d: glm("hit ~ x", d, F.Binomial(L.CLogLog()), TIGHT),
    "gamma": lambda d: glm("y ~ x", d, F.Gamma(), TIGHT, var_weights=d.w),
    "exposure": lambda d: smf.poisson("count ~ x", d, exposure=d.w).fit(disp=0),
    "nb": lambda d: quiet(smf.negativebinomial("I(count * f) ~ x", d).fit, method="newton", disp=0),
    "rlm": lambda d: smf.rlm("y ~ x", d).fit(),
    "quantile": lambda d: quiet(smf.quantreg("y ~ x", d).fit, q=0.3),
}


def plain_refits(name, splitter, data=D):
    predicted = pd.Series(np.nan, data.index)
    for train, test in splitter.split(data):
        new = data.iloc[test]
        more = {"exposure": new.w} if name == "exposure" else {}
        predicted.iloc[test] = FITS[name](data.iloc[train]).predict(new, **more)
    return predicted.to_numpy()


def predictions(result, **options):
    return smr.cross_validate(result, **options).predictions.iloc[:, 0].to_numpy()


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("splitter", [KFOLD, ms.TimeSeriesSplit(3)])
def test_folds_agree_with_plain_refits(name, splitter):
    expected = plain_refits(name, splitter)
    assert predictions(FITS[name](D), folds=splitter) == pytest.approx(
        expected, rel=1e-6, nan_ok=True
    )


@pytest.mark.parametrize("name", ["ols", "wls", "exposure"])
def test_leave_one_out_agrees_with_plain_refits(name):
    d = D.head(30)
    assert predictions(FITS[name](d), folds="loo") == pytest.approx(
        plain_refits(name, ms.LeaveOneOut(), d), rel=1e-7
    )


def test_downdating_is_accurate_on_longley():
    d = load("longley")
    y, design = (
        d.TOTEMP.to_numpy(),
        sm.add_constant(stats.zscore(d.drop(columns="TOTEMP").to_numpy())),
    )
    result = sm.OLS(d.TOTEMP, sm.add_constant(d.drop(columns="TOTEMP"))).fit()
    for splitter in (KFOLD, ms.LeaveOneOut()):
        expected = np.empty(16)
        for train, test in splitter.split(d):
            expected[test] = design[test] @ np.linalg.lstsq(design[train], y[train], rcond=None)[0]
        assert predictions(result, folds=splitter) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["ols", "logit", "exposure", "nb"])
def test_a_folds_responses_do_not_reach_its_predictions(name):
    test = next(KFOLD.split(D))[1]
    changed = D.copy()
    changed.loc[test, ["y", "hit", "count"]] = [50.0, 1, 9]
    before, after = (predictions(FITS[name](d), folds=KFOLD)[test] for d in (D, changed))
    assert after == pytest.approx(before, rel=1e-7)


def test_pooled_metrics_and_their_jackknife_errors():
    found = smr.cross_validate({"A": ols("y ~ x", D), "B": ols("y ~ x + z", D)}, folds=KFOLD)
    frame, predicted = found.to_frame(), found.predictions
    assert frame.r2["A"] == pytest.approx(sk.r2_score(D.y, predicted.A))
    assert frame.in_sample_rmse["B"] == pytest.approx(np.sqrt(ols("y ~ x + z", D).ssr / 200))
    kept = [train for train, _ in KFOLD.split(D)]
    gaps = [
        np.subtract(*(sk.root_mean_squared_error(D.y[rows], predicted[m][rows]) for m in "AB"))
        for rows in kept
    ]
    assert frame.se_delta_rmse["A"] == pytest.approx(np.sqrt(3 * np.var(gaps)))
    assert found.best == "B" and frame.delta_rmse["A"] == pytest.approx(
        frame.rmse["A"] - frame.rmse["B"]
    )


def test_models_share_folds_whatever_their_row_order_or_transform():
    models = [
        ols("y ~ x", D),
        ols("y ~ x", D.sample(frac=1, random_state=0)),
        ols("np.log(y) ~ x", D),
    ]
    for folds in (5, "loo"):
        found = smr.cross_validate(models, folds=folds).predictions
        assert found["(2)"].tolist() == pytest.approx(found["(1)"].tolist())
        assert found["(3)"].corr(np.exp(pd.Series(predictions(models[2], folds=folds)))) > 0.999
    with pytest.raises(smr.SmreportError, match="common_sample"):
        smr.cross_validate([models[0], ols("y ~ x", TRAIN)])


def test_groups_stay_within_one_fold():
    d = D.assign(x=D.x.where(D.index > 4))
    result = ols("y ~ 1 + I(0 * x)", d)  # each fold's prediction is one number
    for groups in ("school", d.school.to_numpy(), d.school[::-1], list(d.school[5:])):
        found = smr.cross_validate(result, folds=4, groups=groups).predictions.iloc[:, 0].round(9)
        assert found.nunique() == 4 and (found.groupby(d.school).nunique() == 1).all()
    with pytest.raises(smr.SmreportError, match="both sides"):
        quiet(smr.cross_validate, result, folds=KFOLD, groups="school")


def test_binary_folds_are_stratified_and_repeats_differ():
    d = D.assign(hit=1 * (D.index % 10 == 0))
    assert predictions(smf.logit("hit ~ 1", d).fit(disp=0)) == pytest.approx(0.1)
    repeated = smr.cross_validate(ols("y ~ x", D), repeats=3, seed=4).predictions
    assert repeated.shape == (600, 1) and not np.allclose(repeated.loc[0], repeated.loc[1])
    assert repeated.loc[0].iloc[:, 0].tolist() == predictions(ols("y ~ x", D), seed=4).tolist()


@pytest.mark.parametrize(
    "fit", [ols, lambda f, d: glm(f, d, F.Gamma(L.Log())), lambda f, d: smf.rlm(f, d).fit()]
)
def test_a_level_that_the_training_rows_lack_is_reported(fit):
    d = D.assign(g=D.g.where(D.index != 7, "z"))
    found = smr.cross_validate([fit("y ~ x + g", d), fit("y ~ x", d)], folds=5)
    assert found.predictions["(1)"].isna().to_numpy().nonzero()[0].tolist() == [7]
    assert "1 test row could not be predicted" in words(found)
    scored = found.predictions.dropna()
    assert found.to_frame().mae["(2)"] == pytest.approx((d.y - scored["(2)"]).abs().mean())


@pytest.mark.parametrize("events", [0, 1])
def test_separation_costs_only_the_rows_of_its_own_level(events):
    rare = D.index[D.g == "a"]
    d = D.assign(hit=D.hit.where(D.g != "a", 1 * D.index.isin(rare[:events])))
    found = predictions(glm("hit ~ x + g", d, F.Binomial()), folds=KFOLD)
    for train, test in KFOLD.split(d):
        separated, others = events == 0 or rare[0] in test, test[~np.isin(test, rare)]
        assert np.isnan(found[np.intersect1d(test, rare)]).all() == separated
        usable = d.iloc[train].query("g != 'a'") if separated else d.iloc[train]
        expected = glm("hit ~ x + g", usable, F.Binomial(), TIGHT).predict(d.iloc[others])
        assert found[others] == pytest.approx(expected.to_numpy(), rel=1e-5)


def test_too_many_refits_are_refused_at_once():
    with pytest.raises(smr.SmreportError, match="folds=10"):
        smr.cross_validate(glm("count ~ x", simulated(6000), F.Poisson()), folds="loo")


@pytest.fixture(scope="module", params=["processes", "dask"])
def executor(request):
    if request.param == "processes":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        from distributed import Client

        options = {
            "n_workers": 1,
            "threads_per_worker": 2,
            "dashboard_address": None,
            "host": "127.0.0.1",
        }
        with quiet(Client, **options) as client:
            yield client.get_executor()


@pytest.mark.filterwarnings("default")
def test_executors_give_identical_results(executor):
    for name in ("probit", "gamma", "nb2", "multinomial", "gee"):
        here, there = (
            smr.cross_validate(fitted(name), folds=3, executor=e) for e in (None, executor)
        )
        pd.testing.assert_frame_equal(here.to_frame(), there.to_frame(), rtol=1e-11, atol=0)


def test_an_interruption_cancels_the_waiting_refits():
    class Interrupted(Future):
        def result(self, timeout=None):
            raise KeyboardInterrupt

    class Stalled(list):
        def submit(self, *_):
            self.append(Interrupted())
            return self[-1]

    with pytest.raises(KeyboardInterrupt):
        smr.cross_validate(fitted("logit"), executor=(futures := Stalled()))
    assert len(futures) == 10 and all(future.cancelled() for future in futures)


def test_only_long_work_shows_a_progress_bar(monkeypatch, capsys):
    quick = predictions(fitted("logit"))
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "PATIENCE", -1)
    assert (
        predictions(fitted("logit")).tolist() == quick.tolist()
        and "Refitting" in capsys.readouterr().err
    )


def test_reports_and_comparisons_include_validation():
    models = [ols("y ~ z", D), ols("y ~ x + z", D)]
    expected = smr.cross_validate(models, folds=5).to_frame().rmse
    assert smr.compare(models, folds=5).to_frame().cv_rmse.tolist() == expected.tolist()
    text = words(smr.report(models, folds=5, sections="validation"))
    assert f"lowest RMSE, {expected.iloc[1]:.3f}" in text and "more than noise could give" in text


def rmse(result, data, **options):
    return smr.evaluate(result, "rmse", data=data, **options)["rmse"]


def test_held_out_rows_get_the_formulas_transforms(engine):
    result = ols("np.log(y) ~ center(x) + C(g) + I(z ** 2)", TRAIN)
    expected = sk.root_mean_squared_error(np.log(TEST.y), result.predict(TEST))
    awkward = TEST.iloc[:, ::-1].convert_dtypes().astype({"g": "category"}).set_axis([0] * 60)
    for data in (TEST, awkward, pl.from_pandas(TEST), TEST.to_dict("list")):
        assert rmse(result, data) == pytest.approx(expected)
    centred = ols("center(y) ~ x", TRAIN)
    assert rmse(centred, TEST) == pytest.approx(rmse(ols("y ~ x", TRAIN), TEST))


def test_held_out_problems_are_named(engine):
    result = smf.poisson("count ~ x + g", TRAIN, exposure=TRAIN.w).fit(disp=0)
    for data, options, match in [
        (TEST.assign(g=TEST.g.replace("c", "novel")), {"exposure": "w"}, "novel"),
        (TEST.drop(columns="x"), {"exposure": "w"}, "column 'x'"),
        (TEST.drop(columns="count"), {"exposure": "w"}, "column 'count'"),
        (TEST, {}, "exposure="),
        (TEST.assign(x=np.nan), {"exposure": "w"}, "no complete rows"),
        (TEST, {"exposure": D.w.to_numpy()}, "one value for each row"),
    ]:
        with pytest.raises(smr.SmreportError, match=match):
            rmse(result, data, **options)
    expected = sk.root_mean_squared_error(TEST["count"], result.predict(TEST, exposure=TEST.w))
    assert rmse(result, TEST, exposure="w") == pytest.approx(expected)
    assert rmse(result, TEST, exposure="w", offset="z") == pytest.approx(expected)  # another's


def test_dropped_rows_are_counted_and_criteria_are_undefined(engine):
    result, gaps = (
        ols("y ~ np.log(w)", TRAIN),
        TEST.assign(w=TEST.w.where(TEST.f > 1, -1), y=TEST.y.where(TEST.g != "a")),
    )
    complete = gaps[gaps.w > 0].dropna()
    found = smr.evaluate(result, ["r2", "aic", "n"], data=gaps, weights="f")
    assert found["r2"] == pytest.approx(
        sk.r2_score(complete.y, result.predict(complete), sample_weight=complete.f)
    )
    assert np.isnan(found["aic"]) and f"{60 - len(complete)} rows with missing values" in " ".join(
        found.notes
    )


def test_array_models_align_columns_by_name():
    result = sm.OLS(TRAIN.y, sm.add_constant(TRAIN[["x", "z"]])).fit()
    expected = rmse(ols("y ~ x + z", TRAIN), TEST)
    assert (
        rmse(result, TEST[["z", "y", "x"]])
        == rmse(result, (TEST.y, TEST[["z", "x"]]))
        == pytest.approx(expected)
    )
    bare = sm.OLS(TRAIN.y.to_numpy(), result.model.exog).fit()
    assert rmse(
        bare, (TEST.y.tolist(), sm.add_constant(TEST[["x", "z"]].to_numpy()))
    ) == pytest.approx(expected)


def test_a_held_out_text_response_keeps_its_event(engine):
    d = D.assign(passed=np.where(D.hit, "yes", "no"))
    result, new = glm("passed ~ x", d.head(140), F.Binomial()), d.tail(60).query("passed == 'yes'")
    assert smr.evaluate(result, "brier", data=new)["brier"] == pytest.approx(
        (result.predict(new) ** 2).mean()
    )


@pytest.mark.parametrize("name", ["wls", "logit", "grouped", "multinomial", "quantile"])
def test_a_resample_scores_as_its_repeated_rows_do(name):
    fit = smr.adapters.read(quiet(MODELS[name]))
    p = fit.predictions
    counts = np.random.default_rng(0).poisson(1, (len(p.observed), 3))
    for metric in smr.METRICS.values():
        if metric.resamples and np.isfinite(metric.compute(fit)[0]):
            expected = [metric.function(p.take(np.repeat(np.arange(len(c)), c))) for c in counts.T]
            assert metric.function(p.resampled(1.0 * counts)) == pytest.approx(
                expected, abs=1e-10
            ), metric.key


def test_intervals_are_seeded_and_agree_with_scipy():
    result = ols("y ~ x", D)
    frame = smr.evaluate(result, ["rmse", "aic"], data=D, ci=0.9, resamples=8000).to_frame()
    root_mean = lambda squares, axis: np.sqrt(squares.mean(axis))  # noqa: E731
    theirs = stats.bootstrap(
        [result.resid**2], root_mean, confidence_level=0.9, method="percentile", random_state=0
    )
    assert frame.loc["rmse", ["lower", "upper"]].tolist() == pytest.approx(
        theirs.confidence_interval, rel=0.005
    )
    assert frame.loc["aic", ["lower", "upper"]].isna().all()
    first, again, other = (
        smr.evaluate(result, "mae", data=D, ci=0.9, seed=s).to_frame() for s in (1, 1, 2)
    )
    assert first.equals(again) and not first.equals(other)


def test_cluster_intervals_do_not_shrink_when_rows_are_copied():
    copied = D.loc[D.index.repeat(4)].reset_index(names="person")
    result = ols("y ~ x", D)
    single = smr.evaluate(result, "rmse", data=D, ci=0.95).to_frame()
    clustered = smr.evaluate(result, "rmse", data=copied, ci=0.95, groups="person").to_frame()
    assert clustered.to_numpy() == pytest.approx(single.to_numpy(), rel=0.01)


def test_reports_and_comparisons_include_held_out_accuracy():
    models = {"Plain": ols("y ~ x + z", TRAIN), "Log": ols("np.log(y) ~ x", TRAIN)}
    new = TEST.assign(z=TEST.z.where(TEST.f > 1))
    shared, frame = new.dropna(), smr.compare(models, data=new).to_frame()
    assert frame.test_rmse["Plain"] == pytest.approx(rmse(models["Plain"], shared))
    expected = sk.root_mean_squared_error(
        shared.y, np.exp(models["Log"].predict(shared)) * np.exp(models["Log"].resid).mean()
    )
    assert frame.test_rmse["Log"] == pytest.approx(expected)
    text = words(smr.report(models, data=new, sections="validation"))
    assert f"“{frame.test_rmse.idxmin()}” has the lowest RMSE" in text


def test_losses_at_different_quantiles_name_no_best():
    models = [quiet(smf.quantreg("y ~ x", D).fit, q=q) for q in (0.1, 0.5)]
    assert smr.cross_validate(models, folds=3).best is None


def test_least_squares_leaves_out_many_groups_without_refits():
    d = simulated(12_000)
    result = ols("y ~ x", d)
    found = predictions(result, folds="loo", groups=np.arange(12_000) // 2)
    assert found[:2] == pytest.approx(
        ols("y ~ x", d.iloc[2:]).predict(d.head(2)).to_numpy(), rel=1e-10
    )
