"""Generalised additive models."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from statsmodels.gam.generalized_additive_model import GLMGam

from smreport.adapters.builders.regression import evaluate_at
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.engines import model_spec
from smreport.adapters.statsmodels.formula import read_terms
from smreport.adapters.statsmodels.glm import glm_regression
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.errors import DataError
from smreport.formula.column_names import column_named
from smreport.formula.terms import Column, Data, Expression, Factor, Terms, as_numbers
from smreport.model.capabilities import Absent
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats, weighted

SMOOTHED = Absent("its smooth terms are penalised and built from all the rows")


def _basis(smooth: Any, name: str, _: str, data: Data) -> Array:
    x = as_numbers(data[name], repr(name))
    if (x < smooth.x.min()).any() or (x > smooth.x.max()).any():
        raise DataError(f"{name!r} goes beyond the range of its smooth term. Drop those rows.")
    return floats(smooth.transform(np.where(np.isnan(x), smooth.x.min(), x))) + 0 * x[:, None]


def _with_smooths(linear: Terms, smooths: Sequence[Any], names: Sequence[str]) -> Terms:
    columns, expressions = list(linear.columns), dict(linear.expressions)
    last = max((term.position for term in columns), default=0)
    for position, (smooth, name) in enumerate(zip(smooths, names, strict=True), last + 1):
        code = f"s(Q({name!r}))"
        expressions[code] = Expression(code, partial(_basis, smooth, name))
        parts = [f"[{number}]" for number in range(smooth.dim_basis)]
        columns += [Column(code + part, (Factor(code, True, part),), position) for part in parts]
    return Terms(columns, expressions, [*linear.known, *names])


@reads(GLMGam)
def read_gam(source: Source) -> Fit:
    raw, smoother, size = source.raw, source.model.smoother, source.model.k_exog_linear
    model, scale = glm_regression(source), float(raw.scale)
    glm, names = evaluate_at(source, model), list(map(str, smoother.variable_names))
    scratch = copy(raw)
    scratch._cache = {}  # so that the result's own is left alone
    edf = floats(scratch.edf)
    df_resid = float(glm.predictions.count - edf.sum())
    weights, residuals = glm.working
    score = weighted(residuals, weights) @ source.matrix[:, :size]  # of the unpenalised columns
    gain = score @ floats(raw.normalized_cov_params)[:size, :size] @ score
    if gain > scale + glm.predictions.rounding_floor:
        raise data_changed()
    source.spec = source.spec or model_spec(source.model, "_linear")
    linear = read_terms(source.names[:size], source.spec, source.formula, source.rows.frame)
    source.terms = _with_smooths(linear, smoother.smoothers, names)

    def coefficients() -> Parameters:
        """Show the linear terms, and each smooth's degrees of freedom in place of its basis."""
        meaning = Meaning(ratio=distributions.ratio_name(glm))
        main = Equation(linear.columns, np.arange(size), meaning, lambda: source.matrix[:, :size])
        df = source.inference_df(df_resid)
        spent = floats([edf[size:][columns].sum() for columns in smoother.mask])
        return Parameters(source.params, source.covariance(), [main], df).extended(
            [column_named(f"s({name})") for name in names],
            spent,
            np.diag(spent * np.nan),
            Meaning("Effective degrees of freedom", "extras"),
        )

    def predictor() -> Predictor:
        found = model.predictor(source)
        smoothed = {name: own.x for name, own in zip(names, smoother.smoothers, strict=True)}
        return replace(found, data={**found.data, **smoothed})

    fixed = 1.0 if scale == 1 and not model.family.has_scale else None
    return source.fit(
        uses=model.uses,
        estimator=f"GAM ({model.family.name}, {model.link.name})",
        coefficients=coefficients,
        k=float(edf.sum()),
        df_resid=df_resid,
        details=model.details,
        notes=[Note(Topic.EFFECTIVE_PARAMETERS, metrics=("k",))],
        predictions=glm.predictions,
        likelihood=distributions.likelihood(glm, fixed),
        design=SMOOTHED,
        predictor=predictor,
        refitter=SMOOTHED,
        residuals=SMOOTHED,
        extras=[distributions.deviance(glm, fixed)],
    )
