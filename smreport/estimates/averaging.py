"""Coefficients averaged over models by their weights."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from smreport.estimates.dispersion import ignored_dispersion
from smreport.estimates.estimates import Estimates, coefficients, standalone
from smreport.formula.terms import Column
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Mask, floats


class Estimated(NamedTuple):
    """Models' coefficients: a row for each model and a column for each name, zero where absent."""

    names: Sequence[str]
    estimates: Array
    errors: Array
    present: Mask


class Averaged(NamedTuple):
    """Each coefficient averaged over all the models, and over those that have it."""

    names: Sequence[str]
    overall: Estimates
    conditional: Estimates


def estimated(fit: Fit) -> Estimated:
    """Return one model's coefficients, in a form that pickles."""
    names: list[str] = []
    values: list[float] = []
    errors: list[float] = []
    for equation in coefficients(fit):
        meaning = equation.meaning
        if meaning.role == "extras":
            continue
        prefix = "" if meaning.role == "main" else f"{meaning.title}: "
        names += [prefix + label.name for label in equation.labels]
        values += np.where(equation.aliased, np.nan, equation.values).tolist()
        errors += equation.std_errors.tolist()
    return Estimated(names, floats([values]), floats([errors]), np.ones((1, len(names)), bool))


def stacked(models: Sequence[Estimated]) -> Estimated:
    """Line up single models' coefficients by name, in the order of the largest model."""
    largest_first = sorted(models, key=lambda model: -len(model.names))
    names = list(dict.fromkeys(name for model in largest_first for name in model.names))
    place_of = {name: place for place, name in enumerate(names)}
    shape = len(models), len(names)
    table = Estimated(names, np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))
    for row, model in enumerate(models):
        places = [place_of[name] for name in model.names]
        table.estimates[row, places] = model.estimates[0]
        table.errors[row, places] = model.errors[0]
        table.present[row, places] = True
    return table


def average(batches: Iterable[tuple[Estimated, Array]], largest: Fit) -> Averaged:
    """Average batches of models, which come with their weights.

    The variance is Burnham and Anderson's (2004): the mean of each model's own and of its squared
    distance from the average. A model's own is scaled by any overdispersion that the `largest`
    shows, as QAIC's weights are.
    """
    dispersion = ignored_dispersion(largest) or 1
    centre = np.empty(0)
    sums = np.zeros((3, 1))
    for (names, estimates, errors, present), weights in batches:
        if not centre.size:  # sums about a first estimate keep their precision
            centre = estimates[present.argmax(axis=0), range(len(names))]
        gaps = np.where(present, estimates - centre, 0)
        sums = sums + weights @ np.array([present, gaps, gaps**2 + dispersion * errors**2])
    inclusion, gap, square = sums
    conditional = centre + gap / inclusion
    conditional_variance = np.maximum(square / inclusion - (gap / inclusion) ** 2, 0)

    # Over all models, a coefficient is a mixture of that and zero.
    exclusion = np.maximum(1 - inclusion, 0)
    overall = np.where(inclusion > 0, inclusion * conditional, 0)
    mixed_variance = inclusion * (conditional_variance + exclusion * conditional**2)
    overall_variance = np.where(inclusion > 0, mixed_variance, 0)

    labels = [Column.plain(name) for name in names]
    return Averaged(
        names,
        standalone(Coefficients(labels, overall, np.sqrt(overall_variance))),
        standalone(Coefficients(labels, conditional, np.sqrt(conditional_variance))),
    )
