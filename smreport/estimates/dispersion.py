"""Pearson's test of dispersion, from which every verb takes its verdict of overdispersion."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from smreport.likelihoods.glm import Glm
from smreport.model import thresholds
from smreport.model.capabilities import CountErrors
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array
from smreport.residuals.glm import has_count_distribution, pearson_residuals

# From this ratio on, overdispersion is believed even if a few rows supply most of it.
_UNMISTAKABLE_RATIO = 2


@dataclass(frozen=True, eq=False)
class DispersionTest:
    """Pearson's χ² over its degrees of freedom, and a test that this ratio is 1.

    With small counts χ² varies far more than its usual reference: a squared residual has
    variance 2 + κ, not 2, where κ is the excess kurtosis (McCullagh and Nelder 1989, §4.4.5).
    So the ratio is referred to a scaled χ² with that variance, by Satterthwaite's method.
    """

    squares: Array  # of Pearson's residuals
    df_resid: float
    frequency: Array | None = None
    model_kurtosis: Callable[[], Array] | None = None  # each row's, if the model gives it

    @cached_property
    def ratio(self) -> float:
        return self._count * self._mean(self.squares) / self.df_resid

    @cached_property
    def p_value(self) -> float:
        """The two-sided p-value: a ratio below 1 counts against the model too."""
        df = self._effective_df()
        chi2 = df * self.ratio
        return float(2 * min(special.chdtrc(df, chi2), special.chdtr(df, chi2)))

    @property
    def is_overdispersed(self) -> bool:
        """Whether the ratio is both large enough to matter and significant.

        The level is laxer than other checks', as a miss leaves every test of the fit too liberal.
        """
        return self.ratio >= thresholds.OVERDISPERSION and self.p_value < thresholds.TEST_LEVEL

    @property
    def _count(self) -> float:
        return len(self.squares) if self.frequency is None else float(self.frequency.sum())

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.frequency))

    def _effective_df(self) -> float:
        """Return the df of the χ²/df that is as variable as the ratio."""
        sample_variance = self._mean((self.squares - self._mean(self.squares)) ** 2)
        if self.model_kurtosis:
            variance = 2 + self._mean(np.nan_to_num(self.model_kurtosis(), posinf=0))
        else:
            variance = sample_variance / max(self.ratio, 1) ** 2
        df = self.df_resid / max(variance / 2, 1)

        # One surprising count where the mean is tiny can supply the whole excess. An excess
        # that is within the ratio's empirical standard error counts as one standard error.
        excess = self.ratio - 1
        standard_error = np.sqrt(self._count * sample_variance) / self.df_resid
        if self.ratio < _UNMISTAKABLE_RATIO and 0 < excess < standard_error:
            return min(df, 2 / excess**2)
        return df


def glm_dispersion_test(glm: Glm, df_resid: float, assumed: float = 1) -> DispersionTest:
    """Test that a GLM's variance is `assumed` times its family's."""

    def kurtosis() -> Array:
        return np.asarray(glm.family.distribution(glm.predictions).stats("k"))

    return DispersionTest(
        pearson_residuals(glm) ** 2 / assumed,
        df_resid,
        glm.predictions.frequency,
        kurtosis if assumed == 1 and has_count_distribution(glm) else None,
    )


def count_dispersion_test(errors: CountErrors) -> DispersionTest | None:
    """Test the variance of a count model that is no GLM; None if it leaves no residual df."""
    squares = errors.pearson() ** 2
    df_resid = len(squares) - errors.spent
    return DispersionTest(squares, df_resid) if df_resid > 0 else None


def _test_fixed_dispersion(fit: Fit) -> DispersionTest | None:
    if errors := fit.find(CountErrors):
        return None if errors.has_dispersion else count_dispersion_test(errors)
    glm = fit.find(Glm)
    if not (glm and fit.likelihood and fit.likelihood.kind == "mass" and fit.df_resid > 0):
        return None
    estimates_dispersion = fit.likelihood.null_k > 1  # as a negative binomial does
    is_ungrouped_binary = glm.predictions.is_binary and glm.predictions.trials is None
    if estimates_dispersion or is_ungrouped_binary:
        return None
    return glm_dispersion_test(glm, fit.df_resid)


def dispersion_test(fit: Fit) -> DispersionTest | None:
    """Test the dispersion that the fit's likelihood fixes; None if it fixes none.

    Each fit is tested once, and the p-value is worked out only if it is asked for.
    """
    return fit.once(_test_fixed_dispersion)


def overdispersion(fit: Fit) -> float | None:
    """Return Pearson's ĉ if the fit is overdispersed, and otherwise None."""
    test = dispersion_test(fit)
    return test.ratio if test and test.is_overdispersed else None


def ignored_dispersion(fit: Fit) -> float | None:
    """Return the overdispersion that the fit's standard errors do not allow for."""
    return None if fit.errors.robust_to else overdispersion(fit)
