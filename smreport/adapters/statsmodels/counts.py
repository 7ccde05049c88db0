"""Zero-inflated, hurdle, truncated and generalised Poisson models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from statsmodels.discrete import count_model as inflated
from statsmodels.discrete import truncated_model as truncated
from statsmodels.discrete.discrete_model import GeneralizedPoisson, NegativeBinomialP

from smreport.adapters.builders.equations import Equation, Equations, read_equations
from smreport.adapters.refit.ascent import LikelihoodRefitter
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.distributions import LOG
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import SHIFTS, Source
from smreport.errors import UnsoundFitError
from smreport.formula.rows import Dropped
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.model.parameters import Ratio
from smreport.numerics.arrays import Array, floats

RATES = Equation(ratio=Ratio.RATE)
COUNTS = Equation("Count", ratio=Ratio.RATE)


class _Distribution(NamedTuple):
    name: str
    power: float | None = None
    floor: float = 0  # of α

    @property
    def options(self) -> dict[str, Any]:
        return {"p": self.power} if self.power else {}

    @property
    def law(self) -> means.Counts:
        return means.Counts(self.power, generalised=self.floor < 0)

    def extras(self, *, in_mean: bool, name: str = "alpha") -> list[Equation]:
        alpha = Equation(
            design=None, names=[name], role="extras", in_mean=in_mean, floor=self.floor
        )
        return [alpha] if self.power else []


def _distribution(part: Any) -> _Distribution:
    if isinstance(part, NegativeBinomialP):
        power = part.parameterization
        return _Distribution("negative binomial" + f" (NB{power:g})" * (power != 2), power)
    if isinstance(part, GeneralizedPoisson):
        power = part.parameterization + 1
        name = "generalised Poisson" + f" (p = {power:g})" * (power != 1)
        return _Distribution(name, power, -np.inf)
    return _Distribution("Poisson")


@reads(GeneralizedPoisson)
def read_generalised(source: Source) -> Fit:
    counts = _distribution(source.model)
    model = Equations(
        estimator="G" + counts.name[1:],
        outcome="count",
        equations=[RATES, *counts.extras(in_mean=False)],
        read=read_generalised,
        combine=np.exp,
        link=LOG,
        density=counts.law.log_density,
        law=(counts.law, -1),
        null_k=2,
        uses=SHIFTS,
        options=counts.options,
    )
    return read_equations(source, model)


@reads(
    inflated.ZeroInflatedPoisson,
    inflated.ZeroInflatedNegativeBinomialP,
    inflated.ZeroInflatedGeneralizedPoisson,
)
def read_inflated(source: Source) -> Fit:
    theirs = source.model
    source.first_name = theirs.k_inflate
    counts, is_logit = _distribution(theirs.model_main), theirs.inflation == "logit"
    names = source.labels.setdefault("inflation", list(map(str, theirs.model_infl.data.xnames)))
    suffix, ratio = ("", Ratio.ODDS) if is_logit else (" (probit)", None)
    zeros = Equation(f"Zero inflation{suffix}", "exog_infl", names, ratio, "other")
    cdf = special.expit if is_logit else special.ndtr
    has_poisson_limit = isinstance(theirs.model_main, NegativeBinomialP)
    model = Equations(
        estimator=f"Zero-inflated {counts.name}{suffix}",
        outcome="count",
        equations=[zeros, COUNTS, *counts.extras(in_mean=False)],
        read=read_inflated,
        combine=partial(means.zero_inflated, cdf),
        density=partial(means.inflated_density, cdf, counts.law),
        law=(counts.law, 0),
        null_k=2 + bool(counts.power),
        uses=SHIFTS,
        options=counts.options | {"inflation": theirs.inflation},
        boundary=f"Zero-inflated Poisson{suffix}" if has_poisson_limit else None,
    )
    return read_equations(source, model)


@reads(truncated.TruncatedLFPoisson, truncated.TruncatedLFNegativeBinomialP)
def read_truncated(source: Source) -> Fit:
    theirs, limit = source.model, source.model.truncation
    if source.per_row("exposure"):
        raise UnsoundFitError(
            "Truncated models take the log of the exposure twice, so the estimates are wrong. "
            "Pass offset=np.log(exposure) instead."
        )
    if len(source.rows.positions) > len(source.y):
        source.rows = source.rows.keep(theirs.data.endog > limit, Dropped.TRUNCATED)
    counts = _distribution(theirs.model_main)
    model = Equations(
        estimator=f"Truncated {counts.name}",
        outcome="count",
        equations=[RATES, *counts.extras(in_mean=True)],
        read=read_truncated,
        combine=partial(means.truncated, counts.law, limit),
        density=partial(means.truncated_density, counts.law, limit),
        law=(counts.law, limit),
        null_k=1 + bool(counts.power),
        uses=SHIFTS,
        options=counts.options | {"truncation": limit},
        response=lambda: source.read_response()._replace(above=limit),
        boundary="Truncated Poisson" if counts.power else None,
    )
    fit = read_equations(source, model)
    details = (*fit.specification.details, ("Truncated at", str(limit)))
    return replace(fit, specification=fit.specification._replace(details=details))


def _from_start(fit: Callable[..., Any], start: Array, **options: Any) -> Any:
    return fit(**(options | {"start_params": start}))


@dataclass(frozen=True, eq=False)
class HurdleRefitter(LikelihoodRefitter):
    """statsmodels 0.14 has no score for the two parts together, and gives both one start."""

    def _parts(self, model: Any, params: Array) -> Any:
        split = model.exog.shape[1] + (self.options["zerodist"] == "negbin")
        return zip((model.model1, model.model2), np.split(params, [split]), strict=True)

    def score(self, model: Any, params: Array) -> Array:
        return np.concatenate([part.score(own) for part, own in self._parts(model, params)])

    def result_at(self, model: Any, params: Array) -> Any:
        for part, own in self._parts(model, params):
            part.fit = partial(_from_start, part.fit, own)
        return model.fit(method="bfgs", gtol=np.inf, disp=False)


@reads(truncated.HurdleCountModel)
def read_hurdle(source: Source) -> Fit:
    parts = source.raw.results_zero, source.raw.results_count
    zeros, counts = (_distribution(part.model.model_main) for part in parts)
    source.first_name = len(parts[0].params)
    if hasattr(design := source.model.data.orig_exog, "columns"):  # fit() renames them x1, x2, …
        source.names = [str(name) for name in design.columns]
    kinds = {"zerodist": zeros, "dist": counts}
    options = {key: "negbin" if own.power else "poisson" for key, own in kinds.items()}
    with quietly():
        value = sum(float(part.model.loglike(floats(part.params))) for part in parts)
    hurdle = [Equation("Hurdle", role="other"), *zeros.extras(in_mean=True, name="alpha (hurdle)")]
    model = Equations(
        estimator=f"Hurdle {counts.name}",
        outcome="count",
        equations=[*hurdle, COUNTS, *counts.extras(in_mean=True)],
        read=read_hurdle,
        combine=partial(means.hurdle, zeros.law, counts.law),
        density=partial(means.hurdle_density, zeros.law, counts.law),
        law=(counts.law, 0),
        null_k=2 + bool(zeros.power) + bool(counts.power),
        options=counts.options | options,
        refitter=HurdleRefitter,
        value=value,
    )
    return read_equations(source, model)
