"""The things that a fit may offer, beyond its coefficients. Costly parts are functions."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.formula.terms import Terms
from smreport.model.absorption import Absorption
from smreport.numerics.arrays import Array, Index, Matrix, floats


@dataclass(frozen=True)
class Absent:
    """Stands in for a capability that a fit lacks. `reason` follows the word "because"."""

    reason: str = "its adapter does not provide for it"

    def __bool__(self) -> Literal[False]:
        return False

    def refusal(self, request: str) -> str:
        return f"{request} does not apply to this model, because {self.reason}."


def require[T](capability: T | Absent, request: str) -> T:
    """Return a capability, or refuse the request with the reason that the fit lacks it."""
    if isinstance(capability, Absent):
        raise UnsupportedModelError(capability.refusal(request))
    return capability


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A maximised log-likelihood, and that of the intercept-only model.

    `scale` says whether a residual variance was estimated, and if so whether `Fit.k` counts it.
    Two likelihoods are ranked only if their `conditions` are equal, and what `by_row` gives for the
    same rows; `unlike` says why not. `n` is the sample size in its criteria, where that is not the
    number of observations. `hidden_k` parameters were given as constants, but may well have been
    estimated. A working likelihood is not meant to be true.
    """

    kind: Literal["density", "mass", "quasi", "restricted", "working", "partial"]
    value: Callable[[], float]
    null: Callable[[], float] | None = None
    null_k: float = 1
    scale: Literal["none", "fixed", "uncounted", "counted"] = "none"
    conditions: Hashable = None
    n: float | None = None
    hidden_k: int = 0
    by_row: Callable[[Index | slice], Array] | None = None
    unlike: str = "it assumes another error covariance"

    @cached_property
    def model_value(self) -> float:
        return float(self.value())

    @cached_property
    def null_value(self) -> float:
        return np.nan if self.null is None else float(self.null())

    @property
    def estimates_scale(self) -> bool:
        return self.scale in ("uncounted", "counted")


@dataclass(frozen=True, eq=False)
class Design:
    """The regressors of the main equation.

    Models can be nested only if their `family` is equal, or one's is the other's `boundary`: the
    family that it becomes when its extra parameters are zero. The rest of them, such as a second
    equation or the random effects, must be nested too: `rest` has columns that span it. That part
    has so many `variances`, which cannot be negative.

    `places` has a row for each equation that uses these columns, with the positions of its
    coefficients among the fit's parameters. Where constraints or an implied constant make the
    columns differ from the user's, `from_parameters` turns those coefficients into theirs.
    """

    matrix: Callable[[], Matrix]
    rank: int
    terms: Callable[[], Terms]
    family: Hashable
    has_constant: Callable[[], bool]
    places: Index
    from_parameters: Array | None = None
    offset: Array | None = None
    boundary: Hashable = None
    rest: Callable[[], Array] | None = None
    variances: int = 0
    is_constrained: bool = False
    absorption: Absorption | None = None  # its effects are in neither the `matrix` nor the `rank`

    @cached_property
    def within(self) -> Matrix:
        """The columns, free of any absorbed effects."""
        return self.absorption.sweep(self.matrix()) if self.absorption else self.matrix()

    @property
    def whole_rank(self) -> int:
        return self.rank + (self.absorption.rank if self.absorption else 0)

    def with_constant(self) -> Design:
        """Add the constant that thresholds or a baseline hazard stand in for."""
        size = self.places.shape[1]
        return replace(
            self,
            matrix=lambda: np.insert(floats(self.matrix()), size, 1, axis=1),
            rank=self.rank + 1,
            has_constant=lambda: True,
            from_parameters=np.eye(size + 1, size),
        )


class Deviance(NamedTuple):
    """A GLM's deviances and Pearson's χ². `dispersion` is given where it is not estimated."""

    value: Callable[[], float]
    null: Callable[[], float]
    pearson: Callable[[], float]
    is_gaussian: bool = False
    dispersion: float | None = None


class CountErrors(NamedTuple):
    """Pearson's residuals of a count model that is no GLM, on which it `spent` some parameters."""

    pearson: Callable[[], Array]
    spent: float
    has_dispersion: bool


class Variances(NamedTuple):
    """What each part of a mixed model adds to the variance of a row, on average."""

    fixed: float
    random: float
    error: float


class WorkingModel(NamedTuple):
    """The pieces of a GEE's quasi-likelihood under independence."""

    deviance: float
    trace: float  # of the information times the robust covariance
    dispersion: float


class Series(NamedTuple):
    """A model of a time series, with so many `fitted` lags. `season` is 0 if it has none."""

    fitted: int
    season: int


class Imputed(NamedTuple):
    """Estimates that were pooled over so many imputed data `sets`."""

    sets: int
    missing_information: float  # the largest fraction
    df_complete: float  # the residual df of a fit to one set


class Absorbed(NamedTuple):
    """The columns of the design that the user calls fixed effects."""

    names: frozenset[str]


@dataclass(frozen=True)
class Searched:
    """Marks a fit whose terms were chosen from the same data, unknown to its own tests."""
