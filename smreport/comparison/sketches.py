"""Finds which designs contain which, at a cost for each pair that does not depend on n.

Every design X is multiplied by the same sparse random matrix S, which has only a few rows. With
probability one, a combination of columns is zero in SX only if it is zero in X. So one design's
span lies in another's exactly when the same is true of their sketches.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from smreport.comparison.sets import Member
from smreport.numerics.arrays import Array, Mask, floats, row_blocks

TOLERANCE = 2e-6  # allows for columns stored in single precision
ENTRIES_PER_ROW = 3  # of the data; with only one, two rare dummies could look alike
SPARE_ROWS = 16
MOST_ROWS_AT_ONCE = 50_000  # a longer design is read in blocks, so that it is never copied


@dataclass(frozen=True, eq=False)
class Sketch:
    """A sketch is a design and its offset, projected at random onto a few rows."""

    columns: Array
    offset: Array
    span: Array  # an orthonormal basis of the columns
    probe: Array  # a random vector in the span: another design holds it only if it holds the span


def sketches_of(members: Sequence[Member], rank: int) -> list[Sketch]:
    """Sketch each member's design, given the largest rank among them."""
    generator = np.random.default_rng(0)
    n = len(members[0].fit.observations.observed)
    size = 2 * rank + SPARE_ROWS  # room for the spans of any two designs
    projection = _random_projection(size, n, generator)
    return [_sketch(member, projection, generator) for member in members]


def _random_projection(size: int, n: int, generator: np.random.Generator) -> sparse.csc_array:
    """Return a sparse size × n matrix with a few random entries in each column."""
    entries = n * ENTRIES_PER_ROW
    rows = generator.integers(size, size=entries, dtype=np.int32)
    values = generator.random(entries) - 0.5
    column_starts = np.arange(0, entries + 1, ENTRIES_PER_ROW)
    return sparse.csc_array((values, rows, column_starts), shape=(size, n))


def _sketch(member: Member, projection: sparse.csc_array, generator: np.random.Generator) -> Sketch:
    design = member.as_fitted.design
    assert design
    matrix = design.within[member.order]
    if len(matrix) <= MOST_ROWS_AT_ONCE:
        columns = floats(projection @ floats(matrix))
    else:
        columns = floats(sum(projection[:, rows] @ block for rows, block in row_blocks(matrix)))

    norms = np.linalg.norm(columns, axis=0)
    unit_columns = columns / np.where(norms > 0, norms, 1)
    span = np.linalg.svd(unit_columns, full_matrices=False).U[:, : design.rank]
    probe = span @ (generator.random(design.rank) + 1)

    if design.offset is None:
        offset = np.zeros(len(columns))
    else:
        offset = projection @ design.offset[member.order]
    return Sketch(columns, offset, span, probe)


def contained(sketches: Sequence[Sketch]) -> Mask:
    """Return a matrix whose [i, j] says whether model j can make each linear predictor of model i.

    It can if its span holds the span of model i, and also the difference between their offsets.
    """
    probes = np.column_stack([sketch.probe for sketch in sketches])
    offsets = np.column_stack([sketch.offset for sketch in sketches])
    probe_norms = np.linalg.norm(probes, axis=0)
    offset_norms = np.linalg.norm(offsets, axis=0)

    is_inside = np.empty((len(sketches), len(sketches)), bool)
    for j, outer in enumerate(sketches):
        is_inside[:, j] = _distances(probes, outer.span) <= TOLERANCE * probe_norms
        if offset_norms.any():
            differences = offsets - outer.offset[:, None]
            allowed = TOLERANCE * (offset_norms + offset_norms[j])
            is_inside[:, j] &= _distances(differences, outer.span) <= allowed
    return is_inside


def _distances(vectors: Array, span: Array) -> Array:
    """Return each column's distance from the span of an orthonormal basis."""
    residuals = vectors - span @ (span.T @ vectors)
    return floats(np.linalg.norm(residuals, axis=0))
