"""What predictors add to a model's fixed effects, or to the step before it."""

from collections.abc import Collection
from functools import partial

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.likelihoods.instruments import Instruments
from smreport.metrics.accuracy import zero_if_rounding
from smreport.metrics.metric import GAUSSIAN, NEVER, Need, Undefined, declare, extra, has
from smreport.model import thresholds
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absorbed, Increment
from smreport.model.fit import Fit
from smreport.numerics.arrays import floats, weighted
from smreport.numerics.basis import Basis

explained = partial(declare, group="Explained variation", form="unitless", default=NEVER)
_STEP = GAUSSIAN, has(Increment, "it does not extend the table's model before it, on the same rows")


_LINEAR = Need(lambda fit: GAUSSIAN.met(fit) or fit.find(Instruments), GAUSSIAN.otherwise)
_HAS_EFFECTS = Need(
    lambda fit: fit.find(Absorption) or _absorbed_columns(fit), "the model has no fixed effects"
)


def fixed_effects(fit: Fit, declared: Collection[str], predictors: Collection[str]) -> list[str]:
    """Formula terms: those declared, or else the factors with many levels among other terms."""
    columns = fit.design.terms().columns if fit.design else ()
    sizes: dict[str, int] = {}
    for term in columns:
        if term.factors and all(
            f.is_categorical and f.code not in predictors for f in term.factors
        ):
            sizes[term.term_name] = sizes.get(term.term_name, 1) + 1
    found = [
        group for group in dict.fromkeys(term.term_name for term in columns) if group in declared
    ]
    if not found and max(sizes.values(), default=0) >= thresholds.FIXED_EFFECT_LEVELS:
        found = [
            group for group, size in sizes.items() if size >= thresholds.FIXED_EFFECT_LEVELS / 2
        ]
        return (
            found if any(term.factors and term.term_name not in found for term in columns) else []
        )
    return found


def _absorbed_columns(fit: Fit) -> list[int]:
    columns = fit.design.terms().columns if fit.design else ()
    if declared := fit.find(Absorbed):
        return [place for place, term in enumerate(columns) if term.name in declared.names]
    if fit.find(Absorption):
        return []
    groups = fixed_effects(fit, (), ()) or {
        t.term_name for t in columns if t.factors and all(f.is_categorical for f in t.factors)
    }
    return [place for place, term in enumerate(columns) if term.term_name in groups]


@explained(
    "Within R²",
    "1 − SSE/SSE₀, where SSE₀ is that of the fixed effects alone.",
    better="higher",
    needs=(_LINEAR, _HAS_EFFECTS),
    default=has(Absorption, ""),
    in_tables=Need(lambda fit: fit.find(Absorbed) or fit.find(Absorption)),
    leads=Need(lambda fit: fit.find(Absorption) and not fit.find(Instruments)),
)
def r2_within(fit: Fit) -> float:
    p, glm, absorption = fit.required_predictions, fit.find(Glm), fit.find(Absorption)
    if not (absorption or (glm and glm.is_least_squares)):
        raise Undefined("the model was not fitted by ordinary or weighted least squares")
    offset = fit.design.offset if fit.design else None
    response = p.observed if offset is None else p.observed - offset
    effects = np.ones((len(response), 1))
    if fit.design and (places := _absorbed_columns(fit)):
        own = floats(fit.design.matrix()[:, places])
        effects = np.hstack([effects, absorption.sweep(own, p.weights) if absorption else own])
    if absorption and absorption.response is not None:
        response = absorption.response
    within = Basis(effects, p.weights).residuals(response)
    total = p.sum(weighted(within, p.precision), within)
    if total <= p.rounding_floor:
        raise Undefined("the response does not vary within the fixed effects")
    return float(zero_if_rounding(1 - p.sse / total))


@explained("ΔR²", "The R² less that of the step before.", needs=_STEP)
def delta_r2(fit: Fit) -> float:
    return extra(fit, Increment).r2


@explained("ΔF", "The F test of the terms that a step adds.", needs=_STEP, form="criterion")
def delta_f(fit: Fit) -> float:
    return extra(fit, Increment).statistic
