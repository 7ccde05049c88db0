"""Builds the Fit of a model with several equations, using statsmodels' own likelihood."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from smreport.adapters.new_data import scorer
from smreport.adapters.quiet import quietly
from smreport.adapters.recipe import Predictor, Recipe, RecipeFolds, at_maximum, refit
from smreport.adapters.source import Reader, Source, data_changed, has_converged
from smreport.core.arrays import Array, Mask, floats, is_whole
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients, Role
from smreport.core.fit import Fit, Likelihood
from smreport.core.predictions import Outcome, Predictions
from smreport.core.terms import Term


@dataclass(frozen=True)
class Equation:
    """The next few parameters. With no `terms`, they go with the main design."""

    title: str = ""
    terms: Sequence[Term | str] | None = None
    ratio: str | None = None
    role: Role = "main"


@dataclass(frozen=True)
class Model:
    estimator: str
    outcome: Outcome
    equations: Sequence[Equation]
    recipe: Recipe
    predictor: Predictor
    reader: Reader
    null_k: int
    null: Callable[[], float] | None = None  # by default, a refit with intercepts only
    second_design: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encode: Callable[[Any], Array] = floats  # a held-out response
    boundary: str | None = None
    value: float | None = None


def _diverging(source: Source, main: Mask, value: float) -> Mask:
    """Separation: slopes with so little information that the likelihood never falls along them."""
    params, covariance = source.params.ravel(order="F"), source.covariance()
    reach = np.zeros(len(params))  # how far a unit of each coefficient moves the linear predictor
    reach[main] = np.resize(np.abs(floats(source.matrix)).max(axis=0), main.sum())
    spread = np.nan_to_num(np.sqrt(covariance.diagonal()) * reach)
    if not spread.max(initial=0) > 20:
        return np.zeros_like(main)
    direction = covariance[spread.argmax()]
    moves = np.abs(direction) * reach
    with quietly():
        far = [
            source.model.loglike(params + sign * 10 * direction / moves.max()) for sign in (1, -1)
        ]
    one_way = (far[0] > value - 1e-2) != (far[1] > value - 1e-2)
    return np.asarray((moves > 0.1 * moves.max()) & one_way)


def read_maximum_likelihood(source: Source, model: Model) -> Fit:
    raw, recipe = source.raw, model.recipe
    params = source.params.ravel(order="F")
    with quietly():
        value = float(source.model.loglike(params)) if model.value is None else model.value
        predicted = model.predictor(raw, floats(source.matrix), recipe.per_row)
    at_fit = -raw.mle_retvals.get("fopt", np.nan) * len(source.y)
    if (
        model.value is None
        and np.isfinite(at_fit)
        and not math.isclose(value, at_fit, rel_tol=1e-6)
    ):
        raise data_changed()

    def sample(y: Array, predicted: Array) -> Predictions:
        return Predictions(y, y, model.outcome).predicting(predicted)

    size = source.matrix.shape[1]
    basis = Basis(source.matrix)
    on_design = [equation.terms is None for equation in model.equations]
    main = np.repeat(on_design, [len(e.terms or source.names) for e in model.equations])
    k = len(params) - sum(on_design) * (size - basis.rank)
    discrete = model.outcome != "continuous"
    diverging = _diverging(source, main, value) if discrete else np.zeros_like(main)

    def coefficients() -> list[Coefficients]:
        errors, blocks, start = np.sqrt(source.covariance().diagonal()), [], 0
        for equation in model.equations:
            terms = source.terms if equation.terms is None else equation.terms
            part, start = slice(start, start + len(terms)), start + len(terms)
            blocks.append(
                Coefficients(
                    terms,
                    params[part],
                    errors[part],
                    source.inference_df(raw.df_resid),
                    equation.title,
                    equation.role,
                    equation.ratio,
                    basis.aliased if equation.terms is None else None,
                    diverging[part],
                )
            )
        return blocks

    def null() -> float:
        fitted = recipe.null(*model.second_design).maximise()
        with quietly():
            return float(fitted.llf) if has_converged(fitted) else np.nan

    def family(name: str) -> Hashable:
        return name, *(hash(recipe.per_row[key].tobytes()) for key in model.second_design)

    uses = tuple(recipe.per_row)
    kind: Any = "density" if not discrete else "mass" if is_whole(source.y) else "quasi"
    categories = predicted.shape[1] if predicted.ndim > 1 else 0
    return source.fit(
        uses=uses,
        estimator=model.estimator,
        predictions=sample(source.y, predicted),
        k=k,
        converged=at_maximum(raw),
        df_resid=float(len(source.y) - k),
        coefficients=coefficients,
        likelihood=Likelihood(
            kind, lambda: value, model.null or null, model.null_k, "none" if discrete else "counted"
        ),
        aliased=source.named(basis.aliased),
        separated=source.named(diverging[main].reshape(sum(on_design), size).any(axis=0)),
        design=source.design(
            basis,
            family(model.estimator),
            offset=source.offset(uses),
            boundary=model.boundary and family(model.boundary),
            link="other",
        ),
        limits="the checks are defined for models with one linear predictor and a GLM family",
        refit=partial(refit, source, recipe, model.reader),
        refitter=lambda: RecipeFolds(recipe, model.predictor, categories),
        score=scorer(
            source,
            model.predictor,
            lambda y, predicted, _: sample(model.encode(y), predicted),
            uses,
            model.second_design,
        ),
    )
