"""Whether a fit's instruments are strong enough, and agree with each other."""

import numpy as np

from smreport.diagnostics.added import lacks_clusters
from smreport.diagnostics.check import Cause, CheckResult, Verdict, check, judge, not_run
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.metric import extra
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.model.residuals import Residuals


@check(
    "Weak instruments",
    "The first-stage F, against Staiger and Stock's 10. With several endogenous predictors, the "
    "smallest of Sanderson and Windmeijer's, each given the others.",
    lambda fit, _: fit.find(Instruments),
    on=Residuals,
)
def weak_instruments(fit: Fit, _: Residuals) -> CheckResult:
    strengths = extra(fit, Instruments).first_stage(conditional=True)
    weakest = float(np.min(list(strengths.values())))
    if lacks_clusters(fit) or np.isnan(weakest):
        return not_run(Cause.TOO_FEW_CLUSTERS if fit.dependence.clusters else Cause.UNDEFINED)
    columns = extra(fit, Instruments).terms
    weak = [columns[place].name for place, f in strengths.items() if f < thresholds.FIRST_STAGE_F]
    verdict = Verdict.PROBLEM if weak else Verdict.OK
    return CheckResult(verdict, weakest, effect=weakest, values={"names": weak})


@check(
    "Conflicting instruments",
    "Sargan's χ² for the overidentifying restrictions; with robust errors, Hansen's J.",
    lambda fit, _: (found := fit.find(Instruments)) and found.overidentification.df > 0,
    on=Residuals,
)
def overidentification(fit: Fit, _: Residuals) -> CheckResult:
    if lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS)
    chi2, _df, p_value = extra(fit, Instruments).overidentification
    # However little of the residuals they explain, the estimate rests on nothing else.
    return judge(chi2, p_value, chi2 / fit.required_predictions.count, large=True)
