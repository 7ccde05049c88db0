"""How far a fit's robust covariance can be trusted for a hypothesis, and CR2 where it cannot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import linalg

from smreport.estimates.estimates import Estimates
from smreport.estimates.wald import Method, Reference
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.dependence import is_nested
from smreport.model.fit import Fit
from smreport.model.scores import Scores
from smreport.model.standard_errors import ErrorKind
from smreport.numerics.arrays import Array, Index, Mask, floats, is_whole, weighted
from smreport.numerics.basis import Basis
from smreport.numerics.clusters import ClusteredContrasts, RotatedClusters, summing_matrix

MOST_CELLS = 10_000_000  # of a design that is rebuilt with dummies, or with rows repeated


def _orthonormal(contrasts: Array) -> Array:
    """Return orthonormal columns that span these, whatever the units of each."""
    lengths = np.linalg.norm(contrasts, axis=0)
    axes, sizes, _ = np.linalg.svd(
        contrasts[:, lengths > 0] / lengths[lengths > 0], full_matrices=False
    )
    return floats(axes[:, sizes > 1e-10])


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A fit's scores under one way of clustering.

    It `can_correct` if they are the fit's real scores. Otherwise they are those of a linear model
    with the same design, which shows only how few clusters carry each estimate.
    """

    scores: Scores
    absorption: Absorption | None
    can_correct: bool

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.scores.matrix, self.scores.weights)

    @cached_property
    def _codes(self) -> Index:
        clusters = self.scores.clusters
        return np.arange(len(self.scores.residuals)) if clusters is None else clusters

    def contrasts(self, estimates: Estimates) -> Array:
        """Return a column for each estimate, in the coordinates of the orthonormal design."""
        jacobian = estimates.jacobian[:, self.scores.places]
        if self.scores.from_parameters is not None:
            jacobian = jacobian @ self.scores.from_parameters.T
        return floats(jacobian @ self._basis.transform).T

    def _shares(self, contrasts: Array) -> Array:
        """Return what each cluster adds to the variance of each estimate."""
        squares = floats(self.scores.matrix @ (self._basis.transform @ contrasts))
        np.square(squares, out=squares)
        if self.scores.weights is not None:
            squares *= self.scores.weights[:, None]
        if self.scores.clusters is None:
            return squares
        return floats(summing_matrix(self.scores.clusters) @ squares)

    @cached_property
    def _has_few_clusters_for_its_columns(self) -> bool:
        return bool(self._codes.max() < thresholds.UNITS_PER_COLUMN * self._basis.rank)

    def are_ample(self, estimates: Estimates) -> Mask:
        """Mark the estimates that are spread over too many clusters to need a closer look."""
        if self._has_few_clusters_for_its_columns:
            return np.zeros(len(estimates.values), bool)
        rank = self._basis.rank
        if len(estimates.values) > rank:  # no cluster's share of any can exceed its leverage
            leverages = self._shares(np.eye(rank)).sum(axis=1)
            if thresholds.AMPLE_UNITS * leverages.max() <= 1:
                return np.ones(len(estimates.values), bool)
        shares = self._shares(self.contrasts(estimates))
        totals = np.ones(len(shares)) @ shares
        return np.asarray(
            totals**2 >= thresholds.AMPLE_UNITS * np.einsum("gj,gj->j", shares, shares)
        )

    def is_ample(self, hypothesis: Estimates) -> bool:
        """Say the same of a joint hypothesis, by a lower bound on its df."""
        if self._has_few_clusters_for_its_columns:
            return False
        axes = _orthonormal(self.contrasts(hypothesis))
        shares = self._shares(axes).sum(axis=1)
        dimensions = axes.shape[1]
        enough = thresholds.AMPLE_UNITS * len(hypothesis.values)
        return bool(dimensions * (dimensions + 1) >= 2 * enough * (shares @ shares))

    def _crossed_effects(self) -> tuple[Array, Array]:
        """Return the absorbed effects that span clusters: as columns, or as each one's leverage.

        Effects that lie within clusters do not change CR2 (Pustejovsky and Tipton 2018).
        """
        rows = len(self._codes)
        sizes = np.bincount(self._codes)
        factors = self.absorption.codes if self.absorption else ()
        nested = [codes for codes in factors if is_nested(codes, self._codes)]
        crossed = [codes for codes in factors if not any(codes is other for other in nested)]
        levels = sum(int(codes.max()) + 1 for codes in crossed)
        if not crossed:
            return np.empty((rows, 0)), np.zeros(len(sizes))
        if rows * levels > MOST_CELLS:
            return np.empty((rows, 0)), np.maximum(sizes, levels) / rows
        dummies = np.hstack([summing_matrix(codes).T.toarray() for codes in crossed])
        if nested:
            assert self.absorption
            dummies = replace(self.absorption, codes=nested).sweep(dummies, self.scores.weights)
        root = np.sqrt(weighted(np.ones(rows), self.scores.weights))
        return linalg.orth(dummies * root[:, None], 1e-6), np.zeros(len(sizes))

    @cached_property
    def _clusters(self) -> RotatedClusters:
        root = np.sqrt(weighted(np.ones(len(self._codes)), self.scores.weights))
        design = floats(self.scores.matrix @ self._basis.transform) * root[:, None]
        effects, unseen = self._crossed_effects()
        design = np.hstack([design, effects]) if effects.size else design
        return RotatedClusters.of(design, self.scores.residuals * root, self._codes, unseen)

    def reference(self, hypothesis: Estimates) -> Reference | None:
        """Return CR2 with HTZ's scaling and df; None if the hypothesis is not about the design."""
        return self._reference(self.contrasts(hypothesis), hypothesis.covariance)

    def reference_on(self, axes: Array, own_covariance: Array) -> Reference | None:
        """Return the same for the response's coordinates on axes within the weighted design."""
        root = np.sqrt(weighted(np.ones(len(axes)), self.scores.weights))
        contrasts = self._basis.transform.T @ (self.scores.matrix.T @ (axes * root[:, None]))
        return self._reference(floats(contrasts), own_covariance)

    def _reference(self, contrasts: Array, own_covariance: Array) -> Reference | None:
        restrictions = contrasts.shape[1]
        if not contrasts.any():
            return None
        has_clusters = self.scores.clusters is not None
        axes = _orthonormal(contrasts)
        sandwich = ClusteredContrasts(self._clusters, axes)
        if sandwich.rest_on_one_cluster:
            reason = Method.ONE_CLUSTER if has_clusters else Method.ONE_ROW
            return Reference.withheld(restrictions, reason)
        wishart_df = sandwich.wishart_df()
        df = wishart_df - restrictions + 1
        if df <= 0:
            return Reference.withheld(restrictions, Method.FEW_UNITS)

        # The fit's own covariance is CR0 times whatever small-sample factor its library applies.
        factor = 1 + 1 / (len(self._clusters.unseen_leverage) - 1)
        to_estimates = axes.T @ contrasts
        if self.can_correct:
            plain = to_estimates.T @ sandwich.covariance(adjusted=False) @ to_estimates
            factor = np.mean(own_covariance.diagonal() / plain.diagonal())
        cr2 = to_estimates.T @ sandwich.covariance(adjusted=True) @ to_estimates
        scale = wishart_df / df
        own_variance = float(factor * sandwich.plain_expectation / scale)
        return Reference(cr2 * scale, df, Method.CR2 if has_clusters else Method.HC2, own_variance)


def _glm_scores(fit: Fit, glm: Glm, clusters: Index | None) -> Scores | None:
    main = fit.parameters.main
    if not (fit.design and main and main.matrix):
        return None
    weights, residuals = glm.working
    if fit.design.is_constrained:
        matrix = fit.design.matrix()
        return Scores(matrix, weights, residuals, main.places, clusters, fit.design.from_parameters)
    return Scores(main.matrix(), weights, residuals, main.places, clusters)


def _instrumented_scores(
    fit: Fit, matrix: Array, residuals: Array, places: Index, clusters: Index | None
) -> Scores:
    """Take the weights back out of an instrumented fit's arrays, as absorbed effects need them."""
    weights = fit.observations.weights
    if weights is None:
        return Scores(matrix, None, residuals, places, clusters)
    root = np.sqrt(weights)
    return Scores(matrix / root[:, None], weights, residuals / root, places, clusters)


def _two_stage_scores(fit: Fit, system: Instruments, clusters: Index | None) -> Scores:
    """Return the scores of two-stage least squares, whose design is the first stage's fit."""
    places = np.array([fit.parameters.place_of(term) for term in system.terms])
    residuals = system.y - system.matrix @ fit.parameters.values[places]
    first_stage_fit = system.axes @ (system.axes.T @ system.matrix)
    return _instrumented_scores(fit, first_stage_fit, residuals, places, clusters)


def _with_copies(scores: Scores, frequency: Array) -> Scores | None:
    """Repeat each row as often as its frequency weight, since each copy is a unit of its own."""
    if not is_whole(frequency) or frequency.sum() * len(scores.places) > MOST_CELLS:
        return None
    rows = np.repeat(np.arange(len(frequency)), np.rint(frequency).astype(np.intp))
    weights = weighted(1 / frequency, scores.weights)[rows]
    return scores._replace(
        matrix=scores.matrix[rows], weights=weights, residuals=scores.residuals[rows]
    )


def _scores(fit: Fit, clusters: Index | None) -> Scores | None:
    """Return the fit's real scores, if smreport can rebuild them."""
    if fit.scores:
        return fit.scores()
    if system := fit.find(Instruments):
        return _two_stage_scores(fit, system, clusters)
    glm = fit.find(Glm)
    return _glm_scores(fit, glm, clusters) if glm else None


def _designs_alone(fit: Fit, clusters: Index | None) -> list[Scores]:
    """Return a stand-in for the scores of each equation that has a design."""
    stand_ins = []
    for equation in fit.parameters.equations:
        if equation.matrix:
            matrix = equation.matrix()
            stand_ins.append(Scores(matrix, None, np.zeros(len(matrix)), equation.places, clusters))
    return stand_ins


def _correcting(fit: Fit, scores_by: Callable[[Index | None], Scores | None]) -> Sandwich | None:
    """Return the sandwich of some real scores, if the fit's errors are a kind that CR2 replaces."""
    dependence = fit.dependence
    is_sandwich = fit.errors.kind in (ErrorKind.ROBUST, ErrorKind.CLUSTERED, ErrorKind.BIAS_REDUCED)
    if not is_sandwich or dependence.time is not None or dependence.is_unknown:
        return None
    if dependence.clusters and len(dependence.ways) > 1:
        return None
    scores = scores_by(dependence.ways[0] if dependence.clusters else None)
    absorption = fit.find(Absorption)
    frequency = fit.observations.frequency
    if scores and frequency is not None and not dependence.clusters:
        scores = None if absorption else _with_copies(scores, frequency)
    return Sandwich(scores, absorption, can_correct=True) if scores else None


def _has_repeated_rows(fit: Fit) -> bool:
    return fit.observations.frequency is not None and not fit.dependence.clusters


def reduced_form_sandwich(fit: Fit, system: Instruments, residuals: Array) -> Sandwich | None:
    """Return the sandwich of a regression on the instruments that left these residuals."""
    if _has_repeated_rows(fit):
        return None
    no_places = np.empty(0, np.intp)
    return _correcting(fit, partial(_instrumented_scores, fit, system.axes, residuals, no_places))


def sandwiches(fit: Fit) -> list[Sandwich]:
    """Return one sandwich that can correct the fit's tests, or else some that can judge them."""
    if sandwich := _correcting(fit, partial(_scores, fit)):
        return [sandwich]
    dependence = fit.dependence
    if dependence.time is not None or dependence.is_unknown or _has_repeated_rows(fit):
        return []
    ways: list[Index | None] = [*dependence.ways] if dependence.clusters else [None]
    return [
        Sandwich(stand_in, fit.find(Absorption), can_correct=False)
        for clusters in ways
        for stand_in in _designs_alone(fit, clusters)
    ]
