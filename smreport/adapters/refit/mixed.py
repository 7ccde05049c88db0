"""A MixedLM's random effects as arrays, and its refits."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from statsmodels.regression.mixed_linear_model import VCSpec

from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.source import Reader, Source
from smreport.likelihoods.mixed import MixedLikelihood, RandomEffects
from smreport.numerics.arrays import Array, Index, Mask, floats


def random_effects(model: Any) -> RandomEffects:
    """A component has other columns in each group; they are padded to its widest."""
    size, members = len(model.endog), [model.row_indices[label] for label in model.group_labels]
    groups = np.empty(size, np.intp)
    groups[np.concatenate(members)] = np.repeat(np.arange(len(members)), list(map(len, members)))
    blocks = [floats(model.exog_re) if model.k_re else np.empty((size, 0))]
    for matrices in model.exog_vc.mats:
        blocks.append(np.zeros((size, max(matrix.shape[1] for matrix in matrices))))
        for rows, own in zip(members, matrices, strict=True):
            blocks[-1][rows, : own.shape[1]] = own.toarray() if sparse.issparse(own) else own
    component = np.repeat(np.arange(model.k_vc), [block.shape[1] for block in blocks[1:]] or 0)
    return RandomEffects(np.hstack(blocks), groups, model.k_re, component)


def theta_of(raw: Any) -> Array:
    ratios = floats(raw.cov_re) / raw.scale
    jitter = np.diag(1e-12 * ratios.diagonal() + 1e-300)  # the covariance may be singular
    root = np.linalg.cholesky(ratios + jitter)
    return np.append(root[np.tril_indices(len(root))], np.sqrt(floats(raw.vcomp) / raw.scale))


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedRefitter(ModelRefitter):
    """The search is our own. statsmodels' is slow, and fails wherever a variance nears zero."""

    random: RandomEffects
    theta: Array
    free: Mask
    components: Sequence[str] = field(default_factory=list)
    tolerance: ClassVar[float] = 0.35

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
        penalty, size = self.fit_options["cov_pen"], self.random.correlated
        if penalty is None:
            return 0.0
        root = self.random.root(theta)[:size, :size]
        return float(penalty.func(root @ root.T, np.linalg.pinv(root @ root.T)))

    def _maximum(self) -> tuple[MixedLikelihood, Array]:
        y = self.arrays["endog"]
        matrix = floats(self.arrays["exog"])
        reml = self.fit_options["reml"]
        likelihood = MixedLikelihood(y, matrix, self.random, restricted=reml)
        return likelihood, likelihood.maximise(self.theta, self.free, self._penalty)

    def estimate(self, rows: Index) -> Array:
        likelihood, theta = self.on_rows(rows)._maximum()
        return likelihood.at(theta).fixed

    def null_likelihood(self) -> float:
        likelihood, theta = self.with_designs(exog=np.ones((len(self.random.groups), 1)))._maximum()
        return likelihood.at(theta).log_likelihood

    def build(self, **named: Any) -> Any:
        random = self.random
        members = [np.flatnonzero(random.groups == group) for group in np.unique(random.groups)]
        owned = random.matrix[:, random.correlated :]
        blocks = [owned[:, random.component == number] for number in range(len(self.components))]
        matrices = [[block[rows] for rows in members] for block in blocks]
        columns = [[list(range(block.shape[1]))] * len(members) for block in blocks]
        more = {"exog_vc": VCSpec(self.components, columns, matrices)} if blocks else {}
        return super().build(**named, **more)

    def solve(self, model: Any) -> Any:
        """statsmodels starts at the maximum and stays there, to compute the covariance."""
        options, theta = dict(self.fit_options), self._maximum()[1]
        if options["free"] is not None:
            options["free"] = pattern = copy(options["free"])
            pattern.fe_params, pattern.k_fe = np.ones(model.k_fe), model.k_fe
        theta = np.where(self.free & (np.abs(theta) < 1e-5), 1e-5, theta)  # it must invert this
        return model.fit(theta, method="bfgs", gtol=np.inf, **options)
