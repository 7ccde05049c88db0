"""GLM, and the discrete models that are GLMs: Logit, Probit, Poisson, negative binomial."""

import math
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Literal

from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod.generalized_linear_model import GLM

from smreport.adapters.builders.regression import (
    GlmRefitter,
    Regression,
    evaluate_at,
    read_regression,
)
from smreport.adapters.refit.ascent import LikelihoodRefitter
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.covariance import covariance_options
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import SHIFTS, Reader, Source, unless_ones
from smreport.errors import UnsoundFitError
from smreport.likelihoods.families import Binomial, Family, Gaussian, NegativeBinomial, Poisson
from smreport.likelihoods.glm import Glm, negative_binomial_null
from smreport.likelihoods.means import Counts
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictor import Linear, Mean, Predictor
from smreport.numerics.arrays import floats, weighted

_LIKELIHOOD = ("log_likelihood", "aic")


def glm_regression(source: Source) -> Regression:
    model = source.model
    family, link = distributions.family_of(model.family), distributions.link_of(model.family.link)
    return Regression(
        f"GLM ({family.name}, {link.name})",
        family,
        link,
        (*SHIFTS, "freq_weights", "var_weights"),
        precision=unless_ones(model.var_weights) if model._has_var_weights else None,
        frequency=unless_ones(model.freq_weights) if model._has_freq_weights else None,
        trials=unless_ones(model.n_trials) if family.outcome == "binary" else None,
        details=distributions.describe(family, link),
    )


def _scale(source: Source, regression: Regression) -> Literal["X2", "dev"] | float:
    """The model remembers only its latest fit's choice, so the result's value decides."""
    model, scale, family = source.model, float(source.raw.scale), regression.family
    if scale == 1 and not family.has_scale:
        return 1.0
    if model.scaletype is None and math.isclose(scale, vars(model).get("scale", math.nan)):
        return "X2"
    p, total = evaluate_at(source, regression).predictions, scale * source.raw.df_resid
    theirs = weighted(p.errors**2, floats(model.iweights)) / family.variance(p.predicted)
    if math.isclose(total, theirs.sum(), rel_tol=1e-6) or not scale > 0:
        return "X2"
    return "dev" if math.isclose(total, family.deviance(p), rel_tol=1e-6) else scale


def _differences(source: Source, model: Regression) -> list[Note]:
    """Why a number is not the one in statsmodels' summary."""
    notes = []
    if model.family.has_scale and not model.fixed_scale:
        notes.append(Note(Topic.NULL_DISPERSION, metrics=("null_log_likelihood",)))
        if not (isinstance(model.family, Gaussian) and model.link.name == "identity"):
            notes.append(Note(Topic.BEST_DISPERSION, metrics=_LIKELIHOOD))
    elif model.family.outcome == "binary" and model.precision is not None:
        notes.append(Note(Topic.LIKELIHOOD_OF_COUNTS, metrics=_LIKELIHOOD))
    if model.trials is not None and model.scale == "X2" and not source.errors.robust_to:
        notes.append(Note(Topic.TRIALS_IN_DISPERSION))
    return notes


@reads(GLM)
def read_glm(source: Source) -> Fit:
    model = glm_regression(source)
    model = model._replace(scale=_scale(source, model))
    if model.scale != 1 and not model.family.has_scale:
        model = model._replace(estimator=f"GLM (quasi-{model.family.name}, {model.link.name})")

    def refitter() -> GlmRefitter:
        family = copy(source.model.family)
        family.n = 1  # Binomial keeps the trials of the last model that used it
        return GlmRefitter.of(
            source,
            read_glm,
            source.per_row(*model.uses) | {"endog": floats(source.model.data.endog)},
            options={"family": family},
            fit_options={"scale": model.scale} | covariance_options(source.raw),
            start=[("exog", source.params)],
        )

    return read_regression(source, model._replace(notes=_differences(source, model)), refitter)


def _discrete(source: Source, name: str, family: Family) -> Regression:
    link = distributions.link_of_model(source.model)
    assert link
    uses = SHIFTS if family.outcome == "count" else ("offset",)
    return Regression(name, family, link, uses, details=distributions.describe(family, link))


@reads(discrete.Logit, discrete.Probit, discrete.Poisson)
def read_discrete(source: Source) -> Fit:
    kinds = discrete.Logit, discrete.Probit, discrete.Poisson
    kind = next(kind for kind in kinds if isinstance(source.model, kind))
    model = _discrete(source, kind.__name__, Poisson() if kind is discrete.Poisson else Binomial())
    return read_regression(source, model, lambda: _discrete_refitter(source, model, read_discrete))


def _discrete_refitter(
    source: Source, model: Regression, read: Reader, **options: object
) -> GlmRefitter:
    optimiser = vars(source.raw).get("mle_settings", {}).get("optimizer", "newton")
    search = {"method": optimiser, "maxiter": 500, "disp": False}
    return GlmRefitter.of(
        source,
        read,
        source.per_row(*model.uses),
        options=options,
        fit_options=search | covariance_options(source.raw),
        start=[("exog", source.params)],
    )


@reads(discrete.NegativeBinomial, discrete.NegativeBinomialP)
def read_negative_binomial(source: Source) -> Fit:
    method = vars(source.model).get("loglike_method")
    if method == "geometric":
        model = _discrete(source, "Geometric", NegativeBinomial(1.0))
        build = partial(
            _discrete_refitter, source, model, read_negative_binomial, loglike_method=method
        )
        return read_regression(source, model, build)
    power = {None: vars(source.model).get("parameterization"), "nb1": 1}.get(method, 2)
    family = NegativeBinomial(float(source.params[-1]), power)
    if family.alpha <= 0:
        raise UnsoundFitError(
            f"alpha is {family.alpha:.3g}, which no negative binomial has: the counts are not "
            "overdispersed. Fit a Poisson model instead."
        )
    name = "Negative binomial" + ("" if power == 2 else f" (NB{power:g})")
    model = _discrete(source, name, family)._replace(details={"Family": name, "Link": "Log"})

    def refitter() -> LikelihoodRefitter:
        return LikelihoodRefitter.of(
            source,
            read_negative_binomial,
            source.per_row(*SHIFTS),
            options={"loglike_method": method} if method else {"p": power},
            fit_options=covariance_options(source.raw),
            start=[("exog", source.params[:-1]), (None, source.params[-1:])],
            positive=True,
        )

    fit = read_regression(source, model, refitter)
    glm = fit.find(Glm)
    assert fit.likelihood and fit.design and glm

    def predictor() -> Predictor:
        found = require(fit.predictor, "Prediction")()
        alpha = Linear(slice(source.size, None), None)
        return replace(found, density=Mean([*found.mean.linears, alpha], Counts(power).log_density))

    return replace(
        fit,
        predictor=predictor,
        likelihood=replace(
            fit.likelihood, null=lambda: negative_binomial_null(glm, family), null_k=2, hidden_k=0
        ),
        design=replace(fit.design, family=(name, "log"), boundary=(Poisson(), "log")),
    )
