"""Every verb, on every class, with the kinds of data that change how rows and columns are counted.

Each variant has a plain twin that must give the same numbers: the fit without the missing rows,
without the empty level, or with a row for each copy or trial.
"""

import re
from functools import cache

import linearmodels as lm
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import zoo
from reading import words
from statsmodels.discrete import truncated_model
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from zoo import TIGHT, F, L, from_r, quiet

import smreport as smr

# The data

UNITS = 20
PERIODS = 8


def complete_data():
    """Return a balanced panel with a response of every kind."""
    rng = np.random.default_rng(0)
    n = UNITS * PERIODS
    unit = np.repeat(np.arange(UNITS), PERIODS)
    level = rng.integers(3, size=n)
    z = rng.normal(size=n)
    x = 0.7 * z + 0.7 * rng.normal(size=n)
    signal = 0.5 * x + 0.3 * level
    mean = np.exp(0.8 + signal)
    overdispersed = rng.negative_binomial(3, 3 / (3 + mean))
    trials = rng.integers(2, 7, n)
    successes = rng.binomial(trials, 1 / (1 + np.exp(-signal)))
    return pd.DataFrame(
        {
            "unit": unit,
            "period": np.tile(np.arange(PERIODS), UNITS),
            "x": x,
            "z": z,
            "g": pd.Categorical.from_codes(level, ["b", "d", "e"]),
            "w": rng.uniform(0.5, 2, n),
            "copies": rng.integers(1, 4, n),
            "y": 8 + signal + rng.normal(size=UNITS)[unit] + rng.normal(size=n),
            "hit": (signal + rng.logistic(size=n) > 0).astype(int),
            "count": rng.poisson(mean),
            "spread": overdispersed,
            "thinned": overdispersed * (rng.uniform(size=n) > 0.3),
            "share": 1 / (1 + np.exp(-signal - rng.normal(0, 0.5, n))),
            "grade": np.digitize(signal + rng.logistic(size=n), [-0.5, 1]),
            "time": rng.exponential(np.exp(-signal)),
            "successes": successes,
            "failures": trials - successes,
        }
    )


def with_missing_rows(data):
    """Scatter among the rows some more that lack a number, a category or the response."""
    extra = data.iloc[3::16].assign(period=PERIODS)
    lacks = np.arange(len(extra)) % 3
    extra["x"] = extra.x.mask(lacks == 0)
    extra["g"] = extra.g.mask(lacks == 1)
    for response in ("y", "hit", "count", "spread", "thinned", "share", "grade", "time"):
        extra[response] = extra[response].mask(lacks == 2)
    extra["successes"] = extra.successes.mask(lacks == 2)
    return pd.concat([data, extra]).sort_values(["unit", "period"], ignore_index=True)


def with_levels(data, levels):
    return data.assign(g=data.g.cat.set_categories(list(levels)))


def repeated(data, counts):
    return data.loc[data.index.repeat(counts)].reset_index(drop=True)


def one_row_per_trial(data):
    successes = repeated(data, data.successes).assign(successes=1, failures=0)
    failures = repeated(data, data.failures).assign(successes=0, failures=1)
    return pd.concat([successes, failures], ignore_index=True)


COMPLETE = complete_data()
DATA = {
    "complete": COMPLETE,
    "missing": with_missing_rows(COMPLETE),
    "empty_first": with_levels(COMPLETE, "abde"),
    "empty_middle": with_levels(COMPLETE, "bcde"),
}

# The models, named as in the zoo

TERMS = "x + g"
CONVERGED = {"tol": 1e-10, "wls_method": "pinv"}  # lstsq wanders among redundant columns


def formula_fit(model, response, fit=None, **options):
    """Return a function that fits this statsmodels class to a data frame."""

    def fit_to(data):
        return model.from_formula(f"{response} ~ {TERMS}", data=data, **options).fit(**(fit or {}))

    return fit_to


def panel_fit(model, terms, **options):
    def fit_to(data):
        indexed = data.set_index(["unit", "period"])
        return model.from_formula(f"y ~ {terms}", indexed).fit(**options)

    return fit_to


def gam(data):
    smoother = BSplines(data[["z"]], df=[5], degree=[3])
    return GLMGam.from_formula(f"y ~ {TERMS}", data, smoother=smoother, alpha=[5.0]).fit()


def absorbing(data):
    absorbed = data[["unit"]].astype("category")
    return lm.AbsorbingLS(data.y, data[["x", "g"]], absorb=absorbed).fit()


def glm(response, family, **options):
    return formula_fit(sm.GLM, response, CONVERGED | options, family=family)


def gls(data):
    lags = np.subtract.outer(np.arange(len(data)), np.arange(len(data)))
    return smf.gls(f"y ~ {TERMS}", data, sigma=0.3 ** np.abs(lags)).fit()


FITS = {
    "ols": formula_fit(sm.OLS, "y"),
    "wls": lambda d: smf.wls(f"y ~ {TERMS}", d, weights=d.w).fit(),
    "gls": gls,
    "glsar": lambda d: smf.glsar(f"y ~ {TERMS}", d, rho=1).iterative_fit(),
    "gamma": glm("y", F.Gamma(L.Log())),
    "tweedie": glm("count", F.Tweedie(var_power=1.5)),
    "grouped": glm("successes + failures", F.Binomial()),
    "quasi": glm("spread", F.Poisson(), scale="X2"),
    "logit": formula_fit(sm.Logit, "hit", TIGHT),
    "probit": formula_fit(sm.Probit, "hit", TIGHT),
    "poisson": formula_fit(sm.Poisson, "count", TIGHT),
    "nb2": formula_fit(sm.NegativeBinomial, "spread", TIGHT),
    "nb1": formula_fit(sm.NegativeBinomialP, "spread", TIGHT, p=1),
    "geometric": formula_fit(sm.NegativeBinomial, "spread", TIGHT, loglike_method="geometric"),
    "mixed": formula_fit(sm.MixedLM, "y", {"reml": False}, groups="unit", missing="drop"),
    "reml": formula_fit(sm.MixedLM, "y", groups="unit", missing="drop"),
    "gee": lambda d: smf.gee(f"y ~ {TERMS}", "unit", d).fit(),
    "rlm": formula_fit(sm.RLM, "y"),
    "quantile": formula_fit(sm.QuantReg, "y", {"q": 0.75}),
    "zip": formula_fit(sm.ZeroInflatedPoisson, "thinned", TIGHT),
    "zinb": formula_fit(sm.ZeroInflatedNegativeBinomialP, "thinned", TIGHT),
    "zigp": formula_fit(sm.ZeroInflatedGeneralizedPoisson, "thinned", TIGHT),
    "hurdle": formula_fit(truncated_model.HurdleCountModel, "thinned", TIGHT),
    "hurdle_nb": formula_fit(truncated_model.HurdleCountModel, "thinned", TIGHT, dist="negbin"),
    "truncated": formula_fit(truncated_model.TruncatedLFPoisson, "count", TIGHT),
    "truncated_nb": formula_fit(truncated_model.TruncatedLFNegativeBinomialP, "spread", TIGHT),
    "generalised": formula_fit(sm.GeneralizedPoisson, "spread", TIGHT),
    "beta": formula_fit(BetaModel, "share", TIGHT),
    "multinomial": formula_fit(sm.MNLogit, "grade", TIGHT),
    "ordered": formula_fit(OrderedModel, "grade", TIGHT, distr="logit"),
    "gam": gam,
    "lasso": lambda d: smf.ols(f"y ~ {TERMS}", d).fit_regularized(alpha=0.02),
    "lasso_logit": lambda d: smf.logit(f"hit ~ {TERMS}", d).fit_regularized(alpha=0.1, disp=0),
    "constrained": lambda d: smf.glm(f"count ~ {TERMS} + z", d, family=F.Poisson()).fit_constrained(
        "z = 0.1"
    ),
    "cox": formula_fit(sm.PHReg, "time", status="hit", ties="efron"),
    "liml": lambda d: lm.IVLIML.from_formula("y ~ 1 + g + [x ~ z + w]", d).fit(),
    "absorbing": absorbing,
    "within": panel_fit(lm.PanelOLS, f"1 + {TERMS} + EntityEffects"),
    "pooled": panel_fit(lm.PooledOLS, f"1 + {TERMS}"),
    "between": panel_fit(lm.BetweenOLS, f"1 + {TERMS}"),
    "differences": panel_fit(lm.FirstDifferenceOLS, "x"),
    "random": panel_fit(lm.RandomEffects, f"1 + {TERMS}"),
    "fama_macbeth": panel_fit(lm.FamaMacBeth, f"1 + {TERMS}"),
    "feols": lambda d: pf.feols(f"y ~ {TERMS} | unit", d, vcov="iid"),
    "feiv": lambda d: pf.feols("y ~ g + [x ~ z] | unit", d, vcov={"CRV1": "unit"}),
    "fepois": lambda d: pf.fepois(f"count ~ {TERMS} | unit", d, vcov="hetero"),
    "autoreg": lambda d: sm.tsa.AutoReg(
        d.y.to_numpy(), 1, exog=d[["x"]].to_numpy(), missing="drop"
    ).fit(),
    "arima": lambda d: sm.tsa.ARIMA(d.y, order=(1, 0, 0)).fit(),
    "airline": lambda d: sm.tsa.SARIMAX(d.y, order=(0, 1, 1)).fit(disp=0),
}
# These take no missing rows, and cannot fit a column of zeros or a redundant one.
TAKE_NO_VARIANT = {"clogit", "cpoisson", "2sls"}
# These share the reader of "liml" or of "feols", which meet the variants.
TAKE_NO_VARIANT |= {"gmm", "first_stage", "felogit", "did2s"}
# Missing rows are what these are for, so the zoo's own examples have them.
IMPUTED = ("mice", "mi")
SERIES = {"autoreg", "arima", "airline"}
NEED_COMPLETE_ROWS = {"gls", "beta", "gam"}
LINEARMODELS = {
    "liml",
    "absorbing",
    "within",
    "pooled",
    "between",
    "differences",
    "random",
    "fama_macbeth",
}
# linearmodels codes a missing category as the reference, and the series have no categories.
KEEP_A_MISSING_CATEGORY = LINEARMODELS | SERIES
NEED_FULL_RANK = LINEARMODELS | {
    "nb2",
    "nb1",
    "geometric",
    "zinb",
    "hurdle",
    "hurdle_nb",
    "truncated",
    "truncated_nb",
    "generalised",
    "mixed",
    "reml",
    "cox",
}
# An empty level leaves these a Hessian that is singular but for rounding. Whether they then have
# standard errors, or fit at all if it is the first level, depends on the processor.
INVERT_A_HESSIAN = {"logit", "probit", "poisson", "zip", "zigp", "beta", "multinomial", "ordered"}
SOLVE_BY_ROUNDING = INVERT_A_HESSIAN | {"gee"}  # GEE, only if it is the first level


def weighted_glm(formula, family, **options):
    """Return a function that fits a GLM, with frequency weights if it is given any."""
    return lambda d, copies: smf.glm(formula, d, family=family, freq_weights=copies).fit(
        **CONVERGED, **options
    )


def weighted_fixest(estimator, formula):
    def fit_to(data, copies):
        if copies is None:
            return estimator(formula, data, vcov="hetero")
        return estimator(formula, data, vcov="hetero", weights="copies", weights_type="fweights")

    return fit_to


WEIGHTED_FITS = {
    "gaussian": weighted_glm(f"y ~ {TERMS}", F.Gaussian()),
    "binomial": weighted_glm(f"hit ~ {TERMS}", F.Binomial()),
    "poisson": weighted_glm(f"count ~ {TERMS}", F.Poisson()),
    "gamma": weighted_glm(f"y ~ {TERMS}", F.Gamma(L.Log())),
    "tweedie": weighted_glm(f"count ~ {TERMS}", F.Tweedie(var_power=1.5)),
    "grouped": weighted_glm(f"successes + failures ~ {TERMS}", F.Binomial()),
    "quasi": weighted_glm(f"spread ~ {TERMS}", F.Poisson(), scale="X2"),
    "feols": weighted_fixest(pf.feols, f"y ~ {TERMS} | unit"),
    "feiv": weighted_fixest(pf.feols, "y ~ g + [x ~ z] | unit"),
    "fepois": weighted_fixest(pf.fepois, f"count ~ {TERMS} | unit"),
}


def cattle():
    """Return lme4's cbpp: new cases of pleuropneumonia in 15 herds, over four periods."""
    herds = from_r("lme4", "cbpp")
    return herds.assign(
        successes=herds.incidence,
        failures=herds["size"] - herds.incidence,
        g=pd.Categorical(herds.period),
    )


def proportions(data):
    trials = data.successes + data.failures
    data = data.assign(p=data.successes / trials)
    return smf.glm(f"p ~ {TERMS}", data, family=F.Binomial(), var_weights=trials).fit(**CONVERGED)


def cbpp(data):
    return smf.glm("successes + failures ~ g", data, family=F.Binomial()).fit(**CONVERGED)


BINOMIAL_FITS = {
    "grouped": FITS["grouped"],
    "cloglog": glm("successes + failures", F.Binomial(L.CLogLog())),
    "proportions": proportions,
    "gee": lambda d: smf.gee(
        f"successes + failures ~ {TERMS}", "unit", d, family=F.Binomial()
    ).fit(),
    "cbpp": cbpp,
}


@cache
def fitted(name, variant):
    """Return a model's fit to a variant of the data, or to the plain twin of one."""
    match variant:
        case "frequency":
            return quiet(WEIGHTED_FITS[name], COMPLETE, COMPLETE.copies)
        case "row_per_copy":
            return quiet(WEIGHTED_FITS[name], repeated(COMPLETE, COMPLETE.copies), None)
        case "trials":
            return quiet(BINOMIAL_FITS[name], cattle() if name == "cbpp" else COMPLETE)
        case "row_per_trial":
            data = one_row_per_trial(cattle() if name == "cbpp" else COMPLETE)
            return quiet(BINOMIAL_FITS[name], data)
    if name in IMPUTED:
        return zoo.fitted(name)
    data = DATA[variant]
    if name in KEEP_A_MISSING_CATEGORY:
        data = data.dropna(subset="g")
    return quiet(FITS[name], data)


TWINS = {
    "missing": "complete",
    "empty_first": "complete",
    "empty_middle": "complete",
    "frequency": "row_per_copy",
    "trials": "row_per_trial",
}
TAKE_AN_EMPTY_LEVEL = [name for name in FITS if name not in NEED_FULL_RANK | SERIES]
CASES = [
    *((name, "missing") for name in (*FITS, *IMPUTED) if name not in NEED_COMPLETE_ROWS),
    *((name, "empty_first") for name in TAKE_AN_EMPTY_LEVEL if name not in SOLVE_BY_ROUNDING),
    *((name, "empty_middle") for name in TAKE_AN_EMPTY_LEVEL),
    *((name, "frequency") for name in WEIGHTED_FITS),
    *((name, "trials") for name in BINOMIAL_FITS),
]

# The verbs

VERBS = {
    "evaluate": lambda fit: smr.evaluate(fit, list(smr.METRICS)),
    "table": smr.table,
    "joint": lambda fit: smr.table(fit, joint=True),
    "standardize": lambda fit: smr.table(fit, standardize=True),
    "marginal_effects": lambda fit: smr.table(fit, marginal_effects=True),
    "crude": lambda fit: smr.table(fit, crude=True),
    "compare": lambda fit: smr.compare([fit, fit]),
    "diagnose": smr.diagnose,
    "describe": smr.describe,
    "cross_validate": lambda fit: smr.cross_validate(fit, folds=2),
    "select": smr.select,
    "report": smr.report,
}


@cache
def outcome(name, variant, verb):
    """Return what the verb makes of the fit, or the error with which smreport refuses it."""
    result = fitted(name, variant)
    try:
        return VERBS[verb](result)
    except smr.SmreportError as refusal:
        return refusal


# What must agree

NO_TWIN = {
    *((name, "missing") for name in IMPUTED),
    ("arima", "missing"),  # the Kalman filter steps over a gap, and does not close it
    ("airline", "missing"),
    ("lasso", "empty_first"),  # the penalty falls on other contrasts
    ("lasso_logit", "empty_first"),
    ("gee", "trials"),  # statsmodels fits the proportions, and ignores the trials
}
# The other metrics measure a grouped binomial's errors, or its likelihood, row by row.
PER_TRIAL = ["n", "events", "k", "mean_y", "auc", "brier", "log_loss", "accuracy", "r2_tjur"]
COEFFICIENT_VERBS = {"table", "joint", "standardize", "marginal_effects", "crude"}


def has_twin(name, variant, verb):
    """Tell whether the verb must give the same numbers for the variant as for its twin."""
    if (name, variant) in NO_TWIN or verb == "report":
        return False
    if (name, variant, verb) == ("autoreg", "missing", "diagnose"):
        return False  # autocorrelations respect the gaps
    if (name, variant, verb) == ("quantile", "empty_middle", "crude"):
        return False  # statsmodels' own errors for y ~ g change with the column of zeros
    if variant in ("frequency", "trials") and verb == "cross_validate":
        return False  # a fold takes a row with all its copies
    if variant == "trials":
        return verb in COEFFICIENT_VERBS or verb in ("evaluate", "describe")
    return True


def comparable_numbers(output, name, variant, verb):
    """Return by label the numbers of an output that the variant must leave as they are."""
    frame = output.to_frame()
    if verb in COEFFICIENT_VERBS:
        frame = comparable_coefficients(frame, name, variant)
    elif verb == "evaluate" and variant == "trials":
        frame = frame.loc[PER_TRIAL]
    elif verb == "diagnose" and variant.startswith("empty"):
        frame = frame.drop(index="collinearity", errors="ignore")  # it reports the empty level
    elif verb == "diagnose" and variant == "frequency":
        frame = frame.drop(index="durbin_watson", errors="ignore")  # copies have no order
    return frame.select_dtypes("number").stack().dropna().to_dict()


def comparable_coefficients(frame, name, variant):
    frame = frame.set_index(["model", "equation", "term"])
    frame = frame.filter(["estimate", "std_error", "p_value", "joint_p"])
    if variant == "trials":  # only grouped rows can show overdispersion, which tests allow for
        frame = frame[["estimate", "std_error"]]
    terms = frame.index.get_level_values("term")
    if variant == "empty_first" and name in ("feols", "feiv", "fepois"):
        # pyfixest makes the last level the reference, so only the joint test is the twin's.
        frame.loc[terms != "x", ["estimate", "std_error", "p_value"]] = np.nan
        frame = frame.rename(index={"g[T.b]": "g[T.e]"})
    if variant == "empty_middle":
        frame = frame[terms != "g[T.c]"]
        if name in INVERT_A_HESSIAN:
            frame = frame[["estimate"]]
    return frame


def test_every_model_of_the_zoo_is_accounted_for():
    assert {*FITS, *IMPUTED, *TAKE_NO_VARIANT} == {*zoo.MODELS, *zoo.OTHERS}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(("name", "variant"), CASES)
def test_a_verb_refuses_or_gives_the_numbers_of_the_plain_twin(name, variant, verb):
    output = outcome(name, variant, verb)
    is_refused = isinstance(output, smr.SmreportError)
    if is_refused:
        assert verb not in ("evaluate", "table", "compare", "report"), output
    else:
        texts = [words(output), output.to_markdown()] if verb == "report" else [str(output)]
        for text in texts:
            assert not re.search(r"\bnan\b", text, re.IGNORECASE)
    if not has_twin(name, variant, verb):
        return
    twin = outcome(name, TWINS[variant], verb)
    assert is_refused == isinstance(twin, smr.SmreportError), (output, twin)
    if not is_refused:
        expected = comparable_numbers(twin, name, variant, verb)
        # The two fits are optimised separately.
        assert comparable_numbers(output, name, variant, verb) == pytest.approx(
            expected, rel=1e-3, abs=1e-4
        )


@pytest.mark.parametrize("cov_type", ["robust", "naive"])
def test_a_gee_with_a_redundant_column_has_the_errors_and_qic_of_the_fit_without_it(cov_type):
    plain = smf.gee(f"y ~ {TERMS}", "unit", COMPLETE).fit(cov_type=cov_type)
    model = smf.gee(f"y ~ {TERMS} + I(2 * x)", "unit", DATA["empty_middle"])
    # From the solution it takes no step that rounding could spoil.
    start = plain.params.reindex(model.exog_names, fill_value=0).to_numpy()
    redundant = quiet(lambda: model.fit(cov_type=cov_type, start_params=start))
    errors = smr.table(redundant, inference="fit").to_frame().set_index("term").std_error
    assert errors["g[T.d]"] == pytest.approx(plain.bse["g[T.d]"])
    p_values = [smr.table(fit).to_frame().set_index("term").p_value for fit in (redundant, plain)]
    assert p_values[0]["g[T.d]"] == pytest.approx(p_values[1]["g[T.d]"])
    qics = [smr.evaluate(fit, "qic").to_frame().value.item() for fit in (redundant, plain)]
    assert qics[0] == pytest.approx(qics[1])
