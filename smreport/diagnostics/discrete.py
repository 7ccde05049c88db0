"""Checks for counts and binary outcomes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.core import thresholds
from smreport.core.arrays import Array, floats, weighted
from smreport.core.families import NegativeBinomial
from smreport.core.predictions import Predictions
from smreport.diagnostics.check import Diagnosed, Finding, check, judge, not_run
from smreport.errors import listed


def is_count(model: Diagnosed) -> bool:
    return model.residuals.glm.sample.outcome == "count"


def has_binary_outcome(model: Diagnosed) -> bool:
    return model.residuals.glm.sample.outcome == "binary"


@check(
    "Overdispersion",
    "Pearson's χ² over its degrees of freedom; about 1 if the variance is as the family says.",
    lambda model: is_count(model) or model.residuals.glm.sample.trials is not None,
)
def overdispersion(model: Diagnosed) -> Finding:
    fit, p = model.fit, model.residuals.glm.sample
    if fit.df_resid <= 0:
        return not_run("there are no more rows than parameters")
    chi2 = model.residuals.glm.family.pearson(p)
    ratio, handled = chi2 / fit.df_resid, None
    if model.residuals.fixed_dispersion != 1 or fit.errors.robust_to:
        handled = "The fit's standard errors already allow for this."
    advice = 'Fit a negative binomial, or use scale="X2".' if is_count(model) else 'Use scale="X2".'
    if isinstance(model.residuals.glm.family, NegativeBinomial):
        advice = "Even this variance is too small; look for outliers or a missing predictor."
    # With small means χ² is far more variable than its reference, so chance alone can fail it.
    squares = model.residuals.pearson**2
    noise = np.sqrt(p.sum((squares - p.mean(squares)) ** 2)) / fit.df_resid
    return judge(
        ratio,
        special.chdtrc(fit.df_resid, chi2),
        ratio,
        large=ratio >= thresholds.OVERDISPERSION and (ratio - 1 >= noise or ratio >= 2),
        what="The variance is {effect:.2f} times what the family allows",
        advice=advice,
        handled=handled,
    )


@check("Excess zeros", "Observed over expected zeros, with a one-sided normal test.", is_count)
def excess_zeros(model: Diagnosed) -> Finding:
    p = model.residuals.glm.sample
    if not model.residuals.has_counts:
        return not_run("a weighted or quasi-likelihood fit does not predict the number of zeros")
    chance = floats(model.residuals.glm.family.distribution(p).pmf(0))
    observed, expected = p.sum(floats(p.observed == 0)), p.sum(chance)
    spread = np.sqrt(p.sum(chance, 1 - chance))
    ratio = observed / expected if observed else 0.0
    other = (
        "a" if isinstance(model.residuals.glm.family, NegativeBinomial) else "a negative binomial,"
    )
    return judge(
        ratio,
        special.ndtr((expected + 0.5 - observed) / spread),
        ratio,
        large=ratio >= thresholds.EXCESS_ZEROS,
        what="There are {observed:,.0f} zeros where the model expects {expected:,.1f}",
        observed=observed,
        expected=expected,
        advice=f"Try {other} zero-inflated or hurdle model.",
    )


class RiskGroups(NamedTuple):
    trials: Array
    observed: Array
    predicted: Array


def risk_groups(p: Predictions, groups: int = 10) -> RiskGroups:
    """Trials in about equal groups by predicted risk. Equal predictions stay together."""
    ties = p.predicted_ties
    trials = ties.totals(p.weights)
    before = np.cumsum(trials) - trials
    group = np.minimum(before * groups / trials.sum() + 1e-9, groups - 1).astype(np.intp)[
        ties.places
    ]
    size = floats(np.bincount(group, p.weights))
    sums = (np.bincount(group, weighted(values, p.weights)) for values in (p.observed, p.predicted))
    return RiskGroups(size[size > 0], *(total[size > 0] / size[size > 0] for total in sums))


@check(
    "Miscalibration",
    "Hosmer and Lemeshow's χ² over ten groups of predicted risk.",
    has_binary_outcome,
)
def calibration(model: Diagnosed) -> Finding:
    p = model.residuals.glm.sample
    if model.fit.flaws.separated:
        return not_run("separation makes some predictions exact")
    trials, observed, predicted = risk_groups(p)
    if len(trials) < 3 or p.predicted_ties.size <= model.residuals.basis.rank:
        return not_run("the predictions take too few values to be wrong on average")
    gaps = observed - predicted
    statistic = np.sum(trials * gaps**2 / (predicted * (1 - predicted)))
    statistic /= model.residuals.dispersion if p.trials is not None else 1
    gap = float(np.average(np.abs(gaps), weights=trials))
    return judge(
        statistic,
        special.chdtrc(len(trials) - 2, statistic),
        gap,
        large=gap >= thresholds.MISCALIBRATION * min(p.level, 1 - p.level),
        what="Predicted and observed risks differ by {points:.2g} percentage points on average",
        points=100 * gap,
        advice="Add a non-linear term or an interaction, or try another link.",
    )


@check(
    "Separation",
    "The number of coefficients that the likelihood sends to infinity.",
    lambda model: has_binary_outcome(model) or bool(model.fit.flaws.separated),
)
def separation(model: Diagnosed) -> Finding:
    names = model.fit.flaws.separated
    if not names:
        return Finding("ok", "Every estimate is finite.", 0)
    message = (
        "Some outcomes are predicted perfectly, so {names} cannot be estimated. "
        "Merge sparse levels, drop the term or use a penalised fit."
    )
    return Finding("problem", message, len(names), values={"names": listed(names)})
