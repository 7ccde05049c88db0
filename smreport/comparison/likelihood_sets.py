"""Sorts the models of one response into sets whose likelihoods can be compared."""

from collections.abc import Sequence

import numpy as np

from smreport.comparison.sets import Member, equal_weights
from smreport.model.capabilities import Likelihood, require
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import floats, product
from smreport.numerics.basis import Basis

_KINDS = {
    "density": "a density",
    "mass": "a probability mass",
    "quasi": "a quasi-likelihood",
    "working": "a working one",
    "partial": "a partial one",
}


def by_likelihood(members: Sequence[Member]) -> list[list[Member]]:
    """Sort the members into sets, leaving out those that have no likelihood."""
    sets: list[list[Member]] = []
    for member in members:
        if not member.fit.likelihood:
            continue
        for comparable in sets:
            if why_apart(comparable[0], member) is None:
                comparable.append(member)
                break
        else:
            sets.append([member])
    return sets


def why_apart(main: Member, other: Member) -> Note | None:
    """Return the reason why the other's likelihood cannot be ranked with the main one's, if any."""
    main_likelihood = main.fit.likelihood
    other_likelihood = other.fit.likelihood
    if not (main_likelihood and other_likelihood):
        return Note(Topic.NO_LIKELIHOOD)

    kind = main_likelihood.kind
    if other_likelihood.kind != kind:
        if "restricted" in (kind, other_likelihood.kind):
            return Note(Topic.REML_AGAINST_ML)
        return Note(Topic.OTHER_KIND, (_KINDS[other_likelihood.kind], _KINDS[kind]))
    if not same_weights(main, other):
        return Note(Topic.OTHER_WEIGHTS)

    same_conditions = main_likelihood.conditions == other_likelihood.conditions
    if kind == "quasi" and not (same_conditions and main.transform == other.transform):
        return Note(Topic.OTHER_QUASI)
    if not (same_conditions and _same_conditions_by_row(main, other)):
        conditional = other_likelihood if other_likelihood.conditions else main_likelihood
        return Note(Topic.OTHER_CONDITIONS, (conditional.unlike,))
    if kind == "restricted" and not _same_fixed_effects(main, other):
        return Note(Topic.OTHER_FIXED_EFFECTS)
    return None


def same_weights(first: Member, second: Member) -> bool:
    """Say whether the precision weights match. An estimated scale absorbs a constant factor."""
    return equal_weights(
        first.aligned(first.fit.observations.precision),
        second.aligned(second.fit.observations.precision),
        up_to_scale=_estimates_scale(first) and _estimates_scale(second),
    )


def _estimates_scale(member: Member) -> bool:
    likelihood = member.fit.likelihood
    return isinstance(likelihood, Likelihood) and likelihood.estimates_scale


def _same_conditions_by_row(first: Member, second: Member) -> bool:
    """Say whether both condition each row on the same things, such as its stratum or risk set."""
    assert first.fit.likelihood and second.fit.likelihood
    first_by_row = first.fit.likelihood.by_row
    second_by_row = second.fit.likelihood.by_row
    if first_by_row is None or second_by_row is None:
        return True
    return np.array_equal(first_by_row(first.order), second_by_row(second.order))


def _same_fixed_effects(first: Member, second: Member) -> bool:
    """Say whether the designs have the same span and the same |X'X|, on which REML depends."""
    first_basis = _aligned_basis(first)
    second_basis = _aligned_basis(second)
    if first_basis.rank != second_basis.rank:
        return False
    # One arbitrary combination of the columns lies in another span only if all of them do.
    coefficients = second_basis.transform @ np.cos(np.arange(second_basis.rank))
    if not first_basis.spans(floats(product(second_basis.matrix, coefficients))):
        return False
    return abs(_log_volume(first_basis) - _log_volume(second_basis)) < 1e-6


def _aligned_basis(member: Member) -> Basis:
    design = require(member.fit.design, "Comparing restricted likelihoods")
    return Basis(design.matrix()[member.order])


def _log_volume(basis: Basis) -> float:
    """Return ½ ln |X'X|."""
    return float(np.log(np.linalg.svdvals(basis.coordinates)).sum())
