"""RLM and QuantReg, which have no likelihood."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.regression.quantile_regression import QuantReg
from statsmodels.robust.robust_linear_model import RLM

from smreport.adapters.builders.single_equation import Identification, SingleEquation
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.distributions import IDENTITY
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.likelihoods.families import Gaussian
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Absent
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, floats, product
from smreport.numerics.basis import Basis
from smreport.residuals.robust import RobustResiduals

SETTLED_STEP = 0.01  # in standard errors
ROUNDING_OF_STEP = 1e-12
ZERO_SCALE = 1e-9  # of the largest response; below it, most rows are fitted exactly
ZERO_RESIDUAL = 1e-5  # of the sparsity; a quantile fit passes through such a row
LEAST_RESIDUAL = 1e-6  # QuantReg raises smaller residuals to this

# From the residuals: the pseudo-residuals ψ(r) / E ψ′(r) of an M-estimator, and a robust scale.
type PseudoResiduals = Callable[[Array], tuple[Array, float]]


def _read_m_estimator(
    source: Source,
    estimator: str,
    covariance: Array,
    pseudo_residuals: PseudoResiduals,
    quantile: float | None = None,
    **fields: Any,
) -> Fit:
    """Read a linear model that minimises a loss other than squares. `fields` are the Fit's."""
    fitted = product(source.matrix, source.params)

    def sample(y: Array, predicted: Array, *_: object) -> Predictions:
        return Predictions(y, predicted, quantile=quantile)

    equation = SingleEquation(
        source=source,
        link=IDENTITY,
        family=estimator,
        identification=Identification.of(Basis(source.matrix)),
        covariance=lambda: covariance,
        sampler=sample,
    )
    return equation.fit(
        estimator=estimator,
        likelihood=Absent("it has no likelihood"),
        predictions=sample(source.y, fitted),
        residuals=cache(partial(_residuals, equation, fitted, pseudo_residuals)),
        **fields,
    )


def _residuals(
    equation: SingleEquation, fitted: Array, pseudo_residuals: PseudoResiduals
) -> RobustResiduals:
    """Return the residuals of least squares on the pseudo-observations, which has the same fit."""
    residuals = equation.source.y - fitted
    bounded, scale = pseudo_residuals(residuals)
    glm = Glm(Gaussian(), IDENTITY, Predictions(fitted + bounded, fitted), fitted)
    return RobustResiduals(glm, equation.matrix, equation.df_resid, None, residuals / scale)


def _has_settled(history: list[Array], covariance: Array) -> bool:
    """Say whether the last step was negligible. Neither class records whether it converged."""
    if len(history) < 2:
        return False
    last_step = np.abs(history[-1] - history[-2])
    std_errors = np.sqrt(covariance.diagonal())
    return not (last_step > SETTLED_STEP * std_errors + ROUNDING_OF_STEP).any()


@reads(RLM)
def read_rlm(source: Source) -> Fit:
    raw = source.raw
    history = raw.fit_history["params"][1:]  # the first is a placeholder
    covariance = floats(raw.bcov_scaled)
    fit = _read_m_estimator(
        source,
        f"Robust ({type(source.model.M).__name__})",
        covariance,
        partial(_rlm_pseudo_residuals, raw),
        converged=_has_settled(history, covariance),
        errors=Errors(ErrorKind.HUBER, variant=raw.fit_options["cov"]),
        refitter=partial(_rlm_refitter, source, history[0]),
    )
    if fit.flaws.converged:
        _check_rlm_score(source, fit.required_predictions.errors)
    return fit


def _rlm_pseudo_residuals(raw: Any, residuals: Array) -> tuple[Array, float]:
    norm = raw.model.M
    scaled = residuals / raw.scale
    return raw.scale * norm.psi(scaled) / np.mean(norm.psi_deriv(scaled)), raw.scale


def _check_rlm_score(source: Source, residuals: Array) -> None:
    """Refuse estimates that are more than a standard error from solving X'ψ(r) = 0."""
    scale = source.raw.scale
    if not scale > ZERO_SCALE * np.abs(source.y).max():
        return
    psi = floats(source.model.M.psi(residuals / scale))
    explained = np.sum(Basis(source.matrix).effects(psi) ** 2)
    if explained > np.mean(psi**2):
        raise data_changed()


def _rlm_refitter(source: Source, first_estimates: Array) -> ModelRefitter:
    """Return the refitter. A redescending norm has several optima, so a user's start is kept."""
    raw = source.raw
    fit_options = {name: raw.fit_options[name] for name in ("cov", "scale_est", "conv")}
    if fit_options["scale_est"] == "fixed":
        fit_options |= {"scale_est": "mad", "start_scale": raw.scale, "update_scale": False}
    least_squares, *_ = np.linalg.lstsq(floats(source.matrix), source.y)
    start = []
    if not np.allclose(first_estimates, least_squares):
        start.append(("exog", floats(first_estimates)))
    return ModelRefitter.of(
        source, read_rlm, {}, options={"M": source.model.M}, fit_options=fit_options, start=start
    )


@reads(QuantReg)
def read_quantile(source: Source) -> Fit:
    raw = source.raw
    quantile = float(raw.q)
    covariance = floats(raw.normalized_cov_params)
    is_iid = _has_iid_covariance(source)
    fit_options = {"q": quantile, "vcov": "iid" if is_iid else "robust"}
    fit = _read_m_estimator(
        source,
        f"Quantile (τ = {quantile:g})",
        covariance,
        partial(_quantile_pseudo_residuals, raw),
        quantile,
        converged=_has_settled(raw.history["params"], covariance),
        errors=Errors(ErrorKind.KERNEL_IID if is_iid else ErrorKind.KERNEL_SANDWICH),
        refitter=lambda: ModelRefitter.of(source, read_quantile, {}, fit_options=fit_options),
    )
    _check_quantile_loss(raw, fit.required_predictions.errors)
    return fit


def _has_iid_covariance(source: Source) -> bool:
    """Say whether the fit had vcov="iid", which is not recorded. At the median both are equal."""
    raw = source.raw
    if raw.q == 0.5:
        return False
    matrix = floats(source.matrix)
    iid = raw.sparsity**2 * raw.q * (1 - raw.q) * np.linalg.pinv(matrix.T @ matrix)
    return np.allclose(floats(raw.normalized_cov_params), iid, rtol=1e-9, atol=0)


def _quantile_pseudo_residuals(raw: Any, residuals: Array) -> tuple[Array, float]:
    psi = np.where(residuals < 0, raw.q - 1, raw.q)
    psi[np.abs(residuals) < ZERO_RESIDUAL * raw.sparsity] = 0
    return raw.sparsity * psi, stats.median_abs_deviation(residuals, scale="normal")


def _check_quantile_loss(raw: Any, residuals: Array) -> None:
    """Refuse a fit whose data no longer give the loss that its last iteration recorded."""
    weights = np.where(residuals < 0, raw.q, 1 - raw.q)
    loss = np.mean((weights * np.maximum(np.abs(residuals), LEAST_RESIDUAL)) ** 2)
    if not np.isclose(loss, raw.history["mse"][-1], rtol=1e-4, atol=1e-12):
        raise data_changed()
