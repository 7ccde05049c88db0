"""Whether a fit's instruments are strong enough, and agree with each other."""

import numpy as np

from smreport.diagnostics.added import lacks_clusters
from smreport.diagnostics.check import Cause, CheckResult, Variant, Verdict, check, judge, not_run
from smreport.estimates import instruments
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
    strengths = instruments.first_stage(extra(fit, Instruments))
    weakest = float(np.min(list(strengths.values())))
    if lacks_clusters(fit) or np.isnan(weakest):
        return not_run(Cause.TOO_FEW_CLUSTERS if fit.dependence.clusters else Cause.UNDEFINED)
    weak = [name for name, f in strengths.items() if f < thresholds.FIRST_STAGE_F]
    verdict = Verdict.PROBLEM if weak else Verdict.OK
    variant = Variant.SANDERSON_WINDMEIJER if len(strengths) > 1 else Variant.USUAL
    return CheckResult(verdict, weakest, effect=weakest, values={"names": weak}, variant=variant)


@check(
    "Conflicting instruments",
    "Sargan's χ² for the overidentifying restrictions; with robust errors, Hansen's J.",
    lambda fit, _: (system := fit.find(Instruments)) and system.is_overidentified,
    on=Residuals,
)
def overidentification(fit: Fit, _: Residuals) -> CheckResult:
    if lacks_clusters(fit):
        return not_run(Cause.TOO_FEW_CLUSTERS)
    system = extra(fit, Instruments)
    test = instruments.overidentification(system)
    variant = Variant.HANSEN if system.is_robust or system.dependence else Variant.USUAL
    # However little of the residuals they explain, the estimate rests on nothing else.
    return judge(
        test.chi2,
        test.p_value,
        test.chi2 / fit.required_predictions.count,
        large=True,
        variant=variant,
    )
