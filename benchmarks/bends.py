"""How often a bend in a skewed predictor is found: python benchmarks/bends.py [--draws 100] [WORD]

It prints a table in docs/calibration.md. Each bend is sized so that the right term's χ² is 50.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special
from statsmodels.miscmodels.ordinal_model import OrderedModel

import smreport as smr

ROWS = 400
LOGIT_ROWS = 1500  # in fewer, no logarithm is so far from a line
CLUSTER_SIZE = 5
CHI2 = 50
CLUSTERS = np.arange(ROWS) // CLUSTER_SIZE
# Each is a monotone function of a lognormal x.
BENDS = {
    "Logarithm": np.log,
    "Plateau": lambda x: np.minimum(x, 2),
}


def shared(rng):
    return rng.normal(size=CLUSTERS[-1] + 1)[CLUSTERS]


def linear(rng, mean, design, **options):
    return sm.OLS(mean + rng.normal(size=ROWS), sm.add_constant(design)).fit(**options)


def robust_linear(rng, mean, design):
    return linear(rng, mean, design, cov_type="HC3")


def logit(rng, mean, design):
    y = 1 * (rng.random(LOGIT_ROWS) < special.expit(mean))
    return sm.GLM(y, sm.add_constant(design), sm.families.Binomial()).fit()


def poisson(rng, mean, design):
    y = rng.poisson(np.exp(1 + mean))
    return sm.GLM(y, sm.add_constant(design), sm.families.Poisson()).fit()


def negative_binomial(rng, mean, design):
    y = rng.poisson(np.exp(1 + mean) * rng.gamma(2, 0.5, ROWS))
    return sm.NegativeBinomial(y, sm.add_constant(design)).fit(disp=0, maxiter=200)


def inflated(rng, mean, design):
    y = rng.poisson(np.exp(1 + mean)) * (rng.random(ROWS) < 0.7)
    return sm.ZeroInflatedPoisson(y, sm.add_constant(design)).fit(disp=0, maxiter=200)


def ordered(rng, mean, design):
    y = np.digitize(mean + rng.logistic(size=ROWS), [-1.5, 0, 1])
    return OrderedModel(y, design, distr="logit").fit(method="bfgs", disp=0)


def cox(rng, mean, design):
    time = rng.exponential(np.exp(-mean))
    end = rng.exponential(3, ROWS)
    return sm.PHReg(np.minimum(time, end), design, status=1 * (time < end)).fit(
        method="bfgs", disp=0
    )


def mixed(rng, mean, design):
    y = mean + shared(rng) + rng.normal(size=ROWS)
    return sm.MixedLM(y, sm.add_constant(design), CLUSTERS).fit()


def gee(rng, mean, design):
    y = mean + shared(rng) + rng.normal(size=ROWS)
    return sm.GEE(y, sm.add_constant(design), CLUSTERS).fit()


def poisson_gee(rng, mean, design):
    y = rng.poisson(np.exp(1 + mean + 0.4 * shared(rng)))
    return sm.GEE(y, sm.add_constant(design), CLUSTERS, family=sm.families.Poisson()).fit()


MODELS = {
    "Linear": linear,
    "Linear, HC3": robust_linear,
    "Logit": logit,
    "Poisson": poisson,
    "Negative binomial": negative_binomial,
    "Zero-inflated Poisson": inflated,
    "Ordered logit": ordered,
    "Cox": cox,
    "Mixed": mixed,
    "GEE": gee,
    "Poisson GEE": poisson_gee,
}


def fitted(model, rng, bend, size, *, with_bend=False):
    """Draw a sample, and fit it with or without the right term."""
    rows = LOGIT_ROWS if model is logit else ROWS
    design = pd.DataFrame({"x": rng.lognormal(size=rows), "z": rng.normal(size=rows)})
    term = bend(design.x)
    mean = size * (term - term.mean()) + 0.3 * design.z - 0.1 * design.x * (size == 0)
    if with_bend:
        design["term"] = term
    return model(rng, mean.to_numpy(), design)


def chi2_of_bend(model, seed, bend, size):
    """Return the right term's likelihood-ratio χ², or Wald's for the models that have no other."""
    right = fitted(model, np.random.default_rng(seed), bend, size, with_bend=True)
    if model in (robust_linear, mixed, gee, poisson_gee):
        return np.asarray(right.tvalues)[right.model.exog_names.index("term")] ** 2
    straight = fitted(model, np.random.default_rng(seed), bend, size)
    return 2 * (right.llf - straight.llf)


def size_for_chi2(model, rng, bend):
    """Find the coefficient at which the right term's χ² has a median of CHI2."""
    size = 0.7
    for draws in (5, 10, 10, 30):
        seeds = rng.integers(2**32, size=draws)
        size *= np.sqrt(CHI2 / np.median([chi2_of_bend(model, seed, bend, size) for seed in seeds]))
    return size


def percent_flagged(model, rng, bend, size, draws):
    checks = (smr.diagnose(fitted(model, rng, bend, size)).to_frame() for _ in range(draws))
    return 100 * np.mean([frame.verdict["curvature"] == "problem" for frame in checks])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the models whose names hold one")
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # statsmodels' own
    print(f"| Model | False alarms | {' | '.join(BENDS)} |\n|---|--:|--:|--:|")
    for name, model in MODELS.items():
        if options.words and not any(word in name for word in options.words):
            continue
        rng = np.random.default_rng(list(name.encode()))
        rates = [percent_flagged(model, rng, np.log, 0, options.draws)]
        for bend in BENDS.values():
            size = size_for_chi2(model, rng, bend)
            rates.append(percent_flagged(model, rng, bend, size, options.draws))
        print(f"| {name} | {' | '.join(f'{rate:.0f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
