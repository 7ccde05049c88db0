"""Zero-inflated, hurdle, truncated and generalised Poisson models, and beta regression."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.discrete import count_model as inflated
from statsmodels.discrete import truncated_model as truncated
from statsmodels.discrete.discrete_model import GeneralizedPoisson, NegativeBinomialP
from statsmodels.othermod.betareg import BetaModel

from smreport.adapters.distributions import link_of
from smreport.adapters.maximum_likelihood import Equation, Model, read_maximum_likelihood
from smreport.adapters.penalised import reads
from smreport.adapters.quiet import quietly
from smreport.adapters.recipe import (
    Recipe,
    linear_mean,
    linear_predictor,
    log_linear_mean,
    optimiser_options,
)
from smreport.adapters.source import Source
from smreport.core.arrays import Array, floats
from smreport.core.fit import Fit
from smreport.errors import UnsoundFitError

COUNTS = Equation("Count", ratio="Rate ratio")
ALPHA = Equation(terms=["alpha"], role="extras")


def _count_part(part: Any) -> tuple[str, list[Equation], dict[str, Any]]:
    """A count distribution's name, its extra parameter, and the option that rebuilds it."""
    if isinstance(part, NegativeBinomialP):
        power = part.parameterization
        return (
            "negative binomial" + ("" if power == 2 else f" (NB{power:g})"),
            [ALPHA],
            {"p": power},
        )
    if isinstance(part, GeneralizedPoisson):
        power = part.parameterization + 1
        return (
            "generalised Poisson" + ("" if power == 1 else f" (p = {power:g})"),
            [ALPHA],
            {"p": power},
        )
    return "Poisson", [], {}


def _recipe(source: Source, options: dict[str, Any], *more: str) -> Recipe:
    per_row = source.per_row("offset", "exposure", *more)
    arrays = source.y, source.matrix, per_row
    return Recipe(type(source.model), *arrays, options, optimiser_options(source), source.params)


@reads(GeneralizedPoisson)
def read_generalised(source: Source) -> Fit:
    name, extras, options = _count_part(source.model)
    equations = [Equation(ratio="Rate ratio"), *extras]
    model = Model(
        "G" + name[1:],
        "count",
        equations,
        _recipe(source, options),
        log_linear_mean,
        read_generalised,
        2,
    )
    return read_maximum_likelihood(source, model)


def _inflated_mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    """statsmodels' own predict swaps arrays in and out of the model, which threads would see."""
    model, params = raw.model, floats(raw.params)
    zero = model.model_infl.cdf(per_row["exog_infl"] @ params[: model.k_inflate])
    return floats(1 - zero) * np.exp(linear_predictor(params[model.k_inflate :], matrix, per_row))


@reads(
    inflated.ZeroInflatedPoisson,
    inflated.ZeroInflatedNegativeBinomialP,
    inflated.ZeroInflatedGeneralizedPoisson,
)
def read_inflated(source: Source) -> Fit:
    theirs = source.model
    source.first_name = theirs.k_inflate
    name, extras, options = _count_part(theirs.model_main)
    names = source.labels.setdefault("inflation", list(map(str, theirs.model_infl.data.xnames)))
    ratio = "Odds ratio" if theirs.inflation == "logit" else None
    suffix = "" if ratio else " (probit)"
    model = Model(
        f"Zero-inflated {name}{suffix}",
        "count",
        [Equation(f"Zero inflation{suffix}", names, ratio, "other"), COUNTS, *extras],
        _recipe(source, options | {"inflation": theirs.inflation}, "exog_infl"),
        _inflated_mean,
        read_inflated,
        2 + len(extras),
        second_design={"exog_infl": names},
        boundary=f"Zero-inflated Poisson{suffix}" if name.startswith("negative") else None,
    )
    return read_maximum_likelihood(source, model)


def _own_mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    with quietly():
        return floats(raw.model.predict(raw.params, matrix, **per_row))


@reads(truncated.TruncatedLFPoisson, truncated.TruncatedLFNegativeBinomialP)
def read_truncated(source: Source) -> Fit:
    theirs = source.model
    if source.per_row("exposure"):
        raise UnsoundFitError(
            "Truncated models take the log of the exposure twice, so the estimates are wrong. "
            "Pass offset=np.log(exposure) instead."
        )
    if len(source.rows.positions) > len(source.y):
        above = theirs.data.endog > theirs.truncation
        source.rows = source.rows.keep(above, "at or below the truncation point")
    name, extras, options = _count_part(theirs.model_main)
    model = Model(
        f"Truncated {name}",
        "count",
        [Equation(ratio="Rate ratio"), *extras],
        _recipe(source, options | {"truncation": theirs.truncation}),
        _own_mean,
        read_truncated,
        1 + len(extras),
        boundary="Truncated Poisson" if extras else None,
    )
    fit = read_maximum_likelihood(source, model)

    def score_above(new: Any) -> Any:
        assert fit.score
        sample, rows = fit.score(new)
        above = sample.observed > theirs.truncation
        return sample.take(above), rows.keep(above, "at or below the truncation point")

    return replace(
        fit, score=score_above, details={**fit.details, "Truncated at": str(theirs.truncation)}
    )


@reads(truncated.HurdleCountModel)
def read_hurdle(source: Source) -> Fit:
    parts = source.raw.results_zero, source.raw.results_count
    (_, zero_extras, _), (name, extras, options) = (_count_part(p.model.model_main) for p in parts)
    source.first_name = len(parts[0].params)
    if hasattr(design := source.model.data.orig_exog, "columns"):  # fit() renames them x1, x2, …
        source.names = [str(name) for name in design.columns]
    kinds = {"zerodist": zero_extras, "dist": extras}
    options |= {key: "negbin" if extra else "poisson" for key, extra in kinds.items()}
    with quietly():
        value = sum(float(part.model.loglike(floats(part.params))) for part in parts)
    zero = [
        Equation("Hurdle", role="other"),
        *(replace(alpha, terms=["alpha (hurdle)"]) for alpha in zero_extras),
    ]
    model = Model(
        f"Hurdle {name}",
        "count",
        [*zero, COUNTS, *extras],
        replace(_recipe(source, options), start=None),  # 0.14 gives both parts the same start
        _own_mean,
        read_hurdle,
        2 + len(extras) + len(zero_extras),
        value=value,
    )
    return read_maximum_likelihood(source, model)


def _beta_mean(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    return floats(raw.model.link.inverse(linear_mean(raw, matrix, {})))


@reads(BetaModel)
def read_beta(source: Source) -> Fit:
    theirs = source.model
    extra_names = theirs.data.xnames[source.matrix.shape[1] :]
    names = [name.removeprefix("precision-") for name in extra_names]
    constant = (floats(theirs.exog_precision) == 1).all(axis=0)
    names = [
        "const" if is_constant else name for name, is_constant in zip(names, constant, strict=True)
    ]
    names = source.labels.setdefault("precision", names)
    options = {"link": theirs.link, "link_precision": theirs.link_precision}
    link, precision_link = link_of(theirs.link).name, link_of(theirs.link_precision).name
    model = Model(
        f"Beta ({link})",
        "continuous",
        [Equation("Mean"), Equation(f"Precision ({precision_link})", names, role="other")],
        replace(_recipe(source, options), per_row=source.per_row("exog_precision")),
        _beta_mean,
        read_beta,
        2,
    )
    fit = read_maximum_likelihood(source, replace(model, second_design={"exog_precision": []}))
    return replace(fit, details={"Family": "Beta", "Link": link.capitalize()})
