"""A GEE's estimating equations, with its working correlation taken out."""

from typing import Any

import numpy as np

from smreport.likelihoods.glm import Glm
from smreport.model.scores import Scores
from smreport.numerics.arrays import Matrix, weighted
from smreport.numerics.clusters import rows_with_moments


def gee_scores(model: Any, glm: Glm, matrix: Matrix) -> Scores:
    """Return a few independent rows for each group, with that group's D′V⁻¹D and D′V⁻¹r."""
    sample = glm.predictions
    derivatives = matrix / glm.link.slope(sample.predicted)[:, None]
    deviations = np.sqrt(glm.family.variance(sample.predicted))
    weights = weighted(np.ones(len(matrix)), sample.precision)
    norms = np.linalg.norm(derivatives, axis=0)
    derivatives /= np.where(norms > 0, norms, 1)  # so that units cannot cause rounding error
    information = []
    scores = []
    for group, label in enumerate(model.group_labels):
        rows = model.group_indices[label]
        targets = derivatives[rows] * weights[rows, None], sample.errors[rows] * weights[rows]
        solved_derivatives, solved_errors = model.cov_struct.covariance_matrix_solve(
            sample.predicted[rows], group, deviations[rows], targets
        )
        information.append(derivatives[rows].T @ solved_derivatives)
        scores.append(derivatives[rows].T @ solved_errors)
    design, residuals = rows_with_moments(np.array(information), np.array(scores))
    groups, size, _ = design.shape
    clusters = np.repeat(np.arange(groups), size)
    return Scores(
        design.reshape(-1, size) * norms, None, residuals.ravel(), np.arange(size), clusters
    )
