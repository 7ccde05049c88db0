"""Finds the variables behind a second equation's design, which statsmodels takes as columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smreport.formula.rows import Rows, column_names
from smreport.formula.terms import Column, Factor
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array


def with_second_terms(predictor: Predictor, names: Sequence[str], rows: Rows) -> Predictor:
    """Add a term for each of the predictor's columns that follow the main ones."""
    columns = list(predictor.terms.columns)
    position = max((column.position for column in columns), default=0)
    second_design = predictor.matrix[:, predictor.main :]
    for name, values in zip(names, second_design.T, strict=True):
        position += 1
        columns.append(Column(name, _factors(name, values, predictor, rows), position))
    return replace(predictor, terms=replace(predictor.terms, columns=columns))


def _factors(name: str, values: Array, predictor: Predictor, rows: Rows) -> tuple[Factor, ...]:
    """Return the factors of one such column. Its values decide, as its name can mislead."""
    if (values == 1).all():
        return ()
    main_design = predictor.matrix[:, : predictor.main]
    equal_columns = np.flatnonzero((main_design == values[:, None]).all(axis=0))
    if len(equal_columns):
        return predictor.terms.columns[int(equal_columns[0])].factors
    is_in_frame = name in column_names(rows.frame)
    if is_in_frame and np.array_equal(rows.column(name, name), values):
        return (Factor(name),)
    if is_in_frame or name in predictor.terms.all_variables:  # another variable has the name
        return (Factor(f"inflate_{name}"),)
    return (Factor(name),)
