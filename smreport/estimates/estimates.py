"""Functions of a fit's parameters, with the Jacobian that carries their uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched

import numpy as np

from smreport.formula.terms import Column
from smreport.model.coefficients import Coefficients
from smreport.model.fit import Fit
from smreport.model.parameters import Equation, Meaning
from smreport.numerics.arrays import Array, Index, Mask, floats

# The share of a gradient that may lie in an aliased direction, as rounding error.
ESTIMABLE = 1e-6
BATCH = 500  # estimates at a time, so that a large grid never has its whole covariance


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients, contrasts, effects or means of one fit, with errors by the delta method.

    `gradients` has a row for each value and a column for each of the fit's parameters. For plain
    coefficients it has only their places, so that a table never multiplies two k × k matrices.
    """

    fit: Fit
    labels: Sequence[Column]
    values: Array
    gradients: Array | Index
    diverging: Mask  # those that separation sends to infinity
    meaning: Meaning = field(default_factory=Meaning)

    @classmethod
    def of(cls, fit: Fit, equation: Equation) -> Estimates:
        """Return an equation's coefficients."""
        parameters = fit.parameters
        diverging = np.zeros(len(parameters.values), bool)
        diverging[list(parameters.diverging)] = True
        places = equation.places
        values = parameters.values[places]
        return cls(fit, equation.columns, values, places, diverging[places], equation.meaning)

    @property
    def places(self) -> Index | None:
        """The positions of the parameters, if these estimates are plain coefficients."""
        return np.asarray(self.gradients, np.intp) if self.gradients.ndim == 1 else None

    @cached_property
    def jacobian(self) -> Array:
        if self.places is None:
            return floats(self.gradients)
        jacobian = np.zeros((len(self.values), len(self.fit.parameters.values)))
        jacobian[np.arange(len(self.values)), self.places] = 1
        return jacobian

    @cached_property
    def covariance(self) -> Array:
        """J V J′, which is unknown only where it needs an unknown part of V."""
        covariance = self.fit.parameters.covariance
        if self.places is not None:
            return floats(covariance[np.ix_(self.places, self.places)])
        is_unknown = ~np.isfinite(covariance)
        product = self.jacobian @ np.where(is_unknown, 0, covariance) @ self.jacobian.T
        if is_unknown.any():
            is_used = self.jacobian != 0
            product[is_used @ is_unknown @ is_used.T] = np.nan
        return floats(product)

    @cached_property
    def std_errors(self) -> Array:
        """The standard errors, which are NaN for a value that was set rather than estimated."""
        if self.places is not None:
            variances = self.fit.parameters.covariance.diagonal()[self.places]
        elif len(self.values) <= BATCH:
            variances = self.covariance.diagonal()
        else:
            batches = batched(range(len(self.values)), BATCH, strict=False)
            variances = np.concatenate([self.take(rows).covariance.diagonal() for rows in batches])
        return floats(np.sqrt(np.where((variances > 0) & ~self.aliased, variances, np.nan)))

    @cached_property
    def drift(self) -> tuple[Array, Array]:
        """How each value moves along each aliased direction, and the length of its gradient."""
        drifts = [np.empty((len(self.values), 0))]
        squares = np.zeros(len(self.values))
        for places, null_space, norms in self.fit.parameters.aliasing:
            unitless = self.jacobian[:, places] / norms
            drifts.append(unitless @ null_space)
            squares += np.sum(unitless**2, axis=1)
        return np.hstack(drifts), np.sqrt(squares)

    @cached_property
    def aliased(self) -> Mask:
        """Which values the data do not identify."""
        drift, lengths = self.drift
        return np.asarray(np.linalg.norm(drift, axis=1) > ESTIMABLE * lengths)

    def take(self, rows: Sequence[int] | Index) -> Estimates:
        """Keep the estimates at these positions."""
        kept = np.asarray(rows, np.intp)
        return replace(
            self,
            labels=[self.labels[row] for row in kept.tolist()],
            values=self.values[kept],
            gradients=self.gradients[kept],
            diverging=self.diverging[kept],
        )

    def combined(
        self, weights: Array, labels: Sequence[Column] | None = None, shift: Array | float = 0
    ) -> Estimates:
        """Return `weights @ values + shift`: a linear combination for each row of `weights`."""
        return replace(
            self,
            labels=[Column("", ())] * len(weights) if labels is None else labels,
            values=weights @ self.values + shift,
            gradients=weights @ self.jacobian,
            diverging=(weights != 0) @ self.diverging,
        )

    def estimable_part(self) -> Estimates:
        """Return independent combinations that span all that the data identify of these values.

        Of a factor's coefficients, those are the contrasts among its levels that have rows.
        """
        if not self.aliased.any():
            return self
        drift, lengths = self.drift
        lengths = np.where(lengths > 0, lengths, 1)
        directions, sizes, _ = np.linalg.svd(drift / lengths[:, None])
        steady = directions[:, np.sum(sizes > ESTIMABLE) :]
        return self.combined(steady.T / lengths)


def stacked(parts: Sequence[Estimates]) -> Estimates:
    """Join several sets of one fit's estimates, with the meaning of the first."""
    return replace(
        parts[0],
        labels=[label for part in parts for label in part.labels],
        values=np.concatenate([part.values for part in parts]),
        gradients=np.vstack([part.jacobian for part in parts]),
        diverging=np.concatenate([part.diverging for part in parts]),
    )


def coefficients(fit: Fit) -> list[Estimates]:
    """Return the fit's own estimates, equation by equation."""
    return [Estimates.of(fit, equation) for equation in fit.parameters.equations]


def standalone(block: Coefficients) -> Estimates:
    """Return estimates that belong to no fitted model, such as averages over several."""
    return coefficients(Fit(estimator="", response="", coefficients=lambda: [block]))[0]
