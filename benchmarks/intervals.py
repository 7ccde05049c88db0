"""By simulation: how often 95% intervals cover a fitted model's metric in the population."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special, stats

import smreport as smr

SLOPES = np.array([0.3, 0.5, -0.3, 0.2])  # the first is the intercept
METRICS = {"linear": ["rmse", "mae", "pearson_r", "spearman_rho"], "binary": ["auc", "brier"]}
FITTED_METRICS = {
    "linear": ["rmse", "pearson_r", "bias"],
    "binary": ["auc", "brier", "calibration_slope"],
}
# Each has a kind of response, rows, the slope of all ten predictors, and rows in a cluster.
FITTED_DESIGNS = {
    "logit": ("binary", 200, 0.25, 1),
    "logit of noise": ("binary", 200, 0, 1),
    "linear, 50 rows": ("linear", 50, 0.25, 1),
    "linear of noise": ("linear", 200, 0, 1),
    "linear, 20 clusters": ("linear", 200, 0.25, 10),
}


def sample(rng, kind, rows, slopes=SLOPES, cluster_size=1):
    """Draw a response and its design. The rows of a cluster share half of their error variance."""
    design = sm.add_constant(rng.normal(size=(rows, len(slopes) - 1)))
    linear = design @ slopes
    if kind == "binary":
        return rng.binomial(1, special.expit(linear)), design
    y = linear + rng.normal(size=rows)
    if cluster_size > 1:
        y += np.repeat(rng.normal(size=rows // cluster_size), cluster_size)
    return y, design


def fit(kind, data):
    if kind == "binary":
        return sm.Logit(*data).fit(disp=False)
    return sm.OLS(*data).fit()


def true_values(result, keys, population):
    return smr.evaluate(result, keys, data=population).to_frame().value


def covers(result, truth, **options):
    """Say which intervals cover the true values. One that is missing does not."""
    frame = smr.evaluate(result, list(truth.index), ci=0.95, **options).to_frame()
    return truth.between(frame.lower, frame.upper)


def held_out_rows(rng, draws=400):
    rates = {}
    for kind, keys in METRICS.items():
        result = fit(kind, sample(rng, kind, 1000))
        truth = true_values(result, keys, sample(rng, kind, 1_000_000))
        for rows in (50, 200, 1000):
            hits = [
                covers(result, truth, data=sample(rng, kind, rows), seed=seed)
                for seed in range(draws)
            ]
            rates[kind, rows] = pd.DataFrame(hits).mean()
    return pd.concat(rates).droplevel(0).unstack(0)


def held_out_clusters(rng, draws=300):
    result = fit("linear", sample(rng, "linear", 1000, cluster_size=10))
    population = sample(rng, "linear", 1_000_000, cluster_size=10)
    truth = true_values(result, ["rmse", "median_ae", "pearson_r"], population)
    rates = {}
    for clusters in (10, 20, 100):
        groups = np.repeat(np.arange(clusters), 10)
        hits = []
        for _ in range(draws):
            data = sample(rng, "linear", len(groups), cluster_size=10)
            hits.append(covers(result, truth, data=data, groups=groups))
        rates[clusters] = pd.DataFrame(hits).mean()
    return pd.DataFrame(rates)


def fitted_rows(rng, draws=300):
    """Set `ci=` beside the intervals that a reader could make from `cross_validate`'s SE."""
    rates = {}
    for name, (kind, rows, slope, cluster_size) in FITTED_DESIGNS.items():
        keys = FITTED_METRICS[kind]
        slopes = np.array([0, *[slope] * 10])
        population = sample(rng, kind, 20_000, slopes, cluster_size)
        groups = np.arange(rows) // cluster_size if cluster_size > 1 else None
        hits = {"ci=": [], "1.96 SE": [], "t SE": []}
        for seed in range(draws):
            result = fit(kind, sample(rng, kind, rows, slopes, cluster_size))
            truth = true_values(result, keys, population)
            hits["ci="].append(covers(result, truth, groups=groups, seed=seed))
            frame = smr.cross_validate(result, keys, groups=groups, seed=seed).to_frame()
            validated = frame.iloc[0]
            errors = validated[[f"se_{key}" for key in keys]].to_numpy()
            distance = (validated[keys] - truth).abs() / errors
            hits["1.96 SE"].append(distance < 1.96)
            hits["t SE"].append(distance < stats.t.ppf(0.975, 9))
        rates[name] = pd.DataFrame({how: pd.DataFrame(hits[how]).mean() for how in hits})
    return pd.concat(rates)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # statsmodels' own
    for simulate in (fitted_rows, held_out_clusters, held_out_rows):
        percentages = 100 * simulate(np.random.default_rng(0))
        print(f"Coverage, %: {simulate.__name__}\n{percentages.round(1)}\n")
