"""Crude estimates: each variable refitted alone, on the rows that the adjusted model used."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from smreport.comparison.sets import by_response
from smreport.errors import OptionError, UnsupportedModelError
from smreport.estimates.references import recoded, stand_ins
from smreport.findings.coefficients import EquationEntries, Scale, entries_of
from smreport.findings.weights import weights_of
from smreport.formula.terms import Column, Terms
from smreport.model.capabilities import Variances, WorkingModel, require
from smreport.model.fit import Fit
from smreport.model.parameters import Role
from smreport.model.predictions import Predictions
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Array, floats, is_binary, times
from smreport.numerics.basis import Basis

_COUNT_DECIMALS = 6  # events that are rebuilt from proportions carry rounding error


class Count(NamedTuple):
    """The events and trials at one level of a variable."""

    events: float
    trials: float


class Kept(Enum):
    """A part of a model, other than its terms, that still adjusts its crude fits."""

    STRATA = auto()
    MATCHING = auto()
    RANDOM_EFFECTS = auto()
    WORKING_CORRELATION = auto()
    WEIGHTS = auto()
    OFFSET = auto()
    EXPOSURE = auto()


class Crude(NamedTuple):
    """One column of crude estimates, with the fits behind it."""

    equations: list[EquationEntries]
    fits: dict[str, Fit]  # by the variable's code
    counts: dict[str, Count]  # of a binary outcome at each level, by its column's name
    reference_counts: dict[str, Count]  # and at each reference level, by its term's name
    kept: list[Kept]


def _places_by_variable(terms: Terms, column_at: Mapping[int, Column]) -> list[list[int]]:
    """Return each variable's columns: its levels, powers or spline, but no interaction."""
    places: dict[frozenset[str], list[int]] = {}
    for place, column in column_at.items():
        if len(column.factors) == 1 and len(column.written) < 2:
            code = column.factors[0].code
            variables = frozenset(terms.variables[code] or [code])
            places.setdefault(variables, []).append(place)
    return list(places.values())


def _refit_alone(fit: Fit, predictor: Predictor, columns: Sequence[Column], matrix: Array) -> Fit:
    """Refit on only these columns, with an intercept unless something stands in for one."""
    if any(column.factors for column in predictor.terms.columns[predictor.main :]):
        raise UnsupportedModelError(
            "crude does not apply to a model whose second equation has predictors, as those would "
            "still adjust it. Fit the unadjusted models yourself."
        )
    ones = np.ones(len(matrix))
    if not (predictor.implies_constant or Basis(matrix).spans(ones)):
        columns = [Column.plain("Intercept"), *columns]
        matrix = np.column_stack([ones, matrix])
    terms = replace(predictor.terms, columns=columns)
    return require(fit.refitter, "crude")().refit(fit, design=(terms, matrix))


def _are_dummies(matrix: Array) -> bool:
    """Say whether the columns mark levels: all are 0 or 1, and no row has two ones."""
    return all(map(is_binary, matrix.T)) and bool(matrix.sum(axis=1).max() <= 1)


def count_events(sample: Predictions, dummy: Array) -> Count:
    """Count the events and trials in the rows that a dummy marks."""
    copies = times(sample.frequency, sample.trials)
    trials = dummy if copies is None else dummy * copies
    return Count(round(float(trials @ sample.observed), _COUNT_DECIMALS), float(trials.sum()))


def _slopes(fits: Iterable[Fit], scale: Scale, level: float) -> list[EquationEntries]:
    """Gather the slopes of several fits, equation by equation, as if they were one model's."""
    gathered: dict[tuple[Role, str], EquationEntries] = {}
    for fit in fits:
        for equation in entries_of(fit, scale, level).equations:
            slopes = [entry for entry in equation.entries if entry.term.factors]
            if equation.role == "extras" or not slopes:
                continue
            key = (equation.role, equation.title)
            earlier = gathered[key].entries if key in gathered else []
            gathered[key] = replace(equation, entries=[*earlier, *slopes])
    return list(gathered.values())


def _kept_parts(fit: Fit) -> list[Kept]:
    """List what a refit keeps of a model, besides its rows."""
    predictor = require(fit.predictor, "crude")()
    has_random_effects = fit.find(Variances) is not None
    is_kept = {
        Kept.STRATA: fit.specification.strata is not None,
        Kept.MATCHING: predictor.has_baseline and fit.specification.durations is None,
        Kept.RANDOM_EFFECTS: has_random_effects,
        Kept.WORKING_CORRELATION: fit.find(WorkingModel) is not None,
        Kept.WEIGHTS: bool(weights_of(fit)),
        Kept.OFFSET: "offset" in predictor.shifts,
        Kept.EXPOSURE: "exposure" in predictor.shifts,
    }
    return [part for part in Kept if is_kept[part]]


def _kept_by_all(sources: Sequence[Fit]) -> list[Kept]:
    """Return what the refits of these models keep, which one column needs to be the same."""
    kinds = {(tuple(_kept_parts(fit)), fit.specification.strata) for fit in sources}
    if len(kinds) > 1:
        raise OptionError(
            "crude refits each variable from the first model that has it, and these models differ "
            "in their strata, weights or offset. Put the model with every variable first, or make "
            "a table for each."
        )
    return _kept_parts(sources[0]) if sources else []


def _check_alike(fits: Mapping[str, Fit]) -> None:
    """Refuse models that could not share one column of crude estimates."""
    kinds = {(fit.estimator, fit.errors) for fit in fits.values()}
    if len(kinds) > 1 or len(by_response(fits, transforms=False)) > 1:
        raise OptionError(
            "crude needs models with the same rows, response, estimator and kind of standard "
            "error. Pass common_sample=True if only the rows differ, or make a table for each."
        )


def crude(fits: Mapping[str, Fit], shown: Collection[str], scale: Scale, level: float) -> Crude:
    """Refit each variable that has a column among those `shown`, from the first model with it."""
    predictors = {key: require(fit.predictor, "crude")() for key, fit in fits.items()}
    _check_alike(fits)
    refits = {}
    counts = {}
    reference_counts = {}
    refitted_names = set[str]()
    sources = {}
    for key, fit in fits.items():
        predictor = predictors[key]
        sample = fit.observations
        column_at = recoded(predictor.main_terms.columns, stand_ins(fit))
        for places in _places_by_variable(predictor.terms, column_at):
            columns = [column_at[place] for place in places]
            names = {column.name for column in columns}
            names |= {column.term_name for column in columns if column.has_basis}
            if names.isdisjoint(shown) or not names.isdisjoint(refitted_names):
                continue
            refitted_names |= names
            sources[key] = fit
            matrix = floats(predictor.matrix[:, places])
            refits[columns[0].factors[0].code] = _refit_alone(fit, predictor, columns, matrix)
            if sample.is_binary and _are_dummies(matrix):
                reference_counts[columns[0].term_name] = count_events(
                    sample, 1 - matrix.sum(axis=1)
                )
                for column, dummy in zip(columns, matrix.T, strict=True):
                    counts[column.name] = count_events(sample, dummy)
    kept = _kept_by_all(list(sources.values()))
    return Crude(_slopes(refits.values(), scale, level), refits, counts, reference_counts, kept)
