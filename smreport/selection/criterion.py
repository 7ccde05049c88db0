"""Evaluates an information criterion for many models at once."""

from dataclasses import dataclass, replace

import numpy as np

from smreport.metrics import Metric
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index

TIE_DECIMALS = 7
TIE = 10.0**-TIE_DECIMALS  # criteria that are this close differ only by rounding error


@dataclass(frozen=True, eq=False)
class Criterion:
    """A criterion is a multiple of the loss, −2ℓ, plus a penalty for the number of parameters.

    The multiple is 1, or one over the dispersion for QAIC. `penalties[k]` is the penalty for k
    parameters, and is infinite where the criterion is undefined.
    """

    multiple: float
    penalties: Array

    @classmethod
    def of(cls, metric: Metric, full: Fit) -> Criterion:
        """Read the multiple and penalties off the metric, so that its formula is in one place."""
        likelihood = require(full.likelihood, "select")
        if likelihood.null:
            null_value = likelihood.null_value  # fitted once, and not for each k
            likelihood = replace(likelihood, null=lambda: null_value)

        def value_at(loss: float, k: int) -> float:
            imagined = replace(likelihood, value=lambda: -loss / 2)
            return metric.compute(replace(full, k=k, likelihood=imagined))[0]

        penalties = [value_at(loss=0, k=k) for k in range(round(full.k) + 1)]
        multiple = value_at(loss=1, k=0) - penalties[0]
        return cls(multiple, np.where(np.isnan(penalties), np.inf, penalties))

    def __call__(self, loss: Array, k: Index) -> Array:
        return self.multiple * loss + self.penalties[k]
