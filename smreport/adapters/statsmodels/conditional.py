"""The conditional logit and Poisson models, which condition on each group's total."""

import numpy as np
import pandas as pd

from smreport.adapters.builders.partial import Partial, read_partial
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


def _varying_rows(source: Source) -> Index:
    """statsmodels leaves out each group whose response is the same in every row."""
    model = source.model
    if vars(model.data).get("missing_row_idx"):
        raise UnsoundFitError(
            f"{type(model).__name__} mixes up the rows when it drops missing values. Drop those "
            "rows from the data yourself, and fit again."
        )
    by_group = pd.Series(source.y).groupby(pd.factorize(np.asarray(model.groups))[0])
    kept = np.flatnonzero(by_group.transform("nunique") > 1)
    if len(kept) != model.nobs or not np.allclose(
        source.y[kept] @ source.matrix[kept], np.sum(model._xy, axis=0)
    ):
        raise data_changed()
    return kept


def _pearson(y: Array, linear: Array, strata: Index) -> Array:
    """About the means of a Poisson model with an effect for each group."""
    rate = np.exp(linear - linear.max())
    mean = rate * (np.bincount(strata, y) / np.bincount(strata, rate))[strata]
    return floats((y - mean) / np.sqrt(mean))


def _read(source: Source, read: Reader, *, is_logit: bool) -> Fit:
    theirs, kept, covariance = source.model, _varying_rows(source), source.covariance()
    y, groups = source.y[kept], np.asarray(theirs.groups)
    strata = pd.factorize(groups[kept])[0]
    linear = product(source.matrix, source.params, source.offset(["offset"]))[kept]

    def refitter() -> ModelRefitter:
        arrays = {"groups": groups} | source.per_row("offset")
        start = [("exog", source.params)]
        return ModelRefitter.of(source, read, arrays, start=start).on_rows(kept)

    with quietly():
        score = floats(theirs.score(source.params))
    model = Partial(
        estimator="Conditional logit" if is_logit else "Conditional Poisson",
        ratio=Ratio.ODDS if is_logit else Ratio.RATE,
        kept=kept,
        observed=y,
        strata=strata,
        order=0 * y,
        log_likelihood=lambda params: float(theirs.loglike(params)),
        score=score,
        classical=covariance,
        covariance=covariance,
        counts_events=is_logit,
    )
    spent = source.size + strata.max() + 1
    return read_partial(
        source,
        model,
        rows=source.rows.keep(kept, Dropped.UNVARYING),
        dependence=Dependence((groups[kept],), in_model=True),
        refitter=refitter,
        residuals=Absent("its likelihood is of whole groups, so that no row has a residual"),
        extras=[
            RiskSets(0 * y, y == 1, 0 * y, strata, linear)
            if is_logit
            else CountErrors(lambda: _pearson(y, linear, strata), spent, has_dispersion=False)
        ],
    )


@reads("statsmodels.ConditionalLogit", predicts=False)
def read_conditional_logit(source: Source) -> Fit:
    return _read(source, read_conditional_logit, is_logit=True)


@reads("statsmodels.ConditionalPoisson", predicts=False)
def read_conditional_poisson(source: Source) -> Fit:
    return _read(source, read_conditional_poisson, is_logit=False)
