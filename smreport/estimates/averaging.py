"""Coefficients averaged over models by their weights."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from smreport.estimates.dispersion import ignored_dispersion
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Mask, floats


class Estimated(NamedTuple):
    """A row for each model, and a column for each of `names`: zero where it is absent."""

    names: Sequence[str]
    estimates: Array
    errors: Array
    present: Mask


class Averaged(NamedTuple):
    """Over all the models, and then over those that have the coefficient."""

    names: Sequence[str]
    estimate: Array
    std_error: Array
    conditional_estimate: Array
    conditional_std_error: Array


def estimated(fit: Fit) -> Estimated:
    blocks = [block for block in fit.blocks if block.role != "extras"]
    names = [
        term.name if block.role == "main" else f"{block.title}: {term.name}"
        for block in blocks
        for term in block.structure
    ]
    estimates = floats([[value for block in blocks for value in block.estimate]])
    errors = floats([[value for block in blocks for value in block.std_error]])
    return Estimated(names, estimates, errors, np.ones(estimates.shape, bool))


def stacked(models: Sequence[Estimated]) -> Estimated:
    largest_first = sorted(models, key=lambda model: -len(model.names))
    names = dict.fromkeys(name for model in largest_first for name in model.names)
    places, shape = {name: place for place, name in enumerate(names)}, (len(models), len(names))
    found = Estimated(list(names), np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))
    for row, model in enumerate(models):
        for whole, own in zip(found[1:], model[1:], strict=True):
            whole[row, [places[name] for name in model.names]] = own[0]
    return found


def average(batches: Iterable[tuple[Estimated, Array]], largest: Fit) -> Averaged:
    """The variance is the mean of each model's own and of its squared distance from the average.

    A model's own is scaled by any overdispersion that the `largest` shows, as QAIC's weights are.
    """
    dispersion = ignored_dispersion(largest) or 1
    sums, centre = np.zeros((3, 1)), np.empty(0)
    for (names, estimates, errors, present), weights in batches:
        # Sums about a first estimate keep their precision.
        centre = centre if centre.size else estimates[present.argmax(axis=0), range(len(names))]
        gaps = (estimates - centre) * present
        sums = sums + weights @ np.array([present, gaps, gaps**2 + dispersion * errors**2])
    share, gap, square = sums
    conditional = np.asarray(centre + gap / share)
    variance = np.maximum(square / share - (gap / share) ** 2, 0)
    spread = share * variance + share * np.maximum(1 - share, 0) * conditional**2
    estimate, error = np.where(share == 0, 0, [share * conditional, np.sqrt(spread)])
    return Averaged(names, estimate, error, conditional, np.sqrt(variance))
