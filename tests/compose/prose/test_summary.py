"""Every sentence of a report's summary appears where it is true, and only there."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reading import words
from zoo import F, crime, fitted, from_r, glm, ols, quiet, simulated

import smreport as smr

D = simulated()


def reading(models, **options):
    return words(smr.report(models, sections="reading", **options)).replace("−", "-")


def stated(text):
    """The first estimate, and its interval."""
    number = r"(-?[\d.]+)%?"
    found = re.search(rf" is {number}[a-z ]* \(95% CI {number} to {number}", text)
    return [float(value) for value in found.groups()]


def own(result, name):
    return np.array([result.params[name], *result.conf_int().loc[name]])


@pytest.mark.parametrize(
    ("fit", "name", "convert", "phrase"),
    [
        (
            lambda: ols("y ~ x + g", D),
            "x",
            np.array,
            "Per unit of x, the estimated difference in y",
        ),
        (lambda: ols("y ~ hit + x", D), "hit", np.array, "With hit = 1 rather than 0"),
        (lambda: ols("y ~ g + x", D), "g[T.b]", np.array, "Against g = a"),
        (lambda: ols("np.log(y) ~ x", D), "x", lambda b: 100 * np.expm1(b), "difference in y is"),
        (
            lambda: ols("y ~ np.log2(w)", D),
            "np.log2(w)",
            lambda b: b * np.log2(1.1),
            "10% higher w",
        ),
        (lambda: ols("hit ~ x", D), "x", lambda b: 100 * b, "percentage points"),
        (lambda: glm("hit ~ x", D, F.Binomial()), "x", np.exp, "odds ratio"),
        (lambda: glm("count ~ x", D, F.Poisson()), "x", np.exp, "rate ratio"),
        (lambda: fitted("ordered"), "selfLR", np.exp, "odds ratio for a higher PID"),
        (lambda: fitted("quantile"), "income", np.array, "the 0.75 quantile of foodexp"),
    ],
)
def test_the_first_terms_effect_is_stated_in_its_own_units(fit, name, convert, phrase):
    result = fit()
    text = reading(result)
    assert phrase in text and not re.search(r"\b(caus|increas|rais|lead|effect)", text)
    assert stated(text) == pytest.approx(convert(own(result, name)), rel=5e-3, abs=6e-4)


def test_under_an_interaction_it_is_the_marginal_effect():
    result = ols("y ~ x * w", D)
    test = result.t_test(f"x + {D.w.mean()} * x:w")
    expected = [test.effect.item(), *test.conf_int().ravel()]
    assert stated(reading(result)) == pytest.approx(expected, abs=6e-4)


def quartiles(values):
    return np.quantile(values, [0.25, 0.75], method="inverted_cdf")


@pytest.mark.parametrize("terms", ["x + I(x**2) + w", "x * g + I(x > 0) + I(x**3)"])
def test_along_a_curve_it_is_the_change_between_the_quartiles(terms):
    result = smf.ols(f"y ~ {terms}", D).fit()
    low, high = (result.predict(D.assign(x=x)).mean() for x in quartiles(D.x))
    text = reading(result)
    assert "With x = 0.68 rather than -0.63 (its quartiles)" in text
    assert stated(text)[0] == pytest.approx(high - low, abs=6e-4)


def test_the_change_in_a_probability_has_the_delta_methods_interval():
    probit = smf.probit("hit ~ x", D).fit(disp=0)
    rows = sm.add_constant(quartiles(D.x))
    change = np.diff(probit.model.cdf(rows @ probit.params)).item()
    gradient = np.diff(probit.model.pdf(rows @ probit.params)[:, None] * rows, axis=0).ravel()
    margin = 1.96 * np.sqrt(gradient @ probit.cov_params() @ gradient)
    expected = 100 * np.array([change, change - margin, change + margin])
    assert stated(reading(probit)) == pytest.approx(expected, abs=0.06)


def test_a_steep_curves_change_is_one_that_could_happen():
    ticks = from_r("lme4", "grouseticks").assign(height=lambda d: (d.HEIGHT - 460) / 100)
    model = sm.ZeroInflatedNegativeBinomialP.from_formula("TICKS ~ height + C(YEAR)", ticks)
    result = quiet(lambda: model.fit(method="bfgs", maxiter=2000, disp=0))
    low, high = (
        result.predict(ticks.assign(height=height), exog_infl=model.exog_infl).mean()
        for height in quartiles(ticks.height)
    )
    assert stated(reading(result))[0] == pytest.approx(high - low, abs=6e-4)


@pytest.mark.parametrize(("sign", "values"), [(1, "2 rather than 0,"), (-1, "0 rather than -2,")])
def test_equal_quartiles_give_way_to_the_median_of_the_values_beyond(sign, values):
    dose = sign * np.resize([0] * 17 + [1, 2, 9], len(D))
    assert f"With dose = {values}" in reading(
        smf.probit("hit ~ dose", D.assign(dose=dose)).fit(disp=0)
    )


def test_focus_picks_the_effects_and_several_models_share_a_sentence():
    models = {"A": ols("y ~ x + z", D), "B": ols("y ~ x + z + g", D)}
    text = reading(models, focus=["z"])
    assert text.count("Per unit of") == text.count("R² =") == 1
    assert all(f"{model.params.z:.3f}" in text for model in models.values())
    with pytest.raises(smr.OptionError, match="Did you mean 'z'"):
        reading(models, focus="zz")


def test_an_interval_is_widened_for_overdispersion():
    quine = from_r("MASS", "quine")
    plain, scaled = (
        glm("Days ~ Eth", quine, F.Poisson(), fit) for fit in ({}, {"scale": "X2", "use_t": True})
    )
    _, lower, upper = np.exp(own(scaled, "Eth[T.N]"))
    assert f"CI {lower:.3f} to {upper:.3f}). Intervals allow for overdispersion" in reading(plain)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"field": "economics"}, "so it predicts well"),
        ({"field": "physics"}, "predicts individual values poorly"),
        ({"acceptable_error": 1}, "predicts individual values poorly"),
        ({"field": 0.95, "acceptable_error": 2}, "right range but miss relative change"),
        ({"field": "social science", "acceptable_error": 1}, "right direction but are imprecise"),
    ],
)
def test_the_four_readings_need_a_standard(options, expected):
    assert expected in reading(fitted("ols"), **options) and expected not in reading(fitted("ols"))


def test_with_no_standard_it_says_how_far_the_error_is_cut():
    result = fitted("ols")
    text = reading(result)
    assert f"by {1 - np.sqrt(1 - result.rsquared_adj):.0%}" in text
    assert f"{np.sqrt(result.rsquared_adj):.3f}" in text and "but not in engineering" in text


def test_bias_is_claimed_only_when_rescaling_would_help():
    assert "are systematically biased" in reading(ols("y ~ 0 + x", D), field="education")


def test_what_the_null_already_has_is_not_credited_to_the_predictors():
    claims = from_r("MASS", "Insurance")
    exposed = glm("Claims ~ 1", claims, F.Poisson(), exposure=claims.Holders)
    d = D.assign(v=3 * np.cos(D.school) + D.x)
    mixed = quiet(smf.mixedlm("v ~ z", d, groups="school").fit)
    wide = simulated(30).assign(
        **{f"n{i}": np.cos(np.arange(30.0) ** 2 * (i + 1)) for i in range(18)}
    )
    noise = ols("z ~ " + " + ".join(f"n{i}" for i in range(18)), wide)
    for result in (exposed, mixed, noise, ols("v ~ z + C(school)", d)):
        assert "predicts well" not in reading(result, field="education")
        assert "counts as high" not in reading(result)
    text = reading(ols("v ~ z + C(school)", d))
    assert "only the effects of school" in text and "BIC′" not in text and "too many" not in text


def test_binary_outcomes_are_not_read_by_error_and_correlation():
    for result in (fitted("logit"), ols("hit ~ x", D)):
        text = reading(result, field="physics")
        assert "AUC" in text and "poorly" not in text and "RMSE" not in text


def test_readings_that_apply_and_only_those():
    d = D.assign(wild=D.z.where(D.index > 1, 30), lever=D.x.where(D.index > 1, 30))
    expected = {
        "monotonic but curved": ols("np.exp(2 * x) ~ x", d),
        "a few points carry the fit": ols("wild ~ lever", d),
        "too many predictors": ols("y ~ z + w + g + f", d.head(15)),
        "a few large errors dominate": ols("wild ~ x", d),
        "not worth its parameters": ols("y ~ w", d),
    }
    for phrase, result in expected.items():
        assert phrase in reading(result) and phrase not in reading(ols("y ~ x", d))
    skewed = np.random.default_rng(0).poisson(np.exp(2 * D.x))
    counts = reading(sm.Poisson(skewed, sm.add_constant(D.x)).fit(disp=0))
    assert "few points" not in counts and "large errors" not in counts


def test_it_narrates_the_criterion_that_was_asked_for():
    d = simulated(seed=3)
    d["v"] = ols("y ~ x + z", d).resid * 0.13 + np.cos(np.arange(200.0) ** 2) * 1.5
    models = {"Small": ols("y ~ x + z", d), "Large": ols("y ~ x + z + v", d)}
    assert 2 < 2 * (models["Large"].llf - models["Small"].llf) < np.log(200)
    by_aic, by_bic = reading(models), reading(models, criterion="bic")
    assert "Model “Large” has the lowest AIC" in by_aic and "criteria disagree" in by_aic
    assert "Model “Small” has the lowest BIC" in by_bic and "ΔAIC" not in by_bic
    assert "equally good" in reading([ols("y ~ x", d), ols("y ~ I(x + z / 1000)", d)])


def test_an_export_gives_its_reader_no_advice():
    report = smr.report([fitted("ols"), ols("murder ~ poverty", crime.head(50))])
    for text in (report.to_html(), report.to_latex(), report.to_markdown()):
        assert not re.search(r"cov_type|common_sample|Check District|For the author", text)
    for text in (repr(report), report._repr_html_(), " ".join(report.notes)):
        assert "cov_type" in text and "common_sample" in text
    assert words(report).count("Diagnostic checks") == 1


def test_a_glm_with_fixed_effects_is_judged_against_a_refit_of_those_alone():
    counts = D.assign(c=np.random.default_rng(0).poisson(np.exp(0.9 * D.x + D.school % 3)))
    full, null = (glm(f"c ~ {x}C(school)", counts, F.Poisson()) for x in ("x + ", ""))
    error, null_error = (np.sqrt((m.resid_response**2).sum() / m.df_resid) for m in (full, null))
    assert f"only the effects of school by {1 - error / null_error:.0%}" in reading(full)
