"""Metrics of the fitted model as a whole: its size, variances and deviance."""

import math
from functools import partial
from typing import Any

import numpy as np

from smreport.metrics.accuracy import r2, require_variation, zero_if_rounding
from smreport.metrics.metric import (
    ALWAYS,
    BINARY,
    GAUSSIAN,
    NEVER,
    NUMERIC,
    UNPREDICTED,
    Need,
    Undefined,
    declare,
    extra,
    has,
)
from smreport.model.capabilities import Deviance, Variances
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions

size = partial(declare, group="Size", form="count")
explained = partial(declare, group="Explained variation", better="higher", form="unitless")
deviances = partial(declare, group="Deviance", needs=(has(Deviance, "the model is not a GLM"),))

COUNTED = Need(lambda fit: math.isfinite(fit.k), "the fit has no parameter count")
NOT_GAUSSIAN = Need(lambda fit: not GAUSSIAN.met(fit))
ROBUST = Need(lambda fit: fit.errors.robust_to)
MIXED = has(Variances, "the model has no random effects")


@size(
    "N",
    "The number of observations, n, counting frequency weights and binomial trials.",
    reads="cases",
    needs=(
        Need(lambda fit: len(fit.observations.observed), "its adapter does not count the rows"),
    ),
    in_tables=ALWAYS,
)
def n(p: Predictions) -> float:
    return float(p.n)


@size(
    "Events",
    "The number of observations that had the outcome.",
    reads="cases",
    needs=(Need(lambda fit: fit.observations.is_binary, BINARY.otherwise),),
    default=UNPREDICTED,
    in_tables=UNPREDICTED,
)
def events(p: Predictions) -> float:
    return p.events


@size(
    "Mean of response",
    "On the rows used, with the model's weights.",
    reads="predictions",
    form="units",
    needs=(NUMERIC,),
    default=NEVER,
)
def mean_y(p: Predictions) -> float:
    return float(p.level)


@size(
    "Groups",
    "The number of groups or clusters.",
    needs=(Need(lambda fit: fit.dependence.clusters, "the model has no groups or clusters"),),
    in_tables=Need(lambda fit: fit.dependence.in_model),  # the error type counts the others
)
def n_groups(fit: Fit) -> float:
    return fit.dependence.units


@size(
    "Parameters",
    "k: the rank of the design plus jointly estimated extras. Unless a note says otherwise, the "
    "residual variance of a linear model or GLM is not counted.",
    needs=(COUNTED,),
)
def k(fit: Fit) -> float:
    return fit.k


@size("Residual df", "Rows less the rank of the design.", needs=(COUNTED,), default=NEVER)
def df_resid(fit: Fit) -> float:
    return fit.df_resid


def _spare_rows(fit: Fit) -> float:
    if fit.df_resid <= 0:
        raise Undefined("there are no more observations than parameters")
    return fit.df_resid


@explained("Adjusted R²", "1 − (1 − R²)(n − 1)/(n − rank).", needs=(GAUSSIAN,), in_tables=ALWAYS)
def adj_r2(fit: Fit) -> float:
    p = fit.required_predictions
    return float(zero_if_rounding(1 - (1 - r2(p)) * (p.n - 1) / _spare_rows(fit)))


def _share(part: float, rest: float) -> float:
    return float(zero_if_rounding(part / (part + rest)))


@explained(
    "Marginal R²",
    "Nakagawa's share of the variance due to the fixed effects.",
    needs=(MIXED,),
    in_tables=ALWAYS,
)
def r2_marginal(fit: Fit) -> float:
    fixed, random, error = extra(fit, Variances)
    return _share(fixed, random + error)


@explained(
    "Conditional R²",
    "Nakagawa's share of the variance due to the fixed and random effects together.",
    needs=(MIXED,),
    in_tables=ALWAYS,
)
def r2_conditional(fit: Fit) -> float:
    fixed, random, error = extra(fit, Variances)
    return _share(fixed + random, error)


@explained(
    "ICC",
    "The random effects' share of the variance that the fixed effects leave, averaged over rows.",
    better=None,
    needs=(MIXED,),
    in_tables=ALWAYS,
)
def icc(fit: Fit) -> float:
    _, random, error = extra(fit, Variances)
    return _share(random, error)


@declare(
    "Residual SE",
    "√(SSE/residual df), with any precision weights.",
    group="Error",
    better="lower",
    form="units",
    needs=(GAUSSIAN,),
)
def residual_se(fit: Fit) -> float:
    return math.sqrt(deviance(fit) / _spare_rows(fit))


def _unseen_deviance(p: Predictions) -> Any:
    if p.unit_deviance is None:
        raise Undefined("the model gives no deviance for a new row in these units")
    return p.mean(p.unit_deviance) * p.unseen


@deviances(
    "Deviance",
    "Twice the distance in log-likelihood from a perfect fit, at a dispersion of 1.",
    better="lower",
    form="units",
    default=NOT_GAUSSIAN,
    elsewhere=_unseen_deviance,
)
def deviance(fit: Fit) -> float:
    return extra(fit, Deviance).value()


@deviances(
    "Null deviance", "The deviance of the intercept-only model.", form="units", default=NEVER
)
def null_deviance(fit: Fit) -> float:
    return extra(fit, Deviance).null()


@deviances(
    "Deviance explained",
    "1 − the deviance over that of the intercept-only model.",
    better="higher",
    form="unitless",
    default=NOT_GAUSSIAN,
    in_tables=Need(
        lambda fit: NOT_GAUSSIAN.met(fit) and fit.likelihood and fit.likelihood.kind != "mass"
    ),
)
def deviance_explained(fit: Fit) -> float:
    require_variation(fit.required_predictions, "response")
    return float(np.round(1 - deviance(fit) / null_deviance(fit), 12)) + 0.0


@deviances(
    "Dispersion",
    "Pearson's χ² over the residual degrees of freedom.",
    default=Need(
        lambda fit: (
            NOT_GAUSSIAN.met(fit)
            and not (BINARY.met(fit) and fit.required_predictions.trials is None)
        )
    ),
    in_tables=Need(lambda fit: fit.likelihood and fit.likelihood.kind == "quasi"),
)
def dispersion(fit: Fit) -> float:
    return extra(fit, Deviance).pearson() / _spare_rows(fit)
