"""Refits every subset with statsmodels, for the models that have no quicker way."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsoundFitError
from smreport.estimates.averaging import Estimated, equations_to_average, estimated
from smreport.estimates.common_coding import converted
from smreport.estimates.estimates import Estimates
from smreport.model.fit import Refitter
from smreport.numerics.arrays import Mask
from smreport.selection.limits import too_large
from smreport.selection.space import Space
from smreport.validation.progress import in_batches
from smreport.validation.splits import MOST_REFITS

REFITS_PER_TASK = 8  # every task carries a copy of the data to its worker


class Refit(NamedTuple):
    loss: float  # −2ℓ
    k: int
    coefficients: Estimated  # as the full model codes them


def every_subset(space: Space) -> Mask:
    """Return a mask for each subset, unless there are too many to refit."""
    subsets = space.list_subsets(MOST_REFITS)
    if subsets is None:
        raise too_large(f"refit over {MOST_REFITS:,} models, as each needs a fit of its own")
    return space.as_masks(subsets)


@dataclass(frozen=True, eq=False)
class Refits:
    """This refits subsets of the terms. It pickles, so that an executor can run it."""

    refitter: Refitter
    space: Space

    def _refit(self, subset: Mask) -> Refit:
        coded = self.space.coded(subset)
        fit = self.refitter.on_columns(coded.columns, coded.weights)
        if not (fit.flaws.converged and fit.likelihood):
            raise UnsoundFitError(
                f"The model with the terms {self.space.named(subset)} did not converge, so the "
                "search cannot be exact. Rescale the predictors, or keep= or remove some terms."
            )
        equations = []
        for equation in equations_to_average(fit):
            estimates = Estimates.of(fit, equation)
            if self.space.recoding and equation.columns == coded.columns:
                estimates = converted(estimates, coded.weights, self.space.columns)
            equations.append(estimates)
        return Refit(-2 * fit.likelihood.model_value, round(fit.k), estimated(equations))

    def _refit_batch(self, subsets: Mask) -> list[Refit]:
        with np.errstate(all="ignore"):  # a worker does not inherit the verb's setting
            return [self._refit(subset) for subset in subsets]

    def run(self, subsets: Mask, executor: Executor | None) -> Sequence[Refit]:
        """Refit each subset, in order."""
        return in_batches(
            self._refit_batch, subsets, REFITS_PER_TASK, executor, "Refitting subsets"
        )
