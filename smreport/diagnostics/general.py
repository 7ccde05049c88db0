"""Checks for every family, and the list of all that suit a model."""

import numpy as np
from scipy import special

from smreport.core import thresholds
from smreport.core.arrays import Index
from smreport.diagnostics import discrete, linear
from smreport.diagnostics.check import CHECKS, Check, Diagnosed, Finding, check, judge, not_run
from smreport.diagnostics.collinearity import inflation
from smreport.errors import listed


def row_names(model: Diagnosed, rows: Index) -> str:
    """The user's labels; a bare number is called a row."""
    labels = model.fit.used.index[rows].tolist()
    return listed(f"row {label}" if isinstance(label, int) else label for label in labels)


@check("Collinearity", "The largest variance inflation factor; GVIF^(1/df) for a factor.")
def collinearity(model: Diagnosed) -> Finding:
    terms = inflation(model.fit)
    if len(terms) < 2:
        return not_run("it takes two freely estimated terms")
    worst = max(term.vif_per_df for term in terms)
    assert model.fit.design
    factors = {term.group: term.factors for term in model.fit.design.terms().columns}
    high = [factors[term.term] for term in terms if term.vif_per_df >= thresholds.VIF]
    if not high:
        return Finding("ok", "The predictors are distinct enough.", worst, effect=worst)
    message = (
        "The effects of {terms} are hard to tell from those of other terms. Centre the "
        "variables in powers and interactions, or drop or combine predictors."
    )
    return Finding("problem", message, worst, effect=worst, values={"terms": high})


@check(
    "Outliers",
    "The largest studentised residual, with a Bonferroni-corrected p-value.",
    linear.is_linear,
)
def outliers(model: Diagnosed) -> Finding:
    fit, sizes = model.fit, np.abs(model.residuals.studentized)
    if fit.is_exact or np.isnan(sizes).all():
        return linear.EXACT if fit.is_exact else linear.TOO_FEW
    row = np.nanargmax(sizes)
    share = model.residuals.standardized[row] ** 2 / fit.df_resid
    return judge(
        model.residuals.studentized[row],
        min(2 * fit.sample.count * special.stdtr(fit.df_resid - 1, -sizes[row]), 1),
        share,
        large=share >= thresholds.OUTLIER_SHARE,
        what="One outlier, {row}, holds {effect:.1%} of the residual variance",
        row=row_names(model, np.array([row])),
        advice="Check it, and report the fit with and without it.",
    )


@check("Influence", "The largest Cook's distance; a leverage of 1 is flagged too.")
def influence(model: Diagnosed) -> Finding:
    distance = np.nan_to_num(model.residuals.cooks_distance, posinf=np.inf)
    if model.fit.is_exact or model.residuals.decides_own_fit.all():
        return linear.EXACT
    largest = float(distance.max())
    alone = np.flatnonzero(model.residuals.decides_own_fit)
    heavy = np.flatnonzero(distance >= thresholds.COOKS_DISTANCE)
    if not (alone.size or heavy.size):
        message = "No row dominates; the most influential is {row}."
        row = row_names(model, np.array([distance.argmax()]))
        return Finding("ok", message, largest, effect=largest, values={"row": row})
    message = "A coefficient rests entirely on {alone} (leverage 1). " if alone.size else ""
    message += "Leaving out {heavy} would move the estimates materially. " if heavy.size else ""
    message += "Check the data, and say how far the conclusions depend on so few rows."
    heavy = heavy[np.argsort(-distance[heavy])]
    rows = {"alone": row_names(model, alone), "heavy": row_names(model, heavy)}
    return Finding("problem", message, largest, effect=largest, values=rows)


def run_checks(model: Diagnosed) -> list[tuple[Check, Finding]]:
    modules = [linear.__name__, discrete.__name__, __name__]
    ordered = sorted(CHECKS, key=lambda found: modules.index(found.run.__module__))
    return [(found, found.run(model)) for found in ordered if found.suits(model)]
