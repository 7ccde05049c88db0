"""Checks for single rows that are far from the fit, or that decide it."""

from dataclasses import replace

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause, Check, CheckResult, Verdict, check, judge, not_run
from smreport.diagnostics.linear import FEWEST_RESIDUAL_DF
from smreport.diagnostics.moments import l_skewness, skewness_and_kurtosis
from smreport.diagnostics.weights import has_misread_weights
from smreport.estimates.dispersion import overdispersion
from smreport.estimates.restrictions import design_coefficients
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, Mask, floats, is_binary, weighted
from smreport.numerics.basis import Basis
from smreport.residuals.glm import FULL_LEVERAGE, GlmResiduals
from smreport.residuals.scores import ScoreResiduals

MOST_NAMED = 3
_DECILES_AND_MEDIAN = (0.1, 0.5, 0.9)
_SDS_BETWEEN_DECILES = 2.563  # the outer ones, of a normal distribution
# Set by simulation, so that at most 5% of samples of 40 lognormal errors cross the fence.
_FENCE_SDS = 3
_FENCE_GROWTH = 8.5


def _largest_first(sizes: Array, chosen: Mask) -> Index:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-sizes[rows])]


def _named(rows: Index) -> tuple[int, ...]:
    return tuple(rows[:MOST_NAMED].tolist())


def _has_studentized_errors(fit: Fit, residuals: GlmResiduals) -> bool:
    sample = fit.required_predictions
    if sample.is_binary or sample.quantile:
        return False
    return residuals.glm.is_least_squares and bool(residuals.influence())


def _errors_without(residuals: GlmResiduals, left_out: Mask) -> Array:
    """Return every row's decorrelated error from a refit without these rows."""
    weights, errors = residuals.working
    basis = Basis(residuals.basis.matrix, weighted(floats(~left_out), weights))
    errors = basis.residuals(errors)
    precision = residuals.glm.predictions.precision
    return errors if precision is None else errors * np.sqrt(precision)


def _are_a_skewed_tail(residuals: GlmResiduals, rows: Index, critical: float) -> bool:
    """Say whether these rows, the largest first, only continue the skew of the other residuals.

    They do if they are within a fence that moves out exponentially with that skew, as in Hubert
    and Vandervieren's (2008) adjusted boxplot. The skew and the SD come from a refit without the
    tail, which is these rows and any more that are over `critical` robust SDs from the median.
    """
    direction = np.sign(residuals.decorrelated[rows[0]])
    errors = direction * residuals.decorrelated
    frequency = residuals.glm.predictions.frequency
    copies = np.ones(len(errors)) if frequency is None else frequency
    skewness, _ = skewness_and_kurtosis(errors, frequency)
    if skewness < thresholds.SKEWNESS or (errors[rows] < 0).any():
        return False

    # Lesser outliers, which the largest mask, must not pass for a skew.
    low, median, high = np.quantile(
        errors, _DECILES_AND_MEDIAN, weights=copies, method="inverted_cdf"
    )
    in_tail = errors > median + critical * (high - low) / _SDS_BETWEEN_DECILES
    in_tail[rows] = True
    df = residuals.df_resid - copies[in_tail].sum()
    if df < FEWEST_RESIDUAL_DF:
        return False

    errors = direction * _errors_without(residuals, in_tail)
    bulk = errors[~in_tail]
    bulk_copies = copies[~in_tail]
    sd = np.sqrt(bulk_copies @ bulk**2 / df)
    fence = _FENCE_SDS * np.exp(_FENCE_GROWTH * l_skewness(bulk, bulk_copies))
    # No skew excuses a row beyond Bonferroni's bound for a standard lognormal distribution.
    critical_score = -special.ndtri(thresholds.SIGNIFICANCE / (2 * copies.sum()))
    fence = min(fence, np.exp(critical_score))
    return bool(errors[rows].max() <= fence * sd)


@check(
    "Outliers",
    "The largest studentised residual, with a Bonferroni-corrected p-value.",
    _has_studentized_errors,
)
def outliers(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.is_exact:
        return not_run(Cause.EXACT_FIT)
    studentized = residuals.influence()["studentized_residual"]
    if np.isnan(studentized).all():
        return not_run(Cause.TOO_FEW_ROWS)
    if fit.errors.robust_to:
        return not_run(Cause.UNEQUAL_VARIANCE)
    if has_misread_weights(fit, residuals):
        return not_run(Cause.MISREAD_WEIGHTS)

    sizes = np.abs(studentized)
    worst = np.nanargmax(sizes)
    tails = 2 * fit.required_predictions.count
    df = fit.df_resid - 1
    critical = -special.stdtrit(df, thresholds.SIGNIFICANCE / tails)
    beyond = _largest_first(sizes, sizes > critical)

    squares = residuals.normal_scores(seed=0) ** 2
    # Least squares' standardised residuals have a mean square of about 1; a robust fit's do not.
    shares = squares / (np.nansum(squares) if residuals.resists_outliers else fit.df_resid)
    share = shares[beyond].sum() if len(beyond) else shares[worst]
    result = judge(
        studentized[worst],
        min(tails * special.stdtr(df, -sizes[worst]), 1),
        min(share, 1),
        large=shares[worst] >= thresholds.OUTLIER_SHARE,
        handled=residuals.resists_outliers,
        rows=_named(beyond),
        count=len(beyond),
    )
    if result.verdict is Verdict.HANDLED:
        return replace(result, cause=Cause.RESISTED)
    if residuals.resists_outliers or not result.rows:
        return result
    if _are_a_skewed_tail(residuals, beyond, critical):
        return replace(result, verdict=Verdict.MINOR, cause=Cause.SKEWED)
    return result


def _influence_p_value(fit: Fit, residuals: GlmResiduals, row: int, dispersion: float) -> float:
    """Bound the chance that some row of a sound model is as influential as this one.

    Influence is a squared residual times the row's potential, h / (1 − h). So each row has a
    residual at which it would match this one, and Bonferroni's bound adds up their chances.
    """
    potential = residuals.coefficient_leverage / (1 - residuals.leverage)
    influence = residuals.studentized[row] ** 2 * potential[row] / dispersion
    matching = np.sqrt(influence / potential[np.isfinite(potential)])
    df = max(fit.df_resid - 1, 1)
    return float(min(2 * special.stdtr(df, -matching).sum(), 1))


def _robust_distance(fit: Fit, residuals: GlmResiduals, row: int) -> float:
    """Return the row's Cook's distance under the fit's own covariance."""
    assert fit.design
    basis = residuals.basis
    leverage = residuals.leverage[row]
    # How far leaving the row out moves the coefficients, in the basis's coordinates.
    direction = floats(basis.matrix[row]) @ basis.transform
    length = np.sqrt(leverage) * residuals.pearson[row] / (1 - leverage)
    shift = length * direction / np.linalg.norm(direction)
    covariance = design_coefficients(fit)[0].combined(basis.coordinates).covariance
    return float(shift @ np.linalg.pinv(covariance, hermitian=True) @ shift / basis.rank)


def _are_alone_in_a_level(residuals: GlmResiduals, rows: Index) -> bool:
    """Say whether the design's dummy columns alone give these rows their full leverage."""
    dummies = [column for column in floats(residuals.matrix).T if is_binary(column)]
    if len(dummies) < 2:  # one of them is the constant
        return False
    return bool((Basis(np.column_stack(dummies)).leverage[rows] > FULL_LEVERAGE).all())


def _influence_in_glm(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    if fit.is_exact or residuals.has_full_leverage.all():
        return not_run(Cause.EXACT_FIT)
    dispersion = overdispersion(fit) or 1  # which is another check's finding
    distance = np.nan_to_num(residuals.cooks_distance, posinf=np.inf) / dispersion
    worst = int(distance.argmax())
    largest = float(distance[worst])
    influential = _largest_first(distance, distance >= thresholds.COOKS_DISTANCE)
    alone = np.flatnonzero(residuals.has_full_leverage)
    if not (influential.size or alone.size):
        return CheckResult(Verdict.OK, largest, effect=largest, rows=(worst,))

    p_value = np.nan
    is_within_errors = False
    if influential.size:
        p_value = _influence_p_value(fit, residuals, worst, dispersion)
        if fit.errors.robust_to:
            is_within_errors = _robust_distance(fit, residuals, worst) < thresholds.COOKS_DISTANCE
    decides_a_slope = alone.size > 0 and not _are_alone_in_a_level(residuals, alone)

    if decides_a_slope or (p_value < thresholds.SIGNIFICANCE and not is_within_errors):
        verdict, cause = Verdict.PROBLEM, None
    elif is_within_errors:
        verdict, cause = Verdict.MINOR, Cause.WITHIN_ROBUST_ERRORS
    else:
        verdict, cause = Verdict.MINOR, Cause.BY_DESIGN
    is_alone = decides_a_slope or not influential.size
    rows = alone if is_alone else influential
    values = {"count": len(rows), "is_alone": is_alone}
    return CheckResult(verdict, largest, p_value, largest, cause, _named(rows), values)


def _influence_in_likelihood(fit: Fit, residuals: ScoreResiduals) -> CheckResult:
    if fit.flaws.separated:
        return not_run(Cause.SEPARATED)
    distance = residuals.cooks_distance / (overdispersion(fit) or 1)
    worst = int(distance.argmax())
    largest = float(distance[worst])
    influential = _largest_first(distance, distance >= thresholds.COOKS_DISTANCE)
    return CheckResult(
        Verdict.PROBLEM if influential.size else Verdict.OK,
        largest,
        effect=largest,
        rows=_named(influential) or (worst,),
        values={"count": len(influential), "is_alone": False},
    )


influence = Check(
    "influence",
    "Influence",
    "The largest Cook's distance. In a linear model or GLM, with the chance of one so large with "
    "these leverages; a leverage of 1 is flagged too.",
    {GlmResiduals: _influence_in_glm, ScoreResiduals: _influence_in_likelihood},
    suits=lambda _, residuals: residuals.influence(),
)
