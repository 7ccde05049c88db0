"""Refits models on the rows that all of them used."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from smreport.errors import DataError, SmreportError
from smreport.formula.rows import Dropped, Rows
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, Index, floats

_ONE_FRAME = "Fit them to one data frame, or to frames that keep its index."


def _identities(used: Sequence[Rows]) -> list[Any]:
    if all(rows.labels is not None and rows.index.is_unique for rows in used):
        return [rows.index for rows in used]
    if len({rows.total for rows in used}) == 1:
        return [pd.Index(rows.positions) for rows in used]
    raise DataError(f"common_sample=True cannot tell which rows the models share. {_ONE_FRAME}")


def _variables(fit: Fit, rows: Index) -> dict[str, Array]:
    """Those that do not depend on which other rows were fitted, as a spline's columns do."""
    found = {fit.response: fit.observations.observed[rows]}
    if fit.design:
        terms, matrix = fit.design.terms(), fit.design.matrix()
        for place, term in enumerate(terms.columns):
            if len(term.factors) == 1 and (
                term.factors[0].is_categorical or not term.factors[0].part
            ):
                found[term.name] = floats(matrix[rows, place])
    return found


def _agreements(first: Mapping[str, Array], second: Mapping[str, Array]) -> Iterator[bool]:
    """For each variable that both have, whether it puts the rows in the same order."""
    for name in first.keys() & second.keys():
        ordered = second[name][np.lexsort((second[name], first[name]))]
        yield bool((np.diff(ordered) >= -1e-6 * np.ptp(ordered)).all())


def _confirm(fits: Sequence[Fit], places: Sequence[Index]) -> None:
    """Equal labels in different frames need not be the same rows, as after reset_index()."""
    for (first, ours), (second, theirs) in pairwise(zip(fits, places, strict=True)):
        used = first.used, second.used
        if used[0].frame is not None and used[0].frame is used[1].frame:
            continue
        agreements = list(_agreements(_variables(first, ours), _variables(second, theirs)))
        shorter = min(used, key=lambda rows: rows.total)
        in_doubt = used[0].total != used[1].total and shorter.index.equals(
            pd.Index(shorter.positions)
        )
        if not all(agreements) or (in_doubt and not agreements):
            raise DataError(
                "common_sample=True cannot match the models' rows: those with the same label do "
                f"not hold the same values, as happens after reset_index(). {_ONE_FRAME}"
            )


def on_shared_rows(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    identities = _identities([fit.used for fit in fits.values()])
    shared = reduce(lambda kept, more: kept.intersection(more), identities)
    if len(shared) <= max(np.nan_to_num(fit.k) for fit in fits.values()):
        raise DataError(
            f"The models share only {len(shared)} rows, too few to refit on. "
            "Leave out the model with the most missing values."
        )
    refitted, places = dict(fits), [identity.get_indexer(shared) for identity in identities]
    if any(len(identity) > len(shared) for identity in identities):
        _confirm(list(fits.values()), places)
    for (name, fit), own in zip(fits.items(), places, strict=True):
        if len(own) < len(fit.used.positions):
            rows = fit.used.keep(np.sort(own), Dropped.UNSHARED)
            try:
                again = require(fit.refitter, "common_sample")().refit(fit, rows)
            except SmreportError as error:
                raise type(error)(f"Model {name!r}: {error}") from None
            refitted[name] = again.noting(Note(Topic.REFITTED, (len(own),)))
    return refitted
