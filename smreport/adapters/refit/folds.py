"""Predicts the rows that a refit left out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from smreport.adapters.refit.nearby import NearbyMaximum
from smreport.model.folds import Forecast, Split
from smreport.model.predictor import Mean, Predictor
from smreport.numerics.arrays import Array, Index, Mask, all_but, floats, pick
from smreport.numerics.basis import Basis


def _log_chance(probabilities: Callable[..., Array], codes: Array, *predictors: Array) -> Array:
    return np.log(probabilities(*predictors)[np.arange(len(codes)), codes.astype(np.intp)])


@dataclass(frozen=True, eq=False)
class RefittedFolds:
    """It pickles. `refit` gives the parameters from some rows, or None if it fails."""

    refit: Callable[[Index], Array | None]
    mean: Mean
    density: Mean | None
    observed: Array
    matrix: Array
    offset: Array | None
    nearby: NearbyMaximum | None

    @classmethod
    def of(cls, refit: Callable[[Index], Array | None], predictor: Predictor, y: Array) -> Self:
        mean, matrix, density = predictor.mean, floats(predictor.matrix), predictor.density
        if predictor.outcomes:
            density = Mean(mean.linears, partial(_log_chance, mean.combine))
        at_fit = y, predictor.params, matrix, predictor.offset
        nearby = NearbyMaximum(density, *at_fit) if density else None
        return cls(refit, mean, predictor.density, y, matrix, predictor.offset, nearby)

    def estimate(self, held: Index) -> tuple[Array | None, bool]:
        """The parameters without those rows, and whether they are known to be identified."""
        if self.nearby and (params := self.nearby.without(held)) is not None:
            return params, True
        return self.refit(np.flatnonzero(all_but(held, len(self.matrix)))), False

    def _estimable(self, params: Array, split: Split) -> Mask:
        train = np.flatnonzero(all_but(split.held, len(self.matrix)))
        informative = [train]
        if self.mean.link is None or self.mean.link.name == "log":
            # Separation sends some predictions to zero, and those rows inform nothing.
            columns = self.mean(params, self.matrix, self.offset)[train].reshape(len(train), -1).T
            informative = [train[column > 1e-5 * np.median(column)] for column in columns]
        distinct, tested = {rows.tobytes(): rows for rows in informative}, self.matrix[split.test]
        found = [Basis(self.matrix[rows]).estimable(tested) for rows in distinct.values()]
        return np.asarray(np.all(found, axis=0))

    def predict(self, split: Split) -> Forecast | None:
        params, is_identified = self.estimate(split.held)
        if params is None or not np.isfinite(params).all():
            return None
        tested = self.matrix[split.test], pick(self.offset, split.test)
        predicted = self.mean(params, *tested)
        if not is_identified:
            predicted[~self._estimable(params, split)] = np.nan
        if self.density is None:
            return Forecast(predicted)
        return Forecast(predicted, self.density.at(self.observed[split.test], params, *tested))
