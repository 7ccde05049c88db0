"""Folds and resamples follow the fit's dependence, and out-of-sample metrics are not biased."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from scipy import special, stats
from sklearn import metrics as sk
from sklearn import model_selection as ms
from zoo import MODELS, F, L, fitted, from_r, glm, ols, quiet, simulated

import smreport as smr

D = simulated()
TRAIN, TEST = D.iloc[:140], D.iloc[140:]
KFOLD = ms.KFold(4, shuffle=True, random_state=1)
TESTS = [test for _, test in KFOLD.split(D)]


def clustered(formula, d, *names):
    groups = d[list(names)].to_numpy().squeeze()
    return ols(formula, d, cov_type="cluster", cov_kwds={"groups": groups})


def predictions(result, **options):
    return smr.cross_validate(result, **options).predictions.iloc[:, 0]


def test_the_fits_clusters_are_the_default_folds_and_resamples():
    own, plain = clustered("y ~ x", D, "school"), ols("y ~ x", D)
    assert predictions(own).equals(predictions(plain, groups="school"))
    for data in (None, TEST):
        found = smr.evaluate(own, "rmse", ci=0.9, data=data).to_frame()
        assert found.equals(
            smr.evaluate(plain, "rmse", ci=0.9, data=data, groups="school").to_frame()
        )
    with pytest.raises(smr.DataError, match="groups="):
        smr.evaluate(own, ci=0.9, data=TEST.drop(columns="school"))


def test_crossed_clusters_are_both_held_out():
    d = D.assign(a=D.index % 2, b=D.index // 100)
    found, corner = predictions(clustered("y ~ x", d, "a", "b")), (d.a == 0) & (d.b == 0)
    expected = ols("y ~ x", d[(d.a == 1) & (d.b == 1)]).predict(d[corner])
    assert found[corner].tolist() == pytest.approx(expected.tolist())


def test_clusters_with_fixed_effects_are_split_and_give_no_verdict():
    models = [clustered(f"y ~ C(school){more}", D, "school") for more in ("", " + x")]
    found = smr.cross_validate(models)
    assert found.predictions.notna().all(axis=None) and "cannot say" in words(found)


def test_serial_errors_get_consecutive_folds():
    result = ols("y ~ x", D, cov_type="HAC", cov_kwds={"maxlags": 4})
    assert predictions(result, folds=7).equals(predictions(ols("y ~ x", D), folds=ms.KFold(7)))


def test_auc_and_correlations_compare_rows_within_a_fold():
    found = smr.cross_validate(
        glm("hit ~ x", D, F.Binomial()), ["auc", "pearson_r", "kendall_tau"], folds=KFOLD
    )
    frame, predicted = found.to_frame().iloc[0], found.predictions.iloc[:, 0]
    pairs = [D.hit[test].sum() * (1 - D.hit[test]).sum() for test in TESTS]
    aucs = [sk.roc_auc_score(D.hit[test], predicted[test]) for test in TESTS]
    assert frame.auc == pytest.approx(np.average(aucs, weights=pairs))
    centred = [np.concatenate([v[t] - v[t].mean() for t in TESTS]) for v in (D.hit, predicted)]
    assert frame.pearson_r == pytest.approx(stats.pearsonr(*centred).statistic)
    taus = [stats.kendalltau(D.hit[test], predicted[test]).statistic for test in TESTS]
    assert frame.kendall_tau == pytest.approx(np.average(taus, weights=np.sqrt(pairs)), rel=1e-3)


def test_an_auc_that_rests_on_one_fold_has_no_standard_error():
    rows = np.arange(len(D))
    folds = [(rows[40:], rows[:40])]
    found = smr.cross_validate(glm("hit ~ x", D, F.Binomial()), "auc", folds=folds).to_frame()
    assert found.auc.item() > 0.5 and np.isnan(found.se_auc.item())


def test_a_weak_predictor_keeps_its_auc():
    result = smf.logit("low ~ smoke", from_r("MASS", "birthwt")).fit(disp=0)
    assert smr.cross_validate(result).to_frame().auc.item() == pytest.approx(0.585, abs=0.01)
    alone = smr.cross_validate(result, ["auc", "spearman_rho"], folds="loo")
    assert alone.to_frame()[["auc", "spearman_rho"]].isna().all(axis=None)
    assert "only within a fold" in words(alone)


def test_frequency_weights_are_repeated_rows():
    d = from_r("datasets", "Titanic").assign(lived=lambda d: 1 * (d.Survived == "Yes"))
    table = glm("lived ~ Sex + Class + Age", d, F.Binomial(), freq_weights=d.Freq)
    rows = glm("lived ~ Sex + Class + Age", d.loc[d.index.repeat(d.Freq)], F.Binomial())
    found, expected = (smr.cross_validate(fit, repeats=3).to_frame() for fit in (table, rows))
    assert found.auc.item() == pytest.approx(expected.auc.item(), abs=0.005)
    losses = -stats.bernoulli.logpmf(rows.model.endog, rows.fittedvalues)
    assert found.se_log_loss.item() == pytest.approx(stats.sem(losses), rel=0.6)
    weighted = glm("y ~ x", D, F.Gaussian(), freq_weights=D.f)
    repeated = predictions(ols("y ~ x", D.loc[D.index.repeat(D.f)]), folds="loo")
    assert predictions(weighted, folds="loo").tolist() == pytest.approx(
        repeated.groupby(level=0).first().tolist()
    )


@pytest.mark.parametrize(("code", "inverse"), [("np.log", np.exp), ("np.sqrt", np.square)])
def test_a_transformed_response_is_smeared_from_the_training_rows(code, inverse):
    found = smr.cross_validate([ols("y ~ x", D), ols(f"{code}(y) ~ x", D)], folds=KFOLD).predictions
    for train, test in KFOLD.split(D):
        plain = ols(f"{code}(y) ~ x", D.iloc[train])
        expected = inverse(
            np.add.outer(plain.predict(D.iloc[test]).to_numpy(), plain.resid.to_numpy())
        )
        assert found["(2)"][test].tolist() == pytest.approx(expected.mean(axis=1))


def test_a_mixed_model_is_set_against_its_fixed_part_in_sample():
    sleep = from_r("lme4", "sleepstudy")
    result = smf.mixedlm("Reaction ~ Days", sleep, groups="Subject", re_formula="~Days").fit()
    found = smr.cross_validate(result)
    expected = sk.root_mean_squared_error(sleep.Reaction, result.predict(sleep))
    assert found.to_frame().in_sample_rmse.item() == pytest.approx(expected)
    assert "flatters" not in words(found)


def test_a_small_lead_on_few_held_out_rows_is_within_noise():
    models = [ols("y ~ x", TRAIN), ols("y ~ x + w", TRAIN)]
    assert "within what noise could give" in words(smr.compare(models, data=TEST.head(10)))


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [("hit", F.Binomial, special.logit), ("count", F.Poisson, np.log), ("y", F.Gaussian, np.array)],
)
def test_calibration_is_a_regression_on_the_predictions(response, family, link):
    result = glm(f"{response} ~ x + g", TRAIN, family())
    linear, y = link(result.predict(TEST)), TEST[response]
    slope = sm.GLM(y.to_numpy(), sm.add_constant(np.asarray(linear)), family()).fit().params[1]
    intercept = sm.GLM(y.to_numpy(), np.ones(60), family(), offset=linear).fit().params[0]
    found = smr.evaluate(result, ["calibration_slope", "calibration_intercept"], data=TEST)
    assert list(found.values()) == pytest.approx([slope, intercept], rel=1e-5)


DENSITIES = {
    "y": (F.Gaussian, lambda fit, mean: stats.norm(mean, np.sqrt(fit.scale)).logpdf),
    "w": (
        lambda: F.Gamma(L.Log()),
        lambda fit, mean: stats.gamma(1 / fit.scale, scale=mean * fit.scale).logpdf,
    ),
    "count": (F.Poisson, lambda fit, mean: stats.poisson(mean).logpmf),
}


@pytest.mark.parametrize("response", DENSITIES)
def test_log_score_and_deviance_use_only_the_training_rows(response):
    (family, density), keys, expected = DENSITIES[response], ["log_score", "deviance"], np.zeros(2)
    for train, test in KFOLD.split(D):
        plain, y = (
            glm(f"{response} ~ x", D.iloc[train], family(), {"tol": 1e-12}),
            D[response][test],
        )
        mean = plain.predict(D.iloc[test])
        own = np.array([density(plain, mean)(y).mean(), family().deviance(y, mean)])
        assert list(smr.evaluate(plain, keys, data=D.iloc[test]).values()) == pytest.approx(own)
        expected += own * [1 / 4, 1]
    found = smr.cross_validate(glm(f"{response} ~ x", D, family()), keys, folds=KFOLD).to_frame()
    assert found[keys].iloc[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    [
        "nb2",
        "nb1",
        "zip",
        "zinb",
        "zigp",
        "hurdle_nb",
        "truncated_nb",
        "generalised",
        "beta",
        "ordered",
    ],
)
def test_the_log_score_of_the_fitted_rows_is_their_likelihood(name):
    result = quiet(MODELS[name])
    found = smr.evaluate(result, ["log_score", "n"], data=result.model.data.frame)
    assert found["log_score"] * found["n"] == pytest.approx(result.llf)
    assert (
        smr.cross_validate(result, "log_score", folds=3).to_frame().log_score.item()
        < found["log_score"]
    )


def test_the_plot_shows_the_out_of_fold_predictions():
    found = smr.cross_validate([ols("y ~ x", D), ols("y ~ z", D)])
    drawn = pd.Series(found.plot().axes[1].lines[0].get_xdata())
    assert sorted(drawn) == pytest.approx(sorted(found.predictions["(2)"]))
    risks = smr.cross_validate(fitted("logit")).plot().axes[0]
    assert len(risks.lines[0].get_xdata()) == 10 and risks.get_ylabel() == "Observed risk"


def test_a_weighted_rows_prediction_is_the_mean_of_its_copies():
    result = glm("y ~ x", D, F.Gaussian(), freq_weights=D.f)
    found = smr.cross_validate(result, {"mean": lambda _, predicted: predicted.mean()}, folds=3)
    by_row = np.average(found.predictions.to_numpy().ravel(), weights=D.f)
    assert by_row == pytest.approx(found.to_frame()["mean"].item(), rel=1e-10)
