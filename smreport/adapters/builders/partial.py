"""Builds the Fit of a model whose likelihood compares rows only within their strata."""

from collections.abc import Callable, Hashable, Sequence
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
from smreport.model.predictor import Mean, Predictor
from smreport.numerics.arrays import Array, Index, floats, pick
from smreport.numerics.basis import Basis
from smreport.numerics.ranks import Ties

_ROUNDING = 1e-12  # of a column's largest value


@dataclass(frozen=True, kw_only=True)
class StratifiedModel:
    """What an adapter says about a partial or conditional likelihood.

    `observed`, `strata` and `order` are for the `kept` rows. Another model's likelihood is
    comparable only if it has the same `strata`, `order` and `conditions`.
    """

    estimator: str
    ratio: Ratio
    kept: Index | slice
    observed: Array
    strata: Index
    order: Array  # in which the rows leave the risk set
    log_likelihood: Callable[[Array], float]
    score: Array  # at the estimates
    inverse_information: Array
    covariance: Array
    counts_events: bool  # as the sample size of its criteria
    conditions: Hashable = None


def read_partial(
    source: Source, model: StratifiedModel, notes: Sequence[Note] = (), **fields: Any
) -> Fit:
    """Return the Fit of a result that `model` describes, with any further `fields`."""
    matrix = floats(source.matrix[model.kept])
    offset = pick(source.offset(["offset"]), model.kept)
    within = _within_strata(matrix, model.strata)
    basis = Basis(within)

    log_likelihood = model.log_likelihood(source.params)
    every_slope = np.ones(len(source.params), bool)
    diverging = diverging_slopes(source, every_slope, log_likelihood, model.inverse_information)
    score_statistic = model.score @ model.inverse_information @ model.score
    converged = bool(score_statistic < NEGLIGIBLE_CHI2 or diverging.any())

    def parameters() -> Parameters:
        meaning = Meaning(ratio=model.ratio)
        main = Equation(source.terms.columns, np.arange(source.size), meaning, lambda: within)
        return Parameters(
            source.params,
            model.covariance,
            [main],
            aliasing=Aliasing.of(basis),
            diverging=places_of(diverging),
        )

    def predictor() -> Predictor:
        relative_risk = Mean.through(LOG, source.size)
        return source.predictor(
            relative_risk, ["offset"], matrix=matrix, offset=offset, has_baseline=True
        )

    if model.counts_events:
        notes = [*notes, Note(Topic.N_OF_EVENTS, metrics=("bic", "bic_prime"))]
    return source.fit(
        uses=["offset"],
        estimator=model.estimator,
        coefficients=parameters,
        observed=model.observed,
        k=basis.rank,
        notes=notes,
        flaws=Flaws(converged, source.named(diverging), source.named(basis.aliased)),
        predictions=Absent("it estimates only relative risks, and does not predict the response"),
        likelihood=_likelihood(model, log_likelihood, source.size),
        design=_design(source, model.estimator, matrix, offset),
        predictor=predictor,
        **fields,
    )


def _within_strata(matrix: Array, strata: Index) -> Array:
    """Centre the columns in each stratum. One that is constant in each becomes exactly zero."""
    sizes = np.bincount(strata)
    means = Ties(strata, len(sizes)).totals(matrix) / sizes[:, None]
    within = matrix - means[strata]
    is_constant = np.abs(within).max(axis=0) <= _ROUNDING * np.abs(matrix).max(axis=0)
    within[:, is_constant] = 0
    return floats(within)


def _likelihood(model: StratifiedModel, value: float, size: int) -> Likelihood:
    """Return the partial likelihood, whose null model has all `size` slopes at zero."""

    def strata_and_order(rows: Index | slice) -> Array:
        return np.column_stack([pd.factorize(model.strata[rows])[0], model.order[rows]])

    return Likelihood(
        "partial",
        lambda: value,
        null=lambda: model.log_likelihood(np.zeros(size)),
        null_k=0,
        conditions=(model.estimator, model.conditions),
        by_row=strata_and_order,
        unlike="its strata or risk sets differ",
        n=float(model.observed.sum() if model.counts_events else len(model.strata)),
    )


def _design(source: Source, estimator: str, matrix: Array, offset: Array | None) -> Design:
    """Return the design, with the constant that the baseline stands in for."""
    slopes = Design(
        matrix=lambda: matrix,
        rank=Basis(matrix - matrix.mean(axis=0)).rank,
        terms=lambda: source.terms,
        family=estimator,
        has_constant=lambda: True,
        places=np.arange(source.size)[None],
        offset=offset,
    )
    return slopes.with_constant()
