"""Predicts the rows that a refit left out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from smreport.model.folds import Forecast, Split
from smreport.model.predictor import Mean, Predictor
from smreport.numerics.arrays import Array, Index, all_but, floats, pick
from smreport.numerics.basis import Basis

NEGLIGIBLE_MEAN = 1e-5  # as a share of the median prediction

type Refit = Callable[[Index], Array | None]


@dataclass(frozen=True, eq=False)
class RefittedFolds:
    """Cross-validation by a refit for each fold. It pickles, so folds can run in other processes.

    `refit` returns the parameters estimated from the given rows, or None if the fit fails.
    """

    refit: Refit
    mean: Mean
    density: Mean | None
    observed: Array
    matrix: Array
    offset: Array | None

    @classmethod
    def of(cls, refit: Refit, predictor: Predictor, y: Array) -> Self:
        matrix = floats(predictor.matrix)
        return cls(refit, predictor.mean, predictor.density, y, matrix, predictor.offset)

    def predict(self, split: Split) -> Forecast | None:
        """Refit without the held rows and predict the test rows. Return None if the refit fails."""
        train = np.flatnonzero(all_but(split.held, len(self.matrix)))
        params = self.refit(train)
        if params is None or not np.isfinite(params).all():
            return None
        matrix = self.matrix[split.test]
        offset = pick(self.offset, split.test)
        predicted = self.mean(params, matrix, offset)
        for rows in self._informative_rows(params, train):
            predicted[~Basis(self.matrix[rows]).estimable(matrix)] = np.nan
        if self.density is None:
            return Forecast(predicted)
        log_density = self.density.at(self.observed[split.test], params, matrix, offset)
        return Forecast(predicted, log_density)

    def _informative_rows(self, params: Array, train: Index) -> list[Index]:
        """Return the training rows that inform each outcome's prediction, without repeated sets.

        Separation sends some means or probabilities to zero, and those rows identify nothing.
        """
        if self.mean.link is not None and self.mean.link.name != "log":
            return [train]
        fitted = self.mean(params, self.matrix, self.offset)[train]
        distinct = {}
        for outcome in fitted.reshape(len(train), -1).T:
            rows = train[outcome > NEGLIGIBLE_MEAN * np.median(outcome)]
            distinct[rows.tobytes()] = rows
        return list(distinct.values())
