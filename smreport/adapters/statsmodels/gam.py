"""Generalised additive models."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from statsmodels.gam.generalized_additive_model import GLMGam

from smreport.adapters.builders.regression import evaluate_at
from smreport.adapters.builders.single_equation import Identification, SingleEquation
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.engines import model_spec
from smreport.adapters.statsmodels.formula import read_terms
from smreport.adapters.statsmodels.glm import glm_regression
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed, has_converged
from smreport.errors import DataError
from smreport.formula.column_names import column_named
from smreport.formula.terms import Column, Data, Expression, Factor, Terms, as_numbers
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Absent
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats, weighted
from smreport.numerics.basis import Basis

SMOOTHED = Absent("its smooth terms are penalised and built from all the rows")


@reads(GLMGam)
def read_gam(source: Source) -> Fit:
    model = glm_regression(source)
    glm = evaluate_at(source, model)
    _check_linear_score(source, glm)
    source.spec = source.spec or model_spec(source.model, "_linear")
    source.terms = _terms(source)
    edf = _effective_df(source.raw)
    equation = SingleEquation(
        source=source,
        link=model.link,
        family=(model.family, model.link.name),
        identification=_identification(source),
        covariance=source.covariance,
        ratio=distributions.ratio_name(glm),
        uses=model.uses,
        sampler=model.sample,
        n=glm.predictions.count,
        effective_rank=float(edf.sum()),
    )
    fixed_scale = None
    if source.raw.scale == 1 and not model.family.has_scale:
        fixed_scale = 1.0
    return equation.fit(
        converged=has_converged(source.raw),
        estimator=f"GAM ({model.family.name}, {model.link.name})",
        coefficients=partial(_parameters, equation, edf),
        details=model.details,
        notes=[Note(Topic.EFFECTIVE_PARAMETERS, metrics=("k",))],
        predictions=glm.predictions,
        likelihood=distributions.likelihood(glm, fixed_scale),
        design=SMOOTHED,
        predictor=partial(_predictor, equation),
        refitter=SMOOTHED,
        residuals=SMOOTHED,
        extras=[distributions.deviance(glm, fixed_scale)],
    )


def _identification(source: Source) -> Identification:
    """Find any aliasing among the linear columns. The penalty identifies the smooths."""
    size = source.model.k_exog_linear
    linear = Identification.of(Basis(source.matrix[:, :size])) if size else Identification(0)
    if linear.aliased is None:
        return Identification(source.size)
    n_smooth = source.size - size
    return linear._replace(
        rank=linear.rank + n_smooth, aliased=np.pad(linear.aliased, (0, n_smooth))
    )


def _check_linear_score(source: Source, glm: Glm) -> None:
    """Refuse a fit whose unpenalised columns have a score statistic above 1. It should be 0."""
    size = source.model.k_exog_linear
    weights, residuals = glm.working
    score = weighted(residuals, weights) @ source.matrix[:, :size]
    gain = score @ floats(source.raw.normalized_cov_params)[:size, :size] @ score
    if gain > source.raw.scale + glm.predictions.rounding_floor:
        raise data_changed()


def _effective_df(raw: Any) -> Array:
    """Return each column's effective degrees of freedom, leaving the result's cache alone."""
    scratch = copy(raw)
    scratch._cache = {}
    return floats(scratch.edf)


def _smooths(source: Source) -> list[tuple[str, Any]]:
    """Pair each smooth with the name of its variable."""
    smoother = source.model.smoother
    return list(zip(map(str, smoother.variable_names), smoother.smoothers, strict=True))


def _terms(source: Source) -> Terms:
    """Return the linear terms, followed by a term for each smooth's basis."""
    linear_names = source.names[: source.model.k_exog_linear]
    linear = read_terms(linear_names, source.spec, source.formula, source.rows.frame)
    columns = list(linear.columns)
    expressions = dict(linear.expressions)
    known = list(linear.known)
    position = max((column.position for column in columns), default=0)
    for name, smooth in _smooths(source):
        position += 1
        code = f"s(Q({name!r}))"
        expressions[code] = Expression(code, partial(_smooth_basis, smooth, name))
        known.append(name)
        for number in range(smooth.dim_basis):
            part = f"[{number}]"
            columns.append(Column(code + part, (Factor(code, True, part),), position))
    return Terms(columns, expressions, known)


def _smooth_basis(smooth: Any, name: str, _code: str, data: Data) -> Array:
    """Evaluate a smooth's basis on new data, with NaN where its variable is missing."""
    x = as_numbers(data[name], repr(name))
    if (x < smooth.x.min()).any() or (x > smooth.x.max()).any():
        raise DataError(f"{name!r} goes beyond the range of its smooth term. Drop those rows.")
    is_missing = np.isnan(x)
    basis = floats(smooth.transform(np.where(is_missing, smooth.x.min(), x)))
    return np.where(is_missing[:, None], np.nan, basis)


def _parameters(equation: SingleEquation, edf: Array) -> Parameters:
    """Show the linear terms, and each smooth's degrees of freedom in place of its basis."""
    source = equation.source
    size = source.model.k_exog_linear
    linear = Equation(
        source.terms.columns[:size],
        np.arange(size),
        Meaning(ratio=equation.ratio),
        lambda: source.matrix[:, :size],
    )
    labels = [column_named(f"s({name})") for name, _ in _smooths(source)]
    smooth_df = floats([edf[size:][columns].sum() for columns in source.model.smoother.mask])
    unknown = np.diag(np.full(len(labels), np.nan))
    meaning = Meaning("Effective degrees of freedom", "extras")
    parameters = replace(equation.parameters(), equations=[linear])
    return parameters.extended(labels, smooth_df, unknown, meaning)


def _predictor(equation: SingleEquation) -> Predictor:
    """Return the predictor, with the smoothed variables, which the formula's data may lack."""
    predictor = equation.predictor()
    smoothed = {name: smooth.x for name, smooth in _smooths(equation.source)}
    return replace(predictor, data={**predictor.data, **smoothed})
