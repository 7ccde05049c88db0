"""Refits by maximum likelihood that need no Hessian from statsmodels, and keep α above zero."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import linalg, optimize

from smreport.adapters.refit.quiet import quietly
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels.source import Source, has_converged
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis

NEGLIGIBLE_CHI2 = 0.1
_SEARCH = {"gtol": 1e-6, "maxiter": 100}  # on these axes, only a diverging search needs more
LOWEST_ALPHA = 1e-7  # the Poisson limit; below it, statsmodels' likelihood loses its digits

Loss = Callable[[Array], tuple[float, Array]]


def at_maximum(raw: Any) -> bool:
    """L-BFGS reports success when it stalls, so look for a higher likelihood one step uphill."""
    if "results_count" in vars(raw):
        return all(at_maximum(part._results) for part in (raw.results_zero, raw.results_count))
    params, inverse = floats(raw.params).ravel(order="F"), raw.normalized_cov_params
    with quietly():
        value = raw.model.loglike(params)
        if not (has_converged(raw) and np.isfinite(value)):
            return False
        score = raw.model.score(params)
        uphill = score if inverse is None or not score @ inverse @ score > 0 else inverse @ score
        if not score @ uphill > NEGLIGIBLE_CHI2:
            return True
        nearby = params + uphill * NEGLIGIBLE_CHI2 / (score @ uphill)
        return not 2 * (raw.model.loglike(nearby) - value) > NEGLIGIBLE_CHI2


def diverging_slopes(source: Source, main: Mask, value: float, covariance: Array) -> Mask:
    """Separation: slopes with so little information that the likelihood never falls along them."""
    params = source.params
    reach = np.zeros(len(params))  # how far a unit of each coefficient moves the linear predictor
    reach[main] = np.resize(np.abs(floats(source.matrix)).max(axis=0), main.sum())
    spread = np.nan_to_num(np.sqrt(covariance.diagonal()) * reach)
    if not spread.max(initial=0) > 20:
        return np.zeros_like(main)
    direction = covariance[spread.argmax()]
    moves = np.abs(direction) * reach
    length = max(10, np.abs(params * reach)[spread.argmax()])  # Newton's method may have gone far
    with quietly():
        far = [
            source.model.loglike(params + way * direction / moves.max())
            for way in (length, -length)
        ]
    one_way = (far[0] > value - 1e-2) != (far[1] > value - 1e-2)
    return np.asarray((moves > 0.1 * moves.max()) & one_way)


@dataclass(frozen=True, eq=False)
class LikelihoodRefitter(ModelRefitter):
    """BFGS from the user's estimates, along axes in which their covariance is the identity.

    `positive` says that the lone parameters are dispersions, which are searched by their logs.
    With `categories`, a refit needs every one of them.
    """

    positive: bool = False
    categories: int = 0
    tolerance: ClassVar[float] = 0.35  # as far from the maximum as NEGLIGIBLE_CHI2 allows

    def score(self, model: Any, params: Array) -> Array:
        return floats(model.score(params))

    @cached_property
    def _orthonormal(self) -> tuple[LikelihoodRefitter, Array]:
        """The same model on designs that are well conditioned, and the map back from it."""
        size = np.sqrt(len(self.arrays["endog"]))
        maps = {name: size * Basis(self.arrays[name]).transform for name, _ in self.start if name}
        back = [maps[name] if name else np.eye(len(block)) for name, block in self.start]
        designs = {name: floats(self.arrays[name]) @ rotation for name, rotation in maps.items()}
        return self.with_designs(**designs), floats(linalg.block_diag(*back))

    @cached_property
    def _logged(self) -> Index:
        lone = [name is None for name, block in self.start for _ in block]
        return np.flatnonzero(np.logical_and(lone, self.positive))

    def _from_search(self, point: Array) -> Array:
        params = point.copy()
        params[self._logged] = LOWEST_ALPHA + np.exp(point[self._logged])
        return params

    def _loss(self) -> Loss:
        model = self.build()
        model._transparams = False  # or a negative binomial would take α for its log

        def loss(point: Array) -> tuple[float, Array]:
            params = self._from_search(point)
            value, slope = float(model.loglike(params)), self.score(model, params)
            slope[self._logged] *= params[self._logged] - LOWEST_ALPHA
            return (-value, -slope) if np.isfinite(value + slope.sum()) else (np.inf, 0 * point)

        return loss

    @cached_property
    def _frame(self) -> tuple[Array, Array]:
        """The point where a search starts, and its axes."""
        origin, loss = self.params, self._loss()
        origin[self._logged] = np.log(np.maximum(origin[self._logged], 0.01))
        curvature = optimize.approx_fprime(origin, lambda point: loss(point)[1], 1e-4)
        curvature = curvature.reshape(len(origin), -1)
        sizes, directions = np.linalg.eigh(curvature + curvature.T)
        return origin, directions / np.sqrt(np.maximum(np.abs(sizes) / 2, 0.25))

    def estimate(self, rows: Index) -> Array | None:
        if len(np.unique(self.arrays["endog"][rows])) < self.categories:
            return None
        with quietly():
            conditioned, back = self._orthonormal
            (origin, axes), loss = conditioned._frame, conditioned.on_rows(rows)._loss()

            def along_axes(step: Array) -> tuple[float, Array]:
                value, slope = loss(origin + axes @ step)
                return value, slope @ axes

            best = optimize.minimize(along_axes, 0 * origin, jac=True, options=_SEARCH)
        converged = np.isfinite(best.fun) and best.jac @ best.jac < NEGLIGIBLE_CHI2 / 10
        return back @ conditioned._from_search(origin + axes @ best.x) if converged else None

    def _maximum(self) -> Array | None:
        """With fewer columns, the user's estimates may be a worse start than zeros."""
        rows = np.arange(len(self.arrays["endog"]))
        flat = replace(self, start=[(name, 0 * block) for name, block in self.start])
        found = self.estimate(rows)
        return flat.estimate(rows) if found is None else found

    def solve(self, model: Any) -> Any:
        """statsmodels starts at the maximum and stays there, to compute the covariance."""
        params = self._maximum()
        if params is None:
            raise ValueError("the likelihood has no maximum, or a level of the response is absent")
        return self.result_at(model, params)

    def result_at(self, model: Any, params: Array) -> Any:
        return model.fit(params, method="bfgs", gtol=np.inf, disp=False, **self.fit_options)

    def null_likelihood(self) -> float:
        """With only an intercept in each equation."""
        ones = np.ones((len(self.arrays["endog"]), 1))
        null = self.with_designs(**{name: ones for name, _ in self.start if name})
        params = null._maximum()
        with quietly():
            return np.nan if params is None else float(null.build().loglike(params))
