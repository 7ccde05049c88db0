"""Evidence is graded, and a best model named, only where the likelihood can bear it."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, row, words
from scipy import stats
from statsmodels.stats.sandwich_covariance import S_hac_simple
from zoo import F, firms, from_r, glm, ols, quiet, simulated, spector

import smreport as smr
from smreport.model.dependence import Dependence

D = simulated(1200).assign(
    id=lambda d: d.index // 6,
    noise=lambda d: np.repeat(d.z[:200].to_numpy(), 6),
    shared=lambda d: d.x + np.repeat(d.w[200:400].to_numpy(), 6) * 4 + d.z,
)
DEPENDENT = {
    "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": D.id}},
    "HAC": {"cov_type": "HAC", "cov_kwds": {"maxlags": 20}},
    "panel": {"cov_type": "hac-panel", "cov_kwds": {"groups": D.id.to_numpy(), "maxlags": 5}},
}


def is_graded(comparison, key="aic"):
    return comparison.to_frame()[f"weight_{key}"].notna().all()


@pytest.mark.parametrize("kind", DEPENDENT)
def test_dependent_rows_get_criteria_but_no_grades(kind):
    models = [ols(f"shared ~ {terms}", D, **DEPENDENT[kind]) for terms in ("1", "x")]
    comparison = smr.compare(models)
    frame = comparison.to_frame()
    assert frame.delta_aic.iloc[0] == pytest.approx(models[0].aic - models[1].aic)
    assert frame.filter(regex="weight|evidence|bayes").isna().all(axis=None)
    assert comparison.best == "(2)" and "the fit's own Wald" in words(comparison)
    assert "strong" not in words(smr.report(models, sections=["reading", "metrics", "methods"]))


def test_a_lower_aic_that_the_wald_test_does_not_confirm_names_no_best():
    d = D.assign(shared=D.shared + 0.03 * D.noise)
    models = [ols(f"shared ~ x{more}", d, **DEPENDENT["cluster"]) for more in ("", " + noise")]
    assert models[1].aic < models[0].aic and models[1].pvalues.noise > 0.05
    assert smr.compare(models).best is None and smr.compare(models, criterion="aic").best == "(2)"


def test_the_test_against_the_null_is_the_fits_own():
    result = smf.logit("hit ~ z + noise", D).fit(disp=0, **DEPENDENT["cluster"])
    found, theirs = smr.evaluate(result), result.wald_test("z = 0, noise = 0", scalar=True)
    assert [found["lr_chi2"], found["lr_p"]] == pytest.approx([theirs.statistic, theirs.pvalue])
    assert "Wald p" in words(found) and smr.evaluate(result, "n_groups")["n_groups"] == 200


def test_five_clusters_give_no_conclusion_by_the_fits_own_test():
    few = {"cov_type": "cluster", "cov_kwds": {"groups": D.id % 5}}
    models = [ols(f"shared ~ {terms}", D, **few) for terms in ("1", "x")]
    comparison = smr.compare(models, inference="fit")
    assert comparison.tests.p_value[0] == pytest.approx(models[1].pvalues.x)
    assert comparison.best is None and not comparison.tests.reliable[0]
    assert "supports no conclusion" in words(comparison)


def test_robust_errors_that_bear_out_the_likelihood_keep_their_grades():
    d = D.assign(wild=D.z * D.x**2)
    for response, graded in (("y", True), ("wild", False)):
        models = [ols(f"{response} ~ {terms}", d, cov_type="HC1") for terms in ("1", "x")]
        assert is_graded(smr.compare(models)) == graded


def test_overdispersed_counts_get_the_scaled_f_and_qaic():
    quine = from_r("MASS", "quine")
    models = [glm(f"Days ~ Eth + Age{more}", quine, F.Poisson()) for more in ("", " + Sex")]
    comparison = smr.compare(models)
    quasi = glm("Days ~ Eth + Age + Sex", quine, F.Poisson(), {"scale": "X2", "use_t": True})
    assert comparison.tests.p_value[0] == pytest.approx(quasi.pvalues["Sex[T.M]"], rel=1e-4)
    assert comparison.best == "(1)" and is_graded(comparison, "qaic") and not is_graded(comparison)
    assert comparison.to_frame().evidence_bic_prime.isna().all()
    assert smr.compare(models, criterion="aic").best == "(2)"


def test_qic_is_at_the_estimated_dispersion():
    d = D.assign(count=D["count"] * 9)
    small, large = (
        smf.gee(f"count ~ x{more}", "id", d, family=F.Poisson()).fit() for more in ("", " + z")
    )
    scaled = smf.gee("count ~ x + z", "id", d, family=F.Poisson()).fit(scale="X2")
    frame = smr.compare([small, large]).to_frame()
    assert frame.qic.iloc[1] == pytest.approx(smr.evaluate(scaled)["qic"])
    assert frame.delta_qic.max() < 4 and frame.evidence_qic.isna().all()


def test_modified_poisson_is_a_working_model_of_risks():
    risks, logit = (
        glm("hit ~ x", D, F.Poisson(), {"cov_type": "HC0"}),
        glm("hit ~ x", D, F.Binomial()),
    )
    assert smr.compare([risks, logit]).best is None and "working" in words(
        smr.compare([risks, logit])
    )
    gee = smf.gee("hit ~ x", "id", D, family=F.Poisson()).fit()
    rates = glm("hit ~ x", D, F.Poisson(), exposure=D.w)
    assert cells(smr.table([risks, gee, rates], exponentiate=True))[2][1:] == [
        "Risk ratio", "Risk ratio", "Rate ratio",
    ]  # fmt: skip


def test_a_plugged_in_alpha_is_counted_against_other_families():
    quine = from_r("MASS", "quine")
    estimated = quiet(smf.negativebinomial("Days ~ Eth", quine).fit, method="newton", disp=0)
    plugged = glm("Days ~ Eth", quine, F.NegativeBinomial(alpha=estimated.params.alpha))
    comparison = smr.compare([plugged, estimated], criterion="bic")
    assert comparison.to_frame().bic.tolist() == pytest.approx([estimated.bic] * 2)
    assert (
        "tie for the lowest BIC" in words(comparison)
        and row(comparison, "Evidence") == ["best"] * 2
    )


def test_a_fit_that_did_not_converge_is_never_best():
    stopped = quiet(smf.logit("GRADE ~ GPA + PSI", spector).fit, maxiter=2, disp=0)
    models = [smf.logit(f"GRADE ~ {x}", spector).fit(disp=0) for x in ("TUCE", "GPA")]
    assert stopped.aic < min(model.aic for model in models)
    comparison = smr.compare([*models, stopped])
    assert comparison.best is None and comparison.to_frame().delta_aic.isna().tolist() == [0, 0, 1]


def test_with_few_rows_for_each_parameter_aicc_decides():
    d = simulated(24).assign(id=lambda d: d.index % 20)
    models = [ols("y ~ x", d), ols("y ~ x + C(id)", d)]
    comparison = smr.compare(models)
    assert models[1].aic < models[0].aic and comparison.best == "(1)" and not is_graded(comparison)


def test_a_grade_says_whom_it_is_against():
    comparison = smr.compare({"Poor": ols("y ~ t", firms), "All": ols("y ~ x + t", firms)})
    assert row(comparison, "Evidence") == ["strong against", "best"]
    assert "Model “All” has the lowest AIC, with strong evidence for it" in words(comparison)


def test_a_linear_model_of_zeros_and_ones_is_binary():
    result = sm.OLS(D.hit, sm.add_constant(D.x)).fit()
    expected = stats.mannwhitneyu(D.x[D.hit == 1], D.x[D.hit == 0]).statistic
    assert smr.evaluate(result)["auc"] == pytest.approx(expected / D.hit.sum() / (1 - D.hit).sum())


def test_a_table_says_when_its_standard_errors_ignore_overdispersion():
    quine = from_r("MASS", "quine")
    model = smf.glm("Days ~ Eth + Age", quine, family=F.Poisson())
    plain, robust = model.fit(), model.fit(cov_type="HC0")
    said = f"overdispersed (ĉ = {plain.pearson_chi2 / plain.df_resid:.3g})"
    assert said in smr.table(plain).to_markdown()
    assert "overdispersed" not in smr.table(robust).to_markdown()


def test_qaic_does_not_reward_underdispersion():
    """Burnham and Anderson (2002, §2.5): a ĉ below 1 is taken as 1."""
    even = D.assign(c=np.random.default_rng(0).binomial(4, 0.6, len(D)))
    result = glm("c ~ x", even, F.Poisson())
    assert result.pearson_chi2 < result.df_resid / 2
    assert smr.evaluate(result, "qaic")["qaic"] == pytest.approx(result.aic + 2)


def test_serial_scores_get_newey_and_wests_weights():
    scores = D[["x", "shared"]].to_numpy()
    found = Dependence(time=np.arange(len(D)), lags=3).variance(scores)
    assert found == pytest.approx(S_hac_simple(scores, nlags=3))


@pytest.mark.parametrize(
    ("key", "edge", "below", "above"),
    [  # Burnham and Anderson (2002, §2.6), and Raftery (1995, Table 6)
        ("aic", 2, "equally good", "some evidence"),
        ("aic", 4, "some evidence", "clear evidence"),
        ("aic", 10, "clear evidence", "strong evidence"),
        ("bic", 2, "weak", "positive"),
        ("bic", 6, "positive", "strong"),
        ("bic", 10, "strong", "very strong"),
    ],
)
def test_grades_change_at_the_published_edges(key, edge, below, above):
    x, e = np.linalg.qr(D[["x", "z"]] - D[["x", "z"]].mean())[0].T
    penalty = {"aic": 2, "bic": np.log(len(x))}[key]
    for delta, grade in ((edge - 0.01, below), (edge + 0.01, above)):
        data = D.assign(x=x, y=e + x * np.sqrt(np.expm1((delta + penalty) / len(x))))
        found = smr.compare({"null": ols("y ~ 1", data), "x": ols("y ~ x", data)}).to_frame()
        assert found[f"evidence_{key}"]["null"] == grade
