"""Checks that a fit's estimates solve its equations, and finds its true rank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smreport.adapters.statsmodels.source import Source, data_changed, has_converged
from smreport.errors import UnsoundFitError, listed
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.separation import diverging
from smreport.model.parameters import Aliasing
from smreport.numerics.arrays import Array, Mask, Matrix, cross, floats, weighted
from smreport.numerics.basis import Basis, clearly_definite

HARMLESS = 0.05  # standard errors, by which rounding may move an estimate


class Audit(NamedTuple):
    rank: int
    aliased: Mask | None
    diverging: Mask | None
    converged: bool
    aliasing: Sequence[Aliasing]


def audit(source: Source, glm: Glm, matrix: Matrix, inverse: Array | None) -> Audit:
    """`inverse` is statsmodels' inverse of X'WX. While it is sound, one pass over X is enough.

    The test is how much one more step would improve the fit, in units of χ².
    """
    weights, residuals = glm.working
    solved_directly = hasattr(source.model, "wexog")
    converged = solved_directly or has_converged(source.raw)
    p, rank, basis = glm.predictions, matrix.shape[1], None
    unit, floor = 1.0, 0.0
    if glm.family.has_scale:
        unit = glm.family.pearson(p) / p.count
        if p.sse <= 1e-12 * p.sst + p.rounding_floor:  # a near-perfect fit leaves only rounding
            floor = 1e-22 * float(weighted(glm.linear, weights) @ glm.linear)
    limit = _tolerance(source, matrix, solved_directly) * unit + floor

    gain = np.inf
    if inverse is not None and _is_well_conditioned(source, inverse):
        score = cross(matrix, weighted(residuals, weights))
        gain = float(score @ inverse @ score)
    if not gain <= limit:
        if not np.isfinite(weighted(residuals, weights)).all():
            raise data_changed()
        basis = Basis(matrix, weights)
        rank, gain = basis.rank, float(np.sum(basis.effects(residuals) ** 2))

    separated = diverging(glm, matrix, rank)
    if basis and converged and separated is None:
        rounding = _wrong_fit(source, basis)
        if gain > (max(limit, HARMLESS**2 * unit) if rounding else limit):
            raise rounding or data_changed()
        if solved_directly and inverse is not None:
            ratio = inverse.diagonal() / np.sum(basis.transform**2, axis=1)
            if not np.allclose(ratio[~basis.aliased], 1, rtol=2e-3):
                raise rounding or data_changed()
    aliased = basis.aliased if basis and rank < matrix.shape[1] else None
    aliasing = Aliasing.of(basis) if basis else ()
    near_optimum = separated is not None or gain <= 0.05 * unit + floor
    return Audit(rank, aliased, separated, converged and near_optimum, aliasing)


def _is_well_conditioned(source: Source, inverse: Array) -> bool:
    singular = vars(source.raw).get("_wexog_singular_values")  # least squares has them already
    if singular is not None and len(singular) == len(inverse) and singular[-1] > 1e-5 * singular[0]:
        return True
    return clearly_definite(inverse, 1e-10)


def _tolerance(source: Source, matrix: Matrix, solved_directly: bool) -> float:
    if matrix.dtype == np.float32 or source.model.endog.dtype == np.float32:
        return 0.05  # statsmodels itself then works in single precision
    if solved_directly:
        return 1e-6
    optimiser = vars(source.raw).get("mle_settings", {}).get("optimizer", "")
    return 1e-3 if optimiser in ("IRLS", "newton") else 1.0


def _wrong_fit(source: Source, basis: Basis) -> UnsoundFitError | None:
    """The error to raise if the design's conditioning explains a wrong fit."""
    inflation = np.sum(basis.transform**2, axis=1) * basis.norms**2
    culprits = basis.aliased | (inflation > 1e10) | (basis.norms > 1e7 * basis.norms.min())
    if not culprits.any() or len(culprits) != len(source.names):
        return None
    return UnsoundFitError(
        f"statsmodels fitted this model wrongly, because {listed(source.named(culprits), 12)} "
        "are redundant, nearly collinear or on a very different scale from the other columns. "
        "Drop the redundant ones, or centre and rescale them, and fit again. If the data were "
        "changed after fitting, just fit again."
    )


def unscaled_covariance(source: Source) -> Array | None:
    inverse, size = source.raw.normalized_cov_params, source.matrix.shape[1]
    return None if inverse is None else floats(inverse)[:size, :size]
