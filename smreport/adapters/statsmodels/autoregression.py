"""AutoReg, which is least squares on the lags."""

from itertools import compress
from typing import Any

import numpy as np

from smreport.adapters.builders.series import lag_order, series_equations, series_fit, white_noise
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.formula.column_names import column_named
from smreport.formula.rows import Dropped
from smreport.formula.terms import Terms
from smreport.likelihoods.families import Gaussian
from smreport.model.capabilities import Likelihood, Series
from smreport.model.fit import Fit, Flaws
from smreport.model.parameters import Aliasing, Parameters
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors, robust
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis

_TOLERANCE = 1e-6  # of a variance, relative to its size


@register("statsmodels.AutoReg")
def read_autoregression(result: Any) -> Fit:
    source = Source(result)
    model = source.model
    matrix = floats(model._x)
    n, k = matrix.shape
    basis = Basis(matrix)
    sample = Predictions(model._y[:, 0], matrix @ source.params)
    _check_least_squares(basis, sample)

    names = list(model.exog_names or ())
    regressors = {name: column_named(name) for name in names[k - source.size :]}
    equations = series_equations(names, regressors)
    columns = {column.name: column for equation in equations for column in equation.columns}
    # From here on, the design has the lags and the trends as well as the user's regressors.
    source.y = sample.observed
    source.matrix = matrix
    source.size = k
    source.terms = Terms([columns[name] for name in names])

    df = n - k if source.raw.use_t else None
    covariance = source.covariance()
    lags = list(model.ar_lags or ())
    return series_fit(
        model,
        source.rows.keep(model.hold_back + np.arange(n), Dropped.STARTING),
        sample,
        sample.errors / np.sqrt(sample.sse / n),
        Series(len(lags), model.period or 0),
        estimator=f"AR({lag_order(lags)})",
        coefficients=lambda: Parameters(
            source.params, covariance, equations, df, Aliasing.of(basis)
        ),
        k=basis.rank + 1,
        errors=_errors(covariance, basis, sample.sse / (df or n)),
        flaws=Flaws(aliased=list(compress(names, basis.aliased))),
        likelihood=Likelihood(
            "density",
            lambda: Gaussian().log_likelihood(sample),
            null=lambda: white_noise(sample),
            null_k=2,
            scale="counted",
        ),
        design=source.design(basis, "autoregression"),
    )


def _check_least_squares(basis: Basis, sample: Predictions) -> None:
    """Refuse estimates whose residuals are not orthogonal to the design."""
    explained = np.sum(basis.effects(sample.errors) ** 2)
    variance = sample.sse / len(sample.observed)
    if explained > _TOLERANCE * variance + sample.rounding_floor:
        raise data_changed()


def _errors(covariance: Array, basis: Basis, variance: float) -> Errors:
    """Tell robust errors from classical ones by their values, as the result does not say."""
    classical = variance * np.sum(basis.transform**2, axis=1)
    if np.allclose(covariance.diagonal(), classical, rtol=_TOLERANCE, atol=0):
        return Errors(ErrorKind.CLASSICAL)
    return robust()
