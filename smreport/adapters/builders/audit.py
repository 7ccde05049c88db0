"""Checks that a fit's estimates solve its equations, and finds its true rank.

The measure is the gain: how far one more Fisher scoring step would lower the deviance. Over the
dispersion it is a score statistic, so the tolerances here are in units of χ².
"""

from typing import NamedTuple

import numpy as np

from smreport.adapters.builders.single_equation import Identification
from smreport.adapters.statsmodels.source import Source, data_changed, diverged, has_converged
from smreport.errors import UnsoundFitError, listed
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.separation import diverging
from smreport.numerics.arrays import Array, Matrix, cross, floats, weighted
from smreport.numerics.basis import Basis, clearly_definite

# The gain that each way of fitting may leave.
DIRECT_GAIN = 1e-6
NEWTON_GAIN = 1e-3
SINGLE_PRECISION_GAIN = 0.05
SEARCH_GAIN = 1.0

CONVERGED_GAIN = 0.05  # with more left, the fit is reported as not converged
HARMLESS_SHIFT = 0.05  # standard errors, by which rounding may move an estimate
VARIANCE_TOLERANCE = 2e-3  # relative, between statsmodels' variances and those from a QR
NEARLY_EXACT = 1e-12  # of the total sum of squares; a smaller SSE is mostly rounding
ROUNDING_OF_GAIN = 1e-22  # of the linear predictor's sum of squares

# Beyond these, a design is too ill-conditioned to take statsmodels' inverse on trust.
LEAST_EIGENVALUE = 1e-10
LEAST_SINGULAR_RATIO = 1e-5
MOST_INFLATION = 1e10
MOST_NORM_RATIO = 1e7


class Audit(NamedTuple):
    identification: Identification
    converged: bool


def audit(source: Source, glm: Glm, matrix: Matrix, inverse: Array | None) -> Audit:
    """Check the estimates against the data, and refuse them if they claim an optimum falsely.

    `inverse` is statsmodels' inverse of X'WX. While it is sound and shows no gain, one pass over X
    is enough. Otherwise X is factorised.
    """
    claims_optimum = _is_solved_directly(source) or has_converged(source.raw)
    weights, residuals = glm.working
    weighted_residuals = weighted(residuals, weights)
    dispersion, rounding = _dispersion_and_rounding(glm, weights)
    limit = _tolerance(source, matrix) * dispersion + rounding

    gain = np.inf
    if inverse is not None and _is_well_conditioned(source, inverse):
        score = cross(matrix, weighted_residuals)
        # A column of zeros has a score of exactly zero, however sound the inverse may look.
        # So has an ordinary column now and then, which is no reason to factorise.
        if score.all() or matrix[:, score == 0].any(axis=0).all():
            gain = float(score @ inverse @ score)
    basis = None
    identification = Identification(matrix.shape[1])
    if not gain <= limit:  # it may be NaN
        if not np.isfinite(weighted_residuals).all():
            raise data_changed() if claims_optimum else diverged(source)
        basis = Basis(matrix, weights)
        identification = Identification.of(basis)
        gain = float(np.sum(basis.effects(residuals) ** 2))

    separated = diverging(glm, matrix, identification.rank)
    if separated is not None:
        return Audit(identification._replace(diverging=separated), claims_optimum)
    if basis and claims_optimum:
        culprits = _ill_conditioned_columns(source, basis)
        if culprits:
            limit = max(limit, HARMLESS_SHIFT**2 * dispersion)
        if gain > limit or _has_wrong_variances(source, basis, inverse):
            raise _wrong_fit(culprits)
    is_near_optimum = gain <= CONVERGED_GAIN * dispersion + rounding
    return Audit(identification, claims_optimum and is_near_optimum)


def unscaled_covariance(source: Source) -> Array | None:
    """Return statsmodels' inverse of X'WX, if the result has one."""
    inverse = source.raw.normalized_cov_params
    if inverse is None:
        return None
    size = source.matrix.shape[1]
    return floats(inverse)[:size, :size]


def _is_solved_directly(source: Source) -> bool:
    """Say whether the model is least squares, which takes no iterations."""
    return hasattr(source.model, "wexog")


def _dispersion_and_rounding(glm: Glm, weights: Array | None) -> tuple[float, float]:
    """Return the dispersion, and the gain that rounding alone leaves in a nearly exact fit."""
    if not glm.family.has_scale:
        return 1.0, 0.0
    sample = glm.predictions
    dispersion = glm.pearson / sample.count
    if sample.sse <= NEARLY_EXACT * sample.sst + sample.rounding_floor:
        return dispersion, ROUNDING_OF_GAIN * float(weighted(glm.linear, weights) @ glm.linear)
    return dispersion, 0.0


def _tolerance(source: Source, matrix: Matrix) -> float:
    """Return the gain that statsmodels' way of fitting this model may leave."""
    if matrix.dtype == np.float32 or source.model.endog.dtype == np.float32:
        return SINGLE_PRECISION_GAIN
    if _is_solved_directly(source):
        return DIRECT_GAIN
    optimiser = vars(source.raw).get("mle_settings", {}).get("optimizer")
    return NEWTON_GAIN if optimiser in ("IRLS", "newton") else SEARCH_GAIN


def _is_well_conditioned(source: Source, inverse: Array) -> bool:
    singular = vars(source.raw).get("_wexog_singular_values")  # least squares has them already
    if (
        singular is not None
        and len(singular) == len(inverse)
        and singular[-1] > LEAST_SINGULAR_RATIO * singular[0]
    ):
        return True
    return clearly_definite(inverse, LEAST_EIGENVALUE)


def _unscaled_variances(basis: Basis) -> Array:
    """Return the diagonal of the inverse of X'WX."""
    return floats(np.sum(basis.transform**2, axis=1))


def _has_wrong_variances(source: Source, basis: Basis, inverse: Array | None) -> bool:
    """Say whether least squares inverted X'WX wrongly. An iterative fit's W is a step behind."""
    if inverse is None or not _is_solved_directly(source):
        return False
    ratios = inverse.diagonal() / _unscaled_variances(basis)
    return not np.allclose(ratios[~basis.aliased], 1, rtol=VARIANCE_TOLERANCE)


def _ill_conditioned_columns(source: Source, basis: Basis) -> list[str]:
    """Name the columns that are redundant, nearly collinear or on a far larger scale."""
    if len(basis.norms) != len(source.names):  # constraints have mixed the columns
        return []
    is_inflated = _unscaled_variances(basis) * basis.norms**2 > MOST_INFLATION
    is_huge = basis.norms > MOST_NORM_RATIO * basis.norms.min()
    return source.named(basis.aliased | is_inflated | is_huge)


def _wrong_fit(culprits: list[str]) -> UnsoundFitError:
    """Return the error for a wrong fit, which blames the columns if any can explain it."""
    if not culprits:
        return data_changed()
    return UnsoundFitError(
        f"statsmodels fitted this model wrongly, because {listed(culprits, 12)} "
        "are redundant, nearly collinear or on a very different scale from the other columns. "
        "Drop the redundant ones, or centre and rescale them, and fit again. If the data were "
        "changed after fitting, just fit again."
    )
