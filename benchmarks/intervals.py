"""By simulation: how often bootstrap intervals on held-out rows cover the population's value."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm

import smreport as smr

SLOPES = np.array([0.3, 0.5, -0.3, 0.2])
FAMILIES = {
    "linear": (sm.families.Gaussian, lambda rng, linear: linear + rng.normal(size=len(linear))),
    "binary": (
        sm.families.Binomial,
        lambda rng, linear: rng.binomial(1, 1 / (1 + np.exp(-linear))),
    ),
}
METRICS = {"linear": ["rmse", "mae", "pearson_r", "spearman_rho"], "binary": ["auc", "brier"]}


def sample(rng, kind, rows):
    design = sm.add_constant(rng.normal(size=(rows, 3)))
    return FAMILIES[kind][1](rng, design @ SLOPES), design


def fit(kind, data):
    return sm.GLM(*data, family=FAMILIES[kind][0]()).fit()


def clustered(rng, rows):
    """Groups of ten rows that share half of their error variance."""
    y, design = sample(rng, "linear", rows)
    return y + np.repeat(rng.normal(size=rows // 10), 10), design


def coverage(rng, draws=400):
    """The target is the metric of a fixed fitted model over the whole population."""
    found = {}
    for kind, keys in [*METRICS.items(), ("clustered", ["rmse"])]:
        family = "linear" if kind == "clustered" else kind

        def draw(rows, kind=kind):
            return clustered(rng, rows) if kind == "clustered" else sample(rng, kind, rows)

        result = fit(family, draw(1000))
        truth = pd.Series(dict(smr.evaluate(result, keys, data=draw(1_000_000))))
        for rows in (50, 200, 1000):
            groups = np.arange(rows) // 10 if kind == "clustered" else None
            frames = (
                smr.evaluate(
                    result, keys, data=draw(rows), ci=0.95, groups=groups, seed=seed
                ).to_frame()
                for seed in range(draws)
            )
            hits = pd.DataFrame([truth.between(frame.lower, frame.upper) for frame in frames])
            for key, rate in hits.mean().items():
                found.setdefault((kind, key), {})[rows] = 100 * rate
    return pd.DataFrame(found).T


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # statsmodels' own
    generator = np.random.default_rng(0)
    print("Coverage of 95% intervals, %, by rows\n", coverage(generator).round(1))
