"""statsmodels takes a second equation's design as bare columns. This finds their variables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smreport.formula.rows import Rows, column_names
from smreport.formula.terms import Column, Factor
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array


def _is_in_frame(name: str, values: Array, rows: Rows) -> bool:
    return name in column_names(rows.frame) and np.array_equal(rows.column(name, name), values)


def joined(predictor: Predictor, names: Sequence[str], rows: Rows) -> Predictor:
    """With terms for the columns after the main ones. Values decide, as names can mislead."""
    terms, matrix = predictor.terms, predictor.matrix
    last = max((term.position for term in terms.columns), default=0)
    columns = list(terms.columns)
    for position, (name, values) in enumerate(
        zip(names, matrix.T[predictor.main :], strict=True), last + 1
    ):
        twins = np.flatnonzero((matrix[:, : predictor.main] == values[:, None]).all(axis=0))
        if (values == 1).all():
            factors: tuple[Factor, ...] = ()
        elif len(twins):
            factors = terms.columns[int(twins[0])].factors
        elif _is_in_frame(name, values, rows):
            factors = (Factor(name),)
        else:
            taken = name in terms.all_variables or name in column_names(rows.frame)
            factors = (Factor(f"inflate_{name}" if taken else name),)
        columns.append(Column(name, factors, position))
    return replace(predictor, terms=replace(terms, columns=columns))
