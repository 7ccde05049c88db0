"""Average marginal effects of any model with a Predictor, with analytic gradients."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from smreport.estimates.estimates import Estimates
from smreport.formula.terms import Column
from smreport.formula.variables import Variable, variables
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning
from smreport.model.predictor import STEP, derivative
from smreport.numerics.arrays import Array, floats


class Average(NamedTuple):
    """A mean over the fitted rows for each outcome, with a row of `gradient` for each."""

    value: Array
    gradient: Array

    def less(self, other: Average) -> Average:
        return Average(self.value - other.value, self.gradient - other.gradient)


class Averager:
    """Averages predictions over the fitted rows, with some columns of the design set to values.

    A column's value is an array with an entry for each row, or one number for all. The design is
    never copied: only the columns that change enter the linear predictors again.
    """

    def __init__(self, fit: Fit, request: str) -> None:
        weights = require(fit.predictions, request).weights
        predictor = require(fit.predictor, request)()
        self.fitted = predictor.fitted_data(fit.used)
        self.outcomes = predictor.outcomes
        self._mean = predictor.mean
        self._params = predictor.params
        self._matrix = self.fitted.matrix
        if weights is None:
            weights = np.ones(len(self._matrix))
        self._shares = weights / weights.sum()
        self._linear = self._mean.predictors(self._params, self._matrix, predictor.offset)
        self._gradient_shape = max(len(self.outcomes), 1), len(fit.parameters.values)
        self._parameter_of = [self._places(params, cols) for params, cols, _ in self._mean.linears]

    def _places(self, params: slice, columns: slice | None) -> dict[int, int]:
        """Map each column of one linear predictor to the place of its coefficient."""
        if columns is None:
            return {}
        all_columns = range(self._matrix.shape[1])
        return dict(zip(all_columns[columns], range(len(self._params))[params], strict=True))

    def _slopes(self, linear: Sequence[Array]) -> Array:
        """Return ∂mean/∂η times each row's share, by linear predictor, row and outcome."""
        slopes = self._mean.slopes(linear).reshape(len(linear), -1, self._gradient_shape[0])
        return floats(slopes * self._shares[:, None])

    def _contributions(self, columns: Sequence[int], values: Sequence[Any]) -> list[Any]:
        """Return what these values of some columns add to each linear predictor."""
        totals: list[Any] = [0] * len(self._parameter_of)
        for column, value in zip(columns, values, strict=True):
            if np.ndim(value) == 0 and value == 0:
                continue
            for equation, parameter_of in enumerate(self._parameter_of):
                if column in parameter_of:
                    totals[equation] = totals[equation] + value * self._params[parameter_of[column]]
        return totals

    def _through_design(self, slopes: Array) -> Array:
        """Return the gradient by the chain rule, with every column as it was fitted."""
        gradient = np.zeros(self._gradient_shape)
        stored = gradient[:, : len(self._params)]
        for (params, columns, _), slope in zip(self._mean.linears, slopes, strict=True):
            if columns is None:
                stored[:, params] += slope.sum(axis=0)[:, None]
            elif slope.any():
                stored[:, params] += slope.T @ self._matrix[:, columns]
        return gradient

    def _through_columns(
        self, slopes: Array, columns: Sequence[int], values: Sequence[Any]
    ) -> Array:
        """Return the gradient in the coefficients of some columns that have these values."""
        gradient = np.zeros(self._gradient_shape)
        for parameter_of, slope in zip(self._parameter_of, slopes, strict=True):
            total = slope.sum(axis=0)
            for column, value in zip(columns, values, strict=True):
                if column in parameter_of:
                    is_constant = np.ndim(value) == 0
                    gradient[:, parameter_of[column]] = (
                        value * total if is_constant else value @ slope
                    )
        return gradient

    def means(self, columns: Sequence[int], settings: Sequence[Sequence[Any]]) -> list[Average]:
        """Return the average prediction for each setting of these columns."""
        as_fitted = self._contributions(columns, [self._matrix[:, column] for column in columns])
        rest = [linear - part for linear, part in zip(self._linear, as_fitted, strict=True)]
        changed = [
            places[column]
            for places in self._parameter_of
            for column in columns
            if column in places
        ]
        averages = []
        for values in settings:
            added = self._contributions(columns, values)
            linear = [base + part for base, part in zip(rest, added, strict=True)]
            slopes = self._slopes(linear)
            gradient = self._through_design(slopes)
            gradient[:, changed] = self._through_columns(slopes, columns, values)[:, changed]
            value = np.atleast_1d(self._shares @ self._mean.combine(*linear))
            averages.append(Average(value, gradient))
        return averages

    def derivatives(self, numeric: Sequence[Variable]) -> list[Average]:
        """Return the average derivative in each variable, finding the mean's own just once.

        The derivative is Σ ∂mean/∂η · ∂η/∂x, and the product rule gives its gradient two parts.
        """
        slopes = self._slopes(self._linear)
        averages = []
        rates = []  # ∂η/∂x, for each variable and linear predictor
        for columns, ((_, column_rates),), *_ in numeric:
            rates.append(self._contributions(columns, column_rates))
            gradient = self._through_columns(slopes, columns, column_rates)
            averages.append(Average(_along(slopes, rates[-1]).sum(axis=0), gradient))
        for equation, linear in enumerate(self._linear if numeric else ()):
            curvature = derivative(self._slopes, self._linear, equation, self._step(linear))
            through_equation = np.zeros_like(slopes)
            for average, rate in zip(averages, rates, strict=True):
                through_equation[equation] = _along(curvature, rate)
                average.gradient[:] += self._through_design(through_equation)
        return averages

    def _step(self, linear: Array) -> Any:
        """Choose a step for η: a relative one under a power link, where η has units."""
        link = self._mean.link
        if link is None or not link.is_power:
            return 10 * STEP
        return STEP * np.where(linear == 0, 1, np.abs(linear))


def _along(slopes: Array, rates: Sequence[Any]) -> Array:
    """Sum slope × rate over the linear predictors, for each row and outcome."""
    pairs = zip(slopes, rates, strict=True)
    return floats(sum(slope * np.reshape(rate, (-1, 1)) for slope, rate in pairs))


def _effects(
    averager: Averager, wanted: Sequence[Variable]
) -> Iterator[tuple[Column, Average, Sequence[int]]]:
    """Yield each derivative, and each change from a reference, with the columns that it moves."""
    numeric = [variable for variable in wanted if variable.reference is None]
    for variable, average in zip(numeric, averager.derivatives(numeric), strict=True):
        yield variable.levels[0][0], average, variable.columns
    for columns, levels, reference, _ in wanted:
        if reference is None:
            continue
        base, *means = averager.means(columns, [reference, *(values for _, values in levels)])
        for (label, values), mean in zip(levels, means, strict=True):
            changes = zip(columns, values, reference, strict=True)
            moved = [column for column, new, old in changes if np.any(new != old)]
            yield label, mean.less(base), moved


def marginal_effects(fit: Fit) -> list[Estimates]:
    """Return the average marginal effects: a set for each outcome of a categorical model."""
    averager = Averager(fit, "marginal_effects")
    return average_effects(fit, averager, variables(averager.fitted))


def average_effects(fit: Fit, averager: Averager, wanted: Sequence[Variable]) -> list[Estimates]:
    """Return these variables' average derivatives, or their changes from a reference."""
    effects = list(_effects(averager, wanted))
    effects.sort(key=lambda effect: min(effect[2], default=0))
    labels = [label for label, _, _ in effects]
    separated = np.isin([c.name for c in averager.fitted.terms.columns], fit.flaws.separated)
    diverging = np.array([separated[moved].any() for _, _, moved in effects], bool)
    meanings = [Meaning(f"Outcome {name}", "other", outcome=name) for name in averager.outcomes]
    shape = len(effects), len(fit.parameters.values)
    return [
        Estimates(
            fit,
            labels,
            floats([average.value[place] for _, average, _ in effects]),
            floats([average.gradient[place] for _, average, _ in effects]).reshape(shape),
            diverging,
            meaning,
        )
        for place, meaning in enumerate(meanings or [Meaning()])
    ]
