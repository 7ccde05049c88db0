"""Finds nested models from their designs, and tests each against its nearest extensions."""

from collections.abc import Hashable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from smreport.comparison.sets import Member
from smreport.comparison.sketches import Sketch, contained, sketches_of
from smreport.estimates.dispersion import overdispersion
from smreport.likelihoods.glm import Glm
from smreport.metrics import METRICS, evidence
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Design, Deviance, Searched, Variances, require
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis, wald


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
    df_resid: float
    p_value: float
    delta_r2: float
    reliable: bool  # there are enough clusters, rows or events for it to keep its level


def _has_maximum(fit: Fit) -> bool:
    return bool(fit.likelihood and fit.design and not fit.is_exact)


def nested_tests(members: Sequence[Member]) -> list[NestedTest]:
    """`members` have comparable likelihoods. A pair with a model between them is not tested."""
    members = [member for member in members if _has_maximum(member.as_fitted)]
    designs = [m.as_fitted.design for m in members if m.as_fitted.design]
    if len(members) < 2:
        return []
    sketches = sketches_of(members, max(design.rank for design in designs))

    codes: dict[Hashable, int] = {}
    family, boundary = np.array(
        [
            [codes.setdefault((kind, m.transform), len(codes)) for kind in (d.family, d.boundary)]
            for m, d in zip(members, designs, strict=True)
        ]
    ).T
    k = floats([member.fit.k for member in members])
    related = (family[:, None] == family) | (family[:, None] == boundary)
    nested = contained(sketches) & related & (k[:, None] < k)
    is_plain = np.array([not (design.rest or design.absorption) for design in designs])
    needs_look = ~(is_plain[:, None] & is_plain & (family[:, None] == family))
    for i, j in zip(*np.nonzero(nested & needs_look), strict=True):
        nested[i, j] = _can_be_tested(members[i], members[j])
    steps = nested.astype(np.float32)
    pairs = zip(*np.nonzero(nested & (steps @ steps == 0)), strict=True)
    return [_test(members[i], members[j], sketches[i], sketches[j]) for i, j in pairs]


def _rest(member: Member) -> Array:
    design = require(member.as_fitted.design, "A test")
    return (
        np.empty((len(member.fit.observations.observed), 0))
        if design.rest is None
        else design.rest()[member.order]
    )


def _holds(outer: Array, inner: Array) -> bool:
    return not inner.size or bool(outer.size and all(map(Basis(outer).spans, inner.T)))


def _same_effects(first: Member, second: Member) -> bool:
    cells = [
        {pd.factorize(codes[member.order])[0].tobytes() for codes in found.codes} if found else None
        for member in (first, second)
        for found in [member.as_fitted.find(Absorption)]
    ]
    return cells[0] == cells[1]


def _can_be_tested(reduced: Member, full: Member) -> bool:
    few, many, inner, outer = (
        reduced.as_fitted.design,
        full.as_fitted.design,
        _rest(reduced),
        _rest(full),
    )
    assert few and many
    if few.absorption or many.absorption:  # the designs were matched once those were swept out
        return few.family == many.family and _same_effects(reduced, full)
    if not full.as_fitted.errors.robust_to:
        return _holds(outer, inner)
    # These errors deny the likelihood ratio's test, and Wald's is of the main equation alone.
    return few.family == many.family and _holds(outer, inner) and _holds(inner, outer)


def _wald(design: Design, small: Sketch, large: Sketch) -> float:
    estimate, covariance = design.slopes().rotated(large.span.T @ large.columns)
    shift = large.span.T @ (large.offset - small.offset)
    return wald(estimate + shift, covariance, large.span.T @ small.span)


def _test(reduced: Member, full: Member, small: Sketch, large: Sketch) -> NestedTest:
    few, many = reduced.as_fitted, full.as_fitted
    assert few.design and many.design and few.likelihood and many.likelihood
    df, df_resid, delta_r2 = full.fit.k - reduced.fit.k, np.nan, np.nan
    before = few.find(Deviance)
    after = many.find(Deviance)
    is_quasi = many.likelihood.kind == "quasi"
    estimates_scale = (
        after and not after.dispersion and (many.likelihood.estimates_scale or is_quasi)
    )
    is_overdispersed = few.design.family == many.design.family and overdispersion(many)
    if many.errors.robust_to or (is_quasi and not after):
        kind, statistic = Kind.WALD, _wald(many.design, small, large)
        if estimates_scale:
            kind, statistic, df_resid = Kind.WALD_F, statistic / df, many.errors.df or many.df_resid
    elif before and after and (estimates_scale or is_overdispersed or after.dispersion):
        gain = max(before.value() / _weight_ratio(reduced, full) - after.value(), 0)
        if after.dispersion:
            kind, statistic = Kind.RATIO, gain / after.dispersion
        else:
            kind, df_resid = Kind.F, many.df_resid
            statistic = gain / df / (after.pearson() / df_resid)
    else:
        is_inside = (few.design.family, few.design.variances) == (
            many.design.family,
            many.design.variances,
        )
        kind = Kind.RATIO if is_inside else Kind.BOUNDARY
        statistic = max(2 * (many.likelihood.model_value - few.likelihood.model_value), 0)
    p_value = (
        special.chdtrc(df, statistic)
        if np.isnan(df_resid)
        else special.fdtrc(df, df_resid, statistic)
    )
    if kind is Kind.BOUNDARY:
        # A variance cannot be negative, so half the time it is estimated at zero.
        p_value = (p_value + (special.chdtrc(df - 1, statistic) if df > 1 else statistic == 0)) / 2
    if (glm := many.find(Glm)) and glm.is_least_squares:
        delta_r2 = METRICS["r2"].compute(many)[0] - METRICS["r2"].compute(few)[0]
    numbers = statistic, df, df_resid, float(p_value), delta_r2
    return NestedTest(reduced.name, full.name, kind, *numbers, _is_reliable(kind, reduced, full))


def _is_reliable(kind: Kind, reduced: Member, full: Member) -> bool:
    few, many = reduced.as_fitted, full.as_fitted
    if not all(fit.flaws.converged and not fit.find(Searched) for fit in (few, many)):
        return False
    df, is_wald = full.fit.k - reduced.fit.k, kind in (Kind.WALD, Kind.WALD_F)
    if not is_wald and few.dependence and not few.dependence.in_model:
        return False  # only the smaller fit allows for what both have
    if kind in (Kind.RATIO, Kind.BOUNDARY) and overdispersion(many):
        return False
    if is_wald or many.find(Variances) is not None:
        added = full.leverage.copy()
        added[full.order] -= reduced.leverage[reduced.order]
        adds_slopes = added.sum() > 0.5
        units = evidence.effective_units(many, added) if adds_slopes else many.dependence.units
        return units >= (df if adds_slopes else 1) * (
            thresholds.UNITS_PER_RESTRICTION if is_wald else thresholds.GROUPS_PER_RESTRICTION
        )
    is_exact = (deviance := many.find(Deviance)) and deviance.is_gaussian
    return (
        bool(is_exact)
        or evidence.information_units(many) >= thresholds.EVENTS_PER_PARAMETER * many.k
    )


def tests_agree(best: str, names: Sequence[str], tests: Sequence[NestedTest]) -> bool:
    """Whether `best` beats those inside it, none around it beats it, and there are no others."""
    for test in tests:
        level = thresholds.TEST_LEVEL if test.reliable else thresholds.OVERWHELMING
        if test.full == best and not test.p_value < level:
            return False
        if test.reduced == best and not test.p_value >= thresholds.TEST_LEVEL:
            return False
    inside, around = {best}, {best}
    for _ in names:
        inside |= {test.reduced for test in tests if test.full in inside}
        around |= {test.full for test in tests if test.reduced in around}
    return inside | around >= set(names)


def _weight_ratio(reduced: Member, full: Member) -> float:
    """Comparable weights may differ by a constant factor, which the deviance would show."""
    return float(
        reduced.as_fitted.required_predictions.total_weight
        / full.as_fitted.required_predictions.total_weight
    )
