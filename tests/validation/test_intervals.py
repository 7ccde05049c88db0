"""Intervals of metrics, against jackknives of plain refits and SciPy's t distribution."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reading import words
from scipy import stats
from sklearn import metrics as sk
from zoo import F, glm, ols, simulated

import smreport as smr
from smreport.validation import dealing

D = simulated()
NEW = simulated(seed=1)
TEN = D.assign(school=D.index % 10)  # each school is one fold


def limits(evaluation, key):
    return evaluation.to_frame().loc[key, ["lower", "upper"]].tolist()


def jackknife(value, replicates, level=0.95):
    """Return the t interval of Tukey's pseudo-values, centred on the value."""
    blocks = len(replicates)
    pseudo_values = blocks * value - (blocks - 1) * np.array(replicates)
    return np.array(stats.t.interval(level, blocks - 1, value, stats.sem(pseudo_values)))


def out_of_fold(refit, data, folds):
    parts = [refit(data[folds != fold]).predict(data[folds == fold]) for fold in set(folds)]
    return pd.concat(parts).loc[data.index]


def log_rmse(errors):
    return np.log(np.mean(errors**2)) / 2


def test_the_auc_of_noise_is_cross_validated_and_jackknifed_with_refits():
    data = D.assign(hit=NEW.hit)

    def refit(rows):
        return smf.logit("hit ~ x + z", rows).fit(disp=0)

    def auc(rows):
        risks = out_of_fold(refit, rows, rows.fold)
        by_fold = [fold for _, fold in rows.assign(risk=risks).groupby("fold")]
        pairs = [fold.hit.sum() * (1 - fold.hit).sum() for fold in by_fold]
        aucs = [sk.roc_auc_score(fold.hit, fold.risk) for fold in by_fold]
        return np.average(aucs, weights=pairs)

    data["fold"] = dealing.deal_rows(10, len(data), data.hit.to_numpy(), (0, 0))
    result = refit(data)
    evaluation = smr.evaluate(result, ["auc", "aic"], ci=0.9)
    frame = evaluation.to_frame()
    assert list(frame) == ["value", "cross_validated", "lower", "upper"]
    assert evaluation["auc"] == pytest.approx(sk.roc_auc_score(data.hit, result.predict()))
    value = auc(data)
    assert frame.cross_validated["auc"] == pytest.approx(value)
    replicates = [auc(data[data.fold != fold]) for fold in range(10)]
    assert limits(evaluation, "auc") == pytest.approx(jackknife(value, replicates, 0.9))
    assert frame.loc["aic"].isna().tolist() == [False, True, True, True]
    assert "In sample Cross-validated 90% CI" in " ".join(str(evaluation).split())
    assert "not for the value in sample" in words(evaluation)


def test_a_bias_keeps_the_noise_that_refits_would_hide():
    predicted = out_of_fold(lambda rows: ols("y ~ x", rows), TEN, TEN.school)
    fold_means = (predicted - TEN.y).groupby(TEN.school).mean()
    evaluation = smr.evaluate(ols("y ~ x", TEN), "bias", ci=0.95, groups="school")
    expected = stats.ttest_1samp(fold_means, 0).confidence_interval()
    assert limits(evaluation, "bias") == pytest.approx(expected)


def test_copies_of_rows_are_jackknifed_as_repeated_rows_are():
    data = D.head(40)
    splits = dealing.split_copies(10, data.f.to_numpy(), (0, 0))
    folds = [
        data.iloc[split.test.repeat(split.copies.astype(int))].assign(fold=fold)
        for fold, split in enumerate(splits)
    ]
    repeated = pd.concat(folds, ignore_index=True)

    def log_error(rows):
        return log_rmse(rows.y - out_of_fold(lambda kept: ols("y ~ x + z", kept), rows, rows.fold))

    replicates = [log_error(repeated[repeated.fold != fold]) for fold in range(10)]
    expected = np.exp(jackknife(log_error(repeated), replicates))
    weighted = glm("y ~ x + z", data, F.Gaussian(), freq_weights=data.f)
    assert limits(smr.evaluate(weighted, "rmse", ci=0.95), "rmse") == pytest.approx(expected)


def test_held_out_clusters_get_a_jackknife_of_the_logarithm_with_t():
    result = ols("y ~ x", D)
    errors = NEW.y - result.predict(NEW)
    replicates = [log_rmse(errors[NEW.school != school]) for school in range(12)]
    evaluation = smr.evaluate(result, "rmse", data=NEW, ci=0.95, groups="school")
    assert list(evaluation.to_frame()) == ["value", "lower", "upper"]
    expected = np.exp(jackknife(log_rmse(errors), replicates))
    assert limits(evaluation, "rmse") == pytest.approx(expected)
    assert "jackknife over 12 groups" in words(evaluation)


def test_a_correlation_stops_at_one():
    new = NEW.head(10).assign(y=lambda rows: rows.x.where(rows.index > 0, 0))
    evaluation = smr.evaluate(ols("y ~ x", D), "pearson_r", data=new, ci=0.999, groups=range(10))
    lower, upper = limits(evaluation, "pearson_r")
    assert lower < upper == 1


def test_a_metric_that_never_varies_has_no_interval():
    new = NEW.assign(hit=(NEW.x > 0).astype(int))
    result = glm("hit ~ x", D, F.Binomial())
    evaluation = smr.evaluate(result, "auc", data=new, ci=0.95, groups=NEW.index % 10)
    assert np.isnan(limits(evaluation, "auc")).all()
    assert "There is no interval for AUC" in words(evaluation)


@pytest.mark.parametrize("data", [None, TEN])
def test_nine_clusters_are_refused_and_ten_are_not(data):
    result = ols("y ~ x", TEN)
    with pytest.raises(smr.DataError, match="at least 10 groups, but these rows have 9"):
        smr.evaluate(result, "rmse", ci=0.95, data=data, groups=TEN.index % 9)
    lower, upper = limits(smr.evaluate(result, ci=0.95, data=data, groups="school"), "rmse")
    assert lower < 1 < upper  # the errors' true standard deviation


def test_a_fit_that_cannot_be_refitted_has_intervals_only_on_held_out_rows():
    lasso = smf.ols("y ~ x + z", D).fit_regularized(alpha=0.01)
    with pytest.raises(smr.UnsupportedModelError, match=r"its penalty\. .* as data="):
        smr.evaluate(lasso, ci=0.95)
    lower, upper = limits(smr.evaluate(lasso, ci=0.95, data=NEW), "rmse")
    assert lower < sk.root_mean_squared_error(NEW.y, lasso.predict(NEW)) < upper


def test_a_report_cross_validates_a_logged_response_in_its_original_units():
    shuffled = TEN.sample(frac=1, random_state=0)
    models = {"Plain": ols("y ~ x", TEN), "Log": ols("np.log(y) ~ x + z", shuffled)}
    errors = []
    for _, test in TEN.groupby("school"):
        refit = ols("np.log(y) ~ x + z", TEN.drop(test.index))
        errors.append(test.y - np.exp(refit.predict(test)) * np.exp(refit.resid).mean())
    expected = np.exp(log_rmse(pd.concat(errors)))
    report = smr.report(models, sections=["metrics"], metrics=["rmse"], ci=0.95, groups="school")
    assert f"{expected:.3f}[" in words(report)


def test_a_median_is_jackknifed_over_ten_large_blocks():
    result = ols("y ~ x", D)
    errors = (NEW.y - result.predict(NEW)).abs()
    pairs = NEW.index // 2
    replicates = [np.log(errors[pairs % 10 != block].median()) for block in range(10)]
    evaluation = smr.evaluate(result, "median_ae", data=NEW, ci=0.95, groups=pairs)
    expected = np.exp(jackknife(np.log(errors.median()), replicates))
    assert limits(evaluation, "median_ae") == pytest.approx(expected)


def test_crossed_clusters_add_their_variances():
    data = D.assign(firm=D.index % 10, year=D.index // 20)
    ways = data[["firm", "year"]].to_numpy()
    result = ols("y ~ x", data, cov_type="cluster", cov_kwds={"groups": ways})
    new = NEW.assign(firm=data.firm, year=data.year)
    errors = result.predict(new) - new.y
    sems = [stats.sem(errors.groupby(way).mean()) for way in ways.T]
    expected = stats.t.interval(0.95, 9, errors.mean(), np.hypot(*sems))
    evaluation = smr.evaluate(result, "bias", data=new, ci=0.95)
    assert limits(evaluation, "bias") == pytest.approx(expected)
