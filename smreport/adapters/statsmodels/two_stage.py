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

# The share of one residual's variance that the first-stage fits may explain, as rounding error.
ORTHOGONALITY_TOLERANCE = 1e-4


def _check_normal_equations(source: Source, sample: Predictions) -> None:
    """Check that the data are still those fitted: 2SLS residuals are orthogonal to X̂."""
    first_stage_fits = Basis(floats(source.raw.exog_hat))
    explained = np.sum(first_stage_fits.effects(sample.errors) ** 2)
    if explained > ORTHOGONALITY_TOLERANCE * sample.sse / sample.count + sample.rounding_floor:
        raise data_changed()


@reads("statsmodels.IV2SLS")
def read_two_stage(source: Source) -> Fit:
    """Read an IV2SLS result. Only its classical standard errors are right."""
    if source.errors.robust_to:
        raise UnsoundFitError(
            "statsmodels computes robust errors for IV2SLS from the predictors, not from their "
            "first-stage fits, so they are wrong. Fit it with linearmodels or pyfixest instead."
        )
    matrix = floats(source.matrix)
    sample = Predictions(source.y, matrix @ source.params)
    _check_normal_equations(source, sample)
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
