"""The hypotheses that smreport tests of its own accord: a term, a smaller model, every slope."""

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates, stacked
from smreport.estimates.inference import WaldTest, wald_test
from smreport.formula.terms import Column, Terms
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.parameters import Equation
from smreport.numerics.arrays import Array
from smreport.numerics.basis import Basis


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
    equations = design_coefficients(fit)
    return stacked([each.combined(complement @ coordinates, shift=gap) for each in equations])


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


def term_tests(coefficients: Estimates) -> dict[str, WaldTest]:
    """Test each term of an equation that has several columns, by the term's name."""
    tests = {}
    for name, term in Terms(coefficients.labels).by_name.items():
        columns = coefficients.take(term.places)
        if len(term.places) < 2 or columns.diverging.any():
            continue
        if np.isnan(columns.covariance).any() and np.isfinite(columns.std_errors).all():
            raise UnsupportedModelError(
                "joint does not apply to this model, because its adapter gives only standard "
                "errors. Give its Coefficients their covariance= too."
            )
        tests[name] = wald_test(columns)
    return tests
