"""Finds out whether two fits used the same rows, and in what order."""

from collections.abc import Iterator

import numpy as np

from smreport.formula.rows import Rows
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, floats

Order = Index | slice  # takes one fit's rows to the order of another's
SAME: Order = slice(None)


def _is_distinctive(fit: Fit) -> bool:
    """Whether equal responses are enough to show that the rows are the same."""
    head = fit.observations.observed[:: len(fit.observations.observed) // 200 + 1]
    return len(np.unique(head)) > len(head) / 2


def by_labels(first: Rows, second: Rows) -> Order | None:
    if first.index.equals(second.index):
        other_copies = first.total == second.total and not (
            first.used is second.used or np.array_equal(first.positions, second.positions)
        )
        return None if other_copies and not first.index.is_unique else SAME
    if (
        first.index.nlevels == second.index.nlevels
        and first.index.is_unique
        and second.index.is_unique
    ):
        order: Index = second.index.get_indexer(first.index)
        return order if order.min() >= 0 else None
    return None


def _same_when_sorted(first: Array, second: Array) -> bool:
    return np.array_equal(np.sort(first), np.sort(second))


def _by_values(first: Fit, second: Fit) -> Order | None:
    """Sort both on the response and on the columns that they share."""
    keys = [(first.observations.observed, second.observations.observed)]
    if first.observations.ranges[0] != second.observations.ranges[0] or not _same_when_sorted(
        *keys[0]
    ):
        return None
    if first.design and second.design:
        places = {term.name: place for place, term in enumerate(second.design.terms().columns)}
        for place, term in enumerate(first.design.terms().columns):
            if term.factors and term.name in places:
                columns = (
                    first.design.matrix()[:, place],
                    second.design.matrix()[:, places[term.name]],
                )
                keys.append((floats(columns[0]), floats(columns[1])))
    distinctive = _is_distinctive(first)
    if distinctive:
        keys = [pair for pair in keys if _same_when_sorted(*pair)]
    ours, theirs = (np.lexsort(side) for side in zip(*keys, strict=True))
    order = np.empty_like(ours)
    order[ours] = theirs
    matches = all(np.array_equal(mine, other[order]) for mine, other in keys)
    return order if matches and (distinctive or len(keys) > 1) else None


def alignments(first: Fit, second: Fit) -> Iterator[Order]:
    """Ways in which the rows may correspond, likeliest first. The responses must confirm one."""
    ours, theirs = first.used, second.used
    if len(first.observations.observed) != len(second.observations.observed):
        return
    if (labelled := by_labels(ours, theirs)) is not None:
        yield labelled
    values_decide = ours.is_renumbered or theirs.is_renumbered or _is_distinctive(first)
    places_decide = (ours.labels is None or theirs.labels is None) and np.array_equal(
        ours.positions, theirs.positions
    )
    if (values_decide or places_decide) and labelled is not SAME:
        yield SAME
    if values_decide and (by_value := _by_values(first, second)) is not None:
        yield by_value
