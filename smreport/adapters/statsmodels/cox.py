"""Proportional hazards regression."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from smreport.adapters.builders.partial import StratifiedModel, read_partial
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source, data_changed
from smreport.errors import UnsoundFitError
from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.dependence import Dependence, column_like
from smreport.model.fit import Fit, Strata
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Ratio
from smreport.model.standard_errors import ErrorKind, Errors, clustered, robust
from smreport.numerics.arrays import Array, floats, is_binary, product
from smreport.residuals.cox import CoxResiduals


@dataclass(frozen=True, eq=False)
class CoxRefitter(ModelRefitter):
    """Refits a Cox model, whose clusters have a value for each row but are an argument of fit()."""

    def build(self, **named: Any) -> Any:
        arrays = {name: values for name, values in self.arrays.items() if name != "groups"}
        return ModelRefitter.build(replace(self, arrays=arrays), **named)

    def solve(self, model: Any) -> Any:
        return model.fit(groups=self.arrays.get("groups"))


@reads("statsmodels.PHReg", predicts=False)
def read_cox(source: Source) -> Fit:
    _check_data(source.model)
    sets = _risk_sets(source)
    residuals = CoxResiduals(
        floats(source.matrix),
        trusts_information=True,
        implies_constant=True,
        sets=sets,
        params=source.params,
    )
    # This depends only on who is at risk when, and on how ties are handled.
    with_equal_risks = replace(sets, linear=np.zeros_like(sets.linear)).log_likelihood
    model = StratifiedModel(
        estimator="Cox",
        ratio=Ratio.HAZARD,
        kept=slice(None),
        observed=floats(sets.is_event),
        strata=sets.strata,
        order=stats.rankdata(sets.time),
        log_likelihood=partial(_log_likelihood, source, sets),
        score=residuals.scores.sum(axis=0),
        inverse_information=residuals.covariance,
        covariance=_covariance(source, residuals),
        counts_events=True,
        conditions=round(with_equal_risks, 6),
    )
    errors, dependence = _errors_and_dependence(source.raw.groups)
    fit = read_partial(
        source,
        model,
        errors=errors,
        dependence=dependence,
        details=_details(sets),
        notes=_notes(source, sets),
        refitter=partial(_refitter, source),
        residuals=lambda: residuals,
        extras=[sets],
    )
    specification = fit.specification._replace(durations=sets.time, strata=strata_of(source))
    return replace(fit, specification=specification)


def _check_data(model: Any) -> None:
    """Refuse data that differ from the copies that were fitted, and a status coded 1 and 2."""
    fitted = model.surv
    for rows, design, times in zip(fitted.stratum_rows, fitted.exog_s, fitted.time_s, strict=True):
        if (model.exog[rows] != design).any() or (model.endog[rows] != times).any():
            raise data_changed()
    if model.status.min() > 0 and model.status.max() > 1:
        raise UnsoundFitError(
            "status has no zeros. PHReg takes 1 for an event and all else as censored, so a 1/2 "
            "coding is fitted the wrong way round. Pass status as 0 for censored and 1 for "
            "an event."
        )


def _risk_sets(source: Source) -> RiskSets:
    model = source.model
    zeros = np.zeros(len(source.y))
    return RiskSets(
        time=source.y,
        is_event=model.status == 1,
        entry=zeros if model.entry is None else floats(model.entry),
        strata=pd.factorize(zeros if model.strata is None else model.strata)[0],
        linear=product(source.matrix, source.params, source.offset(["offset"])),
        is_efron=model.ties == "efron",
    )


def _log_likelihood(source: Source, sets: RiskSets, params: Array) -> float:
    linear = product(source.matrix, params, source.offset(["offset"]))
    return replace(sets, linear=linear).log_likelihood


def _covariance(source: Source, residuals: CoxResiduals) -> Array:
    """Return the fit's classical covariance or, with groups, Lin and Wei's (1989) sandwich.

    statsmodels' own sandwich takes Breslow's score residuals even with Efron's ties, and is NaN if
    a row was never at risk at an event.
    """
    groups = source.raw.groups
    if groups is None:
        return source.covariance()
    if pd.isna(groups).any():
        raise UnsoundFitError(
            "groups has missing values, so those rows belong to no cluster. Drop them from the "
            "data, or give each a group, and fit again."
        )
    meat = Dependence((groups,)).variance(residuals.scores)
    return floats(residuals.covariance @ meat @ residuals.covariance)


def has_efron_ties(model: Any) -> bool:
    """Say whether a PHReg model has tied events, and handles them by Efron's method."""
    if model.ties != "efron":
        return False
    return any(len(tied) > 1 for stratum in model.surv.ufailt_ix for tied in stratum)


def strata_of(source: Source) -> Strata | None:
    """Return what a PHReg model is stratified by, if it has more than one stratum."""
    labels = source.model.strata
    if labels is None or len(pd.unique(labels)) == 1:
        return None
    return Strata(column_like(labels, source.rows), len(pd.unique(labels)))


def _errors_and_dependence(groups: Any) -> tuple[Errors, Dependence]:
    """Describe what fit(groups=) did. With one row in each group, the errors are just robust."""
    if groups is None:
        return Errors(ErrorKind.CLASSICAL), Dependence()
    count = len(pd.unique(groups))
    if count == len(groups):
        return robust(), Dependence()
    return clustered((count,)), Dependence((groups,))


def _details(sets: RiskSets) -> dict[str, str]:
    details = {"Ties": "Efron" if sets.is_efron else "Breslow"}
    if sets.strata.any():
        details["Strata"] = f"{sets.strata.max() + 1:,}"
    if sets.entry.any():
        details["Delayed entry"] = "Yes"
    return details


def _notes(source: Source, sets: RiskSets) -> list[Note]:
    model = source.model
    notes = []
    if source.raw.groups is not None and has_efron_ties(model):
        notes.append(Note(Topic.EFRON_SANDWICH))
    if not is_binary(floats(model.status)):
        notes.append(Note(Topic.OTHER_STATUS_CENSORED))
    if model.entry is not None and np.isin(sets.entry, sets.time[sets.is_event]).any():
        notes.append(Note(Topic.AT_RISK_ON_ENTRY))
    return notes


def _refitter(source: Source) -> CoxRefitter:
    model = source.model
    per_row = {
        "status": model.status,
        "entry": model.entry,
        "strata": model.strata,
        "offset": model.offset,
        "groups": source.raw.groups,
    }
    given = {name: values for name, values in per_row.items() if values is not None}
    return CoxRefitter.of(source, read_cox, given, options={"ties": model.ties})
