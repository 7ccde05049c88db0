"""statsmodels' two-stage least squares."""

from dataclasses import replace

import numpy as np

from smreport.adapters.builders.econometric import Econometric, read_econometric
from smreport.adapters.statsmodels.distributions import IDENTITY
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.errors import UnsoundFitError
from smreport.model.fit import Fit, Specification
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean
from smreport.numerics.arrays import floats
from smreport.numerics.basis import Basis


@reads("statsmodels.IV2SLS")
def read_two_stage(source: Source) -> Fit:
    if source.errors.robust_to:
        raise UnsoundFitError(
            "statsmodels computes robust errors for IV2SLS from the predictors, not from their "
            "first-stage fits, so they are wrong. Fit it with linearmodels or pyfixest instead."
        )
    matrix, fitted = floats(source.matrix), Basis(floats(source.raw.exog_hat))
    sample = Predictions(source.y, matrix @ source.params)
    if (
        np.sum(fitted.effects(sample.errors) ** 2)
        > 1e-4 * sample.sse / sample.count + sample.rounding_floor
    ):
        raise data_changed()
    df_resid = len(matrix) - source.size
    covariance = source.covariance(sample.sse / df_resid)
    model = Econometric(
        terms=source.terms.columns,
        params=source.params,
        covariance=covariance,
        df=source.inference_df(df_resid),
        sample=sample,
        matrix=matrix,
        within=matrix,
        instruments=floats(source.model.instrument),
    )
    fit = read_econometric(
        model,
        estimator="2SLS",
        response=source.response[0],
        rows=source.rows,
        errors=source.errors,
        specification=Specification(source.formula),
    )
    mean = Mean.through(IDENTITY, source.size)
    return replace(fit, predictor=lambda: source.predictor(mean))
