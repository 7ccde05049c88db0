"""The strata of a Cox model."""

from typing import NamedTuple

from smreport.likelihoods.risk_sets import RiskSets
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit


class Strata(NamedTuple):
    """How many strata there are, and a variable of the data that divides the rows just so."""

    number: int
    variable: str | None


def strata_of(fit: Fit) -> Strata | None:
    """Return a Cox model's strata, if it has more than one."""
    risk_sets = fit.find(RiskSets)
    if fit.specification.durations is None or risk_sets is None or not risk_sets.strata.any():
        return None
    (variable,) = Dependence((risk_sets.strata,)).names(fit.used)
    return Strata(int(risk_sets.strata.max()) + 1, variable)
