"""Solves subsets of a GLM by Fisher scoring, on a whole batch of them at once.

A model's state is its inverse information, with its estimates as one more row. From those comes a
close guess at the estimates without a term (Lawless and Singhal, 1978), so a few steps suffice.
A model that does not converge in the batch is fitted singly, by a slower and safer method.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from smreport.errors import UnsoundFitError
from smreport.likelihoods.glm import Glm
from smreport.metrics.metric import extra
from smreport.model.capabilities import Deviance, require
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis
from smreport.selection.geometry import Geometry

BATCH = 60_000  # rows times models at once: small enough for the processor's cache
MOST_PRODUCTS = 4_000_000  # of pairs of columns, over all rows, that are worth holding
MOST_STEPS = 12
CONVERGED = 1e-7  # as the fall in deviance that the next step promises
DIVERGED = 1e12
RIDGE = 1e-13  # so that one singular information matrix does not stop its whole batch
SECONDS_SINGLY = 1e-3  # the overhead of fitting one model outside a batch


class Scoring:
    """This is the `Solver` for any GLM that is not least squares."""

    def __init__(self, full: Fit) -> None:
        likelihood = require(full.likelihood, "select")
        glm = extra(full, Glm)
        self.glm = glm
        self.offset = 0 if glm.offset is None else glm.offset
        self.full_loss = -2 * likelihood.model_value
        self.is_quasi = likelihood.kind == "quasi"
        self.known_dispersion = extra(full, Deviance).dispersion
        self.scale = 1.0
        if glm.family.has_scale:
            self.scale = glm.family.pearson(glm.predictions) / full.df_resid

        matrix = require(full.design, "select").matrix()
        working_weights, working_residuals = glm.working
        working_response = glm.linear - self.offset + working_residuals
        self.geometry = Geometry(Basis(matrix, working_weights), working_response, self.scale)
        self.matrix = floats(matrix / self.geometry.basis.norms)

        # A batch inverts the information as it stands, and takes −2ℓ to move with the deviance.
        self.can_batch = not (self.geometry.is_collinear.any() or glm.family.has_scale)
        self.seconds_per_drop = matrix.size * (8e-9 + 2e-10 * matrix.shape[1])
        if not self.can_batch:
            self.seconds_per_drop += SECONDS_SINGLY

    def start(self, masks: Mask, undecided: Sequence[Index]) -> tuple[Array, Array]:
        solved = self.geometry.solve(masks)
        guesses = solved.pseudo_inverse @ self.geometry.effects * math.sqrt(self.scale)
        return self._fit(solved.on_all_columns(guesses, masks.shape[1]), masks)

    def keep(self, state: Array, columns: Index) -> Array:
        return state

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        covariance = state[:, :-1]
        estimates = state[:, -1]
        # The guess is the estimates' conditional mean, given that the dropped ones are zero.
        with_dropped = covariance[:, :, columns]
        among_dropped = with_dropped[:, columns]
        shift = with_dropped @ np.linalg.solve(among_dropped, estimates[:, columns, None])
        return self._fit((estimates - shift[:, :, 0]) * masks, masks)

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        loss = floats([self._fit_singly(mask)[0] for mask in masks])
        return loss, self.geometry.rank(masks)

    def seconds_from_scratch(self, width: int) -> float:
        return SECONDS_SINGLY + len(self.matrix) * (4e-7 + 5e-8 * width)

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        estimates = np.zeros(masks.shape)
        errors = np.zeros(masks.shape)
        for row, mask in enumerate(masks):
            _, glm, _ = self._fit_singly(mask)
            working_weights, _ = glm.working
            basis = Basis(self.matrix[:, mask], working_weights)
            variances = self._dispersion(glm, basis.rank) * np.sum(basis.transform**2, axis=1)
            lengths = np.where(basis.aliased, np.nan, self.geometry.basis.norms[mask])
            estimates[row, mask] = basis.solve(glm.linear - self.offset) / lengths
            errors[row, mask] = np.sqrt(variances) / lengths
        return estimates, errors

    def _dispersion(self, glm: Glm, rank: int) -> float:
        """Return the dispersion that statsmodels would use for a subset's standard errors."""
        if self.known_dispersion:
            return self.known_dispersion
        if glm.family.has_scale or self.is_quasi:
            return float(glm.family.pearson(glm.predictions) / (glm.predictions.count - rank))
        return 1.0

    def _fit(self, guesses: Array, masks: Mask) -> tuple[Array, Array]:
        """Return the loss and state of each model, starting from guesses at its estimates."""
        count, size = masks.shape
        loss = np.full(count, np.nan)
        state = np.empty((count, size + 1, size))
        if self.can_batch:
            batch_size = max(BATCH // len(self.matrix), 1)
            for start in range(0, count, batch_size):
                batch = slice(start, start + batch_size)
                loss[batch], state[batch] = self._fit_batch(guesses[batch], masks[batch])

        for row in np.flatnonzero(~np.isfinite(loss)):
            loss[row], glm, basis = self._fit_singly(masks[row])
            state[row] = np.eye(size + 1, size)  # the next guess will just leave a term out
            state[row, -1, masks[row]] = basis.solve(glm.linear - self.offset)
        return loss, state

    def _fit_batch(self, estimates: Array, masks: Mask) -> tuple[Array, Array]:
        """Take scoring steps, changing `estimates`. The loss is NaN where they do not converge."""
        count, size = masks.shape
        family = self.glm.family
        link = self.glm.link
        observed = self.glm.predictions.observed
        weights = self.glm.predictions.weights
        prior_weights = 1 if weights is None else weights
        # An absent column has a score of zero and an information of one, so it stays at zero.
        both_present = masks[:, :, None] & masks[:, None, :]
        identity = np.eye(size)

        loss = np.full(count, np.nan)
        state = np.zeros((count, size + 1, size))
        active = np.arange(count)
        for _ in range(MOST_STEPS):
            mean = link.inverse(estimates[active] @ self.matrix.T + self.offset)
            link_slope = link.slope(mean)
            score_weights = prior_weights / (link_slope * family.variance(mean))
            score = (score_weights * (observed - mean)) @ self.matrix * masks[active]
            information = self._information(score_weights / link_slope)
            information = np.where(both_present[active], information, identity)
            covariance = np.linalg.inv(information + RIDGE * identity)
            step = np.matvec(covariance, score)
            estimates[active] += step

            promised_fall = np.vecdot(step, score)
            converged = np.abs(promised_fall) < CONVERGED
            if converged.any():
                unit_deviance = family.unit_deviance(observed, mean[converged])
                deviance = np.sum(unit_deviance * prior_weights, axis=1) - promised_fall[converged]
                loss[active[converged]] = self.full_loss + deviance - self._full_deviance
                state[active[converged], :-1] = covariance[converged]
            active = active[~converged & (promised_fall < DIVERGED)]
            if not len(active):
                break
        state[:, -1] = estimates
        return loss, state

    def _information(self, working_weights: Array) -> Array:
        """Return X'WX on all the columns, for each model's row of working weights."""
        if self._column_products is None:
            return floats((self.matrix.T * working_weights[:, None, :]) @ self.matrix)
        size = self.matrix.shape[1]
        return floats((working_weights @ self._column_products).reshape(-1, size, size))

    @cached_property
    def _column_products(self) -> Array | None:
        """Each row's products of two columns, which make a batch's X'WX one matrix product."""
        rows, size = self.matrix.shape
        if rows * size**2 > MOST_PRODUCTS:
            return None
        return (self.matrix[:, :, None] * self.matrix[:, None, :]).reshape(rows, -1)

    def _fit_singly(self, mask: Mask) -> tuple[float, Glm, Basis]:
        """Fit one model with step halving, in an orthonormal basis. Return its loss first.

        It starts near the full model's predictions or, if that fails, near the null model's.
        """
        full = self.glm
        working_weights, _ = full.working
        basis = Basis(self.matrix[:, mask], working_weights)
        orthonormal = floats(basis.matrix @ basis.transform)
        null_linear = full.link.forward(full.null.predicted + np.zeros_like(full.linear))
        for linear in (full.linear, null_linear):
            projected = linear - basis.residuals(linear - self.offset)
            glm, converged = full.at(projected).improve(orthonormal)
            if not converged:
                continue
            loss = self.full_loss + 2 * (self._full_kernel - self._kernel(glm))
            if math.isfinite(loss):
                return loss, glm, basis
        raise UnsoundFitError(
            "A subset of the terms has no finite estimates, so the search cannot be exact. Use a "
            "link that keeps the mean in its range, or keep= the terms that it needs."
        )

    def _kernel(self, glm: Glm) -> float:
        """Return the log-likelihood, up to a constant that all the subsets share."""
        if self.known_dispersion and glm.family.has_scale:
            return glm.family.at_dispersion(glm.predictions, self.known_dispersion)
        return glm.family.kernel(glm.predictions)

    @cached_property
    def _full_kernel(self) -> float:
        return self._kernel(self.glm)

    @cached_property
    def _full_deviance(self) -> float:
        return self.glm.family.deviance(self.glm.predictions)
