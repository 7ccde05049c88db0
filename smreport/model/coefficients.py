"""The short way for an adapter to give its estimates. The engine reads them as `Parameters`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smreport.formula.column_names import column_named
from smreport.formula.terms import Column
from smreport.model.parameters import Equation, Meaning, Parameters, Ratio, Role
from smreport.numerics.arrays import Array, floats


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One equation's coefficients, or one set of extra parameters.

    `df` is that of the t distribution, or None for z. `ratio` says what exp(estimate) is, where it
    means something, and `is_additive` that the estimates are differences in the response. Tests of
    several coefficients at once need their `covariance`.
    """

    terms: Sequence[Column | str]
    estimate: Array
    std_error: Array
    df: float | None = None
    title: str = ""
    role: Role = "main"
    ratio: Ratio | str | None = None
    is_additive: bool = False
    covariance: Array | None = None


def parameters_of(blocks: Sequence[Coefficients]) -> Parameters:
    """Join the blocks into one vector. Any covariance that they do not give is unknown."""
    values = floats([value for block in blocks for value in floats(block.estimate)])
    covariance = np.full((len(values), len(values)), np.nan)
    equations = []
    start = 0
    for block in blocks:
        places = start + np.arange(len(block.terms))
        start += len(places)
        if block.covariance is not None:
            covariance[np.ix_(places, places)] = block.covariance
        covariance[places, places] = floats(block.std_error) ** 2
        columns = [
            term if isinstance(term, Column) else column_named(str(term)) for term in block.terms
        ]
        meaning = Meaning(block.title, block.role, block.ratio, block.is_additive)
        equations.append(Equation(columns, places, meaning))
    return Parameters(values, covariance, equations, df=blocks[0].df if blocks else None)
