"""Residuals of any likelihood, from each row's derivatives in its linear predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from smreport.model.residuals import quantile_residuals
from smreport.numerics.arrays import Array, Matrix, floats
from smreport.numerics.basis import Basis
from smreport.residuals.scores import Extended, ScoreResiduals, inverse_information

_RELATIVE_STEP = 1e-4  # of a finite difference
_RIDGE = 1e-6  # keeps the influence of a row with full leverage finite
_MOST_ROWS = 4000  # that are evaluated for the expected counts


class Derivatives(NamedTuple):
    """The derivatives of each row's log-likelihood in its linear predictors."""

    score: Array  # rows × predictors
    neg_hessian: Array  # rows × predictors × predictors

    def information(self, parts: Sequence[tuple[int, Array]]) -> Array:
        """Return the information about some coefficients, by the chain rule.

        Each part is the index of a linear predictor, and columns that enter it.
        """
        blocks = []
        for i, left in parts:
            blocks.append([(left.T * self.neg_hessian[:, i, j]) @ right for j, right in parts])
        return np.block(blocks)


def derivatives_of_density(
    density: Callable[..., Array], predictors: Sequence[Array]
) -> Derivatives:
    """Differentiate each row's log-density by central differences."""
    n, k = len(predictors[0]), len(predictors)
    sizes = [_RELATIVE_STEP * max(np.abs(predictor).mean(), 1) for predictor in predictors]
    steps = np.diag(sizes)

    def at(step: Array) -> Array:
        moved = (predictor + change for predictor, change in zip(predictors, step, strict=True))
        return density(*moved)

    score = np.column_stack([(at(steps[i]) - at(-steps[i])) / (2 * sizes[i]) for i in range(k)])
    neg_hessian = np.empty((n, k, k))
    for i, j in combinations_with_replacement(range(k), 2):
        together = steps[i] + steps[j]
        apart = steps[i] - steps[j]
        difference = at(apart) + at(-apart) - at(together) - at(-together)
        neg_hessian[:, i, j] = neg_hessian[:, j, i] = difference / (4 * sizes[i] * sizes[j])

    # A parameter on its boundary, such as an α of zero, has no derivatives and is held fixed.
    is_free = np.isfinite(neg_hessian.diagonal(axis1=1, axis2=2)).all(axis=0)
    return Derivatives(
        np.where(is_free, score, 0), np.where(np.outer(is_free, is_free), neg_hessian, 0)
    )


def derivatives_of_categories(codes: Array, probabilities: Array, slopes: Array) -> Derivatives:
    """Return a categorical response's scores, with the expected Hessian.

    `slopes` are the probabilities' derivatives: predictors × rows × categories.
    """
    log_slopes = slopes / np.maximum(probabilities, 1e-300)
    score = log_slopes[:, np.arange(len(codes)), codes.astype(np.intp)].T
    return Derivatives(score, log_slopes.swapaxes(0, 1) @ slopes.transpose(1, 2, 0))


@dataclass(frozen=True, eq=False)
class LikelihoodResiduals(ScoreResiduals):
    """The residuals of independent rows whose likelihood has several linear predictors."""

    observed: Array
    derivatives: Derivatives
    designs: Sequence[Matrix]  # one for each linear predictor
    main: Sequence[int]  # the predictors whose design is `matrix`
    cdf: Callable[[Array, slice], Array]  # P(Y ≤ y), given y and the rows that it is for
    is_discrete: bool

    @property
    def name(self) -> str:
        return "Quantile residual"

    @property
    def equations(self) -> int:
        return len(self.main)

    @property
    def has_counts(self) -> bool:
        return self.is_discrete

    @property
    def assumes_normality(self) -> bool:
        return not self.is_discrete

    def normal_scores(self, seed: int) -> Array:
        upto = self.cdf(self.observed, slice(None))
        below = self.cdf(self.observed - 1, slice(None)) if self.is_discrete else upto
        return quantile_residuals(below, upto, seed)

    def expected_below(self, edges: Array) -> Array:
        n = len(self.observed)
        rows = slice(None, None, n // _MOST_ROWS + 1)
        ones = np.ones_like(self.observed[rows])
        return floats([n * self.cdf(ones * np.floor(edge), rows).mean() for edge in edges])

    @cached_property
    def _orthonormal_designs(self) -> list[Array]:
        """These span the same models as `designs`, and keep the information well conditioned."""
        by_identity: dict[int, Array] = {}
        for design in self.designs:  # a multinomial model's equations all share one
            if id(design) not in by_identity:
                by_identity[id(design)] = floats(design @ Basis(design).transform)
        return [by_identity[id(design)] for design in self.designs]

    def extended(self, columns: Array, onto: Sequence[int] | None = None) -> Extended:
        """Add these columns to the linear predictors `onto`; by default, to the main ones."""
        parts = list(enumerate(self._orthonormal_designs))
        for predictor in self.main if onto is None else onto:
            parts.append((predictor, columns))
        scores = [design * self.derivatives.score[:, [predictor]] for predictor, design in parts]
        return Extended(np.hstack(scores), self.derivatives.information(parts))

    def _predictor_covariances(self, covariance: Array) -> Array:
        """Return the covariance of each row's linear predictors, given the coefficients'."""
        designs = self._orthonormal_designs
        ends = np.cumsum([0, *(design.shape[1] for design in designs)])
        spans = [slice(start, stop) for start, stop in pairwise(ends)]
        by_row = np.empty_like(self.derivatives.neg_hessian)
        for i, j in combinations_with_replacement(range(len(designs)), 2):
            block = covariance[spans[i], spans[j]]
            by_row[:, i, j] = by_row[:, j, i] = np.sum(designs[i] @ block * designs[j], axis=1)
        return by_row

    @cached_property
    def cooks_distance(self) -> Array:
        """Pregibon's (1981) approximation: one Newton step without the row's score or Hessian."""
        score, neg_hessian = self.derivatives
        covariance = inverse_information(self.unextended().information)
        by_row = self._predictor_covariances(covariance)
        one_minus_leverage = (1 + _RIDGE) * np.eye(len(self.designs)) - neg_hessian @ by_row
        deleted_score = np.linalg.solve(one_minus_leverage, score[:, :, None])
        distance = deleted_score.swapaxes(1, 2) @ by_row @ deleted_score
        return floats(distance.ravel() / len(covariance))
