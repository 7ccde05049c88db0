"""OLS, WLS, GLS and GLSAR."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from statsmodels.regression.linear_model import GLS, GLSAR, OLS, WLS

from smreport.adapters.builders.audit import audit, unscaled_covariance
from smreport.adapters.builders.regression import Regression, read_regression
from smreport.adapters.builders.single_equation import SingleEquation
from smreport.adapters.refit.glm import GlmRefitter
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
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Meaning
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, product
from smreport.numerics.basis import Basis

CORRELATED = Absent("its errors are correlated across rows")
CONDITIONAL = Absent("its likelihood is conditional on the first rows")


@reads(OLS)
def read_ols(source: Source) -> Fit:
    fit = _read_independent(source, read_ols)
    if unless_ones(source.model.weights) is None:
        return fit
    return fit.noting(Note(Topic.IGNORED_ARGUMENT, ("OLS", "weights=")))


@reads(WLS)
def read_wls(source: Source) -> Fit:
    weights = floats(source.model.weights)
    return _read_independent(source, read_wls, unless_ones(weights), weights=weights)


@reads(GLS)
def read_gls(source: Source) -> Fit:
    sigma = source.model.sigma
    if sigma is None:
        return _read_independent(source, read_gls)
    if sigma.ndim == 1:
        return _read_independent(source, read_gls, unless_ones(1 / sigma), sigma=sigma)
    if source.rows.dropped:
        raise UnsoundFitError(
            "GLS with a full sigma is fitted wrongly when rows are dropped for missing values. "
            "Drop those rows from the data and from sigma yourself, and fit again."
        )
    return _read_correlated(source)


@reads(GLSAR)
def read_glsar(source: Source) -> Fit:
    fit = _read_correlated(source)
    rho = floats(source.model.rho)
    lags = [Column.of_variable(f"AR({lag})") for lag in range(1, len(rho) + 1)]
    unknown = np.diag(np.full(len(rho), np.nan))
    parameters = fit.parameters.extended(lags, rho, unknown, Meaning(role="extras"))
    with_lags = replace(fit, coefficients=lambda: parameters, design=CORRELATED)
    return with_lags.noting(Note(Topic.CONDITIONAL_LIKELIHOOD))


def _least_squares(source: Source, precision: Array | None = None) -> Regression:
    """Describe a least-squares model as a Gaussian GLM."""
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


def _read_independent(
    source: Source, read: Reader, precision: Array | None = None, **per_row: Array
) -> Fit:
    """Read a fit with uncorrelated errors. `per_row` has the precisions as the class takes them."""

    def refitter() -> GlmRefitter:
        return GlmRefitter.of(source, read, per_row, fit_options=covariance_options(source.raw))

    return read_regression(source, _least_squares(source, precision), refitter)


def _read_correlated(source: Source) -> Fit:
    """Read a fit with correlated errors.

    Inference uses the whitened data. Errors of prediction use the data as they are.
    """
    model = source.model
    regression = _least_squares(source)
    scale = regression.fixed_scale
    sample = Predictions(source.y, product(source.matrix, source.params))
    whitened = Predictions(model.whiten(sample.observed), model.whiten(sample.predicted))
    null = cache(partial(_whitened_null, source, whitened))

    glm = Glm(Gaussian(), IDENTITY, whitened, whitened.predicted)
    identification = audit(source, glm, model.wexog, unscaled_covariance(source)).identification
    covariance = source.covariance(whitened.sse / (whitened.count - identification.rank))
    equation = SingleEquation(
        source=source,
        link=IDENTITY,
        family="correlated",
        identification=identification,
        covariance=lambda: covariance,
        sampler=regression.sample,
        n=whitened.count,  # GLSAR loses the first rows
    )
    likelihood: Likelihood | Absent = CONDITIONAL
    if not isinstance(model, GLSAR):
        likelihood = _gls_likelihood(source, whitened, null, scale)
    deviance = Deviance(
        value=lambda: whitened.sse,
        null=lambda: null().sse,
        pearson=lambda: whitened.sse,
        is_gaussian=True,
        dispersion=scale,
    )
    as_one_series = Dependence(time=np.arange(len(source.y)), in_model=True)
    return equation.fit(
        converged=True,  # each GLSAR step is a complete fit
        estimator=regression.estimator,
        details=regression.details,
        notes=[Note(Topic.R2_UNWHITENED, metrics=("r2",))],
        dependence=dependence_of(source.raw) or as_one_series,
        predictions=sample,
        likelihood=likelihood,
        refitter=CORRELATED,
        residuals=CORRELATED,
        extras=[deviance],
    )


def _whitened_null(source: Source, whitened: Predictions) -> Predictions:
    """Return the intercept-only model's predictions of the whitened response."""
    constant = Basis(source.model.whiten(np.ones((len(source.y), 1))))
    return whitened.predicting(whitened.observed - constant.residuals(whitened.observed))


def _gls_likelihood(
    source: Source, whitened: Predictions, null: Callable[[], Predictions], scale: float | None
) -> Likelihood:
    """Return the whitened data's likelihood, with the Jacobian of the whitening, −½ log |Σ|."""
    sigma = source.model.sigma
    log_jacobian = float(np.log(floats(source.model.cholsigmainv).diagonal()).sum())
    return Likelihood(
        "density",
        lambda: log_likelihood(Gaussian(), whitened, scale) + log_jacobian,
        lambda: log_likelihood(Gaussian(), null(), scale) + log_jacobian,
        scale="fixed" if scale else "uncounted",
        conditions=hash(np.round(sigma / sigma[0, 0], 10).tobytes()),  # Σ, up to its scale
    )
