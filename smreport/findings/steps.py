"""What each step of a hierarchical regression adds to the one before."""

from collections.abc import Mapping

from smreport.comparison.comparability import Comparability
from smreport.comparison.nested import Kind, nested_tests
from smreport.metrics import METRICS, evidence
from smreport.model.capabilities import Increment
from smreport.model.fit import Fit


def _bears_f(fit: Fit) -> bool:
    if not (fit.design and fit.predictions):
        return False
    slopes = [place for place, term in enumerate(fit.design.terms().columns) if term.factors]
    return evidence.bears_wald_test(fit, fit.design.matrix(), slopes)


def _increment(before: Fit | None, fit: Fit) -> Increment | None:
    if before is None:
        r2, f, p_value = (METRICS[key].compute(fit)[0] for key in ("r2", "f_statistic", "f_p"))
        return Increment(r2, f, fit.k - 1, fit.errors.df or fit.df_resid, p_value, _bears_f(fit))
    for members in Comparability({"before": before, "after": fit}, transforms=False).sets:
        for test in nested_tests(members):
            if test.full == "after" and test.test in (Kind.F, Kind.WALD_F):
                return Increment(
                    test.delta_r2,
                    test.statistic,
                    test.df,
                    test.df_resid,
                    test.p_value,
                    test.reliable,
                )
    return None


def as_steps(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    """The first is set against the intercept-only model."""
    found = {}
    for before, (name, fit) in zip([None, *fits.values()], fits.items(), strict=False):
        increment = _increment(before, fit)
        found[name] = fit.with_extra(increment) if increment else fit
    return found
