"""Builds the Fit of a regression that may have instruments, or fixed effects that it absorbed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.distributions import IDENTITY, LOG
from smreport.errors import listed
from smreport.formula.terms import Column, Terms
from smreport.likelihoods.families import Gaussian, Poisson
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent, Design
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws
from smreport.model.kernels import Hac
from smreport.model.notes import Note
from smreport.model.parameters import Aliasing, Equation, Meaning, Parameters, Ratio
from smreport.model.predictions import Predictions
from smreport.model.residuals import PlainResiduals
from smreport.model.standard_errors import Errors
from smreport.numerics.arrays import Array, Index, floats, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.within import WithinResiduals

ELSEWHERE = Absent("smreport rebuilds and refits only the models of statsmodels")
INSTRUMENTED = Absent("an instrumented fit aims at a cause, not at likelihood or prediction")


class Covariance(NamedTuple):
    """A fit's standard errors, the rows that they allow to be dependent, and any kernel."""

    errors: Errors
    dependence: Dependence
    hac: Hac | None = None
    notes: tuple[Note, ...] = ()


class _Differenced(Glm):
    """Least squares on first differences. Differencing takes the intercept from the null too."""

    @cached_property
    def null(self) -> Predictions:
        return self.predictions.predicting(np.zeros(1))


@dataclass(frozen=True, kw_only=True)
class Econometric:
    """A solved regression, as an adapter hands it to `read_econometric`.

    `matrix` has a column for each of `terms`, and `within` has them free of absorbed effects. So
    are the `instruments`, which include the exogenous columns. `df` is that of the t tests, or None
    for z. The library left out the `dropped` terms because they were aliased.
    """

    terms: Sequence[Column]
    params: Array
    covariance: Array
    df: float | None
    sample: Predictions
    matrix: Array
    within: Array
    absorption: Absorption | None = None
    instruments: Array | None = None
    offset: Array | None = None
    dropped: Sequence[Column] = ()
    hac: Hac | None = None  # the kernel of its covariance, which a first stage shares
    is_differenced: bool = False

    @cached_property
    def within_response(self) -> Array:
        """The response of a linear model, free of absorbed effects."""
        return floats(self.within @ self.params + self.sample.errors)

    def without_constant(self) -> Econometric:
        """Remove any constant column, which absorbed effects already span."""
        kept = np.array([np.ptp(column) > 0 for column in self.matrix.T], bool)
        if kept.all():
            return self
        return replace(
            self,
            terms=list(compress(self.terms, kept)),
            params=self.params[kept],
            covariance=self.covariance[kept][:, kept],
            matrix=self.matrix[:, kept],
            within=self.within[:, kept],
        )


def with_dropped(parameters: Parameters, dropped: Sequence[Column]) -> Parameters:
    """Add the columns that a library dropped to the end of one equation, as not identified."""
    if not dropped:
        return parameters
    (main,) = parameters.equations
    count = len(dropped)
    places = np.arange(len(main.places) + count)
    matrix = main.matrix
    padded = None if matrix is None else lambda: np.pad(floats(matrix()), [(0, 0), (0, count)])
    return replace(
        parameters,
        values=np.pad(parameters.values, (0, count)),
        covariance=np.pad(parameters.covariance, (0, count)),
        equations=[Equation([*main.columns, *dropped], places, main.meaning, padded)],
        aliasing=[*parameters.aliasing, Aliasing(places[-count:], np.eye(count), np.ones(count))],
    )


def _parameters(model: Econometric, basis: Basis, slope_places: Index) -> Parameters:
    is_count = model.sample.outcome == "count"
    meaning = Meaning(ratio=Ratio.RATE) if is_count else Meaning(is_additive=True)
    main = Equation(model.terms, np.arange(len(model.params)), meaning, lambda: model.within)
    aliasing = Aliasing.of(basis, slope_places)
    estimated = Parameters(model.params, model.covariance, [main], model.df, aliasing)
    return with_dropped(estimated, model.dropped)


def _instruments(fit: Fit, model: Econometric) -> Instruments | None:
    """Return the equations of an instrumented fit, or None if no column is endogenous."""
    if model.instruments is None:
        return None
    sample = model.sample
    root_weights = np.sqrt(weighted(np.ones(len(sample.observed)), sample.weights))
    system = Instruments(
        terms=model.terms,
        y=model.within_response * root_weights,
        matrix=model.within * root_weights[:, None],
        instruments=model.instruments * root_weights[:, None],
        frequency=sample.frequency,
        dependence=fit.dependence,
        is_robust=bool(fit.errors.robust_to),
        absorption=model.absorption,
        hac=model.hac,
    )
    return system if system.endogenous.any() else None


def _with_instruments(fit: Fit, system: Instruments) -> Fit:
    """Add the first stage and plain residuals. An instrumented fit has no likelihood."""
    sample = fit.required_predictions
    residuals = sample.errors
    if sample.precision is not None:
        residuals = residuals * np.sqrt(sample.precision)
    endogenous = listed(term.name for term in compress(system.terms, system.endogenous))
    details = (*fit.specification.details, ("Instrumented", endogenous))
    return replace(
        fit,
        specification=fit.specification._replace(details=details),
        likelihood=INSTRUMENTED,
        design=INSTRUMENTED,
        refitter=INSTRUMENTED,
        residuals=lambda: PlainResiduals(residuals / np.sqrt(sample.sse / fit.df_resid)),
        extras=[*fit.extras, system],
    )


def _with_likelihood(fit: Fit, model: Econometric, rank: int, slope_places: Index) -> Fit:
    """Add the likelihood, design and residuals of a least-squares or Poisson fit."""
    sample = model.sample
    absorption = model.absorption
    is_count = sample.outcome == "count"
    family = Poisson() if is_count else Gaussian()
    link = LOG if is_count else IDENTITY
    fixed_scale = 1.0 if is_count else None
    glm_class = _Differenced if model.is_differenced else Glm
    glm = glm_class(family, link, sample, link.forward(sample.predicted), model.offset)
    likelihood = distributions.likelihood(glm, fixed_scale)
    if model.is_differenced:
        likelihood = replace(likelihood, null_k=0)

    def has_constant() -> bool:
        return bool(absorption) or Basis(model.matrix).spans(np.ones(len(model.matrix)))

    def residuals() -> GlmResiduals:
        scale = None if likelihood.kind == "quasi" else fixed_scale
        if absorption:
            return WithinResiduals(glm, model.matrix, fit.df_resid, scale, absorption)
        return GlmResiduals(glm, model.matrix, fit.df_resid, scale)

    design = Design(
        matrix=lambda: model.matrix,
        rank=rank,
        terms=lambda: Terms(model.terms),
        family=(family, link.name),
        has_constant=cache(has_constant),
        places=slope_places[None],
        offset=model.offset,
        absorption=absorption,
    )
    return replace(
        fit,
        likelihood=likelihood,
        design=design,
        residuals=cache(residuals) if rank else Absent("it has only fixed effects"),
        extras=[*fit.extras, glm, distributions.deviance(glm, fixed_scale)],
    )


def read_econometric(
    model: Econometric, no_likelihood_reason: Absent | None = None, **fields: Any
) -> Fit:
    """Build the Fit. `fields` are the Fit's own, such as `estimator` and `errors`.

    `no_likelihood_reason` says why the estimates maximise no likelihood, if they do not.
    """
    absorption = model.absorption
    if absorption and model.sample.outcome == "continuous":
        absorption = replace(absorption, response=model.within_response)
        model = replace(model, absorption=absorption)
    slopes = model.without_constant() if absorption else model
    slope_places = np.flatnonzero([term in slopes.terms for term in model.terms])
    basis = Basis(slopes.within)
    aliased = [*compress(slopes.terms, basis.aliased), *model.dropped]
    k = basis.rank + (absorption.rank if absorption else 0)
    if fields["estimator"] == "OLS" and model.sample.precision is not None:
        fields["estimator"] = "WLS"
    fit = Fit(
        coefficients=lambda: _parameters(model, basis, slope_places),
        k=k,
        df_resid=float(model.sample.count - k),
        flaws=Flaws(aliased=[term.name for term in aliased]),
        predictions=model.sample,
        predictor=ELSEWHERE,
        refitter=ELSEWHERE,
        extras=[absorption] if absorption else [],
        **fields,
    )
    if no_likelihood_reason is not None:
        return replace(
            fit,
            likelihood=no_likelihood_reason,
            design=no_likelihood_reason,
            residuals=no_likelihood_reason,
        )
    system = _instruments(fit, slopes)
    if system is not None:
        return _with_instruments(fit, system)
    return _with_likelihood(fit, slopes, basis.rank, slope_places)
