"""What each step of a hierarchical regression adds to the one before."""

import math
from collections.abc import Mapping

from smreport.comparison.comparability import Comparability
from smreport.comparison.nested import Kind, nested_tests
from smreport.estimates.inference import wald_test
from smreport.estimates.restrictions import slopes_beyond
from smreport.metrics import METRICS
from smreport.metrics.increments import Increment
from smreport.model.fit import Fit


def _first_step(fit: Fit) -> Increment | None:
    """Set a model against the intercept-only model, or against its absorbed effects alone."""
    if not (fit.design and fit.predictions):
        return None
    r2, f, p_value = (METRICS[key].compute(fit)[0] for key in ("r2", "f_statistic", "f_p"))
    test = wald_test(slopes_beyond(fit))
    reliable = not math.isnan(test.p_value)
    if not fit.design.absorption:
        return Increment(r2, f, fit.k - 1, test.df_resid, p_value, reliable, test.method)
    within = METRICS["r2_within"].compute(fit)[0]
    gain = (1 - r2) * within / (1 - within) if within < 1 else math.nan
    return Increment(gain, f, test.df, test.df_resid, p_value, reliable, test.method)


def _later_step(before: Fit, after: Fit) -> Increment | None:
    """Set a linear model against the one before it, if that is nested in it."""
    for members in Comparability({"before": before, "after": after}, transforms=False).sets:
        for test in nested_tests(members):
            if test.full != "after":
                continue
            if test.test in (Kind.F, Kind.WALD_F):
                f, df_resid = test.statistic, test.df_resid
            elif test.test is Kind.WALD:  # χ² over its df is F with no end of residual df
                f, df_resid = test.statistic / test.df, math.inf
            else:
                continue
            return Increment(
                test.delta_r2, f, test.df, df_resid, test.p_value, test.reliable, test.method
            )
    return None


def as_steps(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    """Return the fits, each with its `Increment` where it has one."""
    steps = {}
    before = None
    for name, fit in fits.items():
        increment = _first_step(fit) if before is None else _later_step(before, fit)
        steps[name] = fit.with_extra(increment) if increment else fit
        before = fit
    return steps
