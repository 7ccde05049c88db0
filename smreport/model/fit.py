"""The record that an adapter makes of a fitted model: a small core, and its capabilities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from smreport.formula.column_names import is_call
from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Terms
from smreport.model.capabilities import Absent, Design, Likelihood, require
from smreport.model.coefficients import Coefficients, parameters_of
from smreport.model.dependence import Dependence
from smreport.model.folds import Folds
from smreport.model.notes import Note
from smreport.model.parameters import Parameters
from smreport.model.predictions import Outcome, Predictions
from smreport.model.predictor import Predictor
from smreport.model.residuals import Residuals
from smreport.model.scores import Scores
from smreport.model.standard_errors import Errors
from smreport.numerics.arrays import Array, Index, is_binary


class Strata(NamedTuple):
    """The groups of a Cox model that each have their own baseline hazard."""

    variable: str | None  # None if the fit does not show which it is
    size: int  # how many groups


type WeightsKind = Literal["precision", "frequency"]

# When to use a corrected test: where the fit's own is unsound, never, or wherever there is one.
type InferenceChoice = Literal["auto", "fit", "corrected"]


class Specification(NamedTuple):
    """What the user asked the library to fit."""

    formula: str | None = None
    event: str | None = None  # the level that counts as one, of a response that is not numeric
    details: tuple[tuple[str, str], ...] = ()  # rows for the table of what was fitted
    durations: Array | None = None  # of a survival model, whose cases are its events
    strata: Strata | None = None
    weight_names: tuple[str, ...] = ()  # of the weights' variables, if the library records them
    weights_kind: WeightsKind | None = None  # for a fit that no longer has their values
    is_rate: bool = False  # it predicts a count for each row's exposure, even if none exceeds 1


class Flaws(NamedTuple):
    """What went wrong in fitting, with the names of the columns concerned."""

    converged: bool = True
    separated: Sequence[str] = ()
    aliased: Sequence[str] = ()


class Refitter(Protocol):
    """Fits the same model again. It pickles, and refuses unless it can reproduce `fit` itself."""

    def folds(self, fit: Fit) -> Folds:
        """Return a way to predict rows that are left out."""

    def refit(
        self,
        fit: Fit,
        rows: Rows | None = None,
        design: tuple[Terms, Array] | None = None,
        response: Array | None = None,
        *,
        is_trusted: bool = False,
    ) -> Fit:
        """Refit on some of the rows, or with other columns or another response for all of them.

        `is_trusted` skips the reproduction check, for a refitter that has already passed it.
        """

    def on_rows(self, rows: Index, frequency: Array | None = None) -> Refitter:
        """Return a refitter of those rows. `frequency` has new frequency weights for all rows."""

    def on_columns(self, columns: Sequence[Column], weights: Array) -> Fit:
        """Refit on these columns, which are the design's multiplied by `weights`.

        It skips the reproduction check, so that it can run in another process.
        """


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Everything that smreport knows about one fitted model.

    Only `estimator`, `response` and `coefficients`, a function that gives a list of
    `Coefficients`, are required. `k` counts the parameters. Each capability that is given makes
    more metrics and verbs work. A fit with no `predictions` may give its `observed` response, or
    just `n`. `extras` are records that only some metrics ask for, by type, and `statistics` are
    numbers by name for a `Metric` of your own.
    """

    estimator: str
    response: str
    coefficients: Callable[[], Parameters | Sequence[Coefficients]]
    n: int = 0
    observed: Array | None = None
    k: float = np.nan
    df_resid: float = np.nan
    errors: Errors = field(default_factory=Errors)
    rows: Rows | None = None
    specification: Specification = field(default_factory=Specification)
    flaws: Flaws = field(default_factory=Flaws)
    notes: Sequence[Note | str] = ()
    inference: InferenceChoice = "auto"
    result: Any = None  # the library's own, where smreport has refitted the model
    analyses: Sequence[Fit] = ()  # of a pooled fit: that of each imputed data set

    predictions: Predictions | Absent = field(default_factory=Absent)
    likelihood: Likelihood | Absent = field(default_factory=Absent)
    design: Design | Absent = field(default_factory=Absent)
    dependence: Dependence = field(default_factory=Dependence)
    predictor: Callable[[], Predictor] | Absent = field(default_factory=Absent)
    refitter: Callable[[], Refitter] | Absent = field(default_factory=Absent)
    residuals: Callable[[], Residuals] | Absent = field(default_factory=Absent)
    scores: Callable[[], Scores] | Absent = field(default_factory=Absent)  # where no GLM has them
    extras: Sequence[object] = ()
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)

    @cached_property
    def required_predictions(self) -> Predictions:
        """The predictions, for work that cannot go on without them."""
        return require(self.predictions, "Judging predictions")

    @cached_property
    def observations(self) -> Predictions:
        """The response and its weights, whether or not it is predicted; NaN if it is not given."""
        if self.predictions:
            return self.predictions
        size = len(self.rows.positions) if self.rows else self.n
        y = np.broadcast_to(np.nan, size) if self.observed is None else self.observed
        return Predictions(y, y, "binary" if len(y) and is_binary(y) else "continuous")

    @property
    def has_response(self) -> bool:
        return bool(self.predictions) or self.observed is not None

    @cached_property
    def outcome(self) -> Outcome | None:
        return self.predictions.outcome if self.predictions else None

    @property
    def predicts_risks(self) -> bool:
        """Whether the response is binary, and its predictions can be read as probabilities."""
        if not self.predictions or self.specification.is_rate:
            return False
        return self.predictions.is_binary

    @property
    def response_is_code(self) -> bool:
        return bool(self.specification.formula) and is_call(self.response)

    @cached_property
    def used(self) -> Rows:
        return self.rows or Rows(len(self.observations.observed))

    @cached_property
    def parameters(self) -> Parameters:
        given = self.coefficients()
        return given if isinstance(given, Parameters) else parameters_of(given)

    @property
    def representative(self) -> Fit:
        """The fit whose data show the terms and their levels: if this is pooled, its first."""
        return self.analyses[0] if self.analyses else self

    @cached_property
    def terms(self) -> Terms:
        """The terms of the main equation."""
        if self.analyses:
            return self.representative.terms
        if self.predictor:
            return self.predictor().main_terms
        main = self.parameters.main
        return Terms(main.columns if main else [])

    @cached_property
    def is_exact(self) -> bool:
        """Whether a continuous response is fitted without error, so that it has no variance."""
        return bool(self.predictions) and self.required_predictions.is_exact(self.df_resid)

    @cached_property
    def _computed(self) -> dict[object, Any]:
        return {}

    def once[T](self, compute: Callable[[Fit], T]) -> T:
        """Return `compute(self)`, which is worked out only the first time."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        value: T = self._computed[compute]
        return value

    def find[T](self, kind: type[T]) -> T | None:
        """Return the extra record of this type, if the fit has one."""
        for extra in self.extras:
            if isinstance(extra, kind):
                return extra
        return None

    def with_extra(self, extra: object) -> Fit:
        """Add an extra record, in place of any other of its type."""
        others = (other for other in self.extras if type(other) is not type(extra))
        return replace(self, extras=(extra, *others))

    def lacking_the_rest(self, absent: Absent) -> Fit:
        """Give one reason for every capability that the fit does not have."""
        names = [entry.name for entry in fields(self)]
        lacking: dict[str, Any] = {
            name: absent for name in names if isinstance(getattr(self, name), Absent)
        }
        return replace(self, **lacking)

    def noting(self, *notes: Note) -> Fit:
        return replace(self, notes=(*self.notes, *notes))

    def statistic(self, name: str) -> float:
        return float(self.statistics[name]())
