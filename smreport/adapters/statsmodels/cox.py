"""Proportional hazards regression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from smreport.adapters.builders.partial import Partial, read_partial
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.errors import UnsoundFitError
from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.parameters import Ratio
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust
from smreport.numerics.arrays import Array, floats, is_binary, product
from smreport.residuals.cox import CoxResiduals


@dataclass(frozen=True, eq=False)
class CoxRefitter(ModelRefitter):
    """The clusters are an argument of fit(), but have a value for each row."""

    def build(self, **named: Any) -> Any:
        arrays = {name: values for name, values in self.arrays.items() if name != "groups"}
        return ModelRefitter.build(replace(self, arrays=arrays), **named)

    def solve(self, model: Any) -> Any:
        return model.fit(groups=self.arrays.get("groups"))


def _risk_sets(source: Source) -> RiskSets:
    model, zeros = source.model, np.zeros(len(source.y))
    copies = zip(model.surv.stratum_rows, model.surv.exog_s, model.surv.time_s, strict=True)
    if not all((model.exog[r] == x).all() and (model.endog[r] == t).all() for r, x, t in copies):
        raise data_changed()
    if model.status.min() > 0 and model.status.max() > 1:
        raise UnsoundFitError(
            "status has no zeros. PHReg takes 1 for an event and all else as censored, so a 1/2 "
            "coding is fitted the wrong way round. Pass status as 0 for censored and 1 for "
            "an event."
        )
    strata = pd.factorize(zeros if model.strata is None else model.strata)[0]
    entry = zeros if model.entry is None else floats(model.entry)
    linear = product(source.matrix, source.params, source.offset(["offset"]))
    return RiskSets(source.y, model.status == 1, entry, strata, linear, model.ties == "efron")


def _notes(source: Source, sets: RiskSets) -> Iterator[str]:
    if not is_binary(floats(source.model.status)):
        yield "A status of 1 is the event; every other value counts as censored."
    if source.model.entry is not None and np.isin(sets.entry, sets.time[sets.is_event]).any():
        yield "A row is at risk at its entry time itself, as statsmodels has it; in R it is not."


def _inference(source: Source, residuals: CoxResiduals) -> tuple[Array, Any]:
    """The covariance, and any clusters. An older result's model has only its latest fit's."""
    covariance, groups = source.covariance(), vars(source.raw).get("groups", source.model.groups)
    errors, classical = covariance.diagonal(), residuals.covariance.diagonal()
    if groups is None or np.allclose(errors, classical, rtol=1e-6, atol=0):
        return covariance, None
    if np.isnan(errors).any():  # statsmodels' is, if any row was never at risk at an event
        spread = Dependence((groups,)).variance(residuals.scores)
        covariance = residuals.covariance @ spread @ residuals.covariance
    return covariance, groups


@reads("statsmodels.PHReg", predicts=False)
def read_cox(source: Source) -> Fit:
    theirs, sets = source.model, _risk_sets(source)
    residuals = CoxResiduals(floats(source.matrix), True, True, sets, source.params)
    covariance, groups = _inference(source, residuals)

    def log_likelihood(params: Array) -> float:
        linear = product(source.matrix, params, source.offset(["offset"]))
        return replace(sets, linear=linear).log_likelihood

    def refitter() -> CoxRefitter:
        given = {name: vars(theirs)[name] for name in ("status", "entry", "strata", "offset")}
        arrays = {n: v for n, v in (given | {"groups": groups}).items() if v is not None}
        return CoxRefitter.of(source, read_cox, arrays, options={"ties": theirs.ties})

    model = Partial(
        estimator="Cox",
        ratio=Ratio.HAZARD,
        kept=slice(None),
        observed=floats(sets.is_event),
        strata=sets.strata,
        order=stats.rankdata(sets.time),
        log_likelihood=log_likelihood,
        score=residuals.scores.sum(axis=0),
        classical=residuals.covariance,
        covariance=covariance,
        counts_events=True,
        conditions=round(replace(sets, linear=0 * sets.linear).log_likelihood, 6),
    )
    errors, dependence = Errors(ErrorKind.CLASSICAL), Dependence()
    if groups is not None and (count := len(pd.unique(groups))) < len(groups):
        errors, dependence = clustered((count,)), Dependence((groups,))
    elif groups is not None:
        errors = robust()
    details = {"Ties": theirs.ties.capitalize()}
    details |= {"Strata": f"{sets.strata.max() + 1:,}"} if sets.strata.any() else {}
    details |= {"Delayed entry": "Yes"} if sets.entry.any() else {}
    fit = read_partial(
        source,
        model,
        errors=errors,
        dependence=dependence,
        details=details,
        notes=list(_notes(source, sets)),
        refitter=refitter,
        residuals=lambda: residuals,
        extras=[sets],
    )
    return replace(fit, specification=fit.specification._replace(durations=sets.time))
