"""The likelihood, information criteria, and the pseudo-R² measures built on them."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from smreport.likelihoods.families import Binomial
from smreport.likelihoods.glm import Glm
from smreport.metrics.accuracy import require_variation
from smreport.metrics.classification import log_loss
from smreport.metrics.metric import (
    ALWAYS,
    BINARY,
    DISCRETE,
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

criterion = partial(
    declare,
    group="Likelihood and information criteria",
    better="lower",
    form="criterion",
    needs=(LIKELIHOOD,),
    compares="likelihood",
)
pseudo_r2 = partial(
    declare,
    group="Explained variation",
    better="higher",
    form="unitless",
    needs=(DISCRETE, LIKELIHOOD, NULL),
)


def counting_scale(fit: Fit) -> Fit:
    """The same fit with its residual variance counted in k, as R counts it."""
    if not fit.likelihood or fit.likelihood.scale != "uncounted":
        return fit
    likelihood = replace(fit.likelihood, scale="counted", null_k=fit.likelihood.null_k + 1)
    return replace(fit, k=fit.k + 1, likelihood=likelihood)


def counting_hidden(fit: Fit) -> Fit:
    """The same fit with a negative binomial's given α counted, as if it had been estimated."""
    if not (fit.likelihood and (hidden := fit.likelihood.hidden_k)):
        return fit
    likelihood = replace(fit.likelihood, hidden_k=0, null_k=fit.likelihood.null_k + hidden)
    return replace(fit, k=fit.k + hidden, likelihood=likelihood).noting(Note(Topic.ALPHA_COUNTED))


def sample_size(fit: Fit) -> float:
    return (fit.likelihood and fit.likelihood.n) or float(fit.observations.n) or math.nan


def require_error(fit: Fit) -> None:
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


def _unseen_log_score(p: Predictions) -> Any:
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
    elsewhere=_unseen_log_score,
)
def log_score(fit: Fit) -> float:
    if fit.outcome in ("binary", "categorical"):
        return float(-log_loss(fit.required_predictions))
    return log_likelihood(fit) / sample_size(fit)


def likelihood_ratio(fit: Fit) -> float:
    model, null = log_likelihood(fit), null_log_likelihood(fit)
    is_null = beyond_null(fit) == 0 and math.isclose(model, null, rel_tol=1e-8, abs_tol=1e-8)
    return 0.0 if is_null else 2 * (model - null)


def beyond_null(fit: Fit) -> float:
    assert fit.likelihood
    return fit.k - fit.likelihood.null_k


QUASI = ("qaic", "qaicc")


def counted_in(key: str, fit: Fit) -> float:
    """The parameters that a criterion counts: some add the variance or the dispersion to k."""
    is_uncounted = bool(fit.likelihood and fit.likelihood.scale == "uncounted")
    return fit.k + (key in QUASI or (key == "aicc" and is_uncounted))


def _small_sample(count: float, fit: Fit) -> float:
    if (spare := sample_size(fit) - count - 1) <= 0:
        raise Undefined("there are too few observations for so many parameters")
    return 2 * count * (count + 1) / spare


@criterion("AIC", "Akaike's information criterion, −2ℓ + 2k.", in_tables=ALWAYS)
def aic(fit: Fit) -> float:
    return -2 * log_likelihood(fit) + 2 * fit.k


@criterion(
    "AICc",
    "AIC for small samples, −2ℓ + 2K + 2K(K + 1)/(n − K − 1), where K counts any "
    "residual variance.",
)
def aicc(fit: Fit) -> float:
    count = counted_in("aicc", fit)
    return -2 * log_likelihood(fit) + 2 * count + _small_sample(count, fit)


@criterion("BIC", "The Bayesian information criterion, −2ℓ + k ln n.", in_tables=ALWAYS)
def bic(fit: Fit) -> float:
    return -2 * log_likelihood(fit) + fit.k * math.log(sample_size(fit))


@criterion(
    "BIC′",
    "Raftery's BIC′: BIC less that of the intercept-only model. Below zero, the model is "
    "preferred.",
    needs=(LIKELIHOOD, NULL),
    in_tables=Need(lambda fit: fit.find(Deviance) or not fit.predictions),  # no costly refit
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
    n = float(sample_size(fit))
    return n * math.log(extra(fit, Deviance).value() / n) + 2 * (n - fit.df_resid)


HAS_QAIC = Need(
    lambda fit: (
        (glm := fit.find(Glm))
        and not glm.family.has_scale
        and fit.likelihood
        and math.isfinite(fit.likelihood.model_value)
    ),
    "the response is not counts or binomial trials",
)


@criterion(
    "QAIC",
    "−2ℓ/ĉ + 2(k + 1), where ĉ is the dispersion (at least 1) of the largest model compared.",
    needs=(HAS_QAIC,),
    default=NEVER,
)
def qaic(fit: Fit) -> float:
    assert fit.likelihood
    loss = -2 * fit.likelihood.model_value / max(dispersion_of(fit), 1)
    return loss + 2 * counted_in("qaic", fit)


@criterion(
    "QAICc",
    "QAIC for small samples: it adds 2K(K + 1)/(n − K − 1), where K counts the dispersion.",
    needs=(HAS_QAIC,),
    default=NEVER,
)
def qaicc(fit: Fit) -> float:
    return qaic(fit) + _small_sample(counted_in("qaicc", fit), fit)


def dispersion_of(fit: Fit) -> float:
    """The fit's own, until a comparison sets one for all its models."""
    if working := fit.find(WorkingModel):
        return working.dispersion
    deviance = extra(fit, Deviance)
    return deviance.dispersion or float(np.divide(deviance.pearson(), fit.df_resid))


def with_dispersion(fit: Fit, dispersion: float) -> Fit:
    holder = fit.find(WorkingModel) or extra(fit, Deviance)
    return fit.with_extra(holder._replace(dispersion=dispersion))


IS_GEE = has(WorkingModel, "the model is not a GEE")


@criterion(
    "QIC",
    "Pan's criterion, (deviance + 2·trace(ΩV))/φ: Ω is the information under independence, V the "
    "robust covariance, and φ the scale of the largest model compared.",
    needs=(IS_GEE,),
    in_tables=ALWAYS,
)
def qic(fit: Fit) -> float:
    deviance, trace, dispersion = extra(fit, WorkingModel)
    return (deviance + 2 * trace) / dispersion


def _per_trial(fit: Fit) -> tuple[float, float]:
    """ℓ and ℓ₀ without the term that depends on how binomial trials were grouped."""
    require_variation(fit.required_predictions, "response")
    null = null_log_likelihood(fit) - Binomial().constant(fit.required_predictions)
    return null + likelihood_ratio(fit) / 2, null


@pseudo_r2("McFadden's R²", "1 − ℓ/ℓ₀, where ℓ₀ is the intercept-only model's.", in_tables=ALWAYS)
def r2_mcfadden(fit: Fit) -> float:
    model, null = _per_trial(fit)
    return 1 - model / null


@pseudo_r2("McFadden's adjusted R²", "1 − (ℓ − k)/ℓ₀.", default=NEVER)
def r2_mcfadden_adj(fit: Fit) -> float:
    model, null = _per_trial(fit)
    return 1 - (model - fit.k) / null


@pseudo_r2("Cox and Snell's R²", "1 − exp(−2(ℓ − ℓ₀)/n).", default=NEVER)
def r2_cox_snell(fit: Fit) -> float:
    return float(-np.expm1(-likelihood_ratio(fit) / fit.required_predictions.n))


@pseudo_r2("Nagelkerke's R²", "1 − exp(−2(ℓ − ℓ₀)/n), over its largest possible value.")
def r2_nagelkerke(fit: Fit) -> float:
    return r2_cox_snell(fit) / -math.expm1(2 * _per_trial(fit)[1] / fit.required_predictions.n)


_LATENT_VARIANCE = {
    "logit": math.pi**2 / 3,
    "probit": 1.0,
    "cloglog": math.pi**2 / 6,
    "loglog": math.pi**2 / 6,
}
_LATENT = Need(
    lambda fit: (glm := fit.find(Glm)) and glm.link.name in _LATENT_VARIANCE,
    "the link implies no latent variable of known variance",
)


@pseudo_r2(
    "McKelvey and Zavoina's R²",
    "The share of the latent variable's variance that the linear predictor explains.",
    needs=(BINARY, _LATENT),
    default=NEVER,
)
def r2_mckelvey_zavoina(fit: Fit) -> float:
    glm = extra(fit, Glm)
    p, linear = fit.required_predictions, glm.linear
    centred = linear - p.sum(linear, p.precision) / p.total_weight
    variance = p.sum(centred**2, p.precision) / p.total_weight * p.n / (p.n - 1)
    return float(np.round(variance / (variance + _LATENT_VARIANCE[glm.link.name]), 15))
