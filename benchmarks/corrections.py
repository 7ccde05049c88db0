"""How often printed tests reject noise: python benchmarks/corrections.py [--draws 1000] [WORD ...]

It prints the table of tests in docs/calibration.md.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from designs import DESIGNS, HARD_DESIGNS, NOISE

import smreport as smr

EVERY_DESIGN = HARD_DESIGNS | DESIGNS
COLUMNS = {
    "as_fitted": "Fit's own",
    "star": "Star",
    "five": "Five terms",
    "overall": "Overall",
    "best": "Best",
    "answered": "Answered",
    "five_answered": "Five answered",
    "power": "Power",
}
POWER_OF_80 = 2.8  # standard deviations


def noise_row(result, inference):
    table = smr.table(result, keep="n0", metrics=[], inference=inference)
    return table.to_frame().iloc[0]


def one_sample(design, rng):
    """What is printed about terms that are pure noise."""
    d = design.sample(rng)
    true = design.fit(f"y ~ {design.terms}", d)
    one = design.fit(f"y ~ {design.terms} + n0", d)
    five = design.fit(f"y ~ {design.terms} + {' + '.join(NOISE)}", d)
    flat = design.fit(f"flat ~ {design.always} + n0 + n1", d)
    row = noise_row(one, "auto")
    tests = smr.compare([true, five], metrics=[]).tests.query("reliable")
    overall = smr.evaluate(flat, "lr_p")["lr_p"] if design.always == "1" else np.nan
    return {
        "as_fitted": noise_row(one, "fit").p_value < 0.05,
        "star": row.p_value < 0.05,
        "five": (tests.p_value < 0.05).any(),
        "overall": overall < 0.05,
        "best": smr.compare({"true": true, "noise": one}, metrics=[]).best == "noise",
        "answered": row.p_value >= 0,
        "five_answered": (tests.p_value >= 0).any(),
        **row[["estimate", "lower", "upper"]],
    }


def rates(name, draws):
    warnings.simplefilter("ignore")  # the libraries' own
    rng = np.random.default_rng(list(name.encode()))
    samples = pd.DataFrame([one_sample(EVERY_DESIGN[name], rng) for _ in range(draws)]).astype(
        float
    )
    # An interval that excludes an effect would have excluded zero, had that effect been the truth.
    effect = POWER_OF_80 * samples.estimate.std()
    samples["power"] = ((samples.upper < effect) * 1 + (samples.lower > -effect) * 1) / 2
    return 100 * samples.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the designs whose names hold one")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    words = options.words or [""]
    names = [name for name in EVERY_DESIGN if any(word in name for word in words)]
    print(f"| Design | {' | '.join(COLUMNS.values())} |")
    print("|---|" + "--:|" * len(COLUMNS))
    with ProcessPoolExecutor(options.workers) as pool:
        results = pool.map(partial(rates, draws=options.draws), names)
        for name, percent in zip(names, results, strict=True):
            cells = [f"{percent[key]:.1f}" for key in COLUMNS]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
