"""The notes that say what a regression table's estimates are."""

from collections.abc import Iterator

from smreport.compose.regression_table.body import Body
from smreport.compose.wording.notes import attributed
from smreport.document.text import Italic, Keyed, join, spans
from smreport.errors import listed
from smreport.estimates.dispersion import ignored_dispersion
from smreport.estimates.multiplicity import ADJUSTMENTS
from smreport.estimates.standardizing import scales_response


def _beneath(body: Body) -> str:
    if body.has_only_errors_beneath:
        return "Standard errors are in parentheses."
    aligned = body.aligned
    names = {
        "std_error": "standard errors",
        "statistic": f"{body.statistic_name('statistic', aligned.blocks)} statistics",
        "p_value": "p-values",
        "interval": aligned.presentation.numbers.format(
            "{:g}% confidence intervals", 100 * aligned.level
        ),
        "beta": "standardised coefficients (β)",
        "fmi": "fractions of missing information",
    }
    return f"Beneath the estimates are {listed(names[name] for name in body.statistics)}."


def _stars(body: Body) -> str:
    numbers = body.aligned.presentation.numbers
    bare = 1 if "p" in numbers.bare else 0
    keys = [
        spans("*" * count, " ", Italic("p"), " < ", numbers.format("{:g}", level)[bare:])
        for count, level in enumerate(body.stars, 1)
    ]
    return Keyed(spans(join("; ", keys), "."))


def _scale(body: Body, key: str) -> Iterator[str]:
    aligned = body.aligned
    scale, estimates = aligned.scales[key], aligned.estimates[key]
    if scale.marginal_effects:
        yield (
            "Average marginal effects on the response: derivatives, or for factors and 0/1 "
            "variables the change from the reference. Standard errors are by the delta method."
        )
    if "std_error" in body.statistics and any(block.ratio for block in estimates.equations):
        yield "Standard errors of ratios are by the delta method; tests are of the log ratio."
    if scale.standardize or scale.beta:
        scored = "response and the " if scales_response(aligned.fits[key]) else ""
        subject = "Estimates are" if scale.standardize else "β is"
        yield f"{subject} for z-scores of the {scored}numeric predictors."
    if estimates.refitted:
        yield (
            "That is another model, as this one lacks an intercept or a lower-order term; the "
            "fit statistics are the original's."
        )
    if dispersion := ignored_dispersion(aligned.fits[key]):
        yield aligned.presentation.numbers.format(
            "The data are overdispersed (ĉ = {:.3g}), so the standard errors are too small.",
            dispersion,
        )


def estimate_notes(body: Body, *, says_what_is_beneath: bool) -> Iterator[str]:
    aligned = body.aligned
    blocks = (block for own in aligned.blocks.values() for block in own)
    has_errors = any(estimate.std_error > 0 for block in blocks for estimate in block.entries)
    if says_what_is_beneath and body.statistics and has_errors and not body.beside:
        yield _beneath(body)
    if body.grid.has_crude:
        yield (
            "Crude estimates are from a model with that variable alone, on the same observations. "
            "The others are adjusted for every term of their model."
        )
    yield from attributed({key: _scale(body, key) for key in aligned.fits})
    if any(scale.joint for scale in aligned.scales.values()):
        yield "A joint p-value is from the Wald test that all of a term's coefficients are zero."
        if any(map(ignored_dispersion, aligned.fits.values())):
            yield "Unlike the other p-values, it allows for overdispersion."
    if aligned.p_adjust:
        yield (
            "The p-values of the slopes shown are adjusted by the "
            f"{ADJUSTMENTS[aligned.p_adjust][1]} method, within each model; intervals and any "
            "other tests are not."
        )
    if body.stars:
        yield _stars(body)
