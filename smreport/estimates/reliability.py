"""How much independent information a test rests on, and so whether it keeps its level."""

import numpy as np
from scipy import linalg

from smreport.estimates.estimates import Estimates
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats, weighted


def _serial_units(fit: Fit) -> float:
    """Count a series' nearly independent stretches; none if the errors outlast the fit's lags."""
    time = fit.dependence.time
    lags = fit.dependence.lags
    assert time is not None
    correlation = 0.5  # assumed, where the fit has no errors to look at
    if fit.outcome not in ("categorical", None):
        errors = np.bincount(time, fit.required_predictions.errors)
        correlation = max(errors[1:] @ errors[:-1] / (errors @ errors), 0)
    # The long-run variance of an AR(1) series, and the part of it that Bartlett's weights reach.
    long_run = (1 + correlation) / (1 - correlation)
    steps = np.arange(1, lags + 1)
    reached = 1 + 2 * (1 - steps / (lags + 1)) @ correlation**steps
    if reached < thresholds.SERIAL_COVERAGE * long_run:
        return 0
    return float(time.max() + 1) / (lags + 1)


def effective_units(fit: Fit, leverage: Array) -> float:
    """Count the independent pieces under a robust test, given each row's leverage on it.

    This is Satterthwaite's count, which falls when a few clusters or rows carry the hypothesis.
    """
    if fit.dependence.time is not None:
        return _serial_units(fit)
    shares = [floats(np.bincount(codes, leverage)) for codes in fit.dependence.blocks]
    units = min(share.sum() ** 2 / (share @ share) for share in shares or [leverage])
    if fit.dependence or fit.outcome in ("categorical", None):
        return float(units)
    # A few large errors carry a sandwich too. Normal ones would cut this count to a third.
    predictions = fit.required_predictions
    squares = leverage * weighted(predictions.errors, predictions.precision) ** 2
    by_errors = 3 * predictions.sum(squares) ** 2 / predictions.sum(squares, squares)
    return float(min(units, by_errors))


def hypothesis_leverage(hypothesis: Estimates) -> Array | None:
    """Return the leverage that each row would lose if the hypothesis were imposed."""
    parts = []
    for equation in hypothesis.fit.parameters.equations:
        restrictions = hypothesis.jacobian[:, equation.places]
        if restrictions.any() and equation.basis is not None:
            basis = equation.basis
            axes = linalg.orth((restrictions @ basis.transform).T)
            parts.append(np.sum((basis.matrix @ (basis.transform @ axes)) ** 2, axis=1))
    return floats(np.sum(parts, axis=0)) if parts else None


def wald_test_is_reliable(hypothesis: Estimates) -> bool:
    """Say whether a test of these estimates keeps its level under the fit's robust errors."""
    fit = hypothesis.fit
    if not (fit.errors.robust_to or fit.dependence.clusters):
        return True
    leverage = hypothesis_leverage(hypothesis)
    if leverage is None:
        units = min(fit.errors.clusters, default=fit.observations.count)
    else:
        units = effective_units(fit, leverage)
    if fit.errors.robust_to:
        return units >= len(hypothesis.values) * thresholds.UNITS_PER_RESTRICTION
    return units >= len(hypothesis.values) * thresholds.GROUPS_PER_RESTRICTION


def information_units(fit: Fit) -> float:
    """Count the rows or, with rare events and small counts, what there is to learn from."""
    if fit.likelihood and fit.likelihood.n:
        return fit.likelihood.n
    observations = fit.observations
    n = float(observations.n)
    if observations.is_binary:
        return min(observations.events, n - observations.events)
    if observations.outcome == "count":
        return min(n, float(observations.sum(observations.observed)))
    return n
