"""The tests that rest on the first stage of an instrumental-variables fit.

Each has the fit's own kind of covariance, with Stata's small-sample factors.
"""

import math
from dataclasses import replace

import numpy as np

from smreport.estimates.estimates import Estimates, standalone
from smreport.estimates.inference import WaldTest, wald_test
from smreport.likelihoods.instruments import Instruments
from smreport.model.coefficients import Coefficients
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


def _auxiliary(values: Array, covariance: Array, df: float | None) -> Estimates:
    """Return the coefficients of an auxiliary regression, so that they are tested as any are."""
    block = Coefficients(
        [""] * len(values), values, np.sqrt(covariance.diagonal()), df, covariance=covariance
    )
    return standalone(block)


def _added_columns_test(system: Instruments, target: Array, base: Array, added: Array) -> WaldTest:
    """Test, by F, what some columns add to the regression of `target` on `base`."""
    whole = Basis(np.hstack([base, added]))
    base_rank = Basis(base).rank if base.size else 0
    in_base = slice(base.shape[1])
    rotation = np.linalg.svd(whole.coordinates[:, in_base] / whole.norms[in_base]).U
    axes = floats(whole.matrix @ whole.transform @ rotation[:, base_rank:])
    df_resid = system.count - whole.rank - system.absorbed
    covariance = np.full((axes.shape[1], axes.shape[1]), math.nan)
    if df_resid > 0:
        covariance = system.covariance_on(axes, whole.residuals(target), df_resid)
    df = min(df_resid, system.dependence.units - 1)
    return wald_test(_auxiliary(target @ axes, covariance, df))


def first_stage(system: Instruments) -> dict[str, float]:
    """Return the first-stage F of each endogenous column, by name.

    With several, it is Sanderson and Windmeijer's (2016): what is left of each, given the others.
    """
    exogenous = system.matrix[:, ~system.endogenous]
    places = np.flatnonzero(system.endogenous).tolist()
    others = len(places) - 1
    strengths = {}
    for place in places:
        target = system.matrix[:, place]
        if others:
            target = system.two_stage_residuals(target, np.delete(system.matrix, place, axis=1))
        test = _added_columns_test(system, target, exogenous, system.instruments)
        strengths[system.terms[place].name] = replace(test, df=test.df - others).f
    return strengths


def endogeneity(system: Instruments) -> WaldTest:
    """Return Wu and Hausman's test, which adds the first stage's residuals to the regression."""
    endogenous = system.matrix.T[system.endogenous]
    residuals = np.column_stack([system.basis.residuals(column) for column in endogenous])
    return _added_columns_test(system, system.y, system.matrix, residuals)


def overidentification(system: Instruments) -> WaldTest:
    """Return Hansen's J, which with classical errors is Sargan's statistic."""
    errors = system.two_stage_residuals(system.y, system.matrix)
    df_resid = system.count - max(system.absorbed - 1, 0)
    moments = _auxiliary(
        errors @ system.axes, system.covariance_on(system.axes, errors, df_resid), None
    )
    # The estimates use up as many moments as they have dimensions; the rest are tested.
    regressors = Basis(system.axes.T @ system.matrix)
    used = floats(regressors.matrix @ regressors.transform)
    spare = np.linalg.qr(used, mode="complete").Q[:, regressors.rank :]
    return wald_test(moments.combined(spare.T))
