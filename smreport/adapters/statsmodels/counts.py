"""Zero-inflated, hurdle, truncated and generalised Poisson models."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from statsmodels.discrete import count_model as inflated
from statsmodels.discrete import truncated_model as truncated
from statsmodels.discrete.discrete_model import GeneralizedPoisson, NegativeBinomialP

from smreport.adapters.builders.equations import LikelihoodModel, Segment, read_equations
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.statsmodels.distributions import LOG
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import SHIFTS, Source
from smreport.errors import UnsoundFitError
from smreport.formula.rows import Dropped
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning, Ratio

_RATES = Segment(Meaning(ratio=Ratio.RATE))
_COUNT_PART = Segment(Meaning("Count", ratio=Ratio.RATE))
_NO_LIMIT = -1  # every count is above it


class _Distribution(NamedTuple):
    """The distribution of the counts, before any inflation or truncation."""

    name: str
    law: means.Counts

    @property
    def alphas(self) -> int:
        """The number of its dispersion parameters."""
        return 1 if self.law.power else 0

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that choose it in a model's constructor."""
        return {"p": self.law.power} if self.law.power else {}

    @property
    def hurdle_code(self) -> str:
        return "negbin" if self.law.power else "poisson"

    def alpha(self, *, in_mean: bool, name: str = "alpha") -> list[Segment]:
        """Return the segment of its α, if it has one. A generalised Poisson's may be negative."""
        if not self.law.power:
            return []
        floor = -np.inf if self.law.generalised else 0
        return [Segment(Meaning(role="extras", floor=floor), None, [name], in_mean)]


def _distribution(model: Any) -> _Distribution:
    """Read a plain count model's distribution. The name gives any power but the default."""
    if isinstance(model, NegativeBinomialP):
        power = model.parameterization
        name = "negative binomial"
        if power != 2:
            name += f" (NB{power:g})"
        return _Distribution(name, means.Counts(power))
    if isinstance(model, GeneralizedPoisson):
        power = model.parameterization + 1
        name = "generalised Poisson"
        if power != 1:
            name += f" (p = {power:g})"
        return _Distribution(name, means.Counts(power, generalised=True))
    return _Distribution("Poisson", means.Counts())


@reads(GeneralizedPoisson)
def read_generalised(source: Source) -> Fit:
    counts = _distribution(source.model)
    model = LikelihoodModel(
        estimator=counts.name.replace("generalised", "Generalised"),
        outcome="count",
        segments=[_RATES, *counts.alpha(in_mean=False)],
        read=read_generalised,
        mean=np.exp,
        link=LOG,
        density=counts.law.log_density,
        counts=(counts.law, _NO_LIMIT),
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
    mixture = source.model
    source.first_name = mixture.k_inflate
    counts = _distribution(mixture.model_main)
    if mixture.inflation == "logit":
        suffix = ""
        ratio = Ratio.ODDS
        inverse_link: Any = special.expit
    else:
        suffix = " (probit)"
        ratio = None
        inverse_link = special.ndtr
    names = [str(name) for name in mixture.model_infl.data.xnames]
    names = source.labels.setdefault("inflation", names)
    zeros = Segment(Meaning(f"Zero inflation{suffix}", "other", ratio), "exog_infl", names)
    has_poisson_limit = isinstance(mixture.model_main, NegativeBinomialP)
    density = partial(means.inflated_density, inverse_link, counts.law)
    model = LikelihoodModel(
        estimator=f"Zero-inflated {counts.name}{suffix}",
        outcome="count",
        segments=[zeros, _COUNT_PART, *counts.alpha(in_mean=False)],
        read=read_inflated,
        mean=partial(means.zero_inflated, inverse_link),
        density=density,
        refit_density=None if counts.alphas else density,
        counts=(counts.law, 0),
        null_k=2 + counts.alphas,
        uses=SHIFTS,
        options=counts.options | {"inflation": mixture.inflation},
        boundary=f"Zero-inflated Poisson{suffix}" if has_poisson_limit else None,
    )
    return read_equations(source, model)


@reads(truncated.TruncatedLFPoisson, truncated.TruncatedLFNegativeBinomialP)
def read_truncated(source: Source) -> Fit:
    if source.per_row("exposure"):
        raise UnsoundFitError(
            "Truncated models take the log of the exposure twice, so the estimates are wrong. "
            "Pass offset=np.log(exposure) instead."
        )
    limit = source.model.truncation
    if len(source.rows.positions) > len(source.y):
        source.rows = source.rows.keep(source.model.data.endog > limit, Dropped.TRUNCATED)
    counts = _distribution(source.model.model_main)
    model = LikelihoodModel(
        estimator=f"Truncated {counts.name}",
        outcome="count",
        segments=[_RATES, *counts.alpha(in_mean=True)],
        read=read_truncated,
        mean=partial(means.truncated, counts.law, limit),
        density=partial(means.truncated_density, counts.law, limit),
        counts=(counts.law, limit),
        null_k=1 + counts.alphas,
        uses=SHIFTS,
        options=counts.options | {"truncation": limit},
        response=lambda: source.read_response()._replace(above=limit),
        boundary="Truncated Poisson" if counts.alphas else None,
    )
    fit = read_equations(source, model)
    details = (*fit.specification.details, ("Truncated at", str(limit)))
    return replace(fit, specification=fit.specification._replace(details=details))


def name_hurdle_columns(source: Source) -> None:
    """Restore the names of a hurdle model's columns, which its fit() changes to x1, x2, …"""
    design = source.model.data.orig_exog
    if hasattr(design, "columns"):
        source.names = [str(name) for name in design.columns]


@reads(truncated.HurdleCountModel)
def read_hurdle(source: Source) -> Fit:
    zeros = _distribution(source.model.model1.model_main)
    counts = _distribution(source.model.model2.model_main)
    source.first_name = source.size + zeros.alphas
    name_hurdle_columns(source)
    with quietly():  # the optimiser's record is of the first part alone, so it cannot check this
        log_likelihood = float(source.model.loglike(source.params))
    density = partial(means.hurdle_density, zeros.law, counts.law)
    model = LikelihoodModel(
        estimator=f"Hurdle {counts.name}",
        outcome="count",
        segments=[
            Segment(Meaning("Hurdle", "other")),
            *zeros.alpha(in_mean=True, name="alpha (hurdle)"),
            _COUNT_PART,
            *counts.alpha(in_mean=True),
        ],
        read=read_hurdle,
        mean=partial(means.hurdle, zeros.law, counts.law),
        density=density,
        refit_density=None if zeros.alphas or counts.alphas else density,
        counts=(counts.law, 0),
        null_k=2 + zeros.alphas + counts.alphas,
        options=counts.options | {"zerodist": zeros.hurdle_code, "dist": counts.hurdle_code},
        log_likelihood=log_likelihood,
    )
    return read_equations(source, model)
