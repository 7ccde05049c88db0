"""The loss, −2ℓ, of many subsets at once: by least squares, or by Fisher scoring."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from smreport.errors import UnsoundFitError
from smreport.likelihoods.glm import Glm
from smreport.metrics.metric import extra
from smreport.model.capabilities import Deviance
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis
from smreport.selection.geometry import Geometry

BATCH = 60_000  # rows times subsets at once: small enough for the processor's cache


class Solver(Protocol):
    """A state has a row for each subset, with what it takes to drop one more term quickly."""

    geometry: Geometry
    seconds: float  # roughly, for one subset

    def start(self, masks: Mask, coming: Sequence[Index]) -> tuple[Array, Array]:
        """The loss and state of these subsets. `coming` are the columns of the terms to decide."""

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        """Return the loss and rank of each subset, working on its own columns only."""

    def seconds_from_scratch(self, width: int) -> float:
        """Estimate the time that `from_scratch` takes for one subset of so many columns."""

    def keep(self, state: Array, columns: Index) -> Array: ...

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        """`masks` already lack these columns."""

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        """Estimates and classical standard errors: zero where absent, and NaN where aliased."""


class LeastSquares:
    """A state is the inverse cross-product of the undecided columns, bordered by the estimates."""

    def __init__(self, full: Fit) -> None:
        assert full.design and full.likelihood
        glm, self.fixed = extra(full, Glm), extra(full, Deviance).dispersion
        p, self.full_loss = glm.predictions, -2 * full.likelihood.model_value
        self.count, self.sse = float(p.count), float(p.sse)
        target = p.observed if glm.offset is None else p.observed - glm.offset
        self.scale = self.fixed or self.sse / self.count
        self.geometry = Geometry(Basis(full.design.matrix(), p.weights), target, self.scale)
        self.seconds = 2e-7 + 1e-9 * len(self.geometry.shaky) ** 2

    def _loss(self, lost: Array) -> Array:
        return self.full_loss + (lost if self.fixed else self.count * np.log1p(lost / self.count))

    def start(self, masks: Mask, coming: Sequence[Index]) -> tuple[Array, Array]:
        solved, effects = self.geometry.solve(masks), self.geometry.effects
        dual = solved.on_all_columns(solved.pseudo_inverse, masks.shape[1])
        dual = dual[:, np.concatenate([*coming, np.empty(0, np.intp)])]
        rows = np.concatenate([dual, np.tile(effects, (len(masks), 1, 1))], axis=1)
        state, lost = rows @ rows.swapaxes(1, 2), solved.extra_ss
        state[:, -1, -1] = -lost
        return self._loss(lost), state

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        solved = self.geometry.solve(masks)
        return self._loss(solved.extra_ss), solved.rank

    def seconds_from_scratch(self, width: int) -> float:
        return 1e-5 + self.geometry.basis.rank * width * (4e-8 + 2e-9 * width)

    def keep(self, state: Array, columns: Index) -> Array:
        return state[:, len(columns) :, len(columns) :]

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        for _ in columns:
            edge = state[:, 0, 1:]
            update = edge[:, :, None] * (edge / state[:, :1, 0])[:, None, :]
            state = np.subtract(state[:, 1:, 1:], update, out=update)
        return self._loss(-state[:, -1, -1]), state

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        geometry, solved = self.geometry, self.geometry.solve(masks)
        sse = self.sse + self.scale * solved.extra_ss
        variance = (
            np.full(len(masks), self.fixed) if self.fixed else sse / (self.count - solved.rank)
        )
        units = np.where(solved.aliased, np.nan, 1 / geometry.basis.norms[solved.places])
        errors = np.sqrt(variance[:, None] * np.sum(solved.pseudo_inverse**2, axis=2)) * units
        estimates = solved.pseudo_inverse @ geometry.effects * math.sqrt(self.scale) * units
        size = masks.shape[1]
        return solved.on_all_columns(estimates, size), solved.on_all_columns(errors, size)


class Scoring:
    """A state is the inverse information, with the estimates as its last row."""

    def __init__(self, full: Fit) -> None:
        assert full.design and full.likelihood
        self.glm, self.fixed = extra(full, Glm), extra(full, Deviance).dispersion
        self.is_quasi = full.likelihood.kind == "quasi"
        self.full_loss = -2 * full.likelihood.model_value
        glm, matrix = self.glm, full.design.matrix()
        (weights, residuals), self.offset = glm.working, 0 if glm.offset is None else glm.offset
        scale = glm.family.pearson(glm.predictions) / full.df_resid if glm.family.has_scale else 1
        self.geometry = Geometry(
            Basis(matrix, weights), glm.linear - self.offset + residuals, scale
        )
        self.matrix, self.scale = floats(matrix / self.geometry.basis.norms), scale
        self.in_batches = not (self.geometry.shaky.any() or glm.family.has_scale)
        self.seconds = matrix.size * (8e-9 + 2e-10 * matrix.shape[1]) + 1e-3 * (not self.in_batches)

    def _kernel(self, glm: Glm) -> float:
        is_fixed = self.fixed and glm.family.has_scale
        return (
            glm.family.at_dispersion(glm.predictions, self.fixed or 1)
            if is_fixed
            else glm.family.kernel(glm.predictions)
        )

    @cached_property
    def _full(self) -> tuple[float, float]:
        return self._kernel(self.glm), self.glm.family.deviance(self.glm.predictions)

    def _alone(self, mask: Mask) -> tuple[float, Glm, Basis]:
        """With step halving, in an orthonormal basis."""
        glm, basis = self.glm, Basis(self.matrix[:, mask], self.glm.working[0])
        flat = glm.link.forward(glm.null.predicted + 0 * glm.linear)
        for linear in (glm.linear, flat):
            start = glm.at(linear - basis.residuals(linear - self.offset))
            found, converged = start.improve(floats(basis.matrix @ basis.transform))
            if converged and math.isfinite(kernel := self._kernel(found)):
                return self.full_loss + 2 * (self._full[0] - kernel), found, basis
        raise UnsoundFitError(
            "A subset of the terms has no finite estimates, so the search cannot be exact. Use a "
            "link that keeps the mean in its range, or keep= the terms that it needs."
        )

    @cached_property
    def _pairs(self) -> Array | None:
        """Each row's products of columns, if they are few enough to hold."""
        rows, size = self.matrix.shape
        if rows * size**2 > 4e6:
            return None
        return (self.matrix[:, :, None] * self.matrix[:, None, :]).reshape(rows, -1)

    def _information(self, weights: Array) -> Array:
        if self._pairs is None:
            return floats((self.matrix.T * weights[:, None, :]) @ self.matrix)
        return floats((weights @ self._pairs).reshape(len(weights), -1, self.matrix.shape[1]))

    def _newton(self, estimates: Array, masks: Mask) -> tuple[Array, Array]:
        """The loss is NaN for a subset that does not settle."""
        family, link, p = self.glm.family, self.glm.link, self.glm.predictions
        size, prior = masks.shape[1], 1 if p.weights is None else p.weights
        both, loss = masks[:, :, None] & masks[:, None, :], np.full(len(masks), np.nan)
        state, active = np.zeros((len(masks), size + 1, size)), np.arange(len(masks))
        for _ in range(12):
            mean = link.inverse(estimates[active] @ self.matrix.T + self.offset)
            slope = link.slope(mean)
            pull = prior / (slope * family.variance(mean))
            score = (pull * (p.observed - mean)) @ self.matrix * masks[active]
            information = np.where(both[active], self._information(pull / slope), np.eye(size))
            inverse = np.linalg.inv(information + 1e-13 * np.eye(size))
            step = (inverse @ score[:, :, None])[:, :, 0]
            gain = np.einsum("nc,nc->n", step, score)
            estimates[active] += step
            if (done := np.abs(gain) < 1e-7).any():
                deviance = np.sum(family.unit_deviance(p.observed, mean[done]) * prior, axis=1)
                loss[active[done]] = self.full_loss + deviance - gain[done] - self._full[1]
                state[active[done], :-1] = inverse[done]
            if not len(active := active[~done & (gain < 1e12)]):
                break
        state[:, -1] = estimates
        return loss, state

    def _fit(self, estimates: Array, masks: Mask) -> tuple[Array, Array]:
        size, step = masks.shape[1], max(BATCH // len(self.matrix), 1)
        loss, state = np.full(len(masks), np.nan), np.empty((len(masks), size + 1, size))
        for start in range(0, len(masks) * self.in_batches, step):
            part = slice(start, start + step)
            loss[part], state[part] = self._newton(estimates[part], masks[part])
        for place in np.flatnonzero(~np.isfinite(loss)):
            loss[place], found, basis = self._alone(masks[place])
            state[place] = np.eye(size + 1, size)
            state[place, -1, masks[place]] = basis.solve(found.linear - self.offset)
        return loss, state

    def start(self, masks: Mask, coming: Sequence[Index]) -> tuple[Array, Array]:
        solved = self.geometry.solve(masks)
        estimates = solved.pseudo_inverse @ self.geometry.effects * math.sqrt(self.scale)
        return self._fit(solved.on_all_columns(estimates, masks.shape[1]), masks)

    def from_scratch(self, masks: Mask) -> tuple[Array, Index]:
        return floats([self._alone(mask)[0] for mask in masks]), self.geometry.rank(masks)

    def seconds_from_scratch(self, width: int) -> float:
        return 1e-3 + len(self.matrix) * (4e-7 + 5e-8 * width)

    def keep(self, state: Array, columns: Index) -> Array:
        return state

    def drop(self, state: Array, masks: Mask, columns: Index) -> tuple[Array, Array]:
        """From the estimates that the parent's curvature predicts."""
        block, own = state[:, columns][:, :, columns], state[:, -1, columns, None]
        shift = state[:, :-1, columns] @ np.linalg.solve(block, own)
        return self._fit((state[:, -1] - shift[:, :, 0]) * masks, masks)

    def coefficients(self, masks: Mask) -> tuple[Array, Array]:
        estimates, errors = np.zeros(masks.shape), np.zeros(masks.shape)
        for place, mask in enumerate(masks):
            glm = self._alone(mask)[1]
            basis, p = Basis(self.matrix[:, mask], glm.working[0]), glm.predictions
            dispersion = self.fixed or 1.0
            if not self.fixed and (glm.family.has_scale or self.is_quasi):
                dispersion = glm.family.pearson(p) / (p.count - basis.rank)
            units = np.where(basis.aliased, np.nan, 1 / self.geometry.basis.norms[mask])
            estimates[place, mask] = basis.solve(glm.linear - self.offset) * units
            errors[place, mask] = np.sqrt(dispersion * np.sum(basis.transform**2, axis=1)) * units
        return estimates, errors


def solver_for(full: Fit) -> Solver | None:
    """None for a model that is not a GLM with its family given."""
    glm = full.find(Glm)
    if not (glm and full.design and full.k == full.design.rank):
        return None
    return LeastSquares(full) if glm.is_least_squares else Scoring(full)
