"""How often smreport's conclusions err: python benchmarks/calibration.py [--draws 400] [WORD ...]

It prints the table in docs/calibration.md, and exits with 1 if a rate is clearly past its limit.
"""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from designs import DESIGNS, NOISE
from scipy import stats

import smreport as smr

LIMITS = {"strong": 0.05, "lead": 0.05, "test": 0.08, "problem": 0.05, "missed": 0.10}
STRONG = ("strong evidence", "strong", "very strong")


def has_lead(models, *names):
    """Whether the sentence says that this model's lead is real."""
    if not all(smr.adapters.read(model).flaws.converged for model in models.values()):
        return np.nan  # cross-validation may refuse it, so the sample is not counted
    found = smr.cross_validate(models, "rmse")
    return found.best in names and "which is more than noise could give" in found.to_markdown()


def false_conclusions(design, rng, *, validates=True):
    """One sample's errors. Those of a kind are kept apart, and its worst rate is reported."""
    d = design.sample(rng)
    true, errors = design.fit(f"y ~ {design.terms}", d), {}
    fit = smr.adapters.read(true)
    validates = validates and fit.refitter and fit.predictions
    for count in (1, len(NOISE)):
        noise = " + ".join(NOISE[:count])
        models = {"true": true, "noise": design.fit(f"y ~ {design.terms} + {noise}", d)}
        comparison = smr.compare(models)
        errors["strong", count] = (
            comparison.to_frame().filter(like="evidence").loc["true"].isin(STRONG).any()
        )
        tests = comparison.tests.query("reliable")
        errors["test", count] = (tests.p_value < 0.05).any()
        errors["trusted", count] = len(tests) > 0
        if validates:
            errors["lead", count] = has_lead(models, "noise")
    flat = {name: design.fit(f"flat ~ {design.always} + {name}", d) for name in ("x", "n0")}
    reading = smr.report(flat["n0"], sections="reading").to_markdown()
    errors["strong", "alone"] = "strong evidence for it" in reading or "counts as high" in reading
    if validates:
        errors["lead", "rivals"] = has_lead(flat, *flat)
    if fit.residuals:
        verdicts = smr.diagnose(true).to_frame().verdict.drop(list(design.unsound))
        errors |= {("problem", key): verdict == "problem" for key, verdict in verdicts.items()}
    return errors


def curve_with_z_of_ten(design, rng):
    """By the spread of x²'s estimate between samples; None if no curve gives that here."""
    curve = 0.3
    for draws in (15, 15, 30, 60):
        samples = (design.sample(rng, curve) for _ in range(draws))
        fits = (design.fit(f"y ~ {design.terms} + I(x ** 2)", d) for d in samples)
        tables = (smr.table(fit, metrics=[]).to_frame() for fit in fits)
        estimates = [table.estimate[table.term == "I(x ** 2)"].iloc[0] for table in tables]
        z = -np.mean(estimates) / np.std(estimates, ddof=1)
        curve = min(curve * np.clip(10 / z, 0.3, 3), 3)
    return curve if z > 0 and curve < 3 else None


def missed(design, rng, curve):
    d = design.sample(rng, curve)
    false, true = (design.fit(f"y ~ {design.terms}{more}", d) for more in ("", " + I(x ** 2)"))
    errors, fit = {}, smr.adapters.read(false)
    if fit.likelihood:
        errors["missed", "comparison"] = smr.compare({"false": false, "true": true}).best != "true"
    if fit.residuals:
        errors["missed", "checks"] = (
            smr.diagnose(false).to_frame().verdict["curvature"] != "problem"
        )
    return errors


def rates(name, draws):
    warnings.simplefilter("ignore")  # statsmodels' own
    design, rng = DESIGNS[name], np.random.default_rng(list(name.encode()))
    samples = [false_conclusions(design, rng) for _ in range(draws)]
    if curve := curve_with_z_of_ten(design, rng):
        samples += [missed(design, rng, curve) for _ in range(draws)]
    return pd.DataFrame(samples).astype(float).mean().to_dict()


def worst(found, kind):
    return max(
        ((rate, which) for (own, which), rate in found.items() if own == kind),
        default=None,
        key=lambda pair: pair[0],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="run only the designs whose names hold one of these"
    )
    parser.add_argument("--draws", type=int, default=400)
    options, failures = parser.parse_args(), []
    names = [n for n in DESIGNS if not options.words or any(word in n for word in options.words)]
    print(
        "| Design | Strong evidence | Real lead | Test rejects | Tests trusted | Problem | Found |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for name, found in zip(
            names, pool.map(partial(rates, draws=options.draws), names), strict=True
        ):
            cells = {}
            for kind, limit in LIMITS.items():
                rate, which = worst(found, kind) or (np.nan, "")
                cells[kind] = (
                    "—"
                    if np.isnan(rate)
                    else f"{100 * (1 - rate if kind == 'missed' else rate):.1f}"
                )
                is_silent = kind == "missed" and (DESIGNS[name].units or 1) in range(2, 10)
                if (
                    rate > stats.binom.ppf(0.9, options.draws, limit) / options.draws
                    and not is_silent
                ):
                    failures.append(f"{name}: {kind} ({which}) at {100 * rate:.1f}%")
                    print(failures[-1], file=sys.stderr)
            trusted = " / ".join(
                f"{100 * found['trusted', count]:.0f}" for count in (1, len(NOISE))
            )
            line = [
                name,
                cells["strong"],
                cells["lead"],
                cells["test"],
                trusted,
                cells["problem"],
                cells["missed"],
            ]
            print(f"| {' | '.join(line)} |", flush=True)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
