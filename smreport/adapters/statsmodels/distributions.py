"""statsmodels' families and links as ours, and what each family can say about a fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod import families as theirs
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import RegressionModel

from smreport.errors import UnsupportedModelError
from smreport.likelihoods import families
from smreport.likelihoods.families import Family
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Deviance, Likelihood
from smreport.model.link import Link
from smreport.model.parameters import Ratio
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats, is_whole, times, weighted

IDENTITY = Link("identity", floats, floats, np.ones_like, is_power=True)
LOG = Link("log", np.log, np.exp, np.reciprocal)

_FAMILIES: dict[type, Callable[[Any], Family]] = {
    theirs.Gaussian: lambda _: families.Gaussian(),
    theirs.Gamma: lambda _: families.Gamma(),
    theirs.InverseGaussian: lambda _: families.InverseGaussian(),
    theirs.Binomial: lambda _: families.Binomial(),
    theirs.Poisson: lambda _: families.Poisson(),
    theirs.NegativeBinomial: lambda family: families.NegativeBinomial(family.alpha),
    theirs.Tweedie: lambda family: families.Tweedie(family.var_power),
}
_MEANS = np.array([0.2, 0.7])  # at which two variance functions are compared
_POWERS = {1: "identity", 0.5: "square root", -1: "inverse", -2: "inverse square"}
RATIOS = {
    ("binary", "logit"): Ratio.ODDS,
    ("binary", "log"): Ratio.RISK,
    ("binary", "cloglog"): Ratio.HAZARD,
    ("count", "log"): Ratio.RATE,
    ("continuous", "log"): Ratio.MEAN,
}


def family_of(family: Any) -> Family:
    if type(family) not in _FAMILIES:
        raise UnsupportedModelError(
            f"smreport does not know the likelihood of the family {type(family).__name__}. "
            f"Use one of {', '.join(known.__name__ for known in _FAMILIES)}."
        )
    ours = _FAMILIES[type(family)](family)
    if not np.abs(family.variance(_MEANS) / ours.variance(_MEANS) - 1).max() < 1e-9:
        raise UnsupportedModelError(
            f"The variance function of this {type(family).__name__} family was replaced, so its "
            "deviance and likelihood belong to another model. Use the family that has that "
            "variance, such as Tweedie(var_power=…) for a power of the mean."
        )
    return ours


def cdf_name(distribution: Any) -> str:
    """Of a link that is the CDF of a SciPy distribution, which may be frozen with arguments."""
    given = [*getattr(distribution, "args", ()), *getattr(distribution, "kwds", {}).values()]
    name = getattr(distribution, "dist", distribution).name
    if given:
        return f"{name}({', '.join(f'{value:g}' for value in given)}) CDF"
    return {"norm": "probit", "logistic": "logit"}.get(name, f"{name} CDF")


def link_of(link: Any) -> Link:
    name = type(link).__name__.lower()
    if isinstance(link, theirs.links.Power):
        name = _POWERS.get(link.power, f"power {link.power:g}")
    elif name == "cdflink":
        name = cdf_name(link.dbn)
    return {"identity": IDENTITY, "log": LOG}.get(name) or Link(
        name, link, link.inverse, link.deriv, isinstance(link, theirs.links.Power)
    )


_OWN_LINKS = {
    discrete.Logit: link_of(theirs.links.Logit()),
    discrete.Probit: link_of(theirs.links.Probit()),
    discrete.Poisson: LOG,
    discrete.NegativeBinomial: LOG,
    discrete.NegativeBinomialP: LOG,
    discrete.GeneralizedPoisson: LOG,
    RegressionModel: IDENTITY,
}


def link_of_model(model: Any) -> Link | None:
    """None where the mean has several linear predictors."""
    if isinstance(model, GLM):
        return link_of(model.family.link)
    return next((link for kind, link in _OWN_LINKS.items() if isinstance(model, kind)), None)


def models_risks(glm: Glm) -> bool:
    """A count family on zeros and ones, with no exposure, is the usual way to a risk ratio."""
    return glm.family.outcome == "count" and glm.offset is None and glm.predictions.is_binary


def ratio_name(glm: Glm) -> Ratio | None:
    return RATIOS.get(("binary" if models_risks(glm) else glm.family.outcome, glm.link.name))


def describe(family: Family, link: Link) -> dict[str, str]:
    name = family.name[0].upper() + family.name[1:]
    if isinstance(family, families.NegativeBinomial):
        name += f" (α fixed at {family.alpha:g})"
    elif isinstance(family, families.Tweedie):
        name += f" (power {family.power:g})"
    return {"Family": name, "Link": link.name.capitalize()}


def sample_of(
    family: Family,
    y: Array,
    mean: Array,
    precision: Array | None,
    frequency: Array | None,
    trials: Array | None,
) -> Predictions:
    """Binomial weights are trials when they turn the proportions into counts."""
    if family.outcome != "binary":
        return Predictions(y, mean, family.outcome, frequency, precision)
    weights = times(precision, None if trials is None or (trials == 1).all() else trials)
    if weights is not None and is_whole(weights) and is_whole(y * weights):
        return Predictions(y, mean, "binary", frequency, weights, weights)
    return Predictions(y, mean, "binary" if is_whole(y) else "continuous", frequency, weights)


def _is_counts(family: Family, p: Predictions) -> bool:
    if family.outcome == "binary":
        return p.outcome == "binary" and (p.precision is None or p.trials is not None)
    rates = isinstance(family, families.Poisson) and p.precision is not None
    return is_whole(p.observed) or (rates and is_whole(weighted(p.observed, p.precision)))


def log_likelihood(family: Family, p: Predictions, fixed_scale: float | None) -> float:
    """Less `family.constant`."""
    if fixed_scale and family.has_scale:
        return family.at_dispersion(p, fixed_scale)
    return family.kernel(p)


def likelihood(glm: Glm, fixed_scale: float | None) -> Likelihood:
    """A quasi-likelihood keeps a value only where QAIC can use it: on real counts."""
    family, p = glm.family, glm.predictions
    if isinstance(family, families.Tweedie) or not (family.has_scale or _is_counts(family, p)):
        return Likelihood("quasi", lambda: np.nan, conditions=family)
    constant = cache(lambda: family.constant(p))
    masses = Likelihood(
        "mass",
        lambda: log_likelihood(family, p, fixed_scale) + constant(),
        lambda: log_likelihood(family, glm.null, fixed_scale) + constant(),
        hidden_k=isinstance(family, families.NegativeBinomial) and family.alpha != 1,
    )
    if family.has_scale:
        return Likelihood(
            "density", masses.value, masses.null, scale="fixed" if fixed_scale else "uncounted"
        )
    return masses if fixed_scale == 1 else replace(masses, kind="quasi", conditions=family)


def deviance(glm: Glm, fixed_scale: float | None) -> Deviance:
    family, p = glm.family, glm.predictions
    return Deviance(
        cache(lambda: family.deviance(p)),
        cache(lambda: family.deviance(glm.null)),
        cache(lambda: family.pearson(p)),
        isinstance(family, families.Gaussian),
        None if fixed_scale == 1 and not family.has_scale else fixed_scale,
    )
