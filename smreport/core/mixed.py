"""A linear mixed model's likelihood from each group's cross-products, for quick refits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize

from smreport.core.arrays import Array, Index, Mask, floats
from smreport.core.basis import Basis
from smreport.core.lazy import lazy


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

    @lazy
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

    @lazy
    def gram(self) -> Array:
        return self.products(self.matrix)

    def spread(self, effects: Array) -> Array:
        """Z b, from a line of effects for each group."""
        return floats(np.einsum("ij,ij->i", self.matrix, effects[self.groups]))

    def predict(self, theta: Array, residuals: Array) -> Array:
        """Each row's predicted random effect. It needs no inverse of a singular covariance."""
        root = self.root(theta)
        inner = np.eye(len(root)) + root.T @ self.gram @ root
        effects = root @ np.linalg.solve(inner, root.T @ self.products(residuals[:, None]))
        return self.spread(effects[:, :, 0])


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
        random, (rows, columns) = self.random, np.tril_indices(self.random.correlated)
        sizes = np.mean(random.matrix**2, axis=0)
        shared = np.bincount(random.component, sizes[random.correlated :])
        units = np.append(sizes[rows], shared)[free] ** -0.5
        is_sd = np.append(rows == columns, shared > 0)[free]

        def placed(point: Array) -> Array:
            whole = theta.copy()
            whole[free] = point * units
            return whole

        def loss(point: Array) -> float:
            return penalty(placed(point)) - self.at(placed(point)).log_likelihood

        start = theta[free] / units
        start[is_sd & (np.abs(start) < 0.1)] = 0.1  # zero is a stationary point, even if a poor one
        return placed(optimize.minimize(loss, start, jac="3-point").x) if free.any() else theta
