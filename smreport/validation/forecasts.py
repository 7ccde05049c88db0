"""Completes a model's predictions for other rows with what only its training rows can tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smreport.comparison.sets import Member
from smreport.comparison.transforms import Transform
from smreport.likelihoods.families import Family
from smreport.likelihoods.glm import Glm
from smreport.metrics import Metric
from smreport.model.capabilities import Deviance, require
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import weighted


def as_for_new_rows(fit: Fit) -> Predictions:
    """In sample, but without the random effects that a new group would not have."""
    if not fit.dependence.in_model:
        return fit.required_predictions
    predictor = require(fit.predictor, "Validation")()
    return fit.required_predictions.predicting(
        predictor.mean(predictor.params, predictor.matrix, predictor.offset)
    )


@dataclass(frozen=True, eq=False)
class Completion:
    """It pickles. `family` is None unless a metric needs each row's density or deviance."""

    transform: Transform | None
    family: Family | None
    dispersion: float | None  # where it is not estimated
    rank: float

    @classmethod
    def of(cls, member: Member, metrics: Sequence[Metric]) -> Completion:
        fit = member.as_fitted
        glm, deviance = fit.find(Glm), fit.find(Deviance)
        family = glm.family if glm and any(metric.elsewhere for metric in metrics) else None
        return cls(member.transform, family, deviance and deviance.dispersion, fit.k)

    @property
    def needs_training(self) -> bool:
        return bool(self.transform or (self.family and self.family.has_scale))

    def _pointwise(self, test: Predictions, training: Predictions, family: Family) -> Predictions:
        deviance = weighted(family.unit_deviance(test.observed, test.predicted), test.precision)
        if test.log_density is None:
            scale = self.dispersion or 1.0
            if family.has_scale and not self.dispersion:
                scale = np.divide(family.pearson(training), training.count - self.rank)
            test = replace(test, log_density=family.log_density(test, scale))
        return replace(test, unit_deviance=deviance)

    def __call__(self, test: Predictions, training: Predictions) -> Predictions:
        """Both are on the modelled scale, and the result is in the original units."""
        test = self._pointwise(test, training, self.family) if self.family else test
        if self.transform is None:
            return test
        y, density = self.transform.undo(test.observed), test.log_density
        return replace(
            test,
            observed=y,
            predicted=self.transform.smear(test.predicted, training),
            log_density=None if density is None else density + self.transform.log_slope(y),
            unit_deviance=None,
        )
