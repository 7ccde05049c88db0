"""Whether a mixed model's random effects look normal."""

import numpy as np

from smreport.diagnostics.check import Cause, CheckResult, check, judge, not_run
from smreport.diagnostics.linear import departure_from_normal
from smreport.formula.terms import Factor
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.residuals.mixed import MixedResiduals


@check(
    "Non-normal random effects",
    "Shapiro and Wilk's W for each random effect's standardised predictions. The clearest is "
    "shown, with a Bonferroni-corrected p-value.",
    on=MixedResiduals,
)
def random_effects(_: Fit, residuals: MixedResiduals) -> CheckResult:
    effects = residuals.random_effects()
    tested = {
        name: departure_from_normal(own)
        for name, own in effects.items()
        if len(own) >= thresholds.FEWEST_CLUSTERS and np.ptp(own) > 1e-9
    }
    if not tested:
        return not_run(Cause.TOO_FEW_CLUSTERS if effects else Cause.NO_VARIANCE)
    name, worst = min(tested.items(), key=lambda pair: pair[1].p_value)
    return judge(
        worst.statistic,
        min(worst.p_value * len(tested), 1),
        worst.skewness,
        large=worst.is_large,
        kurtosis=worst.kurtosis,
        terms=[(Factor(name, True),)],
    )
