"""A fit's parameters and their covariance, from which every estimate and Wald test follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg

from smreport.formula.terms import Column
from smreport.numerics.arrays import Array, Index, Mask, Matrix, floats
from smreport.numerics.basis import Basis

# A main equation shares its table rows with other models'; extras, such as alpha, are not tested.
type Role = Literal["main", "other", "extras"]


class Ratio(Enum):
    """What a coefficient becomes when it is exponentiated."""

    ODDS = auto()
    RISK = auto()
    HAZARD = auto()
    RATE = auto()
    MEAN = auto()
    RELATIVE_RISK = auto()


class Meaning(NamedTuple):
    """What a set of estimates measures, and where a table puts it."""

    title: str = ""
    role: Role = "main"
    ratio: Ratio | str | None = None  # a user's adapter names its own
    is_additive: bool = False  # the estimates are differences in the response
    outcome: str | None = None  # the category whose probability they are effects on
    floor: float = -np.inf  # intervals stop here


@dataclass(frozen=True, eq=False)
class Equation:
    """The parameters that a table shows together: one equation's, or a set of extras.

    `places` are their positions in `Parameters.values`. `matrix` gives their columns on the fitted
    rows, free of any absorbed effects.
    """

    columns: Sequence[Column]
    places: Index
    meaning: Meaning = field(default_factory=Meaning)
    matrix: Callable[[], Matrix] | None = None

    @cached_property
    def basis(self) -> Basis | None:
        return None if self.matrix is None else Basis(self.matrix())


class Aliasing(NamedTuple):
    """The directions in which some parameters can move without changing the fit.

    `null_space` has orthonormal columns once each parameter is multiplied by its column's norm,
    so that no judgement depends on the units of a predictor.
    """

    places: Index
    null_space: Array
    norms: Array

    @classmethod
    def of(cls, basis: Basis, places: Index | None = None) -> Sequence[Aliasing]:
        """Return what a design leaves open, which is nothing if it has full rank."""
        if basis.rank == len(basis.norms):
            return ()
        if places is None:
            places = np.arange(len(basis.norms))
        return (cls(places, basis.null_space, basis.norms),)


@dataclass(frozen=True, eq=False)
class Parameters:
    """Every estimated number of a fit, with one covariance, which is NaN where it is unknown.

    `values` start with the library's own vector, as `Predictor.params` has it. Any that are derived
    from those for display, such as thresholds and variances, come after them.
    """

    values: Array
    covariance: Array
    equations: Sequence[Equation]
    df: float | None = None  # of the fit's own t tests; None where it uses z
    aliasing: Sequence[Aliasing] = ()
    diverging: Sequence[int] = ()  # the places of those that separation sends to infinity
    variances: Sequence[int] = ()  # and of those whose intervals are symmetric in the logarithm
    between: Array | None = None  # the part of a pooled covariance that is due to imputation

    @property
    def main(self) -> Equation | None:
        return next((eq for eq in self.equations if eq.meaning.role == "main"), None)

    def place_of(self, column: Column) -> int:
        """Return the position of one of the main equation's coefficients."""
        assert self.main
        return int(self.main.places[list(self.main.columns).index(column)])

    def extended(
        self, columns: Sequence[Column], values: Array, covariance: Array, meaning: Meaning
    ) -> Parameters:
        """Add an equation of parameters that are independent of the others."""
        places = len(self.values) + np.arange(len(values))
        return replace(
            self,
            values=np.append(self.values, values),
            covariance=floats(linalg.block_diag(self.covariance, covariance)),
            equations=[*self.equations, Equation(columns, places, meaning)],
        )

    def transformed(self, equation: Equation, values: Array, jacobian: Array) -> Parameters:
        """Show a function of an equation's parameters in their place, by the delta method."""
        size = len(self.values)
        cross = jacobian @ self.covariance[equation.places]
        covariance = np.block(
            [[self.covariance, cross.T], [cross, cross[:, equation.places] @ jacobian.T]]
        )
        shown = replace(equation, places=size + np.arange(len(values)))
        return replace(
            self,
            values=np.append(self.values, values),
            covariance=covariance,
            equations=[shown if other is equation else other for other in self.equations],
        )


def places_of(marked: Mask | None) -> list[int]:
    """Return the positions that a mask marks."""
    return [] if marked is None else np.flatnonzero(marked).tolist()
