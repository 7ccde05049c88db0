"""Solves each subset on its own columns, where `max_terms` leaves few subsets of many terms.

Branch and bound works down from the full model, so each of its steps costs as much as the full
model is wide. Here the work depends only on how many subsets there are, and on their own widths.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from smreport.selection.criterion import TIE, Criterion
from smreport.selection.limits import MOST_MODELS, MOST_NUMBERS
from smreport.selection.solvers import Models, Solver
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
) -> Models:
    """Return the subsets that may be within the window, with their losses and ranks."""
    by_memory = MOST_NUMBERS / (len(space.columns) * space.most_columns)
    by_time = BATCH_SECONDS / solver.seconds_from_scratch(space.most_columns)
    batches = list(batched(listed, max(int(min(by_memory, by_time)), 1), strict=False))

    best = np.inf
    kept = []
    for batch in progress(batches, len(batches), "Searching"):
        subsets = space.as_masks(batch)
        loss, rank = solver.from_scratch(space.columns_in(subsets))
        values = criterion(loss, rank)
        best = min(best, values.min())
        kept.append(Models(subsets, loss, rank).take(values <= best + within + TIE))
    return Models.joined(kept)
