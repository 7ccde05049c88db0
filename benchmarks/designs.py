"""Realistic designs whose truth is known. Each has predictors x and z, and noise columns like z."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyfixest as pf
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import signal, special, stats
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

NOISE = [f"n{number}" for number in range(5)]


def normal(rng, d):
    return rng.normal(size=len(d))


def skewed(rng, d):
    return (rng.lognormal(0, 0.8, len(d)) - 1.4) / 1.3


def rare_dummy(rng, d):
    return rng.permutation(len(d)) < 0.15 * len(d)


def by_cluster(rng, d):
    return rng.normal(size=d.id.max() + 1)[d.id]


def half_clustered(rng, d):
    return (by_cluster(rng, d) + normal(rng, d)) / np.sqrt(2)


def series(rng, d):
    """AR(1) at 0.6, starting afresh in each unit."""
    shocks = rng.normal(size=(d.id.max() + 1, d.year.max() + 31))
    return 0.8 * signal.lfilter([1], [1, -0.6], shocks)[:, 30:].ravel()


def gaussian(errors):
    return lambda rng, d, linear: linear + errors(rng, d)


def binary(level, shared=0.0):
    def draw(rng, d, linear):
        """A copula, so that the logit stays true of each row however the rows are clustered."""
        latent = np.sqrt(shared) * by_cluster(rng, d) + np.sqrt(1 - shared) * normal(rng, d)
        return 1 * (special.ndtr(latent) < special.expit(level + linear))

    return draw


def counts(alpha=0.0, level=0.5, shared=False):
    def draw(rng, d, linear):
        frailty = rng.gamma(1 / alpha, alpha, len(d))[d.id if shared else d.index] if alpha else 1
        return rng.poisson(np.minimum(d.exposure * frailty * np.exp(level + linear / 2), 1e6))

    return draw


def ols(**options):
    return lambda formula, d: smf.ols(formula, d).fit(**options)


def clustered(d):
    return {"cov_type": "cluster", "cov_kwds": {"groups": d.id}}


def clustered_ols(formula, d):
    return smf.ols(formula, d).fit(use_t=True, **clustered(d))


def logit(formula, d, **options):
    return smf.glm(formula, d, family=sm.families.Binomial()).fit(**options)


def poisson(formula, d, **options):
    return smf.glm(formula, d, family=sm.families.Poisson(), exposure=d.exposure).fit(**options)


def negative_binomial(formula, d):
    return smf.negativebinomial(formula, d, exposure=d.exposure).fit(disp=0, maxiter=200)


def gee(formula, d):
    return smf.gee(formula, "id", d, family=sm.families.Poisson(), exposure=d.exposure).fit()


def by_likelihood(kind, **options):
    return lambda formula, d: kind.from_formula(formula, d, **options).fit(
        method="bfgs", maxiter=500, disp=0
    )


def inflated(draw):
    return lambda rng, d, linear: draw(rng, d, linear) * (rng.random(len(d)) < 0.7)


def hurdled(rng, d, linear):
    """A Poisson for crossing the hurdle, and a truncated one beyond it."""
    rate = np.exp(1 + linear / 2)
    positive = stats.poisson.ppf(rng.uniform(np.exp(-rate), 1), rate).clip(1)
    return positive * (rng.poisson(np.exp(linear / 2)) > 0)


def shares(rng, d, linear):
    return rng.beta(12 * special.expit(linear / 2), 12 * special.expit(-linear / 2)).clip(
        1e-9, 1 - 1e-9
    )


def grades(rng, d, linear):
    return np.digitize(linear + rng.logistic(size=len(d)), [-1.5, 0, 1])


def choices(rng, d, linear):
    return np.argmax(np.outer(linear, [0, 1, -0.5]) + rng.gumbel(size=(len(d), 3)), axis=1)


def durations(shared=0.0):
    def draw(rng, d, linear):
        """Negative if censored. A copula keeps the hazards proportional within clusters."""
        latent = np.sqrt(shared) * by_cluster(rng, d) + np.sqrt(1 - shared) * normal(rng, d)
        time, end = -special.log_ndtr(latent) / np.exp(linear), rng.exponential(2, len(d))
        return np.where(time < end, time, -end)

    return draw


def cox(formula, d, **options):
    response, terms = formula.split(" ~ ")
    terms = terms.removeprefix("1 + ")
    return smf.phreg(f"abs({response}) ~ {terms}", d, status=1 * (d[response] > 0)).fit(**options)


def ordered(formula, d):
    return by_likelihood(OrderedModel, distr="logit")(formula.replace("~ 1 + ", "~ "), d)


def absorbed(estimate, **options):
    return lambda formula, d: estimate(f"{formula} | id + year", d, **options)


NORMAL_ERRORS, PLAIN_OLS = gaussian(normal), ols()


@dataclass(frozen=True)
class Design:
    rows: int
    response: Callable = NORMAL_ERRORS
    fit: Callable = PLAIN_OLS
    x: Callable = normal
    z: Callable = normal
    units: int | None = None
    terms: str = "x + z"
    more: Callable = lambda d: 0
    always: str = "1"  # the terms of its own null
    has_exposure: bool = False
    is_unbalanced: bool = False
    unsound: tuple[str, ...] = ()  # the checks that are right to call it a problem

    def sample(self, rng, curve=0.0):
        """y has the true model's mean less `curve` times x²; `flat` has no predictor in it."""
        d, size = pd.DataFrame(index=range(self.rows)), self.rows // (self.units or self.rows)
        d["id"], d["year"] = np.divmod(np.arange(self.rows), size)
        if self.is_unbalanced:  # lognormal sizes: the largest is about ten times the smallest
            shares = np.exp(0.7 * stats.norm.ppf((np.arange(self.units) + 0.5) / self.units))
            d["id"] = np.searchsorted(np.cumsum(shares) / shares.sum(), (d.index + 0.5) / self.rows)
        d["exposure"] = rng.lognormal(0, 0.8, self.rows) if self.has_exposure else 1.0
        d["g"], d["x"] = rng.choice(list("abc"), self.rows, p=[0.6, 0.3, 0.1]), self.x(rng, d)
        for name in ("z", *NOISE):
            d[name] = 1.0 * self.z(rng, d)
        linear = 0.6 * d.x - 0.4 * d.z + self.more(d) + curve * (1 - d.x**2)
        return d.assign(y=self.response(rng, d, linear), flat=self.response(rng, d, 0 * linear))


def fanning(rng, d):
    return normal(rng, d) * np.exp(0.4 * d.x + 0.4 * d.n0)


def in_clusters(units, size=10, z=by_cluster):
    return Design(units * size, gaussian(half_clustered), clustered_ols, half_clustered, z, units)


DESIGNS = {
    "Linear, 200 rows": Design(200),
    "Linear, 25 rows": Design(25),
    "Skewed predictors": Design(200, x=skewed, z=skewed),
    "Rare dummies": Design(200, z=rare_dummy, terms="x + z + g"),
    "Interactions, uncentred": Design(
        300, terms="I(x + 5) * g + z + I(z ** 2)", more=lambda d: 0.5 * d.x * (d.g == "b")
    ),
    "Heteroscedastic, HC3": Design(300, gaussian(fanning), ols(cov_type="HC3")),
    "Heteroscedastic and skewed, HC1": Design(
        500,
        gaussian(lambda rng, d: normal(rng, d) * (1.5 + d.x)),
        ols(cov_type="HC1"),
        skewed,
        skewed,
    ),
    "100 clusters": in_clusters(100),
    "30 clusters": in_clusters(30),
    "5 clusters": in_clusters(5, 60, half_clustered),
    "Panel, two-way effects, clustered": Design(
        480,
        gaussian(lambda rng, d: by_cluster(rng, d) + series(rng, d)),
        clustered_ols,
        series,
        series,
        80,
        "x + z + C(id) + C(year)",
        always="C(id) + C(year)",
    ),
    "Panel, fixed effects, classical": Design(
        300,
        gaussian(lambda rng, d: by_cluster(rng, d) + normal(rng, d)),
        units=60,
        terms="x + z + C(id)",
        always="C(id)",
    ),
    "Mixed, 40 groups": Design(
        240,
        gaussian(half_clustered),
        lambda f, d: smf.mixedlm(f, d, groups="id").fit(reml=False),
        z=by_cluster,
        units=40,
    ),
    "Serial errors, HAC": Design(
        600, gaussian(series), ols(cov_type="HAC", cov_kwds={"maxlags": 12}), series, series, 1
    ),
    "Serial errors, too few lags": Design(
        300, gaussian(series), ols(cov_type="HAC", cov_kwds={"maxlags": 2}), series, series, 1
    ),
    "Logit, 600 rows": Design(600, binary(0), logit),
    "Logit, 50 rows": Design(50, binary(0), logit),
    "Logit, 3% events": Design(2000, binary(-3.7), logit),
    "Logit, 100 clusters": Design(
        1000,
        binary(0, 0.5),
        lambda f, d: logit(f, d, **clustered(d)),
        half_clustered,
        by_cluster,
        100,
    ),
    "Poisson with exposure": Design(300, counts(), poisson, has_exposure=True),
    "Poisson, small counts, skewed": Design(300, counts(level=-1.5), poisson, z=skewed),
    "Poisson, overdispersed": Design(
        300, counts(0.7), poisson, unsound=("overdispersion", "excess_zeros")
    ),
    "Poisson, overdispersed, HC0": Design(
        500, counts(0.7), lambda f, d: poisson(f, d, cov_type="HC0"), has_exposure=True
    ),
    "Negative binomial": Design(300, counts(0.7), negative_binomial, has_exposure=True),
    "Poisson GEE, 100 clusters": Design(
        500, counts(0.7, shared=True), gee, z=by_cluster, units=100
    ),
    "Absorbed effects, clustered": Design(
        480,
        gaussian(lambda rng, d: by_cluster(rng, d) + series(rng, d)),
        absorbed(pf.feols, vcov={"CRV1": "id"}),
        series,
        series,
        80,
    ),
    "Absorbed effects, two periods": Design(
        400,
        gaussian(lambda rng, d: by_cluster(rng, d) + normal(rng, d)),
        absorbed(pf.feols, vcov="iid"),
        units=200,
    ),
    "Absorbed effects, Poisson": Design(
        600, counts(0.7, 1.5, shared=True), absorbed(pf.fepois, vcov="iid"), units=100
    ),
    "Robust, heavy tails": Design(
        200, gaussian(lambda rng, d: rng.standard_t(3, len(d))), lambda f, d: smf.rlm(f, d).fit()
    ),
    "Quantile, skewed errors": Design(
        300, gaussian(skewed), lambda f, d: smf.quantreg(f, d).fit(0.75)
    ),
    "Zero-inflated Poisson": Design(
        400, inflated(counts(level=1)), by_likelihood(sm.ZeroInflatedPoisson)
    ),
    "Zero-inflated negative binomial": Design(
        600, inflated(counts(0.5, 1.5)), by_likelihood(sm.ZeroInflatedNegativeBinomialP)
    ),
    "Hurdle": Design(400, hurdled, by_likelihood(HurdleCountModel)),
    "Beta": Design(200, shares, by_likelihood(BetaModel), z=skewed),
    "Ordered logit": Design(400, grades, ordered),
    "Multinomial logit": Design(600, choices, lambda f, d: smf.mnlogit(f, d).fit(disp=0)),
    "Cox": Design(200, durations(), cox, z=skewed),
    "Cox, 100 clusters": Design(
        300, durations(0.5), lambda f, d: cox(f, d, groups=d.id), half_clustered, by_cluster, 100
    ),
}


def unbalanced(units, fit=clustered_ols, response=None, size=20):
    """Cluster-level terms in clusters of unequal size."""
    response = response or gaussian(half_clustered)
    return Design(
        size * units, response, fit, half_clustered, by_cluster, units, is_unbalanced=True
    )


def treated(count):
    """A difference in differences in which a few of 40 states adopt a policy that does nothing."""

    def policy(rng, d):
        return d.id.isin(rng.choice(40, count, replace=False)) & (d.year >= 5)

    def fit(formula, d):
        return pf.feols(f"{formula} | id + year", d, vcov={"CRV1": "id"})

    return Design(400, gaussian(series), fit, series, policy, 40, terms="x")


def sampling_weighted(formula, d):
    return smf.wls(formula, d, weights=d.exposure).fit(cov_type="HC1")


def mixed(formula, d):
    return smf.mixedlm(formula, d, groups="id").fit(reml=False)


def two_way_clustered(formula, d):
    return smf.ols(formula, d).fit(cov_type="cluster", cov_kwds={"groups": d[["id", "year"]]})


def leveraged(rng, d):
    return normal(rng, d) * (0.5 + d.n0.abs())


# Designs in which the fit's own tests fail, for benchmarks/corrections.py.
HARD_DESIGNS = {
    **{f"{units} unbalanced clusters": unbalanced(units) for units in (8, 15, 30)},
    "Logit, 15 unbalanced clusters": unbalanced(
        15, lambda f, d: logit(f, d, **clustered(d)), binary(0, 0.3)
    ),
    "Poisson, 30 unbalanced clusters": unbalanced(
        30, lambda f, d: poisson(f, d, **clustered(d)), counts(0.3, shared=True)
    ),
    "Poisson GEE, 15 unbalanced clusters": unbalanced(15, gee, counts(0.3, shared=True)),
    "Cox, 30 unbalanced clusters": unbalanced(
        30, lambda f, d: cox(f, d, groups=d.id), durations(0.3), size=6
    ),
    "Two-way clusters, 40 × 20": Design(
        800, gaussian(half_clustered), two_way_clustered, half_clustered, half_clustered, 40
    ),
    **{f"{count} treated of 40 states": treated(count) for count in (1, 2, 3)},
    "Mixed, 8 groups": Design(
        80, gaussian(half_clustered), mixed, z=by_cluster, units=8, terms="x"
    ),
    "Mixed, 15 groups": Design(120, gaussian(half_clustered), mixed, z=by_cluster, units=15),
    "HC1, 40 rows, high leverage": Design(40, gaussian(leveraged), ols(cov_type="HC1"), z=skewed),
    "Sampling weights, 200 rows": Design(200, fit=sampling_weighted, has_exposure=True),
    "Poisson, rare counts": Design(200, counts(level=-2.5), poisson),
    "Poisson, overdispersed, 30 rows": Design(30, counts(0.3, 1), poisson),
}
