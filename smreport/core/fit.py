"""The record that an adapter makes of a fitted model. Costly parts are functions, called once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from smreport.core.arrays import Array, Index, Matrix
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.glm import Glm
from smreport.core.lazy import lazy
from smreport.core.predictions import Predictions
from smreport.core.rows import Rows
from smreport.core.terms import Term


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A maximised log-likelihood, and that of the intercept-only model.

    `scale` says whether a residual variance was estimated, and whether `Fit.k` counts it. Two
    likelihoods are ranked only if their `conditions` are equal; `apart` explains it if not.
    """

    kind: Literal["density", "mass", "quasi", "restricted"]
    value: Callable[[], float]
    null: Callable[[], float] | None = None
    null_k: float = 1
    scale: Literal["none", "uncounted", "counted"] = "none"
    conditions: Hashable = None
    apart: str = ""

    @lazy
    def model_value(self) -> float:
        return float(self.value())

    @lazy
    def null_value(self) -> float:
        return np.nan if self.null is None else float(self.null())


@dataclass(frozen=True, eq=False)
class Design:
    """The regressors of the main equation.

    Models can be nested only if their `family` is equal, or one's is the other's `boundary`:
    the family that it becomes when its extra parameter is zero.
    """

    matrix: Callable[[], Matrix]
    rank: int
    terms: Callable[[], Sequence[Term]]
    family: Hashable
    has_constant: Callable[[], bool]
    offset: Array | None = None
    estimates: Callable[[], tuple[Array, Array]] | None = None  # with their covariance
    boundary: Hashable = None
    link: str = "identity"


@dataclass(frozen=True)
class Errors:
    """How the standard errors were estimated."""

    label: str = "Classical"
    robust_to: tuple[Literal["heteroscedasticity", "autocorrelation"], ...] = ()
    df: float | None = None  # for joint tests, where it is not the residual degrees of freedom


@dataclass(frozen=True, eq=False)
class NewData:
    """Held-out rows, and the per-row values that go with them: arrays or column names."""

    data: Any
    offset: Any = None
    exposure: Any = None
    weights: Any = None
    freq_weights: Any = None


class Refitter(Protocol):
    """Refits without the user's result, so that it can be sent to another process."""

    def predict(self, held: Index, test: Index) -> Array | None:
        """For `test`, from all rows but `held`: NaN where not estimable, or None if it failed."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything that smreport knows about one fitted model.

    `statistics` holds further primitives by name, such as "deviance"; a metric that needs one
    applies to exactly the models that supply it. `remarks` are notes that go with a metric key.
    `limits` says why diagnostics or refits do not apply, where they don't.
    """

    estimator: str
    response: str
    predictions: Predictions
    k: float
    coefficients: Callable[[], Sequence[Coefficients]]
    likelihood: Likelihood | None = None
    df_resid: float = np.nan
    errors: Errors = field(default_factory=Errors)
    rows: Rows | None = None
    formula: str | None = None
    event: str | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    converged: bool = True
    separated: Sequence[str] = ()
    aliased: Sequence[str] = ()
    notes: Sequence[str] = ()
    remarks: Mapping[str, str] = field(default_factory=dict)
    limits: str = "its adapter does not provide for it"
    design: Design | None = None
    glm: Glm | None = None
    clusters: Any = None
    refit: "Callable[[Index], Fit] | None" = None
    refitter: Callable[[], Refitter] | None = None
    score: Callable[[NewData], tuple[Predictions, Rows]] | None = None
    out_of_sample: str = ""  # a note for held-out and cross-validated metrics
    margins: Callable[[], Coefficients] | None = None

    @lazy
    def used(self) -> Rows:
        return self.rows or Rows(len(self.predictions.observed))

    @lazy
    def blocks(self) -> Sequence[Coefficients]:
        return self.coefficients()

    @lazy
    def basis(self) -> Basis:
        """Of the design under the working weights."""
        assert self.design and self.glm
        return Basis(self.design.matrix(), self.glm.working[0])

    @lazy
    def is_exact(self) -> bool:
        """Whether a continuous response is fitted without error, so that it has no variance."""
        p = self.predictions
        return p.outcome == "continuous" and bool(p.sse <= p.rounding_floor or self.df_resid <= 0)

    def statistic(self, name: str) -> float:
        return float(self.statistics[name]())
