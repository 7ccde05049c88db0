"""The notes that name a corrected test, or say why there is none."""

from collections.abc import Iterable

from smreport.document.text import Keyed
from smreport.estimates.wald import WHY_UNTESTED, Method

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
    Method.ANDERSON_RUBIN_CR2: "are Anderson and Rubin's (1949), which hold with weak instruments, "
    "by the CR2 variance with Satterthwaite's degrees of freedom",
}


def mark(method: Method) -> str:
    """Return the footnote mark of a number that is not from the fit's own test."""
    return "" if method is Method.OWN else CORRECTED


def correction_sentence(method: Method, subject: str = "Tests and intervals") -> str:
    """Name one correction, or the reason for no test. `subject` is plural."""
    if method.is_withheld:
        return f"{subject} are left out where {WHY_UNTESTED[method]}, as none would be sound."
    return f"{subject} {_CORRECTIONS[method]}."


def correction_sentences(methods: Iterable[Method], subject: str) -> list[str]:
    """Name each correction among these methods, and then each reason for no test."""
    used = set(methods)
    if Method.POOLED_CORRECTION in used:
        used.discard(Method.BARNARD_RUBIN)  # the other's sentence covers it
    corrections = [method for method in _CORRECTIONS if method in used]
    reasons = [method for method in WHY_UNTESTED if method in used]
    corrected = f"Some {subject.lower()}" if len(corrections) > 1 else subject
    sentences = [correction_sentence(method, corrected) for method in corrections]
    return sentences + [correction_sentence(method, subject) for method in reasons]


def correction_notes(methods: Iterable[Method], subject: str = "Tests and intervals") -> list[str]:
    """Return the one note that explains the mark, if any of these tests has it."""
    sentences = correction_sentences(methods, subject)
    return [Keyed(" ".join([CORRECTED, *sentences]))] if sentences else []
