"""The numbers of a coefficient table: estimates on the scale asked for, with their inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smreport.core.arrays import Array, floats
from smreport.core.coefficients import Coefficients, Role
from smreport.core.fit import Fit
from smreport.core.terms import Term
from smreport.errors import OptionError, UnsupportedModelError

ROLES = ("main", "other", "extras")


class Estimate(NamedTuple):
    term: Term
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    lower: float
    upper: float
    aliased: bool
    diverging: bool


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
    level: float = 0.95

    def __post_init__(self) -> None:
        if self.marginal_effects and (self.exponentiate or self.standardize):
            raise OptionError(
                "marginal_effects cannot be combined with exponentiate or standardize."
            )


def _spread(values: Array, weights: Array | None, n: float) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(centred**2, weights=weights) * n / (n - 1)))


def scales_response(fit: Fit) -> bool:
    return fit.design is not None and fit.design.link == "identity"


def _standardised(fit: Fit) -> list[Coefficients]:
    design, p = fit.design, fit.predictions
    blocks = [block for block in fit.blocks if block.role != "extras"]
    if design is None or any(list(block.structure) != list(design.terms()) for block in blocks):
        raise UnsupportedModelError(
            f"standardize does not apply to this {fit.estimator} model. Standardise the "
            "predictors yourself before fitting it."
        )
    columns = design.matrix().T[: len(design.terms())]
    spreads = floats([_spread(floats(column), p.weights, p.n) for column in columns])
    varying = np.flatnonzero(np.ptp(floats(columns), axis=1))
    factors = spreads[varying] / (
        _spread(p.observed, p.weights, p.n) if scales_response(fit) else 1
    )
    return [
        replace(
            block,
            terms=[block.structure[place] for place in varying],
            estimate=block.estimate[varying] * factors,
            std_error=block.std_error[varying] * factors,
            aliased=None if block.aliased is None else block.aliased[varying],
            diverging=None if block.diverging is None else block.diverging[varying],
        )
        for block in blocks
    ]


def _marginal(fit: Fit) -> list[Coefficients]:
    if fit.margins is None:
        raise UnsupportedModelError(
            f"marginal_effects does not apply to this {fit.estimator} model. It takes linear, "
            "GLM, Logit, Probit, Poisson and negative binomial models."
        )
    return [fit.margins()]


def _block(source: Coefficients, scale: Scale) -> Block:
    estimate, std_error, margin = source.estimate, source.std_error, source.margin(scale.level)
    lower, upper = estimate - margin, estimate + margin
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
        map(Estimate, source.structure, *numbers, *marks), key=lambda e: e.term.position
    )
    return Block(source.title, source.role, ratio, source.df is not None, estimates)


def blocks_of(fit: Fit, scale: Scale) -> list[Block]:
    sources = (
        _marginal(fit)
        if scale.marginal_effects
        else _standardised(fit)
        if scale.standardize
        else fit.blocks
    )
    return sorted((_block(source, scale) for source in sources), key=lambda b: ROLES.index(b.role))
