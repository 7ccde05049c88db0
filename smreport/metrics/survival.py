"""Metrics of models that rank the rows at risk."""

from smreport.likelihoods.risk_sets import RiskSets
from smreport.metrics.metric import ALWAYS, Undefined, declare, extra, has
from smreport.model.fit import Fit


@declare(
    "Concordance",
    "Harrell's C: the chance that an event has a higher risk than a row of its stratum that "
    "outlasts it; ties count half.",
    group="Correlation",
    better="higher",
    form="unitless",
    needs=(has(RiskSets, "the model is not a Cox model or a conditional logit"),),
    in_tables=ALWAYS,
    leads=ALWAYS,
)
def concordance(fit: Fit) -> float:
    concordant, concordant_or_tied, pairs = extra(fit, RiskSets).pairs()
    if pairs == 0:
        raise Undefined("no row outlasts an event")
    tied = concordant_or_tied - concordant
    return (concordant + tied / 2) / pairs
