"""The first stage of an instrumental-variables fit, and the tests that rest on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.formula.terms import Column
from smreport.model.absorption import Absorption
from smreport.model.dependence import Dependence
from smreport.numerics.arrays import Array, Mask, floats
from smreport.numerics.basis import Basis, wald


class Tested(NamedTuple):
    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True, eq=False)
class Instruments:
    """`y`, the design and the instruments are weighted, and free of any absorbed effects.

    The instruments include the exogenous columns. Tests have the fit's own kind of covariance.
    """

    terms: Sequence[Column]
    y: Array
    matrix: Array
    instruments: Array
    frequency: Array | None
    dependence: Dependence
    is_robust: bool
    absorption: Absorption | None

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.instruments)

    @cached_property
    def _axes(self) -> Array:
        return floats(self.instruments @ self._basis.transform)

    @cached_property
    def endogenous(self) -> Mask:
        return np.array([not self._basis.spans(column) for column in self.matrix.T])

    @property
    def _count(self) -> float:
        return float(len(self.y) if self.frequency is None else self.frequency.sum())

    @property
    def _absorbed(self) -> int:
        return self.absorption.rank if self.absorption else 0

    def _variance(self, axes: Array, errors: Array, spare: float) -> Array:
        """Of the errors' coordinates on orthonormal axes, with Stata's small-sample factors."""
        if not self.is_robust:
            return floats(np.eye(axes.shape[1]) * (errors @ errors) / spare)
        scores, dependence = axes * errors[:, None], self.dependence
        if not dependence.clusters:
            copies = 1 if self.frequency is None else np.sqrt(self.frequency)[:, None]
            return dependence.variance(scores / copies) * self._count / spare
        ways, variance = dependence.ways, dependence.variance(scores)
        if len(ways) == 2:  # the cells were counted in both ways
            variance -= Dependence((ways[0] * len(scores) + ways[1],)).variance(scores)
        spare += self.absorption.nested_in(ways) if self.absorption else 0
        return variance * dependence.units / (dependence.units - 1) * (self._count - 1) / spare

    def _f(self, target: Array, base: Array, added: Array, lost: int = 0) -> Tested:
        """For adding columns to the regression of `target` on `base`, less `lost` of their df."""
        whole = Basis(np.hstack([base, added]))
        kept = Basis(base).rank if base.size else 0
        own = slice(base.shape[1])
        turn = np.linalg.svd(whole.coordinates[:, own] / whole.norms[own])[0]
        axes = floats(whole.matrix @ whole.transform @ turn[:, kept:])
        df, spare = axes.shape[1] - lost, self._count - whole.rank - self._absorbed
        if df <= 0 or spare <= 0:
            return Tested(np.nan, df, np.nan)
        variance = self._variance(axes, whole.residuals(target), spare)
        f = wald((target @ axes)[None], variance, np.empty((axes.shape[1], 0))) / df
        return Tested(f, df, float(special.fdtrc(df, min(spare, self.dependence.units - 1), f)))

    def _unexplained(self, target: Array, columns: Array) -> Array:
        """The residuals of two-stage least squares."""
        return floats(target - columns @ Basis(self._axes.T @ columns).solve(target @ self._axes))

    def first_stage(self, *, conditional: bool = False) -> dict[int, float]:
        """The F of each endogenous column. Sanderson and Windmeijer's is given the others."""
        exogenous, places = self.matrix[:, ~self.endogenous], np.flatnonzero(self.endogenous)
        lost, found = (len(places) - 1) * conditional, {}
        for place in places.tolist():
            target = self.matrix[:, place]
            if lost:
                target = self._unexplained(target, np.delete(self.matrix, place, axis=1))
            found[place] = self._f(target, exogenous, self.instruments, lost).statistic
        return found

    @cached_property
    def endogeneity(self) -> Tested:
        """Wu and Hausman's test, by adding the first stage's residuals."""
        added = [self._basis.residuals(column) for column in self.matrix.T[self.endogenous]]
        return self._f(self.y, self.matrix, np.column_stack(added))

    @cached_property
    def overidentification(self) -> Tested:
        """Hansen's J, which with classical errors is Sargan's statistic."""
        errors, slopes = self._unexplained(self.y, self.matrix), Basis(self._axes.T @ self.matrix)
        if (df := self._basis.rank - slopes.rank) <= 0:
            return Tested(np.nan, df, np.nan)
        variance = self._variance(self._axes, errors, self._count - max(self._absorbed - 1, 0))
        chi2 = wald((errors @ self._axes)[None], variance, floats(slopes.matrix @ slopes.transform))
        return Tested(chi2, df, float(special.chdtrc(df, chi2)))
