"""Coefficients averaged over models by their weights."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from smreport.estimates.dispersion import ignored_dispersion
from smreport.estimates.estimates import Estimates, standalone
from smreport.formula.terms import Column
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.parameters import Equation, Meaning
from smreport.numerics.arrays import Array, Mask, floats


class Coefficient(NamedTuple):
    """One row of the averages: a column, in one of the model's equations."""

    column: Column
    meaning: Meaning

    @property
    def name(self) -> str:
        if self.meaning.role == "main":
            return self.column.name
        return f"{self.meaning.title}: {self.column.name}"


class Estimated(NamedTuple):
    """Models' coefficients: a row for each model and a column for each, zero where absent."""

    coefficients: Sequence[Coefficient]
    estimates: Array
    errors: Array
    present: Mask


class Averaged(NamedTuple):
    """Each coefficient averaged over all the models, and over those that have it."""

    coefficients: Sequence[Coefficient]
    overall: Estimates
    conditional: Estimates


def equations_to_average(fit: Fit) -> list[Equation]:
    """Return a fit's equations, without its extra parameters, such as variances."""
    return [equation for equation in fit.parameters.equations if equation.meaning.role != "extras"]


def estimated(equations: Iterable[Estimates]) -> Estimated:
    """Return one model's coefficients, in a form that pickles."""
    coefficients: list[Coefficient] = []
    values: list[float] = []
    errors: list[float] = []
    for equation in equations:
        coefficients += [Coefficient(label, equation.meaning) for label in equation.labels]
        values += np.where(equation.aliased, np.nan, equation.values).tolist()
        errors += equation.std_errors.tolist()
    present = np.ones((1, len(coefficients)), bool)
    return Estimated(coefficients, floats([values]), floats([errors]), present)


def lined_up(models: Sequence[Estimated]) -> Estimated:
    """Line up single models that share a coding, in the order of the largest."""
    by_name: dict[str, Coefficient] = {}
    for model in sorted(models, key=lambda model: -len(model.coefficients)):
        for coefficient in model.coefficients:
            by_name.setdefault(coefficient.name, coefficient)
    place_of = {name: place for place, name in enumerate(by_name)}
    shape = len(models), len(by_name)
    coefficients = list(by_name.values())
    table = Estimated(coefficients, np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))
    for row, model in enumerate(models):
        places = [place_of[coefficient.name] for coefficient in model.coefficients]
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
    for (coefficients, estimates, errors, present), weights in batches:
        if not centre.size:  # sums about a first estimate keep their precision
            centre = estimates[present.argmax(axis=0), range(len(coefficients))]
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

    labels = [coefficient.column for coefficient in coefficients]
    return Averaged(
        coefficients,
        standalone(Coefficients(labels, overall, np.sqrt(overall_variance))),
        standalone(Coefficients(labels, conditional, np.sqrt(conditional_variance))),
    )
