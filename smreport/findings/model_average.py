"""The coefficients of several models, averaged by their weights."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from smreport.comparison.ranking import Ranking, Rankings
from smreport.comparison.sets import Member
from smreport.errors import UnsupportedModelError
from smreport.estimates.averaging import (
    Averaged,
    Coefficient,
    Estimated,
    average,
    equations_to_average,
    estimated,
    lined_up,
)
from smreport.estimates.common_coding import CommonCoding
from smreport.estimates.estimates import Estimates
from smreport.estimates.inference import infer
from smreport.model.capabilities import Design
from smreport.model.parameters import Ratio
from smreport.numerics.arrays import floats


def ranking_to_average(rankings: Rankings) -> Ranking:
    """Return the ranking of all the models, provided that their coefficients are on one scale."""
    ranking = rankings.whole
    if ranking and len({(member.family, member.transform) for member in ranking.members}) == 1:
        return ranking
    raise UnsupportedModelError(
        "Only models that are ranked together, with one family, link and response, can be "
        "averaged. See .notes, and compare those on their own."
    )


def _in_common_coding(member: Member, codings: defaultdict[str, CommonCoding]) -> Estimated:
    """Return a model's coefficients in the coding that each of its equations has in `codings`."""
    fit = member.as_fitted
    equations = []
    for equation in equations_to_average(fit):
        matrix = None
        has_constant = False
        if fit.design and equation.matrix:
            has_intercept = any(not column.factors for column in equation.columns)
            has_constant = (
                _implies_constant(fit.design, len(equation.columns)) and not has_intercept
            )
            # Columns that are free of absorbed effects would differ with the effects.
            build = fit.design.matrix if fit.design.absorption else equation.matrix
            matrix = member.aligned(floats(build()))
        meaning = equation.meaning
        coding = codings["" if meaning.role == "main" else meaning.title]
        equations.append(coding.add(Estimates.of(fit, equation), matrix, has_constant))
    return estimated(equations)


def _implies_constant(design: Design, columns: int) -> bool:
    """Say whether absorbed effects, thresholds or a baseline stand in for an intercept."""
    if design.absorption:
        return True
    return design.from_parameters is not None and len(design.from_parameters) > columns


def model_average(ranking: Ranking) -> Averaged:
    """Average each coefficient by the ranking's weights, as the largest model codes it."""
    members = sorted(ranking.members, key=lambda member: -member.as_fitted.k)
    standings = ranking.standings[ranking.criterion]
    weights = np.array([standings[member.name].weight for member in members])
    codings = defaultdict[str, CommonCoding](CommonCoding)
    coefficients = lined_up([_in_common_coding(member, codings) for member in members])
    return average([(coefficients, weights)], members[0].as_fitted)


class AveragedEntry(NamedTuple):
    """One average with its uncertainty, on the scale on which it is shown."""

    estimate: float
    std_error: float
    lower: float
    upper: float


class AveragedRow(NamedTuple):
    """One coefficient's averages. `ratio` is set if they are exponentiated."""

    coefficient: Coefficient
    ratio: Ratio | str | None
    overall: AveragedEntry
    conditional: AveragedEntry


def _entry(estimates: Estimates, place: int, level: float, *, as_ratio: bool) -> AveragedEntry:
    inference = infer(estimates.take([place]), level)
    if as_ratio:
        inference = inference.exponentiated()
    numbers = inference.estimate, inference.std_error, inference.lower, inference.upper
    return AveragedEntry._make(values.item() for values in numbers)


def averaged_rows(averaged: Averaged, level: float, *, exponentiate: bool) -> list[AveragedRow]:
    """Return each coefficient's averages, which are taken before any exponentiating."""
    rows = []
    for place, coefficient in enumerate(averaged.coefficients):
        ratio = coefficient.meaning.ratio if exponentiate else None
        overall = _entry(averaged.overall, place, level, as_ratio=bool(ratio))
        conditional = _entry(averaged.conditional, place, level, as_ratio=bool(ratio))
        rows.append(AveragedRow(coefficient, ratio, overall, conditional))
    return rows
