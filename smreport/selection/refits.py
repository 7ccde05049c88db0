"""For models with no quicker way: every subset, refitted by statsmodels."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsoundFitError
from smreport.estimates.averaging import Estimated, estimated
from smreport.model.fit import Refitter
from smreport.numerics.arrays import Mask
from smreport.selection.bounds import too_large
from smreport.selection.space import Space
from smreport.validation.progress import in_batches
from smreport.validation.splits import MOST_REFITS

TASK = 8  # refits; every task carries a copy of the data to its worker


class Refit(NamedTuple):
    loss: float
    k: int
    coefficients: Estimated


def every_subset(space: Space) -> Mask:
    """Return a mask for each subset, unless there are too many to refit."""
    subsets = space.list_subsets(MOST_REFITS)
    if subsets is None:
        raise too_large(f"refit over {MOST_REFITS:,} models, as this kind needs one for each")
    return space.as_masks(subsets)


@dataclass(frozen=True, eq=False)
class Refits:
    """It pickles, so that an executor can run it."""

    refitter: Refitter
    space: Space

    def _one(self, subset: Mask) -> Refit:
        with np.errstate(all="ignore"):
            fit = self.refitter.on_columns(self.space.columns, self.space.spread(subset))
            if not (fit.flaws.converged and fit.likelihood):
                raise UnsoundFitError(
                    f"The model with the terms {self.space.named(subset)} did not converge, so the "
                    "search cannot be exact. Rescale the predictors, or keep= or remove some terms."
                )
            return Refit(-2 * fit.likelihood.model_value, round(fit.k), estimated(fit))

    def some(self, subsets: Mask) -> list[Refit]:
        return list(map(self._one, subsets))

    def run(self, subsets: Mask, executor: Executor | None) -> Sequence[Refit]:
        return in_batches(self.some, subsets, TASK, executor, "Refitting subsets")
