"""Checks for single rows that are far from the fit, or that decide it."""

from dataclasses import replace

import numpy as np
from scipy import special

from smreport.diagnostics.check import Cause, CheckResult, Verdict, check, judge, not_run
from smreport.diagnostics.linear import has_amounts
from smreport.estimates.dispersion import overdispersion
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, Index, floats, is_binary
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals
from smreport.residuals.robust import RobustResiduals
from smreport.residuals.scores import ScoreResiduals

MOST_NAMED = 3


@check(
    "Outliers",
    "The largest studentised residual, with a Bonferroni-corrected p-value.",
    lambda fit, own: (
        has_amounts(fit, own) and own.influence() and not fit.required_predictions.quantile
    ),
)
def outliers(fit: Fit, residuals: GlmResiduals) -> CheckResult:
    studentized = residuals.influence()["studentized_residual"]
    sizes = np.nan_to_num(np.abs(studentized), nan=-1, posinf=np.inf)
    if fit.is_exact or sizes.max() < 0:
        return not_run(Cause.EXACT_FIT if fit.is_exact else Cause.TOO_FEW_ROWS)
    if fit.errors.robust_to:
        return not_run(Cause.UNEQUAL_VARIANCE)
    tails, df = 2 * fit.required_predictions.count, fit.df_resid - 1
    beyond = np.flatnonzero(sizes > -special.stdtrit(df, thresholds.SIGNIFICANCE / tails))
    beyond, worst = beyond[np.argsort(-sizes[beyond])], sizes.argmax()
    squares = residuals.normal_scores(0) ** 2
    is_robust = isinstance(residuals, RobustResiduals)
    shares = squares / (np.nansum(squares) if is_robust else fit.df_resid)
    found = judge(
        studentized[worst],
        min(tails * special.stdtr(df, -sizes[worst]), 1),
        min(shares[beyond if len(beyond) else worst].sum(), 1),
        large=shares[worst] >= thresholds.OUTLIER_SHARE,
        handled=is_robust,
        rows=tuple(beyond[:MOST_NAMED].tolist()),
        count=len(beyond),
    )
    return replace(found, cause=Cause.RESISTED) if found.verdict is Verdict.HANDLED else found


def _chance_of(fit: Fit, residuals: GlmResiduals, row: int, spread: float) -> float:
    """That some row would be as influential as this one, with these leverages, in a sound model."""
    odds = residuals.coefficient_leverage / (1 - residuals.leverage)
    needed = abs(residuals.studentized[row]) * np.sqrt(odds[row] / spread / odds[np.isfinite(odds)])
    return float(min(2 * special.stdtr(max(fit.df_resid - 1, 1), -needed).sum(), 1))


def _robust_distance(fit: Fit, residuals: GlmResiduals, row: int) -> float:
    """Cook's distance under the fit's own covariance."""
    assert fit.design
    basis, leverage = residuals.basis, residuals.leverage[row]
    direction = floats(basis.matrix[row]) @ basis.transform
    shift = (
        direction
        / np.linalg.norm(direction)
        * np.sqrt(leverage)
        * residuals.pearson[row]
        / (1 - leverage)
    )
    covariance = fit.design.slopes().rotated(basis.coordinates).covariance
    return float(shift @ np.linalg.pinv(covariance, hermitian=True) @ shift / basis.rank)


def _is_alone_in_a_level(residuals: GlmResiduals, rows: Index) -> bool:
    dummies = [c for c in floats(residuals.matrix).T if is_binary(c)]
    return len(dummies) > 1 and bool(
        (Basis(np.column_stack(dummies)).leverage[rows] > 1 - 1e-9).all()
    )


def _influence_by_scores(distance: Array) -> CheckResult:
    largest, heavy = float(distance.max()), np.flatnonzero(distance >= thresholds.COOKS_DISTANCE)
    named = heavy[np.argsort(-distance[heavy])][:MOST_NAMED].tolist() or [int(distance.argmax())]
    return CheckResult(
        Verdict.PROBLEM if heavy.size else Verdict.OK,
        largest,
        effect=largest,
        rows=tuple(named),
        values={"count": len(heavy), "is_alone": False},
    )


@check(
    "Influence",
    "The largest Cook's distance. In a linear model or GLM, with the chance of one so large with "
    "these leverages; a leverage of 1 is flagged too.",
    lambda _, residuals: residuals.influence(),
    on=(GlmResiduals, ScoreResiduals),
)
def influence(fit: Fit, residuals: GlmResiduals | ScoreResiduals) -> CheckResult:
    if isinstance(residuals, ScoreResiduals):
        if fit.flaws.separated:
            return not_run(Cause.SEPARATED)
        return _influence_by_scores(residuals.cooks_distance / (overdispersion(fit) or 1))
    if fit.is_exact or residuals.has_full_leverage.all():
        return not_run(Cause.EXACT_FIT)
    spread = overdispersion(fit) or 1  # which is another check's finding
    distance = np.nan_to_num(residuals.cooks_distance, posinf=np.inf) / spread
    largest, worst = float(distance.max()), int(distance.argmax())
    alone = np.flatnonzero(residuals.has_full_leverage)
    heavy = np.flatnonzero(distance >= thresholds.COOKS_DISTANCE)
    if not (alone.size or heavy.size):
        return CheckResult(Verdict.OK, largest, effect=largest, rows=(worst,))
    p_value = _chance_of(fit, residuals, worst, spread) if heavy.size else np.nan
    is_absorbed = (
        bool(fit.errors.robust_to)
        and _robust_distance(fit, residuals, worst) < thresholds.COOKS_DISTANCE
    )
    is_lone_problem = alone.size and not _is_alone_in_a_level(residuals, alone)
    named = alone if is_lone_problem or not heavy.size else heavy[np.argsort(-distance[heavy])]
    is_problem = is_lone_problem or (p_value < thresholds.SIGNIFICANCE and not is_absorbed)
    cause = Cause.WITHIN_ROBUST_ERRORS if is_absorbed and heavy.size else Cause.BY_DESIGN
    return CheckResult(
        Verdict.PROBLEM if is_problem else Verdict.MINOR,
        largest,
        p_value,
        largest,
        None if is_problem else cause,
        tuple(named[:MOST_NAMED].tolist()),
        {"count": len(named), "is_alone": named is alone},
    )
