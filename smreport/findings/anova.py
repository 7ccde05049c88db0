"""The test of each of a fit's terms, with sums of squares where it is least squares."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates, coefficients, stacked
from smreport.estimates.inference import wald_test
from smreport.estimates.restrictions import require_joint_covariance, type_two_test
from smreport.estimates.type_three import Coding, TypeThree, coding_of
from smreport.estimates.wald import WaldTest
from smreport.findings.coefficients import is_indicator
from smreport.findings.gaps import Gap, gap_in
from smreport.findings.hypotheses import require_covariance
from smreport.formula.terms import Column, Factor, Term, Terms
from smreport.likelihoods.instruments import Instruments
from smreport.model.capabilities import Deviance
from smreport.model.fit import Fit
from smreport.numerics.arrays import floats
from smreport.numerics.basis import Basis

NO_TEST = WaldTest(math.nan, 0, math.nan)


class TermTest(NamedTuple):
    """One term's test. `title` is that of its equation, unless that is the main one."""

    title: str
    name: str
    factors: Sequence[Factor]
    test: WaldTest
    gap: Gap | None
    at_zero: Sequence[Factor]  # the numeric variables that a Type III test holds at zero
    tests_constant: bool  # the term stands in for the intercept, which is tested with it
    sum_sq: float = math.nan
    partial_eta2: float = math.nan


class TermTests(NamedTuple):
    """Every term's test. Only least squares has a `residual_sum_sq`."""

    fit: Fit
    kind: int
    terms: Sequence[TermTest]
    residual_sum_sq: float | None
    spans_outcomes: bool  # each test is of a term's coefficients for every outcome


@dataclass(frozen=True)
class _Tester:
    """Tests the terms of some equations that have the same columns, in all of them at once."""

    equations: Sequence[Estimates]
    kind: int

    @property
    def columns(self) -> Sequence[Column]:
        return self.equations[0].labels

    @cached_property
    def together(self) -> Estimates:
        return stacked(self.equations) if len(self.equations) > 1 else self.equations[0]

    @cached_property
    def terms(self) -> dict[str, Term]:
        return Terms(self.together.labels).by_name

    def factors(self, term: Term) -> list[Factor]:
        """Return one Factor for each of a term's variables."""
        columns = [self.together.labels[place] for place in term.places]
        fullest = max(columns, key=lambda column: len(column.factors))
        return list(fullest.factors)

    def _higher(self, term: Term) -> list[Term]:
        return [other for other in self.terms.values() if other.contains(term)]

    def _holds_constant(self, term: Term) -> bool:
        """Say whether a term has a dummy for every level in place of an intercept, as in 0 + g."""
        main = self.together.fit.parameters.main
        if not (main and main.matrix and self.together.meaning.role == "main"):
            return False
        if len(term.places) < 2 or not all(column.factors for column in self.columns):
            return False
        return Basis(main.matrix()[:, term.places]).spans(np.ones(len(main.matrix())))

    @cached_property
    def _codings(self) -> dict[str, Coding]:
        """The coding of each factor whose levels are averaged. A 0/1 variable counts as one."""
        fit = self.together.fit
        averaged = set()
        for term in self.terms.values():
            codes = [factor.code for factor in self.factors(term)]
            if len(codes) > 1 or self._holds_constant(term):
                averaged.update(codes)
        parts: dict[str, dict[str, Factor]] = {}
        for column in self.columns:
            for factor in column.factors:
                if factor.code in averaged:
                    parts.setdefault(factor.code, {})[factor.part] = factor
        codings: dict[str, Coding] = {}
        for code, factors in parts.items():
            first = next(iter(factors.values()))
            if first.is_categorical:
                codings[code] = coding_of(fit, code, list(factors.values()))
            elif is_indicator(fit.representative, Column(code, (first,)), if_unknown=False):
                codings[code] = {first.part: floats([0, 1])}
        return codings

    def _at_zero(self, term: Term) -> list[Factor]:
        """Return the numeric variables that multiply a term within higher ones."""
        if self.kind == 2:
            return []
        in_term = {factor.code for factor in self.factors(term)}
        held = {}
        for higher in self._higher(term):
            for factor in self.factors(higher):
                if factor.code not in in_term and factor.code not in self._codings:
                    held[factor.code] = factor
        return list(held.values())

    def _type_three(self, term: Term) -> Estimates:
        in_one_equation = Terms(self.columns).by_name[term.name]
        weights = TypeThree(self.columns, self._codings).weights(in_one_equation)
        return stacked([equation.combined(weights) for equation in self.equations])

    def test(self, term: Term) -> TermTest:
        higher = self._higher(term)
        holds_constant = self._holds_constant(term)
        if self.kind == 3 and (higher or holds_constant):  # otherwise the two kinds agree
            hypothesis = self._type_three(term)
            test = wald_test(hypothesis)
            gap = gap_in(hypothesis, test.p_value, test.method)
        else:
            test = type_two_test(self.together, term, self.terms.values()) or NO_TEST
            gap = self._type_two_gap(term, higher, test)
        if gap in (Gap.SEPARATED, Gap.UNIDENTIFIED):
            test = NO_TEST
        meaning = self.together.meaning
        has_title = meaning.role == "other" and len(self.equations) == 1
        title = meaning.title if has_title else ""
        tests_constant = holds_constant and self.kind == 2
        return TermTest(
            title, term.name, self.factors(term), test, gap, self._at_zero(term), tests_constant
        )

    def _type_two_gap(self, term: Term, higher: Sequence[Term], test: WaldTest) -> Gap | None:
        places = [place for each in (term, *higher) for place in each.places]
        if self.together.diverging[places].any():
            return Gap.SEPARATED
        if test.df == 0 and test is not NO_TEST:
            return Gap.UNIDENTIFIED
        if math.isnan(test.chi2) and not test.method.is_withheld:
            return Gap.SINGULAR
        return Gap.PARTLY_IDENTIFIED if test.df < len(term.places) else None


def _spans_outcomes(fit: Fit) -> bool:
    """Say whether the fit has an equation for each outcome, as a multinomial logit does."""
    first, *others = [each for each in fit.parameters.equations if each.meaning.role != "extras"]
    is_alike = all(list(other.columns) == list(first.columns) for other in others)
    return bool(others) and is_alike and fit.parameters.main is None


def _tests(fit: Fit, kind: int) -> Iterator[TermTest]:
    equations = [each for each in coefficients(fit) if each.meaning.role != "extras"]
    equations.sort(key=lambda equation: equation.meaning.role != "main")
    groups = [equations] if _spans_outcomes(fit) else [[equation] for equation in equations]
    for group in groups:
        tester = _Tester(group, kind)
        for term in tester.terms.values():
            if len(term.places) > 1:
                require_joint_covariance(tester.together.take(term.places), "anova")
            yield tester.test(term)


def _with_unit_variance(fit: Fit) -> Fit | None:
    """Return a least-squares fit with the covariance (X′WX)⁻¹, and None for any other fit.

    Its Wald statistics are the hypotheses' sums of squares, whatever errors the user chose.
    """
    deviance = fit.find(Deviance)
    main = fit.parameters.main
    if not (deviance and deviance.is_gaussian and fit.design and main and main.matrix):
        return None
    is_instrumented = fit.find(Instruments) is not None
    if is_instrumented or fit.design.is_constrained or fit.dependence.in_model:
        return None
    transform = Basis(main.matrix(), fit.observations.weights).transform
    parameters = replace(fit.parameters, covariance=transform @ transform.T)
    return replace(fit, coefficients=lambda: parameters, inference="fit")


def term_tests_of(fit: Fit, kind: int) -> TermTests:
    """Return the Wald test of Type II or III of each term but the intercept."""
    require_covariance(fit, "anova")
    terms = list(_tests(fit, kind))
    if not terms:
        raise UnsupportedModelError(
            "anova does not apply to this model, because it has no terms but an intercept."
        )
    residual = None
    if unit_variance := _with_unit_variance(fit):
        residual = fit.required_predictions.sse
        sums = np.array([term.test.chi2 for term in _tests(unit_variance, kind)])
        shares = sums / (sums + residual)
        terms = [
            term._replace(sum_sq=sum_sq, partial_eta2=share)
            for term, sum_sq, share in zip(terms, sums.tolist(), shares.tolist(), strict=True)
        ]
    return TermTests(fit, kind, terms, residual, _spans_outcomes(fit))
