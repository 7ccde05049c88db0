"""The rows that a refit leaves out, and its predictions for them."""

from typing import NamedTuple, Protocol

import numpy as np

from smreport.numerics.arrays import Array, Index


class Split(NamedTuple):
    held: Index  # kept from training: the test rows, and any that are used for neither
    test: Index
    copies: Array | None = None  # of each held row, where its others stay in training

    def left(self, frequency: Array | None, size: int) -> Array:
        """Each row's frequency in training."""
        left = np.ones(size) if frequency is None else frequency.copy()
        left[self.held] = 0 if self.copies is None else left[self.held] - self.copies
        return left


class Forecast(NamedTuple):
    mean: Array  # NaN where it is not estimable
    log_density: Array | None = None  # where it takes more parameters than a GLM's


class Folds(Protocol):
    def predict(self, split: Split) -> Forecast | None:
        """None if the refit failed."""
