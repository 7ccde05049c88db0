"""The measures that stand in for R² where the response is discrete."""

import math
from functools import partial

import numpy as np

from smreport.likelihoods.families import Binomial
from smreport.likelihoods.glm import Glm
from smreport.metrics.accuracy import require_variation, zero_if_rounding
from smreport.metrics.likelihood import likelihood_ratio, null_log_likelihood
from smreport.metrics.metric import (
    ALWAYS,
    BINARY,
    DISCRETE,
    LIKELIHOOD,
    NEVER,
    NULL,
    Need,
    declare,
    extra,
)
from smreport.model.fit import Fit

pseudo_r2 = partial(
    declare,
    group="Explained variation",
    better="higher",
    form="unitless",
    needs=(DISCRETE, LIKELIHOOD, NULL),
)

# The variance of the latent variable's error, which is logistic, normal or Gumbel.
_LATENT_ERROR_VARIANCE = {
    "logit": math.pi**2 / 3,
    "probit": 1.0,
    "cloglog": math.pi**2 / 6,
    "loglog": math.pi**2 / 6,
}


def _has_latent_variable(fit: Fit) -> bool:
    glm = fit.find(Glm)
    return glm is not None and glm.link.name in _LATENT_ERROR_VARIANCE


_LATENT = Need(_has_latent_variable, "the link implies no latent variable of known variance")


def _log_likelihoods(fit: Fit) -> tuple[float, float]:
    """Return ℓ and ℓ₀ without the term that depends on how binomial trials were grouped."""
    p = fit.required_predictions
    require_variation(p, "response")
    null = null_log_likelihood(fit) - Binomial().constant(p)
    model = null + likelihood_ratio(fit) / 2
    return model, null


@pseudo_r2("McFadden's R²", "1 − ℓ/ℓ₀, where ℓ₀ is the intercept-only model's.", in_tables=ALWAYS)
def r2_mcfadden(fit: Fit) -> float:
    model, null = _log_likelihoods(fit)
    return 1 - model / null


@pseudo_r2("McFadden's adjusted R²", "1 − (ℓ − k)/ℓ₀.", default=NEVER)
def r2_mcfadden_adj(fit: Fit) -> float:
    model, null = _log_likelihoods(fit)
    return 1 - (model - fit.k) / null


@pseudo_r2("Cox and Snell's R²", "1 − exp(−2(ℓ − ℓ₀)/n).", default=NEVER)
def r2_cox_snell(fit: Fit) -> float:
    n = fit.required_predictions.n
    return float(-np.expm1(-likelihood_ratio(fit) / n))


@pseudo_r2("Nagelkerke's R²", "1 − exp(−2(ℓ − ℓ₀)/n), over its largest possible value.")
def r2_nagelkerke(fit: Fit) -> float:
    n = fit.required_predictions.n
    cox_snell = r2_cox_snell(fit)
    _, null = _log_likelihoods(fit)
    largest_possible = -math.expm1(2 * null / n)  # that of a perfect fit, whose ℓ is 0
    return cox_snell / largest_possible


@pseudo_r2(
    "McKelvey and Zavoina's R²",
    "The share of the latent variable's variance that the linear predictor explains.",
    needs=(BINARY, _LATENT),
    default=NEVER,
)
def r2_mckelvey_zavoina(fit: Fit) -> float:
    glm = extra(fit, Glm)
    p = fit.required_predictions
    mean = p.sum(glm.linear, p.precision) / p.total_weight
    mean_square = p.sum((glm.linear - mean) ** 2, p.precision) / p.total_weight
    explained_variance = mean_square * p.n / (p.n - 1)
    error_variance = _LATENT_ERROR_VARIANCE[glm.link.name]
    return float(zero_if_rounding(explained_variance / (explained_variance + error_variance)))
