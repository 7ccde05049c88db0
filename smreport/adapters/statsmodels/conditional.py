"""The conditional logit and Poisson models, which condition on each group's total."""

from functools import partial

import numpy as np
import pandas as pd

from smreport.adapters.builders.partial import StratifiedModel, read_partial
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Reader, Source, data_changed
from smreport.errors import UnsoundFitError
from smreport.formula.rows import Dropped
from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.capabilities import Absent, CountErrors
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.parameters import Ratio
from smreport.numerics.arrays import Array, Index, floats, product


@reads("statsmodels.ConditionalLogit", predicts=False)
def read_conditional_logit(source: Source) -> Fit:
    return _read(source, read_conditional_logit, is_logit=True)


@reads("statsmodels.ConditionalPoisson", predicts=False)
def read_conditional_poisson(source: Source) -> Fit:
    return _read(source, read_conditional_poisson, is_logit=False)


def _read(source: Source, read: Reader, *, is_logit: bool) -> Fit:
    kept = _varying_rows(source)
    y = source.y[kept]
    groups = np.asarray(source.model.groups)[kept]
    strata = pd.factorize(groups)[0]
    linear = product(source.matrix, source.params, source.offset(["offset"]))[kept]
    same_time = np.zeros_like(y)  # each group is one risk set

    for_metrics: RiskSets | CountErrors
    if is_logit:
        for_metrics = RiskSets(same_time, y == 1, same_time, strata, linear)
    else:
        slopes_and_effects = source.size + strata.max() + 1
        pearson = partial(_pearson_residuals, y, linear, strata)
        for_metrics = CountErrors(pearson, slopes_and_effects, has_dispersion=False)

    with quietly():
        score = floats(source.model.score(source.params))
    covariance = source.covariance()
    model = StratifiedModel(
        estimator="Conditional logit" if is_logit else "Conditional Poisson",
        ratio=Ratio.ODDS if is_logit else Ratio.RATE,
        kept=kept,
        observed=y,
        strata=strata,
        order=same_time,
        log_likelihood=lambda params: float(source.model.loglike(params)),
        score=score,
        inverse_information=covariance,
        covariance=covariance,
        counts_events=is_logit,
    )
    return read_partial(
        source,
        model,
        rows=source.rows.keep(kept, Dropped.UNVARYING),
        dependence=Dependence((groups,), in_model=True),
        refitter=partial(_refitter, source, read, kept),
        residuals=Absent("its likelihood is of whole groups, so that no row has a residual"),
        extras=[for_metrics],
    )


def _varying_rows(source: Source) -> Index:
    """Return the rows that statsmodels fits: those of the groups whose response varies."""
    model = source.model
    if vars(model.data).get("missing_row_idx"):
        raise UnsoundFitError(
            f"{type(model).__name__} mixes up the rows when it drops missing values. Drop those "
            "rows from the data yourself, and fit again."
        )
    group_codes = pd.factorize(np.asarray(model.groups))[0]
    distinct_responses = pd.Series(source.y).groupby(group_codes).transform("nunique")
    kept = np.flatnonzero(distinct_responses > 1)
    sufficient_statistic = source.y[kept] @ source.matrix[kept]
    as_fitted = np.sum(model._xy, axis=0)
    if len(kept) != model.nobs or not np.allclose(sufficient_statistic, as_fitted):
        raise data_changed()
    return kept


def _pearson_residuals(y: Array, linear: Array, strata: Index) -> Array:
    """Return Pearson's residuals of the Poisson model that has an effect for each group."""
    rate = np.exp(linear - linear.max())
    group_effects = np.bincount(strata, y) / np.bincount(strata, rate)
    mean = rate * group_effects[strata]
    return floats((y - mean) / np.sqrt(mean))


def _refitter(source: Source, read: Reader, kept: Index) -> ModelRefitter:
    per_row = {"groups": np.asarray(source.model.groups)} | source.per_row("offset")
    return ModelRefitter.of(source, read, per_row, start=[("exog", source.params)]).on_rows(kept)
