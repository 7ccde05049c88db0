"""How often each model's own check errs: python benchmarks/assumptions.py [--draws 400]

It prints the second table in docs/calibration.md, and exits with 1 if a rate is past its limit.
"""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import linearmodels as lm
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from designs import by_cluster, by_likelihood, cox, ordered
from scipy import signal

import smreport as smr

FALSE_ALARMS, FALSE_REJECTIONS, FOUND = 0.05, 0.08, 0.9


def frame(rng, rows, size=1):
    d = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["x", "z", "u", "v", "e"])
    return d.assign(id=d.index // size)


def hazards(rng, wrong):
    """A hazard ratio of 2.7 that lasts, or that ends after the first third of the events."""
    d = frame(rng, 300)
    early, clock = np.exp(d.x), rng.exponential(size=300)
    time = np.where(wrong & (clock > 0.3 * early), 0.3 + clock - 0.3 * early, clock / early)
    end = rng.exponential(3, 300)
    return cox("y ~ x + z", d.assign(y=np.where(time < end, time, -end)))


def odds(rng, wrong, rows=500, terms="x + z"):
    """A log odds ratio of 1 at each threshold, or one that falls from 1 to 0."""
    d = frame(rng, rows)
    latent, x = rng.logistic(size=rows), d.x.clip(-2, 2)
    cuts = zip([-1.5, 0, 1.5], [1, 0.5, 0] if wrong else [1, 1, 1], strict=True)
    return ordered(f"y ~ {terms}", d.assign(x=x, y=sum(1 * (latent + b * x > c) for c, b in cuts)))


def lags(rng, wrong, order=(1, 0, 0)):
    """The model's own process, or one with a second lag of −0.5."""
    moving = [1, 0.4] if order[2] else [1]
    y = signal.lfilter(moving, [1, -0.6, 0.5 * wrong], rng.normal(size=250))[50:]
    return sm.tsa.ARIMA(np.cumsum(y) if order[1] else y, order=order).fit()


def effects(rng, wrong):
    """Normal or log-normal."""
    d = frame(rng, 400, 5)
    effect = by_cluster(rng, d)
    return smf.mixedlm(
        "y ~ x", d.assign(y=d.x + d.e + (np.exp(effect) if wrong else effect)), groups="id"
    ).fit()


def counts(rng, wrong):
    """Poisson, or negative binomial with α = 0.5."""
    d = frame(rng, 400)
    rate = np.exp(1 + 0.3 * d.x) * (rng.gamma(2, 0.5, 400) if wrong else 1)
    return by_likelihood(sm.ZeroInflatedPoisson)(
        "y ~ x", d.assign(y=rng.poisson(rate) * (d.e < 0.5))
    )


def instruments(rng, strength=0.3, leak=0.0, size=1):
    """With `size`, one instrument and the errors are shared within clusters."""
    d = frame(rng, 500, size)
    d["z"], d["e"] = by_cluster(rng, d), (d.e + by_cluster(rng, d)) / np.sqrt(2)
    d["x"] = strength * (d.z + d.u) + 0.6 * d.e + 0.8 * d.v
    model = lm.IV2SLS.from_formula("y ~ 1 + [x ~ z + u]", d.assign(y=d.x + d.e + leak * d.u))
    return (
        model.fit(cov_type="clustered", clusters=d.id)
        if size > 1
        else model.fit(cov_type="unadjusted")
    )


def weak(rng, wrong, size=1):
    """An expected F of 46, or of 3."""
    return instruments(rng, 0.063 if wrong else 0.3, size=size)


def invalid(rng, wrong, size=1):
    """One instrument may have an effect of its own."""
    return instruments(rng, leak=0.6 * wrong, size=size)


def random_slope(rng, wrong):
    """A slope whose SD is 0, or half that of the errors."""
    d = frame(rng, 320, 8)
    d["y"] = by_cluster(rng, d) + (1 + 0.5 * wrong * by_cluster(rng, d)) * d.x + d.e
    models = [smf.mixedlm("y ~ x", d, groups="id", re_formula=own).fit() for own in ("1", "x")]
    return (smr.compare(models).tests.query("reliable").p_value < 0.05).any()


CASES = {
    "Cox, 300 rows": ("proportional_hazards", hazards),
    "Ordered logit, 500 rows": ("proportional_odds", odds),
    "Ordered logit, 400 rows, 4 predictors": (
        "proportional_odds",
        partial(odds, rows=400, terms="x + z + u + v"),
    ),
    "AR(1), 200 periods": ("ljung_box", lags),
    "ARIMA(1,1,0), 200 periods": ("ljung_box", partial(lags, order=(1, 1, 0))),
    "Mixed, 80 groups": ("random_effects", effects),
    "Zero-inflated Poisson, 400 rows": ("overdispersion", counts),
    "2SLS, 500 rows": ("weak_instruments", weak),
    "2SLS, 100 clusters": ("weak_instruments", partial(weak, size=5)),
    "2SLS, 500 rows, a leak": ("overidentification", invalid),
    "2SLS, 100 clusters, a leak": ("overidentification", partial(invalid, size=5)),
    "Mixed, 40 groups": (None, random_slope),
}


def rates(name, draws):
    """How often it is flagged when the assumption holds, and when it does not."""
    warnings.simplefilter("ignore")  # statsmodels' own
    (key, draw), rng = CASES[name], np.random.default_rng(list(name.encode()))

    def is_flagged(wrong):
        found = draw(rng, wrong)
        return smr.diagnose(found).to_frame().verdict[key] == "problem" if key else found

    return [np.mean([is_flagged(wrong) for _ in range(draws)]) for wrong in (False, True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    measure, failed = partial(rates, draws=parser.parse_args().draws), False
    print("| Model | Check | False alarms | Found |\n|---|---|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for (name, (key, _)), (false, found) in zip(
            CASES.items(), pool.map(measure, CASES), strict=True
        ):
            failed |= false > (FALSE_ALARMS if key else FALSE_REJECTIONS) or found < FOUND
            check = f"`{key}`" if key else "The test of a random slope"
            print(f"| {name} | {check} | {100 * false:.1f} | {100 * found:.1f} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
