"""The notes that say what a regression table's estimates are."""

import math
from collections.abc import Iterator

from smreport.compose.regression_table.aligned import AlignedEstimates
from smreport.compose.regression_table.body import Body
from smreport.compose.wording.labels import Labels
from smreport.compose.wording.notes import attributed
from smreport.document.text import Advice, Italic, Keyed, join, spans
from smreport.errors import listed
from smreport.estimates.dispersion import ignored_dispersion
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.estimates.standardizing import scales_response
from smreport.findings.crude import Crude, Kept
from smreport.findings.interactions import moderators
from smreport.findings.multiplicity import Families
from smreport.formula.terms import Factor
from smreport.model.capabilities import Imputed

_KEPT_NAMES = {
    Kept.STRATA: "strata",
    Kept.MATCHING: "matched groups",
    Kept.RANDOM_EFFECTS: "random effects",
    Kept.WORKING_CORRELATION: "form of working correlation",
    Kept.WEIGHTS: "weights",
    Kept.OFFSET: "offset",
    Kept.EXPOSURE: "exposure",
}


def _what_is_beneath(body: Body) -> str:
    """Say which statistics are beneath the estimates."""
    if body.has_only_errors_beneath:
        return "Standard errors are in parentheses."
    percent = body.presentation.numbers.format("{:g}%", 100 * body.aligned.level)
    names = {
        "std_error": "standard errors",
        "statistic": f"{body.statistic_name('statistic', body.aligned.entries)} statistics",
        "p_value": "p-values",
        "interval": f"{percent} confidence intervals",
        "beta": "standardised coefficients (β)",
        "fmi": "fractions of missing information",
    }
    return f"Beneath the estimates are {listed(names[name] for name in body.statistics)}."


def _legend_of_stars(body: Body) -> str:
    numbers = body.presentation.numbers
    clauses = []
    for count, level in enumerate(body.stars, 1):
        threshold = numbers.format("{:g}", level)
        if "p" in numbers.bare:
            threshold = threshold.removeprefix("0")
        clauses.append(spans("*" * count, " ", Italic("p"), " < ", threshold))
    return Keyed(spans(join("; ", clauses), "."))


def _scale_notes(body: Body, key: str) -> Iterator[str]:
    """Yield the notes on the scale of one model's estimates and standard errors."""
    fit = body.aligned.fits[key]
    scale = body.aligned.scales[key]
    estimates = body.aligned.estimates[key]
    if scale.marginal_effects:
        yield (
            "Average marginal effects on the response: derivatives, or for factors and 0/1 "
            "variables the change from the reference. Standard errors are by the delta method."
        )
    if "std_error" in body.statistics and any(equation.ratio for equation in estimates.equations):
        yield "Standard errors of ratios are by the delta method; tests are of the log ratio."
    is_pooled = fit.find(Imputed) is not None
    if scale.exponentiate and is_pooled and not estimates.equations[0].ratio:
        yield Advice(
            "exponentiate leaves these pooled coefficients as they are, because they are not known "
            "to be the logs of ratios."
        )
    if scale.standardize or scale.beta:
        subject = "Estimates are" if scale.standardize else "β is"
        scored = "the numeric predictors"
        if scales_response(fit):
            scored = f"the response and {scored}"
        yield f"{subject} for z-scores of {scored}."
    if estimates.refitted:
        yield (
            "That is another model, as this one lacks an intercept or a lower-order term; the "
            "fit statistics are the original's."
        )
    if dispersion := ignored_dispersion(fit):
        yield body.presentation.numbers.format(
            "The data are overdispersed (ĉ = {:.3g}), so the standard errors are too small.",
            dispersion,
        )


def _crude_note(crude: Crude) -> str:
    """Say what a crude fit is, and what it keeps of the adjusted model."""
    note = "Crude estimates are from a model with that variable alone, on the same observations"
    if not crude.kept:
        return f"{note}."
    return f"{note} and with the same {listed(_KEPT_NAMES[part] for part in crude.kept)}."


def _at_zero(factor: Factor, labels: Labels) -> str:
    """Say where all of a factor's columns are zero."""
    name = labels.variable(factor)
    if factor.reference is not None:
        return spans(name, " = ", factor.reference)
    if factor.part:
        return spans("the columns of ", name, " are 0")
    return spans(name, " = 0")


def _lower_order_notes(aligned: AlignedEstimates, key: str) -> Iterator[str]:
    """Yield the note on where each shown term holds, of those within a model's interactions."""
    labels = aligned.presentation.labels
    shown = {entry.term.term_name for entry in aligned.shown(key) if not entry.is_basis}
    clauses = []
    for equation in aligned.entries[key]:
        columns = [entry.term for entry in equation.entries]
        column_of_term = {column.term_name: column for column in columns}
        for name, factors in moderators(columns).items():
            if name in shown:
                conditions = join(" and ", [_at_zero(factor, labels) for factor in factors])
                term = labels.interaction(column_of_term[name].factors)
                clauses.append(spans(term, " where ", conditions))
    if clauses:
        yield spans(
            "The rows of a term within an interaction hold at one point only: ",
            join("; ", dict.fromkeys(clauses)),
            ".",
        )


def _joint_notes(aligned: AlignedEstimates) -> Iterator[str]:
    """Yield the notes on the joint tests, and on the rows that they might be confused with."""
    lines = [line for equation in aligned.equations for line in equation.lines]
    tests = [entry.joint for line in lines for entry in line.estimates.values()]
    if any(test.p_value >= 0 for test in tests):
        yield (
            "A joint p-value is from the Type II Wald test of a term: after all the others, "
            "except any that contain it."
        )
    yield from attributed({key: _lower_order_notes(aligned, key) for key in aligned.fits})


def _adjustment_note(method: str, families: Families) -> str:
    """Say how the p-values are adjusted, and for how many tests."""
    sizes = sorted(set(families.sizes))
    if max(sizes, default=0) < 2:
        return "The p-values are not adjusted, as no family has more than one test."
    _, name = ADJUSTMENTS[method]
    scope = "across the models" if families.span_models else "within each model"
    noun = "families" if len(families.sizes) > 1 else "a family"
    counts = listed([f"{size:,}" for size in sizes], len(sizes))
    return (
        f"The p-values of the slopes shown are adjusted by the {name} method, {scope} "
        f"({noun} of {counts} tests); intervals and any other tests are not."
    )


def _anderson_rubin_notes(aligned: AlignedEstimates, key: str) -> Iterator[str]:
    """Yield why an interval that comes from inverting a test seems to contradict its p-value."""
    for entry in aligned.shown(key):
        if not (entry.method.is_anderson_rubin and entry.p_value < 1 - aligned.level):
            continue
        if math.isnan(entry.lower):
            yield "The interval is empty, as the instruments disagree at every value."
        elif math.isinf(entry.lower):
            yield (
                "The unbounded interval has a gap around zero: the test rejects zero, but not "
                "large effects of either sign."
            )


def _has_standard_errors(aligned: AlignedEstimates) -> bool:
    equations = [equation for model in aligned.entries.values() for equation in model]
    return any(entry.std_error > 0 for equation in equations for entry in equation.entries)


def estimate_notes(body: Body, *, says_what_is_beneath: bool) -> Iterator[str]:
    """Yield the notes on the estimates, their tests and their stars."""
    aligned = body.aligned
    has_statistics_beneath = bool(body.statistics) and not body.is_beside
    if says_what_is_beneath and has_statistics_beneath and _has_standard_errors(aligned):
        yield _what_is_beneath(body)
    if body.grid.has_crude:
        yield from attributed({key: [_crude_note(crude)] for key, crude in aligned.crude.items()})
        yield "The others are adjusted for every term of their model."
    yield from attributed({key: _scale_notes(body, key) for key in aligned.fits})
    if "interval" in body.statistics:
        yield from attributed({key: _anderson_rubin_notes(aligned, key) for key in aligned.fits})
    if aligned.has_basis:
        yield "A spline or a polynomial basis has no one ratio, so its row gives its joint p-value."
    if aligned.has_joint_tests:
        yield from _joint_notes(aligned)
    if aligned.p_adjust and aligned.families:
        yield _adjustment_note(aligned.p_adjust, aligned.families)
    if body.stars:
        yield _legend_of_stars(body)
