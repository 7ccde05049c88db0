"""The search beside R's BMA and MuMIn, on the same data: python benchmarks/subsets.py"""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

import smreport as smr

PEERS = {
    "bicreg": "BMA::bicreg(x, y, maxCol = 50)",
    "bic.glm": "BMA::bic.glm(x, y, glm.family = binomial)",
    "dredge": "MuMIn::dredge(glm(y ~ ., binomial, d, na.action = na.fail), rank = 'BIC')",
}
CASES = [
    ("Least squares", 500, 20, 6, "bicreg", 30),
    ("Least squares", 500, 30, 6, "bicreg", 30),
    ("Least squares", 500, 40, 6, "bicreg", 30),
    ("Logit", 1000, 20, 6, "bic.glm", 3),
    ("Logit, all subsets", 1000, 10, np.inf, "dredge", 20),
]


def sample(kind, rows, terms):
    """Correlated predictors, of which a third matter, from a little to a lot."""
    rng = np.random.default_rng(terms)
    x = rng.normal(size=(rows, terms)) + 0.5 * rng.normal(size=(rows, 1))
    mean = x[:, : terms // 3] @ (
        np.linspace(0.1, 0.5, terms // 3) * rng.choice([-1, 1], terms // 3)
    )
    y = (
        mean + rng.normal(size=rows)
        if kind == "Least squares"
        else mean + rng.logistic(size=rows) > 0
    )
    return pd.DataFrame(x).add_prefix("x").assign(y=1 * y)


def in_r(call, data):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "d.csv"), index=False)
        script = (
            f"suppressMessages(loadNamespace('{call.partition(':')[0]}')) -> loaded;"
            f"d <- read.csv('{path}'); y <- d$y; x <- d[names(d) != 'y'];"
            f"time <- function() system.time(suppressMessages({call}))[[3]];"
            "first <- time(); cat(if (first > 3) first else min(first, time()))"
        )
        return float(subprocess.check_output(["Rscript", "-e", script]))


def ours(kind, data, within):
    model = sm.OLS if kind == "Least squares" else sm.Logit
    result = model(data.y, sm.add_constant(data.drop(columns="y"))).fit(disp=0)
    return timeit.timeit(lambda: smr.select(result, within=within).to_frame(), number=1)


if __name__ == "__main__":
    print("| Search | smreport, ms | R | R, ms | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for kind, rows, terms, within, peer, target in CASES:
        data = sample(kind, rows, terms)
        own, theirs = min(ours(kind, data, within) for _ in range(5)), in_r(PEERS[peer], data)
        print(
            f"| {kind}: {terms} terms, {rows:,} rows | {1e3 * own:.3g} | {peer} | "
            f"{1e3 * theirs:,.0f} | {theirs / own:.1f} | {target} |",
            flush=True,
        )
