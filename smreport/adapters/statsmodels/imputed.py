"""Estimates pooled over multiple imputations, from MICE and MI."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from smreport.adapters.registry import register
from smreport.adapters.statsmodels.distributions import RATIOS, family_of, link_of_model
from smreport.adapters.statsmodels.source import Source
from smreport.errors import UnsoundFitError
from smreport.model.capabilities import Absent, Imputed
from smreport.model.fit import Fit, Specification
from smreport.model.parameters import Equation, Meaning, Parameters
from smreport.model.standard_errors import ErrorKind, Errors
from smreport.numerics.arrays import Array, floats, is_binary

POOLED = Absent("its estimates are pooled over imputed data sets")


def _scale(model: Any) -> dict[str, Any]:
    """What the coefficients of the analysis model mean."""
    link = link_of_model(model)
    if link is None:
        return {"is_additive": type(model).__name__ in ("MixedLM", "RLM")}
    if link.name == "identity":
        return {"is_additive": True}
    outcome = "count" if link.name == "log" else "binary"
    if hasattr(model, "family"):
        outcome = family_of(model.family).outcome
    is_risk = outcome == "count" and is_binary(model.endog) and vars(model).get("exposure") is None
    return {"ratio": RATIOS.get(("binary" if is_risk else outcome, link.name))}


def _read(result: Any, model: Any, imputations: int, missing: Array) -> Fit:
    """`model` is that of the last data set. Only its main equation can be pooled as it stands."""
    source = Source(SimpleNamespace(model=model, params=result.params))
    first = source.first_name = getattr(model, "k_inflate", 0)
    main = slice(first, first + source.size)
    equation = Equation(source.terms.columns, np.arange(source.size), Meaning(**_scale(model)))
    covariance = floats(result.normalized_cov_params)[main, main] * result.scale
    parameters = Parameters(
        source.params[main], covariance, [equation], missing_information=floats(missing)[main]
    )
    response, event = source.response
    has_more = len(source.params) > source.size
    return Fit(
        estimator=f"Pooled {type(model).__name__}",
        response=response,
        coefficients=lambda: parameters,
        n=len(source.y),
        errors=Errors(ErrorKind.RUBIN),
        specification=Specification(source.formula, event, (("Imputations", f"{imputations:,}"),)),
        notes=["Only the main equation's coefficients are shown."] * has_more,
        extras=[Imputed(imputations, float(floats(missing)[main].max()))],
    ).lacking_the_rest(POOLED)


@register("statsmodels.MICEResults")
def read_mice(result: Any) -> Fit:
    fits = result.model.results_list
    if not np.allclose(np.mean([own.params for own in fits], axis=0), result.params):
        raise UnsoundFitError(
            "This MICE object was fitted again, so it no longer has this result's imputations. "
            "Pass its latest result."
        )
    return _read(result, fits[-1].model, len(fits), result.frac_miss_info)


@register("statsmodels.MIResults")
def read_bayesian(result: Any) -> Fit:
    return _read(result, result.model, result.mi.nrep, result.fmi)
