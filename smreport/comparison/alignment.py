"""Finds out whether two fits used the same rows, and in what order."""

from collections.abc import Iterator

import numpy as np

from smreport.formula.rows import Rows
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, floats

type Order = Index | slice  # indexes one fit's rows to put them in the order of another's
SAME: Order = slice(None)
SAMPLED_ROWS = 200


def alignments(first: Fit, second: Fit) -> Iterator[Order]:
    """Yield the orders of the second fit's rows that may match the first's, likeliest first.

    Each is only a candidate. The caller confirms one by comparing the responses.
    """
    if len(first.observations.observed) != len(second.observations.observed):
        return
    label_order = _order_by_labels(first.used, second.used)
    if label_order is not None:
        yield label_order

    # Labels that differ mean other rows, unless they are only row numbers or the values overrule.
    is_renumbered = first.used.is_renumbered or second.used.is_renumbered
    values_decide = is_renumbered or _has_distinctive_response(first)
    lacks_labels = first.used.labels is None or second.used.labels is None
    positions_decide = lacks_labels and np.array_equal(first.used.positions, second.used.positions)
    if (values_decide or positions_decide) and label_order is not SAME:
        yield SAME
    if values_decide:
        value_order = _order_by_values(first, second)
        if value_order is not None:
            yield value_order


def _has_distinctive_response(fit: Fit) -> bool:
    """Say whether the response has so few ties that equal responses mean the same rows."""
    y = fit.observations.observed
    sample = y[:: len(y) // SAMPLED_ROWS + 1]
    return len(np.unique(sample)) > len(sample) / 2


def _order_by_labels(first: Rows, second: Rows) -> Order | None:
    """Match the rows by the labels of their index, if those identify them."""
    if first.index.equals(second.index):
        # With duplicate labels, two fits can keep different rows of one frame and look alike.
        kept_other_rows = (
            first.total == second.total
            and first.used is not second.used
            and not np.array_equal(first.positions, second.positions)
        )
        if kept_other_rows and not first.index.is_unique:
            return None
        return SAME
    if first.index.nlevels != second.index.nlevels:
        return None
    if not (first.index.is_unique and second.index.is_unique):
        return None
    order: Index = second.index.get_indexer(first.index)  # −1 for a label that the second lacks
    return order if order.min() >= 0 else None


def _order_by_values(first: Fit, second: Fit) -> Order | None:
    """Match the rows by sorting both fits on the response and on the columns that they share."""
    if first.observations.ranges[0] != second.observations.ranges[0]:
        return None  # this spares most of the sorting
    responses = (first.observations.observed, second.observations.observed)
    if not _same_when_sorted(*responses):
        return None

    sort_keys = [responses, *_shared_columns(first, second)]
    if _has_distinctive_response(first):
        # The response is proof enough, so a column may differ, as it does after rescaling.
        sort_keys = [pair for pair in sort_keys if _same_when_sorted(*pair)]
    elif len(sort_keys) == 1:
        return None

    first_keys, second_keys = zip(*sort_keys, strict=True)
    order = np.empty(len(first.observations.observed), np.intp)
    order[np.lexsort(first_keys)] = np.lexsort(second_keys)
    for first_key, second_key in sort_keys:
        if not np.array_equal(first_key, second_key[order]):
            return None
    return order


def _shared_columns(first: Fit, second: Fit) -> Iterator[tuple[Array, Array]]:
    """Yield each pair of the designs' columns that have the same name, except the intercept."""
    if not (first.design and second.design):
        return
    second_places = {
        column.name: place for place, column in enumerate(second.design.terms().columns)
    }
    for place, column in enumerate(first.design.terms().columns):
        if column.factors and column.name in second_places:
            first_values = first.design.matrix()[:, place]
            second_values = second.design.matrix()[:, second_places[column.name]]
            yield floats(first_values), floats(second_values)


def _same_when_sorted(first: Array, second: Array) -> bool:
    return np.array_equal(np.sort(first), np.sort(second))
