"""Checks of the mean's shape, and of a linear model's errors."""

import numpy as np
from scipy import special, stats

from smreport.core import thresholds
from smreport.core.arrays import Array, floats, weighted
from smreport.core.basis import Basis
from smreport.diagnostics.check import Diagnosed, Finding, check, judge, not_run

EXACT = not_run("the model fits every row exactly")
TOO_FEW = not_run("there are too few rows")


def is_linear(model: Diagnosed) -> bool:
    return model.residuals.glm.is_least_squares


def _allows_for(model: Diagnosed, departure: str) -> str | None:
    if departure in model.fit.errors.robust_to:
        return "The fit's standard errors already allow for this."
    return None


@check(
    "Non-linearity",
    "Ramsey's RESET: the F for adding the square and cube of the linear predictor.",
    lambda model: model.residuals.glm.sample.outcome != "binary",
)
def reset(model: Diagnosed) -> Finding:
    fit, (weights, residuals) = model.fit, model.residuals.glm.working
    linear = model.residuals.glm.linear - (
        0 if model.residuals.glm.offset is None else model.residuals.glm.offset
    )
    if fit.is_exact:
        return EXACT
    assert fit.design
    centred = linear - linear.mean() * fit.design.has_constant()
    if np.ptp(linear) <= 1e-10 * np.abs(linear).max():
        return not_run("the model has only an intercept")
    centred /= np.abs(centred).max()
    square = centred * centred
    powers = np.column_stack(
        [model.residuals.basis.residuals(power) for power in (square, square * centred)]
    )
    scaled = powers if weights is None else powers * weights[:, None]
    sizes, directions = np.linalg.eigh(scaled.T @ powers)
    new = sizes > 1e-12 * (weighted(square, weights) @ square)
    df, spare = int(new.sum()), fit.df_resid - new.sum()
    if not df:
        return not_run("the predictions take too few values to show a curve")
    if spare < 1:
        return TOO_FEW
    gain = np.sum((residuals @ scaled @ directions[:, new]) ** 2 / sizes[new])
    share = min(gain / (weighted(residuals, weights) @ residuals), 1.0)
    statistic = share / df / ((1 - share) / spare)
    return judge(
        statistic,
        special.fdtrc(df, spare, statistic),
        share,
        large=share >= thresholds.CURVATURE,
        what="A curve explains {effect:.1%} of the residual variance",
        advice="Add a polynomial or a spline, or transform a variable.",
    )


@check(
    "Heteroscedasticity",
    "The studentised Breusch–Pagan χ²: n·R² of the squared residuals on the predictors.",
    is_linear,
)
def breusch_pagan(model: Diagnosed) -> Finding:
    fit, p = model.fit, model.residuals.glm.sample
    assert fit.design
    if fit.is_exact:
        return EXACT
    basis = (
        model.residuals.basis if p.precision is None else Basis(fit.design.matrix(), p.frequency)
    )
    if not fit.design.has_constant():
        basis = Basis(np.column_stack([np.ones(len(basis.matrix)), basis.matrix]), p.frequency)
    if basis.rank < 2:
        return not_run("the model has only an intercept")
    squares = model.residuals.pearson**2
    relative = squares / p.mean(squares) - 1
    if np.abs(relative).max() < 1e-9:
        return not_run("the residuals all have the same size")
    explained = np.sum(basis.effects(relative) ** 2)
    statistic, spread = explained / p.mean(relative, relative), np.sqrt(explained / p.count)
    return judge(
        statistic,
        special.chdtrc(basis.rank - 1, statistic),
        spread,
        large=spread >= thresholds.VARIANCE_SPREAD,
        what="The error variance changes with the predictors, by about {effect:.0%} of its mean",
        advice='Use robust errors (cov_type="HC3"), weights, or a log response.',
        handled=_allows_for(model, "heteroscedasticity"),
    )


def _durbin_watson_moments(basis: Basis) -> tuple[float, float]:
    """Its exact mean and variance under independence, from traces that need no n × n matrix."""
    n, rank = len(basis.matrix), basis.rank
    steps_gram, bends = np.zeros((rank, rank)), 0.0
    last_row: Array = np.empty((0, rank))
    last_step: Array = np.zeros((1, rank))
    for block in basis.scaled_blocks():
        rotated = block @ basis.transform
        steps = np.diff(rotated, axis=0, prepend=last_row)
        changes = np.diff(steps, axis=0, prepend=last_step)
        steps_gram += steps.T @ steps
        bends += float(np.vdot(changes, changes))
        last_row, last_step = rotated[-1:], steps[-1:]
    bends += float(np.vdot(last_step, last_step))
    first = 2 * (n - 1) - np.trace(steps_gram)
    second = 2 * (3 * n - 4) - 2 * bends + np.vdot(steps_gram, steps_gram)
    mean = first / (n - rank)
    return mean, 2 * (second - first * mean) / ((n - rank) * (n - rank + 2))


@check(
    "Autocorrelation",
    "The Durbin–Watson statistic in row order, with a two-sided normal approximation.",
    is_linear,
)
def durbin_watson(model: Diagnosed) -> Finding:
    if model.fit.is_exact:
        return EXACT
    if model.residuals.glm.sample.frequency is not None:
        return not_run("rows with frequency weights have no order")
    if model.fit.df_resid < 3:
        return TOO_FEW
    residuals = model.residuals.pearson
    steps = np.diff(residuals)
    statistic = float(steps @ steps / (residuals @ residuals))
    mean, variance = _durbin_watson_moments(model.residuals.basis)
    correlation = 1 - statistic / 2
    return judge(
        statistic,
        2 * special.ndtr(-abs(statistic - mean) / np.sqrt(variance)),
        correlation,
        large=abs(correlation) >= thresholds.AUTOCORRELATION,
        what="Neighbouring residuals correlate at {effect:.2f}",
        advice="If the rows are in time or group order, use HAC or clustered errors.",
        handled=_allows_for(model, "autocorrelation"),
    )


@check(
    "Non-normality",
    "Shapiro and Wilk's W for the residuals; Jarque and Bera's χ² above 5,000 rows.",
    is_linear,
)
def normality(model: Diagnosed) -> Finding:
    p = model.residuals.glm.sample
    if model.fit.is_exact:
        return EXACT
    if model.fit.df_resid < 3:
        return TOO_FEW
    centred = model.residuals.pearson - p.mean(model.residuals.pearson)
    scores = centred / np.sqrt(p.mean(centred, centred))
    squares = scores * scores
    skewness, kurtosis = p.mean(squares, scores), p.mean(squares, squares) - 3
    if p.count <= 5000:
        copies = 1 if p.frequency is None else np.ceil(p.frequency).astype(np.intp)
        statistic, p_value = floats(stats.shapiro(np.repeat(scores, copies)[:5000]))
    else:
        statistic = p.count * (skewness**2 / 6 + kurtosis**2 / 24)
        p_value = special.chdtrc(2, statistic)
    return judge(
        statistic,
        p_value,
        skewness,
        large=abs(skewness) >= thresholds.SKEWNESS or abs(kurtosis) >= thresholds.EXCESS_KURTOSIS,
        what="The residuals have skewness {effect:.2f} and excess kurtosis {kurtosis:.2f}",
        kurtosis=kurtosis,
        advice="Prediction intervals and small-sample tests suffer; try a transform or a GLM.",
    )
