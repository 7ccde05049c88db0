"""What there is to say in words about how well one model fits its own rows."""

import math
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from smreport.estimates.dispersion import overdispersion
from smreport.findings.gain import Clarity, Gain, gain_in_sample
from smreport.formula.terms import Factor
from smreport.metrics import METRICS, evidence
from smreport.metrics.metric import AMOUNTS, GAUSSIAN
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit
from smreport.model.notes import Topic

_GENERAL_METRICS = ("n", "events", "imputations", "bic_prime")
_SYMPTOM_METRICS = ("r2", "adj_r2", "pearson_r", "spearman_rho", "rmse", "mae")
_NORMAL_RMSE_OVER_MAE = 1.25  # √(π/2)
_FEW_PARAMETERS = 3  # a model with no more is never said to have too many


class Symptom(Enum):
    """What a gap between two metrics suggests."""

    CURVED = auto()  # Spearman's ρ is well above Pearson's r
    FEW_POINTS = auto()  # r is well above ρ, so a few points carry the fit
    LARGE_ERRORS = auto()  # the RMSE is well above the MAE
    OVERFITTED = auto()  # R² is well above the adjusted R²


class Summary(NamedTuple):
    """One model's fit, as data for `compose` to put into words."""

    values: dict[str, float]  # by metric key
    headline: Sequence[str]  # the keys of the metrics to quote
    gain: Gain | None  # how much of the null model's error it removes
    symptoms: Sequence[Symptom]
    doubt: Topic | None  # why BIC′ is not graded as evidence
    # The rest say what the null model is.
    shifts: Sequence[str]  # the offset or exposure that it keeps
    is_mixed: bool  # it keeps the random effects
    absorbed: Sequence[tuple[Factor, ...]]  # the fixed effects that it keeps
    is_null: bool  # the model has no other predictors, so is its own null
    is_partial: bool  # the likelihood is partial, so there is no intercept


def _leading_metrics(fit: Fit) -> tuple[str, ...]:
    """Return the keys of the metrics that are declared the ones to judge this kind of model by."""
    return tuple(
        key for key, metric in METRICS.items() if metric.leads.met(fit) and not metric.unmet(fit)
    )


def _usual_metrics(fit: Fit) -> tuple[str, ...]:
    """Return the keys of the metrics to quote for a model that has no leading ones."""
    if not fit.predictions:
        return ()
    if fit.find(Variances):
        return ("r2_marginal", "r2_conditional")
    if fit.predicts_risks:
        return ("auc",)
    if fit.outcome == "categorical":
        return ("accuracy", "log_loss")
    if fit.required_predictions.quantile:
        return ("r1",)
    return ("r2", "rmse") if GAUSSIAN.met(fit) else ("rmse",)


def _is_judged_by_rmse(fit: Fit) -> bool:
    """Say whether the model predicts the mean of an amount, with no effects swept out."""
    if not AMOUNTS.met(fit) or fit.find(Absorption) is not None:
        return False
    return not (fit.observations.is_binary or fit.observations.quantile)


def _has_constant_variance(fit: Fit) -> bool:
    """Say whether the fit takes its errors to have one variance, and nothing says otherwise."""
    if fit.required_predictions.precision is not None:
        return False
    return evidence.standing_doubt(fit) is not Topic.UNGRADED_HETEROSCEDASTIC


def _symptoms(
    fit: Fit, values: Mapping[str, float], gain: Gain, *, has_fixed_effects: bool
) -> list[Symptom]:
    """Find the gaps between metrics that pass a rule of thumb, and that chance would not give."""
    symptoms = []
    adjustment = values["r2"] - values["adj_r2"]
    has_many_predictors = fit.k > _FEW_PARAMETERS and not has_fixed_effects
    if has_many_predictors and adjustment >= thresholds.ADJUSTMENT_GAP:
        symptoms.append(Symptom.OVERFITTED)
    if not _has_constant_variance(fit):
        return symptoms  # unequal variances would open the other gaps by themselves

    chance_gap = 1 / math.sqrt(min(values["n"], fit.dependence.units))
    rho_less_r = values["spearman_rho"] - values["pearson_r"]
    least_gap = max(thresholds.CORRELATION_GAP, chance_gap)
    if gain.clarity is Clarity.CLEAR and abs(rho_less_r) >= least_gap:
        symptoms.append(Symptom.CURVED if rho_less_r > 0 else Symptom.FEW_POINTS)

    least_ratio = max(thresholds.LARGE_ERRORS, _NORMAL_RMSE_OVER_MAE + chance_gap)
    if values["mae"] > 0 and values["rmse"] >= least_ratio * values["mae"]:
        symptoms.append(Symptom.LARGE_ERRORS)
    return symptoms


def _doubt(fit: Fit, bic_prime: float) -> Topic | None:
    """Return the reason, if any, why BIC′ should not be graded as evidence."""
    # Too few rows make BIC′ overstate a model, so are no reason to doubt a verdict against it.
    favours_model = bic_prime < 0
    if favours_model or evidence.standing_doubt(fit) or overdispersion(fit):
        return evidence.doubt(fit)
    return None


def _fixed_effects(fit: Fit, absorbed: Collection[str]) -> list[tuple[Factor, ...]]:
    """Return the factors of each fixed effect: those fitted as dummies, then those swept out."""
    columns = fit.design.terms().columns if fit.design else ()
    factors_by_term = {column.term_name: column.factors for column in columns}
    effects = [factors for term, factors in factors_by_term.items() if term in absorbed]
    if absorption := fit.find(Absorption):
        effects += [term.factors for term in absorption.terms]
    return effects


def _is_null_model(fit: Fit, absorbed: Collection[str]) -> bool:
    """Say whether every column of the design is the intercept or a fixed effect."""
    columns = fit.design.terms().columns if fit.design else ()
    has_predictors = any(column.factors and column.term_name not in absorbed for column in columns)
    return bool(columns) and not has_predictors


def summarise(fit: Fit, absorbed: Collection[str]) -> Summary:
    """Summarise a model's fit. `absorbed` are the formula terms that count as fixed effects."""
    leading = _leading_metrics(fit)
    headline = leading or _usual_metrics(fit)
    has_rmse = not leading and _is_judged_by_rmse(fit)
    can_show_symptoms = has_rmse and GAUSSIAN.met(fit)

    keys = {*_GENERAL_METRICS, *headline}
    if can_show_symptoms:
        keys.update(_SYMPTOM_METRICS)
    values = {key: METRICS[key].compute(fit)[0] for key in keys}

    gain = None
    if has_rmse and not fit.is_exact:
        gain = gain_in_sample(fit, absorbed)
    symptoms = []
    if gain and can_show_symptoms:
        symptoms = _symptoms(fit, values, gain, has_fixed_effects=bool(absorbed))
    return Summary(
        values=values,
        headline=headline,
        gain=gain,
        symptoms=symptoms,
        doubt=_doubt(fit, values["bic_prime"]),
        shifts=fit.predictor().shifts if fit.predictor else (),
        is_mixed=fit.find(Variances) is not None,
        absorbed=_fixed_effects(fit, absorbed),
        is_null=_is_null_model(fit, absorbed),
        is_partial=bool(fit.likelihood and fit.likelihood.kind == "partial"),
    )
