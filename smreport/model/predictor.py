"""From data to a design, and from parameters and a design to the mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import Rows
from smreport.formula.terms import Data, Terms
from smreport.model.link import Link
from smreport.model.notes import Note
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, Matrix, floats, product

STEP = 1e-5


class Linear(NamedTuple):
    """One linear predictor. With no `columns` it is a lone parameter, such as a threshold."""

    params: slice
    columns: slice | None
    takes_offset: bool = False


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean, or a column of probabilities for each outcome, as a function of linear predictors.

    It pickles. A `link` stands in for `combine` where there is just one of them.
    """

    linears: Sequence[Linear]
    combine: Callable[..., Array]
    link: Link | None = None

    @classmethod
    def through(cls, link: Link, columns: int) -> Mean:
        return cls([Linear(slice(columns), slice(columns), True)], link.inverse, link)

    def predictors(self, params: Array, matrix: Matrix, offset: Array | None) -> list[Array]:
        return [
            np.full(len(matrix), params[own].item())
            if columns is None
            else product(matrix[:, columns], params[own], offset if takes_offset else None)
            for own, columns, takes_offset in self.linears
        ]

    def __call__(self, params: Array, matrix: Matrix, offset: Array | None) -> Array:
        return self.combine(*self.predictors(params, matrix, offset))

    def at(self, observed: Array, params: Array, matrix: Matrix, offset: Array | None) -> Array:
        """For a density, whose `combine` takes the response first."""
        return self.combine(observed, *self.predictors(params, matrix, offset))

    def slopes(self, predictors: Sequence[Array]) -> Array:
        """The derivative in each linear predictor, along a new first axis."""
        if self.link:
            return 1 / self.link.slope(self.link.inverse(predictors[0]))[None]
        places = range(len(predictors))
        return np.array([derivative(lambda at: self.combine(*at), predictors, p) for p in places])


def derivative(
    function: Callable[[Sequence[Array]], Array], at: Sequence[Array], place: int, step: Any = STEP
) -> Array:
    """By central differences in one argument, for every row at once."""
    up, down = ([*at[:place], at[place] + move, *at[place + 1 :]] for move in (step, -step))
    return floats((function(up) - function(down)) / (2 * np.expand_dims(step, -1)))


class Response(NamedTuple):
    variables: Sequence[str]
    read: Callable[[Data, Index], Array]  # as the fit coded it, with NaN where it is missing
    above: float = -np.inf  # a truncated model predicts only these values


# From the response, the predictions, the precision weights and the frequency weights.
Sampler = Callable[[Array, Array, Array | None, Array | None], Predictions]


@dataclass(frozen=True, eq=False)
class Predictor:
    """`matrix` and `offset` are for the rows that were fitted.

    `data` has the variables on every row that the user passed. `terms` start with the `main`
    columns of the main equation. `shifts` names those of "offset" and "exposure" that it had.
    """

    mean: Mean
    params: Array
    terms: Terms
    main: int
    matrix: Matrix
    offset: Array | None
    shifts: Sequence[str]
    data: Data
    response: Callable[[], Response]
    sampler: Sampler
    density: Mean | None = None  # its `combine` gives the log density of a response passed first
    outcomes: Sequence[str] = ()
    notes: Sequence[Note] = ()  # on its predictions for other rows
    has_baseline: bool = False  # a hazard, or an effect for each group, that is conditioned away

    @property
    def implies_constant(self) -> bool:
        """Whether that, or thresholds, stand in for an intercept."""
        has_thresholds = self.outcomes and any(own.columns is None for own in self.mean.linears)
        return self.has_baseline or bool(has_thresholds)

    @property
    def main_terms(self) -> Terms:
        return replace(self.terms, columns=self.terms.columns[: self.main])

    def fitted_data(self, rows: Rows) -> FittedData:
        """Return the variables and factors behind the design, on the fit's rows."""
        return FittedData(self.terms, self.matrix, self.data, rows)
