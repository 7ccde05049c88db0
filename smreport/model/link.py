"""The link between a mean and its linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smreport.numerics.arrays import Array


@dataclass(frozen=True)
class Link:
    """A link function g, as `forward`, with its inverse and its derivative."""

    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # g′(μ)
    is_power: bool = False  # so the linear predictor has units

    @property
    def complement(self) -> Callable[[Array], Array] | None:
        """Return a function for 1 − μ that stays precise as μ nears one, if the link has one."""
        if self.name == "cloglog":
            return lambda linear: np.exp(-np.exp(linear))
        if self.name in ("logit", "probit"):  # these are symmetric
            return lambda linear: self.inverse(-linear)
        return None
