"""The search against brute force with statsmodels, and against R."""

from concurrent.futures import ProcessPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import cells, words
from sklearn.model_selection import KFold
from statsmodels.miscmodels.ordinal_model import OrderedModel
from zoo import from_r, ols, quiet, simulated

import smreport as smr
from smreport.selection import bounds

D, F = simulated(), sm.families


def subsets(names):
    return (own for size in range(len(names) + 1) for own in combinations(names, size))


def by_terms(found, column):
    frame = found.to_frame()
    return dict(zip(map(frozenset, frame.terms), frame[column], strict=True))


def window(values, within):
    lowest = min(values.values())
    return {frozenset(own): value for own, value in values.items() if value <= lowest + within}


def awkward(seed, kind):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 7)) + rng.normal(size=(80, 1)) * rng.choice([0, 3])
    x[:, 6] = {"plain": x[:, 6], "aliased": x[:, 0] - x[:, 1], "near": x[:, 0] + 1e-5 * x[:, 6]}[
        kind
    ]
    design = pd.DataFrame(x * 10.0 ** rng.integers(-2, 3, 7), columns=list("abcdefg")).assign(
        const=1.0
    )
    return design, x[:, :3] @ rng.normal(0, 0.3, 3), rng


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["plain", "aliased", "near"]),
    st.sampled_from([0, 2.5, 6, np.inf]),
    st.sampled_from([None, 2]),
    st.sampled_from([20, 10**6]),
)
def test_least_squares_is_exact(seed, kind, within, most, room):
    design, mean, rng = awkward(seed, kind)
    y, values = mean + rng.normal(size=80), {}
    unit = design / np.linalg.norm(design, axis=0)
    for own in (own for own in subsets("abcdefg") if len(own) <= (most or 7)):
        slopes, _, rank, _ = np.linalg.lstsq(x := unit[["const", *own]].to_numpy(), y, 1e-12)
        values[own] = 80 * np.log(
            2 * np.pi * np.e * np.mean((y - x @ slopes) ** 2)
        ) + rank * np.log(80)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bounds, "MOST_NUMBERS", room)  # so that the frontier is cut into pieces
        found = smr.select(quiet(sm.OLS(y, unit).fit), within=within, max_terms=most)
    assert by_terms(found, "bic") == pytest.approx(window(values, within + 1e-7), abs=1e-5)


@pytest.mark.parametrize(("seed", "kind"), [(0, "plain"), (1, "aliased"), (2, "plain")])
def test_a_logit_is_exact(seed, kind):
    design, mean, rng = awkward(seed, kind)
    y, family = 1 * (mean + rng.logistic(size=80) > 0), F.Binomial()
    values = {
        own: quiet(sm.GLM(y, design[["const", *own]], family).fit).aic for own in subsets("abcdefg")
    }
    found = smr.select(quiet(sm.GLM(y, design, family).fit), criterion="aic", within=4.1)
    assert by_terms(found, "aic") == pytest.approx(window(values, 4.1), abs=1e-5)


FITTERS = {
    "wls": lambda f: smf.wls(f"y ~ {f}", D, weights=D.w).fit(),
    "robust": lambda f: smf.ols(f"y ~ {f}", D).fit(cov_type="HC1"),
    "probit": lambda f: smf.probit(f"hit ~ {f}", D).fit(disp=0),
    "exposure": lambda f: smf.poisson(f"count ~ {f}", D, offset=np.log(D.w) / 9).fit(disp=0),
    "frequency": lambda f: smf.glm(f"hit ~ {f}", D, family=F.Binomial(), freq_weights=D.f).fit(),
    "gamma": lambda f: smf.glm(f"y ~ {f}", D, family=F.Gamma(F.links.Log())).fit(),
    "negative binomial": lambda f: smf.negativebinomial(f"I(count * f) ~ {f}", D).fit(
        disp=0, maxiter=200
    ),
    "multinomial": lambda f: smf.mnlogit(f"f ~ {f}", D).fit(disp=0),
    "mixed": lambda f: smf.mixedlm(f"I(y + school / 3) ~ {f}", D, groups="school").fit(reml=False),
}


@pytest.mark.parametrize("kind", FITTERS)
def test_every_subset_and_the_averages_are_those_of_plain_refits(kind):
    fits = {own: quiet(FITTERS[kind], " + ".join(["1", *own])) for own in subsets(["x", "z", "g"])}
    found = smr.select(fits["x", "z", "g"], criterion="aic", within=np.inf)
    values = {frozenset(own): smr.evaluate(fit, "aic")["aic"] for own, fit in fits.items()}
    assert by_terms(found, "aic") == pytest.approx(values, abs=2e-3)
    expected = smr.compare(list(fits.values()), criterion="aic").average()
    assert found.average().to_numpy() == pytest.approx(
        expected.loc[found.average().index].to_numpy(), abs=2e-3
    )
    assert found.refit().llf == pytest.approx(fits[found.best].llf, abs=2e-3)
    assert "chosen by a search" in words(
        smr.report(found, folds=3, sections=["selection", "validation"])
    )


def test_mixed_models_are_listed_with_marginal_r2():
    """Nakagawa's formula, by hand. The intercept alone explains nothing."""
    full, empty = (quiet(FITTERS["mixed"], terms) for terms in ("x", "1"))
    fixed = np.var(full.model.exog @ full.fe_params, ddof=1)
    expected = fixed / (fixed + full.cov_re.iloc[0, 0] + full.scale)
    for output in (smr.select(full, within=np.inf), smr.compare([full, empty], top=2)):
        header, *rows = cells(output)[:3]
        assert "R²" not in header
        shown = [float(row[header.index("Marginal R²")]) for row in rows]
        assert shown == pytest.approx([expected, 0], abs=1e-3)


def test_an_ordered_model_may_have_no_terms():
    result = quiet(OrderedModel.from_formula("f ~ x + z", D).fit, method="bfgs", disp=0)
    assert smr.select(result).best == () and "Intercept only" in words(smr.select(result))


def test_bicreg_on_us_crime():
    """R 4.3, BMA's bicreg with OR = 20 and nbest = 2000. It rounds R²."""
    crime = from_r("MASS", "UScrime").drop(columns="rownames", errors="ignore")
    logs = np.log(crime.drop(columns="So")).assign(So=crime.So)
    found = smr.select(
        sm.OLS(logs.y, sm.add_constant(logs.drop(columns="y"))).fit(), within=2 * np.log(20)
    )
    frame = found.to_frame()
    assert (
        found.best == ("M", "Ed", "Po1", "NW", "U2", "Ineq", "Prob", "Time") and len(frame) == 115
    )
    assert [frame.bic_prime[0], frame.weight[0]] == pytest.approx([-55.912, 0.0619], rel=1e-3)
    assert found.inclusion[["M", "So", "Po1", "Time"]].tolist() == pytest.approx(
        [0.973, 0.117, 0.722, 0.437], abs=1e-3
    )
    assert found.average().loc["Ed"].tolist()[:2] == pytest.approx([2.121, 0.525], abs=1e-3)


def test_dredge_on_cement():
    """R 4.3, MuMIn's dredge and model.avg."""
    found = smr.select(
        ols("y ~ x1 + x2 + x3 + x4", from_r("MASS", "cement")), criterion="aicc", within=np.inf
    )
    assert found.inclusion.tolist() == pytest.approx([0.99, 0.81, 0.21, 0.32], abs=0.005)
    assert found.average().loc["x2"].tolist()[::2] == pytest.approx([0.495267, 0.610855], abs=1e-6)
    assert cells(found)[1][:7] == ["x1 + x2", "4", "−28.16", "69.31", "0.00", "0.566", "0.566"]


def test_terms_enter_whole_and_with_their_parts(engine):
    full = ols("y ~ x * C(g) + I(x ** 2) + I(x ** 3) + bs(z, df=3)", D)
    found = set(by_terms(smr.select(full, within=np.inf), "k"))
    x, g, square, cube, spline, both = smr.select(full).inclusion.index[[0, 1, 3, 4, 5, 2]]
    needs = {both: {x, g}, square: {x}, cube: {x, square}}
    sound = (set(own) for own in subsets([x, g, square, cube, spline, both]))
    assert found == {
        frozenset(own) for own in sound if all(needs.get(t, set()) <= own for t in own)
    }
    kept = smr.select(full, keep="x:g", max_terms=4, within=np.inf).to_frame().terms
    assert len(kept) == 3 and all({x, g, both} <= set(own) for own in kept)


def test_the_refit_is_a_result_that_predicts_from_a_frame(engine):
    d = D.assign(w=D.w.where(D.f > 1))
    best, plain = (
        smr.select(ols("y ~ x + g + np.log(w)", d), keep="g").refit(),
        ols("y ~ x + g", d.dropna()),
    )
    assert best.predict(D).tolist() == pytest.approx(plain.predict(D).tolist())
    assert cells(smr.table(best)) == cells(smr.table(plain))
    assert smr.evaluate(best, data=D)["rmse"] == pytest.approx(smr.evaluate(plain, data=D)["rmse"])


def test_cross_validation_repeats_the_search():
    rng, folds = np.random.default_rng(0), KFold(5)
    design, y = sm.add_constant(rng.normal(size=(60, 15))), rng.normal(size=60)
    found = smr.select(sm.OLS(y, design).fit(), criterion="aic")
    validated = smr.cross_validate(found, folds=folds)
    for train, test in folds.split(design):
        own = smr.select(sm.OLS(y[train], design[train]).fit(), criterion="aic").best
        columns = [0, *(int(name[1:]) for name in own)]
        expected = (
            sm.OLS(y[train], design[train][:, columns]).fit().predict(design[test][:, columns])
        )
        assert validated.predictions.iloc[test, 0].tolist() == pytest.approx(expected.tolist())
    assert (
        validated.to_frame().r2.item()
        < 0
        < smr.cross_validate(found.refit(), folds=folds).to_frame().r2.item() + 0.1
    )
    assert "training rows alone" in words(validated)
    assert "not graded" in words(smr.report(found, sections="reading")) or not found.best


def test_clustered_noise_is_given_no_weight_and_no_winner():
    rng, school = np.random.default_rng(0), np.arange(400) // 10
    d = pd.DataFrame(rng.normal(size=(40, 5))[school], columns=list("yabcd"))
    d["y"] += rng.normal(size=400) / 3
    found = smr.select(ols("y ~ a + b + c + d", d, cov_type="cluster", cov_kwds={"groups": school}))
    assert found.to_frame().terms[0] and found.best is None and found.inclusion.isna().all()
    with pytest.raises(smr.UnsupportedModelError, match="clustered rows"):
        found.average()


def test_overdispersion_is_ranked_by_qaic():
    fit = lambda terms: smf.poisson(f"I(count * 4) ~ {terms}", D).fit(disp=0)  # noqa: E731
    full, small = fit("x + z + g"), fit("x")
    quasi = -2 * small.llf / (np.sum(full.resid_pearson**2) / full.df_resid) + 2 * 3
    assert by_terms(smr.select(full), "qaic")[frozenset("x")] == pytest.approx(quasi)
    assert by_terms(smr.select(full, criterion="qaicc"), "qaicc")[frozenset("x")] == pytest.approx(
        quasi + 24 / 196
    )
    assert smr.compare([small, full], criterion="qaicc").to_frame().qaicc.iloc[0] == pytest.approx(
        quasi + 24 / 196
    )
    assert smr.select(full, criterion="bic").to_frame().weight.isna().all()


def test_underdispersed_counts_are_said_to_have_a_dispersion_of_one():
    small, full = (smf.poisson(f"f ~ {terms}", D).fit(disp=0) for terms in ("x", "x + z"))
    assert np.sum(full.resid_pearson**2) / full.df_resid < 0.5
    compared = smr.compare([small, full], criterion="qaic")
    assert compared.to_frame().qaic.tolist() == pytest.approx([small.aic + 2, full.aic + 2])
    for output in (compared, smr.select(full, criterion="qaic")):
        assert "QAIC uses a dispersion of 1," in words(output)


def test_averages_allow_for_overdispersion():
    quine = from_r("MASS", "quine")
    fits = [smf.poisson(f"Days ~ Eth + Age{more}", quine).fit(disp=0) for more in ("", " + Sex")]
    quasi = smf.glm("Days ~ Eth + Age + Sex", quine, family=F.Poisson()).fit(scale="X2")
    alone = smr.select(fits[1], keep=["Eth", "Age", "Sex"]).average().std_error
    assert alone.tolist() == pytest.approx(quasi.bse[alone.index].tolist(), rel=1e-5)
    compared = smr.compare(fits).average().conditional_std_error
    assert compared["Sex[T.M]"] == pytest.approx(quasi.bse["Sex[T.M]"], rel=1e-5)


def test_an_executor_gives_the_same_models():
    full = FITTERS["multinomial"]("x + z + g")
    with ProcessPoolExecutor(1) as pool:
        found = smr.select(full, executor=pool, within=np.inf)
        validated = smr.cross_validate(smr.select(full), folds=2, executor=pool)
    pd.testing.assert_frame_equal(found.to_frame(), smr.select(full, within=np.inf).to_frame())
    assert validated.predictions.notna().all(axis=None)


def test_what_cannot_be_searched_is_refused():
    rng = np.random.default_rng(0)
    wide = sm.OLS(rng.normal(size=300), sm.add_constant(rng.normal(size=(300, 60)))).fit()
    for options in ({"within": np.inf}, {"criterion": "aic", "within": 40}):
        with pytest.raises(smr.OptionError, match=r"max_terms.*keep.*within"):
            smr.select(wide, **options)
    assert len(smr.select(wide, within=np.inf, max_terms=1).to_frame()) == 61
    with pytest.raises(smr.UnsupportedModelError, match="reml=False"):
        smr.select(smf.mixedlm("I(y + school) ~ x", D, groups="school").fit())
    with pytest.raises(smr.OptionError, match="Did you mean"):
        smr.select(ols("y ~ x + count", D), keep="cont")


def test_a_comparison_lists_its_top_models():
    fits = {terms: ols(f"y ~ {terms}", D) for terms in ("z", "x", "x + z", "x + z + g")}
    found = cells(smr.compare(fits, top=2, criterion="aicc"))
    assert found[0][:8] == [
        "Model",
        "Terms",
        "K",
        "Log-likelihood",
        "AICc",
        "ΔAICc",
        "Weight",
        "Cumulative",
    ]
    assert [line[:3] for line in found[1:]] == [
        ["x + z", "x + z", "4"],
        ["x + z + g", "x + z + g", "6"],
    ]
    with pytest.raises(smr.UnsupportedModelError, match="ranked together"):
        smr.compare([fits["x"], ols("w ~ x", D)]).average()


def test_a_factor_that_stands_for_the_intercept_is_in_every_subset():
    found = smr.select(ols("y ~ 0 + g + x + z", D), within=np.inf)
    formulas = [f"y ~ 0 + {' + '.join(['g', *own])}" for own in subsets(["x", "z"])]
    expected = sorted(ols(formula, D).bic for formula in formulas)
    assert found.to_frame().bic.tolist() == pytest.approx(expected)
