"""Whether a mixed model's random effects look normal."""

import numpy as np

from smreport.diagnostics.check import Cause, CheckResult, check, judge, not_run
from smreport.diagnostics.linear import departure_from_normal
from smreport.formula.terms import Factor
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.residuals.mixed import MixedResiduals

_FLAT = 1e-9  # a range of standardised predictions that is only rounding error


@check(
    "Non-normal random effects",
    "Shapiro and Wilk's W for each random effect's standardised predictions. The clearest is "
    "shown, with a Bonferroni-corrected p-value.",
    on=MixedResiduals,
)
def random_effects(_: Fit, residuals: MixedResiduals) -> CheckResult:
    effects = residuals.random_effects()
    if not effects:
        return not_run(Cause.NO_VARIANCE)
    departures = {
        name: departure_from_normal(predictions)
        for name, predictions in effects.items()
        if len(predictions) >= thresholds.FEWEST_CLUSTERS and np.ptp(predictions) > _FLAT
    }
    if not departures:
        return not_run(Cause.TOO_FEW_CLUSTERS)
    name = min(departures, key=lambda name: departures[name].p_value)
    clearest = departures[name]
    return judge(
        clearest.statistic,
        min(clearest.p_value * len(departures), 1),
        clearest.skewness,
        large=clearest.is_large,
        variant=clearest.variant,
        kurtosis=clearest.kurtosis,
        terms=[(Factor(name, True),)],
    )
