"""Finds nested models from their designs, and tests each against its nearest extensions."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from smreport.comparison.sets import Member
from smreport.comparison.sketches import Sketch, contained, sketches_of
from smreport.estimates.corrections import needs_wald_test
from smreport.estimates.dispersion import overdispersion
from smreport.estimates.inference import wald_test
from smreport.estimates.restrictions import outside_span
from smreport.estimates.wald import Method
from smreport.likelihoods.glm import Glm
from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Design, Deviance, Searched, Variances, require
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis


class Kind(StrEnum):
    F = "F"
    RATIO = "LR χ²"
    BOUNDARY = "LR χ² (boundary)"
    WALD = "Wald χ²"
    WALD_F = "Wald F"


class NestedTest(NamedTuple):
    reduced: str
    full: str
    test: Kind
    statistic: float
    df: float
    df_resid: float  # NaN for a χ² test
    p_value: float
    delta_r2: float
    reliable: bool  # there are enough clusters, rows or events for it to keep its level
    method: Method  # of a Wald test that is corrected or withheld


class _Result(NamedTuple):
    test: Kind
    statistic: float
    df: float
    df_resid: float
    p_value: float
    reliable: bool
    method: Method = Method.OWN


def _design(member: Member) -> Design:
    return require(member.as_fitted.design, "A test")


def nested_tests(members: Sequence[Member]) -> list[NestedTest]:
    """Test each nested pair among comparable models, unless another model lies between them."""
    members = [member for member in members if _has_maximum(member.as_fitted)]
    if len(members) < 2:
        return []
    sketches = sketches_of(members, max(_design(member).rank for member in members))
    is_nested = _nesting(members, sketches)
    steps = is_nested.astype(np.float32)
    is_adjacent = is_nested & (steps @ steps == 0)
    return [
        _test(members[i], members[j], sketches[i], sketches[j])
        for i, j in np.argwhere(is_adjacent).tolist()
    ]


def _has_maximum(fit: Fit) -> bool:
    return bool(fit.likelihood and fit.design and not fit.is_exact)


def _nesting(members: Sequence[Member], sketches: Sequence[Sketch]) -> Mask:
    """Return [i, j]: model i is a special case of model j, and can be tested against it."""
    codes: dict[Hashable, int] = {}

    def code(member: Member, family: Hashable) -> int:
        return codes.setdefault((family, member.transform), len(codes))

    family = np.array([code(member, _design(member).family) for member in members])
    boundary = np.array([code(member, _design(member).boundary) for member in members])
    k = floats([member.fit.k for member in members])
    same_family = family[:, None] == family
    is_related = same_family | (family[:, None] == boundary)
    is_nested = contained(sketches) & is_related & (k[:, None] < k)

    # For plain designs of one family, that settles it. The others need a look at the rest.
    is_plain = np.array([not (d.rest or d.absorption) for d in map(_design, members)])
    is_settled = is_plain[:, None] & is_plain & same_family
    for i, j in np.argwhere(is_nested & ~is_settled).tolist():
        is_nested[i, j] = _can_be_tested(members[i], members[j])
    return np.asarray(is_nested)


def _rest(member: Member) -> Array:
    """Return columns that span a second equation or the random effects, if there are any."""
    rest = _design(member).rest
    if rest is None:
        return np.empty((len(member.fit.observations.observed), 0))
    return rest()[member.order]


def _spans(outer: Array, inner: Array) -> bool:
    if not inner.size or not outer.size:
        return not inner.size
    return all(map(Basis(outer).spans, inner.T))


def _absorbed_groupings(member: Member) -> set[bytes]:
    absorption = member.as_fitted.find(Absorption)
    codes = absorption.codes if absorption else ()
    return {pd.factorize(levels[member.order])[0].tobytes() for levels in codes}


def _differ_only_in_slopes(reduced: Member, full: Member) -> bool:
    """Say whether the main design is the only difference, which is all that Wald's test sees."""
    if _design(reduced).family != _design(full).family:
        return False
    inner, outer = _rest(reduced), _rest(full)
    return _spans(outer, inner) and _spans(inner, outer)


def _can_be_tested(reduced: Member, full: Member) -> bool:
    small, large = _design(reduced), _design(full)
    if small.absorption or large.absorption:  # the designs were matched once those were swept out
        same_effects = _absorbed_groupings(reduced) == _absorbed_groupings(full)
        return small.family == large.family and same_effects
    if full.as_fitted.errors.robust_to:
        return _differ_only_in_slopes(reduced, full)
    return _spans(_rest(full), _rest(reduced))


def _test(reduced: Member, full: Member, small: Sketch, large: Sketch) -> NestedTest:
    """Choose the pair's test: Wald's where the likelihood is in doubt, and else its own."""
    fit = full.as_fitted
    deviance = fit.find(Deviance)
    likelihood = require(fit.likelihood, "A test")
    is_quasi = likelihood.kind == "quasi"
    has_deviances = deviance and reduced.as_fitted.find(Deviance)
    wants_wald = needs_wald_test(fit) or (is_quasi and not deviance)
    wald = None
    if (wants_wald or fit.find(Variances) is not None) and _differ_only_in_slopes(reduced, full):
        wald = _wald(fit, small, large)
    # Groups that are too few for a mixed model's Wald test are too few for its likelihood ratio.
    if wald and (wants_wald or wald.method is not Method.OWN):
        result = wald
    elif (
        deviance
        and has_deviances
        and (likelihood.estimates_scale or is_quasi or deviance.dispersion)
    ):
        result = _analysis_of_deviance(reduced, full)
    else:
        result = _likelihood_ratio(reduced, full)
    pair = reduced.as_fitted, fit
    if fit.inference != "fit" and any(each.find(Searched) for each in pair):
        result = result._replace(p_value=math.nan, method=Method.SEARCHED)

    delta_r2 = math.nan
    glm = fit.find(Glm)
    if glm and glm.is_least_squares:
        r2 = METRICS["r2"]
        delta_r2 = r2.compute(fit)[0] - r2.compute(reduced.as_fitted)[0]
    are_sound = all(each.flaws.converged and not each.find(Searched) for each in pair)
    reliable = are_sound and result.reliable and (wald is None or wald.reliable)
    numbers = result.statistic, result.df, result.df_resid, result.p_value, delta_r2
    return NestedTest(reduced.name, full.name, result.test, *numbers, reliable, result.method)


def _wald(fit: Fit, small: Sketch, large: Sketch) -> _Result:
    axes = large.span.T
    shift = axes @ (large.offset - small.offset)
    hypothesis = outside_span(fit, axes @ large.columns, axes @ small.span, shift)
    test = wald_test(hypothesis)
    reliable = not math.isnan(test.p_value)
    if fit.inference == "fit":
        by_default = wald_test(replace(hypothesis, fit=replace(fit, inference="auto")))
        reliable = reliable and by_default.method is Method.OWN
    if test.is_f:
        return _Result(
            Kind.WALD_F, test.f, test.df, test.df_resid, test.p_value, reliable, test.method
        )
    return _Result(Kind.WALD, test.chi2, test.df, math.nan, test.p_value, reliable, test.method)


def _analysis_of_deviance(reduced: Member, full: Member) -> _Result:
    """Test the fall in deviance as R's anova does: by F, or by χ² if the dispersion is known."""
    small, large = reduced.as_fitted, full.as_fitted
    before, after = small.find(Deviance), large.find(Deviance)
    assert before and after
    # Comparable weights may differ by a constant factor, which the deviance would show.
    weight_ratio = small.required_predictions.total_weight / large.required_predictions.total_weight
    fall = max(before.value() / float(weight_ratio) - after.value(), 0)
    df = full.fit.k - reduced.fit.k
    reliable = _likelihood_is_reliable(reduced, full)
    if after.dispersion:
        chi2 = fall / after.dispersion
        return _Result(Kind.RATIO, chi2, df, math.nan, float(special.chdtrc(df, chi2)), reliable)
    f = fall / df / (after.pearson() / large.df_resid)
    p_value = float(special.fdtrc(df, large.df_resid, f))
    return _Result(Kind.F, f, df, large.df_resid, p_value, reliable)


def _likelihood_ratio(reduced: Member, full: Member) -> _Result:
    before = require(reduced.as_fitted.likelihood, "A test").model_value
    after = require(full.as_fitted.likelihood, "A test").model_value
    chi2 = max(2 * (after - before), 0)
    df = full.fit.k - reduced.fit.k
    p_value = float(special.chdtrc(df, chi2))
    reliable = _likelihood_is_reliable(reduced, full)
    small, large = _design(reduced), _design(full)
    if (small.family, small.variances) == (large.family, large.variances):
        return _Result(Kind.RATIO, chi2, df, math.nan, p_value, reliable)
    # A variance cannot be negative, so half the time it is estimated at zero (Self and Liang 1987).
    at_zero = float(special.chdtrc(df - 1, chi2) if df > 1 else chi2 == 0)
    return _Result(Kind.BOUNDARY, chi2, df, math.nan, (p_value + at_zero) / 2, reliable)


def _likelihood_is_reliable(reduced: Member, full: Member) -> bool:
    """Say whether a test that takes the likelihood at its word keeps its level."""
    small, large = reduced.as_fitted, full.as_fitted
    if small.dependence and not small.dependence.in_model:
        return False  # only the smaller fit allows for what both have
    if overdispersion(large):
        return False
    if large.find(Variances):
        return large.dependence.units >= thresholds.GROUPS_FOR_VARIANCES
    deviance = large.find(Deviance)
    if deviance and deviance.is_gaussian:
        return True  # F is exact
    if large.find(Glm) and small.find(Glm) and _design(reduced).family == _design(full).family:
        has_rows = large.observations.n >= thresholds.GLM_ROWS_PER_PARAMETER * large.k
        return (
            has_rows and _information_units(large) >= thresholds.GLM_EVENTS_PER_PARAMETER * large.k
        )
    return _information_units(large) >= thresholds.EVENTS_PER_PARAMETER * large.k


def _information_units(fit: Fit) -> float:
    """Count the rows or, with rare events and small counts, what there is to learn from."""
    if fit.likelihood and fit.likelihood.n:
        return fit.likelihood.n
    observations = fit.observations
    n = float(observations.n)
    if observations.is_binary:
        return min(observations.events, n - observations.events)
    if observations.outcome == "count":
        return min(n, float(observations.sum(observations.observed)))
    return n


def tests_agree(best: str, names: Sequence[str], tests: Sequence[NestedTest]) -> bool:
    """Say whether `best` beats the models inside it, loses to none around it, and has no others."""
    for test in tests:
        if test.full == best and not (test.reliable and test.p_value < thresholds.TEST_LEVEL):
            return False
        if test.reduced == best and not test.p_value >= thresholds.TEST_LEVEL:
            return False
    inside = {best}
    around = {best}
    for _ in names:
        inside |= {test.reduced for test in tests if test.full in inside}
        around |= {test.full for test in tests if test.reduced in around}
    return inside | around >= set(names)
