"""MNLogit and OrderedModel."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from smreport.adapters.builders.equations import Equation, Equations, read_equations
from smreport.adapters.refit.ascent import LikelihoodRefitter
from smreport.adapters.statsmodels.distributions import cdf_name
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import Source
from smreport.formula.terms import Data, level_codes
from smreport.likelihoods import means
from smreport.model.fit import Fit
from smreport.model.parameters import Parameters, Ratio
from smreport.model.predictor import Response
from smreport.numerics.arrays import Array, Index, floats


def _label(value: Any, response: str = "") -> str:
    """One spelling of a category: formulas write "y[b]", and 1 may have become 1.0."""
    text = str(value)
    if text.startswith(f"{response}[") and text.endswith("]"):
        text = text[len(response) + 1 : -1]
    return text.removesuffix(".0")


def _response(source: Source, labels: Sequence[str]) -> Response:
    coded = source.read_response()

    def read(data: Data, rows: Index) -> Array:
        values = coded.read(data, rows) if source.formula else data[coded.variables[0]].iloc[rows]
        if values.ndim > 1:
            return floats(values @ np.arange(values.shape[1]))
        names = pd.Series(values, dtype=object).map(_label, na_action="ignore")
        codes = level_codes(names, labels, "The response")
        return np.where(codes < 0, np.nan, codes)

    return coded._replace(read=read)


def _shares_log_likelihood(codes: Array) -> float:
    counts = np.bincount(codes.astype(np.intp))
    return float(special.xlogy(counts, counts / len(codes)).sum())


def _labels(source: Source, values: Any) -> list[str]:
    return source.labels.setdefault("categories", [_label(v, source.response[0]) for v in values])


@reads(MNLogit)
def read_multinomial(source: Source) -> Fit:
    base, *others = labels = _labels(source, source.model._ynames_map.values())
    model = Equations(
        estimator="Multinomial logit",
        outcome="categorical",
        equations=[
            Equation(f"{label} against {base}", ratio=Ratio.RELATIVE_RISK, role="other")
            for label in others
        ],
        read=read_multinomial,
        combine=means.multinomial,
        outcomes=labels,
        null_k=len(others),
        null=lambda: _shares_log_likelihood(source.y),
        response=lambda: _response(source, labels),
    )
    return read_equations(source, model)


@reads(OrderedModel)
def read_ordered(source: Source) -> Fit:
    theirs, size = source.model, source.size
    labels, link = _labels(source, theirs.labels), cdf_name(theirs.distr)
    cuts = [f"{low} | {high}" for low, high in pairwise(labels)]

    def null() -> float:
        if not source.per_row("offset"):
            return _shares_log_likelihood(source.y)
        refitter = fit.refitter and fit.refitter()
        assert isinstance(refitter, LikelihoodRefitter)
        return refitter.null_likelihood()

    model = Equations(
        estimator=f"Ordered {link}",
        outcome="categorical",
        equations=[
            Equation(ratio=Ratio.ODDS if link == "logit" else None),
            Equation("Thresholds", None, cuts, role="extras"),
        ],
        read=read_ordered,
        combine=partial(means.ordered, theirs.distr.cdf),
        outcomes=labels,
        null_k=len(cuts),
        null=null,
        uses=("offset",),
        options={"distr": theirs.distr, "hasconst": False},
        response=lambda: _response(source, labels),
    )
    fit = read_equations(source, model)

    def coefficients() -> Parameters:
        """Give the thresholds themselves: statsmodels stores the first, then the steps' logs."""
        steps = np.append(1.0, np.exp(source.params[size + 1 :]))
        thresholds = theirs.transform_threshold_params(source.params)[1:-1]
        stored = fit.parameters.equations[-1]
        return fit.parameters.transformed(stored, thresholds, np.tri(len(steps)) * steps)

    return replace(fit, coefficients=coefficients, design=fit.design and fit.design.with_constant())
