"""RLM and QuantReg: no likelihood, so errors and correlations only."""

from functools import partial
from typing import Any

import numpy as np
from statsmodels.regression.quantile_regression import QuantReg
from statsmodels.robust.robust_linear_model import RLM

from smreport.adapters.new_data import scorer
from smreport.adapters.penalised import reads
from smreport.adapters.recipe import Recipe, RecipeFolds, linear_mean, refit
from smreport.adapters.source import Reader, Source, data_changed
from smreport.core.arrays import Array, floats, product
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.fit import Errors, Fit
from smreport.core.predictions import Predictions


def _read(
    source: Source,
    recipe: Recipe,
    reader: Reader,
    covariance: Array,
    history: list[Any],
    quantile: float | None = None,
    **fields: Any,
) -> Fit:
    basis = Basis(source.matrix)
    df_resid, errors = float(len(source.y) - basis.rank), np.sqrt(covariance.diagonal())
    df = source.inference_df(df_resid)
    last_step = np.abs(history[-1] - history[max(len(history) - 2, 0)])  # neither keeps a flag

    def sample(y: Array, predicted: Array, *_: Any) -> Predictions:
        return Predictions(y, predicted, quantile=quantile)

    return source.fit(
        predictions=sample(source.y, product(source.matrix, source.params)),
        k=basis.rank,
        df_resid=df_resid,
        coefficients=lambda: [
            Coefficients(source.terms, source.params, errors, df, aliased=basis.aliased)
        ],
        converged=len(history) > 1 and not (last_step > 0.01 * errors + 1e-12).any(),
        aliased=source.named(basis.aliased),
        design=source.design(basis, fields["estimator"]),
        limits="the checks test assumptions that a robust or quantile fit does not make",
        refit=partial(refit, source, recipe, reader),
        refitter=lambda: RecipeFolds(recipe, linear_mean),
        score=scorer(source, linear_mean, sample),
        **fields,
    )


@reads(RLM)
def read_rlm(source: Source) -> Fit:
    raw, norm = source.raw, source.model.M
    options = {name: raw.fit_options[name] for name in ("cov", "scale_est", "conv")}
    recipe = Recipe(RLM, source.y, source.matrix, {}, {"M": norm}, options)
    fit = _read(
        source,
        recipe,
        read_rlm,
        floats(raw.bcov_scaled),
        raw.fit_history["params"][1:],
        estimator=f"Robust ({type(norm).__name__})",
        errors=Errors(f"Huber {options['cov']}"),
    )
    pull = floats(norm.psi(fit.predictions.errors / raw.scale))
    if fit.converged and np.sum(Basis(source.matrix).effects(pull) ** 2) > np.mean(pull**2):
        raise data_changed()
    return fit


@reads(QuantReg)
def read_quantile(source: Source) -> Fit:
    raw = source.raw
    covariance, q = floats(raw.normalized_cov_params), float(raw.q)
    matrix = floats(source.matrix)
    iid = raw.sparsity**2 * q * (1 - q) * np.linalg.pinv(matrix.T @ matrix)
    vcov = "iid" if q != 0.5 and np.allclose(covariance, iid, rtol=1e-9, atol=0) else "robust"
    fit = _read(
        source,
        Recipe(QuantReg, source.y, source.matrix, fit_options={"q": q, "vcov": vcov}),
        read_quantile,
        covariance,
        raw.history["params"],
        q,
        estimator=f"Quantile (τ = {q:g})",
        errors=Errors("Kernel (iid)" if vcov == "iid" else "Kernel sandwich"),
    )
    errors = fit.predictions.errors
    recorded = np.mean((np.where(errors < 0, q, 1 - q) * np.maximum(np.abs(errors), 1e-6)) ** 2)
    if not np.isclose(recorded, raw.history["mse"][-1], rtol=1e-4, atol=1e-12):
        raise data_changed()
    return fit
