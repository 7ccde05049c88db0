"""Metrics of estimates that were pooled over imputed data sets."""

from functools import partial

from smreport.metrics.metric import ALWAYS, declare, extra, has
from smreport.model.capabilities import Imputed
from smreport.model.fit import Fit

imputed = partial(
    declare, group="Size", needs=(has(Imputed, "the data were not imputed"),), in_tables=ALWAYS
)


@imputed("Imputations", "The number of imputed data sets, m.", form="count")
def imputations(fit: Fit) -> float:
    return extra(fit, Imputed).sets


@imputed(
    "Largest FMI",
    "The largest fraction of missing information among the coefficients: the share of a pooled "
    "variance that is between the imputations.",
    form="unitless",
    leads=ALWAYS,
)
def fmi(fit: Fit) -> float:
    return extra(fit, Imputed).missing_information
