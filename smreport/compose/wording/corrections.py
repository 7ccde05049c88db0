"""The notes that name a corrected test, or say why there is none."""

from collections.abc import Iterable

from smreport.document.text import Keyed
from smreport.estimates.wald import Method

CORRECTED = "¶"

_CORRECTIONS = {
    Method.CR2: "allow for few or unequal clusters, by the CR2 variance with Satterthwaite's "
    "degrees of freedom (Pustejovsky and Tipton 2018)",
    Method.HC2: "allow for a few rows with high leverage, by the HC2 variance with Satterthwaite's "
    "degrees of freedom (Bell and McCaffrey 2002)",
    Method.SATTERTHWAITE: "allow for few groups, by REML variances with Satterthwaite's degrees of "
    "freedom",
    Method.DISPERSION: "allow for overdispersion, as in a quasi-likelihood fit",
    Method.BARNARD_RUBIN: "have Barnard and Rubin's (1999) degrees of freedom",
    Method.POOLED_CORRECTION: "have Barnard and Rubin's (1999) degrees of freedom and, where "
    "needed, allow for few clusters or overdispersion in each imputed data set",
    Method.ANDERSON_RUBIN: "are Anderson and Rubin's (1949), which hold with weak instruments",
}
_REASONS = {
    Method.ONE_CLUSTER: "the estimate rests on a single cluster",
    Method.ONE_ROW: "the estimate rests on a single row",
    Method.FEW_UNITS: "too few clusters or rows inform it",
    Method.LONG_MEMORY: "the series is too short or too persistent for these HAC errors",
    Method.WEAK_INSTRUMENTS: "the instruments are weak",
    Method.SEARCHED: "the terms were chosen by a search of the same data",
}


def mark(method: Method) -> str:
    """Return the footnote mark of a number that is not from the fit's own test."""
    return "" if method is Method.OWN else CORRECTED


def why_untested(method: Method) -> str:
    """Return the reason that there is no test, to follow "because"."""
    return _REASONS[method]


def correction_sentence(method: Method, subject: str = "Tests and intervals") -> str:
    """Name one correction, or the reason for no test. `subject` is plural."""
    if method.is_withheld:
        return f"{subject} are left out where {_REASONS[method]}, as none would be sound."
    return f"{subject} {_CORRECTIONS[method]}."


def correction_notes(methods: Iterable[Method], subject: str = "Tests and intervals") -> list[str]:
    """Return the one note that explains the mark, if any of these tests has it."""
    used = set(methods) - {Method.OWN}
    if Method.POOLED_CORRECTION in used:
        used.discard(Method.BARNARD_RUBIN)  # the other's sentence covers it
    sentences = [correction_sentence(method, subject) for method in Method if method in used]
    return [Keyed(" ".join([CORRECTED, *sentences]))] if sentences else []
