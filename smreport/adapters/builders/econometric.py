"""Builds the Fit of a regression that may have instruments, or fixed effects that it absorbed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from typing import Any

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
from smreport.model.fit import Fit, Flaws
from smreport.model.parameters import Aliasing, Equation, Meaning, Parameters, Ratio
from smreport.model.predictions import Predictions
from smreport.model.residuals import PlainResiduals
from smreport.numerics.arrays import Array, Index, floats, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.within import WithinResiduals

ELSEWHERE = Absent("smreport rebuilds and refits only the models of statsmodels")
INSTRUMENTED = Absent("an instrumented fit aims at a cause, not at likelihood or prediction")


@dataclass(frozen=True, kw_only=True)
class Econometric:
    """`matrix` has a column for each of `terms`, and `within` has them free of absorbed effects.

    So are the `instruments`, which include the exogenous columns. `dropped` terms were aliased.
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

    @cached_property
    def swept_response(self) -> Array:
        return floats(self.within @ self.params + self.sample.errors)

    def without_constant(self) -> Econometric:
        """Absorbed effects span it."""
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


def _parameters(model: Econometric, basis: Basis, slopes: Index) -> Parameters:
    """Return the parameters. Those of the dropped terms come last, and are not identified."""
    size, lost = len(model.params), len(model.dropped)
    is_count = model.sample.outcome == "count"
    main = Equation(
        [*model.terms, *model.dropped],
        np.arange(size + lost),
        Meaning(ratio=Ratio.RATE if is_count else None, is_additive=not is_count),
        lambda: np.pad(model.within, [(0, 0), (0, lost)]),
    )
    aliasing = list(Aliasing.of(basis, slopes))
    if lost:
        aliasing.append(Aliasing(main.places[size:], np.eye(lost), np.ones(lost)))
    values, covariance = np.pad(model.params, (0, lost)), np.pad(model.covariance, (0, lost))
    return Parameters(values, covariance, [main], model.df, aliasing)


def _instrumented(fit: Fit, model: Econometric) -> Fit | None:
    """None if every column turns out to be its own instrument."""
    if model.instruments is None:
        return None
    p = model.sample
    root = np.sqrt(weighted(np.ones(len(p.observed)), p.weights))[:, None]
    first_stage = Instruments(
        model.terms,
        model.swept_response * root[:, 0],
        model.within * root,
        model.instruments * root,
        p.frequency,
        fit.dependence,
        bool(fit.errors.robust_to),
        model.absorption,
    )
    if not first_stage.endogenous.any():
        return None
    scores = weighted(p.errors, None if p.precision is None else np.sqrt(p.precision))
    names = listed(term.name for term in compress(model.terms, first_stage.endogenous))
    return replace(
        fit,
        specification=fit.specification._replace(
            details=(*fit.specification.details, ("Instrumented", names))
        ),
        likelihood=INSTRUMENTED,
        design=INSTRUMENTED,
        refitter=INSTRUMENTED,
        residuals=lambda: PlainResiduals(scores / np.sqrt(p.sse / fit.df_resid)),
        extras=[*fit.extras, first_stage],
    )


def _maximised(fit: Fit, model: Econometric, rank: int, places: Index) -> Fit:
    """By least squares, or by Poisson likelihood."""
    p, absorption = model.sample, model.absorption
    family, link, scale = (
        (Poisson(), LOG, 1.0) if p.outcome == "count" else (Gaussian(), IDENTITY, None)
    )
    glm = Glm(family, link, p, link.forward(p.predicted), model.offset)
    likelihood = distributions.likelihood(glm, scale)
    design = Design(
        lambda: model.matrix,
        rank,
        lambda: Terms(model.terms),
        (family, link.name),
        cache(lambda: bool(absorption) or Basis(model.matrix).spans(np.ones(len(model.matrix)))),
        places[None],
        offset=model.offset,
        absorption=absorption,
    )

    def residuals() -> GlmResiduals:
        given = glm, model.matrix, fit.df_resid, None if likelihood.kind == "quasi" else scale
        return WithinResiduals(*given, absorption) if absorption else GlmResiduals(*given)

    return replace(
        fit,
        likelihood=likelihood,
        design=design,
        residuals=cache(residuals) if rank else Absent("it has only fixed effects"),
        extras=[*fit.extras, glm, distributions.deviance(glm, scale)],
    )


def read_econometric(
    model: Econometric, no_likelihood_reason: Absent | None = None, **fields: Any
) -> Fit:
    """`no_likelihood_reason` says why its estimates maximise no likelihood, if they do not."""
    if model.absorption and model.sample.outcome == "continuous":
        model = replace(model, absorption=replace(model.absorption, response=model.swept_response))
    absorption, slopes = model.absorption, model.without_constant() if model.absorption else model
    basis = Basis(slopes.within)
    places = np.flatnonzero([term in slopes.terms for term in model.terms])
    aliased = list(compress(slopes.terms, basis.aliased))
    k = basis.rank + (absorption.rank if absorption else 0)
    if fields["estimator"] == "OLS" and model.sample.precision is not None:
        fields["estimator"] = "WLS"
    fit = Fit(
        coefficients=lambda: _parameters(model, basis, places),
        k=k,
        df_resid=float(model.sample.count - k),
        flaws=Flaws(aliased=[term.name for term in (*aliased, *model.dropped)]),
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
    return _instrumented(fit, slopes) or _maximised(fit, slopes, basis.rank, places)
