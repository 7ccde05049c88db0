"""Builds the Fit of any model that is a GLM at heart, from least squares to negative binomial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from smreport.adapters.builders.audit import audit, unscaled_covariance
from smreport.adapters.builders.constraints import Constraints
from smreport.adapters.builders.single_equation import SingleEquation
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.covariance import dependence_of
from smreport.adapters.statsmodels.source import Source
from smreport.errors import DataError, UnsoundFitError, counted, listed
from smreport.formula.rows import Dropped
from smreport.formula.terms import Column
from smreport.likelihoods.families import Family
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Design, Likelihood
from smreport.model.fit import Fit
from smreport.model.link import Link
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, Index, pick, product, weighted
from smreport.residuals.glm import GlmResiduals

NEARLY_CERTAIN = 1 - 1e-8  # beyond this, subtracting a probability from 1 loses half its digits
ROUNDING_OF_MEAN = 1e-8  # as a share of the response's mean

# The dispersion: estimated from Pearson's χ², estimated from the deviance, or fixed at a value.
type Scale = Literal["X2", "dev"] | float


@dataclass(frozen=True, eq=False)
class Regression:
    """What a reader must say about its model. `uses` are the per-row arguments that it honours."""

    estimator: str
    family: Family
    link: Link
    uses: Sequence[str] = ()
    scale: Scale = 1.0
    precision: Array | None = None
    frequency: Array | None = None
    trials: Array | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[Note] = ()

    @property
    def fixed_scale(self) -> float | None:
        return None if isinstance(self.scale, str) else self.scale

    def sample(
        self, y: Array, mean: Array, precision: Array | None, frequency: Array | None
    ) -> Predictions:
        """Pair new rows' response with their means. Two columns are successes and failures."""
        trials = None
        if y.ndim > 1:
            trials = y.sum(axis=1)
            y = y[:, 0] / trials
        if self.family.outcome == "binary" and not ((y >= 0) & (y <= 1)).all():
            raise DataError("The response in data is outside 0 to 1. Code it as it was in the fit.")
        return distributions.sample_of(self.family, y, mean, precision, frequency, trials)


def evaluate_at(source: Source, model: Regression) -> Glm:
    """Return the model at the result's estimates, on all its rows."""
    offset = source.offset(model.uses)
    linear = product(source.matrix, source.params[: source.size], offset)
    mean = model.link.inverse(linear)
    sample = distributions.sample_of(
        model.family, source.y, mean, model.precision, model.frequency, model.trials
    )
    complement = model.link.complement
    if complement and sample.outcome == "binary" and sample.predicted.max() > NEARLY_CERTAIN:
        probabilities = np.column_stack([complement(linear), sample.predicted])
        sample = replace(sample, probabilities=probabilities)
    return Glm(model.family, model.link, sample, linear, offset)


def read_regression(
    source: Source, model: Regression, build_refitter: Callable[[], ModelRefitter]
) -> Fit:
    """Check a result against its data, and return its Fit."""
    glm = evaluate_at(source, model)
    _check_means(glm)
    return _RegressionReader(source, model, glm, build_refitter).fit


def _check_means(glm: Glm) -> None:
    """Refuse a fit whose link took the mean of a positive response below zero."""
    if not glm.link.is_power or not glm.family.has_positive_mean:
        return
    sample = glm.predictions
    is_negative = weighted(sample.predicted, sample.weights) < -ROUNDING_OF_MEAN * abs(sample.level)
    if is_negative.any():
        raise UnsoundFitError(
            f"With the {glm.link.name} link, this fit has a negative mean in "
            f"{counted(is_negative.sum(), 'row')}. No {glm.family.name} distribution has one, so "
            "the estimates maximise no likelihood. Give the family link=sm.families.links.Log(), "
            "which keeps every mean positive."
        )


def _without_zero_weights(glm: Glm) -> tuple[Glm, Index | None]:
    """Drop the rows of weight zero. Also return those that are kept, or None if all are."""
    weights = glm.predictions.weights
    if weights is None or weights.all():
        return glm, None
    kept = np.flatnonzero(weights)
    sample = glm.predictions.take(kept)
    return Glm(glm.family, glm.link, sample, glm.linear[kept], pick(glm.offset, kept)), kept


class _RegressionReader:
    """Holds what the parts of a regression's Fit share. Rows of weight zero are in none of them."""

    def __init__(
        self,
        source: Source,
        model: Regression,
        glm: Glm,
        build_refitter: Callable[[], ModelRefitter],
    ) -> None:
        self.source = source
        self.model = model
        self.build_refitter = build_refitter
        self.constraints = Constraints.of(source)
        if self.constraints:
            checked = self.constraints.audit(source, glm)
        else:
            checked = audit(source, glm, source.matrix, unscaled_covariance(source))
        self.converged = checked.converged
        self.glm, self.kept = _without_zero_weights(glm)
        self.deviance = distributions.deviance(self.glm, model.fixed_scale)
        self.likelihood = self._likelihood()
        self.has_alpha = len(source.params) > source.size  # a negative binomial's
        self.equation = SingleEquation(
            source=source,
            link=model.link,
            family=(model.family, model.link.name),
            identification=checked.identification,
            covariance=self._covariance,
            ratio=distributions.ratio_name(self.glm),
            uses=model.uses,
            sampler=model.sample,
            kept=self.kept,
            n=self.glm.predictions.count,
            extra_k=len(source.params) - source.size,
        )
        self.design = self._design()

    @cached_property
    def fit(self) -> Fit:
        rows = self.source.rows
        dependence = dependence_of(self.source.raw)
        if self.kept is not None:
            rows = rows.keep(self.kept, Dropped.WEIGHTLESS)
            dependence = dependence.on(self.kept)
        return self.equation.fit(
            converged=self.converged,
            estimator=self.model.estimator,
            coefficients=self._parameters,
            rows=rows,
            details=self._details(),
            notes=self._notes(),
            dependence=dependence,
            predictions=self.glm.predictions,
            likelihood=self.likelihood,
            design=self.design,
            refitter=self._refitter,
            residuals=lambda: self._residuals,
            extras=(self.glm, self.deviance),
        )

    def _refitter(self) -> ModelRefitter:
        refitter = self.build_refitter()
        return refitter if self.kept is None else refitter.on_rows(self.kept)

    @cached_property
    def _inference_source(self) -> Source:
        """Return the result whose covariance and degrees of freedom are reported.

        statsmodels' small-sample corrections to a robust covariance count the rows of weight
        zero, so such a model is fitted again without them.
        """
        source = self.source
        if self.kept is None or self.constraints or not source.errors.robust_to:
            return source
        return Source(self._refitter().fitted(self.fit, source.terms, self.fit.used).result)

    def _dispersion(self) -> float:
        df_resid = self.equation.df_resid
        if self.model.fixed_scale:
            return self.model.fixed_scale
        if df_resid <= 0:
            return np.nan
        if self.model.scale == "X2":
            return self.deviance.pearson() / df_resid
        return self.deviance.value() / df_resid

    def _covariance(self) -> Array:
        sample = self.glm.predictions
        if sample.outcome == "continuous" and sample.sse <= sample.rounding_floor:
            size = len(self.source.params)
            covariance = np.full((size, size), np.nan)  # rounding error is not sampling error
        else:
            covariance = self._inference_source.covariance(self._dispersion())
        return self.constraints.without_fixed(covariance) if self.constraints else covariance

    def _parameters(self) -> Parameters:
        parameters = self.equation.parameters()
        equations = list(parameters.equations)
        df_resid = self.equation.df_resid
        if self.has_alpha:
            place = np.array([self.source.size])
            meaning = Meaning(role="extras", floor=0)
            equations.append(Equation([Column.plain("alpha")], place, meaning))
            df_resid = self.source.raw.df_resid
        df = self._inference_source.inference_df(df_resid)
        return replace(parameters, equations=equations, df=df)

    def _design(self) -> Design:
        design = self.equation.design()
        if self.constraints:
            return self.constraints.design(design, self.source.params[: self.source.size])
        return design

    def _likelihood(self) -> Likelihood:
        """Return the likelihood. In Zou's modified Poisson regression it is only a working one."""
        likelihood = distributions.likelihood(self.glm, self.model.fixed_scale)
        is_modified_poisson = distributions.models_risks(self.glm) and self.source.errors.robust_to
        if is_modified_poisson and likelihood.kind == "mass":
            return replace(likelihood, kind="working")
        return likelihood

    @cached_property
    def _residuals(self) -> GlmResiduals:
        dispersion = self.model.fixed_scale
        if self.likelihood.kind == "quasi" and dispersion == 1:
            dispersion = None  # 1 is only statsmodels' default, as the response holds no counts
        return GlmResiduals(self.glm, self.design.matrix(), self.equation.df_resid, dispersion)

    def _details(self) -> dict[str, str]:
        details = dict(self.model.details)
        weights = {"precision": self.model.precision, "frequency": self.model.frequency}
        given = [kind for kind, values in weights.items() if values is not None]
        if given:
            details["Weights"] = listed(given).capitalize()
        if self.constraints:
            details["Constraints"] = counted(self.constraints.count, "linear restriction")
        return details

    def _notes(self) -> list[Note]:
        model = self.model
        notes = list(model.notes)
        if model.fixed_scale and (model.family.has_scale or model.scale != 1):
            notes.append(Note(Topic.FIXED_DISPERSION, (model.fixed_scale,)))
        if self.kept is not None:
            notes.append(Note(Topic.N_WITHOUT_ZERO_WEIGHTS, metrics=("n",)))
        elif self.glm.predictions.trials is not None:
            notes.append(Note(Topic.N_OF_TRIALS, metrics=("n",)))
        elif model.frequency is not None:
            notes.append(Note(Topic.N_OF_FREQUENCIES, metrics=("n",)))
        return notes
