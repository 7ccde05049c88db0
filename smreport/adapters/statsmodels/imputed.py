"""Estimates pooled over multiple imputations, from MICE and MI."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel

from smreport.adapters.registry import read, register
from smreport.adapters.statsmodels.counts import name_hurdle_columns
from smreport.adapters.statsmodels.cox import has_efron_ties, strata_of
from smreport.adapters.statsmodels.distributions import RATIOS, cdf_name, family_of, link_of_model
from smreport.adapters.statsmodels.source import Source
from smreport.errors import UnsoundFitError
from smreport.estimates.pooling import pool_fits, pooled_fit
from smreport.model.fit import Fit, Specification
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters, Ratio
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import floats, is_binary

_RATIOS_OF_CLASSES = {  # those that have no link; by name, to spare their imports
    "PHReg": Ratio.HAZARD,
    "ConditionalLogit": Ratio.ODDS,
    "ConditionalPoisson": Ratio.RATE,
    "GenericZeroInflated": Ratio.RATE,
    "TruncatedLFGeneric": Ratio.RATE,
    "HurdleCountModel": Ratio.RATE,
}


@register("statsmodels.MICEResults")
def read_mice(result: Any) -> Fit:
    analyses = result.model.results_list
    if not np.allclose(np.mean([analysis.params for analysis in analyses], axis=0), result.params):
        raise UnsoundFitError(
            "This MICE object was fitted again, so it no longer has this result's imputations. "
            "Pass its latest result."
        )
    # MICE imputes in place, so only the last fit's data frame is still as it was fitted.
    return pool_fits([read(analysis) for analysis in reversed(analyses)])


@register("statsmodels.MIResults")
def read_bayesian(result: Any) -> Fit:
    """Read MI's estimates of the main equation, which alone is pooled as it stands.

    MI keeps no fits to pool again, but only the analysis model of the last data set.
    """
    model = result.model
    source = Source(SimpleNamespace(model=model, params=result.params))
    source.first_name = _main_start(model)
    if isinstance(model, HurdleCountModel):
        name_hurdle_columns(source)
    strata = None
    if type(model).__name__ == "PHReg":
        _check_cox_errors(model)
        strata = strata_of(source)
    main = slice(source.first_name, source.first_name + source.size)
    covariance = floats(result.normalized_cov_params)[main, main] * result.scale
    # The result keeps only the diagonal of the between-imputation part, as a share of the whole.
    # The part within imputations is given the whole's correlations, which keeps it definite.
    roots = np.sqrt(1 - floats(result.fmi)[main])
    parameters = Parameters(
        source.params[main],
        covariance,
        [Equation(source.terms.columns, np.arange(source.size), _meaning(model))],
        between=covariance * (1 - np.outer(roots, roots)),
    )
    notes = []
    if len(source.params) > source.size:
        notes.append(Note(Topic.MAIN_EQUATION_ONLY))
    response, event = source.response
    return pooled_fit(
        type(model).__name__,
        parameters,
        sets=result.mi.nrep,
        df_complete=len(source.y) - source.size,
        response=response,
        n=len(source.y),
        errors=Errors(ErrorKind.RUBIN),
        specification=Specification(source.formula, event, strata=strata),
        notes=notes,
    )


def _check_cox_errors(model: Any) -> None:
    """Refuse robust errors that were wrong before they were pooled."""
    if model.groups is not None and has_efron_ties(model):
        raise UnsoundFitError(
            "statsmodels' robust errors for a Cox model are wrong with Efron's method for ties, "
            'and these were pooled from them. Fit with ties="breslow".'
        )


def _main_start(model: Any) -> int:
    """Return where the main equation starts: after the parameters of any model for the zeros."""
    if isinstance(model, HurdleCountModel):
        return int(model._k_zero)
    return int(getattr(model, "k_inflate", 0))


def _meaning(model: Any) -> Meaning:
    """Say what the coefficients of the analysis model's main equation measure."""
    for kind in type(model).__mro__:
        if kind.__name__ in _RATIOS_OF_CLASSES:
            return Meaning(ratio=_RATIOS_OF_CLASSES[kind.__name__])
    if isinstance(model, OrderedModel) and cdf_name(model.distr) == "logit":
        return Meaning(ratio=Ratio.ODDS)
    link = link_of_model(model)
    if link is None:
        return Meaning(is_additive=type(model).__name__ in ("MixedLM", "RLM"))
    if link.name == "identity":
        return Meaning(is_additive=True)
    outcome = "count" if link.name == "log" else "binary"
    if hasattr(model, "family"):
        outcome = family_of(model.family).outcome
    has_exposure = vars(model).get("exposure") is not None
    if outcome == "count" and is_binary(model.endog) and not has_exposure:
        outcome = "binary"  # a count model of zeros and ones estimates risk ratios
    return Meaning(ratio=RATIOS.get((outcome, link.name)))
