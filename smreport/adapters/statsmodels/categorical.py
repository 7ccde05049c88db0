"""MNLogit and OrderedModel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from smreport.adapters.builders.equations import LikelihoodModel, Segment, read_equations
from smreport.adapters.statsmodels.distributions import cdf_name
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source
from smreport.formula.terms import Data, level_codes
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.model.parameters import Meaning, Parameters, Ratio
from smreport.model.predictor import Response
from smreport.numerics.arrays import Array, Index, floats


@reads(MNLogit)
def read_multinomial(source: Source) -> Fit:
    categories = _categories(source, source.model._ynames_map.values())
    base, *others = categories
    model = LikelihoodModel(
        estimator="Multinomial logit",
        outcome="categorical",
        segments=[
            Segment(Meaning(f"{category} against {base}", "other", Ratio.RELATIVE_RISK))
            for category in others
        ],
        read=read_multinomial,
        mean=means.multinomial,
        categories=categories,
        null_k=len(others),
        null=partial(_null_log_likelihood, source.y),
        response=partial(_coded_response, source, categories),
    )
    return read_equations(source, model)


@reads(OrderedModel)
def read_ordered(source: Source) -> Fit:
    distribution = source.model.distr
    link = cdf_name(distribution)
    categories = _categories(source, source.model.labels)
    thresholds = [f"{low} | {high}" for low, high in pairwise(categories)]
    has_offset = bool(source.per_row("offset"))  # then only a refit gives the null model
    model = LikelihoodModel(
        estimator=f"Ordered {link}",
        outcome="categorical",
        segments=[
            Segment(Meaning(ratio=Ratio.ODDS if link == "logit" else None)),
            Segment(Meaning("Thresholds", "extras"), None, thresholds),
        ],
        read=read_ordered,
        mean=partial(means.ordered, distribution.cdf),
        refit_density=partial(means.ordered_density, distribution.cdf),
        categories=categories,
        null_k=len(thresholds),
        null=None if has_offset else partial(_null_log_likelihood, source.y),
        uses=("offset",),
        options={"distr": distribution, "hasconst": False},
        response=partial(_coded_response, source, categories),
    )
    fit = read_equations(source, model)
    assert fit.design
    return replace(
        fit,
        coefficients=lambda: _with_thresholds(fit.parameters, source),
        design=fit.design.with_constant(),
    )


def _with_thresholds(parameters: Parameters, source: Source) -> Parameters:
    """Show the thresholds themselves: statsmodels stores the first, and then the steps' logs."""
    thresholds = source.model.transform_threshold_params(source.params)[1:-1]  # without ±∞
    derivatives = np.append(1.0, np.exp(source.params[source.size + 1 :]))
    jacobian = np.tri(len(derivatives)) * derivatives
    return parameters.transformed(parameters.equations[-1], thresholds, jacobian)


def _null_log_likelihood(codes: Array) -> float:
    """Return the log-likelihood when each category's probability is its share of the rows."""
    counts = np.bincount(codes.astype(np.intp))
    return float(special.xlogy(counts, counts / len(codes)).sum())


def _category(value: Any, response: str = "") -> str:
    """Spell a category in one way: formulas write "y[b]", and 1 may have become 1.0."""
    text = str(value)
    if text.startswith(f"{response}[") and text.endswith("]"):
        text = text[len(response) + 1 : -1]
    return text.removesuffix(".0")


def _categories(source: Source, values: Iterable[Any]) -> list[str]:
    """Name the categories. A refit sees only their codes, so it keeps the first fit's names."""
    response, _ = source.response
    return source.labels.setdefault("categories", [_category(value, response) for value in values])


def _coded_response(source: Source, categories: Sequence[str]) -> Response:
    """Return a reader of new data that gives each row the number of its category."""
    response = source.read_response()

    def read(data: Data, rows: Index) -> Array:
        if source.formula:
            values = response.read(data, rows)
        else:
            values = data[response.variables[0]].iloc[rows]
        if values.ndim > 1:  # a dummy for each category
            return floats(values @ np.arange(values.shape[1]))
        names = pd.Series(values, dtype=object).map(_category, na_action="ignore")
        codes = level_codes(names, categories, "The response")
        return np.where(codes < 0, np.nan, codes)

    return response._replace(read=read)
