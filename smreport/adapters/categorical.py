"""MNLogit and OrderedModel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from smreport.adapters.maximum_likelihood import Equation, Model, read_maximum_likelihood
from smreport.adapters.penalised import reads
from smreport.adapters.recipe import Recipe, optimiser_options
from smreport.adapters.source import Source
from smreport.core.arrays import Array, floats
from smreport.core.coefficients import Coefficients
from smreport.core.fit import Fit
from smreport.errors import DataError, listed


def _label(value: Any, response: str) -> str:
    """One spelling of a category: formulas write "y[b]", and 1 may have become 1.0."""
    text = str(value)
    if text.startswith(f"{response}[") and text.endswith("]"):
        text = text[len(response) + 1 : -1]
    return text.removesuffix(".0")


def _encode(labels: Sequence[str], y: Any) -> Array:
    if y.ndim > 1:
        return floats(y.argmax(axis=1))
    codes, found = pd.factorize(y)
    names = [_label(value, "") for value in found]
    if unseen := [repr(name) for name in names if name not in labels]:
        raise DataError(f"The response has the unseen level {listed(unseen)}. Drop those rows.")
    return floats([labels.index(name) for name in names]).take(np.asarray(codes))


def _shares_log_likelihood(codes: Array) -> float:
    counts = np.bincount(codes.astype(np.intp))
    return float(special.xlogy(counts, counts / len(codes)).sum())


def _probabilities(raw: Any, matrix: Array, per_row: Mapping[str, Any]) -> Array:
    return floats(raw.model.predict(raw.params, matrix if matrix.size else None, **per_row))


def _labels(source: Source, values: Any) -> list[str]:
    found = [_label(value, source.response[0]) for value in values]
    labels = source.labels.setdefault("categories", found)
    if len(found) < len(labels):
        raise DataError("The shared rows lack a level of the response. Merge its rare levels.")
    return labels


@reads(MNLogit)
def read_multinomial(source: Source) -> Fit:
    base, *others = labels = _labels(source, source.model._ynames_map.values())
    start = source.params.ravel(order="F")
    model = Model(
        "Multinomial logit",
        "categorical",
        [
            Equation(f"{label} against {base}", None, "Relative risk ratio", "other")
            for label in others
        ],
        Recipe(MNLogit, source.y, source.matrix, {}, {}, optimiser_options(source), start),
        _probabilities,
        read_multinomial,
        len(others),
        lambda: _shares_log_likelihood(source.y),
        encode=partial(_encode, labels),
    )
    return read_maximum_likelihood(source, model)


@reads(OrderedModel)
def read_ordered(source: Source) -> Fit:
    theirs, size = source.model, source.matrix.shape[1]
    labels = _labels(source, theirs.labels)
    link = {"norm": "probit", "logistic": "logit"}.get(theirs.distr.name, theirs.distr.name)
    arrays = source.y, source.matrix, source.per_row("offset")
    recipe = Recipe(
        OrderedModel, *arrays, {"distr": theirs.distr}, optimiser_options(source), source.params
    )
    cuts = Equation(
        "Thresholds", [f"{low} | {high}" for low, high in pairwise(labels)], role="extras"
    )

    def null() -> float:
        if not recipe.per_row:
            return _shares_log_likelihood(source.y)
        return float(replace(recipe, exog=None, start=None).fit(gtol=1e-7).llf)

    model = Model(
        f"Ordered {link}",
        "categorical",
        [Equation(ratio="Odds ratio" if link == "logit" else None), cuts],
        recipe,
        _probabilities,
        read_ordered,
        len(labels) - 1,
        null,
        encode=partial(_encode, labels),
    )
    fit = read_maximum_likelihood(source, model)

    def coefficients() -> list[Coefficients]:
        """statsmodels stores the first threshold and then the logs of the steps."""
        steps = np.append(1.0, np.exp(source.params[size + 1 :]))
        slopes = np.tri(len(steps)) * steps
        variance = slopes @ source.covariance()[size:, size:] @ slopes.T
        estimate = theirs.transform_threshold_params(source.params)[1:-1]
        effects, stored = fit.blocks
        return [effects, replace(stored, estimate=estimate, std_error=np.sqrt(variance.diagonal()))]

    design = fit.design
    assert design
    with_thresholds = replace(
        design,
        matrix=lambda: np.column_stack([source.matrix, np.ones(len(source.y))]),
        rank=design.rank + 1,
        has_constant=lambda: True,
    )
    return replace(fit, coefficients=coefficients, design=with_thresholds)
