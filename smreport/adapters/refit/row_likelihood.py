"""A log-likelihood and its score, from each row's log density in the linear predictors.

For some models, statsmodels differentiates numerically in every coefficient, or constructs
another model for each score. By the chain rule, one difference for each linear predictor is enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from smreport.adapters.refit.refitter import ModelRefitter
from smreport.model.predictor import derivative
from smreport.numerics.arrays import Array, floats


@dataclass(frozen=True, eq=False)
class RowLikelihood:
    """`log_density` takes the response, and then a linear predictor for each of the `designs`."""

    log_density: Callable[..., Array]
    observed: Array
    designs: Sequence[Array]
    offsets: Sequence[Array | float]

    @classmethod
    def of(cls, refitter: ModelRefitter, log_density: Callable[..., Array]) -> Self:
        """Take a refitter's rows. A lone parameter, such as a threshold, gets a column of ones."""
        arrays = refitter.arrays
        observed = floats(arrays["endog"])
        main_offset = arrays.get("offset", 0.0) + np.log(arrays.get("exposure", 1.0))
        designs = []
        offsets = []
        for name, block in refitter.start:
            if name is None:
                designs += [np.ones((len(observed), 1))] * len(block)
                offsets += [0.0] * len(block)
            else:
                designs.append(floats(arrays[name]))
                offsets.append(main_offset if name == "exog" else 0.0)
        return cls(log_density, observed, designs, offsets)

    def _at(self, predictors: Sequence[Array]) -> Array:
        return self.log_density(self.observed, *predictors)

    def value_and_score(self, params: Array) -> tuple[float, Array]:
        """Return the log-likelihood, and its gradient in the parameters."""
        predictors = []
        start = 0
        for design, offset in zip(self.designs, self.offsets, strict=True):
            stop = start + design.shape[1]
            predictors.append(design @ params[start:stop] + offset)
            start = stop
        scores = [
            derivative(self._at, predictors, place) @ design
            for place, design in enumerate(self.designs)
        ]
        return float(self._at(predictors).sum()), np.concatenate(scores)
