"""A refit is of the user's model and rows, or it is refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from sklearn import model_selection as ms
from statsmodels.base._penalties import PSD
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.regression.mixed_linear_model import MixedLMParams
from zoo import COUNT, MODELS, F, firms, fitted, from_r, glm, ols, quiet, simulated, visits

import smreport as smr

D = simulated()
KFOLD = ms.KFold(3, shuffle=True, random_state=1)
SLEEP = from_r("lme4", "sleepstudy").assign(late=lambda d: d.Days > 4)


def predictions(result, **options):
    return smr.cross_validate(result, **options).predictions.iloc[:, 0].to_numpy()


def plain_refits(fit, data, splitter, groups=None):
    predicted = pd.Series(np.nan, data.index)
    for train, test in splitter.split(data, groups=groups):
        predicted.iloc[test] = quiet(fit, data.iloc[train]).predict(data.iloc[test])
    return predicted.to_numpy()


def on_fewer_rows(result, data, response):
    """Its coefficients once another model has cost it every fifth row."""
    other = ols(f"{response} ~ 1", data[np.arange(len(data)) % 5 > 0])
    return smr.table([result, other], common_sample=True).to_frame().query("model == '(1)'")


def test_a_negative_binomial_of_poisson_counts_has_poissons_folds():
    d = D.assign(count=np.random.default_rng(0).binomial(6, 1 / (1 + np.exp(1 - D.x / 3))))
    result = quiet(smf.negativebinomial("count ~ x", d).fit, disp=0)
    expected = plain_refits(lambda train: glm("count ~ x", train, F.Poisson()), d, KFOLD)
    assert predictions(result, folds=KFOLD) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "name", sorted(MODELS.keys() - {"gls", "glsar", "gam", "lasso", "lasso_logit"})
)
def test_every_fold_is_scored(name):
    assert np.isfinite(predictions(fitted(name), folds=5)).all()


def test_hurdle_folds_are_each_parts_own_maximum():
    whole = fitted("hurdle_nb")
    train, test = next(KFOLD.split(visits))
    model = HurdleCountModel.from_formula(COUNT, visits.iloc[train], dist="negbin")
    parts = zip(
        (model.model1, model.model2), (whole.results_zero, whole.results_count), strict=True
    )
    params = [quiet(part.fit, own.params, method="newton", disp=0).params for part, own in parts]
    expected = model.predict(np.concatenate(params), whole.model.exog[test])
    assert predictions(whole, folds=KFOLD)[test] == pytest.approx(expected, rel=1e-5)


def test_a_redescending_fit_keeps_its_start():
    d = D.assign(y=np.where(D.x > 1, -12 * D.x, 2 * D.x) + D.z / 5)

    def fit(rows):
        return smf.rlm("y ~ x", rows, M=sm.robust.norms.TukeyBiweight()).fit(start_params=[0, 2])

    assert predictions(fit(d), folds=KFOLD) == pytest.approx(plain_refits(fit, d, KFOLD), abs=1e-4)
    expected = fit(d[d.index % 5 > 0]).params.tolist()
    assert on_fewer_rows(fit(d), d, "y").estimate.tolist() == pytest.approx(expected, abs=1e-4)


UNCORRELATED = MixedLMParams.from_components(np.ones(2), np.eye(2))
MIXED = {
    "slopes": ({"re_formula": "~Days"}, {}),
    "free": ({"re_formula": "~Days"}, {"free": UNCORRELATED}),
    "penalty": ({}, {"cov_pen": PSD(5)}),
    "components": ({"re_formula": "1", "vc_formula": {"late": "0 + C(late)"}}, {"reml": False}),
}


@pytest.mark.parametrize("kind", MIXED)
def test_mixed_refits_keep_their_options(kind):
    def fit(rows):
        model = smf.mixedlm("Reaction ~ Days", rows, groups="Subject", **MIXED[kind][0])
        return quiet(
            model.fit, method="bfgs" if kind == "free" else "nm", maxiter=2000, **MIXED[kind][1]
        )

    d = SLEEP[SLEEP.index % 7 > 0]
    expected = plain_refits(fit, d, ms.GroupKFold(3), d.Subject)
    assert predictions(fit(d), folds=ms.GroupKFold(3)) == pytest.approx(expected, rel=1e-4)
    found, plain = on_fewer_rows(fit(d), d, "Reaction"), fit(d[np.arange(len(d)) % 5 > 0])
    assert found.std_error[:2].tolist() == pytest.approx(plain.bse_fe.tolist(), rel=2e-3)
    assert found.estimate.iloc[-1] == pytest.approx(plain.scale, rel=2e-3)


STRUCTURES = {
    "autoregressive": lambda: sm.cov_struct.Autoregressive(grid=False),
    "on a grid": lambda: sm.cov_struct.Autoregressive(grid=True),
    "stationary": lambda: sm.cov_struct.Stationary(max_lag=1, grid=True),
    "unstructured": sm.cov_struct.Unstructured,
    "nested": sm.cov_struct.Nested,
}


@pytest.mark.parametrize("kind", STRUCTURES)
def test_gee_refits_start_afresh(kind):
    d = D.assign(id=D.index % 50, wave=D.index // 50, y=D.y + np.cos(D.index % 50))

    def fit(rows):
        more = {
            "unstructured": {"time": rows.wave.to_numpy()},
            "nested": {"dep_data": "0 + I(wave // 2)"},
        }.get(kind, {})
        model = quiet(smf.gee, "y ~ x", "id", rows, cov_struct=STRUCTURES[kind](), **more)
        return quiet(model.fit, scaling_factor=2.0)

    expected = plain_refits(fit, d, ms.GroupKFold(3), d.id)
    assert predictions(fit(d), folds=ms.GroupKFold(3)) == pytest.approx(expected, rel=1e-5)
    expected = fit(d[d.index % 5 > 0]).bse.tolist()
    assert on_fewer_rows(fit(d), d, "y").std_error.tolist() == pytest.approx(expected, rel=1e-4)


def test_a_gee_knows_which_rows_it_dropped():
    d = D.assign(x=D.x.where(D.index % 7 > 0))
    gaps, complete = (smf.gee("y ~ x + I(x ** 2)", "school", f).fit() for f in (d, d.dropna()))
    found, expected = (smr.table(r, marginal_effects=True).to_frame() for r in (gaps, complete))
    pd.testing.assert_frame_equal(found, expected)
    assert "29 with missing values" in words(smr.report(gaps, sections="models"))


def test_an_option_that_the_result_does_not_record_is_refused():
    result = quiet(smf.quantreg("y ~ x", D).fit, kernel="gau", bandwidth="bofinger")
    with pytest.raises(smr.UnsupportedModelError, match="does not reproduce"):
        on_fewer_rows(result, D, "y")


def test_renumbered_rows_are_not_taken_for_the_same_ones():
    d = D.assign(z=D.z.where(D.index % 7 > 0))
    whole, complete = ols("y ~ x", d), d.dropna()
    for formula in ("y ~ x + z", "y ~ z", "np.log(y) ~ z"):
        with pytest.raises(smr.DataError, match="reset_index"):
            smr.compare([whole, ols(formula, complete.reset_index(drop=True))], common_sample=True)
    found = smr.compare([whole, ols("y ~ z", complete)], common_sample=True).to_frame()
    assert found.aic["(1)"] == pytest.approx(ols("y ~ x", complete).aic)


def test_a_model_that_cannot_be_validated_does_not_stop_the_others():
    d = D.assign(leak=D.hit)
    models = {n: glm(f"hit ~ {n}", d, F.Binomial()) for n in ("x", "leak")}
    assert "“leak” could not be cross-validated" in words(
        smr.report(models, folds=10, sections="validation")
    )
    assert smr.compare(models, folds=10).to_frame().cv_auc.isna().tolist() == [False, True]


def test_a_splitter_sees_the_users_own_groups():
    class Named:
        def split(self, design, y, groups):
            yield np.flatnonzero(groups != "IBM"), np.flatnonzero(groups == "IBM")

    found = predictions(ols("y ~ x", firms), folds=Named(), groups="firm")
    assert (np.isfinite(found) == (firms.firm == "IBM")).all()


def test_a_refit_can_score_new_data_and_give_effects():
    d = D.assign(z=D.z.where(D.index % 7 > 0))
    models = [glm(f"hit ~ x * g{more}", d, F.Binomial()) for more in ("", " + z")]
    plain = glm("hit ~ x * g", d.dropna(), F.Binomial())
    found = smr.compare(models, common_sample=True, data=D).to_frame().test_rmse["(1)"]
    assert found == pytest.approx(np.sqrt(np.mean((D.hit - plain.predict(D)) ** 2)))
    effects = smr.table(models, common_sample=True, marginal_effects=True).to_frame().estimate
    alone = smr.table(plain, marginal_effects=True).to_frame().estimate
    assert effects[:3].tolist() == pytest.approx(alone.tolist())
