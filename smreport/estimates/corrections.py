"""Chooses the test of a hypothesis: the fit's own where it is sound, and else one that is."""

import math
from dataclasses import replace
from itertools import compress
from statistics import harmonic_mean

import numpy as np

from smreport.estimates.dispersion import dispersion_test, ignored_dispersion
from smreport.estimates.estimates import Estimates, coefficients
from smreport.estimates.instruments import AndersonRubin, first_stage
from smreport.estimates.pooled_tests import pooled_test
from smreport.estimates.sandwich import sandwiches
from smreport.estimates.satterthwaite import satterthwaite
from smreport.estimates.serial import serial_reference
from smreport.estimates.wald import Method, Reference
from smreport.likelihoods.instruments import Instruments
from smreport.likelihoods.mixed import MixedModel
from smreport.model import thresholds
from smreport.model.capabilities import Deviance, Imputed, Searched
from smreport.model.fit import Fit
from smreport.numerics.arrays import Mask
from smreport.numerics.basis import clearly_definite


def _estimates_scale(fit: Fit) -> bool:
    """Say whether the covariance rests on a dispersion that was estimated from the residuals."""
    deviance = fit.find(Deviance)
    if deviance is None or deviance.dispersion or not fit.likelihood:
        return False
    return fit.likelihood.estimates_scale or fit.likelihood.kind == "quasi"


def own_df(fit: Fit, restrictions: int = 1) -> float:
    """Return the df of the fit's own test, which is infinite for z and χ².

    One restriction has the t or z of the fit's summary. Several have F if a scale was estimated.
    """
    if fit.parameters.df is not None:
        return fit.parameters.df
    if restrictions > 1 and _estimates_scale(fit):
        return fit.errors.df or fit.df_resid
    return math.inf


def _scales_by_dispersion(fit: Fit) -> bool:
    if fit.inference == "corrected":
        return not fit.errors.robust_to and dispersion_test(fit) is not None
    return fit.inference == "auto" and ignored_dispersion(fit) is not None


def needs_wald_test(fit: Fit) -> bool:
    """Say whether robust errors or overdispersion deny the fit's likelihood-ratio test."""
    return bool(fit.errors.robust_to) or _scales_by_dispersion(fit)


def _weakly_instrumented(fit: Fit) -> list[int]:
    """Return the places of the endogenous coefficients, if their own tests are not to be used."""
    system = fit.find(Instruments)
    if system is None:
        return []
    places = [fit.parameters.place_of(term) for term in compress(system.terms, system.endogenous)]
    if len(places) == 1 and fit.inference == "corrected":
        return places
    return [] if fit.once(_has_strong_instruments) else places


def _has_strong_instruments(fit: Fit) -> bool:
    """Say whether the first-stage F reaches its threshold, even allowing for few clusters."""
    system = fit.find(Instruments)
    assert system
    strengths = list(first_stage(system).values())
    if len(strengths) == 1 and fit.dependence.clusters:
        (term,) = compress(system.terms, system.endogenous)
        main = coefficients(fit)[0]
        endogenous = main.take([list(main.labels).index(term)])
        if not all(sandwich.is_ample(endogenous) for sandwich in fit.once(sandwiches)):
            strengths.append(fit.once(AndersonRubin.of).first_stage_f)
    return all(strength >= thresholds.FIRST_STAGE_F for strength in strengths)


def _for_weak_instruments(hypothesis: Estimates) -> Reference | None:
    weak = hypothesis.fit.once(_weakly_instrumented)
    if not weak or not hypothesis.jacobian[:, weak].any():
        return None
    if len(weak) == len(hypothesis.values) == np.count_nonzero(hypothesis.jacobian) == 1:
        method = hypothesis.fit.once(AndersonRubin.of).reference.method
        if method.is_withheld:
            return Reference.withheld(1, method)
        return Reference(hypothesis.covariance, math.nan, method)
    if hypothesis.fit.once(_has_strong_instruments):
        return None
    return Reference.withheld(len(hypothesis.values), Method.WEAK_INSTRUMENTS)


def _for_imputations(hypothesis: Estimates, imputed: Imputed) -> Reference | None:
    """Return the pooled test. If the fits to the imputed sets need corrections, it pools those."""
    fit = hypothesis.fit
    if fit.parameters.between is None or not clearly_definite(hypothesis.covariance, 1e-11):
        return None
    between = hypothesis.jacobian @ fit.parameters.between @ hypothesis.jacobian.T
    within = hypothesis.covariance - between
    df_complete = imputed.df_complete
    method = Method.BARNARD_RUBIN

    tests = [choose_test(replace(hypothesis, fit=analysis)) for analysis in fit.analyses]
    for test in tests:
        if test.method.is_withheld:
            return test
        if test.method.is_anderson_rubin:  # it has no variance to pool
            return Reference.withheld(len(within), Method.WEAK_INSTRUMENTS)
    if any(test.method.is_correction for test in tests):
        within = np.mean([test.covariance for test in tests], axis=0)
        df_complete = harmonic_mean([min(test.df, df_complete) for test in tests])
        method = Method.POOLED_CORRECTION
    if not clearly_definite(within, 1e-11):
        return Reference(np.full_like(within, math.nan), math.nan, method)

    covariance, df = pooled_test(within, between, imputed.sets, df_complete)
    if not fit.analyses:  # the total is then the only part that is known exactly
        covariance = hypothesis.covariance
    return Reference(covariance, df, method)


def _for_few_units(hypothesis: Estimates, df: float) -> Reference | None:
    """Return a correction if few clusters, rows or periods make the fit's own test too liberal."""
    fit = hypothesis.fit
    restrictions = len(hypothesis.values)
    if fit.dependence.time is not None:
        if serial_reference(hypothesis).own_rejection_rate(df) > thresholds.UNSOUND_RATE:
            return Reference.withheld(restrictions, Method.LONG_MEMORY)
        return None

    for sandwich in fit.once(sandwiches):
        mixed = fit.find(MixedModel) is not None
        can_correct = mixed or sandwich.can_correct
        must_correct = can_correct and fit.inference == "corrected"
        if not must_correct and sandwich.is_ample(hypothesis):
            continue
        corrector = fit.once(satterthwaite) if mixed else sandwich
        reference = corrector.reference(hypothesis) if corrector else None
        if reference is None:
            continue
        rate = reference.own_rejection_rate(df)
        if reference.method.is_withheld or must_correct:
            return reference
        if can_correct and rate > thresholds.LIBERAL_RATE:
            return reference
        if rate > thresholds.UNSOUND_RATE:
            return Reference.withheld(restrictions, Method.FEW_UNITS)
    return None


def _rests_on_units(fit: Fit) -> bool:
    """Say whether the covariance is only as good as the count of clusters, rows or periods."""
    return bool(fit.errors.robust_to) or fit.find(MixedModel) is not None


def _correction(hypothesis: Estimates, df: float) -> Reference | None:
    fit = hypothesis.fit
    if fit.find(Searched) is not None:
        return Reference.withheld(len(hypothesis.values), Method.SEARCHED)
    if hypothesis.diverging.any():  # its robust error stays small while the estimate grows
        return Reference.withheld(len(hypothesis.values), Method.SEPARATION)
    if imputed := fit.find(Imputed):
        return _for_imputations(hypothesis, imputed)
    if _scales_by_dispersion(fit):
        pearson = dispersion_test(fit)
        assert pearson
        return Reference(hypothesis.covariance * pearson.ratio, pearson.df_resid, Method.DISPERSION)
    for_few_units = _for_few_units(hypothesis, df) if _rests_on_units(fit) else None
    if for_few_units and for_few_units.method.is_withheld:
        return for_few_units  # Anderson and Rubin's test needs the same units
    return _for_weak_instruments(hypothesis) or for_few_units


def choose_test(hypothesis: Estimates) -> Reference:
    """Return the covariance and the distribution with which these estimates are tested together."""
    df = own_df(hypothesis.fit, len(hypothesis.values))
    as_fitted = Reference(hypothesis.covariance, df)
    if hypothesis.fit.inference == "fit" or not len(hypothesis.values):
        return as_fitted
    return _correction(hypothesis, df) or as_fitted


def may_need_correction(estimates: Estimates) -> Mask:
    """Mark the estimates for which `choose_test` might not give the fit's own test.

    This spares a table of a sound fit from asking about each coefficient in turn.
    """
    fit = estimates.fit
    has_error = np.isfinite(estimates.std_errors) & ~estimates.diverging
    if fit.inference == "fit" or estimates.meaning.role == "extras":
        return np.zeros_like(has_error)
    if fit.find(Searched) or fit.find(Imputed) or _scales_by_dispersion(fit):
        return has_error
    if fit.inference == "corrected" or fit.once(_weakly_instrumented):
        return has_error
    if not _rests_on_units(fit):
        return np.zeros_like(has_error)
    if fit.dependence.time is not None:
        return has_error
    are_ample = np.ones_like(has_error)
    for sandwich in fit.once(sandwiches):
        are_ample &= sandwich.are_ample(estimates)
    return np.asarray(has_error & ~are_ample)
