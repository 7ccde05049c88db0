"""AutoReg, which is least squares on the lags."""

from itertools import compress
from typing import Any

import numpy as np

from smreport.adapters.builders.series import series_equations, series_fit, white_noise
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
from smreport.numerics.arrays import floats
from smreport.numerics.basis import Basis


@register("statsmodels.AutoReg")
def read_autoregression(result: Any) -> Fit:
    source = Source(result)
    raw, model, matrix = source.raw, source.model, floats(source.model._x)
    sample, basis = Predictions(model._y[:, 0], matrix @ source.params), Basis(matrix)
    n, covariance = len(matrix), source.covariance()
    if np.sum(basis.effects(sample.errors) ** 2) > 1e-6 * sample.sse / n + sample.rounding_floor:
        raise data_changed()
    names, df = list(model.exog_names or ()), n - len(source.params) if raw.use_t else None
    regressors = names[len(names) - source.size :]
    equations = series_equations(names, {name: column_named(name) for name in regressors})
    # The result does not record its kind of covariance.
    classical = np.sum(basis.transform**2, axis=1) * sample.sse / (df or n)
    is_robust = not np.allclose(covariance.diagonal(), classical, rtol=1e-6, atol=0)
    by_name = {term.name: term for equation in equations for term in equation.columns}
    source.y, source.matrix, source.size = sample.observed, matrix, len(names)
    source.terms = Terms([by_name[name] for name in names])
    lags = list(model.ar_lags or ())
    return series_fit(
        model,
        source.rows.keep(np.arange(model.hold_back, model.hold_back + n), Dropped.STARTING),
        sample,
        sample.errors / np.sqrt(sample.sse / n),
        Series(len(lags), model.period or 0),
        estimator=f"AR({max(lags, default=0)})",
        coefficients=lambda: Parameters(
            source.params, covariance, equations, df, Aliasing.of(basis)
        ),
        k=basis.rank + 1,
        errors=robust() if is_robust else Errors(ErrorKind.CLASSICAL),
        flaws=Flaws(aliased=list(compress(names, basis.aliased))),
        likelihood=Likelihood(
            "density",
            lambda: Gaussian().log_likelihood(sample),
            lambda: white_noise(sample),
            2,
            "counted",
        ),
        design=source.design(basis, "autoregression"),
    )
