"""Builds the Fit of a model with several equations, using statsmodels' own likelihood."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np

from smreport.adapters.builders.equation_residuals import FittedPredictors
from smreport.adapters.builders.second_design import with_second_terms
from smreport.adapters.refit.ascent import LikelihoodRefitter, at_maximum, diverging_slopes
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.covariance import covariance_options
from smreport.adapters.statsmodels.source import Reader, Source, data_changed
from smreport.formula.column_names import column_named
from smreport.likelihoods.means import Counts
from smreport.model.capabilities import CountErrors, Design, Likelihood
from smreport.model.fit import Fit, Flaws
from smreport.model.link import Link
from smreport.model.parameters import Aliasing, Equation, Meaning, Parameters, places_of
from smreport.model.predictions import Outcome, Predictions
from smreport.model.predictor import Linear, Mean, Predictor, Response
from smreport.numerics.arrays import Array, Matrix, is_whole
from smreport.numerics.basis import Basis
from smreport.residuals.likelihood import LikelihoodResiduals

MAIN_DESIGN = "exog"


@dataclass(frozen=True)
class Segment:
    """A run of statsmodels' parameter vector: one equation's coefficients, or some extras.

    `design` names the constructor's argument that has their columns. It is None for parameters
    that have no columns, such as α or thresholds. Only the main design needs no `names`.
    """

    meaning: Meaning
    design: str | None = MAIN_DESIGN
    names: Sequence[str] = ()
    in_mean: bool = True


@dataclass(frozen=True, kw_only=True)
class LikelihoodModel:
    """What an adapter says about a model whose likelihood has several linear predictors.

    `mean` takes the linear predictors of the segments that are in the mean. `density` and `cdf`
    take the response, and then every segment's linear predictors.
    """

    estimator: str
    outcome: Outcome
    segments: Sequence[Segment]
    read: Reader
    mean: Callable[..., Array]
    null_k: int
    link: Link | None = None  # where the mean has just one linear predictor
    density: Callable[..., Array] | None = None  # its logarithm; None for categories
    refit_density: Callable[..., Array] | None = None  # where statsmodels' own score is slow
    cdf: Callable[..., Array] | None = None  # of a continuous response
    counts: tuple[Counts, int] | None = None  # the law of the counts above that limit
    categories: Sequence[str] = ()
    uses: Sequence[str] = ()  # the per-row arguments that it honours
    options: Mapping[str, Any] = field(default_factory=dict)  # for its constructor, in a refit
    response: Callable[[], Response] | None = None
    boundary: str | None = None  # the estimator that it becomes when α is zero
    log_likelihood: float | None = None  # by default, the model's own
    null: Callable[[], float] | None = None  # by default, a refit with intercepts only


def read_equations(source: Source, model: LikelihoodModel) -> Fit:
    """Return the Fit of a result that `model` describes."""
    return _Builder(source, model).fit()


def _checked_log_likelihood(source: Source) -> float:
    """Return the log-likelihood, which must still be the one that the optimiser reached."""
    with quietly():
        log_likelihood = float(source.model.loglike(source.params))
    reached = -source.raw.mle_retvals.get("fopt", np.nan) * len(source.y)
    if np.isfinite(reached) and not math.isclose(log_likelihood, reached, rel_tol=1e-6):
        raise data_changed()
    return log_likelihood


def _placed(segments: Sequence[Segment], main_size: int) -> list[tuple[Segment, slice]]:
    """Pair each segment with its span of the parameter vector."""
    placed = []
    start = 0
    for segment in segments:
        size = main_size if segment.design == MAIN_DESIGN else len(segment.names)
        placed.append((segment, slice(start, start + size)))
        start += size
    return placed


class _Builder:
    """Makes each part of the Fit. The costly ones wait until a verb asks for them."""

    def __init__(self, source: Source, model: LikelihoodModel) -> None:
        self.source = source
        self.model = model
        self.placed = _placed(model.segments, source.size)
        self.offset = source.offset(model.uses)
        self.basis = Basis(source.matrix)
        self.is_discrete = model.outcome != "continuous"

        places = np.arange(len(source.params))
        self.main_places = np.array(  # a row for each equation on the main design
            [places[span] for segment, span in self.placed if segment.design == MAIN_DESIGN]
        )

        self.second: Segment | None = None  # the equation with a design of its own, if any
        self.second_design: dict[str, Array] = {}  # by the name of its argument
        for segment in model.segments:
            if segment.design and segment.design != MAIN_DESIGN:
                self.second = segment
                self.second_design = source.per_row(segment.design)

        self.second_in_mean = self.second is not None and self.second.in_mean
        self.mean_matrix = self._all_columns if self.second_in_mean else source.matrix
        in_mean = [(segment, span) for segment, span in self.placed if segment.in_mean]
        self.mean = Mean(self._linears(in_mean), model.mean, model.link)
        predicted = self.mean(source.params, self.mean_matrix, self.offset)
        self.predictions = self._sample(source.y, predicted)

        if model.log_likelihood is None:
            self.log_likelihood = _checked_log_likelihood(source)
        else:
            self.log_likelihood = model.log_likelihood
        can_separate = np.isin(places, self.main_places) & self.is_discrete
        self.diverging = diverging_slopes(
            source, can_separate, self.log_likelihood, source.covariance()
        )

    def fit(self) -> Fit:
        source = self.source
        aliased_count = len(self.main_places) * (source.size - self.basis.rank)
        k = len(source.params) - aliased_count
        separated = source.named(self.diverging[self.main_places].any(axis=0))
        return source.fit(
            uses=self.model.uses,
            estimator=self.model.estimator,
            coefficients=self._parameters,
            k=k,
            df_resid=float(len(source.y) - k),
            flaws=Flaws(at_maximum(source.raw), separated, source.named(self.basis.aliased)),
            predictions=self.predictions,
            likelihood=self._likelihood(),
            design=self._design(),
            predictor=self._predictor,
            refitter=self._refitter,
            residuals=cache(self._residuals),
            extras=self._count_errors(),
        )

    @cached_property
    def _all_columns(self) -> Matrix:
        """The main design, followed by any second one."""
        if self.second is None:
            return self.source.matrix
        return np.hstack([self.source.matrix, *self.second_design.values()])

    def _linears(
        self, placed: Sequence[tuple[Segment, slice]], *, second_is_constant: bool = False
    ) -> list[Linear]:
        """Say where these segments' linear predictors are in the parameters and the columns."""
        size = self.source.size
        linears = []
        for segment, span in placed:
            takes_offset = segment.meaning.role == "main"
            if segment.design == MAIN_DESIGN:
                linears.append(Linear(span, slice(size), takes_offset))
            elif segment.design and not second_is_constant:
                linears.append(Linear(span, slice(size, None), takes_offset))
            else:
                for place in range(span.start, span.stop):
                    linears.append(Linear(slice(place, place + 1), None))
        return linears

    def _sample(self, y: Array, predicted: Array, *_weights: object) -> Predictions:
        return Predictions(y, y, self.model.outcome).predicting(predicted)

    def _parameters(self) -> Parameters:
        source = self.source
        equations = []
        for segment, span in self.placed:
            places = np.arange(span.start, span.stop)
            if segment.design == MAIN_DESIGN:
                columns = source.terms.columns
                equations.append(Equation(columns, places, segment.meaning, lambda: source.matrix))
            else:
                columns = [column_named(name) for name in segment.names]
                equations.append(Equation(columns, places, segment.meaning))
        aliasing: list[Aliasing] = []
        for places in self.main_places:
            aliasing += Aliasing.of(self.basis, places)
        return Parameters(
            source.params,
            source.covariance(),
            equations,
            source.inference_df(source.raw.df_resid),
            aliasing,
            places_of(self.diverging),
        )

    def _likelihood(self) -> Likelihood:
        kind: Literal["density", "mass", "quasi"] = "density"
        if self.is_discrete:
            kind = "mass" if is_whole(self.source.y) else "quasi"
        return Likelihood(
            kind,
            lambda: self.log_likelihood,
            null=self.model.null or self._null_by_refit,
            null_k=self.model.null_k,
            scale="none" if self.is_discrete else "counted",
        )

    def _null_by_refit(self) -> float:
        return self._refitter().null_likelihood()

    def _design(self) -> Design:
        design = self.source.design(
            self.basis,
            self.model.estimator,
            places=self.main_places,
            offset=self.offset,
            boundary=self.model.boundary,
        )
        if self.second is None:
            return design
        return replace(design, rest=lambda: np.hstack([*self.second_design.values()]))

    def _density(self) -> Mean | None:
        """Return the log density of new rows, if the mean's columns are enough to find it."""
        if self.model.density is None:
            return None
        if self.second is None or self.second_in_mean:
            return Mean(self._linears(self.placed), self.model.density)
        if list(self.second.names) == ["const"]:
            return Mean(self._linears(self.placed, second_is_constant=True), self.model.density)
        return None

    def _predictor(self) -> Predictor:
        predictor = self.source.predictor(
            self.mean,
            self.model.uses,
            matrix=self.mean_matrix,
            response=self.model.response or self.source.read_response,
            sampler=self._sample,
            density=self._density(),
            outcomes=self.model.categories,
        )
        if self.second and self.second_in_mean:
            return with_second_terms(predictor, self.second.names, self.source.rows)
        return predictor

    def _refitter(self) -> LikelihoodRefitter:
        source = self.source
        return LikelihoodRefitter.of(
            source,
            self.model.read,
            source.per_row(*self.model.uses) | self.second_design,
            options=self.model.options,
            fit_options=covariance_options(source.raw),
            start=[(segment.design, source.params[span]) for segment, span in self.placed],
            positive=any(segment.meaning.floor == 0 for segment in self.model.segments),
            categories=len(self.model.categories),
            log_density=self.model.refit_density,
        )

    @cached_property
    def _fitted_predictors(self) -> FittedPredictors:
        """Every linear predictor on the fitted rows, whether or not it is in the mean."""
        source = self.source
        every = replace(self.mean, linears=self._linears(self.placed))
        values = every.predictors(source.params, self._all_columns, self.offset)
        by_argument = {MAIN_DESIGN: source.matrix, **self.second_design}
        ones = np.ones((len(source.y), 1))
        designs = []
        for segment in self.model.segments:
            if segment.design:
                designs.append(by_argument[segment.design])
            else:
                designs += [ones] * len(segment.names)
        return FittedPredictors(self.predictions, source.matrix, designs, values)

    def _residuals(self) -> LikelihoodResiduals:
        model = self.model
        fitted = self._fitted_predictors
        if model.density is None:
            return fitted.categorical_residuals(self.mean)
        if model.counts:
            return fitted.density_residuals(model.density, fitted.count_law(*model.counts).cdf)
        assert model.cdf
        return fitted.density_residuals(model.density, partial(fitted.on_rows, model.cdf))

    def _count_errors(self) -> list[CountErrors]:
        if self.model.counts is None or not is_whole(self.source.y):
            return []
        counts, limit = self.model.counts

        @cache
        def pearson() -> Array:
            return self._fitted_predictors.count_law(counts, limit).pearson(self.source.y)

        return [CountErrors(pearson, self.basis.rank, has_dispersion=bool(counts.power))]
