"""The variables and rows behind a fit, as far as it keeps them."""

from collections.abc import Callable, Sequence

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.formula.bare_columns import BareColumns
from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import column_names
from smreport.formula.terms import Column, Data, Expression, Terms
from smreport.formula.variables import Variable
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent, Series
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Matrix, times

_DERIVED_ROWS = (Note(Topic.ENTITY_MEANS), Note(Topic.FIRST_DIFFERENCES))


def fitted_data(fit: Fit, request: str) -> FittedData:
    """Return a fit's variables: through its formula if it has a predictor, or else by name."""
    if fit.representative.find(Series):
        reason = Absent("a change in one period carries over to the later ones")
        raise UnsupportedModelError(reason.refusal(request))
    if fit.predictor:
        return fit.predictor().fitted_data(fit.used)
    main = fit.parameters.main
    if main is None:
        raise UnsupportedModelError(Absent("it has no main equation").refusal(request))
    samples = _samples(fit)
    if not samples:
        return BareColumns(main.columns, np.full((1, len(main.columns)), np.nan), {}, {})
    matrix = np.vstack([_matrix(sample, main.columns) for sample in samples])
    return BareColumns(main.columns, matrix, _data(samples, main.columns), _expressions(samples[0]))


def _samples(fit: Fit) -> list[Fit]:
    """List the fits whose rows are averaged over: if pooled, one for each imputed data set.

    MICE imputes one frame in place, which then has only the first of its analyses' values.
    """
    first, *others = fit.analyses or [fit]
    if fit.predictor:
        return [fit]
    if first.rows is None or any(note in _DERIVED_ROWS for note in first.notes):
        return []
    frame = first.rows.frame
    return [first, *(other for other in others if frame is None or other.used.frame is not frame)]


def _matrix(fit: Fit, columns: Sequence[Column]) -> Array:
    """Return these columns with no fixed effects swept out, and NaN for any that are not kept."""
    kept: dict[str, Matrix] = {}
    main = fit.parameters.main
    if fit.design:
        names = [column.name for column in fit.design.terms().columns]
        kept = dict(zip(names, fit.design.matrix().T, strict=False))
    elif main and main.matrix and not fit.find(Absorption):
        pairs = zip(main.columns, main.matrix().T, strict=True)
        kept = {column.name: values for column, values in pairs if values.any()}  # or dropped
    unknown = np.full(len(fit.used.positions), np.nan)
    return np.column_stack([kept.get(column.name, unknown) for column in columns])


def _data(samples: Sequence[Fit], columns: Sequence[Column]) -> Data:
    """Return those of the columns' variables that are in the data frames, on the fitted rows."""
    in_frame = set(column_names(samples[0].used.frame))
    names = in_frame.intersection(Terms(columns, known=in_frame).all_variables)
    return {
        name: np.concatenate([sample.used.column(name, name) for sample in samples])
        for name in names
    }


def _expressions(fit: Fit) -> dict[str, Expression]:
    """Return how one imputed set's formula computes its contrasts and splines."""
    terms = fit.terms
    expressions = {}
    for code, places in terms.places_of_factor.items():
        expression = terms.expressions.get(code)
        is_basis = all(terms.columns[place].has_basis for place in places)
        if expression and (expression.levels is not None or is_basis):
            expressions[code] = expression
    return expressions


def _by_row(fit: Fit, weights_of: Callable[[Predictions], Array | None]) -> Array:
    """Return a weight for each row of `fitted_data`, which is 1 where the fit has none."""
    parts = []
    for sample in _samples(fit):
        weights = weights_of(sample.observations)
        parts.append(np.ones(len(sample.used.positions)) if weights is None else weights)
    return np.concatenate(parts) if parts else np.ones(1)


def row_weights(fit: Fit) -> Array:
    """Return each row's weight in the fit."""
    return _by_row(fit, lambda sample: sample.weights)


def row_counts(fit: Fit) -> Array:
    """Return how many observations each row stands for."""
    return _by_row(fit, lambda sample: times(sample.frequency, sample.trials))


def mean_and_sd(fit: Fit, variable: Variable) -> tuple[float, float]:
    """Return a numeric variable's mean and SD among the observations; NaN if it is not kept."""
    counts = row_counts(fit)
    mean = counts @ variable.values / counts.sum()
    variance = counts @ (variable.values - mean) ** 2 / (counts.sum() - 1)
    return float(mean), float(np.sqrt(variance))
