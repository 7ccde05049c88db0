"""The equations of an instrumental-variables fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smreport.formula.terms import Column
from smreport.model.absorption import Absorption
from smreport.model.dependence import Dependence
from smreport.model.kernels import Hac
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class Instruments:
    """The response, design and instruments, weighted and free of any absorbed effects.

    The instruments include the exogenous columns.
    """

    terms: Sequence[Column]
    y: Array
    matrix: Array
    instruments: Array
    frequency: Array | None
    dependence: Dependence
    is_robust: bool
    absorption: Absorption | None
    hac: Hac | None = None

    @cached_property
    def basis(self) -> Basis:
        return Basis(self.instruments)

    @cached_property
    def axes(self) -> Array:
        """Orthonormal columns that span the instruments."""
        return floats(self.instruments @ self.basis.transform)

    @cached_property
    def endogenous(self) -> Mask:
        return np.array([not self.basis.spans(column) for column in self.matrix.T])

    @cached_property
    def is_overidentified(self) -> bool:
        return self.basis.rank > Basis(self.axes.T @ self.matrix).rank

    @property
    def count(self) -> float:
        return float(len(self.y) if self.frequency is None else self.frequency.sum())

    @property
    def absorbed(self) -> int:
        return self.absorption.rank if self.absorption else 0

    def two_stage_residuals(self, target: Array, columns: Array) -> Array:
        """Return what two-stage least squares on these columns leaves of `target`."""
        return floats(target - columns @ Basis(self.axes.T @ columns).solve(target @ self.axes))

    def covariance_on(self, axes: Array, errors: Array, df_resid: float) -> Array:
        """Return the covariance of the errors' coordinates on orthonormal axes, as Stata has it."""
        if not self.is_robust:
            return floats(np.eye(axes.shape[1]) * (errors @ errors) / df_resid)
        scores = axes * errors[:, None]
        if self.hac is not None:
            periods = self.hac.periods
            correction = periods / (periods - 1) * (self.count - 1) / df_resid
            return self.hac.variance(scores) * correction
        dependence = self.dependence
        if not dependence.clusters:
            if self.frequency is not None:
                scores = scores / np.sqrt(self.frequency)[:, None]
            return dependence.variance(scores) * self.count / df_resid
        covariance = dependence.variance(scores)
        ways = dependence.ways
        if len(ways) == 2:  # the cells were counted in both ways
            cells = ways[0] * len(scores) + ways[1]
            covariance -= Dependence((cells,)).variance(scores)
        if self.absorption:
            df_resid += self.absorption.nested_in(ways)
        clusters = dependence.units
        return covariance * clusters / (clusters - 1) * (self.count - 1) / df_resid
