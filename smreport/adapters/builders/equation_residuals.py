"""The residuals of a model with several equations, from the values of its linear predictors."""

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

type Cdf = Callable[[Array, slice], Array]  # P(Y ≤ y), given y and the rows that it is for


@dataclass(frozen=True, eq=False)
class FittedPredictors:
    """The design and the values of each linear predictor, on the fitted rows."""

    sample: Predictions
    main_design: Matrix
    designs: Sequence[Matrix]
    values: Sequence[Array]

    def count_law(self, counts: Counts, limit: int) -> CountLaw:
        """Return the response's distribution. The counts' log mean and any α come last."""
        of_counts = self.values[-2:] if counts.power else self.values[-1:]
        return CountLaw(counts, limit, of_counts, self.sample.predicted)

    def on_rows(self, function: Callable[..., Array], y: Array, rows: slice) -> Array:
        """Evaluate a function of the response and the linear predictors on some rows."""
        return floats(function(y, *(predictor[rows] for predictor in self.values)))

    def density_residuals(self, density: Callable[..., Array], cdf: Cdf) -> LikelihoodResiduals:
        """Return the residuals of a response with this log density."""
        derivatives = derivatives_of_density(partial(density, self.sample.observed), self.values)
        return self._residuals(derivatives, cdf)

    def categorical_residuals(self, mean: Mean) -> LikelihoodResiduals:
        """Return the residuals of a response whose mean is a probability for each category."""
        probabilities = self.sample.probabilities
        assert probabilities is not None

        def cdf(y: Array, rows: slice) -> Array:
            is_at_most = np.arange(probabilities.shape[1]) <= y[:, None]
            return floats(np.sum(probabilities[rows] * is_at_most, axis=1))

        slopes = mean.slopes(self.values)
        derivatives = derivatives_of_categories(self.sample.observed, probabilities, slopes)
        return self._residuals(derivatives, cdf)

    def _residuals(self, derivatives: Derivatives, cdf: Cdf) -> LikelihoodResiduals:
        is_categorical = self.sample.outcome == "categorical"
        has_thresholds = is_categorical and self.designs[-1] is not self.main_design
        return LikelihoodResiduals(
            self.main_design,
            trusts_information=is_categorical,
            implies_constant=has_thresholds,
            observed=self.sample.observed,
            derivatives=derivatives,
            designs=self.designs,
            main=[place for place, design in enumerate(self.designs) if design is self.main_design],
            cdf=cdf,
            is_discrete=self.sample.outcome != "continuous",
        )
