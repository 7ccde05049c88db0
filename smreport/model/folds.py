"""The rows that a refit leaves out, and its predictions for them."""

from typing import NamedTuple, Protocol

import numpy as np

from smreport.numerics.arrays import Array, Index


class Split(NamedTuple):
    """One fold of a cross-validation."""

    held: Index  # kept from training: the test rows, and any that are used for neither
    test: Index
    copies: Array | None = None  # how many of each held row's copies are held; None for all

    def left(self, frequency: Array | None, size: int) -> Array:
        """Return each row's frequency in training."""
        training = np.ones(size) if frequency is None else frequency.copy()
        if self.copies is None:
            training[self.held] = 0
        else:
            training[self.held] -= self.copies
        return training


class Forecast(NamedTuple):
    """A refit's predictions for the test rows."""

    mean: Array  # NaN where it is not estimable
    log_density: Array | None = None  # where it takes more parameters than a GLM's


class Folds(Protocol):
    """A model that can be cross-validated."""

    def predict(self, split: Split) -> Forecast | None:
        """Predict the test rows from a fit without the held ones. Return None if it fails."""
