"""Rubin's (1987) rules: one Fit from the fits of one model to several imputed data sets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from smreport.errors import OptionError, UnsupportedModelError, listed
from smreport.formula.terms import Column
from smreport.model.capabilities import Absent, Imputed
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws
from smreport.model.notes import Note, Topic, on_estimates
from smreport.model.parameters import Parameters
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, floats

POOLED = Absent("its estimates are pooled over imputed data sets")


def _columns(fit: Fit) -> list[Column]:
    return [column for equation in fit.parameters.equations for column in equation.columns]


def _other_terms(first: Fit, other: Fit) -> str | None:
    """Say how another fit's coefficients differ from the first's, if they do."""
    names = [column.name for column in _columns(first)]
    other_names = [column.name for column in _columns(other)]
    if extra := [name for name in other_names if name not in names]:
        return f"it alone has {listed(extra)}"
    if lacking := [name for name in names if name not in other_names]:
        return f"it lacks {listed(lacking)}"
    if names != other_names:
        return "its terms are in another order"
    for column, other_column in zip(_columns(first), _columns(other), strict=True):
        if column.factors != other_column.factors:
            return f"its {column.name} has another reference level"
    return None


def _kind(fit: Fit) -> tuple[object, ...]:
    """Return what decides the meaning of a fit's coefficients, besides their names."""
    family = fit.design.family if fit.design else None
    meanings = [equation.meaning for equation in fit.parameters.equations]
    return family, meanings, len(fit.parameters.values)


def _check_alike(first: Fit, other: Fit, number: int) -> None:
    """Refuse a fit that is not of the first one's model."""
    opening = f"Fit {number} cannot be pooled with the first, because"
    remedy = "Fit the same model to each imputed data set"
    if other.estimator != first.estimator:
        raise OptionError(f"{opening} it is {other.estimator}, not {first.estimator}. {remedy}.")
    if (other.response, other.specification.event) != (first.response, first.specification.event):
        raise OptionError(f"{opening} it has another response, {other.response}. {remedy}.")
    if difference := _other_terms(first, other):
        raise OptionError(
            f"{opening} {difference}. Fit one formula to each imputed data set, with the same "
            "levels of each factor."
        )
    if _kind(other) != _kind(first):
        raise OptionError(f"{opening} it has another family, link or set of outcomes. {remedy}.")
    if other.errors.kind != first.errors.kind:
        raise OptionError(f"{opening} it has another kind of standard errors. {remedy}.")


def _check(fits: Sequence[Fit]) -> None:
    if len(fits) < 2:
        raise OptionError(
            "Pooling needs at least two fits. Pass a list with one for each imputed data set."
        )
    for number, fit in enumerate(fits, 1):
        if fit.find(Imputed):
            raise OptionError(f"Fit {number} is pooled already. Pass it to table as it is.")
        if np.isnan(fit.parameters.covariance).all():
            raise UnsupportedModelError(
                f"Fit {number} cannot be pooled, because it has no standard errors."
            )
        _check_alike(fits[0], fit, number)


def _by_rubins_rules(sets: Sequence[Parameters]) -> Parameters:
    """Average the estimates. Their variance is the mean within sets plus (1 + 1/m) that between.

    A value is identified, or finite, only if it is so in every set.
    """
    values = floats([parameters.values for parameters in sets])
    between = (1 + 1 / len(sets)) * np.atleast_2d(np.cov(values, rowvar=False))
    within = np.mean([parameters.covariance for parameters in sets], axis=0)
    return replace(
        sets[0],
        values=values.mean(axis=0),
        covariance=within + between,
        between=np.nan_to_num(between),
        aliasing=[aliasing for parameters in sets for aliasing in parameters.aliasing],
        diverging=sorted({place for parameters in sets for place in parameters.diverging}),
    )


def _complete_data_df(fit: Fit) -> float:
    """Return the df that a fit would have with nothing missing. As in R's mice, z has some too."""
    if fit.parameters.df is not None:
        return fit.parameters.df
    if fit.errors.clusters:
        return max(min(fit.errors.clusters) - 1, 1)
    if fit.specification.durations is not None:
        return max(fit.observations.events - fit.k, 1)
    return fit.df_resid if fit.df_resid > 0 else math.inf


def _union[T](lists: Iterable[Iterable[T]]) -> list[T]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _notes(fits: Sequence[Fit]) -> list[Note | str]:
    """Return the fits' notes on their estimates, and any on how the fits compare."""
    notes = on_estimates(_union(fit.notes for fit in fits))
    sizes = [fit.observations.n for fit in fits]
    if min(sizes) < max(sizes):
        notes.append(Note(Topic.UNEQUAL_IMPUTED_SETS, (min(sizes), max(sizes))))
    if all(np.array_equal(fit.parameters.values, fits[0].parameters.values) for fit in fits):
        notes.append(Note(Topic.NOTHING_IMPUTED))
    return notes


def _shared_response(fits: Sequence[Fit]) -> Array | None:
    """Return the response, if none of it was imputed and each row is one observation."""
    first = fits[0].observations
    is_shared = all(np.array_equal(fit.observations.observed, first.observed) for fit in fits)
    return first.observed if is_shared and first.weights is None else None


def _named_dependence(fit: Fit) -> Dependence:
    """Name the clusters' variables now, as a pooled fit has no data frame to find them in."""
    names = fit.dependence.names(fit.used)
    if not all(names):
        return fit.dependence
    return replace(fit.dependence, called=tuple(map(str, names)))


def pooled_fit(
    estimator: str, parameters: Parameters, sets: int, df_complete: float, **fields: Any
) -> Fit:
    """Return the Fit of estimates that are pooled already, with any further `fields` of a Fit."""
    assert parameters.between is not None
    tested = [each.places for each in parameters.equations if each.meaning.role != "extras"]
    shares = parameters.between.diagonal() / parameters.covariance.diagonal()
    largest_share = float(np.fmax.reduce(shares[np.concatenate(tested)]))
    fit = Fit(
        estimator=f"Pooled {estimator}",
        coefficients=lambda: parameters,
        extras=[Imputed(sets, largest_share, df_complete)],
        **fields,
    )
    details = (*fit.specification.details, ("Imputations", f"{sets:,}"))
    described = replace(fit, specification=fit.specification._replace(details=details))
    return described.lacking_the_rest(POOLED)


def pool_fits(fits: Sequence[Fit]) -> Fit:
    """Pool the fits of one model to each imputed data set."""
    _check(fits)
    first = fits[0]
    errors = Errors(ErrorKind.RUBIN)
    if first.errors.robust_to:
        errors = Errors(ErrorKind.RUBIN, clusters=first.errors.clusters, pooled_from=first.errors)
    shared_details = tuple(
        detail
        for detail in first.specification.details
        if all(detail in fit.specification.details for fit in fits)
    )
    flaws = Flaws(
        converged=all(fit.flaws.converged for fit in fits),
        separated=_union(fit.flaws.separated for fit in fits),
        aliased=_union(fit.flaws.aliased for fit in fits),
    )
    return pooled_fit(
        first.estimator,
        _by_rubins_rules([fit.parameters for fit in fits]),
        sets=len(fits),
        df_complete=min(map(_complete_data_df, fits)),
        response=first.response,
        n=round(np.mean([fit.observations.n for fit in fits])),
        observed=_shared_response(fits),
        errors=errors,
        specification=first.specification._replace(details=shared_details),
        flaws=flaws,
        notes=_notes(fits),
        dependence=_named_dependence(first),
        analyses=fits,
    )
