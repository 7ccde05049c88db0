"""Estimates with their standard errors, and the inference that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
from scipy import special

from smreport.formula.column_names import column_named
from smreport.formula.terms import Column
from smreport.numerics.arrays import Array, Mask, floats, pick

# A main equation shares its table rows with other models'; extras, such as alpha, are not tested.
Role = Literal["main", "other", "extras"]


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One equation's coefficients, or one set of extra parameters.

    `df` is that of the t distribution, or None for z. `ratio` says what exp(estimate) is, where
    it means something. `diverging` marks estimates that separation sends to infinity. Intervals
    stop at `floor`, and those marked `log_scale` are symmetric in the logarithm.
    """

    terms: Sequence[Column | str]
    estimate: Array
    std_error: Array
    df: float | None = None
    title: str = ""
    role: Role = "main"
    ratio: str | None = None
    aliased: Mask | None = None
    diverging: Mask | None = None
    outcome: str | None = None  # the category that marginal effects are of
    floor: float = -np.inf
    log_scale: Mask | None = None
    is_additive: bool = False  # the estimates are differences in the response
    missing_information: Array | None = None  # of estimates pooled over imputations

    def __post_init__(self) -> None:
        for name in ("estimate", "std_error"):
            values = floats(getattr(self, name))
            if self.aliased is not None:
                values = np.where(self.aliased, np.nan, values)
            object.__setattr__(self, name, values)

    @cached_property
    def structure(self) -> list[Column]:
        return [
            term if isinstance(term, Column) else column_named(str(term)) for term in self.terms
        ]

    def only(self, kept: Sequence[bool] | Mask) -> Coefficients:
        names = (
            "estimate",
            "std_error",
            "aliased",
            "diverging",
            "log_scale",
            "missing_information",
        )
        taken: dict[str, Any] = {
            name: pick(getattr(self, name), np.array(kept, bool)) for name in names
        }
        return replace(self, terms=list(compress(self.structure, kept)), **taken)

    @property
    def statistic(self) -> Array:
        return self.estimate / self.std_error

    @property
    def p_value(self) -> Array:
        tail = -np.abs(self.statistic)
        return 2 * floats(special.ndtr(tail) if self.df is None else special.stdtr(self.df, tail))

    def interval(self, level: float) -> tuple[Array, Array]:
        tail = (1 + level) / 2
        quantile = special.ndtri(tail) if self.df is None else special.stdtrit(self.df, tail)
        margin = float(quantile) * self.std_error
        lower, upper = np.maximum(self.estimate - margin, self.floor), self.estimate + margin
        if self.log_scale is not None:
            factor = np.exp(margin / self.estimate)
            lower = np.where(self.log_scale, self.estimate / factor, lower)
            upper = np.where(self.log_scale, self.estimate * factor, upper)
        return lower, upper
