"""Refits by maximum likelihood that need no Hessian from statsmodels, and keep α above zero."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import linalg, optimize

from smreport.adapters.refit.quiet import quietly
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.refit.row_likelihood import RowLikelihood
from smreport.adapters.statsmodels.source import Source, has_converged
from smreport.numerics.arrays import Array, Index, Mask, floats
from smreport.numerics.basis import Basis

NEGLIGIBLE_CHI2 = 0.1  # a likelihood-ratio statistic this small changes no conclusion
NEGLIGIBLE_DISTANCE = 0.35  # in standard errors; about the square root of that
LOWEST_ALPHA = 1e-7  # the Poisson limit; below it, statsmodels' likelihood loses its digits
LOWEST_START_ALPHA = 0.01  # nearer zero the likelihood is too flat in log α to search
LEAST_CURVATURE = 0.25  # keeps the first steps short where the likelihood is flat
HESSIAN_STEP = 1e-4
_SEARCH = {"gtol": 1e-6, "maxiter": 100}  # on these axes, only a diverging search needs more

# For separation, in units of the linear predictor:
VAST_ERROR = 20
FAR = 10
INVOLVED_SHARE = 0.1  # of the largest move
NO_FALL = 1e-2  # in the log-likelihood

type Loss = Callable[[Array], tuple[float, Array]]  # minus the log-likelihood, and its gradient


def at_maximum(raw: Any) -> bool:
    """Say whether a fit converged to its likelihood's maximum.

    L-BFGS reports success when it stalls, so this looks for a higher likelihood one step uphill.
    """
    if "results_count" in vars(raw):  # a hurdle model is two fits
        return all(at_maximum(part._results) for part in (raw.results_zero, raw.results_count))
    params = floats(raw.params).ravel(order="F")
    covariance = raw.normalized_cov_params
    with quietly():
        log_likelihood = raw.model.loglike(params)
        if not (has_converged(raw) and np.isfinite(log_likelihood)):
            return False
        score = raw.model.score(params)
        uphill = score
        if covariance is not None and score @ covariance @ score > 0:
            uphill = covariance @ score  # Newton's direction
        slope = score @ uphill
        if np.isnan(slope) or slope <= NEGLIGIBLE_CHI2:
            return True
        gain = raw.model.loglike(params + uphill * NEGLIGIBLE_CHI2 / slope) - log_likelihood
        return bool(np.isnan(gain) or 2 * gain <= NEGLIGIBLE_CHI2)


def diverging_slopes(source: Source, main: Mask, value: float, covariance: Array) -> Mask:
    """Mark the coefficients that separation sends to infinity. `value` is the log-likelihood.

    It takes the coefficient with the vastest standard error, and goes far both ways along its
    profile. Under separation the likelihood falls one way but not the other.
    """
    params = source.params
    reach = np.zeros(len(params))  # how far a unit of each coefficient moves the linear predictor
    reach[main] = np.resize(np.abs(floats(source.matrix)).max(axis=0), main.sum())
    errors = np.nan_to_num(np.sqrt(covariance.diagonal()) * reach)
    if errors.max(initial=0) <= VAST_ERROR:
        return np.zeros_like(main)
    vastest = errors.argmax()
    direction = covariance[vastest]
    moves = np.abs(direction) * reach
    distance = max(FAR, abs(params[vastest] * reach[vastest]))  # the fit may have gone far already
    with quietly():
        step = distance * direction / moves.max()
        holds_forward = source.model.loglike(params + step) > value - NO_FALL
        holds_backward = source.model.loglike(params - step) > value - NO_FALL
    if holds_forward == holds_backward:
        return np.zeros_like(main)
    return np.asarray(moves > INVOLVED_SHARE * moves.max())


@dataclass(frozen=True, eq=False)
class LikelihoodRefitter(ModelRefitter):
    """Refits by BFGS from the user's estimates, along axes in which their covariance is I.

    BFGS starts by taking the Hessian for I, so on those axes it needs only a few steps.
    `positive` says that the parameters with no design are dispersions, searched by their logs.
    `categories` is how many levels of the response a refit needs to have.
    A `log_density` gives the likelihood and its score in place of statsmodels.
    """

    positive: bool = False
    categories: int = 0
    log_density: Callable[..., Array] | None = None
    tolerance: ClassVar[float] = NEGLIGIBLE_DISTANCE

    @cached_property
    def _orthonormal(self) -> tuple[LikelihoodRefitter, Array]:
        """Return the same model on orthogonal designs, and the map from its parameters to ours."""
        root_n = np.sqrt(len(self.arrays["endog"]))
        designs = {}
        transforms = {}
        blocks = []
        for name, start in self.start:
            if name is None:
                blocks.append(np.eye(len(start)))
                continue
            if name not in designs:  # a multinomial's equations share one design
                transforms[name] = root_n * Basis(self.arrays[name]).transform
                designs[name] = floats(self.arrays[name]) @ transforms[name]
            blocks.append(transforms[name])
        return self.with_designs(**designs), floats(linalg.block_diag(*blocks))

    @cached_property
    def _logged(self) -> Index:
        """Return the places of the parameters that are searched by their logs."""
        is_dispersion = []
        for name, start in self.start:
            is_dispersion += [self.positive and name is None] * len(start)
        return np.flatnonzero(is_dispersion)

    def _from_search(self, point: Array) -> Array:
        """Turn a point of the search into the model's parameters."""
        params = point.copy()
        params[self._logged] = LOWEST_ALPHA + np.exp(point[self._logged])
        return params

    def _likelihood_and_score(self) -> Callable[[Array], tuple[float, Array]]:
        if self.log_density:
            return RowLikelihood.of(self, self.log_density).value_and_score
        model = self.build()
        model._transparams = False  # or a negative binomial would take α for its log
        return lambda params: (float(model.loglike(params)), floats(model.score(params)))

    def _loss(self) -> Loss:
        likelihood_and_score = self._likelihood_and_score()

        def loss(point: Array) -> tuple[float, Array]:
            params = self._from_search(point)
            log_likelihood, score = likelihood_and_score(params)
            score[self._logged] *= params[self._logged] - LOWEST_ALPHA  # the chain rule
            if not np.isfinite(log_likelihood + score.sum()):
                return np.inf, np.zeros_like(point)
            return -log_likelihood, -score

        return loss

    @cached_property
    def _origin_and_axes(self) -> tuple[Array, Array]:
        """Return where a search starts, and axes along which the Hessian there is the identity."""
        origin = self.params
        origin[self._logged] = np.log(np.maximum(origin[self._logged], LOWEST_START_ALPHA))
        loss = self._loss()
        hessian = optimize.approx_fprime(origin, lambda point: loss(point)[1], HESSIAN_STEP)
        hessian = hessian.reshape(len(origin), -1)
        curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
        return origin, directions / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE))

    def estimate(self, rows: Index) -> Array | None:
        """Return the parameters estimated from these rows, or None if there is no maximum."""
        if len(np.unique(self.arrays["endog"][rows])) < self.categories:
            return None
        with quietly():
            conditioned, to_params = self._orthonormal
            origin, axes = conditioned._origin_and_axes
            loss = conditioned.on_rows(rows)._loss()

            def along_axes(step: Array) -> tuple[float, Array]:
                value, gradient = loss(origin + axes @ step)
                return value, gradient @ axes

            best = optimize.minimize(along_axes, np.zeros_like(origin), jac=True, options=_SEARCH)
        score_statistic = best.jac @ best.jac
        if np.isfinite(best.fun) and score_statistic < NEGLIGIBLE_CHI2 / 10:
            return floats(to_params @ conditioned._from_search(origin + axes @ best.x))
        return None

    def _maximum(self) -> Array | None:
        """Estimate on all the rows, from the user's estimates or, failing that, from zeros."""
        rows = np.arange(len(self.arrays["endog"]))
        params = self.estimate(rows)
        if params is not None:
            return params
        zeros = [(name, np.zeros_like(start)) for name, start in self.start]
        return replace(self, start=zeros).estimate(rows)  # with fewer columns they may be better

    def solve(self, model: Any) -> Any:
        params = self._maximum()
        if params is None:
            raise ValueError("the likelihood has no maximum, or a level of the response is absent")
        # Start statsmodels at the maximum and keep it there, so that it only adds a covariance.
        return model.fit(params, method="bfgs", gtol=np.inf, disp=False, **self.fit_options)

    def null_likelihood(self) -> float:
        """Return the log-likelihood with only an intercept in each equation."""
        ones = np.ones((len(self.arrays["endog"]), 1))
        null = self.with_designs(**{name: ones for name, _ in self.start if name})
        params = null._maximum()
        if params is None:
            return np.nan
        with quietly():
            return float(null.build().loglike(params))
