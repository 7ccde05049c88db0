"""What the checks and plots need of a model's errors. Subclasses offer more."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from smreport.numerics.arrays import Array, Matrix, floats


class Residuals:
    @property
    def name(self) -> str:
        """Of the normal scores."""
        return "Standardised residual"

    def normal_scores(self, seed: int) -> Array:
        """Residuals that are standard normal under the model; randomised for discrete responses."""
        raise NotImplementedError

    def swept(self, columns: Matrix) -> Matrix:
        """As they enter the least squares that gives the estimates."""
        return columns

    def influence(self) -> dict[str, Array]:
        """The measures that each row has, by their names in `Diagnosis.observations`."""
        return {}


@dataclass(frozen=True, eq=False)
class PlainResiduals(Residuals):
    standardized: Array

    def normal_scores(self, seed: int) -> Array:
        return self.standardized


def quantile_residuals(below: Array, upto: Array, seed: int) -> Array:
    """Dunn and Smyth's, from the fitted chances of a lower value and of none higher."""
    share = np.random.default_rng(seed).random(len(upto))
    return floats(special.ndtri(np.clip(upto - share * (upto - below), 1e-15, 1 - 1e-15)))
