"""The Residuals of a model with several equations, from the values of its linear predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from smreport.likelihoods.count_laws import CountLaw
from smreport.likelihoods.means import Counts
from smreport.model.predictions import Predictions
from smreport.model.predictor import Mean
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.residuals.likelihood import (
    Derivatives,
    LikelihoodResiduals,
    derivatives_of_categories,
    derivatives_of_density,
)

Cdf = Callable[[Array, slice], Array]


@dataclass(frozen=True, eq=False)
class Predictors:
    """Each one's `designs` and `values` on the fitted rows. `matrix` is the main design."""

    sample: Predictions
    matrix: Matrix
    designs: Sequence[Matrix]
    values: Sequence[Array]

    def law(self, counts: Counts, limit: int) -> CountLaw:
        """The plain counts' equation comes last, but for their α."""
        return CountLaw(
            counts, limit, self.values[-2 if counts.power else -1 :], self.sample.predicted
        )

    def _residuals(self, slope: Derivatives, cdf: Cdf) -> LikelihoodResiduals:
        p = self.sample
        return LikelihoodResiduals(
            self.matrix,
            trusts_information=p.outcome == "categorical",
            implies_constant=p.outcome == "categorical" and self.designs[-1] is not self.matrix,
            observed=p.observed,
            slope=slope,
            designs=self.designs,
            main=[place for place, design in enumerate(self.designs) if design is self.matrix],
            cdf=cdf,
            is_discrete=p.outcome != "continuous",
        )

    def of_density(self, density: Callable[..., Array], cdf: Cdf) -> LikelihoodResiduals:
        slope = derivatives_of_density(partial(density, self.sample.observed), self.values)
        return self._residuals(slope, cdf)

    def of_categories(self, mean: Mean) -> LikelihoodResiduals:
        chances = self.sample.probabilities
        assert chances is not None

        def cdf(y: Array, rows: slice) -> Array:
            return floats(
                np.sum(chances[rows] * (np.arange(chances.shape[1]) <= y[:, None]), axis=1)
            )

        slope = derivatives_of_categories(self.sample.observed, chances, mean.slopes(self.values))
        return self._residuals(slope, cdf)
