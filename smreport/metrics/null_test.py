"""The test of a model against the intercept-only model, or against its absorbed effects."""

import math
from functools import partial

from scipy import special

from smreport.estimates import corrections
from smreport.estimates.inference import wald_test
from smreport.estimates.restrictions import slopes_beyond
from smreport.estimates.wald import WHY_UNTESTED, Method, WaldTest
from smreport.metrics.likelihood import beyond_null, likelihood_ratio, require_error
from smreport.metrics.metric import (
    GAUSSIAN,
    LIKELIHOOD,
    NESTS_NULL,
    NULL,
    Need,
    Undefined,
    declare,
    extra,
)
from smreport.metrics.overall import NOT_GAUSSIAN, deviance, null_deviance, residual_se
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Deviance, Searched, Variances, require
from smreport.model.fit import Fit

OVERALL_TESTS = frozenset({"f_statistic", "f_p", "lr_p"})  # the metrics that a correction changes


def _test_of_slopes(fit: Fit) -> WaldTest:
    return wald_test(slopes_beyond(fit))


def needs_wald_test(fit: Fit) -> bool:
    """Say whether the overall test is Wald's, as it also is for a mixed model with few groups."""
    if corrections.needs_wald_test(fit):
        return True
    return bool(fit.find(Variances)) and fit.once(_test_of_slopes).method is not Method.OWN


def corrected_overall_test(fit: Fit) -> WaldTest | None:
    """Return the overall test of a fit that has one, if it is corrected."""
    if not needs_wald_test(fit):
        return None
    test = fit.once(_test_of_slopes)
    return test if test.method.is_correction else None


_WALD = Need(needs_wald_test)
_UNSEARCHED = Need(
    lambda fit: fit.inference == "fit" or fit.find(Searched) is None,
    WHY_UNTESTED[Method.SEARCHED],
)
_TESTABLE = Need(
    lambda fit: not needs_wald_test(fit) or fit.find(Absorption) is None,
    "absorbed effects have no covariance to be tested by",
)
_HAS_NULL_TEST = (LIKELIHOOD, NULL, NESTS_NULL, _TESTABLE, _UNSEARCHED)


def _wald_test_is_f(fit: Fit) -> bool:
    """Say whether an F test takes the place of the likelihood ratio."""
    has_test = all(need.met(fit) for need in _HAS_NULL_TEST)
    return has_test and needs_wald_test(fit) and fit.once(_test_of_slopes).is_f


_HAS_F = Need(lambda fit: GAUSSIAN.met(fit) or _wald_test_is_f(fit), GAUSSIAN.otherwise)
_test = partial(declare, group="Overall test")
_likelihood_test = partial(_test, needs=_HAS_NULL_TEST, default=NOT_GAUSSIAN)


def _tested(count: float) -> float:
    if count <= 0:
        raise Undefined("the model has only an intercept")
    return count


def _wald_test(fit: Fit) -> WaldTest:
    """Test every slope of the main design, from the fit's covariance."""
    test = fit.once(_test_of_slopes)
    _tested(test.df)
    if test.method.is_withheld:
        raise Undefined(f"no test is sound, as {WHY_UNTESTED[test.method]}")
    if math.isnan(test.chi2):
        raise Undefined(
            "the robust covariance is singular, as it is with fewer clusters than slopes"
        )
    return test


def _slope_count(fit: Fit) -> float:
    design = require(fit.design, "F")
    if not design.absorption:
        return _tested(design.rank - 1)
    if not design.rank:
        raise Undefined("the model has only fixed effects")
    return design.rank


def _f_is_from_covariance(fit: Fit) -> bool:
    """Say whether the sums of squares cannot give F. They would test absorbed effects too."""
    return needs_wald_test(fit) or fit.find(Absorption) is not None


@_test(
    "F",
    "The test that every slope is zero, given any absorbed effects; with robust errors, "
    "overdispersion or few groups, Wald's.",
    needs=(_HAS_F, NESTS_NULL, _UNSEARCHED),
    relabel=(_WALD, "Wald F"),
)
def f_statistic(fit: Fit) -> float:
    if not GAUSSIAN.met(fit):
        return _wald_test(fit).f
    slopes = _slope_count(fit)
    require_error(fit)
    if _f_is_from_covariance(fit):
        return _wald_test(fit).f
    variance = extra(fit, Deviance).dispersion or residual_se(fit) ** 2
    return (null_deviance(fit) - deviance(fit)) / slopes / variance


@_likelihood_test(
    "LR χ²",
    "The likelihood-ratio statistic, 2(ℓ − ℓ₀); with robust errors, the Wald test of the slopes.",
    default=Need(lambda fit: not _HAS_F.met(fit)),
    relabel=(_WALD, "Wald χ²"),
)
def lr_chi2(fit: Fit) -> float:
    if corrected_overall_test(fit):
        raise Undefined("the corrected test is an F, which is the metric f_statistic")
    if needs_wald_test(fit):
        return _wald_test(fit).chi2
    _tested(beyond_null(fit))
    return likelihood_ratio(fit)


@_likelihood_test(
    "LR df",
    "The parameters beyond the intercept-only model's.",
    form="count",
    relabel=(_WALD, "Wald df"),
)
def lr_df(fit: Fit) -> float:
    if needs_wald_test(fit):
        return _tested(len(slopes_beyond(fit).values))
    return _tested(beyond_null(fit))


@_likelihood_test("LR p", "The p-value of that test.", form="p", relabel=(_WALD, "Wald p"))
def lr_p(fit: Fit) -> float:
    if needs_wald_test(fit):
        return _wald_test(fit).p_value
    return float(special.chdtrc(lr_df(fit), max(lr_chi2(fit), 0)))


@_test(
    "p of F",
    "The p-value of F.",
    form="p",
    needs=(GAUSSIAN, NESTS_NULL, _UNSEARCHED),
    relabel=(_WALD, "p of Wald F"),
)
def f_p(fit: Fit) -> float:
    statistic = max(f_statistic(fit), 0)
    if _f_is_from_covariance(fit):
        return _wald_test(fit).p_value
    slopes = _slope_count(fit)
    if extra(fit, Deviance).dispersion:  # a known variance
        return float(special.chdtrc(slopes, slopes * statistic))
    return float(special.fdtrc(slopes, fit.df_resid, statistic))
