"""OLS, WLS, GLS and GLSAR."""

from dataclasses import replace
from functools import cache

import numpy as np
from statsmodels.regression.linear_model import GLS, GLSAR, OLS, WLS

from smreport.adapters.builders.audit import audit, unscaled_covariance
from smreport.adapters.builders.regression import GlmRefitter, Regression, read_regression
from smreport.adapters.statsmodels.covariance import covariance_options, dependence_of, fixed_scale
from smreport.adapters.statsmodels.distributions import IDENTITY, log_likelihood
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Reader, Source, unless_ones
from smreport.errors import UnsoundFitError
from smreport.formula.terms import Column
from smreport.likelihoods.families import Gaussian
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Absent, Deviance, Likelihood
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Meaning
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, product
from smreport.numerics.basis import Basis

CORRELATED = Absent("its errors are correlated across rows")


def _least_squares(source: Source, precision: Array | None = None) -> Regression:
    model = source.model
    if vars(model).get("offset") is not None:
        raise UnsoundFitError(
            f"{type(model).__name__} ignores offset= when it fits, so the estimates are not "
            "those of the model you wrote. Subtract the offset from the response, or use GLM."
        )
    return Regression(
        type(model).__name__,
        Gaussian(),
        IDENTITY,
        uses=("weights",),
        scale=fixed_scale(source.raw) or "X2",
        precision=precision,
        details={"Family": "Gaussian", "Link": "Identity"},
        notes=() if model.k_constant else [Note(Topic.R2_ABOUT_MEAN, metrics=("r2",))],
    )


def _read(source: Source, read: Reader, model: Regression, **per_row: Array) -> Fit:
    def refitter() -> GlmRefitter:
        return GlmRefitter.of(source, read, per_row, fit_options=covariance_options(source.raw))

    return read_regression(source, model, refitter)


@reads(OLS)
def read_ols(source: Source) -> Fit:
    fit = _read(source, read_ols, _least_squares(source))
    if unless_ones(source.model.weights) is None:
        return fit
    return fit.noting(Note(Topic.IGNORED_ARGUMENT, ("OLS", "weights=")))


@reads(WLS)
def read_wls(source: Source) -> Fit:
    weights = floats(source.model.weights)
    return _read(source, read_wls, _least_squares(source, unless_ones(weights)), weights=weights)


@reads(GLS)
def read_gls(source: Source) -> Fit:
    sigma = source.model.sigma
    if sigma is None:
        return _read(source, read_gls, _least_squares(source))
    if sigma.ndim == 1:
        return _read(source, read_gls, _least_squares(source, unless_ones(1 / sigma)), sigma=sigma)
    if source.rows.dropped:
        raise UnsoundFitError(
            "GLS with a full sigma is fitted wrongly when rows are dropped for missing values. "
            "Drop those rows from the data and from sigma yourself, and fit again."
        )
    return _read_whitened(source, floats(source.model.cholsigmainv).diagonal())


@reads(GLSAR)
def read_glsar(source: Source) -> Fit:
    fit, rho = _read_whitened(source, None), floats(source.model.rho)
    lags = [Column.of_variable(f"AR({lag})") for lag in range(1, len(rho) + 1)]
    unknown = np.diag(rho * np.nan)
    parameters = fit.parameters.extended(lags, rho, unknown, Meaning(role="extras"))
    with_lags = replace(fit, coefficients=lambda: parameters, design=CORRELATED)
    return with_lags.noting(Note(Topic.CONDITIONAL_LIKELIHOOD))


def _read_whitened(source: Source, root_diagonal: Array | None) -> Fit:
    """Correlated errors: inference uses the whitened data, and errors the data as they are."""
    model, regression = source.model, _least_squares(source)
    sample = Predictions(source.y, product(source.matrix, source.params))
    white = Predictions(model.whiten(sample.observed), model.whiten(sample.predicted))
    glm = Glm(Gaussian(), IDENTITY, white, white.predicted)
    checked = audit(source, glm, model.wexog, unscaled_covariance(source))
    df_resid, fixed = float(white.count - checked.rank), regression.fixed_scale
    covariance = source.covariance(white.sse / df_resid)

    @cache
    def null() -> Predictions:
        ones = Basis(model.whiten(np.ones((len(source.y), 1))))
        return white.predicting(white.observed - ones.residuals(white.observed))

    likelihood: Likelihood | Absent = Absent("its likelihood is conditional on the first rows")
    if root_diagonal is not None:
        jacobian = float(np.log(root_diagonal).sum())
        likelihood = Likelihood(
            "density",
            lambda: log_likelihood(Gaussian(), white, fixed) + jacobian,
            lambda: log_likelihood(Gaussian(), null(), fixed) + jacobian,
            scale="fixed" if fixed else "uncounted",
            conditions=hash(np.round(model.sigma / model.sigma[0, 0], 10).tobytes()),
        )
    df = source.inference_df(df_resid)
    return source.fit(
        estimator=regression.estimator,
        coefficients=lambda: source.parameters(covariance, df=df, aliasing=checked.aliasing),
        k=checked.rank,
        df_resid=df_resid,
        details=regression.details,
        flaws=Flaws(aliased=source.named(checked.aliased)),  # each GLSAR step is a complete fit
        notes=[Note(Topic.R2_UNWHITENED, metrics=("r2",))],
        dependence=dependence_of(source.raw)
        or Dependence(time=np.arange(len(source.y)), in_model=True),
        predictions=sample,
        likelihood=likelihood,
        design=source.design(Basis(source.matrix), "correlated"),
        predictor=lambda: regression.predictor(source),
        refitter=CORRELATED,
        residuals=CORRELATED,
        extras=[Deviance(lambda: white.sse, lambda: null().sse, lambda: white.sse, True, fixed)],
    )
