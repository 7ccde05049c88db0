"""Whether a likelihood can bear a conclusion."""

import numpy as np

from smreport.estimates.dispersion import overdispersion
from smreport.estimates.restrictions import design_coefficients
from smreport.metrics.likelihood import QUASI, sample_size
from smreport.model import thresholds
from smreport.model.capabilities import Searched, WorkingModel
from smreport.model.fit import Fit
from smreport.model.notes import Topic
from smreport.residuals.glm import GlmResiduals


def _contradicts_likelihood(fit: Fit) -> bool:
    """Say whether robust errors are well above those that the likelihood would give."""
    residuals = fit.residuals() if fit.residuals else None
    if not (fit.design and isinstance(residuals, GlmResiduals)):
        return True
    basis = residuals.basis
    classical = np.sum(basis.transform**2, axis=1) * (overdispersion(fit) or residuals.dispersion)
    inflation = design_coefficients(fit)[0].covariance.diagonal() / classical
    return bool((inflation[~basis.aliased] > thresholds.VARIANCE_INFLATION).any())


def standing_doubt(fit: Fit) -> Topic | None:
    """Return the reason, if there is one, why none of this model's criteria may be graded."""
    if fit.find(WorkingModel) or (fit.dependence and not fit.dependence.in_model):
        return Topic.UNGRADED_CLUSTERED if fit.dependence.clusters else Topic.UNGRADED_SERIAL
    if fit.likelihood and fit.likelihood.kind == "working":
        return Topic.UNGRADED_WORKING
    if fit.errors.robust_to and _contradicts_likelihood(fit):
        return Topic.UNGRADED_HETEROSCEDASTIC
    return Topic.UNGRADED_SEARCHED if fit.find(Searched) else None


def is_crowded(fit: Fit) -> bool:
    """Say whether the rows are too few for a likelihood ratio to follow its χ² law."""
    return sample_size(fit) < thresholds.ROWS_PER_PARAMETER * fit.k


def criterion_doubt(key: str, fit: Fit, *, crowded: bool) -> Topic | None:
    """Return why a criterion may not be graded, given the model whose assumptions it rests on."""
    if reason := standing_doubt(fit):
        return reason
    if key not in QUASI and overdispersion(fit):
        return Topic.UNGRADED_OVERDISPERSED
    return Topic.UNGRADED_CROWDED if crowded and key not in ("aicc", "qaicc") else None


def doubt(fit: Fit) -> Topic | None:
    """Return the reason, if there is one, why this model's AIC, BIC and BIC′ are not graded."""
    return criterion_doubt("bic", fit, crowded=is_crowded(fit))
