"""What a model that is no GLM offers in place of residuals: its rows' scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smreport.model.residuals import Residuals
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.numerics.basis import Basis

_FLAT = 1e-8  # an eigenvalue of the information, relative to the largest, that counts as zero


class Extended(NamedTuple):
    """A likelihood with added parameters, which come last and are held at zero."""

    scores: Array  # rows × parameters
    information: Array


def inverse_information(information: Array) -> Array:
    """Invert the information, holding fixed any direction in which the likelihood is flat.

    A parameter on its boundary is such a direction.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    kept = eigenvalues > _FLAT * eigenvalues.max(initial=0)
    return floats(eigenvectors[:, kept] / eigenvalues[kept] @ eigenvectors[:, kept].T)


@dataclass(frozen=True, eq=False)
class ScoreResiduals(Residuals):
    """The residuals of a model that gives each row's score, and the information."""

    matrix: Matrix  # the main design
    trusts_information: bool  # as the scores' variance; if not, their outer product is used
    implies_constant: bool  # thresholds or a baseline hazard stand in for an intercept

    @cached_property
    def basis(self) -> Basis:
        """The main design, centred if a constant is implied."""
        if self.implies_constant:
            return Basis(self.matrix - self.matrix.mean(axis=0))
        return Basis(self.matrix)

    @property
    def equations(self) -> int:
        """How many equations have the main design."""
        return 1

    def extended(self, columns: Array) -> Extended:
        """Add these columns to each equation that has the main design, one after the other."""
        raise NotImplementedError

    def unextended(self) -> Extended:
        return self.extended(np.empty((len(self.matrix), 0)))

    @cached_property
    def cooks_distance(self) -> Array:
        """The first-order approximation u'I⁻¹u / k, from each row's score u."""
        scores, information = self.unextended()
        shifts = scores @ inverse_information(information)
        return floats(np.mean(shifts * scores, axis=1))

    def influence(self) -> dict[str, Array]:
        return {"cooks_distance": self.cooks_distance}
