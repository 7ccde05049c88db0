"""Generalised estimating equations."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from statsmodels.genmod.generalized_estimating_equations import GEE

from smreport.adapters import distributions
from smreport.adapters.penalised import reads
from smreport.adapters.recipe import Recipe, RecipeFolds, linear_mean, refit
from smreport.adapters.regression import Regression, evaluate_at, held_out
from smreport.adapters.source import Source, data_changed, unless_ones
from smreport.core.arrays import Array, floats
from smreport.core.basis import Basis
from smreport.core.coefficients import Coefficients
from smreport.core.fit import Errors, Fit, Likelihood


def _mean(raw: Any, matrix: Array, per_row: Any) -> Array:
    return floats(raw.model.family.link.inverse(linear_mean(raw, matrix, per_row)))


def check_groups(source: Source, rows_by_group: Any) -> None:
    """Grouped models keep a copy of their data, which shows whether they have been edited."""
    model = source.model
    order = np.concatenate([rows_by_group[label] for label in model.group_labels])
    for now, then in ((model.endog, model.endog_li), (model.exog, model.exog_li)):
        if now.shape[1:] == then[0].shape[1:] and not np.array_equal(
            now[order], np.concatenate(then)
        ):
            raise data_changed()


@reads(GEE, unpenalised_has="cov_naive")
def read_gee(source: Source) -> Fit:
    raw, theirs = source.raw, source.model
    check_groups(source, theirs.group_indices)
    family, link = distributions.family_of(theirs.family), distributions.link_of(theirs.family.link)
    uses = ("offset", "exposure", "weights", "freq_weights", "var_weights")
    structure = copy(theirs.cov_struct)
    vars(structure).pop("model", None)
    per_row = source.per_row(*uses[:3]) | {"groups": theirs.groups, "time": theirs.time}
    if theirs.dep_data is not None:
        per_row["dep_data"] = np.asarray(theirs.dep_data)
    options = {"family": theirs.family, "cov_struct": structure}
    fit_options = {"cov_type": raw.cov_type, "scale": theirs.scaletype}
    recipe = Recipe(GEE, source.y, source.matrix, per_row, options, fit_options)
    model = Regression(
        "GEE", family, link, read_gee, lambda: recipe, uses, precision=unless_ones(theirs.weights)
    )
    glm = evaluate_at(source, model)
    basis = Basis(source.matrix, glm.working[0])
    k = basis.rank - (0 if theirs.constraint is None else len(theirs.constraint.rhs))
    block = Coefficients(
        source.names,
        source.params,
        np.sqrt(source.covariance().diagonal()),
        source.inference_df(raw.df_resid),
        ratio=distributions.ratio_name(family, link),
        aliased=basis.aliased,
    )
    clusters = f"({theirs.num_group:,} clusters)"
    errors = {
        "robust": Errors(f"Clustered {clusters}", ("heteroscedasticity", "autocorrelation")),
        "bias_reduced": Errors(
            f"Bias-reduced {clusters}", ("heteroscedasticity", "autocorrelation")
        ),
    }
    rotated = basis.coordinates @ floats(raw.cov_robust) @ basis.coordinates.T
    design = source.design(
        basis,
        (family, link.name),
        offset=glm.offset,
        estimates=lambda: (source.params, source.covariance()),
        link=link.name,
    )
    refits = theirs.constraint is None
    return source.fit(
        uses=uses,
        estimator=f"GEE ({family.name}, {link.name})",
        predictions=replace(glm.sample, trials=None),
        k=k,
        df_resid=float(len(source.y) - k),
        coefficients=lambda: [replace(block, terms=source.terms)],
        likelihood=Likelihood("quasi", lambda: np.nan, conditions=("GEE", family)),
        statistics={
            "deviance": lambda: family.deviance(glm.sample),
            "information_trace": lambda: float(np.trace(rotated)),
            "scale": lambda: float(raw.scale),
            "groups": lambda: theirs.num_group,
        },
        errors=errors.get(raw.cov_type, Errors("Model-based")),
        aliased=source.named(basis.aliased),
        design=design if refits else None,
        details=distributions.describe(family, link)
        | {"Working correlation": type(structure).__name__},
        remarks={
            "qic": "QIC weights its penalty by the variance function, which statsmodels omits."
        },
        limits="its rows are correlated within groups",
        clusters=theirs.groups,
        refit=partial(refit, source, recipe, read_gee) if refits else None,
        refitter=(lambda: RecipeFolds(recipe, _mean)) if refits else None,
        score=held_out(source, model),
    )
