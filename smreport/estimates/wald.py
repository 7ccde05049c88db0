"""A Wald statistic, and the distribution that it is referred to."""

import math
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from smreport.model import thresholds
from smreport.numerics.arrays import Array
from smreport.numerics.basis import clearly_definite


class Method(Enum):
    """Which test a hypothesis gets, or why it gets none."""

    OWN = auto()  # that of the fit's own summary
    # Corrections
    CR2 = auto()
    HC2 = auto()
    SATTERTHWAITE = auto()
    DISPERSION = auto()
    BARNARD_RUBIN = auto()
    POOLED_CORRECTION = auto()  # Barnard and Rubin's, of tests that were corrected already
    ANDERSON_RUBIN = auto()
    ANDERSON_RUBIN_CR2 = auto()
    # No sound test exists
    ONE_CLUSTER = auto()
    ONE_ROW = auto()
    FEW_UNITS = auto()
    LONG_MEMORY = auto()
    WEAK_INSTRUMENTS = auto()
    SEPARATION = auto()
    SEARCHED = auto()

    @cached_property
    def is_withheld(self) -> bool:
        return self in WHY_UNTESTED

    @property
    def is_correction(self) -> bool:
        return self is not Method.OWN and not self.is_withheld

    @property
    def is_anderson_rubin(self) -> bool:
        return self in (Method.ANDERSON_RUBIN, Method.ANDERSON_RUBIN_CR2)


# Each follows "because". They are here as a metric gives its own reason for having no value.
WHY_UNTESTED = {
    Method.ONE_CLUSTER: "an estimate rests on a single cluster",
    Method.ONE_ROW: "an estimate rests on a single row",
    Method.FEW_UNITS: "the clusters, rows or periods are too few",
    Method.LONG_MEMORY: "the series is too short or too persistent for these HAC errors",
    Method.WEAK_INSTRUMENTS: "the instruments are weak",
    Method.SEPARATION: "a coefficient has no finite estimate",
    Method.SEARCHED: "the terms were chosen by a search of the same data",
}


class Reference(NamedTuple):
    """The covariance that a test uses, and the df of its t or F: infinite for z or χ².

    `own_variance` is the share of that covariance which the fit's own is expected to reach.
    """

    covariance: Array
    df: float
    method: Method = Method.OWN
    own_variance: float = 1

    @classmethod
    def withheld(cls, restrictions: int, reason: Method) -> Reference:
        return cls(np.full((restrictions, restrictions), math.nan), math.nan, reason, 0)

    def own_rejection_rate(self, own_df: float) -> float:
        """Return how often the fit's own 5% test rejects a true null, if this one is right."""
        if self.method.is_withheld:
            return 1
        restrictions = len(self.covariance)
        critical = special.fdtri(restrictions, min(own_df, 1e9), 1 - thresholds.TEST_LEVEL)
        return float(special.fdtrc(restrictions, min(self.df, 1e9), self.own_variance * critical))


class WaldTest(NamedTuple):
    """The test that several estimates are all zero. `df_resid` is infinite for a χ² test."""

    chi2: float
    df: int
    df_resid: float
    method: Method = Method.OWN

    @property
    def is_f(self) -> bool:
        return math.isfinite(self.df_resid)

    @property
    def f(self) -> float:
        return self.chi2 / self.df if self.df > 0 else math.nan

    @property
    def statistic(self) -> float:
        return self.f if self.is_f else self.chi2

    @property
    def p_value(self) -> float:
        if self.is_f:
            return float(special.fdtrc(self.df, self.df_resid, self.f))
        return float(special.chdtrc(self.df, self.chi2))


def wald(values: Array, reference: Reference) -> WaldTest:
    """Test that the values are zero. The statistic is NaN if the covariance is singular."""
    chi2 = math.nan
    if clearly_definite(reference.covariance, 1e-11):
        chi2 = float(values @ np.linalg.solve(reference.covariance, values))
    return WaldTest(chi2, len(values), reference.df, reference.method)
