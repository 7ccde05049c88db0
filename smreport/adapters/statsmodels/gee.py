"""Generalised estimating equations."""

import inspect
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from statsmodels.genmod.generalized_estimating_equations import GEE

from smreport.adapters.builders.regression import Regression, evaluate_at
from smreport.adapters.builders.single_equation import Identification, SingleEquation
from smreport.adapters.refit.quiet import quietly
from smreport.adapters.refit.refitter import ModelRefitter
from smreport.adapters.statsmodels import distributions
from smreport.adapters.statsmodels.gee_scores import gee_scores
from smreport.adapters.statsmodels.penalised import reads
from smreport.adapters.statsmodels.source import PER_ROW, SHIFTS, Source, check_groups, unless_ones
from smreport.likelihoods.glm import Glm
from smreport.model.capabilities import Absent, Likelihood, WorkingModel
from smreport.model.dependence import Dependence
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.model.standard_errors import ErrorKind, Errors, clustered
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis
from smreport.residuals.glm import GlmResiduals

CONSTRAINED = Absent("a constrained result does not record how to fit it again")
SETTLED_STEP = 1e-3  # in standard errors
LEAST_ITERATIONS = 100  # that a refit is allowed


@reads(GEE, unpenalised_has="cov_naive")
def read_gee(source: Source) -> Fit:
    raw, model = source.raw, source.model
    check_groups(source, model.group_indices)
    family = distributions.family_of(model.family)
    link = distributions.link_of(model.family.link)
    regression = Regression("GEE", family, link, PER_ROW, precision=unless_ones(model.weights))
    glm = evaluate_at(source, regression)
    working_weights, _ = glm.working
    basis = Basis(source.matrix, working_weights)
    restrictions = 0 if model.constraint is None else len(model.constraint.rhs)
    uncertainty = _uncertainty(source, basis)
    equation = SingleEquation(
        source=source,
        link=link,
        family=(family, link.name),
        identification=Identification.of(basis),
        covariance=lambda: uncertainty.covariance,
        ratio=distributions.ratio_name(glm),
        uses=PER_ROW,
        sampler=regression.sample,
        effective_rank=basis.rank - restrictions,
        test_df=raw.df_resid,
    )
    working_model, notes = _working_model(uncertainty, glm, basis, equation.df_resid)
    details = distributions.describe(family, link)
    details["Working correlation"] = type(model.cov_struct).__name__
    fit = equation.fit(
        converged=_has_settled(raw),
        estimator=f"GEE ({family.name}, {link.name})",
        errors=_errors(raw),
        details=details,
        notes=notes,
        predictions=replace(glm.predictions, trials=None),
        likelihood=Likelihood("quasi", lambda: np.nan, conditions=("GEE", family)),
        dependence=Dependence((model.groups,), in_model=True),
        refitter=partial(_refitter, source),
        residuals=cache(partial(_residuals, glm, equation)),
        scores=lambda: gee_scores(source.model, glm, source.matrix),
        extras=[working_model],
    )
    if restrictions:
        return replace(fit, design=CONSTRAINED, refitter=CONSTRAINED, residuals=CONSTRAINED)
    return fit


class Uncertainty(NamedTuple):
    """A GEE's scale, the covariance that the user chose, and the robust one."""

    scale: float
    covariance: Array
    robust: Array


def _uncertainty(source: Source, basis: Basis) -> Uncertainty:
    """Return the fit's own scale and covariances, unless some columns are redundant.

    statsmodels counts those in the scale's degrees of freedom, and inverts a singular matrix. So
    the model is fitted again without them. Zeros in their places make a generalised inverse, which
    is right for whatever the data identify.
    """
    raw = source.raw
    if basis.rank == source.size or source.model.constraint is not None:
        return Uncertainty(float(raw.scale), source.covariance(), floats(raw.cov_robust))
    kept = basis.independent
    refitter = _refitter(source).with_designs(exog=floats(source.matrix)[:, kept])
    with quietly():
        refit = refitter.solve(refitter.build())
    placing = np.eye(source.size)[:, kept]
    return Uncertainty(
        float(refit.scale),
        placing @ refit.cov_params() @ placing.T,
        placing @ refit.cov_robust @ placing.T,
    )


def _errors(raw: Any) -> Errors:
    clusters = (raw.model.num_group,)
    match raw.cov_type:
        case "robust":
            return clustered(clusters)
        case "bias_reduced":
            return clustered(clusters, kind=ErrorKind.BIAS_REDUCED)
        case _:
            return Errors(ErrorKind.MODEL_BASED)


def _working_model(
    uncertainty: Uncertainty, glm: Glm, basis: Basis, df_resid: float
) -> tuple[WorkingModel, list[Note]]:
    """Return the pieces of Pan's (2001) QIC, and notes on how they differ from statsmodels'."""
    sample = glm.predictions
    notes = [Note(Topic.QIC_PENALTY, metrics=("qic",))]
    dispersion = uncertainty.scale
    if dispersion == 1 and not (glm.family.has_scale or sample.is_binary):
        dispersion = glm.family.pearson(sample) / df_resid  # statsmodels only assumes 1
        notes.append(Note(Topic.QIC_DISPERSION, (dispersion,), ("qic",)))
    root = basis.coordinates  # of the information under independence, X'WX
    trace = np.trace(root @ uncertainty.robust @ root.T)
    return WorkingModel(glm.family.deviance(sample), trace, dispersion), notes


def _residuals(glm: Glm, equation: SingleEquation) -> GlmResiduals:
    is_bernoulli = glm.predictions.is_binary and glm.family.outcome == "binary"
    return GlmResiduals(glm, equation.matrix, equation.df_resid, 1 if is_bernoulli else None)


def _has_settled(raw: Any) -> bool:
    """Say whether the fit converged, or took a last step that was negligible.

    statsmodels' own test is of the score, whose size depends on the data's units.
    """
    if raw.converged:
        return True
    last_step = np.diff(raw.fit_history["params"][-2:], axis=0)
    if last_step.shape != (1, len(raw.params)):  # one iteration, or a constrained fit's parameters
        return False
    std_errors = np.sqrt(raw.cov_robust.diagonal())
    return bool((np.abs(last_step[0]) <= SETTLED_STEP * std_errors).all())


@dataclass(frozen=True, eq=False)
class GeeRefitter(ModelRefitter):
    """Refits a GEE, and judges its convergence as the reader does."""

    def succeeded(self, raw: Any) -> bool:
        return _has_settled(raw)


def _refitter(source: Source) -> GeeRefitter:
    raw, model = source.raw, source.model
    per_row: dict[str, Any] = source.per_row(*SHIFTS, "weights") | {"groups": model.groups}
    if _has_given_times(model):
        per_row["time"] = model.time
    if model.dep_data is not None:
        per_row["dep_data"] = np.asarray(model.dep_data)
    options = {
        "family": model.family,
        "cov_struct": _without_data(model.cov_struct),
        "update_dep": model.update_dep,
    }
    fit_options = {
        "cov_type": raw.cov_type,
        "scale": model.scaletype,
        "ctol": raw.ctol,
        "scaling_factor": model.scaling_factor,
        "maxiter": max(raw.maxiter, LEAST_ITERATIONS),
    }
    if model.ddof_scale != source.size:
        fit_options["ddof_scale"] = model.ddof_scale
    start = [("exog", source.params)]
    return GeeRefitter.of(
        source, read_gee, per_row, options=options, fit_options=fit_options, start=start
    )


def _has_given_times(model: Any) -> bool:
    """Say whether the user gave times. If not, the model makes some up, in its order of rows."""
    made_up = np.concatenate([np.arange(len(group)) for group in model.endog_li])[:, None]
    return model.time.dtype != float or not np.array_equal(model.time, made_up)


def _without_data(structure: Any) -> Any:
    """Copy a working correlation without what it derived from the rows that it last saw."""
    fresh = copy(structure)
    del fresh.model
    if "designx" in vars(fresh) and "designx" not in inspect.signature(type(fresh)).parameters:
        fresh.designx = None
    return fresh
