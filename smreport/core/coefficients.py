"""Estimates with their standard errors, and the inference that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from smreport.core.arrays import Array, Mask, floats
from smreport.core.lazy import lazy
from smreport.core.terms import Term

# A main equation shares its table rows with other models'; extras, such as alpha, are not tested.
Role = Literal["main", "other", "extras"]


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One equation's coefficients, or one set of extra parameters.

    `df` is that of the t distribution, or None for z. `ratio` says what exp(estimate) is, where
    it means something. `diverging` marks estimates that separation sends to infinity.
    """

    terms: Sequence[Term | str]
    estimate: Array
    std_error: Array
    df: float | None = None
    title: str = ""
    role: Role = "main"
    ratio: str | None = None
    aliased: Mask | None = None
    diverging: Mask | None = None

    def __post_init__(self) -> None:
        for name in ("estimate", "std_error"):
            values = floats(getattr(self, name))
            if self.aliased is not None:
                values = np.where(self.aliased, np.nan, values)
            object.__setattr__(self, name, values)

    @lazy
    def structure(self) -> list[Term]:
        return [term if isinstance(term, Term) else Term.plain(term) for term in self.terms]

    @property
    def statistic(self) -> Array:
        return self.estimate / self.std_error

    @property
    def p_value(self) -> Array:
        tail = -np.abs(self.statistic)
        return 2 * floats(special.ndtr(tail) if self.df is None else special.stdtr(self.df, tail))

    def margin(self, level: float) -> Array:
        """Half the width of the confidence interval."""
        upper = (1 + level) / 2
        quantile = special.ndtri(upper) if self.df is None else special.stdtrit(self.df, upper)
        return float(quantile) * self.std_error
