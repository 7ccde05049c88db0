"""The log-likelihood, the information criteria, and the parameters that they count."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.metrics.accuracy import require_variation
from smreport.metrics.classification import log_loss
from smreport.metrics.metric import (
    ALWAYS,
    GAUSSIAN,
    LIKELIHOOD,
    NEVER,
    NULL,
    Need,
    Undefined,
    declare,
    extra,
    has,
)
from smreport.model.capabilities import Deviance, WorkingModel
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions

QUASI = ("qaic", "qaicc")

criterion = partial(
    declare,
    group="Likelihood and information criteria",
    better="lower",
    form="criterion",
    needs=(LIKELIHOOD,),
    compares="likelihood",
)


def _is_glm_of_counts(fit: Fit) -> bool:
    """Say whether the fit is a GLM whose family has a likelihood with no scale parameter."""
    glm = fit.find(Glm)
    if glm is None or glm.family.has_scale or not fit.likelihood:
        return False
    return math.isfinite(fit.likelihood.model_value)


HAS_QAIC = Need(_is_glm_of_counts, "the response is not counts or binomial trials")
IS_GEE = has(WorkingModel, "the model is not a GEE")
_NULL_NEEDS_NO_REFIT = Need(lambda fit: fit.find(Deviance) or not fit.predictions)


def _leaves_scale_uncounted(fit: Fit) -> bool:
    """Say whether k leaves out a residual variance that was estimated, as statsmodels' does."""
    if not fit.likelihood:
        return False
    return fit.likelihood.scale == "uncounted"


def counting_scale(fit: Fit) -> Fit:
    """Return the same fit with its residual variance counted in k, as R counts it."""
    if not _leaves_scale_uncounted(fit):
        return fit
    assert fit.likelihood
    likelihood = replace(fit.likelihood, scale="counted", null_k=fit.likelihood.null_k + 1)
    return replace(fit, k=fit.k + 1, likelihood=likelihood)


def counting_hidden(fit: Fit) -> Fit:
    """Return the same fit with a negative binomial's given α counted, as if it were estimated."""
    if not fit.likelihood or not fit.likelihood.hidden_k:
        return fit
    hidden_k = fit.likelihood.hidden_k
    likelihood = replace(fit.likelihood, hidden_k=0, null_k=fit.likelihood.null_k + hidden_k)
    counted = replace(fit, k=fit.k + hidden_k, likelihood=likelihood)
    return counted.noting(Note(Topic.ALPHA_COUNTED))


def counted_in(key: str, fit: Fit) -> float:
    """Return how many parameters a criterion counts."""
    if key in QUASI:
        return fit.k + 1  # the dispersion
    if key == "aicc" and _leaves_scale_uncounted(fit):
        return fit.k + 1  # the residual variance
    return fit.k


def beyond_null(fit: Fit) -> float:
    """Return how many more parameters the model has than the intercept-only one."""
    assert fit.likelihood
    return fit.k - fit.likelihood.null_k


def sample_size(fit: Fit) -> float:
    """Return the n of the criteria: the observations, or for a Cox model the events."""
    if fit.likelihood and fit.likelihood.n:
        return fit.likelihood.n
    n = float(fit.observations.n)
    return n if n > 0 else math.nan


def dispersion_of(fit: Fit) -> float:
    """Return the dispersion that the fit was given, or else Pearson's χ² over its df."""
    if working_model := fit.find(WorkingModel):
        return working_model.dispersion
    deviance = extra(fit, Deviance)
    if deviance.dispersion:
        return deviance.dispersion
    return float(np.divide(deviance.pearson(), fit.df_resid))


def criterion_dispersion(fit: Fit) -> float:
    """Return the dispersion that QIC or QAIC divides by.

    QAIC's is at least 1 (Burnham and Anderson, 2002), as less would reward larger models.
    """
    if fit.find(WorkingModel):
        return dispersion_of(fit)
    return max(dispersion_of(fit), 1)


def with_dispersion(fit: Fit, dispersion: float) -> Fit:
    """Return the same fit with a given dispersion, which the models of a comparison must share."""
    if working_model := fit.find(WorkingModel):
        return fit.with_extra(working_model._replace(dispersion=dispersion))
    return fit.with_extra(extra(fit, Deviance)._replace(dispersion=dispersion))


def require_error(fit: Fit) -> None:
    """Raise Undefined if the residual variance is zero, which makes the likelihood infinite."""
    if fit.is_exact:
        raise Undefined("the model fits every row exactly, so there is no error variance")


@criterion(
    "Log-likelihood", "ℓ, maximised over every parameter, the dispersion included.", better="higher"
)
def log_likelihood(fit: Fit) -> float:
    assert fit.likelihood
    require_error(fit)
    return fit.likelihood.model_value


@criterion(
    "Null log-likelihood",
    "ℓ₀, of the intercept-only model with the same rows, family, link, weights and offset.",
    better=None,
    needs=(LIKELIHOOD, NULL),
    default=NEVER,
)
def null_log_likelihood(fit: Fit) -> float:
    assert fit.likelihood
    if fit.outcome not in ("count", None):
        require_variation(fit.required_predictions, "response")
    if math.isnan(fit.likelihood.null_value):
        raise Undefined("the intercept-only model could not be fitted")
    return fit.likelihood.null_value


def likelihood_ratio(fit: Fit) -> float:
    """Return 2(ℓ − ℓ₀), which is exactly zero for the intercept-only model itself."""
    model = log_likelihood(fit)
    null = null_log_likelihood(fit)
    if beyond_null(fit) == 0 and math.isclose(model, null, rel_tol=1e-8, abs_tol=1e-8):
        return 0.0
    return 2 * (model - null)


def _log_score_of_unseen_rows(p: Predictions) -> Any:
    if p.outcome in ("binary", "categorical"):
        return -log_loss(p)
    if p.log_density is None:
        raise Undefined("the model gives no distribution for a new row")
    return p.mean(p.log_density)


@criterion(
    "Log score",
    "The mean log of the probability or density given to what happened. For unseen rows, any "
    "dispersion is that of the training rows.",
    better="higher",
    form="statistic",
    default=NEVER,
    elsewhere=_log_score_of_unseen_rows,
)
def log_score(fit: Fit) -> float:
    if fit.outcome in ("binary", "categorical"):
        return float(-log_loss(fit.required_predictions))
    return log_likelihood(fit) / sample_size(fit)


def _small_sample_correction(k: float, n: float) -> float:
    """Return the term that Hurvich and Tsai (1989) add to AIC."""
    if n - k - 1 <= 0:
        raise Undefined("there are too few observations for so many parameters")
    return 2 * k * (k + 1) / (n - k - 1)


@criterion("AIC", "Akaike's information criterion, −2ℓ + 2k.", in_tables=ALWAYS)
def aic(fit: Fit) -> float:
    return -2 * log_likelihood(fit) + 2 * fit.k


@criterion(
    "AICc",
    "AIC for small samples, −2ℓ + 2K + 2K(K + 1)/(n − K − 1), where K counts any "
    "residual variance.",
)
def aicc(fit: Fit) -> float:
    k = counted_in("aicc", fit)
    return -2 * log_likelihood(fit) + 2 * k + _small_sample_correction(k, sample_size(fit))


@criterion("BIC", "The Bayesian information criterion, −2ℓ + k ln n.", in_tables=ALWAYS)
def bic(fit: Fit) -> float:
    return -2 * log_likelihood(fit) + fit.k * math.log(sample_size(fit))


@criterion(
    "BIC′",
    "Raftery's BIC′: BIC less that of the intercept-only model. Below zero, the model is "
    "preferred.",
    needs=(LIKELIHOOD, NULL),
    in_tables=_NULL_NEEDS_NO_REFIT,
    compares="family",
)
def bic_prime(fit: Fit) -> float:
    return beyond_null(fit) * math.log(sample_size(fit)) - likelihood_ratio(fit)


@criterion("HQIC", "Hannan and Quinn's criterion, −2ℓ + 2k ln ln n.", default=NEVER)
def hqic(fit: Fit) -> float:
    return float(-2 * log_likelihood(fit) + 2 * fit.k * np.log(np.log(sample_size(fit))))


@criterion(
    "AIC (least squares)",
    "n ln(SSE/n) + 2·rank, the form of textbooks and of R's extractAIC.",
    needs=(GAUSSIAN,),
    default=NEVER,
    compares="family",
)
def aic_rss(fit: Fit) -> float:
    require_error(fit)
    n = sample_size(fit)
    sse = extra(fit, Deviance).value()
    rank = n - fit.df_resid
    return n * math.log(sse / n) + 2 * rank


@criterion(
    "QAIC",
    "−2ℓ/ĉ + 2(k + 1), where ĉ is the dispersion (at least 1) of the largest model compared.",
    needs=(HAS_QAIC,),
    default=NEVER,
)
def qaic(fit: Fit) -> float:
    assert fit.likelihood
    dispersion = criterion_dispersion(fit)
    return -2 * fit.likelihood.model_value / dispersion + 2 * counted_in("qaic", fit)


@criterion(
    "QAICc",
    "QAIC for small samples: it adds 2K(K + 1)/(n − K − 1), where K counts the dispersion.",
    needs=(HAS_QAIC,),
    default=NEVER,
)
def qaicc(fit: Fit) -> float:
    return qaic(fit) + _small_sample_correction(counted_in("qaicc", fit), sample_size(fit))


@criterion(
    "QIC",
    "Pan's criterion, (deviance + 2·trace(ΩV))/φ: Ω is the information under independence, V the "
    "robust covariance, and φ the scale of the largest model compared.",
    needs=(IS_GEE,),
    in_tables=ALWAYS,
)
def qic(fit: Fit) -> float:
    working_model = extra(fit, WorkingModel)
    return (working_model.deviance + 2 * working_model.trace) / working_model.dispersion
