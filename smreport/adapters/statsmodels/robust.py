"""RLM and QuantReg: no likelihood, so errors and correlations only."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.regression.quantile_regression import QuantReg
from statsmodels.robust.robust_linear_model import RLM

from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.distributions import IDENTITY
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.likelihoods.families import Gaussian
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Absent
from smreport.model.fit import Fit, Flaws
from smreport.model.parameters import Aliasing
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, floats, product
from smreport.numerics.basis import Basis
from smreport.residuals.robust import RobustResiduals


def _read(
    source: Source,
    estimator: str,
    errors: Errors,
    covariance: Array,
    history: list[Any],
    refitter: Callable[[], ModelRefitter],
    pulled_in: Callable[[Array], tuple[Array, float]],
    quantile: float | None = None,
) -> Fit:
    """`pulled_in` gives the residuals as they bear on the estimates, and their robust scale."""
    basis = Basis(source.matrix)
    df_resid, std_error = float(len(source.y) - basis.rank), np.sqrt(covariance.diagonal())
    df = source.inference_df(df_resid)
    last_step = np.abs(history[-1] - history[max(len(history) - 2, 0)])  # neither keeps a flag
    converged = len(history) > 1 and not (last_step > 0.01 * std_error + 1e-12).any()

    def sample(y: Array, predicted: Array, *_: object) -> Predictions:
        return Predictions(y, predicted, quantile=quantile)

    def residuals() -> RobustResiduals:
        bounded, scale = pulled_in(source.y - fitted)
        glm = Glm(Gaussian(), IDENTITY, Predictions(fitted + bounded, fitted), fitted)
        return RobustResiduals(glm, source.matrix, df_resid, None, (source.y - fitted) / scale)

    mean, fitted = Mean.through(IDENTITY, source.size), product(source.matrix, source.params)
    return source.fit(
        estimator=estimator,
        coefficients=lambda: source.parameters(covariance, df=df, aliasing=Aliasing.of(basis)),
        k=basis.rank,
        df_resid=df_resid,
        errors=errors,
        likelihood=Absent("it has no likelihood"),
        flaws=Flaws(converged, aliased=source.named(basis.aliased)),
        predictions=sample(source.y, fitted),
        design=source.design(basis, estimator),
        predictor=lambda: source.predictor(mean, sampler=sample),
        refitter=refitter,
        residuals=cache(residuals),
    )


@reads(RLM)
def read_rlm(source: Source) -> Fit:
    raw, norm = source.raw, source.model.M
    history = raw.fit_history["params"][1:]

    def refitter() -> ModelRefitter:
        """A redescending norm has several optima, so the user's own start is kept."""
        options = {name: raw.fit_options[name] for name in ("cov", "scale_est", "conv")}
        if options["scale_est"] == "fixed":
            options |= {"scale_est": "mad", "start_scale": raw.scale, "update_scale": False}
        usual = np.linalg.lstsq(floats(source.matrix), source.y, rcond=None)[0]
        start = [] if np.allclose(history[0], usual) else [("exog", floats(history[0]))]
        return ModelRefitter.of(
            source, read_rlm, {}, options={"M": norm}, fit_options=options, start=start
        )

    def pulled_in(errors: Array) -> tuple[Array, float]:
        scaled = errors / raw.scale
        return raw.scale * norm.psi(scaled) / np.mean(norm.psi_deriv(scaled)), raw.scale

    name, errors = (
        f"Robust ({type(norm).__name__})",
        Errors(ErrorKind.HUBER, variant=raw.fit_options["cov"]),
    )
    fit = _read(source, name, errors, floats(raw.bcov_scaled), history, refitter, pulled_in)
    pull = floats(norm.psi(fit.required_predictions.errors / raw.scale))
    is_rounding = not raw.scale > 1e-9 * np.abs(source.y).max()  # most rows are fitted exactly
    imbalance = np.sum(Basis(source.matrix).effects(pull) ** 2)
    if fit.flaws.converged and not is_rounding and imbalance > np.mean(pull**2):
        raise data_changed()
    return fit


@reads(QuantReg)
def read_quantile(source: Source) -> Fit:
    raw = source.raw
    covariance, q = floats(raw.normalized_cov_params), float(raw.q)
    matrix = floats(source.matrix)
    iid = raw.sparsity**2 * q * (1 - q) * np.linalg.pinv(matrix.T @ matrix)
    vcov = "iid" if q != 0.5 and np.allclose(covariance, iid, rtol=1e-9, atol=0) else "robust"

    def pulled_in(errors: Array) -> tuple[Array, float]:
        sides = np.where(np.abs(errors) < 1e-5 * raw.sparsity, 0, q - (errors < 0))
        return raw.sparsity * sides, stats.median_abs_deviation(errors, scale="normal")

    fit = _read(
        source,
        f"Quantile (τ = {q:g})",
        Errors(ErrorKind.KERNEL_IID if vcov == "iid" else ErrorKind.KERNEL_SANDWICH),
        covariance,
        raw.history["params"],
        lambda: ModelRefitter.of(source, read_quantile, {}, fit_options={"q": q, "vcov": vcov}),
        pulled_in,
        q,
    )
    errors = fit.required_predictions.errors
    recorded = np.mean((np.where(errors < 0, q, 1 - q) * np.maximum(np.abs(errors), 1e-6)) ** 2)
    if not np.isclose(recorded, raw.history["mse"][-1], rtol=1e-4, atol=1e-12):
        raise data_changed()
    return fit
