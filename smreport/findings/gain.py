"""What a model's predictors add to its own null: the offset, and any fixed or random effects."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.estimates.inference import wald_test
from smreport.estimates.restrictions import design_coefficients, slopes_beyond
from smreport.likelihoods.glm import Glm
from smreport.metrics import METRICS
from smreport.metrics.increments import fixed_effects
from smreport.model import thresholds
from smreport.model.capabilities import Variances
from smreport.model.fit import Fit
from smreport.model.predictions import Predictions
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis


class Clarity(Enum):
    CLEAR = auto()
    DOUBTFUL = auto()
    NOISE = auto()
    UNKNOWN = auto()  # the fit has no test that can be trusted


class Gain(NamedTuple):
    """A model's RMSE beside its null's. In sample, both and `r` allow for the parameters."""

    error: float
    null_error: float
    r: float
    clarity: Clarity

    @property
    def cut(self) -> float:
        return 1 - self.error / self.null_error

    @property
    def rescaled_error(self) -> float:
        return float(self.null_error * np.sqrt(1 - self.r**2))

    @property
    def is_biased(self) -> bool:
        """Whether rescaling the predictions would help, as it never does for plain OLS."""
        return self.rescaled_error <= (1 - thresholds.RESCALING_GAIN) * self.error

    def standard(self, high_r: float | None, low_error: float | None) -> tuple[float, float]:
        """Return a high r and a low error, where the one not given follows from the other."""
        if high_r is None:
            high_r = float(np.sqrt(max(1 - ((low_error or 0) / self.null_error) ** 2, 0)))
        return high_r, low_error or float(self.null_error * np.sqrt(1 - high_r**2))


def _null_columns(fit: Fit, absorbed: Collection[str]) -> Array:
    ones = np.ones((len(fit.required_predictions.observed), 1))
    if not (absorbed and fit.design):
        return ones
    kept = [place for place, t in enumerate(fit.design.terms().columns) if t.term_name in absorbed]
    return np.hstack([ones, fit.design.matrix()[:, kept]])


def _null_predictions(fit: Fit, null: Basis) -> Array:
    """Return the predictions of the same model with only the null's columns."""
    sample = fit.required_predictions
    glm = fit.find(Glm)
    offset = fit.design.offset if fit.design else None
    if glm and null.rank == 1:
        return glm.null.predicted
    if glm and not glm.is_least_squares:
        start = np.broadcast_to(glm.null.predicted, sample.observed.shape)
        fitted, _ = glm.at(glm.link.forward(start)).improve(floats(null.matrix @ null.transform))
        return fitted.predictions.predicted
    if offset is None:
        return sample.observed - null.residuals(sample.observed)
    if sample.outcome == "count":
        exposure = np.exp(offset)
        return floats(exposure * sample.mean(sample.observed) / sample.mean(exposure))
    return sample.observed - null.residuals(sample.observed - offset)


def _p_value_of_gain(fit: Fit, null: Basis, f_statistic: float) -> float:
    """Test the slopes beyond the null's.

    A fit with no design to test has only the F statistic of its sums of squares, which takes its
    rows to be independent.
    """
    if fit.design and fit.design.has_constant():
        return wald_test(slopes_beyond(fit, floats(null.matrix @ null.transform))).p_value
    if fit.design and fit.likelihood and fit.likelihood.null_k == 0:  # as of first differences
        return wald_test(design_coefficients(fit)[0]).p_value
    if fit.dependence and not fit.dependence.in_model:
        return np.nan
    df_resid = len(fit.required_predictions.observed) - fit.k
    return float(special.fdtrc(max(fit.k - null.rank, 1), df_resid, f_statistic))


def _clarity(p_value: float) -> Clarity:
    if np.isnan(p_value):
        return Clarity.UNKNOWN
    if p_value >= thresholds.TEST_LEVEL:
        return Clarity.NOISE
    return Clarity.CLEAR if p_value < thresholds.SIGNIFICANCE else Clarity.DOUBTFUL


def _root_mean_square(sample: Predictions, errors: Array, parameters: float) -> float:
    return float(np.sqrt(sample.sum(errors, errors) / (sample.count - parameters)))


def _has_offset(fit: Fit) -> bool:
    return bool(fit.design and fit.design.offset is not None)


def gain_in_sample(fit: Fit, absorbed: Collection[str]) -> Gain | None:
    """Return the gain on the fitted rows; None if nothing is beyond the null, or k is unknown."""
    sample = fit.required_predictions
    rank = fit.design.rank if fit.design else fit.k
    parameters = fit.k
    if fit.find(Variances) and fit.design:  # only the fixed effects are credited
        fixed = floats(fit.design.matrix() @ design_coefficients(fit)[0].values)
        sample = sample.predicting(fixed)
        parameters = rank
    null = Basis(_null_columns(fit, absorbed), sample.weights)
    has_constant = not fit.design or fit.design.has_constant()
    null_rank = null.rank if has_constant else null.rank - 1
    if not (null_rank < rank and parameters < sample.count) or sample.flat:
        return None

    error = _root_mean_square(sample, sample.errors, parameters)
    null_errors = sample.observed - _null_predictions(fit, null)
    null_error = _root_mean_square(sample, null_errors, null.rank)
    if null.rank == 1 and not _has_offset(fit):  # from r, so that a biased fit is not penalised
        r = max(METRICS["pearson_r"].function(sample), 0)
        adjusted_r2 = 1 - (1 - r**2) * (sample.count - 1) / (sample.count - max(parameters, 2))
    else:
        adjusted_r2 = 1 - (error / null_error) ** 2
    df_ratio = (sample.count - null.rank) / max(parameters - null.rank, 1)
    f_statistic = 1 + adjusted_r2 / (1 - adjusted_r2) * df_ratio
    clarity = _clarity(_p_value_of_gain(fit, null, f_statistic))
    return Gain(error, null_error, float(np.sqrt(max(adjusted_r2, 0))), clarity)


def gain_out_of_sample(fit: Fit, r: float) -> Gain | None:
    """Return the gain over the mean of held-out rows, where that is the model's own null."""
    if fixed_effects(fit, (), ()) or _has_offset(fit) or np.isnan(r):
        return None
    sample = fit.required_predictions
    null_error = _root_mean_square(sample, sample.centred - sample.mean(sample.centred), 0)
    return Gain(_root_mean_square(sample, sample.errors, 0), null_error, max(r, 0), Clarity.CLEAR)
