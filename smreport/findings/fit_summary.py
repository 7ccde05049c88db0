"""The findings on which a model's reading rests."""

import math
from collections.abc import Collection, Iterator, Sequence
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

_SYMPTOM_KEYS = ("r2", "adj_r2", "pearson_r", "spearman_rho", "rmse", "mae")


class Symptom(Enum):
    CURVED = auto()
    FEW_POINTS = auto()
    LARGE_ERRORS = auto()
    OVERFITTED = auto()


class Summary(NamedTuple):
    values: dict[str, float]
    headline: Sequence[str]
    gain: Gain | None
    symptoms: Sequence[Symptom]
    doubt: Topic | None
    # What its own null has
    shifts: Sequence[str]
    is_mixed: bool
    absorbed: Sequence[tuple[Factor, ...]]
    is_null: bool
    is_partial: bool


def _headline(fit: Fit) -> tuple[str, ...]:
    """For a model that no metric has declared itself the one to judge by."""
    if not fit.predictions:
        return ()
    if fit.find(Variances):
        return "r2_marginal", "r2_conditional"
    if fit.required_predictions.is_binary:
        return ("auc",)
    if fit.outcome == "categorical":
        return "accuracy", "log_loss"
    if fit.required_predictions.quantile:
        return ("r1",)
    return ("r2", "rmse") if GAUSSIAN.met(fit) else ("rmse",)


def _symptoms(
    fit: Fit, values: dict[str, float], gain: Gain, *, has_fixed_effects: bool
) -> Iterator[Symptom]:
    """Each needs errors of one variance, and a gap beyond what so few rows give by chance."""
    r2, adjusted, r, rho, rmse, mae = (values[key] for key in _SYMPTOM_KEYS)
    if not has_fixed_effects and fit.k > 3 and r2 - adjusted >= thresholds.ADJUSTMENT_GAP:
        yield Symptom.OVERFITTED
    if (
        fit.required_predictions.precision is not None
        or evidence.standing_doubt(fit) is Topic.UNGRADED_HETEROSCEDASTIC
    ):
        return
    chance = 1 / math.sqrt(min(values["n"], fit.dependence.units))
    if gain.clarity is Clarity.CLEAR and abs(rho - r) >= max(thresholds.CORRELATION_GAP, chance):
        yield Symptom.CURVED if rho > r else Symptom.FEW_POINTS
    if rmse >= max(thresholds.LARGE_ERRORS, 1.25 + chance) * mae > 0:
        yield Symptom.LARGE_ERRORS


def summarise(fit: Fit, absorbed: Collection[str]) -> Summary:
    """`absorbed` are the formula terms that count as fixed effects."""
    leading = tuple(key for key, m in METRICS.items() if m.leads.met(fit) and not m.unmet(fit))
    headline, p = leading or _headline(fit), fit.observations
    absorption = fit.find(Absorption)
    is_amount = AMOUNTS.met(fit) and not (leading or absorption or p.is_binary or p.quantile)
    has_symptoms = is_amount and GAUSSIAN.met(fit)
    keys = {
        "n",
        "events",
        "imputations",
        "bic_prime",
        *headline,
        *(_SYMPTOM_KEYS if has_symptoms else ()),
    }
    values = {key: METRICS[key].compute(fit)[0] for key in keys}
    gain = gain_in_sample(fit, absorbed) if is_amount and not fit.is_exact else None
    columns = fit.design.terms().columns if fit.design else ()
    dummies = {term.term_name: term.factors for term in columns if term.term_name in absorbed}
    effects = [*dummies.values(), *(t.factors for t in (absorption.terms if absorption else ()))]
    symptoms = (
        _symptoms(fit, values, gain, has_fixed_effects=bool(absorbed))
        if gain and has_symptoms
        else ()
    )
    # Too few rows make BIC′ overstate a model, so are no reason to doubt a verdict against it.
    is_open = values["bic_prime"] < 0 or evidence.standing_doubt(fit) or overdispersion(fit)
    return Summary(
        values=values,
        headline=headline,
        gain=gain,
        symptoms=list(symptoms),
        doubt=evidence.doubt(fit) if is_open else None,
        shifts=fit.predictor().shifts if fit.predictor else (),
        is_mixed=fit.find(Variances) is not None,
        absorbed=effects,
        is_null=bool(columns) and all(not t.factors or t.term_name in absorbed for t in columns),
        is_partial=bool(fit.likelihood and fit.likelihood.kind == "partial"),
    )
