"""The weights that a model was fitted with."""

from typing import NamedTuple

from smreport.model.fit import Fit, WeightsKind
from smreport.numerics.arrays import Array


class Weights(NamedTuple):
    """One set of weights, with its variable if the library recorded that."""

    kind: WeightsKind
    variable: str | None


def _variable(fit: Fit, weights: Array) -> str | None:
    """Return the recorded name, if it is right: pandas still calls 1 / d.w by the name "w"."""
    for name in fit.specification.weight_names:
        if fit.used.has_values(name, weights):
            return name
    return None


def weights_of(fit: Fit) -> list[Weights]:
    """Return the weights that the user gave. A binomial's trials are not among them."""
    fit = fit.representative
    specification = fit.specification
    if not fit.predictions and specification.weights_kind is not None:
        return [Weights(specification.weights_kind, name) for name in specification.weight_names]
    sample = fit.observations
    weights = []
    if sample.precision is not None and sample.trials is None:
        weights.append(Weights("precision", _variable(fit, sample.precision)))
    if sample.frequency is not None:
        weights.append(Weights("frequency", _variable(fit, sample.frequency)))
    return weights
