"""A linear mixed model's likelihood from each group's cross-products, for quick refits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The random design of every row, and the shape of its covariance over the error variance.

    The first `correlated` columns have a full covariance. Each of the others shares a variance
    with those of its `component`. θ is a lower Cholesky factor by rows, and then those SDs.
    """

    matrix: Array
    groups: Index
    correlated: int
    component: Index

    def root(self, theta: Array) -> Array:
        lower = np.tril_indices(self.correlated)
        root = np.diag(np.append(np.zeros(self.correlated), theta[len(lower[0]) :][self.component]))
        root[lower] = theta[: len(lower[0])]
        return root

    @cached_property
    def _members(self) -> list[Index]:
        """For each size of group, the rows of those groups, a group to a line."""
        order, sizes = np.argsort(self.groups, kind="stable"), np.bincount(self.groups)
        starts = np.cumsum(sizes) - sizes
        return [order[starts[sizes == n, None] + np.arange(n)] for n in np.unique(sizes[sizes > 0])]

    def products(self, values: Array) -> Array:
        """Z'v for each group."""
        found = np.zeros((self.groups.max() + 1, self.matrix.shape[1], values.shape[1]))
        for rows in self._members:
            found[self.groups[rows[:, 0]]] = self.matrix[rows].swapaxes(1, 2) @ values[rows]
        return found

    @cached_property
    def gram(self) -> Array:
        return self.products(self.matrix)

    def pulls(self, values: Array) -> Array:
        """A column for each entry of θ: the values times that part of the rows' covariance."""
        totals, lower = (
            self.products(values[:, None])[self.groups, :, 0],
            np.tril_indices(self.correlated),
        )
        pairs = [
            self.matrix[:, i] * totals[:, j] + self.matrix[:, j] * totals[:, i]
            for i, j in zip(*lower, strict=True)
        ]
        shares = (self.matrix * totals)[:, self.correlated :]
        return np.column_stack(
            [
                *pairs,
                *(shares[:, self.component == c].sum(axis=1) for c in np.unique(self.component)),
            ]
        )

    @property
    def is_variance(self) -> Mask:
        """For each entry of θ; the others make covariances."""
        return np.append(
            np.equal(*np.tril_indices(self.correlated)), np.unique(self.component) >= 0
        )

    def spread(self, effects: Array) -> Array:
        """Z b, from a line of effects for each group."""
        return floats(np.einsum("ij,ij->i", self.matrix, effects[self.groups]))


class Covariance:
    """Of the rows, over the error variance: I + Z G Z' in each group, held by its eigensystem."""

    def __init__(self, random: RandomEffects, theta: Array) -> None:
        self.random, self.root = random, random.root(theta)
        sizes, directions = np.linalg.eigh(self.root.T @ random.gram @ self.root)
        self.sizes, self.axes = np.maximum(sizes, 1e-12), self.root @ directions

    def _inner(self, exponent: float) -> Array:
        """For each group, the A that makes that power of the covariance I + Z A Z'."""
        factors = np.expm1(exponent * np.log1p(self.sizes)) / self.sizes
        return floats((self.axes * factors[:, None, :]) @ self.axes.swapaxes(1, 2))

    def power(self, columns: Array, exponent: float) -> Array:
        """That power of the covariance, times the columns."""
        effects = self._inner(exponent) @ self.random.products(columns)
        moves = [self.random.spread(effects[:, :, place]) for place in range(columns.shape[1])]
        return floats(columns + np.transpose(moves))

    @cached_property
    def leverage(self) -> Array:
        """What each row's response adds to its own prediction through the random effects."""
        inner, random = -self._inner(-1), self.random
        return floats(sum(z * random.spread(inner[:, at]) for at, z in enumerate(random.matrix.T)))

    def effects(self, residuals: Array) -> Array:
        """Each group's predicted random effects. They need no inverse of a singular G."""
        return floats(-self._inner(-1) @ self.random.products(residuals[:, None]))[:, :, 0]

    def standardized_effects(self, residuals: Array) -> list[Array]:
        """For each random effect or component, over their own SDs at an error variance of 1."""
        shrinkage = self.sizes / (1 + self.sizes)
        variances = np.einsum("gij,gj->gi", self.axes**2, shrinkage)
        scaled, random = self.effects(residuals) / np.sqrt(variances), self.random
        owners = np.append(np.arange(random.correlated), random.correlated + random.component)
        informed = variances > 1e-9 * np.sum(self.root**2, axis=1)
        return [scaled[informed & (owners == owner)] for owner in np.unique(owners)]


class Profile(NamedTuple):
    log_likelihood: float
    fixed: Array


class MixedLikelihood:
    """As a function of θ alone: the fixed effects and the error variance are at their best."""

    def __init__(self, y: Array, matrix: Array, random: RandomEffects, *, restricted: bool) -> None:
        self.random, self.restricted, self.basis = random, restricted, Basis(matrix)
        self.start = self.basis.effects(y)
        columns = np.column_stack([matrix @ self.basis.transform, self.basis.residuals(y)])
        self.gram, self.products = columns.T @ columns, random.products(columns)
        self.df = len(y) - self.basis.rank * restricted

    def at(self, theta: Array) -> Profile:
        """Under REML the value lacks a constant that depends on the fixed design."""
        root = self.random.root(theta)
        inner = np.eye(len(root)) + root.T @ self.random.gram @ root
        pulled = root.T @ self.products
        explained = np.tensordot(pulled, np.linalg.solve(inner, pulled), ((0, 1), (0, 1)))
        left = self.gram - explained
        step = np.linalg.solve(left[:-1, :-1], left[:-1, -1])
        variance = (left[-1, -1] - step @ left[:-1, -1]) / self.df
        loss = np.linalg.slogdet(inner)[1].sum() + self.df * (np.log(2 * np.pi * variance) + 1)
        loss += np.linalg.slogdet(left[:-1, :-1])[1] if self.restricted else 0
        return Profile(-loss / 2, self.basis.transform @ (self.start + step))

    def maximise(self, theta: Array, free: Mask, penalty: Callable[[Array], float]) -> Array:
        """The best θ. Its entries that are not `free` stay as they are."""
        random, rows = self.random, np.tril_indices(self.random.correlated)[0]
        sizes = np.mean(random.matrix**2, axis=0)
        shared = np.bincount(random.component, sizes[random.correlated :])
        units = np.append(sizes[rows], shared)[free] ** -0.5
        is_sd = random.is_variance[free]

        def placed(point: Array) -> Array:
            whole = theta.copy()
            whole[free] = point * units
            return whole

        def loss(point: Array) -> float:
            return penalty(placed(point)) - self.at(placed(point)).log_likelihood

        start = theta[free] / units
        start[is_sd & (np.abs(start) < 0.1)] = 0.1  # zero is a stationary point, even if a poor one
        return placed(optimize.minimize(loss, start, jac="3-point").x) if free.any() else theta
