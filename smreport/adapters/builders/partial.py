"""Builds the Fit of a model whose likelihood compares rows only within their strata."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smreport.adapters.refit.ascent import NEGLIGIBLE_CHI2, diverging_slopes
from smreport.adapters.statsmodels.distributions import LOG
from smreport.adapters.statsmodels.source import Source
from smreport.model.capabilities import Absent, Design, Likelihood
from smreport.model.fit import Fit, Flaws
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Aliasing, Equation, Meaning, Parameters, Ratio, places_of
from smreport.model.predictor import Mean
from smreport.numerics.arrays import Array, Index, floats, pick
from smreport.numerics.basis import Basis
from smreport.numerics.ranks import Ties


@dataclass(frozen=True, kw_only=True)
class Partial:
    """Arrays are for the `kept` rows. Other models are comparable only if `order` is the same.

    `classical` is the inverse information, and `score` the likelihood's slope at the estimates.
    """

    estimator: str
    ratio: Ratio
    kept: Index | slice
    observed: Array
    strata: Index
    order: Array
    log_likelihood: Callable[[Array], float]
    score: Array
    classical: Array
    covariance: Array
    counts_events: bool
    conditions: Any = None


def read_partial(source: Source, model: Partial, notes: Sequence[str] = (), **fields: Any) -> Fit:
    params, strata, matrix = source.params, model.strata, floats(source.matrix[model.kept])
    sizes = np.bincount(strata)[:, None]
    within = matrix - (Ties(strata, len(sizes)).totals(matrix) / sizes)[strata]
    within[:, np.abs(within).max(axis=0) <= 1e-12 * np.abs(matrix).max(axis=0)] = 0
    basis, value, everything = (
        Basis(within),
        model.log_likelihood(params),
        np.ones(len(params), bool),
    )
    diverging = diverging_slopes(source, everything, value, model.classical)
    is_at_top = model.score @ model.classical @ model.score < NEGLIGIBLE_CHI2 or diverging.any()
    offset = pick(source.offset(["offset"]), model.kept)

    def coefficients() -> Parameters:
        meaning = Meaning(ratio=model.ratio)
        main = Equation(source.terms.columns, np.arange(source.size), meaning, lambda: within)
        return Parameters(
            params, model.covariance, [main], None, Aliasing.of(basis), places_of(diverging)
        )

    def compared(rows: Index | slice) -> Array:
        return np.column_stack([pd.factorize(strata[rows])[0], model.order[rows]])

    likelihood = Likelihood(
        "partial",
        lambda: value,
        lambda: model.log_likelihood(0 * params),
        null_k=0,
        conditions=(model.estimator, model.conditions),
        by_row=compared,
        unlike="its strata or risk sets differ",
        n=float(model.observed.sum() if model.counts_events else len(strata)),
    )
    design = Design(
        lambda: matrix,
        Basis(matrix - matrix.mean(axis=0)).rank,
        lambda: source.terms,
        model.estimator,
        lambda: True,
        np.arange(source.size)[None],
        offset=offset,
    )
    relative = Mean.through(LOG, source.size)
    return source.fit(
        uses=["offset"],
        estimator=model.estimator,
        coefficients=coefficients,
        observed=model.observed,
        k=basis.rank,
        notes=[
            *notes,
            *[Note(Topic.N_OF_EVENTS, metrics=("bic", "bic_prime"))] * model.counts_events,
        ],
        flaws=Flaws(bool(is_at_top), source.named(diverging), source.named(basis.aliased)),
        predictions=Absent("it estimates only relative risks, and does not predict the response"),
        likelihood=likelihood,
        design=design.with_constant(),
        predictor=lambda: source.predictor(
            relative, ["offset"], matrix=matrix, offset=offset, has_baseline=True
        ),
        **fields,
    )
