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
    """Predict the fitted rows without the random effects, which a new group would not have."""
    if not fit.dependence.in_model:
        return fit.required_predictions
    predictor = require(fit.predictor, "Validation")()
    return fit.required_predictions.predicting(
        predictor.mean(predictor.params, predictor.matrix, predictor.offset)
    )


@dataclass(frozen=True, eq=False)
class Completion:
    """This adds densities and deviances, and undoes a transform of the response. It pickles."""

    transform: Transform | None
    family: Family | None  # None unless a metric needs each row's density or deviance
    known_dispersion: float | None
    rank: float

    @classmethod
    def of(cls, member: Member, metrics: Sequence[Metric]) -> Completion:
        fit = member.as_fitted
        glm = fit.find(Glm)
        deviance = fit.find(Deviance)
        needs_densities = any(metric.elsewhere for metric in metrics)
        return cls(
            transform=member.transform,
            family=glm.family if glm and needs_densities else None,
            known_dispersion=deviance.dispersion if deviance else None,
            rank=fit.k,
        )

    @property
    def needs_training(self) -> bool:
        """Whether it uses the training residuals: for smearing, or to estimate a dispersion."""
        return bool(self.transform or (self.family and self.family.has_scale))

    def _dispersion(self, training: Predictions, family: Family) -> float:
        """Return the known dispersion, or Pearson's estimate from the training rows."""
        if self.known_dispersion:
            return self.known_dispersion
        if family.has_scale:
            return float(np.divide(family.pearson(training), training.count - self.rank))
        return 1.0

    def _with_densities(
        self, test: Predictions, training: Predictions, family: Family
    ) -> Predictions:
        """Add each test row's log density and deviance."""
        log_density = test.log_density
        if log_density is None:
            log_density = family.log_density(test, self._dispersion(training, family))
        deviance = weighted(family.unit_deviance(test.observed, test.predicted), test.precision)
        return replace(test, log_density=log_density, unit_deviance=deviance)

    def __call__(self, test: Predictions, training: Predictions) -> Predictions:
        """Complete the test rows, taking them from the modelled scale to the original units."""
        if self.family:
            test = self._with_densities(test, training, self.family)
        if self.transform is None:
            return test
        y = self.transform.undo(test.observed)
        log_density = test.log_density
        if log_density is not None:
            log_density = log_density + self.transform.log_slope(y)  # the Jacobian
        return replace(
            test,
            observed=y,
            predicted=self.transform.smear(test.predicted, training),  # Duan (1983)
            log_density=log_density,
            unit_deviance=None,
        )
