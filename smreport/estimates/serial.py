"""How far a HAC covariance can be trusted for a hypothesis."""

import numpy as np

from smreport.estimates.estimates import Estimates
from smreport.estimates.wald import Method, Reference
from smreport.numerics.arrays import Array, floats
from smreport.numerics.clusters import summing_matrix


def _score_autocorrelation(hypothesis: Estimates) -> float:
    """Return the first autocorrelation of the hypothesis's scores, summed within each period."""
    fit = hypothesis.fit
    main = fit.parameters.main
    time = fit.dependence.time
    if time is None or not (main and main.basis) or fit.outcome in ("categorical", None):
        return 0
    basis = main.basis
    contrasts = hypothesis.jacobian[:, main.places] @ basis.transform
    loadings = basis.matrix @ (basis.transform @ np.linalg.qr(contrasts.T).Q)
    scores: Array = summing_matrix(time) @ (loadings * fit.required_predictions.errors[:, None])
    return float(np.clip(np.sum(scores[1:] * scores[:-1]) / np.sum(scores**2), 0, 0.99))


def serial_reference(hypothesis: Estimates) -> Reference:
    """Return the distribution that the fit's own HAC statistic really has.

    Bartlett's weights reach only part of the long-run variance of AR(1) scores, and what they
    estimate has 3T / 2(lags + 1) degrees of freedom (Sun 2014).
    """
    dependence = hypothesis.fit.dependence
    assert dependence.time is not None
    restrictions = len(hypothesis.values)
    periods = dependence.time.max() + 1
    bandwidth = dependence.lags + 1
    wishart_df = 1.5 * periods / bandwidth
    df = wishart_df - restrictions + 1
    if df <= 0 or bandwidth >= periods:
        return Reference.withheld(restrictions, Method.FEW_UNITS)
    correlation = _score_autocorrelation(hypothesis)
    lags = np.arange(1, bandwidth)
    reached = 1 + 2 * (1 - lags / bandwidth) @ correlation**lags
    coverage = reached * (1 - correlation) / (1 + correlation)
    coverage *= 1 - bandwidth / periods  # the scores are centred, as they sum to zero
    scale = wishart_df / df
    covariance = floats(hypothesis.covariance * scale / coverage)
    return Reference(covariance, float(df), own_variance=float(coverage / scale))
