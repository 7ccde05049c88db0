"""Finds nested models from their designs, and tests each against its nearest extensions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from smreport.comparison.sets import Member
from smreport.core.arrays import Array, Mask, floats, row_blocks
from smreport.core.basis import wald
from smreport.core.capabilities import Design, Deviance
from smreport.core.glm import Glm
from smreport.metrics import METRICS

TOLERANCE = 2e-6  # allows for columns stored in single precision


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


@dataclass(frozen=True, eq=False)
class _Sketch:
    """A design squeezed to a few rows by a random map, which keeps every linear dependence."""

    columns: Array
    offset: Array
    span: Array  # orthonormal
    probe: Array  # a random vector in the span: another design holds it only if it holds the span


def _random_map(rows: int, size: int, generator: np.random.Generator) -> Any:
    spread = 3  # several entries for each row, so that rare dummies cannot cancel
    targets = generator.integers(size, size=rows * spread, dtype=np.int32)
    starts = np.arange(0, rows * spread + 1, spread)
    return sparse.csc_array((generator.random(rows * spread) - 0.5, targets, starts), (size, rows))


def _sketch(member: Member, squeeze: Any, generator: np.random.Generator) -> _Sketch:
    design = member.as_fitted.design
    assert design
    matrix = design.matrix()[member.order]
    if len(matrix) <= 50_000:
        columns = floats(squeeze @ floats(matrix))
    else:
        columns = floats(sum(squeeze[:, rows] @ block for rows, block in row_blocks(matrix)))
    offset = member.aligned(design.offset)
    norms = np.linalg.norm(columns, axis=0)
    span = np.linalg.svd(columns / np.where(norms > 0, norms, 1), full_matrices=False)[0][
        :, : design.rank
    ]
    probe = span @ (generator.random(design.rank) + 1)
    shift = np.zeros(len(columns)) if offset is None else squeeze @ offset
    return _Sketch(columns, shift, span, probe)


def _contained(sketches: Sequence[_Sketch]) -> Mask:
    """[i, j]: every linear predictor that model i can make, model j can make too."""
    probes = np.column_stack([sketch.probe for sketch in sketches])
    offsets = np.column_stack([sketch.offset for sketch in sketches])
    inside = np.empty((len(sketches),) * 2, bool)

    def holds(span: Array, vectors: Array, sizes: Array) -> Any:
        return np.linalg.norm(vectors - span @ (span.T @ vectors), axis=0) <= TOLERANCE * sizes

    probe_sizes, offset_sizes = np.linalg.norm(probes, axis=0), np.linalg.norm(offsets, axis=0)
    for j, sketch in enumerate(sketches):
        inside[:, j] = holds(sketch.span, probes, probe_sizes)
        if offset_sizes.any():
            shifts = offsets - sketch.offset[:, None]
            inside[:, j] &= holds(sketch.span, shifts, offset_sizes + offset_sizes[j])
    return inside


def nested_tests(members: Sequence[Member]) -> list[NestedTest]:
    """`members` have comparable likelihoods. A pair with a model between them is not tested."""
    members = [
        m
        for m in members
        if m.as_fitted.design and m.as_fitted.likelihood and not m.as_fitted.is_exact
    ]
    designs = [m.as_fitted.design for m in members if m.as_fitted.design]
    if len(members) < 2:
        return []
    generator = np.random.default_rng(0)
    size = 2 * max(design.rank for design in designs) + 16
    squeeze = _random_map(len(members[0].as_fitted.sample.observed), size, generator)
    sketches = [_sketch(member, squeeze, generator) for member in members]

    codes: dict[Hashable, int] = {}
    family, boundary = np.array(
        [
            [codes.setdefault((kind, m.transform), len(codes)) for kind in (d.family, d.boundary)]
            for m, d in zip(members, designs, strict=True)
        ]
    ).T
    k = floats([member.fit.k for member in members])
    related = (family[:, None] == family) | (family[:, None] == boundary)
    nested = _contained(sketches) & related & (k[:, None] < k)
    steps = nested.astype(np.float32)
    pairs = zip(*np.nonzero(nested & (steps @ steps == 0)), strict=True)
    tested = ((i, j) for i, j in pairs if _can_be_tested(members[i], members[j]))
    return [_test(members[i], members[j], sketches[i], sketches[j]) for i, j in tested]


def _can_be_tested(reduced: Member, full: Member) -> bool:
    few, many = reduced.as_fitted.design, full.as_fitted.design
    assert few and many
    if few.family != many.family and full.as_fitted.errors.robust_to:
        return False  # a boundary has no Wald test, and these errors deny the likelihood ratio's
    if few.rest is None or many.rest is None:
        return few.rest is many.rest
    ours, theirs = few.rest()[reduced.order], many.rest()[full.order]
    return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-9 * np.abs(ours).max())


def _wald(design: Design, small: _Sketch, large: _Sketch) -> float:
    estimate, covariance = design.slopes().rotated(large.span.T @ large.columns)
    shift = large.span.T @ (large.offset - small.offset)
    return wald(estimate + shift, covariance, large.span.T @ small.span)


def _test(reduced: Member, full: Member, small: _Sketch, large: _Sketch) -> NestedTest:
    few, many = reduced.as_fitted, full.as_fitted
    assert few.design and many.design and few.likelihood and many.likelihood
    df, df_resid, delta_r2 = many.k - few.k, np.nan, np.nan
    before, after, is_quasi = (
        few.find(Deviance),
        many.find(Deviance),
        many.likelihood.kind == "quasi",
    )
    estimates_scale = (
        after and not after.dispersion and (many.likelihood.estimates_scale or is_quasi)
    )
    if many.errors.robust_to or (is_quasi and not after):
        kind, statistic = Kind.WALD, _wald(many.design, small, large)
        if estimates_scale:
            kind, statistic, df_resid = Kind.WALD_F, statistic / df, many.errors.df or many.df_resid
    elif before and after and (estimates_scale or after.dispersion):
        gain = max(before.value() / _weight_ratio(reduced, full) - after.value(), 0)
        if after.dispersion:
            kind, statistic = Kind.RATIO, gain / after.dispersion
        else:
            kind, df_resid = Kind.F, many.df_resid
            statistic = gain / df / (after.pearson() / df_resid)
    else:
        kind = Kind.RATIO if few.design.family == many.design.family else Kind.BOUNDARY
        statistic = max(2 * (many.likelihood.model_value - few.likelihood.model_value), 0)
    p_value = (
        special.chdtrc(df, statistic)
        if np.isnan(df_resid)
        else special.fdtrc(df, df_resid, statistic)
    )
    if kind is Kind.BOUNDARY:  # α cannot be negative, so half the time it is estimated at zero
        p_value = (p_value + (special.chdtrc(df - 1, statistic) if df > 1 else statistic == 0)) / 2
    if (glm := many.find(Glm)) and glm.is_least_squares:
        delta_r2 = METRICS["r2"].compute(many)[0] - METRICS["r2"].compute(few)[0]
    return NestedTest(
        reduced.name, full.name, kind, statistic, df, df_resid, float(p_value), delta_r2
    )


def _weight_ratio(reduced: Member, full: Member) -> float:
    """Comparable weights may differ by a constant factor, which the deviance would show."""
    return float(reduced.as_fitted.sample.total_weight / full.as_fitted.sample.total_weight)
