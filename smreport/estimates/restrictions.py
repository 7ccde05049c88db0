"""The hypotheses that smreport tests of its own accord: a term, a smaller model, every slope."""

from collections.abc import Iterable

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates, stacked
from smreport.estimates.inference import wald_test
from smreport.estimates.wald import WaldTest
from smreport.formula.terms import Column, Term, Terms
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.parameters import Equation
from smreport.numerics.arrays import Array
from smreport.numerics.basis import Basis, clearly_definite

ROUNDING = 1e-10  # as a share of a column's length


def design_coefficients(fit: Fit) -> list[Estimates]:
    """Return a coefficient for each column of the fit's design, in each equation that uses it."""
    design = require(fit.design, "A test")
    unnamed = [Column("", ())] * design.places.shape[1]
    equations = [Estimates.of(fit, Equation(unnamed, places)) for places in design.places]
    if design.from_parameters is None:
        return equations
    return [equation.combined(design.from_parameters) for equation in equations]


def outside_span(
    fit: Fit, coordinates: Array, allowed: Array, shift: Array | None = None
) -> Estimates:
    """Return the part of the linear predictor that a smaller model could not make.

    `coordinates` has the design's columns in some orthonormal basis, and `allowed` the smaller
    model's, which are independent. `shift` is the gap between the two models' offsets.
    """
    complement = np.linalg.qr(allowed, mode="complete").Q[:, allowed.shape[1] :].T
    gap = 0 if shift is None else complement @ shift
    weights = complement @ coordinates
    # A column that the smaller model has is left with rounding error, yet takes no part.
    is_allowed = np.linalg.norm(weights, axis=0) < ROUNDING * np.linalg.norm(coordinates, axis=0)
    weights[:, is_allowed] = 0
    return stacked([each.combined(weights, shift=gap) for each in design_coefficients(fit)])


def slopes_beyond(fit: Fit, null_columns: Array | None = None) -> Estimates:
    """Return what the design adds to some independent columns within it; by default a constant."""
    design = require(fit.design, "A test")
    if null_columns is None and design.absorption:  # the effects hold the constant
        return stacked(design_coefficients(fit))
    basis = Basis(design.matrix())
    if null_columns is None:
        null_columns = np.ones((len(basis.matrix), 1))
    allowed = np.column_stack([basis.effects(column) for column in null_columns.T])
    return outside_span(fit, basis.coordinates, allowed)


def type_two_test(coefficients: Estimates, term: Term, terms: Iterable[Term]) -> WaldTest | None:
    """Test a term after all the others but those that contain it, whatever the factors' coding.

    As in car's Anova (Fox and Weisberg, 2019), the hypothesis is the part of the term's and those
    higher-order coefficients that is uncorrelated with the latter. There is no test if any diverge.
    """
    higher_places = [place for other in terms if other.contains(term) for place in other.places]
    together = coefficients.take([*term.places, *higher_places])
    if together.diverging.any():
        return None
    together = together.estimable_part()
    if not higher_places:
        return wald_test(together)
    if not clearly_definite(together.covariance, 1e-11):
        return None
    higher = coefficients.take(higher_places).estimable_part()
    n_higher = len(higher.values)
    both = stacked([higher, together])
    errors = both.std_errors
    correlations = (both.covariance / np.outer(errors, errors))[n_higher:, :n_higher]
    uncorrelated = np.linalg.qr(correlations, mode="complete").Q[:, n_higher:].T
    return wald_test(together.combined(uncorrelated / errors[n_higher:]))


def require_joint_covariance(coefficients: Estimates, request: str) -> None:
    """Refuse to test coefficients together if only their standard errors are known."""
    if np.isnan(coefficients.covariance).any() and np.isfinite(coefficients.std_errors).all():
        raise UnsupportedModelError(
            f"{request} does not apply to this model, because its adapter gives only standard "
            "errors. Give its Coefficients their covariance= too."
        )


def term_tests(coefficients: Estimates) -> dict[str, WaldTest]:
    """Return the Type II test of each term that has several columns, by the term's name."""
    terms = Terms(coefficients.labels).by_name
    tests = {}
    for name, term in terms.items():
        if len(term.places) < 2:
            continue
        require_joint_covariance(coefficients.take(term.places), "joint")
        if test := type_two_test(coefficients, term, terms.values()):
            tests[name] = test
    return tests
