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
from smreport.model.predictions import Outcome, Predictions
from smreport.model.predictor import Mean
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, floats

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
            if not _is_penalised(source.raw, unpenalised_has):
                return reader(source)
            return read_penalised(source) if predicts else _coefficients_only(source)

        register(*classes)(adapter)
        return reader

    return add


def _is_penalised(raw: Any, unpenalised_has: str) -> bool:
    attributes = vars(raw)
    return bool(
        isinstance(raw, RegularizedResults)
        or "trimmed" in attributes  # a discrete model's L1 fit
        or attributes.get("regularized")  # an elastic net with refit=True
        or unpenalised_has not in attributes
    )


def _coefficients(source: Source) -> list[Coefficients]:
    """Return the estimates with no standard errors, in a block for each equation."""
    model = source.model
    by_name = {column.name: column for column in source.terms.columns}
    columns = [by_name.get(str(name)) or Column.plain(name) for name in model.data.xnames]
    params = floats(source.raw.params)
    by_equation = params.reshape(len(params), -1, order="F")[: len(columns)].T
    titles = [""]
    if "_ynames_map" in vars(model):  # a multinomial has one for each category but the first
        titles = list(model._ynames_map.values())[1:]
    unknown = np.full(len(columns), np.nan)
    return [
        Coefficients(columns, values, unknown, title=str(title), role="other" if title else "main")
        for values, title in zip(by_equation, titles, strict=True)
    ]


def _coefficients_only(source: Source) -> Fit:
    """Return a Fit that has nothing but its estimates."""
    return source.fit(
        uses=source.model._init_keys,
        estimator=f"Penalised {type(source.model).__name__}",
        coefficients=lambda: _coefficients(source),
        errors=Errors(ErrorKind.NONE),
        notes=[Note(Topic.PENALISED)],
    ).lacking_the_rest(PENALISED)


def read_penalised(source: Source) -> Fit:
    """Read a penalised result's estimates and predictions."""
    model = source.model
    if vars(source.raw).get("regularized") and source.per_row("exposure"):
        raise UnsoundFitError(
            "fit_regularized(refit=True) takes the log of the exposure twice, so its estimates "
            "are wrong. Pass offset=np.log(exposure) instead, or use refit=False."
        )
    predicted = floats(model.predict(floats(source.raw.params)))
    outcome: Outcome = "categorical" if predicted.ndim > 1 else "continuous"
    sample = Predictions(source.y, source.y, outcome, source.frequency()).predicting(predicted)
    fit = replace(_coefficients_only(source), predictions=sample)
    link = link_of_model(model)
    if link is None or model.data.endog.ndim > 1:
        return fit
    mean = Mean.through(link, source.size)
    return replace(fit, predictor=lambda: source.predictor(mean, SHIFTS, sampler=_sample))


def _sample(
    y: Array, mean: Array, _precision: Array | None, frequency: Array | None
) -> Predictions:
    return Predictions(y, mean, frequency=frequency)
