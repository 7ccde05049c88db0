"""Whether a Cox model's hazard ratios stay the same over time."""

from smreport.diagnostics.added import obstacle
from smreport.diagnostics.check import Cause, CheckResult, check, not_run
from smreport.diagnostics.likelihood import AddedScores, judge_by_term
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.residuals.cox import CoxResiduals


@check(
    "Non-proportional hazards",
    "Grambsch and Therneau's score χ² for slopes that change along the Kaplan–Meier curve.",
    on=CoxResiduals,
)
def proportional_hazards(fit: Fit, residuals: CoxResiduals) -> CheckResult:
    if cause := obstacle(fit):
        return not_run(cause)
    terms = fit.terms.columns
    if len(residuals.sets.events) < thresholds.ROWS_PER_PARAMETER * len(terms):
        return not_run(Cause.TOO_FEW_EVENTS)
    scores = AddedScores(fit, residuals, residuals.extended_in_time(), len(terms))
    if (found := scores.test(range(len(terms)))) is None:
        return not_run(Cause.TOO_FEW_VALUES)
    return judge_by_term(found, terms, (scores.test([place]) for place in range(len(terms))))
