"""What a diagnosis says in words outside its table."""

from smreport.compose.prose.checks import found, remedy
from smreport.compose.wording.presentation import Presentation
from smreport.diagnostics.catalogue import CheckResults
from smreport.diagnostics.check import Check, CheckResult, Verdict
from smreport.model.fit import Fit


def finding_with_remedy(
    check: Check, result: CheckResult, fit: Fit, presentation: Presentation
) -> str:
    """Say what a check found, and what to do about it if anything."""
    finding = found(check.key, result, fit, presentation)
    advice = remedy(check.key, result, fit, presentation)
    return f"{finding} {advice}".strip()


def checks_not_run(results: CheckResults, fit: Fit, presentation: Presentation) -> list[str]:
    """Return a note for each check that was not run, with the reason."""
    return [
        f"{check.label} was not checked. {finding_with_remedy(check, result, fit, presentation)}"
        for check, result in results
        if result.verdict is Verdict.NOT_RUN
    ]
