"""The link between a mean and its linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smreport.numerics.arrays import Array


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # of `forward`, at the mean
    is_power: bool = False  # so the linear predictor has units

    @property
    def complement(self) -> Callable[[Array], Array] | None:
        """One minus the inverse, for where subtracting from one would lose every digit."""
        if self.name == "cloglog":
            return lambda linear: np.exp(-np.exp(linear))
        return (lambda linear: self.inverse(-linear)) if self.name in ("logit", "probit") else None
