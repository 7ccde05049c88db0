"""Finds which designs contain which, at a cost for each pair that does not depend on n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from smreport.comparison.sets import Member
from smreport.numerics.arrays import Array, Mask, floats, row_blocks

TOLERANCE = 2e-6  # allows for columns stored in single precision


@dataclass(frozen=True, eq=False)
class Sketch:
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


def _sketch(member: Member, squeeze: Any, generator: np.random.Generator) -> Sketch:
    design = member.as_fitted.design
    assert design
    matrix = design.within[member.order]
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
    return Sketch(columns, shift, span, probe)


def contained(sketches: Sequence[Sketch]) -> Mask:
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


def sketches_of(members: Sequence[Member], rank: int) -> list[Sketch]:
    generator = np.random.default_rng(0)
    squeeze = _random_map(len(members[0].fit.observations.observed), 2 * rank + 16, generator)
    return [_sketch(member, squeeze, generator) for member in members]
