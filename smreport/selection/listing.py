"""Solves each subset on its own columns, where `max_terms` leaves few subsets of many terms.

Branch and bound works down from the full model, so each of its steps costs as much as the full
model is wide. Here the work depends only on how many subsets there are, and on their own widths.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask
from smreport.selection.bounds import MOST_MODELS, MOST_NUMBERS, TIE
from smreport.selection.criterion import Criterion
from smreport.selection.solvers import Solver
from smreport.selection.space import Space, TermPlaces
from smreport.validation.progress import progress

BATCH_SECONDS = 0.1  # so that the progress bar moves


def subsets_solvable_in(seconds: float, space: Space, solver: Solver) -> list[TermPlaces] | None:
    """List every subset, or return None if solving them all would take longer than this."""
    if space.max_terms >= len(space.names):
        return None
    affordable = int(seconds / solver.seconds_from_scratch(space.most_columns))
    return space.list_subsets(min(affordable, MOST_MODELS))


def solve_each(
    listed: Sequence[TermPlaces], space: Space, solver: Solver, criterion: Criterion, within: float
) -> tuple[Mask, Array, Index]:
    """Return the subsets that may be within the window, with their losses and ranks."""
    by_memory = MOST_NUMBERS / (len(space.columns) * space.most_columns)
    by_time = BATCH_SECONDS / solver.seconds_from_scratch(space.most_columns)
    batches = list(batched(listed, max(int(min(by_memory, by_time)), 1), strict=False))

    best = np.inf
    kept = []
    for batch in progress(batches, len(batches), "Searching"):
        subsets = space.as_masks(batch)
        loss, rank = solver.from_scratch(space.spread(subsets))
        values = criterion(loss, rank)
        best = min(best, values.min())
        is_close = values <= best + within + TIE
        kept.append((subsets[is_close], loss[is_close], rank[is_close]))
    subsets, loss, rank = map(np.concatenate, zip(*kept, strict=True))
    return subsets, loss, rank
