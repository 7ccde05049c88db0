"""What a diagnosis says in words outside its table."""

from smreport.compose.prose.checks import describe_finding, describe_variant, remedy
from smreport.compose.wording.presentation import Presentation
from smreport.diagnostics.catalogue import CheckResults
from smreport.diagnostics.check import Check, CheckResult, Verdict
from smreport.model.fit import Fit


def finding_with_remedy(
    check: Check, result: CheckResult, fit: Fit, presentation: Presentation
) -> str:
    """Say what a check found, what to do about it if anything, and any unusual test."""
    finding = describe_finding(check.key, result, fit, presentation)
    advice = remedy(check.key, result, fit, presentation)
    return " ".join(filter(None, [finding, advice, describe_variant(result)]))


def checks_not_run(results: CheckResults, fit: Fit, presentation: Presentation) -> list[str]:
    """Return a note for each check that was not run, with the reason."""
    return [
        f"{check.label} was not checked. {finding_with_remedy(check, result, fit, presentation)}"
        for check, result in results
        if result.verdict is Verdict.NOT_RUN
    ]
