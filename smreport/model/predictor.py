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

STEP = 1e-5  # of a central difference in a linear predictor


class Linear(NamedTuple):
    """Where one linear predictor is among the parameters and the design's columns.

    With no `columns` it is a lone parameter, such as a threshold, which is the same in every row.
    """

    params: slice
    columns: slice | None
    takes_offset: bool = False


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean, or a column of probabilities for each outcome, as a function of linear predictors.

    `combine` is that function. Where there is just one linear predictor, `link` gives its exact
    derivative. Both must pickle, so that folds can be scored in other processes.
    """

    linears: Sequence[Linear]
    combine: Callable[..., Array]
    link: Link | None = None

    @classmethod
    def through(cls, link: Link, columns: int) -> Mean:
        """Return a generalised linear model's mean, for a design with so many columns."""
        return cls([Linear(slice(columns), slice(columns), takes_offset=True)], link.inverse, link)

    def predictors(self, params: Array, matrix: Matrix, offset: Array | None) -> list[Array]:
        """Evaluate each linear predictor on the rows of a design."""
        values = []
        for linear in self.linears:
            coefficients = params[linear.params]
            if linear.columns is None:
                values.append(np.full(len(matrix), coefficients.item()))
            else:
                shift = offset if linear.takes_offset else None
                values.append(product(matrix[:, linear.columns], coefficients, shift))
        return values

    def __call__(self, params: Array, matrix: Matrix, offset: Array | None) -> Array:
        return self.combine(*self.predictors(params, matrix, offset))

    def at(self, observed: Array, params: Array, matrix: Matrix, offset: Array | None) -> Array:
        """Evaluate a log density, whose `combine` takes the response first."""
        return self.combine(observed, *self.predictors(params, matrix, offset))

    def slopes(self, predictors: Sequence[Array]) -> Array:
        """Return the mean's derivative in each linear predictor, along a new first axis."""
        if self.link:
            mean = self.link.inverse(predictors[0])
            return 1 / self.link.slope(mean)[None]
        places = range(len(predictors))
        return np.array([derivative(self._combined, predictors, place) for place in places])

    def _combined(self, predictors: Sequence[Array]) -> Array:
        return self.combine(*predictors)


def derivative(
    function: Callable[[Sequence[Array]], Array], at: Sequence[Array], place: int, step: Any = STEP
) -> Array:
    """Differentiate in the argument at `place` by central differences, for every row at once."""
    above = [*at[:place], at[place] + step, *at[place + 1 :]]
    below = [*at[:place], at[place] - step, *at[place + 1 :]]
    return floats((function(above) - function(below)) / (2 * np.expand_dims(step, -1)))


class Response(NamedTuple):
    """How to read the response from new data."""

    variables: Sequence[str]
    read: Callable[[Data, Index], Array]  # as the fit coded it, with NaN where it is missing
    above: float = -np.inf  # a truncated model predicts only these values


# From the response, the predictions, the precision weights and the frequency weights.
type Sampler = Callable[[Array, Array, Array | None, Array | None], Predictions]


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that it takes to predict other rows, or the fitted rows with a variable changed."""

    mean: Mean
    params: Array
    terms: Terms
    main: int  # how many of the first columns are the main equation's
    matrix: Matrix  # on the fitted rows, as is the offset
    offset: Array | None
    shifts: Sequence[str]  # those of "offset" and "exposure" that the fit had
    data: Data  # the variables, on every row that the user passed
    response: Callable[[], Response]
    sampler: Sampler
    density: Mean | None = None  # its `combine` gives the log density of a response passed first
    outcomes: Sequence[str] = ()  # the categories of the response
    notes: Sequence[Note] = ()  # on its predictions for other rows
    has_baseline: bool = False  # a hazard, or an effect for each group, that is conditioned away

    @property
    def implies_constant(self) -> bool:
        """Whether a baseline or thresholds stand in for an intercept."""
        has_lone_parameters = any(linear.columns is None for linear in self.mean.linears)
        has_thresholds = bool(self.outcomes) and has_lone_parameters
        return self.has_baseline or has_thresholds

    @property
    def main_terms(self) -> Terms:
        return replace(self.terms, columns=self.terms.columns[: self.main])

    def fitted_data(self, rows: Rows) -> FittedData:
        """Return the variables and factors behind the design, on the fit's rows."""
        return FittedData(self.terms, self.matrix, self.data, rows)
