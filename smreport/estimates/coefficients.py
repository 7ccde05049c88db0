"""The numbers of a coefficient table: estimates on the scale asked for, with their inference."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from smreport.estimates.margins import marginal_effects
from smreport.estimates.multiplicity import JointTest, joint_tests
from smreport.estimates.standardizing import standardized
from smreport.formula.terms import Column
from smreport.model.coefficients import Coefficients, Role
from smreport.model.fit import Fit
from smreport.numerics.arrays import is_binary

ROLES = ("main", "other", "extras")


class Estimate(NamedTuple):
    term: Column
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    lower: float
    upper: float
    aliased: bool
    diverging: bool
    ratio: str | None = None
    beta: float = math.nan
    joint: JointTest = JointTest()  # of all the columns of its formula term
    fmi: float = math.nan


@dataclass(frozen=True)
class Block:
    title: str
    role: Role
    ratio: str | None  # what the estimates are, if they have been exponentiated
    uses_t: bool
    estimates: Sequence[Estimate]


@dataclass(frozen=True)
class Scale:
    exponentiate: bool = False
    standardize: bool = False
    marginal_effects: bool = False
    beta: bool = False
    joint: bool = False


def _block(source: Coefficients, scale: Scale, level: float) -> Block:
    estimate, std_error = source.estimate, source.std_error
    lower, upper = source.interval(level)
    ratio = source.ratio if scale.exponentiate else None
    if ratio:
        estimate, lower, upper = np.exp(estimate), np.exp(lower), np.exp(upper)
        std_error = estimate * std_error  # the delta method
    numbers = np.array(
        [estimate, std_error, source.statistic, source.p_value, lower, upper]
    ).tolist()
    marks = (
        [False] * len(estimate) if m is None else m.tolist()
        for m in (source.aliased, source.diverging)
    )
    estimates = sorted(
        map(Estimate, source.structure, *numbers, *marks, repeat(ratio)),
        key=lambda e: e.term.position,
    )
    return Block(source.title, source.role, ratio, source.df is not None, estimates)


def _with(blocks: list[Block], field: str, values: Iterable[Mapping[str, Any]]) -> list[Block]:
    """`values` are by column name, for each block that is an equation."""
    found, equations = [], iter(values)
    for block in blocks:
        own = {} if block.role == "extras" else next(equations, {})
        estimates = [
            e._replace(**{field: own.get(e.term.name, getattr(e, field))}) for e in block.estimates
        ]
        found.append(replace(block, estimates=estimates))
    return found


class Estimates(NamedTuple):
    blocks: list[Block]
    refitted: bool  # to standardise it


def estimates_of(fit: Fit, scale: Scale, level: float) -> Estimates:
    sources, refitted = fit.blocks, False
    if scale.marginal_effects:
        sources = marginal_effects(fit)
    elif scale.standardize:
        sources, refitted = standardized(fit)
    blocks = [_block(source, scale, level) for source in sources]
    if scale.beta:
        betas, refitted = standardized(fit)
        by_name = ({t.name: b for t, b in zip(s.structure, s.estimate, strict=True)} for s in betas)
        blocks = _with(blocks, "beta", by_name)
    if sources and (shares := sources[0].missing_information) is not None:
        names = (term.name for term in sources[0].structure)
        blocks = _with(blocks, "fmi", [dict(zip(names, shares.tolist(), strict=True))])
    if scale.joint:
        blocks = _with(blocks, "joint", joint_tests(fit))
    return Estimates(sorted(blocks, key=lambda block: ROLES.index(block.role)), refitted)


def is_indicator(fit: Fit, term: Column) -> bool:
    """Whether a coefficient is that of a factor's level, or of a column of zeros and ones."""
    if any(factor.is_categorical for factor in term.factors):
        return True
    if fit.predictor:
        terms, matrix = fit.predictor().terms, fit.predictor().matrix
    elif fit.design:
        terms, matrix = fit.design.terms(), fit.design.matrix()
    else:
        return True  # with no design to look at, the user's word stands
    places = [at for at, own in enumerate(terms.columns) if own.name == term.name]
    return bool(places) and is_binary(matrix[:, places[0]])
