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
from smreport.model.capabilities import Searched, Variances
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
    """Errors are root mean squares, and in sample they and `r` allow for the parameters."""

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
        """Never of least squares with an intercept, in sample: it has already rescaled."""
        return self.rescaled_error <= (1 - thresholds.RESCALING_GAIN) * self.error

    def standard(self, high_r: float | None, low_error: float | None) -> tuple[float, float]:
        """Both, where the one not given follows from the other."""
        if high_r is None:
            high_r = float(np.sqrt(max(1 - ((low_error or 0) / self.null_error) ** 2, 0)))
        return high_r, low_error or float(self.null_error * np.sqrt(1 - high_r**2))


def _null_columns(fit: Fit, absorbed: Collection[str]) -> Array:
    ones = np.ones((len(fit.required_predictions.observed), 1))
    if not (absorbed and fit.design):
        return ones
    kept = [place for place, t in enumerate(fit.design.terms().columns) if t.term_name in absorbed]
    return np.hstack([ones, fit.design.matrix()[:, kept]])


def _null_predictions(fit: Fit, basis: Basis) -> Array:
    p, glm, offset = (
        fit.required_predictions,
        fit.find(Glm),
        fit.design.offset if fit.design else None,
    )
    if glm and basis.rank == 1:
        return glm.null.predicted
    if glm and not glm.is_least_squares:
        start = glm.at(glm.link.forward(glm.null.predicted + 0 * p.observed))
        return start.improve(floats(basis.matrix @ basis.transform))[0].predictions.predicted
    if offset is not None and p.outcome == "count":
        return floats(np.exp(offset) * p.mean(p.observed) / p.mean(np.exp(offset)))
    return p.observed - basis.residuals(p.observed - (0 if offset is None else offset))


def _test_of_gain(fit: Fit, null: Basis, f_statistic: float) -> tuple[float, float]:
    """Return the p-value and df of the slopes beyond the null's.

    A fit with no design to test has only the F statistic of its sums of squares.
    """
    if fit.design and fit.design.has_constant():
        test = wald_test(slopes_beyond(fit, floats(null.matrix @ null.transform)))
        return test.p_value, test.df
    if fit.design and fit.likelihood and fit.likelihood.null_k == 0:  # as of first differences
        test = wald_test(design_coefficients(fit)[0])
        return test.p_value, test.df
    df = max(fit.k - null.rank, 1)
    df_resid = len(fit.required_predictions.observed) - fit.k
    return float(special.fdtrc(df, df_resid, f_statistic)), df


def _clarity(fit: Fit, null: Basis, f_statistic: float) -> Clarity:
    """Grade the gain by its test, where that can be trusted."""
    p_value, df = _test_of_gain(fit, null, f_statistic)
    has_few_clusters = fit.dependence.units < max(thresholds.FEWEST_CLUSTERS, 4 * df)
    if has_few_clusters or np.isnan(p_value) or fit.find(Searched) is not None:
        return Clarity.UNKNOWN
    if p_value >= thresholds.TEST_LEVEL:
        return Clarity.NOISE
    level = thresholds.OVERWHELMING if fit.dependence else thresholds.SIGNIFICANCE
    return Clarity.CLEAR if p_value < level else Clarity.DOUBTFUL


def _root_mean_square(p: Predictions, errors: Array, spent: float) -> float:
    return float(np.sqrt(p.sum(errors, errors) / (p.count - spent)))


def gain_in_sample(fit: Fit, absorbed: Collection[str]) -> Gain | None:
    """None if there is no predictor beyond the null's, or no count of the parameters."""
    p, rank = fit.required_predictions, fit.design.rank if fit.design else fit.k
    null = Basis(_null_columns(fit, absorbed), p.weights)
    if fit.find(Variances) and fit.design:
        p = p.predicting(floats(fit.design.matrix() @ design_coefficients(fit)[0].values))
    spent = rank if fit.find(Variances) else fit.k
    has_constant = not fit.design or fit.design.has_constant()
    if not (null.rank - (not has_constant) < rank and spent < p.count) or p.flat:
        return None
    null_errors = p.observed - _null_predictions(fit, null)
    error = _root_mean_square(p, p.errors, spent)
    null_error = _root_mean_square(p, null_errors, null.rank)
    explained = 1 - (error / null_error) ** 2
    ratio = 1 + explained / (1 - explained) * (p.count - null.rank) / max(spent - null.rank, 1)
    if null.rank == 1 and not (fit.design and fit.design.offset is not None):
        raw = max(METRICS["pearson_r"].function(p), 0)
        explained = 1 - (1 - raw**2) * (p.count - 1) / (p.count - max(spent, 2))
        ratio = 1 + explained / (1 - explained) * (p.count - 1) / max(spent - 1, 1)
    return Gain(error, null_error, float(np.sqrt(max(explained, 0))), _clarity(fit, null, ratio))


def gain_out_of_sample(fit: Fit, r: float) -> Gain | None:
    """Over the mean of these rows, where that is the model's own null."""
    p = fit.required_predictions
    if fixed_effects(fit, (), ()) or (fit.design and fit.design.offset is not None) or np.isnan(r):
        return None
    spread = _root_mean_square(p, p.centred - p.mean(p.centred), 0)
    return Gain(_root_mean_square(p, p.errors, 0), spread, max(r, 0), Clarity.CLEAR)
