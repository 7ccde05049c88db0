"""The work that is timed, for smreport and for each peer."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import maketables
import marginaleffects
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.linear_model import LinearRegression
from stargazer.stargazer import Stargazer
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.iolib.summary2 import summary_col
from statsmodels.miscmodels.ordinal_model import OrderedModel
from tableone import TableOne

import smreport as smr

NINE = ["r2", "adj_r2", "pearson_r", "spearman_rho", "mae", "rmse", "aic", "bic", "bic_prime"]
FACTORS = {"f": 2, "g": 3, "h": 4}
FOLDER = tempfile.TemporaryDirectory()


@dataclass
class Case:
    name: str
    fresh: Callable
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    target: float | None = None


@lru_cache(1)
def sample(rows, terms):
    rng = np.random.default_rng(rows + terms)
    frame = pd.DataFrame(rng.normal(size=(rows, terms - 1))).add_prefix("x")
    signal = frame.to_numpy() @ rng.normal(size=terms - 1) / np.sqrt(terms)
    responses = {
        "OLS": signal + rng.normal(size=rows),
        "Logit": (signal + rng.logistic(size=rows) > 0) * 1.0,
        "Poisson GLM": rng.poisson(np.exp(0.5 + signal / 2)) * 1.0,
    }
    return sm.add_constant(frame), pd.DataFrame(responses)


def fit(kind, design, y):
    if kind == "OLS":
        return sm.OLS(y, design).fit()
    if kind == "Logit":
        return sm.Logit(y, design).fit(disp=0)
    return sm.GLM(y, design, family=sm.families.Poisson()).fit()


def one(kind, rows, terms=10):
    design, responses = sample(rows, terms)
    return fit(kind, design, responses[kind])


def several(count, rows, terms):
    """Models that each leave out a few of the predictors."""
    design, responses = sample(rows, terms)
    rng, frame = np.random.default_rng(count), design.assign(y=responses["OLS"])
    names = list(design.columns[1:])
    kept = [[n for n in names if not i or rng.random() > 1.5 / terms**0.8] for i in range(count)]
    if terms > 100:  # patsy recurses once for each term
        return [sm.OLS(frame.y, design[["const", *own]]).fit() for own in kept]
    return [smf.ols("y ~ " + " + ".join(own), frame).fit() for own in kept]


def remembered(make, *arguments):
    """Fresh copies of results that are slow to fit."""
    stored = lru_cache(1)(lambda: pickle.dumps(make(*arguments)))
    return lambda: pickle.loads(stored())


def nine_by_hand(result):
    y, n, k = result.model.endog, result.nobs, len(result.params)
    predicted, linear = result.predict(), hasattr(result, "rsquared")
    r2 = result.rsquared if linear else metrics.r2_score(y, predicted)
    ratio = -n * np.log(1 - r2) if linear else 2 * (result.llf - result.llnull)
    return (
        r2,
        result.rsquared_adj if linear else None,
        stats.pearsonr(y, predicted),
        stats.spearmanr(y, predicted),
        metrics.mean_absolute_error(y, predicted),
        metrics.root_mean_squared_error(y, predicted),
        result.aic,
        result.bic_llf if hasattr(type(result._results), "bic_llf") else result.bic,
        (k - 1) * np.log(n) - ratio,
    )


def compare_by_hand(results):
    frame = pd.DataFrame(map(nine_by_hand, results))
    return frame, np.exp(-(frame[6] - frame[6].min()) / 2)


def folds(groups):
    fold = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % 10
    return ((fold != number, fold == number) for number in range(10))


def refit_loop(fit_to, result):
    """`fit_to` takes the response, the design and any groups. Those are held out whole."""
    y, design = result.model.data.endog, result.model.exog
    groups = getattr(result.model, "groups", np.arange(len(y)))
    for train, test in folds(groups):
        fit_to(y[train], design[train], groups[train]).predict(design[test])


SEARCH = {"method": "bfgs", "maxiter": 300, "disp": 0}
REFITTED = {
    "Poisson GLM": lambda y, x, _: fit("Poisson GLM", x, y),
    "MixedLM": lambda y, x, groups: sm.MixedLM(y, x, groups).fit(),
    "negative binomial": lambda y, x, _: sm.NegativeBinomial(y, x).fit(**SEARCH),
    "zero-inflated Poisson": lambda y, x, _: sm.ZeroInflatedPoisson(y, x).fit(**SEARCH),
    "zero-inflated negative binomial": lambda y, x, _: sm.ZeroInflatedNegativeBinomialP(y, x).fit(
        **SEARCH
    ),
    "hurdle": lambda y, x, _: HurdleCountModel(y, x).fit(**SEARCH),
    "ordered logit": lambda y, x, _: OrderedModel(y, x, distr="logit").fit(**SEARCH),
}


def to_refit(kind, rows):
    rng, (design, responses) = np.random.default_rng(rows), sample(rows, 10)
    design, counts, groups = (
        design.to_numpy(),
        responses["Poisson GLM"].to_numpy(),
        np.arange(rows) // 8,
    )
    if kind == "MixedLM":
        y = responses.OLS.to_numpy() + rng.normal(size=rows)[groups]
    elif kind == "ordered logit":
        y, design = np.digitize(responses.OLS, [-1, 0, 1]), design[:, 1:]
    else:
        y = rng.poisson(1 + counts) if "negative" in kind else counts
        y = y * (rng.random(rows) < 0.7) if "inflated" in kind else y
    return REFITTED[kind](y, design, groups)


def sklearn_folds(result):
    folds = model_selection.KFold(10, shuffle=True, random_state=0)
    design, y = result.model.exog[:, 1:], result.model.endog
    return model_selection.cross_val_predict(LinearRegression(), design, y, cv=folds)


def bootstrap(result):
    """Only held-out rows are bootstrapped, so the fitted ones stand in for them."""
    rows = result.model.endog, result.model.exog
    return smr.evaluate(result, ["rmse", "spearman_rho"], data=rows, ci=0.95)


def scipy_bootstrap(result):
    def both(y, predicted, axis):
        ranks = (stats.rankdata(values, axis=axis) for values in (y, predicted))
        rmse = np.sqrt(np.mean((y - predicted) ** 2, axis=axis))
        return np.stack([rmse, stats.pearsonr(*ranks, axis=axis).statistic])

    pairs = result.model.endog, result.predict()
    return stats.bootstrap(
        pairs, both, paired=True, n_resamples=2000, method="percentile", batch=200
    )


def saved(suffix):
    return Path(FOLDER.name, f"table.{suffix}")


HTML_PEERS = {
    "stargazer": lambda results: Stargazer(results).render_html(),
    "summary_col": lambda results: summary_col(results).as_html(),
    "maketables": lambda results: maketables.ETable(results).make(type="html"),
}
FORMAT_PEERS = {
    "tex": {
        "stargazer": lambda results: saved("tex").write_text(Stargazer(results).render_latex()),
        "summary_col": lambda results: saved("tex").write_text(summary_col(results).as_latex()),
    },
    "txt": {"summary_col": lambda results: saved("txt").write_text(summary_col(results).as_text())},
    "typ": {
        "maketables": lambda results: saved("typ").write_text(
            maketables.ETable(results).make(type="typst")
        )
    },
    "docx": {
        "maketables": lambda results: (
            maketables.ETable(results).make(type="docx").save(saved("docx"))
        )
    },
    "csv": {"summary_col": lambda results: summary_col(results).tables[0].to_csv(saved("csv"))},
    "xlsx": {"summary_col": lambda results: summary_col(results).tables[0].to_excel(saved("xlsx"))},
    "md": {},
    "pdf": {},
}


def save_table(suffix, results):
    smr.table(results).save(saved(suffix))


def patients(rows):
    """Five numbers, one with missing values, and three factors, in two arms."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(rows, 5)), columns=list("abcde"))
    factors = {name: rng.choice(list("uvwx")[:size], rows) for name, size in FACTORS.items()}
    return frame.assign(a=frame.a.where(frame.b < 5), **factors, arm=rng.integers(2, size=rows))


def table_one(frame):
    return TableOne(frame, categorical=list(FACTORS), groupby="arm", smd=True).tabulate(
        tablefmt="html"
    )


def with_fixed_effects(rows):
    """Three pyfixest fits with clustered errors, of ten rows to a unit."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("yabc"))
    frame["unit"], frame["year"] = np.divmod(np.arange(rows), 10)
    formulas = ("y ~ a | unit", "y ~ a + b | unit + year", "y ~ a + b + c | unit + year")
    return [pyfixest.feols(formula, frame, vcov={"CRV1": "unit"}) for formula in formulas]


def trial(kind, rows):
    """A fit with an interaction and a curve.

    The data are integers, since under polars 2 marginaleffects 0.6 reads no floats or factors.
    """
    design, responses = sample(rows, 10)
    frame = (10 * design).assign(y=responses[kind], treated=design.x0 > 0).astype(int)
    formula = "y ~ treated * x1 + x2 + I(x2**2) + x3 + x4 + x5 + x6"
    return fit_formula(kind, formula, frame)


def fit_formula(kind, formula, frame):
    if kind == "OLS":
        return smf.ols(formula, frame).fit()
    return smf.logit(formula, frame).fit(disp=0)


def average_predictions(result):
    return marginaleffects.avg_predictions(result, variables={"treated": [0, 1]}, by="treated")


def effects_cases() -> Iterator[Case]:
    for rows, target in ((1000, 10), (100_000, 30)):
        yield Case(
            f"effects: Logit, {rows:,} rows",
            partial(trial, "Logit", rows),
            lambda result: smr.effects(result, scale="difference").to_frame(),
            {"avg_slopes": marginaleffects.avg_slopes},
            target,
        )
        yield Case(
            f"means: Logit, {rows:,} rows",
            partial(trial, "Logit", rows),
            lambda result: smr.means(result, "treated").to_frame(),
            {"avg_predictions": average_predictions},
            target,
        )

    def fit_again(kind, result):
        return fit_formula(kind, result.model.formula, result.model.data.frame)

    for kind in ("OLS", "Logit"):
        yield Case(
            f"means: {kind}, a curve of 100 points, 1,000,000 rows",
            partial(trial, kind, 1_000_000),
            lambda result: smr.means(result, at={"x2": np.linspace(-30, 30, 100)}).to_frame(),
            {"the fit itself": partial(fit_again, kind)},
            1,
        )


def all_cases(large: bool) -> Iterator[Case]:
    sizes = [500, 100_000, 1_000_000, *([10_000_000] if large else [])]
    for kind in ("OLS", "Logit", "Poisson GLM"):
        for rows in sizes if kind == "OLS" else (500, 1_000_000):
            fresh = partial(one, kind, rows) if rows < 1e5 else remembered(one, kind, rows)
            target = {500: 5, 1_000_000: 3}.get(rows)
            name = f"evaluate: {kind}, {rows:,} rows"
            yield Case(
                name, fresh, lambda r: smr.evaluate(r, NINE), {"by hand": nine_by_hand}, target
            )
    name, fresh = "evaluate: OLS, 1,000 terms", remembered(one, "OLS", 5000, 1000)
    yield Case(name, fresh, lambda r: smr.evaluate(r, NINE), {"by hand": nine_by_hand})

    def whole_comparison(results):
        found = smr.compare(results)
        return found.to_frame(), found.tests

    for count in (6, 50, 500):
        fresh = partial(several, count, 1000, 12)
        name = f"compare, with tests: {count} models"
        yield Case(name, fresh, whole_comparison, {"by hand, no tests": compare_by_hand})

    tables = [
        (6, 500, 12, 3),
        (50, 500, 40, 4),
        (500, 500, 12, None),
        (3, 3000, 1000, 3),
        (4, 1_000_000, 10, 1),
    ]
    for count, rows, terms, target in tables:
        fresh = partial(several, count, rows, terms)
        name = f"table to HTML: {count} models, {terms:,} terms, {rows:,} rows"
        yield Case(name, fresh, lambda results: smr.table(results).to_html(), HTML_PEERS, target)
    for rows in (1000, 1_000_000):
        yield Case(
            f"table to HTML: 3 pyfixest models, {rows:,} rows",
            partial(with_fixed_effects, rows),
            lambda results: smr.table(results).to_html(),
            {"etable": lambda results: pyfixest.etable(results).as_raw_html()},
        )
    for suffix, peers in FORMAT_PEERS.items():
        fresh = partial(several, 6, 500, 12)
        yield Case(
            f"table to .{suffix}: 6 models",
            fresh,
            partial(save_table, suffix),
            peers,
            3 if peers else None,
        )

    for rows in (1000, 100_000):
        yield Case(
            f"describe, by group: 8 variables, {rows:,} rows",
            remembered(patients, rows),
            lambda frame: smr.describe(frame, by="arm").to_html(),
            {"tableone": table_one},
            5,
        )
    for kind, rows in (("Logit", 500), ("Logit", 100_000), ("Poisson GLM", 100_000)):
        yield Case(
            f"marginal effects: {kind}, {rows:,} rows",
            remembered(one, kind, rows),
            lambda result: smr.table(result, marginal_effects=True).to_frame(),
            {"get_margeff": lambda result: result.get_margeff().summary_frame()},
            3 if rows == 100_000 else None,
        )

    yield from effects_cases()

    peers = {"get_influence": lambda result: result.get_influence().summary_frame()}
    fresh = partial(one, "OLS", 5000)
    yield Case(
        "diagnose: observations, 5,000 rows",
        fresh,
        lambda r: smr.diagnose(r).observations,
        peers,
        100,
    )
    refit = {"the fit itself": lambda result: sm.OLS(result.model.endog, result.model.exog).fit()}
    for rows in sizes:
        fresh, judged = remembered(one, "OLS", rows), rows == 1_000_000
        yield Case(
            f"diagnose: all checks, {rows:,} rows", fresh, smr.diagnose, refit, judged and 0.5
        )
        name = f"report to HTML, with figures: {rows:,} rows"
        yield Case(name, fresh, lambda r: smr.report(r).to_html(), refit, judged and 0.2)

    for rows in sizes:
        fresh, peers = remembered(one, "OLS", rows), {"cross_val_predict": sklearn_folds}
        name = f"cross_validate: OLS predictions, {rows:,} rows"
        target = 5 if rows in (500, 1_000_000) else None
        yield Case(name, fresh, lambda r: smr.cross_validate(r).predictions, peers, target)
        name = f"cross_validate: OLS, RMSE with SE, {rows:,} rows"
        yield Case(name, fresh, lambda r: smr.cross_validate(r, "rmse").to_frame(), peers, target)
        name = f"cross_validate: OLS, default metrics with SEs, {rows:,} rows"
        yield Case(name, fresh, lambda r: smr.cross_validate(r).to_frame(), peers, 3)
    for kind, fit_to in REFITTED.items():
        for rows in (500, {"Poisson GLM": 100_000, "MixedLM": 4360}.get(kind, 10_000)):
            yield Case(
                f"cross_validate: {kind}, {rows:,} rows",
                partial(to_refit, kind, rows) if rows < 1e5 else remembered(to_refit, kind, rows),
                lambda result: smr.cross_validate(result).to_frame(),
                {"refits": partial(refit_loop, fit_to)},
                3,
            )
    for rows in (500, 20_000):
        name, fresh = f"bootstrap: RMSE and ρ, {rows:,} rows", partial(one, "OLS", rows)
        yield Case(name, fresh, bootstrap, {"scipy.stats.bootstrap": scipy_bootstrap}, 3)
