import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import cells, soup, words
from scipy import special, stats
from zoo import (
    COUNT,
    LINEAR,
    MIXED,
    TIGHT,
    F,
    L,
    anes,
    crime,
    firms,
    fitted,
    glm,
    ols,
    quiet,
    simulated,
    visits,
)

import smreport as smr
from smreport.model import thresholds

CHAIN = ["murder ~ poverty", LINEAR, LINEAR + " + urban + white"]
GAPS = crime.assign(noise=np.where(np.arange(51) % 6, np.cos(np.arange(51) * 7), np.nan))


def unranked(comparison):
    frame = comparison.to_frame()
    return comparison.best is None and frame.filter(regex="delta_|weight_").isna().all(axis=None)


def test_weights_agree_with_mumin(r):
    comparison = smr.compare([ols(formula) for formula in CHAIN])
    frame = comparison.to_frame()
    for key, expected in r["weights"].items():
        assert frame[f"weight_{key}"].tolist() == pytest.approx(expected, rel=1e-6)
    assert frame.bayes_factor.tolist() == pytest.approx(
        (frame.weight_bic.max() / frame.weight_bic).tolist()
    )
    assert list(frame.index) == ["(1)", "(2)", "(3)"] and comparison.best == frame.aic.idxmin()
    assert comparison.tests[["reduced", "full"]].to_numpy().tolist() == [
        ["(1)", "(2)"],
        ["(2)", "(3)"],
    ]


def test_a_boundary_belongs_to_the_higher_band():
    aic = [thresholds.grade(d, thresholds.AIC_BANDS) for d in (1.99, 2, 4, 10)]
    assert aic == ["equally good", "some evidence", "clear evidence", "strong evidence"]
    bic = [thresholds.grade(d, thresholds.BIC_BANDS) for d in (1.99, -2, 6, 10)]
    assert bic == ["weak", "positive", "strong", "very strong"]


PAIRS = {
    "f": lambda: [ols(f) for f in CHAIN[1:]],
    "wald": lambda: [ols(f, cov_type="HC3") for f in CHAIN[::2]],
    "lr": lambda: [
        smf.logit(f"vote ~ selfLR{more}", anes).fit(disp=0) for more in ("", " + educ + age")
    ],
    "gamma": lambda: [glm(f, crime, F.Gamma(L.Log()), {"tol": 1e-12}) for f in CHAIN[:2]],
    "quasi": lambda: [
        glm(f, visits, F.Poisson(), {"scale": "X2"}) for f in ("mdvis ~ disea", COUNT)
    ],
}


@pytest.mark.parametrize("kind", PAIRS)
def test_nested_tests_agree_with_r(kind, r):
    (test,) = smr.compare(PAIRS[kind]()[::-1]).tests.itertuples()
    assert (test.reduced, test.full) == ("(2)", "(1)")
    assert [test.statistic, test.p_value] == pytest.approx(r["tests"][kind], rel=1e-5)


def test_nesting_is_read_from_the_designs():
    small, large = ols("murder ~ I(poverty + single)"), ols(LINEAR)
    tests = smr.compare([small, large, ols("murder ~ urban")]).tests
    assert len(tests) == 1
    assert tests.statistic[0] == pytest.approx(large.compare_f_test(small)[0])
    assert tests.delta_r2[0] == pytest.approx(large.rsquared - small.rsquared)
    impostor = ols("murder ~ poverty", crime.assign(poverty=crime.urban))
    assert smr.compare([impostor, large]).tests.empty


def test_an_offset_is_nested_in_its_own_coefficient():
    d = simulated()
    fixed, free = glm("count ~ x", d, F.Poisson(), offset=d.z), glm("count ~ x + z", d, F.Poisson())
    assert smr.compare([fixed, free]).tests.statistic[0] == pytest.approx(
        2 * (free.llf - fixed.llf)
    )
    assert smr.compare([fixed, glm("count ~ x + w", d, F.Poisson())]).tests.empty
    robust = glm("count ~ x + z", d, F.Poisson(), {"cov_type": "HC0"})
    assert smr.compare([fixed, robust]).tests.statistic[0] == pytest.approx(
        ((robust.params.z - 1) / robust.bse.z) ** 2
    )


def test_poisson_against_negative_binomial_is_on_the_boundary():
    d = simulated().assign(count=lambda d: d["count"] + 2 * (d.index % 7 == 0))
    poisson = smf.poisson("count ~ z", d).fit(disp=0)
    wider = quiet(smf.negativebinomial("count ~ z", d).fit, disp=0)
    comparison = smr.compare([poisson, wider], criterion="bic_prime")
    assert comparison.tests.p_value[0] == pytest.approx(
        stats.chi2.sf(2 * (wider.llf - poisson.llf), 1) / 2
    )


def test_bic_prime_ranks_on_bic_across_families():
    comparison = smr.compare(
        {"Poisson": fitted("poisson"), "NB": fitted("nb2")}, criterion="bic_prime"
    )
    assert comparison.to_frame().bic_prime.idxmin() == "Poisson" and comparison.best == "NB"
    assert "BIC′ does not compare them" in words(comparison)


def test_qaic_agrees_with_mumin(r):
    quasi = smr.compare(PAIRS["quasi"]())
    plain = smr.compare([glm(f, visits, F.Poisson()) for f in ("mdvis ~ disea", COUNT)])
    for comparison in (quasi, plain):
        assert comparison.to_frame().qaic.tolist() == pytest.approx(r["qaic"])
    assert quasi.best == "(1)" and quasi.to_frame().weight_aic.isna().all()
    assert "overdispersed" in words(plain)


def test_different_rows_are_not_ranked_until_refitted():
    models = {"Plain": ols(LINEAR, GAPS), "Noise": ols(LINEAR + " + noise", GAPS)}
    assert unranked(smr.compare(models))
    for output in (smr.compare(models), smr.table(models)):
        assert "rows differ (42 against 51)" in words(output) and "common_sample" not in words(
            output
        )
        assert "common_sample=True" in repr(output) and "common_sample=True" in output._repr_html_()
    refitted = smr.compare(models, common_sample=True)
    assert refitted.to_frame().aic["Plain"] == pytest.approx(ols(LINEAR, GAPS.dropna()).aic)
    assert refitted.best == "Plain" and len(refitted.tests) == 1


@pytest.mark.parametrize("index", ["range", "duplicates", "arrays"])
def test_common_sample_keeps_weights_offsets_and_clusters(index):
    d = simulated().assign(z=lambda d: d.z.where(d.index % 7 > 0))
    d.index = d.index // 2 if index == "duplicates" else d.index

    def fit(data, columns):
        used = data.dropna(subset=columns)
        cluster = {"cov_type": "cluster", "cov_kwds": {"groups": used.school.to_numpy()}}
        more = {
            "family": F.Poisson(),
            "exposure": data.w.to_numpy(),
            "var_weights": data.f.to_numpy(),
            "missing": "drop",
        }
        if index == "arrays":
            return quiet(
                sm.GLM(
                    data["count"].to_numpy(), sm.add_constant(data[columns].to_numpy()), **more
                ).fit,
                **cluster,
            )
        return quiet(smf.glm("count ~ " + " + ".join(columns), data, **more).fit, **cluster)

    options = {"sections": "coefficients", "digits": 8}
    ours = smr.report([fit(d, ["x"]), fit(d, ["x", "z"])], common_sample=True, **options)
    plain = smr.report([fit(d.dropna(), ["x"]), fit(d.dropna(), ["x", "z"])], **options)
    assert cells(ours) == cells(plain)


@pytest.mark.parametrize("response", ["y", "hit"])
def test_equal_n_on_other_rows_is_apart_but_another_order_is_not(response):
    d = simulated().sort_values(response, ignore_index=True)
    small, large = f"{response} ~ x", f"{response} ~ x + z"
    assert unranked(smr.compare([ols(small, d.drop(index=0)), ols(large, d.drop(index=1))]))
    expected = ols(large, d).compare_f_test(ols(small, d))[0]
    shuffled = d.sample(frac=1, random_state=1)
    for other in (shuffled, shuffled.reset_index(drop=True)):
        assert smr.compare([ols(small, d), ols(large, other)]).tests.statistic[0] == pytest.approx(
            expected
        )


Y = crime.murder.to_numpy()
TRANSFORMS = {
    "log": (np.log(Y), -np.log(Y), np.exp),
    "log10": (np.log10(Y), -np.log(Y * np.log(10)), lambda z: 10**z),
    "log1p": (np.log1p(Y), -np.log1p(Y), np.expm1),
    "square root": (np.sqrt(Y), -np.log(2 * np.sqrt(Y)), np.square),
    "rescaling": (Y / 0.7, np.full(51, -np.log(0.7)), lambda z: 0.7 * z),
    "Box-Cox": (special.boxcox(Y, 0.27), -0.73 * np.log(Y), lambda z: special.inv_boxcox(z, 0.27)),
}


@pytest.mark.parametrize("kind", TRANSFORMS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_transformed_responses_get_the_jacobian(kind, dtype):
    values, log_slope, inverse = TRANSFORMS[kind]
    other = ols(LINEAR, crime.assign(murder=values.astype(dtype)))
    orders = [["Plain", "Other"]] + [["Other", "Plain"]] * (kind != "rescaling")
    for order in orders:
        comparison = smr.compare(
            {name: other if name == "Other" else fitted("ols") for name in order}
        )
        found = comparison.to_frame().loc["Other"]
        assert found.aic == pytest.approx(other.aic - 2 * log_slope.sum(), rel=1e-5)
        smeared = np.add.outer(other.predict(), other.resid.to_numpy())
        smeared = inverse(smeared.clip(0) if kind == "square root" else smeared).mean(axis=1)
        assert found.rmse == pytest.approx(np.sqrt(np.mean((Y - smeared) ** 2)), rel=1e-4)
        assert (
            comparison.best
            and "Jacobian" in words(comparison)
            and kind.removesuffix("10") in words(comparison)
        )


def test_unrelated_responses_are_not_ranked_or_marked():
    comparison = smr.compare([fitted("ols"), ols("violent ~ poverty")])
    assert unranked(comparison) and ["Response", "murder", "violent"] in cells(comparison)
    assert not soup(comparison.to_html()).select("td b")


def test_a_density_is_not_ranked_against_a_mass_but_errors_are_compared():
    comparison = smr.compare([ols(COUNT, visits), fitted("poisson")])
    assert unranked(comparison) and "probability mass" in words(comparison)
    marked = {tag.find_parent("tr").th.text for tag in soup(comparison.to_html()).select("td b")}
    assert "RMSE" in marked and "AIC" not in marked


def test_each_comparable_set_is_ranked():
    models = [ols("count ~ x", d := simulated()), ols("count ~ x + z", d)]
    models += [glm(f"count ~ {x}", d, F.Poisson()) for x in "xz"]
    frame = smr.compare(models).to_frame()
    assert frame.groupby("comparable_set").weight_aic.sum().tolist() == pytest.approx([1, 1])


def test_weights_must_match_up_to_their_scale():
    assert unranked(smr.compare([fitted("ols"), fitted("wls")]))
    scaled = smf.wls("murder ~ poverty", crime, weights=7 / crime.poverty).fit()
    plain = smf.wls("murder ~ poverty", crime, weights=1 / crime.poverty).fit()
    expected = fitted("wls").compare_f_test(plain)[0]
    assert smr.compare([scaled, fitted("wls")]).tests.statistic[0] == pytest.approx(expected)


def test_the_scale_is_counted_for_all_or_none():
    plain = ols("y ~ x + t", firms)
    assert smr.compare([plain, fitted("mixed")]).to_frame().aic.tolist() == pytest.approx(
        [plain.aic + 2, fitted("mixed").aic]
    )


def test_reml_is_ranked_only_with_the_same_fixed_effects():
    same, other = (quiet(smf.mixedlm(f, firms, groups="firm").fit) for f in ("y ~ t + x", "y ~ x"))
    assert smr.compare([fitted("reml"), same]).best
    apart = smr.compare([same, other])
    assert unranked(apart) and "reml=False" in repr(apart) and apart.tests.empty


def test_gee_is_ranked_by_qic_at_one_scale():
    smaller = quiet(smf.gee("y ~ t", "firm", firms, cov_struct=sm.cov_struct.Exchangeable()).fit)
    comparison = smr.compare([smaller, fitted("gee")])
    assert comparison.best == "(2)" and comparison.to_frame().delta_qic.iloc[0] > 100
    assert comparison.tests.statistic[0] == pytest.approx(fitted("gee").tvalues.x ** 2)


def test_many_models_are_a_ranked_list():
    d = simulated()
    models = [ols("y ~ x + v", d.assign(v=np.sin(d.z * (1 + n) / 9))) for n in range(40)]
    comparison = smr.compare(models)
    ranked = [f"({n + 1})" for n in np.argsort([model.aic for model in models])]
    assert [row[0] for row in cells(comparison)[1:41]] == ranked
    assert "6 best-ranked" in words(smr.report(models, sections=["coefficients"]))


def test_bad_models_are_named():
    with pytest.raises(smr.SmreportError, match="empty"):
        smr.compare([])
    with pytest.raises(smr.SmreportError, match=r"'\(2\)' \('oops'\)"):
        smr.compare([fitted("ols"), "oops"])


def test_exact_fits_do_not_win():
    exact = ols("murder ~ I(murder / 2)")
    comparison = smr.compare([fitted("ols"), exact])
    assert comparison.best is None and math.isnan(comparison.to_frame().aic.iloc[1])


def test_a_random_slope_is_tested_on_its_boundary(r):
    intercepts = quiet(lambda: smf.mixedlm(MIXED, firms, groups="firm").fit())
    (test,) = smr.compare([intercepts, fitted("reml")]).tests.itertuples()
    ratio = r["mixed_checks"]["slope_ratio"]
    assert (test.test, test.df, test.reliable) == ("LR χ² (boundary)", 2, True)
    assert test.statistic == pytest.approx(ratio, 1e-4)
    # Stram and Lee's (1994) mixture.
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, [1, 2]).mean(), 1e-2, abs=0)


def test_a_random_intercept_is_tested_against_least_squares(r):
    (test,) = smr.compare([ols(MIXED, firms), fitted("mixed")]).tests.itertuples()
    ratio = r["mixed_checks"]["intercept_ratio"]
    assert (test.df, test.statistic) == pytest.approx((1, ratio), 1e-5)
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, 1) / 2, 1e-2, abs=0)


def test_a_correlation_of_random_effects_is_inside_its_range():
    apart = smf.mixedlm(MIXED, firms, groups="firm", re_formula="1", vc_formula={"t": "0 + t"})
    (test,) = smr.compare([quiet(apart.fit), fitted("reml")]).tests.itertuples()
    assert (test.test, test.df) == ("LR χ²", 1)


def test_predictors_of_the_zeros_are_tested_too():
    plain = quiet(lambda: sm.ZeroInflatedPoisson.from_formula(COUNT, visits).fit(**TIGHT))
    (test,) = smr.compare([plain, fitted("zip")]).tests.itertuples()
    assert test.statistic == pytest.approx(2 * (fitted("zip").llf - plain.llf))
    assert not test.reliable  # these counts are overdispersed


def test_smearing_many_rows_agrees_with_the_whole_average():
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 2)), columns=["x", "e"])
    many["y"] = (8 + many.x + many.e) ** 2
    root = ols("np.sqrt(y) ~ x", many)
    smeared = (np.add.outer(root.predict(), root.resid.to_numpy()) ** 2).mean(axis=1)
    found = smr.compare({"plain": ols("y ~ x", many), "root": root}).to_frame()
    assert found.rmse["root"] == pytest.approx(np.sqrt(np.mean((many.y - smeared) ** 2)), rel=1e-6)
