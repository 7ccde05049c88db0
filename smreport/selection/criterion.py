"""A Metric's criterion, for many models at once."""

from dataclasses import dataclass, replace

import numpy as np

from smreport.metrics import Metric
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index


@dataclass(frozen=True, eq=False)
class Criterion:
    """Each is a multiple of the loss, −2ℓ, plus a penalty for the number of parameters."""

    slope: float
    penalties: Array  # infinite where the criterion is undefined

    @classmethod
    def of(cls, metric: Metric, full: Fit) -> Criterion:
        """Read off the metric itself, so that its formula stands in one place."""
        likelihood = full.likelihood
        assert likelihood
        null = likelihood.null and (lambda: likelihood.null_value)
        at_zero, at_one = (
            replace(likelihood, value=v, null=null) for v in (lambda: 0.0, lambda: -0.5)
        )
        counts = range(round(full.k) + 1)
        values = [metric.compute(replace(full, k=k, likelihood=at_zero))[0] for k in counts]
        slope = metric.compute(replace(full, k=0, likelihood=at_one))[0] - values[0]
        return cls(slope, np.where(np.isnan(values), np.inf, values))

    def __call__(self, loss: Array, k: Index) -> Array:
        return self.slope * loss + self.penalties[k]
