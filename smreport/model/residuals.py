"""What the checks and plots can ask of any model's residuals."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from smreport.numerics.arrays import Array, Matrix, floats
from smreport.numerics.basis import Basis

_SMALLEST_TAIL = 1e-15  # keeps a quantile residual finite


class Leverages(NamedTuple):
    """The parts of Cook's distance, which is standardized² · h / (1 − h) / rank."""

    leverage: Array
    standardized: Array
    rank: int


class SlopesOverTime(NamedTuple):
    """Each event's own estimate of each slope of a Cox model."""

    times: Array
    survival: Array  # the Kaplan–Meier curve just before each event
    slopes: Array  # events × columns
    estimates: Array  # the model's constant slopes


class Residuals:
    """A model's residuals. Each kind overrides the parts that it has."""

    # Whether the rows' dependence is taken out, so that what is left is independent.
    removes_dependence: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What the normal scores are called."""
        return "Standardised residual"

    def normal_scores(self, seed: int) -> Array:
        """Return residuals that are standard normal under the model.

        They are randomised for a discrete response.
        """
        raise NotImplementedError

    @property
    def decorrelated(self) -> Array:
        """Residuals that are independent with equal variance, if the model is right."""
        return self.normal_scores(seed=0)

    @property
    def assumes_normality(self) -> bool:
        """Whether the response is continuous and the model makes `decorrelated` normal."""
        return False

    @property
    def has_counts(self) -> bool:
        """Whether each row has a fitted distribution of whole numbers."""
        return False

    def expected_below(self, edges: Array) -> Array:
        """Return how many rows are expected below each edge, if the model `has_counts`."""
        raise NotImplementedError

    @property
    def basis(self) -> Basis | None:
        """The design as it enters the estimating equations, if the model has one."""
        return None

    def swept(self, columns: Matrix) -> Matrix:
        """Transform columns as the estimator transforms its design: whiten or demean them."""
        return columns

    def influence(self) -> dict[str, Array]:
        """Return each row's measures, by their names in `Diagnosis.observations`."""
        return {}

    def leverages(self) -> Leverages | None:
        """Return the leverages, if they and the standardised residuals give Cook's distance."""
        return None

    def random_effects(self) -> dict[str, Array]:
        """Return the groups' standardised predictions of each random effect that varies."""
        return {}

    def log_relative_risk(self) -> Array | None:
        """Return the linear predictor of a model that predicts no response."""
        return None

    def slopes_over_time(self) -> SlopesOverTime | None:
        """Return the scaled Schoenfeld residuals of a Cox model."""
        return None


@dataclass(frozen=True, eq=False)
class PlainResiduals(Residuals):
    """Standardised residuals with no design behind them, as of a time series."""

    standardized: Array

    def normal_scores(self, seed: int) -> Array:
        return self.standardized


def quantile_residuals(below: Array, upto: Array, seed: int) -> Array:
    """Return Dunn and Smyth's (1996) residuals, from each row's P(Y < y) and P(Y ≤ y)."""
    uniform = np.random.default_rng(seed).random(len(upto))
    probability = upto - uniform * (upto - below)
    return floats(special.ndtri(np.clip(probability, _SMALLEST_TAIL, 1 - _SMALLEST_TAIL)))
