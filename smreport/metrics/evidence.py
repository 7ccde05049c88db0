"""Whether a likelihood, or a test, can bear a conclusion."""

from collections.abc import Sequence

import numpy as np

from smreport.estimates.dispersion import overdispersion
from smreport.metrics.likelihood import QUASI, sample_size
from smreport.model import thresholds
from smreport.model.capabilities import Searched, WorkingModel
from smreport.model.fit import Fit
from smreport.model.notes import Topic
from smreport.numerics.arrays import Array, Matrix, floats, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals


def _contradicts_likelihood(fit: Fit) -> bool:
    """Whether robust errors are well above those that the likelihood would give."""
    if not (
        fit.residuals and fit.design and isinstance(residuals := fit.residuals(), GlmResiduals)
    ):
        return True
    classical = np.sum(residuals.basis.transform**2, axis=1) * (
        overdispersion(fit) or residuals.dispersion
    )
    inflation = fit.design.slopes().covariance.diagonal() / classical
    return bool((inflation[~residuals.basis.aliased] > thresholds.VARIANCE_INFLATION).any())


def standing_doubt(fit: Fit) -> Topic | None:
    """Why no criterion of this model may be graded, if none may."""
    if fit.find(WorkingModel) or (fit.dependence and not fit.dependence.in_model):
        return Topic.UNGRADED_CLUSTERED if fit.dependence.clusters else Topic.UNGRADED_SERIAL
    if fit.likelihood and fit.likelihood.kind == "working":
        return Topic.UNGRADED_WORKING
    if fit.errors.robust_to and _contradicts_likelihood(fit):
        return Topic.UNGRADED_HETEROSCEDASTIC
    return Topic.UNGRADED_SEARCHED if fit.find(Searched) else None


def is_crowded(fit: Fit) -> bool:
    """With so few rows for each parameter, a likelihood ratio is far from its χ² law."""
    return sample_size(fit) < thresholds.ROWS_PER_PARAMETER * fit.k


def criterion_doubt(key: str, fit: Fit, *, crowded: bool) -> Topic | None:
    """Why that criterion may not be graded, given the model whose assumptions it rests on."""
    if found := standing_doubt(fit):
        return found
    if key not in QUASI and overdispersion(fit):
        return Topic.UNGRADED_OVERDISPERSED
    return Topic.UNGRADED_CROWDED if crowded and key not in ("aicc", "qaicc") else None


def doubt(fit: Fit) -> Topic | None:
    """Why this model's AIC, BIC and BIC′ may not be graded, if they may not."""
    return criterion_doubt("bic", fit, crowded=is_crowded(fit))


def _serial_units(fit: Fit) -> float:
    """Zero where the errors stay correlated well beyond the lags that the fit allows for."""
    time, lags = fit.dependence.time, fit.dependence.lags
    assert time is not None
    errors = (
        np.bincount(time, fit.required_predictions.errors)
        if fit.outcome != "categorical"
        else np.ones(2)
    )
    correlation = max(errors[1:] @ errors[:-1] / (errors @ errors), 0)
    steps = np.arange(1, lags + 1)
    allowed = 1 + 2 * (1 - steps / (lags + 1)) @ correlation**steps
    is_enough = allowed >= thresholds.SERIAL_COVERAGE * (1 + correlation) / (1 - correlation)
    return float(time.max() + 1) / (lags + 1) if is_enough else 0.0


def effective_units(fit: Fit, leverage: Array) -> float:
    """How many independent pieces a robust test rests on, given the tested columns' leverage.

    It is Satterthwaite's count, which falls when a few clusters or rows carry those columns.
    """
    if fit.dependence.time is not None:
        return _serial_units(fit)
    shares = [floats(np.bincount(codes, leverage)) for codes in fit.dependence.blocks] or [leverage]
    units = min(share.sum() ** 2 / (share @ share) for share in shares)
    if fit.dependence or fit.outcome in ("categorical", None):
        return float(units)
    # A few large errors carry a sandwich too. Normal ones would cut this count to a third.
    p = fit.required_predictions
    squares = leverage * weighted(p.errors, p.precision) ** 2
    return float(min(units, 3 * p.sum(squares) ** 2 / p.sum(squares, squares)))


def bears_wald_test(fit: Fit, matrix: Matrix, tested: Sequence[int]) -> bool:
    """Whether a test of these columns of its design keeps its level under the fit's errors."""
    if not fit.errors.robust_to:
        return True
    added = Basis(matrix).leverage - Basis(np.delete(matrix, tested, axis=1)).leverage
    return effective_units(fit, added) >= len(tested) * thresholds.UNITS_PER_RESTRICTION


def information_units(fit: Fit) -> float:
    """The rows, or for rare events and small counts, what there is to learn from."""
    if fit.likelihood and fit.likelihood.n:
        return fit.likelihood.n
    p = fit.observations
    if p.is_binary:
        return min(p.events, float(p.n) - p.events)
    return min(float(p.n), float(p.sum(p.observed)) if p.outcome == "count" else np.inf)
