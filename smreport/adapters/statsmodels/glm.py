"""GLM, and the discrete models that are GLMs: Logit, Probit, Poisson, negative binomial."""

import math
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod.generalized_linear_model import GLM

from smreport.adapters.builders.regression import Regression, Scale, evaluate_at, read_regression
from smreport.adapters.refit.ascent import LikelihoodRefitter
from smreport.adapters.refit.glm import GlmRefitter
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.covariance import covariance_options
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import (
    SHIFTS,
    Reader,
    Source,
    diverged,
    has_converged,
    unless_ones,
)
from smreport.errors import UnsoundFitError
from smreport.likelihoods.families import Binomial, Family, Gaussian, NegativeBinomial, Poisson
from smreport.likelihoods.glm import Glm, negative_binomial_null
from smreport.likelihoods.means import Counts
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictor import Linear, Mean, Predictor
from smreport.numerics.arrays import floats, weighted

LIKELIHOOD_METRICS = ("log_likelihood", "aic")
SCALE_TOLERANCE = 1e-6  # relative, between the result's dispersion and one that is recomputed
MOST_ITERATIONS = 500


@reads(GLM)
def read_glm(source: Source) -> Fit:
    model = glm_regression(source)
    model = replace(model, scale=_scale(source, model))
    if model.scale != 1 and not model.family.has_scale:
        model = replace(model, estimator=f"GLM (quasi-{model.family.name}, {model.link.name})")
    model = replace(model, notes=_differences_from_summary(source, model))
    return read_regression(source, model, partial(_glm_refitter, source, model))


def glm_regression(source: Source) -> Regression:
    """Describe a GLM's family, link and weights."""
    model = source.model
    family = distributions.family_of(model.family)
    link = distributions.link_of(model.family.link)
    return Regression(
        f"GLM ({family.name}, {link.name})",
        family,
        link,
        uses=(*SHIFTS, "freq_weights", "var_weights"),
        precision=unless_ones(model.var_weights) if model._has_var_weights else None,
        frequency=source.frequency(),
        trials=unless_ones(model.n_trials) if family.outcome == "binary" else None,
        details=distributions.describe(family, link),
    )


def _scale(source: Source, regression: Regression) -> Scale:
    """Work out the `scale=` that was passed to fit().

    The model remembers only its latest fit's choice, so the result's value decides.
    """
    model = source.model
    family = regression.family
    scale = float(source.raw.scale)
    if scale == 1 and not family.has_scale:
        return 1.0
    is_latest_fit = math.isclose(scale, vars(model).get("scale", math.nan))
    if (is_latest_fit and model.scaletype is None) or not scale > 0:
        return "X2"
    sample = evaluate_at(source, regression).predictions
    total = scale * source.raw.df_resid
    # statsmodels' own weights leave out binomial trials.
    pearson = weighted(sample.errors**2, floats(model.iweights)) / family.variance(sample.predicted)
    if math.isclose(total, pearson.sum(), rel_tol=SCALE_TOLERANCE):
        return "X2"
    if math.isclose(total, family.deviance(sample), rel_tol=SCALE_TOLERANCE):
        return "dev"
    return scale


def _differences_from_summary(source: Source, model: Regression) -> list[Note]:
    """Return notes on why a number is not the one in statsmodels' summary."""
    notes = []
    if model.family.has_scale and not model.fixed_scale:
        notes.append(Note(Topic.NULL_DISPERSION, metrics=("null_log_likelihood",)))
        is_least_squares = isinstance(model.family, Gaussian) and model.link.name == "identity"
        if not is_least_squares:
            notes.append(Note(Topic.BEST_DISPERSION, metrics=LIKELIHOOD_METRICS))
    elif model.family.outcome == "binary" and model.precision is not None:
        notes.append(Note(Topic.LIKELIHOOD_OF_COUNTS, metrics=LIKELIHOOD_METRICS))
    if model.trials is not None and model.scale == "X2" and not source.errors.robust_to:
        notes.append(Note(Topic.TRIALS_IN_DISPERSION))
    return notes


def _glm_refitter(source: Source, model: Regression) -> GlmRefitter:
    family = copy(source.model.family)
    family.n = 1  # Binomial keeps the trials of the last model that used it
    # Among redundant columns, one of statsmodels' solvers may converge where another wanders.
    solver = vars(source.raw).get("mle_settings", {}).get("wls_method", "lstsq")
    return GlmRefitter.of(
        source,
        read_glm,
        source.per_row(*model.uses) | {"endog": floats(source.model.data.endog)},
        options={"family": family},
        fit_options={"scale": model.scale, "wls_method": solver} | covariance_options(source.raw),
        start=[("exog", source.params)],
    )


@reads(discrete.Logit, discrete.Probit, discrete.Poisson)
def read_discrete(source: Source) -> Fit:
    if isinstance(source.model, discrete.Poisson):
        return _read_discrete_glm(source, read_discrete, "Poisson", Poisson())
    name = "Logit" if isinstance(source.model, discrete.Logit) else "Probit"
    return _read_discrete_glm(source, read_discrete, name, Binomial())


def _discrete_regression(source: Source, name: str, family: Family) -> Regression:
    link = distributions.link_of_model(source.model)
    assert link
    uses = SHIFTS if family.outcome == "count" else ("offset",)
    return Regression(name, family, link, uses, details=distributions.describe(family, link))


def _read_discrete_glm(
    source: Source, read: Reader, name: str, family: Family, **options: object
) -> Fit:
    """Read a discrete model with no parameter but β. `options` are for its constructor."""
    model = _discrete_regression(source, name, family)

    def refitter() -> GlmRefitter:
        optimiser = vars(source.raw).get("mle_settings", {}).get("optimizer", "newton")
        search = {"method": optimiser, "maxiter": MOST_ITERATIONS, "disp": False}
        return GlmRefitter.of(
            source,
            read,
            source.per_row(*model.uses),
            options=options,
            fit_options=search | covariance_options(source.raw),
            start=[("exog", source.params)],
        )

    return read_regression(source, model, refitter)


@reads(discrete.NegativeBinomial, discrete.NegativeBinomialP)
def read_negative_binomial(source: Source) -> Fit:
    if isinstance(source.model, discrete.NegativeBinomialP):
        power = source.model.parameterization
        return _read_with_alpha(source, power, {"p": power})
    method = source.model.loglike_method
    if method == "geometric":
        family = NegativeBinomial(1.0)
        return _read_discrete_glm(
            source, read_negative_binomial, "Geometric", family, loglike_method=method
        )
    power = 1 if method == "nb1" else 2
    return _read_with_alpha(source, power, {"loglike_method": method})


def _read_with_alpha(source: Source, power: float, options: dict[str, Any]) -> Fit:
    """Read a negative binomial with variance μ + αμ^power, whose last parameter is α."""
    family = NegativeBinomial(float(source.params[-1]), power)
    if family.alpha <= 0:
        if not has_converged(source.raw):  # then α says nothing about the counts
            raise diverged(source)
        raise UnsoundFitError(
            f"alpha is {family.alpha:.3g}, which no negative binomial has: the counts are not "
            "overdispersed. Fit a Poisson model instead."
        )
    name = "Negative binomial" if power == 2 else f"Negative binomial (NB{power:g})"
    model = _discrete_regression(source, name, family)
    model = replace(model, details={"Family": name, "Link": "Log"})
    fit = read_regression(source, model, partial(_alpha_refitter, source, options))

    # That is the GLM at a known α. What follows allows for its being estimated.
    glm = fit.find(Glm)
    assert fit.likelihood and fit.design and glm
    null = partial(negative_binomial_null, glm, family)
    return replace(
        fit,
        predictor=partial(_predictor_with_density, fit, power),
        likelihood=replace(fit.likelihood, null=null, null_k=2, hidden_k=0),
        design=replace(fit.design, family=(name, "log"), boundary=(Poisson(), "log")),
    )


def _alpha_refitter(source: Source, options: dict[str, Any]) -> LikelihoodRefitter:
    return LikelihoodRefitter.of(
        source,
        read_negative_binomial,
        source.per_row(*SHIFTS),
        options=options,
        fit_options=covariance_options(source.raw),
        start=[("exog", source.params[:-1]), (None, source.params[-1:])],
        positive=True,
    )


def _predictor_with_density(fit: Fit, power: float) -> Predictor:
    """Add the density of a count, which depends on α as well as on the mean."""
    predictor = require(fit.predictor, "Prediction")()
    alpha = Linear(slice(predictor.main, None), None)
    density = Mean([*predictor.mean.linears, alpha], Counts(power).log_density)
    return replace(predictor, density=density)
