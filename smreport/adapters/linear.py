"""OLS, WLS, GLS and GLSAR."""

from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import GLS, GLSAR, OLS, WLS

from smreport.adapters.audit import audit, unscaled_covariance
from smreport.adapters.distributions import IDENTITY
from smreport.adapters.penalised import reads
from smreport.adapters.recipe import Recipe
from smreport.adapters.regression import Regression, held_out, read_regression
from smreport.adapters.source import Source, ignored_note, unless_ones
from smreport.core.arrays import Array, floats, product
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.families import Gaussian
from smreport.core.fit import Fit, Likelihood
from smreport.core.glm import Glm
from smreport.core.lazy import once
from smreport.core.predictions import Predictions
from smreport.errors import UnsoundFitError


def _least_squares(
    source: Source, reader: Any, precision: Array | None, **per_row: Any
) -> Regression:
    model = source.model
    if vars(model).get("offset") is not None:
        raise UnsoundFitError(
            f"{type(model).__name__} ignores offset= when it fits, so the estimates are not "
            "those of the model you wrote. Subtract the offset from the response, or use GLM."
        )
    remarks = {}
    if not model.k_constant:
        remarks["r2"] = (
            "R² is about the mean. statsmodels, seeing no intercept, prints it about zero."
        )
    return Regression(
        type(model).__name__,
        Gaussian(),
        IDENTITY,
        reader,
        lambda: Recipe(type(model), source.y, source.matrix, per_row),
        uses=("weights",),
        scale="X2",
        precision=precision,
        details={"Family": "Gaussian", "Link": "Identity"},
        remarks=remarks,
    )


@reads(OLS)
def read_ols(source: Source) -> Fit:
    model = _least_squares(source, read_ols, None)
    if unless_ones(source.model.weights) is not None:
        model = model._replace(notes=[ignored_note(source.model, "weights=") + " WLS uses them."])
    return read_regression(source, model)


@reads(WLS)
def read_wls(source: Source) -> Fit:
    weights = floats(source.model.weights)
    model = _least_squares(source, read_wls, unless_ones(weights), weights=weights)
    return read_regression(source, model)


@reads(GLS)
def read_gls(source: Source) -> Fit:
    sigma = source.model.sigma
    if sigma is None:
        return read_regression(source, _least_squares(source, read_gls, None))
    if sigma.ndim == 1:
        model = _least_squares(source, read_gls, unless_ones(1 / sigma), sigma=sigma)
        return read_regression(source, model)
    if source.rows.dropped:
        raise UnsoundFitError(
            "GLS with a full sigma is fitted wrongly when rows are dropped for missing values. "
            "Drop those rows from the data and from sigma yourself, and fit again."
        )
    return _read_whitened(source, floats(source.model.cholsigmainv).diagonal())


@reads(GLSAR)
def read_glsar(source: Source) -> Fit:
    fit, rho = _read_whitened(source, None), floats(source.model.rho)
    lags = [f"AR({lag})" for lag in range(1, len(rho) + 1)]
    extras = Coefficients(lags, rho, rho * np.nan, role="extras")
    note = (
        "GLSAR's likelihood is conditional on the first rows and on the autocorrelation, so it "
        "gives no information criteria. Predictions are Xb, without the autocorrelated error."
    )
    return replace(
        fit, coefficients=lambda: [*fit.blocks, extras], notes=[*fit.notes, note], design=None
    )


def _read_whitened(source: Source, root_diagonal: Array | None) -> Fit:
    """Correlated errors: inference uses the whitened data, and errors the data as they are."""
    model, spec = source.model, _least_squares(source, None, None)
    sample = Predictions(source.y, product(source.matrix, source.params))
    white = Predictions(model.whiten(sample.observed), model.whiten(sample.predicted))
    glm = Glm(Gaussian(), IDENTITY, white, white.predicted)
    checked = audit(source, glm, model.wexog, unscaled_covariance(source))
    df_resid = float(white.rows - checked.rank)
    covariance = source.covariance(white.sse / df_resid)

    @once
    def null() -> Predictions:
        ones = Basis(model.whiten(np.ones((len(source.y), 1))))
        return white.predicting(white.observed - ones.residuals(white.observed))

    likelihood = None
    if root_diagonal is not None:
        jacobian = float(np.log(root_diagonal).sum())
        likelihood = Likelihood(
            "density",
            lambda: Gaussian().log_likelihood(white) + jacobian,
            lambda: Gaussian().log_likelihood(null()) + jacobian,
            scale="uncounted",
            conditions=hash(np.round(model.sigma / model.sigma[0, 0], 10).tobytes()),
            apart="assumes another error covariance",
        )
    df, errors = source.inference_df(df_resid), np.sqrt(covariance.diagonal())
    return source.fit(
        estimator=spec.estimator,
        predictions=sample,
        k=checked.rank,
        df_resid=df_resid,
        coefficients=lambda: [
            Coefficients(source.terms, source.params, errors, df, aliased=checked.aliased)
        ],
        likelihood=likelihood,
        statistics={
            "deviance": lambda: white.sse,
            "null_deviance": lambda: null().sse,
            "residual_variance": lambda: white.sse / df_resid,
        },
        design=source.design(
            Basis(source.matrix), "correlated errors", estimates=lambda: (source.params, covariance)
        ),
        converged=True,  # each GLSAR step is a complete fit at its own ρ
        aliased=source.named(checked.aliased),
        details=dict(spec.details),
        remarks={"r2": "R² is that of the response; statsmodels' is that of the whitened data."},
        limits="its errors are correlated across rows",
        score=held_out(source, spec),
    )
