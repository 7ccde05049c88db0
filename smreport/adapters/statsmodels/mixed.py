"""Linear mixed models."""

from copy import copy
from functools import cache, partial
from typing import Any

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM

from smreport.adapters.builders.single_equation import Identification, SingleEquation
from smreport.adapters.refit.mixed import MixedRefitter, random_effects, theta_of
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.distributions import IDENTITY
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, check_groups, has_converged
from smreport.adapters.statsmodels.variance_components import random_names, with_components
from smreport.likelihoods.families import Gaussian
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.mixed import Covariance, MixedLikelihood, MixedModel, RandomEffects
from smreport.model.capabilities import Absent, Design, Likelihood, Variances
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Parameters
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, Mask, floats, product
from smreport.numerics.basis import Basis
from smreport.residuals.mixed import MixedResiduals

NEGLIGIBLE_VARIANCE = 1e-2  # under this share of the error's, a variance may really be zero
NEGLIGIBLE_LOSS = 1e-6  # of log-likelihood
SINGULAR_EIGENVALUE = 1e-4  # of the random effects' correlation matrix


@reads(MixedLM, unpenalised_has="reml")
def read_mixed(source: Source) -> Fit:
    raw, model = source.raw, source.model
    check_groups(source, model.row_indices)
    random = random_effects(model)
    theta = theta_of(raw)
    is_zero = _on_boundary(source, random, theta)
    theta = np.where(is_zero, 0, theta)
    refitter = MixedRefitter.of_mixed(source, read_mixed, random, theta)

    fixed_part = product(source.matrix, source.params[: source.size])
    row_covariance = Covariance(random, theta)
    random_part = random.spread(row_covariance.effects(source.y - fixed_part))
    sample = Predictions(source.y, fixed_part + random_part)
    variances = Variances(
        fixed=float(np.var(fixed_part, ddof=1)),
        random=raw.scale * _relative_variance(random, theta),
        error=float(raw.scale),
    )
    equation = SingleEquation(
        source=source,
        link=IDENTITY,
        family="mixed",
        identification=Identification.of(Basis(source.matrix)),
        covariance=source.covariance,
        extra_k=int(refitter.free.sum()) + 1,  # with the error variance
        test_df=raw.df_resid,
    )

    def parameters() -> Parameters:
        return with_components(equation.parameters(), source, random, is_zero, sample.errors)

    def residuals() -> MixedResiduals:
        glm = Glm(Gaussian(), IDENTITY, sample, fixed_part)
        names = [*random_names(source), *model.exog_vc.names]
        return MixedResiduals(glm, source.matrix, equation.df_resid, None, row_covariance, names)

    return equation.fit(
        converged=has_converged(raw),
        estimator=_estimator(raw),
        coefficients=parameters,
        errors=Errors(ErrorKind.MODEL_BASED),
        notes=_notes(raw, is_zero),
        predictions=sample,
        likelihood=_likelihood(raw, refitter, null_k=equation.extra_k + 1),
        design=_design(equation, random, refitter.free),
        dependence=Dependence((np.asarray(model.groups),), in_model=True),
        predictor=partial(equation.predictor, notes=[Note(Topic.FIXED_EFFECTS_PREDICT)]),
        refitter=lambda: refitter,
        residuals=cache(residuals),
        extras=[variances, MixedModel(random, theta, refitter.free)],
    )


def _relative_variance(random: RandomEffects, theta: Array) -> float:
    """Return the mean variance that the random effects add to a row, over the error variance."""
    return float(np.mean(np.sum((random.matrix @ random.root(theta)) ** 2, axis=1)))


def _on_boundary(source: Source, random: RandomEffects, theta: Array) -> Mask:
    """Mark the entries of θ that do as well at zero. statsmodels only ever gets near it."""
    cholesky_rows, _ = np.tril_indices(random.correlated)
    components = random.correlated + np.arange(random.component.max(initial=-1) + 1)
    effect_of_entry = np.append(cholesky_rows, components)  # whose variance it adds to
    is_zero = np.zeros(len(theta), bool)
    for effect in np.unique(effect_of_entry):
        entries = effect_of_entry == effect
        if _relative_variance(random, np.where(entries, theta, 0)) >= NEGLIGIBLE_VARIANCE:
            continue
        profile = MixedLikelihood(source.y, source.matrix, random, restricted=source.raw.reml)
        without = profile.at(np.where(entries, 0, theta))
        if profile.at(theta).log_likelihood - without.log_likelihood < NEGLIGIBLE_LOSS:
            is_zero |= entries
    return is_zero


def _has_perfect_correlation(raw: Any) -> bool:
    """Say whether one random effect is all but determined by the others."""
    covariance = floats(raw.cov_re)
    if len(covariance) < 2:
        return False
    sds = np.sqrt(covariance.diagonal())
    return bool(np.linalg.eigvalsh(covariance / np.outer(sds, sds))[0] < SINGULAR_EIGENVALUE)


def _is_penalised(raw: Any) -> bool:
    return raw.cov_pen is not None or raw.model.fe_pen is not None


def _estimator(raw: Any) -> str:
    method = "REML" if raw.reml else "ML"
    return f"Mixed (penalised {method})" if _is_penalised(raw) else f"Mixed ({method})"


def _notes(raw: Any, is_zero: Mask) -> list[Note]:
    notes = [Note(Topic.RANDOM_EFFECTS_PREDICT)]
    if is_zero.any() or _has_perfect_correlation(raw):
        notes.append(Note(Topic.SINGULAR))
    if raw.reml and not _is_penalised(raw):
        notes.append(Note(Topic.RESTRICTED_LIKELIHOOD))
    return notes


def _likelihood(raw: Any, refitter: MixedRefitter, null_k: int) -> Likelihood | Absent:
    """Return the likelihood. REML's cannot be compared with that of a null model."""
    if _is_penalised(raw):
        return Absent("its likelihood was penalised")
    value = partial(_log_likelihood, raw)
    if raw.reml:
        return Likelihood("restricted", value, None, null_k, scale="counted")
    return Likelihood("density", value, refitter.null_likelihood, null_k, scale="counted")


def _log_likelihood(raw: Any) -> float:
    model = copy(raw.model)  # the model holds the settings of its latest fit, not of this one
    model.reml = raw.reml
    model.cov_pen = None
    model.fe_pen = None
    with quietly():
        return float(model.loglike(raw.params_object, profile_fe=False))


def _design(equation: SingleEquation, random: RandomEffects, free: Mask) -> Design:
    """Return the fixed design, with what shows whether another's random effects nest in these."""
    return equation.design(
        boundary=(Gaussian(), IDENTITY.name),
        rest=cache(lambda: random.covariance_derivatives(equation.source.y)[:, free]),
        variances=int(random.is_variance[free].sum()),
    )
