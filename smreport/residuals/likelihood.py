"""Residuals of any likelihood, from each row's slope and curvature in its linear predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from smreport.model.residuals import Residuals, quantile_residuals
from smreport.numerics.arrays import Array, Index, Matrix, floats
from smreport.numerics.basis import Basis


class Extended(NamedTuple):
    """A likelihood with more parameters, which come last and are at zero."""

    scores: Array  # a row for each observation
    information: Array


def inverse_information(information: Array) -> Array:
    """A parameter on its boundary, where the likelihood is flat, is taken as given."""
    sizes, directions = np.linalg.eigh(information)
    kept = sizes > 1e-8 * sizes.max(initial=0)
    return floats(directions[:, kept] / sizes[kept] @ directions[:, kept].T)


@dataclass(frozen=True, eq=False)
class ScoreResiduals(Residuals):
    """`matrix` is the main design. `trusts_information` if that is the scores' true variance."""

    matrix: Matrix
    trusts_information: bool
    implies_constant: bool

    @cached_property
    def basis(self) -> Basis:
        """With a constant in place of any thresholds or baseline hazard."""
        centred = self.matrix - self.matrix.mean(axis=0) if self.implies_constant else self.matrix
        return Basis(centred)

    @property
    def equations(self) -> int:
        """How many have the main design."""
        return 1

    def extended(self, columns: Array) -> Extended:
        """With these columns in each of those equations, one after the other."""
        raise NotImplementedError

    @cached_property
    def cooks_distance(self) -> Array:
        scores, information = self.extended(np.empty((len(self.matrix), 0)))
        return floats(np.mean(scores @ inverse_information(information) * scores, axis=1))

    def influence(self) -> dict[str, Array]:
        return {"cooks_distance": self.cooks_distance}


class Derivatives(NamedTuple):
    """Of each row's log-likelihood in each linear predictor, and minus the second derivatives."""

    score: Array  # rows × predictors
    neg_hessian: Array  # rows × predictors × predictors

    def information(
        self, parts: Sequence[tuple[int, Array]], rows: Index | slice = slice(None)
    ) -> Array:
        """Of those rows. Each part is a linear predictor's place, and columns that enter it."""
        neg_hessian, parts = self.neg_hessian[rows], [(place, own[rows]) for place, own in parts]
        return np.block([[(a.T * neg_hessian[:, i, j]) @ b for j, b in parts] for i, a in parts])


def derivatives_of_density(
    density: Callable[..., Array], predictors: Sequence[Array]
) -> Derivatives:
    steps = np.diag([1e-4 * max(np.abs(own).mean(), 1) for own in predictors])
    size, rows = len(predictors), len(predictors[0])

    def at(move: Array) -> Array:
        return density(*(own + step for own, step in zip(predictors, move, strict=True)))

    score = np.column_stack([(at(step) - at(-step)) / (2 * step.sum()) for step in steps])
    neg_hessian = np.empty((rows, size, size))
    for i, j in combinations_with_replacement(range(size), 2):
        both, apart = steps[i] + steps[j], steps[i] - steps[j]
        change = at(apart) + at(-apart) - at(both) - at(-both)
        neg_hessian[:, i, j] = neg_hessian[:, j, i] = change / (4 * steps[i, i] * steps[j, j])
    free = np.isfinite(neg_hessian.diagonal(axis1=1, axis2=2)).all(axis=0)  # α may be at zero
    return Derivatives(np.where(free, score, 0), np.where(np.outer(free, free), neg_hessian, 0))


def derivatives_of_categories(codes: Array, probabilities: Array, slopes: Array) -> Derivatives:
    """With the expected curvature. `slopes` are the probabilities', by predictor."""
    relative = slopes / np.maximum(probabilities, 1e-300)
    score = relative[:, np.arange(len(codes)), codes.astype(np.intp)].T
    return Derivatives(score, relative.swapaxes(0, 1) @ slopes.transpose(1, 2, 0))


@dataclass(frozen=True, eq=False)
class LikelihoodResiduals(ScoreResiduals):
    """`designs` has the columns of each linear predictor, and `main` those that use `matrix`.

    `cdf` gives each row's chance of a value up to the one given, on the rows given.
    """

    observed: Array
    slope: Derivatives
    designs: Sequence[Matrix]
    main: Sequence[int]
    cdf: Callable[[Array, slice], Array]
    is_discrete: bool

    @property
    def name(self) -> str:
        return "Quantile residual"

    @property
    def equations(self) -> int:
        return len(self.main)

    def normal_scores(self, seed: int) -> Array:
        below, upto = (self.cdf(self.observed - by, slice(None)) for by in (self.is_discrete, 0))
        return quantile_residuals(below, upto, seed)

    @cached_property
    def _orthonormal(self) -> list[Array]:
        distinct = {id(design): design for design in self.designs}
        found = {key: floats(own @ Basis(own).transform) for key, own in distinct.items()}
        return [found[id(design)] for design in self.designs]

    def extended(self, columns: Array, onto: Sequence[int] | None = None) -> Extended:
        added = ((place, columns) for place in (self.main if onto is None else onto))
        parts = [*enumerate(self._orthonormal), *added]
        scores = np.hstack([own * self.slope.score[:, [place]] for place, own in parts])
        return Extended(scores, self.slope.information(parts))

    @cached_property
    def cooks_distance(self) -> Array:
        """From one Newton step without the row, which also takes away its own curvature."""
        (score, neg_hessian), designs = self.slope, self._orthonormal
        inverse = inverse_information(self.extended(np.empty((len(score), 0))).information)
        ends = np.cumsum([0, *(own.shape[1] for own in designs)])
        variance = np.empty_like(neg_hessian)  # of each row's linear predictors
        for i, j in combinations_with_replacement(range(len(designs)), 2):
            block = inverse[ends[i] : ends[i + 1], ends[j] : ends[j + 1]]
            variance[:, i, j] = variance[:, j, i] = np.sum(designs[i] @ block * designs[j], axis=1)
        room = (1 + 1e-6) * np.eye(len(designs)) - neg_hessian @ variance
        step = np.linalg.solve(room, score[:, :, None])
        return floats((step.swapaxes(1, 2) @ variance @ step).ravel() / len(inverse))
