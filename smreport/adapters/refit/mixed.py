"""A MixedLM's random effects as arrays, and its refits."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from statsmodels.regression.mixed_linear_model import VCSpec

from smreport.adapters.refit.ascent import NEGLIGIBLE_DISTANCE
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.source import Reader, Source
from smreport.likelihoods.mixed import MixedLikelihood, RandomEffects
from smreport.numerics.arrays import Array, Index, Mask, floats

LEAST_THETA = 1e-5  # statsmodels must invert the covariance, so no free entry may be zero


def random_effects(model: Any) -> RandomEffects:
    """Read a MixedLM's random design.

    A variance component has other columns in each group, so they are padded to its widest.
    """
    n = len(model.endog)
    members = [model.row_indices[label] for label in model.group_labels]
    groups = np.empty(n, np.intp)
    for group, rows in enumerate(members):
        groups[rows] = group
    blocks = [floats(model.exog_re) if model.k_re else np.empty((n, 0))]
    component_of_column = []
    for component, matrices in enumerate(model.exog_vc.mats):
        width = max(matrix.shape[1] for matrix in matrices)
        block = np.zeros((n, width))
        for rows, matrix in zip(members, matrices, strict=True):
            block[rows, : matrix.shape[1]] = matrix.toarray() if sparse.issparse(matrix) else matrix
        blocks.append(block)
        component_of_column += [component] * width
    components = np.array(component_of_column, np.intp)
    return RandomEffects(np.hstack(blocks), groups, model.k_re, components)


def theta_of(raw: Any) -> Array:
    """Return a result's variance parameters as the θ that `RandomEffects` defines."""
    relative = floats(raw.cov_re) / raw.scale
    jitter = np.diag(1e-12 * relative.diagonal() + 1e-300)  # the covariance may be singular
    root = np.linalg.cholesky(relative + jitter)
    return np.append(root[np.tril_indices(len(root))], np.sqrt(floats(raw.vcomp) / raw.scale))


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedRefitter(ModelRefitter):
    """Refits a MixedLM by `MixedLikelihood`.

    statsmodels' search is slow, and fails wherever a variance nears zero. `free` marks the entries
    of `theta` that are estimated.
    """

    random: RandomEffects
    theta: Array
    free: Mask
    components: Sequence[str] = field(default_factory=list)
    tolerance: ClassVar[float] = NEGLIGIBLE_DISTANCE

    @classmethod
    def of_mixed(cls, source: Source, read: Reader, random: RandomEffects, theta: Array) -> Self:
        raw, model = source.raw, source.model
        free = np.ones(len(theta), bool)
        if raw.freepat is not None:
            free = raw.freepat.get_packed(use_sqrt=False, has_fe=False) != 0
        return cls.of(
            source,
            read,
            {"groups": np.asarray(model.groups)} | source.per_row("exog_re"),
            fit_options={"reml": raw.reml, "free": raw.freepat, "cov_pen": raw.cov_pen},
            random=random,
            theta=theta,
            free=free,
            components=model.exog_vc.names,
        )

    def on_rows(self, rows: Index, frequency: Array | None = None) -> Self:
        random = replace(
            self.random, matrix=self.random.matrix[rows], groups=self.random.groups[rows]
        )
        return replace(super().on_rows(rows), random=random)

    def _penalty(self, theta: Array) -> float:
        """Return the user's penalty on the covariance of the correlated effects, if any."""
        penalty = self.fit_options["cov_pen"]
        if penalty is None:
            return 0.0
        size = self.random.correlated
        root = self.random.root(theta)[:size, :size]
        covariance = root @ root.T
        return float(penalty.func(covariance, np.linalg.pinv(covariance)))

    def _maximum(self) -> tuple[MixedLikelihood, Array]:
        """Return the likelihood and its best θ."""
        y = self.arrays["endog"]
        matrix = floats(self.arrays["exog"])
        likelihood = MixedLikelihood(y, matrix, self.random, restricted=self.fit_options["reml"])
        return likelihood, likelihood.maximise(self.theta, self.free, self._penalty)

    def estimate(self, rows: Index) -> Array:
        """Return the fixed effects estimated from these rows."""
        likelihood, theta = self.on_rows(rows)._maximum()
        return likelihood.at(theta).fixed

    def null_likelihood(self) -> float:
        """Return the log-likelihood with the same random effects and only a fixed intercept."""
        ones = np.ones((len(self.random.groups), 1))
        likelihood, theta = self.with_designs(exog=ones)._maximum()
        return likelihood.at(theta).log_likelihood

    def build(self, **named: Any) -> Any:
        if not self.components:
            return super().build(**named)
        return super().build(**named, exog_vc=self._variance_components())

    def _variance_components(self) -> Any:
        """Cut each component's columns into the matrix for each group that statsmodels takes."""
        random = self.random
        members = [np.flatnonzero(random.groups == group) for group in np.unique(random.groups)]
        uncorrelated = random.matrix[:, random.correlated :]
        matrices = []
        column_names = []
        for component in range(len(self.components)):
            block = uncorrelated[:, random.component == component]
            matrices.append([block[rows] for rows in members])
            column_names.append([list(range(block.shape[1])) for _ in members])
        return VCSpec(self.components, column_names, matrices)

    def solve(self, model: Any) -> Any:
        """Start statsmodels at the maximum and keep it there, so that it only adds a covariance."""
        _, theta = self._maximum()
        theta = np.where(self.free & (np.abs(theta) < LEAST_THETA), LEAST_THETA, theta)
        options = dict(self.fit_options)
        if options["free"] is not None:
            pattern = copy(options["free"])  # the design may now have other columns
            pattern.fe_params = np.ones(model.k_fe)
            pattern.k_fe = model.k_fe
            options["free"] = pattern
        return model.fit(theta, method="bfgs", gtol=np.inf, **options)
