"""pyfixest's feols, with or without instruments, fepois, feglm and difference-in-differences."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from smreport.adapters.builders.econometric import (
    Covariance,
    Econometric,
    read_econometric,
    with_dropped,
)
from smreport.adapters.pyfixest.columns import read_columns
from smreport.adapters.pyfixest.errors import read_covariance
from smreport.adapters.registry import register
from smreport.adapters.statsmodels.source import unless_ones
from smreport.errors import UnsupportedModelError
from smreport.formula.rows import Dropped, Rows
from smreport.formula.terms import Column, level_label
from smreport.model.absorption import Absorption
from smreport.model.capabilities import Absent
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws, Specification, WeightsKind
from smreport.model.kernels import Hac
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Equation, Meaning, Parameters, Ratio
from smreport.model.predictions import Predictions
from smreport.model.standard_errors import Errors
from smreport.numerics.arrays import Array, floats

OLDEST_RELEASE = (0, 70)  # it moved nearly every attribute that is read here
LEAN = Absent("it was fitted with lean=True or store_data=False, which discard its data")
VARYING_SLOPES = Absent("smreport reads only the coefficients of a fit with varying slopes")
OTHER_FAMILY = Absent("smreport reads only the coefficients of this family of feglm")
TWO_STAGES = Absent("did2s keeps only its second stage, whose fit is not that of the model")


class _Method(NamedTuple):
    """What one of pyfixest's methods estimates. `only_coefficients` says why no more is read."""

    estimator: str
    ratio: Ratio | None = None
    is_linear: bool = False
    only_coefficients: Absent | None = None


_LEAST_SQUARES = _Method("OLS", is_linear=True)
_METHODS = {
    "feols": _LEAST_SQUARES,
    "twfe": _LEAST_SQUARES,  # this and the next are event_study's
    "saturated": _LEAST_SQUARES,
    "did2s": _Method("Two-stage DiD", is_linear=True, only_coefficients=TWO_STAGES),
    "fepois": _Method("Poisson", Ratio.RATE),
    "feglm-logit": _Method("Logit", Ratio.ODDS, only_coefficients=OTHER_FAMILY),
    "feglm-probit": _Method("Probit", only_coefficients=OTHER_FAMILY),
    "feglm-gaussian": _Method("OLS", is_linear=True, only_coefficients=OTHER_FAMILY),
}


@cache
def _installed_version() -> str:
    return version("pyfixest")


def _check_version() -> None:
    installed = _installed_version()
    release = tuple(int(number) for number in re.findall(r"\d+", installed)[:2])
    if release < OLDEST_RELEASE:
        oldest = ".".join(map(str, OLDEST_RELEASE))
        raise UnsupportedModelError(
            f"smreport needs pyfixest {oldest} or later, and this is {installed}. "
            f'Run pip install --upgrade "pyfixest>={oldest}", and fit the model again.'
        )


def _method(result: Any) -> _Method:
    """Return what was estimated. A class does not settle that: did2s returns a plain Feols."""
    name = result.model.method
    if name not in _METHODS:
        raise UnsupportedModelError(
            f"smreport cannot read this result, because it does not know pyfixest's method "
            f"{name!r}. It reads feols, fepois, feglm, did2s and event_study."
        )
    return _METHODS[name]


def _has_coefficients(result: Any) -> bool:
    """Tell whether there is more than fixed effects. If not, pyfixest stores no inference."""
    return len(result.collinearity.coefnames) > 0


def _is_poisson(result: Any) -> bool:
    return bool(result.model.method == "fepois")


def _estimator(result: Any) -> str:
    if result.model.is_iv:
        return "2SLS"
    estimator = _method(result).estimator
    if estimator == "OLS" and _weights_kind(result) == "precision":
        return "WLS"
    return estimator


def _weights_kind(result: Any) -> WeightsKind | None:
    if result.options.weights is None:
        return None
    return "frequency" if result.options.weights_type == "fweights" else "precision"


def _estimates(result: Any) -> tuple[Array, Array, float | None]:
    """Return the coefficients, their covariance and the df of their t tests."""
    if not _has_coefficients(result):
        return np.empty(0), np.empty((0, 0)), None
    covariance = result.variance_covariance
    df = float(covariance.df_t) if _method(result).is_linear else None
    return floats(result.coeftable.estimate), floats(covariance.vcov), df


def _rows(result: Any, data: Any) -> Rows:
    """Return the fitted rows. pyfixest keeps their positions, but not their labels."""
    counts = result.sample_info.dropped_by_stage
    used = result.model_matrix.dependent.index.to_numpy()
    total = len(used) + counts.total
    if not counts.total:
        return Rows(total, frame=data, lost_labels=True)
    by_reason = [
        (counts.missing, Dropped.MISSING),
        (counts.infinite, Dropped.INFINITE),
        (counts.zero_weight, Dropped.WEIGHTLESS),
        (counts.singleton, Dropped.SINGLETON),
        (counts.separation, Dropped.SEPARATED),
    ]
    dropped = tuple((count, reason) for count, reason in by_reason if count)
    return Rows(total, used, frame=data.reindex(range(total)), dropped=dropped, lost_labels=True)


def _predictions(result: Any) -> Predictions:
    observed = floats(result.model_matrix.dependent).ravel()
    predicted = floats(result.fitted_values.response)
    sample = Predictions(observed, predicted, "count" if _is_poisson(result) else "continuous")
    weights = result.observation_weights
    if weights.values is None:
        return sample
    if weights.weights_type == "fweights":
        return replace(sample, frequency=unless_ones(weights.values))
    return replace(sample, precision=unless_ones(weights.values))


def _econometric(
    result: Any, estimated: Sequence[Column], dropped: Sequence[Column], hac: Hac | None
) -> Econometric:
    params, covariance, df = _estimates(result)
    model_matrix = result.model_matrix
    if _is_poisson(result):
        within = result.working_state.design_within
    else:
        within = result.within_data.design
    absorption = None
    if result.model.has_fixef:
        codes = np.asarray(model_matrix.fixed_effects).T
        absorption = Absorption.of(dict(zip(result.model.fixed_effects, codes, strict=True)))
    return Econometric(
        terms=estimated,
        params=params,
        covariance=covariance,
        df=df,
        sample=_predictions(result),
        matrix=floats(model_matrix.independent[list(result.collinearity.coefnames)]),
        within=floats(within),
        absorption=absorption,
        instruments=floats(result.within_data.instruments) if result.model.is_iv else None,
        offset=floats(model_matrix.offset).ravel() if result.options.offset else None,
        dropped=dropped,
        hac=hac,
    )


def _coefficients_only(
    result: Any, estimated: Sequence[Column], dropped: Sequence[Column], **fields: Any
) -> Fit:
    """Read the coefficients, N and the names of the fixed effects, which need no rows."""
    method = _method(result)
    params, covariance, df = _estimates(result)
    meaning = Meaning(ratio=method.ratio, is_additive=method.is_linear)
    main = Equation(estimated, np.arange(len(params)), meaning)
    parameters = with_dropped(Parameters(params, covariance, [main], df), dropped)
    extras = []
    if result.model.has_fixef:
        extras.append(Absorption.of(dict.fromkeys(result.model.fixed_effects, np.empty(0))))
    return Fit(
        coefficients=lambda: parameters,
        n=int(result.sample_info.n_obs),
        flaws=Flaws(aliased=[column.name for column in dropped]),
        extras=extras,
        **fields,
    )


def _why_only_coefficients(result: Any) -> Absent | None:
    """Say why the fit's rows cannot be read, if they cannot."""
    reason = _method(result).only_coefficients
    if reason is not None:
        return reason
    if result.options.lean or not result.options.store_data:
        return LEAN
    return VARYING_SLOPES if any(result.fixef_counts.n_slopes_by_fe) else None


def _description(result: Any, covariance: Covariance) -> dict[str, Any]:
    """Return the fields of a Fit that say what was fitted."""
    options = result.options
    response = str(result.model.depvar)
    formula = result.model.formula
    if result.model.method == "did2s":  # these are the second stage's, which is of residuals
        response = response.removesuffix("_hat")
        formula = None
    notes = list(covariance.notes)
    split = result.model.sample_split
    if split is not None and split.value is not None:
        notes.append(Note(Topic.SPLIT_SAMPLE, (split.var, level_label(split.value))))
    specification = Specification(
        formula,
        details=(("Offset", options.offset),) if options.offset else (),
        weight_names=(options.weights,) if options.weights else (),
        weights_kind=_weights_kind(result),
        is_rate=bool(options.offset),  # only a Poisson fit may have one
    )
    return {
        "estimator": _estimator(result),
        "response": response,
        "errors": covariance.errors,
        "dependence": covariance.dependence,
        "specification": specification,
        "notes": notes,
    }


@register(*(f"pyfixest.Fe{name}" for name in ("ols", "iv", "pois", "logit", "probit", "gaussian")))
def read_fixest(result: Any) -> Fit:
    """Read one of pyfixest's results, as fully as its method and its options allow."""
    _check_version()
    reason = _why_only_coefficients(result)
    data = vars(result).get("_data")  # no public attribute has the fitted rows of the data frame
    estimated, dropped = read_columns(result, data)
    covariance = Covariance(Errors(), Dependence())
    if _has_coefficients(result):
        covariance = read_covariance(result, data)
    if reason is None:
        model = _econometric(result, estimated, dropped, covariance.hac)
        fit = read_econometric(model, rows=_rows(result, data), **_description(result, covariance))
    else:
        fit = _coefficients_only(result, estimated, dropped, **_description(result, covariance))
        fit = fit.lacking_the_rest(reason)
    return replace(fit, flaws=fit.flaws._replace(converged=vars(result).get("convergence", True)))
