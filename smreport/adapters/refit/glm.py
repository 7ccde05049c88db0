"""Refits of a GLM, and its quick folds."""

from dataclasses import dataclass, replace
from typing import Self

from smreport.adapters.refit.refitter import ModelRefitter
from smreport.likelihoods.glm import Glm
from smreport.likelihoods.glm_folds import GlmFolds, LeastSquaresFolds
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.folds import Folds
from smreport.numerics.arrays import Array
from smreport.numerics.basis import Basis


@dataclass(frozen=True, eq=False)
class GlmRefitter(ModelRefitter):
    """Refits a GLM with statsmodels, but solves its folds directly."""

    def with_designs(self, **designs: Array) -> Self:
        """Change the columns, and leave the start to statsmodels.

        From the estimates of a nearly separated fit, Newton's steps diverge.
        """
        return replace(self, arrays={**self.arrays, **designs}, start=())

    def folds(self, fit: Fit) -> Folds:
        """Return the folds, with no trial refit.

        The audit has shown that the estimates solve the equations that these folds solve.
        """
        design = require(fit.design, "Cross-validation")
        glm = fit.find(Glm)
        assert glm
        basis = Basis(design.matrix(), glm.predictions.weights)
        if glm.is_least_squares:
            return LeastSquaresFolds(glm, basis)
        return GlmFolds(glm, basis)
