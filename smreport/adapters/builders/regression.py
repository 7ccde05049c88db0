"""Builds the Fit of any model that is a GLM at heart, from least squares to negative binomial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from smreport.adapters.builders.audit import audit, unscaled_covariance
from smreport.adapters.builders.constraints import Constraints
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.covariance import dependence_of
from smreport.adapters.statsmodels.distributions import (
    deviance,
    likelihood,
    models_risks,
    ratio_name,
    sample_of,
)
from smreport.adapters.statsmodels.source import Source
from smreport.errors import DataError, UnsoundFitError, counted, listed
from smreport.formula.rows import Dropped
from smreport.formula.terms import Column
from smreport.likelihoods.families import Family
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.glm_folds import GlmFolds, LeastSquaresFolds
from smreport.model.capabilities import Design, require
from smreport.model.fit import Fit, Flaws
from smreport.model.folds import Folds
from smreport.model.link import Link
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters, places_of
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean, Predictor
from smreport.numerics.arrays import Array, Index, pick, product, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals


class Regression(NamedTuple):
    """What an adapter must say about its model. `scale` is how the dispersion was found."""

    estimator: str
    family: Family
    link: Link
    uses: Sequence[str] = ()
    scale: Literal["X2", "dev"] | float = 1.0
    precision: Array | None = None
    frequency: Array | None = None
    trials: Array | None = None
    details: Mapping[str, str] = MappingProxyType({})
    notes: Sequence[Note] = ()

    @property
    def fixed_scale(self) -> float | None:
        return None if isinstance(self.scale, str) else self.scale

    def sample(
        self, y: Array, mean: Array, precision: Array | None, frequency: Array | None
    ) -> Predictions:
        """Of new rows."""
        trials = y.sum(axis=1) if y.ndim > 1 else None
        observed = y if trials is None else y[:, 0] / trials
        if self.family.outcome == "binary" and not ((observed >= 0) & (observed <= 1)).all():
            raise DataError("The response in data is outside 0 to 1. Code it as it was in the fit.")
        return sample_of(self.family, observed, mean, precision, frequency, trials)

    def predictor(self, source: Source, **fields: Any) -> Predictor:
        mean = Mean.through(self.link, source.size)
        return source.predictor(mean, self.uses, sampler=self.sample, **fields)


@dataclass(frozen=True, eq=False)
class GlmRefitter(ModelRefitter):
    def with_designs(self, **designs: Array) -> Self:
        """With statsmodels' own start: from a nearly separated fit's, Newton's steps diverge."""
        return replace(self, arrays={**self.arrays, **designs}, start=())

    def folds(self, fit: Fit) -> Folds:
        """The audit has shown that the estimates solve the equations that these folds solve."""
        glm, design = fit.find(Glm), require(fit.design, "Cross-validation")
        assert glm
        kind = LeastSquaresFolds if glm.is_least_squares else GlmFolds
        return kind(glm, Basis(design.matrix(), glm.predictions.weights))


def evaluate_at(source: Source, model: Regression) -> Glm:
    offset = source.offset(model.uses)
    linear = product(source.matrix, source.params[: source.size], offset)
    weights = model.precision, model.frequency, model.trials
    sample = sample_of(model.family, source.y, model.link.inverse(linear), *weights)
    complement = model.link.complement
    if complement and sample.outcome == "binary" and sample.predicted.max() > 1 - 1e-8:
        both = np.column_stack([complement(linear), sample.predicted])
        sample = replace(sample, probabilities=both)
    return Glm(model.family, model.link, sample, linear, offset)


def _without_zero_weights(glm: Glm) -> tuple[Glm, Index | None]:
    weights = glm.predictions.weights
    if weights is None or weights.all():
        return glm, None
    kept = np.flatnonzero(weights)
    sample, offset = glm.predictions.take(kept), pick(glm.offset, kept)
    return Glm(glm.family, glm.link, sample, glm.linear[kept], offset), kept


def _check_frequencies(sample: Predictions, rank: int) -> None:
    if sample.frequency is not None and sample.count <= rank + 1 < len(sample.observed):
        raise UnsoundFitError(
            f"freq_weights add up to {sample.count:g}, so statsmodels took the "
            f"{len(sample.observed):,} rows for that many observations. Frequency weights count "
            "copies of a row; pass other weights as var_weights."
        )


def _check_means(glm: Glm) -> None:
    """Refuse a fit whose link took the mean of a positive response below zero."""
    if not glm.link.is_power or not glm.family.has_positive_mean:
        return
    sample = glm.predictions
    is_negative = weighted(sample.predicted, sample.weights) < -1e-8 * abs(sample.level)
    if is_negative.any():
        raise UnsoundFitError(
            f"With the {glm.link.name} link, this fit has a negative mean in "
            f"{counted(is_negative.sum(), 'row')}. No {glm.family.name} distribution has one, so "
            "the estimates maximise no likelihood. Give the family link=sm.families.links.Log(), "
            "which keeps every mean positive."
        )


def read_regression(source: Source, model: Regression, build: Callable[[], ModelRefitter]) -> Fit:
    whole, size = evaluate_at(source, model), source.size
    _check_frequencies(whole.predictions, size)
    _check_means(whole)
    constraints = Constraints.of(source)
    if constraints:
        checked = constraints.audit(source, whole)
    else:
        checked = audit(source, whole, source.matrix, unscaled_covariance(source))
    glm, kept = _without_zero_weights(whole)
    sample, df_resid = glm.predictions, float(glm.predictions.count - checked.rank)
    rows = source.rows if kept is None else source.rows.keep(kept, Dropped.WEIGHTLESS)
    matrix = cache(lambda: source.matrix if kept is None else source.matrix[kept])
    deviances = deviance(glm, model.fixed_scale)

    def refitter() -> ModelRefitter:
        return build() if kept is None else build().on_rows(kept)

    @cache
    def with_covariance() -> Source:
        """statsmodels' small-sample corrections count the rows of weight zero."""
        if kept is None or constraints or not source.errors.robust_to:
            return source
        return Source(refitter().fitted(fit, source.terms, rows).result)

    def covariance() -> Array:
        if sample.outcome == "continuous" and sample.sse <= sample.rounding_floor:
            return source.covariance(np.nan) * np.nan  # rounding error, not sampling error
        if model.fixed_scale:
            return with_covariance().covariance(model.fixed_scale)
        spread = deviances.pearson() if model.scale == "X2" else deviances.value()
        return with_covariance().covariance(spread / df_resid if df_resid > 0 else np.nan)

    def parameters() -> Parameters:
        equations = [
            Equation(source.terms.columns, np.arange(size), Meaning(ratio=ratio_name(glm)), matrix)
        ]
        has_alpha = len(source.params) > size
        if has_alpha:
            extra = Meaning(role="extras", floor=0)
            equations.append(Equation([Column.plain("alpha")], np.array([size]), extra))
        return Parameters(
            source.params,
            constraints.without_fixed(covariance()) if constraints else covariance(),
            equations,
            with_covariance().inference_df(source.raw.df_resid if has_alpha else df_resid),
            checked.aliasing,
            places_of(checked.diverging),
        )

    def has_constant() -> bool:
        if (constant := source.model.data.const_idx) is not None:
            return bool(source.matrix[0, constant])
        return Basis(matrix()).spans(np.ones(len(glm.linear)))

    design = Design(
        matrix,
        checked.rank,
        lambda: source.terms,
        (glm.family, glm.link.name),
        cache(has_constant),
        np.arange(size)[None],
        offset=glm.offset,
    )
    details = {**model.details, **_weights_detail(model)}
    if constraints:
        design = replace(constraints.design(design, source.params[:size]), is_constrained=True)
        details["Constraints"] = counted(constraints.count, "linear restriction")
    own_likelihood = likelihood(glm, model.fixed_scale)
    if models_risks(glm) and source.errors.robust_to and own_likelihood.kind == "mass":
        own_likelihood = replace(own_likelihood, kind="working")
    is_quasi = own_likelihood.kind == "quasi" and model.scale == 1
    fit = source.fit(
        uses=model.uses,
        estimator=model.estimator,
        coefficients=parameters,
        k=checked.rank + len(source.params) - size,
        df_resid=df_resid,
        rows=rows,
        details=details,
        flaws=Flaws(
            checked.converged, source.named(checked.diverging), source.named(checked.aliased)
        ),
        notes=[*model.notes, *_notes(model, glm, dropped=kept is not None)],
        dependence=dependence_of(source.raw).on(slice(None) if kept is None else kept),
        predictions=sample,
        likelihood=own_likelihood,
        design=design,
        predictor=lambda: model.predictor(source, matrix=matrix(), offset=glm.offset),
        refitter=refitter,
        residuals=cache(
            lambda: GlmResiduals(
                glm, design.matrix(), df_resid, None if is_quasi else model.fixed_scale
            )
        ),
        extras=(glm, deviances),
    )
    return fit


def _weights_detail(model: Regression) -> dict[str, str]:
    kinds = {"precision": model.precision, "frequency": model.frequency}
    given = [name for name, weights in kinds.items() if weights is not None]
    return {"Weights": listed(given).capitalize()} if given else {}


def _notes(model: Regression, glm: Glm, *, dropped: bool) -> list[Note]:
    notes = []
    if model.fixed_scale and (model.family.has_scale or model.scale != 1):
        notes.append(Note(Topic.FIXED_DISPERSION, (model.fixed_scale,)))
    if dropped:
        notes.append(Note(Topic.N_WITHOUT_ZERO_WEIGHTS, metrics=("n",)))
    elif glm.predictions.trials is not None:
        notes.append(Note(Topic.N_OF_TRIALS, metrics=("n",)))
    elif model.frequency is not None:
        notes.append(Note(Topic.N_OF_FREQUENCIES, metrics=("n",)))
    return notes
