"""Generalised estimating equations."""

import inspect
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from statsmodels.genmod.generalized_estimating_equations import GEE

from smreport.adapters.builders.regression import Regression, evaluate_at
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import PER_ROW, SHIFTS, Source, data_changed, unless_ones
from smreport.model.capabilities import Absent, Likelihood, WorkingModel
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit, Flaws
from smreport.model.notes import Note, Topic
from smreport.model.parameters import Aliasing
from smreport.model.standard_errors import ErrorKind, Errors, clustered
from smreport.numerics.arrays import floats
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals

CONSTRAINED = Absent("a constrained result does not record how to fit it again")


def check_groups(source: Source, rows_by_group: Any) -> None:
    """Grouped models keep a copy of their data, which shows whether they have been edited."""
    model = source.model
    order = np.concatenate([rows_by_group[label] for label in model.group_labels])
    for now, then in ((model.endog, model.endog_li), (model.exog, model.exog_li)):
        if now.shape[1:] == then[0].shape[1:] and not np.array_equal(
            now[order], np.concatenate(then)
        ):
            raise data_changed()


def _has_settled(raw: Any) -> bool:
    """statsmodels' own test is of the score, whose size depends on the data's units."""
    steps = np.diff(raw.fit_history["params"][-2:], axis=0)
    if raw.converged or steps.shape != (1, len(raw.params)):
        return bool(raw.converged)
    return bool((np.abs(steps[0]) <= 1e-3 * np.sqrt(raw.cov_robust.diagonal())).all())


@dataclass(frozen=True, eq=False)
class GeeRefitter(ModelRefitter):
    def succeeded(self, raw: Any) -> bool:
        return _has_settled(raw)


def _without_data(structure: Any) -> Any:
    """A working correlation keeps arrays that it derived from the rows that it last saw."""
    settings = {*inspect.signature(type(structure)).parameters, "dep_params", "cov_nearest_method"}
    fresh = copy(structure)
    del fresh.model
    if "designx" in vars(fresh).keys() - settings:
        fresh.designx = None
    return fresh


def _refitter(source: Source) -> GeeRefitter:
    raw, model = source.raw, source.model
    per_row: dict[str, Any] = source.per_row(*SHIFTS, "weights") | {"groups": model.groups}
    made_up = np.concatenate([np.arange(len(y)) for y in model.endog_li])[:, None]
    # With no times given, the model makes some up, and not in the order of the rows.
    if model.time.dtype != float or not np.array_equal(model.time, made_up):
        per_row["time"] = model.time
    if model.dep_data is not None:
        per_row["dep_data"] = np.asarray(model.dep_data)
    structure = _without_data(model.cov_struct)
    fit_options = {"cov_type": raw.cov_type, "scale": model.scaletype, "ctol": raw.ctol}
    fit_options |= {"scaling_factor": model.scaling_factor, "maxiter": max(raw.maxiter, 100)}
    if model.ddof_scale != source.size:
        fit_options["ddof_scale"] = model.ddof_scale
    return GeeRefitter.of(
        source,
        read_gee,
        per_row,
        options={"family": model.family, "cov_struct": structure, "update_dep": model.update_dep},
        fit_options=fit_options,
        start=[("exog", source.params)],
    )


@reads(GEE, unpenalised_has="cov_naive")
def read_gee(source: Source) -> Fit:
    raw, theirs = source.raw, source.model
    check_groups(source, theirs.group_indices)
    family, link = distributions.family_of(theirs.family), distributions.link_of(theirs.family.link)
    model = Regression("GEE", family, link, PER_ROW, precision=unless_ones(theirs.weights))
    glm, covariance = evaluate_at(source, model), source.covariance()
    basis, constrained = Basis(source.matrix, glm.working[0]), theirs.constraint is not None
    k = basis.rank - (len(theirs.constraint.rhs) if constrained else 0)
    errors = Errors(ErrorKind.MODEL_BASED)
    methods = {"robust": ErrorKind.CLUSTERED, "bias_reduced": ErrorKind.BIAS_REDUCED}
    if method := methods.get(raw.cov_type):
        errors = clustered((theirs.num_group,), kind=method)
    rotated = basis.coordinates @ floats(raw.cov_robust) @ basis.coordinates.T
    design = source.design(basis, (family, link.name), offset=glm.offset)
    dispersion, notes = float(raw.scale), [Note(Topic.QIC_PENALTY, metrics=("qic",))]
    if dispersion == 1 and not (family.has_scale or glm.predictions.is_binary):
        dispersion = family.pearson(glm.predictions) / (len(source.y) - k)  # statsmodels assumes 1
        notes.append(Note(Topic.QIC_DISPERSION, (dispersion,), ("qic",)))

    def residuals() -> GlmResiduals:
        is_plain_binary = glm.predictions.is_binary and family.outcome == "binary"
        return GlmResiduals(glm, source.matrix, len(source.y) - k, 1 if is_plain_binary else None)

    return source.fit(
        uses=PER_ROW,
        estimator=f"GEE ({family.name}, {link.name})",
        coefficients=lambda: source.parameters(
            covariance,
            distributions.ratio_name(glm),
            df=source.inference_df(raw.df_resid),
            aliasing=Aliasing.of(basis),
        ),
        k=k,
        df_resid=float(len(source.y) - k),
        errors=errors,
        details=distributions.describe(family, link)
        | {"Working correlation": type(theirs.cov_struct).__name__},
        flaws=Flaws(_has_settled(raw), aliased=source.named(basis.aliased)),
        notes=notes,
        predictions=replace(glm.predictions, trials=None),
        likelihood=Likelihood("quasi", lambda: np.nan, conditions=("GEE", family)),
        design=CONSTRAINED if constrained else design,
        dependence=Dependence((theirs.groups,), in_model=True),
        predictor=lambda: model.predictor(source),
        refitter=CONSTRAINED if constrained else lambda: _refitter(source),
        residuals=CONSTRAINED if constrained else cache(residuals),
        extras=[WorkingModel(family.deviance(glm.predictions), np.trace(rotated), dispersion)],
    )
