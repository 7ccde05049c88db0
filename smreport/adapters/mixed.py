"""Linear mixed models."""

from copy import copy
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg, sparse
from statsmodels.regression.mixed_linear_model import MixedLM

from smreport.adapters.gee import check_groups
from smreport.adapters.new_data import scorer
from smreport.adapters.penalised import reads
from smreport.adapters.quiet import quietly
from smreport.adapters.recipe import Recipe, RecipeFolds, linear_mean, refit
from smreport.adapters.source import Source, has_converged
from smreport.core.arrays import Array, floats, product
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.fit import Errors, Fit, Likelihood
from smreport.core.predictions import Predictions
from smreport.core.terms import Term


def _random_part(source: Source, residuals: Array) -> tuple[Array, float]:
    """Each row's predicted random effect, and the mean variance that the effects add to a row.

    Unlike statsmodels' formula, this one needs no inverse of a covariance that may be singular.
    """
    raw, model = source.raw, source.model
    effects, variance = np.zeros(len(residuals)), 0.0
    for number, label in enumerate(model.group_labels):
        parts = [model.exog_re_li[number]] if model.k_re else []
        blocks = [floats(raw.cov_re)] if model.k_re else []
        for matrices, component in zip(model.exog_vc.mats, raw.vcomp, strict=True):
            part = matrices[number]
            parts.append(part.toarray() if sparse.issparse(part) else part)
            blocks.append(component * np.eye(part.shape[1]))
        design, rows = np.hstack(parts), model.row_indices[label]
        spread = (blocks[0] if len(blocks) == 1 else linalg.block_diag(*blocks)) @ design.T
        shrunk = spread @ design
        variance += np.trace(shrunk)
        shrunk += raw.scale * np.eye(len(shrunk))
        effects[rows] = design @ np.linalg.solve(shrunk, spread @ residuals[rows])
    return effects, variance / len(residuals)


def _random_terms(source: Source) -> list[str]:
    model = source.model
    given = enumerate(model.data.exog_re_names or ())
    names = ["Intercept" if (model.exog_re[:, i] == 1).all() else str(name) for i, name in given]
    return source.labels.setdefault("random", names)


def _components(source: Source) -> Coefficients:
    raw, model = source.raw, source.model
    names = _random_terms(source)
    errors = float(raw.scale) * np.sqrt(source.covariance().diagonal())[model.k_fe :]
    covariance, packed = floats(raw.cov_re), np.zeros((model.k_re, model.k_re))
    packed[np.tril_indices(model.k_re)] = errors[: model.k_re2]
    pairs = [(i, i) for i in range(model.k_re)] + list(combinations(range(model.k_re), 2))
    rows = [
        (
            f"Var({names[i]})" if i == j else f"Cov({names[i]}, {names[j]})",
            covariance[j, i],
            packed[j, i],
        )
        for i, j in pairs
    ]
    labels = [f"Var({name})" for name in model.exog_vc.names]
    rows += zip(labels, raw.vcomp, errors[model.k_re2 :], strict=True)
    residual = Term.plain("Var(residual)")._replace(position=1), raw.scale, np.nan
    terms, estimate, std_error = zip(*rows, residual, strict=True)
    return Coefficients(
        terms, floats(estimate), floats(std_error), title="Variance components", role="extras"
    )


def _log_likelihood(raw: Any) -> float:
    model = copy(raw.model)  # the model holds the settings of its latest fit, not of this one
    model.reml, model.cov_pen, model.fe_pen = raw.reml, None, None
    with quietly():
        return float(model.loglike(raw.params_object, profile_fe=False))


@reads(MixedLM, unpenalised_has="reml")
def read_mixed(source: Source) -> Fit:
    raw, model = source.raw, source.model
    check_groups(source, model.row_indices)
    size, basis = model.k_fe, Basis(source.matrix)
    fixed = product(source.matrix, source.params[:size])
    effects, random_variance = _random_part(source, source.y - fixed)
    free = raw.freepat
    random_k = model.k_re2 + model.k_vc
    if free is not None:
        random_k = np.count_nonzero(free.get_packed(use_sqrt=False, has_fe=False))
    per_row = {"groups": np.asarray(model.groups)} | source.per_row("exog_re")
    options = {"exog_vc": model.exog_vc} if model.k_vc else {}
    recipe = Recipe(
        MixedLM, source.y, source.matrix, per_row, options, {"reml": raw.reml, "free": free}
    )

    def null() -> float:
        pattern = copy(free)
        if pattern is not None:
            pattern.fe_params, pattern.k_fe = np.ones(1), 1
        fitted = recipe.null().fit(free=pattern)
        return _log_likelihood(fitted) if has_converged(fitted) else np.nan

    def coefficients() -> list[Coefficients]:
        errors = np.sqrt(source.covariance().diagonal())[:size]
        df = source.inference_df(raw.df_resid)
        main = Coefficients(source.terms, source.params[:size], errors, df, aliased=basis.aliased)
        return [main, _components(source)]

    # A restricted likelihood depends on the fixed design itself, down to its scaling.
    moments = np.sort(np.append(np.linalg.svd(basis.coordinates, compute_uv=False), 0))
    sizes = tuple(sorted(map(len, model.row_indices.values())))
    structure = (sizes, random_k, *model.exog_vc.names, *_random_terms(source))
    notes = ["Errors and correlations use predictions that include the random effects."]
    if raw.reml:
        notes.append("REML likelihoods compare only models with the same fixed effects.")
    return source.fit(
        estimator=f"Mixed ({'REML' if raw.reml else 'ML'})",
        predictions=Predictions(source.y, fixed + effects),
        k=basis.rank + random_k + 1,
        df_resid=float(len(source.y) - basis.rank),
        coefficients=coefficients,
        likelihood=Likelihood(
            "restricted" if raw.reml else "density",
            lambda: _log_likelihood(raw),
            None if raw.reml else null,
            random_k + 2,
            "counted",
            tuple(f"{moment:.8g}" for moment in moments) if raw.reml else None,
            "has other fixed effects under REML; refit with reml=False" if raw.reml else "",
        ),
        statistics={
            "groups": lambda: model.n_groups,
            "fixed_variance": lambda: float(np.var(fixed, ddof=1)),
            "random_variance": lambda: random_variance,
            "error_variance": lambda: float(raw.scale),
        },
        errors=Errors("Model-based"),
        aliased=source.named(basis.aliased),
        notes=notes,
        design=source.design(basis, structure),
        limits="its rows are correlated within groups"
        + (", and its variance components cannot be rebuilt on fewer rows" if model.k_vc else ""),
        clusters=per_row["groups"],
        refit=None if model.k_vc else partial(refit, source, recipe, read_mixed),
        refitter=None if model.k_vc else lambda: RecipeFolds(recipe, linear_mean),
        score=scorer(source, linear_mean, lambda y, predicted, _: Predictions(y, predicted)),
        out_of_sample="Out-of-sample predictions use the fixed effects only, as for a new group.",
    )
