"""statsmodels' families and links in smreport's terms, and the likelihood that each gives."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod import families as sm_families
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
from smreport.numerics.arrays import Array, floats, is_whole, times

IDENTITY = Link("identity", floats, floats, np.ones_like, is_power=True)
LOG = Link("log", np.log, np.exp, np.reciprocal)

_FAMILIES: dict[type, Callable[[Any], Family]] = {
    sm_families.Gaussian: lambda _: families.Gaussian(),
    sm_families.Gamma: lambda _: families.Gamma(),
    sm_families.InverseGaussian: lambda _: families.InverseGaussian(),
    sm_families.Binomial: lambda _: families.Binomial(),
    sm_families.Poisson: lambda _: families.Poisson(),
    sm_families.NegativeBinomial: lambda family: families.NegativeBinomial(family.alpha),
    sm_families.Tweedie: lambda family: families.Tweedie(family.var_power),
}
_MEANS = np.array([0.2, 0.7])  # at which two variance functions are compared
_POWER_LINKS = {1: "identity", 0.5: "square root", -1: "inverse", -2: "inverse square"}
RATIOS = {
    ("binary", "logit"): Ratio.ODDS,
    ("binary", "log"): Ratio.RISK,
    ("binary", "cloglog"): Ratio.HAZARD,
    ("count", "log"): Ratio.RATE,
    ("continuous", "log"): Ratio.MEAN,
}


def family_of(family: Any) -> Family:
    """Translate a statsmodels family, and refuse one whose likelihood is not known."""
    if type(family) not in _FAMILIES:
        raise UnsupportedModelError(
            f"smreport does not know the likelihood of the family {type(family).__name__}. "
            f"Use one of {', '.join(known.__name__ for known in _FAMILIES)}."
        )
    translated = _FAMILIES[type(family)](family)
    if not np.abs(family.variance(_MEANS) / translated.variance(_MEANS) - 1).max() < 1e-9:
        raise UnsupportedModelError(
            f"The variance function of this {type(family).__name__} family was replaced, so its "
            "deviance and likelihood belong to another model. Use the family that has that "
            "variance, such as Tweedie(var_power=…) for a power of the mean."
        )
    return translated


def cdf_name(distribution: Any) -> str:
    """Name the link that is the CDF of a SciPy distribution, which may be frozen with arguments."""
    arguments = [*getattr(distribution, "args", ()), *getattr(distribution, "kwds", {}).values()]
    name = getattr(distribution, "dist", distribution).name
    if arguments:
        return f"{name}({', '.join(f'{value:g}' for value in arguments)}) CDF"
    return {"norm": "probit", "logistic": "logit"}.get(name, f"{name} CDF")


def link_of(link: Any) -> Link:
    """Translate a statsmodels link. The identity and the log skip its slower functions."""
    name = type(link).__name__.lower()
    is_power = isinstance(link, sm_families.links.Power)
    if is_power:
        name = _POWER_LINKS.get(link.power, f"power {link.power:g}")
    elif name == "cdflink":
        name = cdf_name(link.dbn)
    if name == "identity":
        return IDENTITY
    if name == "log":
        return LOG
    return Link(name, link, link.inverse, link.deriv, is_power)


_LINKS_BY_CLASS = {
    discrete.Logit: link_of(sm_families.links.Logit()),
    discrete.Probit: link_of(sm_families.links.Probit()),
    discrete.Poisson: LOG,
    discrete.NegativeBinomial: LOG,
    discrete.NegativeBinomialP: LOG,
    discrete.GeneralizedPoisson: LOG,
    RegressionModel: IDENTITY,
}


def link_of_model(model: Any) -> Link | None:
    """Return a model's link, or None where its mean has several linear predictors."""
    if isinstance(model, GLM):
        return link_of(model.family.link)
    for model_class, link in _LINKS_BY_CLASS.items():
        if isinstance(model, model_class):
            return link
    return None


def models_risks(glm: Glm) -> bool:
    """Say whether a count family is fitted to zeros and ones with no exposure, for risk ratios."""
    return glm.family.outcome == "count" and glm.offset is None and glm.predictions.is_binary


def ratio_name(glm: Glm) -> Ratio | None:
    """Say what an exponentiated coefficient is, if it means anything."""
    outcome = "binary" if models_risks(glm) else glm.family.outcome
    return RATIOS.get((outcome, glm.link.name))


def describe(family: Family, link: Link) -> dict[str, str]:
    """Return the rows for the family and the link in the table of what was fitted."""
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
    """Pair a response with its means. Binomial weights are trials if they make whole successes."""
    if family.outcome != "binary":
        return Predictions(y, mean, family.outcome, frequency, precision)
    if trials is not None and (trials == 1).all():
        trials = None
    weights = times(precision, trials)
    if weights is not None and is_whole(weights) and is_whole(y * weights):
        return Predictions(y, mean, "binary", frequency, precision=weights, trials=weights)
    return Predictions(y, mean, "binary" if is_whole(y) else "continuous", frequency, weights)


def _holds_counts(family: Family, sample: Predictions) -> bool:
    """Say whether a discrete family's response is counts, so that it has a probability.

    A Poisson rate that is weighted by its exposure stands for a count.
    """
    if family.outcome == "binary":
        has_other_weights = sample.precision is not None and sample.trials is None
        return sample.outcome == "binary" and not has_other_weights
    if is_whole(sample.observed):
        return True
    if isinstance(family, families.Poisson) and sample.precision is not None:
        return is_whole(sample.observed * sample.precision)
    return False


def log_likelihood(family: Family, sample: Predictions, fixed_scale: float | None) -> float:
    """Return the log-likelihood, less `family.constant`."""
    if fixed_scale and family.has_scale:
        return family.at_dispersion(sample, fixed_scale)
    return family.kernel(sample)


def likelihood(glm: Glm, fixed_scale: float | None) -> Likelihood:
    """Return a GLM's likelihood. A quasi-likelihood has a value only on counts, for QAIC."""
    family, sample = glm.family, glm.predictions
    has_distribution = family.has_scale or _holds_counts(family, sample)
    if isinstance(family, families.Tweedie) or not has_distribution:
        return Likelihood("quasi", lambda: np.nan, conditions=family)
    constant = cache(lambda: family.constant(sample))

    def value() -> float:
        return log_likelihood(family, sample, fixed_scale) + constant()

    def null() -> float:
        return log_likelihood(family, glm.null, fixed_scale) + constant()

    if family.has_scale:
        return Likelihood("density", value, null, scale="fixed" if fixed_scale else "uncounted")
    hidden_k = 0
    if isinstance(family, families.NegativeBinomial) and family.alpha != 1:
        hidden_k = 1  # any α but the default was probably estimated from these data
    if fixed_scale == 1:
        return Likelihood("mass", value, null, hidden_k=hidden_k)
    return Likelihood("quasi", value, null, conditions=family, hidden_k=hidden_k)


def deviance(glm: Glm, fixed_scale: float | None) -> Deviance:
    """Return a GLM's deviances and Pearson's χ², each computed when it is first needed."""
    family = glm.family
    is_default_scale = fixed_scale == 1 and not family.has_scale
    return Deviance(
        value=lambda: glm.deviance,
        null=lambda: glm.null_deviance,
        pearson=lambda: glm.pearson,
        is_gaussian=isinstance(family, families.Gaussian),
        dispersion=None if is_default_scale else fixed_scale,
    )
