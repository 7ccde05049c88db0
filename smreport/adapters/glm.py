"""GLM, GLMGam, and the discrete models that are GLMs: Logit, Probit, Poisson, negative binomial."""

import math
from copy import copy
from dataclasses import replace
from typing import Literal

import numpy as np
from statsmodels.discrete import discrete_model as discrete
from statsmodels.gam.generalized_additive_model import GLMGam
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

from smreport.adapters import distributions
from smreport.adapters.engines import model_spec
from smreport.adapters.formula import read_terms
from smreport.adapters.penalised import reads
from smreport.adapters.recipe import Recipe, RecipeFolds, log_linear_mean, optimiser_options
from smreport.adapters.regression import Regression, evaluate_at, read_regression
from smreport.adapters.source import Reader, Source, data_changed, unless_ones
from smreport.core.arrays import floats, weighted
from smreport.core.coefficients import Coefficients
from smreport.core.families import Binomial, Family, Gaussian, NegativeBinomial, Poisson
from smreport.core.fit import Fit
from smreport.core.glm import Link, negative_binomial_null
from smreport.errors import UnsoundFitError

SHIFTS = ("offset", "exposure")
_BINARY_LINKS = {
    discrete.Logit: distributions.link_of(links.Logit()),
    discrete.Probit: distributions.link_of(links.Probit()),
}


def _scale(source: Source, family: Family) -> Literal["X2", "dev"] | float:
    """The model remembers only its latest fit's choice, so the result's value decides."""
    model, scale = source.model, float(source.raw.scale)
    if scale == 1 and not family.has_scale:
        return 1.0
    if model.scaletype is None and math.isclose(scale, vars(model).get("scale", np.nan)):
        return "X2"
    glm = evaluate_at(source, glm_regression(source, 1.0))
    p = glm.sample
    theirs = weighted(p.errors**2, floats(model.iweights)) / family.variance(p.predicted)
    if math.isclose(scale * source.raw.df_resid, theirs.sum(), rel_tol=1e-6):
        return "X2"
    return (
        "dev"
        if math.isclose(scale * source.raw.df_resid, family.deviance(p), rel_tol=1e-6)
        else scale
    )


def glm_regression(source: Source, scale: Literal["X2", "dev"] | float) -> Regression:
    model = source.model
    family, link = distributions.family_of(model.family), distributions.link_of(model.family.link)
    uses = (*SHIFTS, "freq_weights", "var_weights")

    def recipe() -> Recipe:
        theirs = copy(model.family)
        theirs.n = 1  # Binomial keeps the trials of the last model that used it
        method = vars(source.raw).get("method", "IRLS")
        options = {"scale": scale, "method": method}
        return Recipe(
            GLM, model.data.endog, source.matrix, source.per_row(*uses), {"family": theirs}, options
        )

    quasi = scale != 1 and not family.has_scale
    name = f"quasi-{family.name}" if quasi else family.name
    return Regression(
        f"GLM ({name}, {link.name})",
        family,
        link,
        read_glm,
        recipe,
        uses,
        scale,
        unless_ones(model.var_weights) if model._has_var_weights else None,
        unless_ones(model.freq_weights) if model._has_freq_weights else None,
        unless_ones(model.n_trials) if family.outcome == "binary" else None,
        distributions.describe(family, link),
    )


@reads(GLM)
def read_glm(source: Source) -> Fit:
    model = glm_regression(source, _scale(source, distributions.family_of(source.model.family)))
    remarks, notes = {}, []
    if model.family.has_scale:
        remarks["null_log_likelihood"] = (
            "The null model has its own dispersion; statsmodels' llnull uses the full model's."
        )
        if not (isinstance(model.family, Gaussian) and model.link.name == "identity"):
            remarks["log_likelihood"] = remarks["aic"] = (
                "The likelihood is maximised over the dispersion; statsmodels uses Pearson's."
            )
    elif model.family.outcome == "binary" and model.precision is not None:
        remarks["log_likelihood"] = remarks["aic"] = (
            "The likelihood is that of the counts; statsmodels' weighted one is not a probability."
        )
    if model.trials is not None and model.scale == "X2" and not source.errors.robust_to:
        notes.append("Standard errors count the trials in the dispersion, which statsmodels omits.")
    return read_regression(source, model._replace(remarks=remarks, notes=notes))


def _discrete(
    source: Source, name: str, family: Family, link: Link, reader: Reader, **options: object
) -> Regression:
    uses = SHIFTS if family.outcome == "count" else ("offset",)

    def recipe() -> Recipe:
        arrays = source.y, source.matrix, source.per_row(*uses)
        return Recipe(
            type(source.model), *arrays, options, optimiser_options(source), source.params
        )

    return Regression(
        name, family, link, reader, recipe, uses, details=distributions.describe(family, link)
    )


@reads(discrete.Logit, discrete.Probit)
def read_binary(source: Source) -> Fit:
    kind = discrete.Probit if isinstance(source.model, discrete.Probit) else discrete.Logit
    model = _discrete(source, kind.__name__, Binomial(), _BINARY_LINKS[kind], read_binary)
    return read_regression(source, model)


@reads(discrete.Poisson)
def read_poisson(source: Source) -> Fit:
    model = _discrete(source, "Poisson", Poisson(), distributions.LOG, read_poisson)
    return read_regression(source, model)


@reads(discrete.NegativeBinomial, discrete.NegativeBinomialP)
def read_negative_binomial(source: Source) -> Fit:
    method = vars(source.model).get("loglike_method")
    power = {None: vars(source.model).get("parameterization"), "nb1": 1}.get(method, 2)
    options = {"loglike_method": method} if method else {"p": power}
    family = NegativeBinomial(1.0 if method == "geometric" else float(source.params[-1]), power)
    if family.alpha <= 0:
        raise UnsoundFitError(
            f"alpha is {family.alpha:.3g}, which no negative binomial has: the counts are not "
            "overdispersed. Fit a Poisson model instead."
        )
    name = "Negative binomial" + ("" if power == 2 else f" (NB{power:g})")
    model = _discrete(source, name, family, distributions.LOG, read_negative_binomial, **options)
    if method == "geometric":
        return read_regression(source, model._replace(estimator="Geometric"))
    fit = read_regression(source, model._replace(details={"Family": name, "Link": "Log"}))
    glm = fit.glm
    assert fit.likelihood and fit.design and glm
    return replace(
        fit,
        likelihood=replace(
            fit.likelihood, null=lambda: negative_binomial_null(glm, family), null_k=2
        ),
        design=replace(fit.design, family=(name, "log"), boundary=(Poisson(), "log")),
        refitter=lambda: RecipeFolds(model.recipe(), log_linear_mean),
    )


@reads(GLMGam)
def read_gam(source: Source) -> Fit:
    raw, smoother, size = source.raw, source.model.smoother, source.model.k_exog_linear
    scale = float(raw.scale)
    model = glm_regression(source, scale)
    glm = evaluate_at(source, model)
    scratch = copy(raw)
    scratch._cache = {}  # so that the result's own is left alone
    edf = floats(scratch.edf)
    df_resid = float(glm.sample.rows - edf.sum())
    weights, residuals = glm.working
    score = weighted(residuals, weights) @ source.matrix[:, :size]  # of the unpenalised columns
    if (
        score @ floats(raw.normalized_cov_params)[:size, :size] @ score
        > scale + glm.sample.rounding_floor
    ):
        raise data_changed()

    def coefficients() -> list[Coefficients]:
        terms = read_terms(
            source.names[:size], model_spec(source.model, "_linear"), source.formula, None
        ).columns
        errors = np.sqrt(source.covariance().diagonal())[:size]
        ratio = distributions.ratio_name(model.family, model.link)
        smooths = [f"s({name})" for name in smoother.variable_names]
        spent = floats([edf[size:][columns].sum() for columns in smoother.mask])
        return [
            Coefficients(
                terms, source.params[:size], errors, source.inference_df(df_resid), ratio=ratio
            ),
            Coefficients(
                smooths, spent, spent * np.nan, title="Effective degrees of freedom", role="extras"
            ),
        ]

    return source.fit(
        uses=model.uses,
        estimator=f"GAM ({model.family.name}, {model.link.name})",
        predictions=glm.sample,
        k=float(edf.sum()),
        df_resid=df_resid,
        coefficients=coefficients,
        likelihood=distributions.likelihood(glm, scaled=scale != 1),
        statistics=distributions.statistics(glm, df_resid),
        details=dict(model.details),
        remarks={"k": "k is the effective degrees of freedom of the penalised fit."},
        limits="its smooth terms are penalised and built from all the rows",
    )
