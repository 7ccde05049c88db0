"""Averages a model's predictions over some rows, with analytic gradients.

A column's value is an array with an entry for each row, or one number for all. The design is never
copied: only the columns that change enter the linear predictors again.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from smreport.model.predictor import STEP, Predictor, derivative
from smreport.numerics.arrays import Array, floats
from smreport.numerics.lattice import count_nodes, on_lattice

type Columns = Mapping[int, Any]  # values for some of a design's columns, by their places

# With both, gathering the rows on a lattice repays its cost.
MANY_SETTINGS = 8
ROWS_PER_NODE = 10


class Average(NamedTuple):
    """A mean over the rows for each outcome, with a row of `gradient` for each."""

    value: Array
    gradient: Array

    def plus(self, other: Average) -> Average:
        return Average(self.value + other.value, self.gradient + other.gradient)

    def less(self, other: Average) -> Average:
        return Average(self.value - other.value, self.gradient - other.gradient)

    def log(self) -> Average:
        return Average(np.log(self.value), self.gradient / self.value[:, None])

    def over(self, other: Average) -> Average:
        ratio = self.value / other.value
        gradient = (self.gradient - ratio[:, None] * other.gradient) / other.value[:, None]
        return Average(ratio, gradient)


class Sample(NamedTuple):
    """The rows to average over: their design, their offset, and their shares of the weight."""

    matrix: Array
    offset: Array | None
    shares: Array


class _Lattice(NamedTuple):
    """Values of a linear predictor, each with its share of the rows and of each column's mean."""

    nodes: Array
    shares: Array
    totals: Array


def coefficient_places(predictor: Predictor) -> list[dict[int, int]]:
    """Map each column of each linear predictor to the place of its coefficient."""
    all_columns = range(len(predictor.terms.columns))
    all_parameters = range(len(predictor.params))
    return [
        {}
        if columns is None
        else dict(zip(all_columns[columns], all_parameters[params], strict=True))
        for params, columns, _ in predictor.mean.linears
    ]


class LinearAverager:
    """Averages one linear predictor, which is its value at the mean of each column."""

    def __init__(self, parameters: Array, place_of: Mapping[int, int], sample: Sample) -> None:
        self._parameters = parameters
        self._place_of = place_of
        self._shares = sample.shares
        self._offset = 0.0 if sample.offset is None else float(sample.shares @ sample.offset)
        # A column that the fit does not keep cancels from every contrast that leaves it alone.
        self._column_means = dict(enumerate(np.nan_to_num(sample.shares @ sample.matrix)))

    def _average(self, columns: Columns, offset: float = 0) -> Average:
        gradient = np.zeros((1, len(self._parameters)))
        for column, value in columns.items():
            if column in self._place_of:
                mean = self._shares @ value if np.ndim(value) else value
                gradient[0, self._place_of[column]] = mean
        is_used = gradient[0] != 0
        return Average(gradient[:, is_used] @ self._parameters[is_used] + offset, gradient)

    def means(self, settings: Iterable[Columns], count: int) -> list[Average]:
        """Return the average for each of so many settings of some columns."""
        return [self._average({**self._column_means, **each}, self._offset) for each in settings]

    def derivatives(self, setting: Columns, rates: Iterable[Columns]) -> list[Average]:
        """Return the average derivative in each variable, from the derivatives of its columns."""
        return [self._average(rate) for rate in rates]


class Averager:
    """Averages the mean, or each outcome's probability, through any link."""

    def __init__(self, predictor: Predictor, parameters: Array, sample: Sample) -> None:
        self._mean = predictor.mean
        self._params = predictor.params
        self._matrix, offset, self._shares = sample
        self._linear = self._mean.predictors(self._params, self._matrix, offset)
        self._gradient_shape = max(len(predictor.outcomes), 1), len(parameters)
        self._parameter_of = coefficient_places(predictor)

    def _slopes(self, linear: Sequence[Array]) -> Array:
        """Return ∂mean/∂η times each row's share, by linear predictor, row and outcome."""
        slopes = self._mean.slopes(linear).reshape(len(linear), -1, self._gradient_shape[0])
        return floats(slopes * self._shares[:, None])

    def _contributions(self, columns: Columns) -> list[Any]:
        """Return what these values of some columns add to each linear predictor."""
        totals: list[Any] = [0] * len(self._parameter_of)
        for column, value in columns.items():
            if np.ndim(value) == 0 and value == 0:
                continue
            for equation, parameter_of in enumerate(self._parameter_of):
                if column in parameter_of:
                    totals[equation] = totals[equation] + value * self._params[parameter_of[column]]
        return totals

    def _without(self, columns: Iterable[int]) -> list[Array]:
        """Return the linear predictors less what these columns add as they were fitted."""
        as_fitted = self._contributions({column: self._matrix[:, column] for column in columns})
        return [linear - part for linear, part in zip(self._linear, as_fitted, strict=True)]

    def _with(self, rest: Sequence[Array], setting: Columns) -> list[Array]:
        """Return the linear predictors once the columns that they lack have these values."""
        added = self._contributions(setting)
        return [base + part for base, part in zip(rest, added, strict=True)]

    def _through_design(self, slopes: Array, setting: Columns) -> Array:
        """Return the gradient by the chain rule, with the columns that are not set as fitted."""
        gradient = np.zeros(self._gradient_shape)
        stored = gradient[:, : len(self._params)]
        for (params, columns, _), slope in zip(self._mean.linears, slopes, strict=True):
            if columns is None:
                stored[:, params] += slope.sum(axis=0)[:, None]
            elif slope.any():
                stored[:, params] += slope.T @ self._matrix[:, columns]
        return self._through_columns(slopes, setting, gradient)

    def _through_columns(self, slopes: Array, columns: Columns, gradient: Array) -> Array:
        """Fill in the gradient in the coefficients of some columns that have these values."""
        for parameter_of, slope in zip(self._parameter_of, slopes, strict=True):
            total = slope.sum(axis=0) if columns else 0
            for column, value in columns.items():
                if column in parameter_of:
                    is_constant = np.ndim(value) == 0
                    gradient[:, parameter_of[column]] = (
                        value * total if is_constant else value @ slope
                    )
        return gradient

    def means(self, settings: Iterable[Columns], count: int) -> list[Average]:
        """Return the average prediction for each of so many settings, all of the same columns."""
        averages: list[Average] = []
        for setting in settings:
            if not averages:
                rest = self._without(setting)
                lattice = self._lattice(rest[0]) if count >= MANY_SETTINGS else None
            if lattice and not any(map(np.ndim, setting.values())):
                averages.append(self._on_lattice(lattice, setting))
                continue
            linear = self._with(rest, setting)
            gradient = self._through_design(self._slopes(linear), setting)
            value = np.atleast_1d(self._shares @ self._mean.combine(*linear))
            averages.append(Average(value, gradient))
        return averages

    def _lattice(self, rest: Array) -> _Lattice | None:
        """Gather the rows at a few values of η, if they are many and the link has no units.

        A setting that moves every row's η alike then costs the same however many rows there are.
        """
        link = self._mean.link
        if link is None or link.is_power or not len(rest) > ROWS_PER_NODE * count_nodes(rest):
            return None
        nodes, weights = on_lattice(rest, self._shares)
        totals = np.column_stack([weights @ column for column in self._matrix.T])
        return _Lattice(nodes, weights.sum(axis=1), totals)

    def _on_lattice(self, lattice: _Lattice, setting: Columns) -> Average:
        linear = self._with([lattice.nodes], setting)
        (slopes,) = self._mean.slopes(linear)
        by_column = slopes @ lattice.totals
        for column, value in setting.items():
            by_column[column] = value * (slopes @ lattice.shares)
        (parameter_of,) = self._parameter_of
        gradient = np.zeros(self._gradient_shape)
        gradient[0, list(parameter_of.values())] = by_column[list(parameter_of)]
        return Average(np.atleast_1d(lattice.shares @ self._mean.combine(*linear)), gradient)

    def derivatives(self, setting: Columns, rates: Iterable[Columns]) -> list[Average]:
        """Return the average derivative in each variable, finding the mean's own just once.

        The derivative is Σ ∂mean/∂η · ∂η/∂x, and the product rule gives its gradient two parts.
        """
        linear = self._with(self._without(setting), setting)
        slopes = self._slopes(linear)
        averages = []
        linear_rates = []  # ∂η/∂x, for each variable and linear predictor
        for column_rates in rates:
            linear_rates.append(self._contributions(column_rates))
            gradient = self._through_columns(slopes, column_rates, np.zeros(self._gradient_shape))
            averages.append(Average(_along(slopes, linear_rates[-1]).sum(axis=0), gradient))
        for equation, predictor in enumerate(linear):
            curvature = derivative(self._slopes, linear, equation, self._step(predictor))
            through_equation = np.zeros_like(slopes)
            for average, rate in zip(averages, linear_rates, strict=True):
                through_equation[equation] = _along(curvature, rate)
                average.gradient[:] += self._through_design(through_equation, setting)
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
