"""A linear mixed model's likelihood from each group's cross-products, for quick refits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize

from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis
from smreport.numerics.clusters import rows_by_size

LEAST_EIGENVALUE = 1e-12  # keeps a ratio finite where a variance is zero
UNINFORMED = 1e-9  # a predicted effect with less than this share of its prior variance has no data
LEAST_START = 0.1  # for a scaled SD; zero is a stationary point, even where it is a poor one


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The random design Z of every row, and the shape of G, its effects' relative covariance.

    G is over the error variance. The first `correlated` columns have a full covariance. Each of
    the others shares a variance with those of its `component`. As in lme4, θ holds the lower
    Cholesky factor of the first part, here by rows, and then the components' relative SDs.
    """

    matrix: Array
    groups: Index
    correlated: int
    component: Index

    def root(self, theta: Array) -> Array:
        """Return the lower triangular Λ for which G = ΛΛ'."""
        rows, columns = np.tril_indices(self.correlated)
        cholesky, sds = theta[: len(rows)], theta[len(rows) :]
        root = np.diag(np.append(np.zeros(self.correlated), sds[self.component]))
        root[rows, columns] = cholesky
        return root

    @cached_property
    def _rows_by_size(self) -> list[Index]:
        return list(rows_by_size(self.groups))

    def products(self, values: Array) -> Array:
        """Return Z'V for each group, along a new first axis."""
        products = np.zeros((self.groups.max() + 1, self.matrix.shape[1], values.shape[1]))
        for rows in self._rows_by_size:
            products[self.groups[rows[:, 0]]] = self.matrix[rows].mT @ values[rows]
        return products

    @cached_property
    def gram(self) -> Array:
        """Return Z'Z for each group."""
        return self.products(self.matrix)

    def covariance_derivatives(self, values: Array) -> Array:
        """Return a column Z E Z'v for each entry of θ, where E is that entry's pattern in G.

        Up to scale, these are the derivatives of the rows' covariance, times the values.
        """
        z = self.matrix
        totals = self.products(values[:, None])[self.groups, :, 0]
        columns = []
        for i, j in zip(*np.tril_indices(self.correlated), strict=True):
            columns.append(z[:, i] * totals[:, j] + z[:, j] * totals[:, i])
        of_components = (z * totals)[:, self.correlated :]
        for component in np.unique(self.component):
            columns.append(of_components[:, self.component == component].sum(axis=1))
        return np.column_stack(columns)

    @property
    def is_variance(self) -> Mask:
        """Mark the entries of θ that stand for variances. The others make covariances."""
        rows, columns = np.tril_indices(self.correlated)
        components = len(np.unique(self.component))
        return np.append(rows == columns, np.ones(components, bool))

    def spread(self, effects: Array) -> Array:
        """Return Zb, where `effects` has a row of b for each group."""
        return floats(np.einsum("ij,ij->i", self.matrix, effects[self.groups]))


class MixedModel(NamedTuple):
    """A fitted model's random effects, with its θ and which entries of that were estimated."""

    random: RandomEffects
    theta: Array
    free: Mask


class Covariance:
    """The rows' covariance over the error variance: V = I + ZGZ' within each group.

    It is held by the eigensystem of each group's Λ'Z'ZΛ, so that no power of V needs a matrix as
    large as the group, or an inverse of G, which may be singular.
    """

    def __init__(self, random: RandomEffects, theta: Array) -> None:
        self.random = random
        self.root = random.root(theta)
        eigenvalues, eigenvectors = np.linalg.eigh(self.root.T @ random.gram @ self.root)
        self.eigenvalues = np.maximum(eigenvalues, LEAST_EIGENVALUE)
        self.axes = self.root @ eigenvectors

    def _core(self, exponent: float) -> Array:
        """Return, for each group, the A for which that power of V is I + ZAZ'."""
        factors = np.expm1(exponent * np.log1p(self.eigenvalues)) / self.eigenvalues
        return floats((self.axes * factors[:, None, :]) @ self.axes.mT)

    def power(self, columns: Array, exponent: float) -> Array:
        """Multiply the columns by a power of V. The power −½ whitens them."""
        effects = self._core(exponent) @ self.random.products(columns)
        changes = [self.random.spread(effects[:, :, place]) for place in range(columns.shape[1])]
        return floats(columns + np.transpose(changes))

    @cached_property
    def leverage(self) -> Array:
        """Return the diagonal of I − V⁻¹: each row's leverage through the random effects."""
        core = -self._core(-1)
        leverage = np.zeros(len(self.random.matrix))
        for place, column in enumerate(self.random.matrix.T):
            leverage += column * self.random.spread(core[:, place])
        return leverage

    def effects(self, residuals: Array) -> Array:
        """Return each group's predicted random effects (BLUPs), GZ'V⁻¹r."""
        return floats(-self._core(-1) @ self.random.products(residuals[:, None]))[:, :, 0]

    def standardized_effects(self, residuals: Array) -> list[Array]:
        """Return each random term's BLUPs over their SDs, at an error variance of 1."""
        shrinkage = self.eigenvalues / (1 + self.eigenvalues)
        variances = np.einsum("gij,gj->gi", self.axes**2, shrinkage)
        standardized = self.effects(residuals) / np.sqrt(variances)
        is_informed = variances > UNINFORMED * np.sum(self.root**2, axis=1)
        correlated = self.random.correlated
        term_of_column = np.append(np.arange(correlated), correlated + self.random.component)
        return [
            standardized[is_informed & (term_of_column == term)]
            for term in np.unique(term_of_column)
        ]


class Profile(NamedTuple):
    """The log-likelihood at one θ, and the fixed effects that are best there."""

    log_likelihood: float
    fixed: Array
    information: Array  # on those, in the coordinates of the orthonormal design


class MixedLikelihood:
    """The likelihood of θ, with the fixed effects and the error variance profiled out.

    See Bates, Mächler, Bolker and Walker (2015), section 3.4. For precision it works with an
    orthonormal X and with the least-squares residuals in place of y.
    """

    def __init__(self, y: Array, matrix: Array, random: RandomEffects, *, restricted: bool) -> None:
        self.random = random
        self.restricted = restricted
        self.basis = Basis(matrix)
        self.least_squares = self.basis.effects(y)
        columns = np.column_stack([matrix @ self.basis.transform, self.basis.residuals(y)])
        self.gram = columns.T @ columns
        self.products = random.products(columns)
        self.df = len(y) - self.basis.rank if restricted else len(y)

    def at(self, theta: Array) -> Profile:
        """Evaluate the profile. Under REML it lacks a constant that depends on the fixed design."""
        root = self.random.root(theta)
        inner = np.eye(len(root)) + root.T @ self.random.gram @ root
        products = root.T @ self.products
        explained = np.tensordot(products, np.linalg.solve(inner, products), ((0, 1), (0, 1)))
        gram = self.gram - explained  # [X y]'V⁻¹[X y], by Woodbury's identity
        xx, xy, yy = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
        step = np.linalg.solve(xx, xy)
        variance = (yy - step @ xy) / self.df
        log_determinant = np.linalg.slogdet(inner).logabsdet.sum()  # that of V
        deviance = log_determinant + self.df * (np.log(2 * np.pi * variance) + 1)
        if self.restricted:
            deviance += np.linalg.slogdet(xx).logabsdet
        fixed = self.basis.transform @ (self.least_squares + step)
        return Profile(-deviance / 2, fixed, xx / variance)

    def maximise(self, theta: Array, free: Mask, penalty: Callable[[Array], float]) -> Array:
        """Return the best θ, starting from `theta` and moving only its `free` entries."""
        if not free.any():
            return theta
        units = self.units()[free]

        def to_theta(point: Array) -> Array:
            whole = theta.copy()
            whole[free] = point * units
            return whole

        def loss(point: Array) -> float:
            trial = to_theta(point)
            return penalty(trial) - self.at(trial).log_likelihood

        start = theta[free] / units
        start[self.random.is_variance[free] & (np.abs(start) < LEAST_START)] = LEAST_START
        return to_theta(optimize.minimize(loss, start, jac="3-point").x)

    def units(self) -> Array:
        """Return the size at which each entry of θ adds as much variance as the errors have."""
        random = self.random
        mean_squares = np.mean(random.matrix**2, axis=0)
        rows, _ = np.tril_indices(random.correlated)
        of_components = np.bincount(random.component, mean_squares[random.correlated :])
        return floats(np.append(mean_squares[rows], of_components) ** -0.5)
