"""Results of fit_regularized, and the decorator that sends any class's such results here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.base.elastic_net import RegularizedResults

from smreport.adapters.registry import register
from smreport.adapters.statsmodels.distributions import link_of_model
from smreport.adapters.statsmodels.source import SHIFTS, Reader, Source
from smreport.errors import UnsoundFitError
from smreport.formula.terms import Column
from smreport.model.capabilities import Absent
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean, Predictor
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import floats

PENALISED = Absent("the result of fit_regularized does not record its penalty")


def reads(
    *classes: type | str, unpenalised_has: str = "model", predicts: bool = True
) -> Callable[[Reader], Reader]:
    """Register a reader of statsmodels results.

    Some classes do not mark a penalised result; it merely lacks the attribute `unpenalised_has`.
    """

    def add(reader: Reader) -> Reader:
        def adapter(result: Any) -> Fit:
            source = Source(result)
            found = vars(source.raw)
            marked = isinstance(source.raw, RegularizedResults) or "trimmed" in found
            if marked or found.get("regularized") or unpenalised_has not in found:
                return (read_penalised if predicts else _coefficients_only)(source)
            return reader(source)

        register(*classes)(adapter)
        return reader

    return add


def _coefficients(source: Source) -> list[Coefficients]:
    model, params = source.model, floats(source.raw.params)
    by_name = {term.name: term for term in source.terms.columns}
    terms = [by_name.get(str(name)) or Column.plain(name) for name in model.data.xnames]
    columns = params.reshape(len(params), -1, order="F")[: len(terms)].T
    titles = list(vars(model).get("_ynames_map", {0: "", 1: ""}).values())[1:]
    unknown = np.full(len(terms), np.nan)
    return [
        Coefficients(terms, column, unknown, title=str(title), role="other" if title else "main")
        for column, title in zip(columns, titles, strict=True)
    ]


def _coefficients_only(source: Source) -> Fit:
    return source.fit(
        uses=source.model._init_keys,
        estimator=f"Penalised {type(source.model).__name__}",
        coefficients=lambda: _coefficients(source),
        errors=Errors(ErrorKind.NONE),
        notes=[Note(Topic.PENALISED)],
    ).lacking_the_rest(PENALISED)


def read_penalised(source: Source) -> Fit:
    model, params = source.model, floats(source.raw.params)
    if vars(source.raw).get("regularized") and source.per_row("exposure"):
        raise UnsoundFitError(
            "fit_regularized(refit=True) takes the log of the exposure twice, so its estimates "
            "are wrong. Pass offset=np.log(exposure) instead, or use refit=False."
        )
    predicted, link = floats(model.predict(params)), link_of_model(model)
    outcome: Any = "categorical" if predicted.ndim > 1 else "continuous"
    frequency = source.per_row("freq_weights").get("freq_weights")
    sample = Predictions(source.y, source.y, outcome, frequency).predicting(predicted)

    def predictor() -> Predictor:
        assert link
        return source.predictor(
            Mean.through(link, source.size),
            SHIFTS,
            sampler=lambda y, mean, _, frequency: Predictions(y, mean, frequency=frequency),
        )

    return replace(
        _coefficients_only(source),
        predictions=sample,
        predictor=predictor if link and model.data.endog.ndim == 1 else PENALISED,
    )
