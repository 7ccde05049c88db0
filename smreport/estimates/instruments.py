"""The tests that rest on the first stage of an instrumental-variables fit.

Each has the fit's own kind of covariance, with Stata's small-sample factors.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import optimize

from smreport.estimates.sandwich import reduced_form_sandwich
from smreport.estimates.wald import Method, Reference, WaldTest, wald
from smreport.likelihoods.instruments import Instruments
from smreport.model import thresholds
from smreport.model.fit import Fit
from smreport.numerics.arrays import Array, floats
from smreport.numerics.basis import Basis

ANGLES = 200  # at which the Anderson–Rubin test is tried, to find where its interval ends


class _AddedColumns:
    """An auxiliary regression on `base` and `added` columns, for F tests of the added ones."""

    def __init__(self, system: Instruments, base: Array, added: Array) -> None:
        self._system = system
        self._whole = whole = Basis(np.hstack([base, added]))
        base_rank = Basis(base).rank if base.size else 0
        in_base = slice(base.shape[1])
        rotation = np.linalg.svd(whole.coordinates[:, in_base] / whole.norms[in_base]).U
        self.axes = floats(whole.matrix @ whole.transform @ rotation[:, base_rank:])
        self._df_resid = system.count - whole.rank - system.absorbed
        self.df = min(self._df_resid, system.dependence.units - 1)

    def covariance(self, target: Array) -> Array:
        """Return the covariance of the target's coordinates on the added axes."""
        if self._df_resid <= 0:
            return np.full((self.axes.shape[1], self.axes.shape[1]), math.nan)
        return self._system.covariance_on(self.axes, self._whole.residuals(target), self._df_resid)

    def test(self, target: Array) -> WaldTest:
        return wald(target @ self.axes, Reference(self.covariance(target), self.df))


def _excluded_instruments(system: Instruments) -> _AddedColumns:
    return _AddedColumns(system, system.matrix[:, ~system.endogenous], system.instruments)


def first_stage(system: Instruments) -> dict[str, float]:
    """Return the first-stage F of each endogenous column, by name.

    With several, it is Sanderson and Windmeijer's (2016): what is left of each, given the others.
    """
    regression = _excluded_instruments(system)
    places = np.flatnonzero(system.endogenous).tolist()
    others = len(places) - 1
    strengths = {}
    for place in places:
        target = system.matrix[:, place]
        if others:
            target = system.two_stage_residuals(target, np.delete(system.matrix, place, axis=1))
        test = regression.test(target)
        strengths[system.terms[place].name] = test._replace(df=test.df - others).f
    return strengths


def endogeneity(system: Instruments) -> WaldTest:
    """Return Wu and Hausman's test, which adds the first stage's residuals to the regression."""
    endogenous = system.matrix.T[system.endogenous]
    residuals = np.column_stack([system.basis.residuals(column) for column in endogenous])
    return _AddedColumns(system, system.matrix, residuals).test(system.y)


def overidentification(system: Instruments) -> WaldTest:
    """Return Hansen's J, which with classical errors is Sargan's statistic."""
    errors = system.two_stage_residuals(system.y, system.matrix)
    df_resid = system.count - max(system.absorbed - 1, 0)
    covariance = system.covariance_on(system.axes, errors, df_resid)
    # The estimates use up as many moments as they have dimensions; the rest are tested.
    regressors = Basis(system.axes.T @ system.matrix)
    used = floats(regressors.matrix @ regressors.transform)
    spare = np.linalg.qr(used, mode="complete").Q[:, regressors.rank :]
    return wald(errors @ system.axes @ spare, Reference(spare.T @ covariance @ spare, math.inf))


@dataclass(frozen=True, eq=False)
class AndersonRubin:
    """The test of one endogenous coefficient that holds however weak the instruments are.

    If the coefficient is β, the instruments explain nothing of y − βx (Anderson and Rubin 1949).
    Each β is given as a number of standard errors from the estimate.
    """

    fit: Fit
    system: Instruments
    estimate: float
    std_error: float

    @classmethod
    def of(cls, fit: Fit) -> AndersonRubin:
        """Return the test of the fit's one endogenous coefficient."""
        system = fit.find(Instruments)
        assert system
        (term,) = compress(system.terms, system.endogenous)
        parameters = fit.parameters
        place = parameters.place_of(term)
        std_error = math.sqrt(parameters.covariance[place, place])
        return cls(fit, system, float(parameters.values[place]), std_error)

    @cached_property
    def _regression(self) -> _AddedColumns:
        return _excluded_instruments(self.system)

    @cached_property
    def _targets(self) -> tuple[Array, Array]:
        """Return y − βx at the estimate, and its change over one standard error."""
        endogenous = self.system.matrix[:, self.system.endogenous][:, 0]
        return self.system.y - self.estimate * endogenous, -self.std_error * endogenous

    def _cr2(self, target: Array) -> Reference | None:
        """Return the corrected test of the instruments, if there is one for these errors."""
        residuals = self.system.basis.residuals(target)
        sandwich = reduced_form_sandwich(self.fit, self.system, residuals)
        if sandwich is None:
            return None
        return sandwich.reference_on(self._regression.axes, self._regression.covariance(target))

    @cached_property
    def reference(self) -> Reference:
        """The test at the estimate: by CR2, where the fit's kind of covariance is too liberal."""
        at_estimate, _ = self._targets
        df = self._regression.df
        if cr2 := self._cr2(at_estimate):
            if cr2.method.is_withheld:
                return cr2
            is_liberal = cr2.own_rejection_rate(df) > thresholds.LIBERAL_RATE
            if is_liberal or self.fit.inference == "corrected":
                return cr2._replace(method=Method.ANDERSON_RUBIN_CR2)
        return Reference(self._regression.covariance(at_estimate), df, Method.ANDERSON_RUBIN)

    def _covariance(self, target: Array) -> Array:
        if self.reference.method is Method.ANDERSON_RUBIN:
            return self._regression.covariance(target)
        cr2 = self._cr2(target)
        assert cr2
        return cr2.covariance

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Return polynomials in the distance: for the coordinates, and for their covariance."""
        at_estimate, slope = self._targets
        constant = self.reference.covariance
        square = self._covariance(slope)
        linear = self._covariance(at_estimate + slope) - constant - square
        coordinates = floats([at_estimate, slope]) @ self._regression.axes
        return coordinates, floats([constant, linear, square])

    @property
    def first_stage_f(self) -> float:
        """The F of the instruments on the predictor, with the covariance that this test uses."""
        if self.reference.method.is_withheld:
            return math.nan
        coordinates, covariances = self._moments
        return wald(coordinates[1], self.reference._replace(covariance=covariances[2])).f

    def test(self, distance: float) -> WaldTest:
        coordinates, covariances = self._moments
        covariance = np.tensordot([1, distance, distance**2], covariances, 1)
        reference = self.reference._replace(covariance=covariance)
        return wald(coordinates[0] + distance * coordinates[1], reference)

    def interval(self, level: float) -> tuple[float, float]:
        """Return the least and greatest distances that are not rejected, which may be infinite."""

        def margin(angle: float) -> float:
            return self.test(math.tan(angle)).p_value - (1 - level)

        angles = np.linspace(-math.pi / 2, math.pi / 2, ANGLES + 1)
        accepted = np.flatnonzero([margin(angle) > 0 for angle in angles])
        if not accepted.size:
            return math.nan, math.nan  # the instruments disagree at every value
        first, last = accepted[0], accepted[-1]
        if first == 0 or last == ANGLES:
            return -math.inf, math.inf
        lower = optimize.brentq(margin, angles[first - 1], angles[first])
        upper = optimize.brentq(margin, angles[last], angles[last + 1])
        return math.tan(lower), math.tan(upper)
