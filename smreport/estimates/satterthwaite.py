"""Satterthwaite's degrees of freedom for a mixed model's fixed effects, as lmerTest finds them."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from smreport.estimates.estimates import Estimates
from smreport.estimates.wald import Method, Reference
from smreport.likelihoods.mixed import MixedLikelihood, MixedModel
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats

STEP = 1e-3  # relative, in the variance parameters


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """The fixed effects' covariance under REML, and how uncertain that covariance is.

    Each of `changes` is its derivative in a direction in which θ has unit variance, with the error
    variance profiled out. That one has `df_resid` of its own.
    """

    covariance: Array
    changes: Array
    df_resid: float

    def _df(self, contrast: Array) -> float:
        """Return 2v² / Var(v), where v is the variance of one contrast."""
        relative = contrast @ self.changes @ contrast / (contrast @ self.covariance @ contrast)
        return float(2 / (relative @ relative + 2 / self.df_resid))

    def reference(self, hypothesis: Estimates) -> Reference | None:
        """Return the test of some fixed effects, with Fai and Cornelius's (1996) df for several."""
        contrasts = hypothesis.jacobian[:, : len(self.covariance)]
        involves_variances = hypothesis.jacobian[:, len(self.covariance) :].any()
        if involves_variances or not contrasts.any():
            return None
        covariance = contrasts @ self.covariance @ contrasts.T
        independent = np.linalg.eigh(covariance).eigenvectors.T @ contrasts
        dfs = floats([self._df(contrast) for contrast in independent])
        df = dfs.min()
        if df > 2:
            mean_chi2 = np.sum(dfs / (dfs - 2))
            df = 2 * mean_chi2 / (mean_chi2 - len(dfs))
        own_variance = np.mean(hypothesis.covariance.diagonal() / covariance.diagonal())
        return Reference(covariance, float(df), Method.SATTERTHWAITE, float(own_variance))


def satterthwaite(fit: Fit) -> Satterthwaite | None:
    """Differentiate the REML profile at its maximum, which an ML fit's variances fall short of."""
    model = fit.find(MixedModel)
    if model is None or not fit.design:
        return None
    profile = MixedLikelihood(
        fit.required_predictions.observed,
        floats(fit.design.matrix()),
        model.random,
        restricted=True,
    )
    theta = profile.maximise(model.theta, model.free, penalty=lambda _: 0.0)
    steps = np.diag(STEP * np.maximum(np.abs(theta), profile.units()))[model.free]

    def covariance(at: Array) -> Array:
        transform = profile.basis.transform
        return floats(transform @ np.linalg.solve(profile.at(at).information, transform.T))

    def log_likelihood(move: Array) -> float:
        return profile.at(theta + move).log_likelihood

    information = np.zeros((len(steps), len(steps)))
    for i, j in combinations_with_replacement(range(len(steps)), 2):
        along, across = steps[i] + steps[j], steps[i] - steps[j]
        bend = sum(map(log_likelihood, (across, -across))) - sum(
            map(log_likelihood, (along, -along))
        )
        information[i, j] = information[j, i] = bend / 4
    at_maximum = covariance(theta)
    derivatives = (
        floats([covariance(theta + step) - covariance(theta - step) for step in steps]) / 2
    )

    # A direction in which the profile is flat is one that the data say nothing about.
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    is_informed = eigenvalues > 1e-4 * STEP**2
    unit_directions = eigenvectors[:, is_informed] / np.sqrt(eigenvalues[is_informed])
    changes = np.tensordot(unit_directions.T, derivatives.reshape(-1, *at_maximum.shape), 1)
    return Satterthwaite(at_maximum, changes, profile.df)
