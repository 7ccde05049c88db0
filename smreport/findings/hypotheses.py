"""The tests of a user's hypotheses about one fit's coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smreport.errors import UnsupportedModelError
from smreport.estimates.estimates import Estimates, stacked
from smreport.estimates.hypotheses import (
    Function,
    linearised,
    named_coefficients,
    without_redundant,
)
from smreport.estimates.inference import infer, wald_test
from smreport.estimates.multiplicity import adjusted
from smreport.estimates.wald import Method
from smreport.findings.gaps import Gap, gap_in
from smreport.formula.restrictions import CoefficientNames, Token, parse_restrictions
from smreport.formula.terms import Column
from smreport.model.fit import Fit


class Hypothesis(NamedTuple):
    """Equations and functions that are tested together, with any name that the user gave them."""

    name: str | None
    parts: Sequence[str | Function]


@dataclass(frozen=True)
class Tested:
    """One hypothesis with its test. A joint one has no estimate.

    `df` is that of t or χ², or the first of F. `df_resid` is infinite for z and χ².
    """

    hypothesis: Hypothesis
    equations: Sequence[Sequence[Token]]  # those of its parts that are text
    is_joint: bool
    estimate: float = math.nan
    std_error: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    statistic: float = math.nan
    df: float = math.nan
    df_resid: float = math.nan
    p_value: float = math.nan
    method: Method = Method.OWN
    gap: Gap | None = None
    has_variance: bool = False  # it involves a parameter that cannot be negative


class HypothesisTests(NamedTuple):
    """The tests, and the coefficients to which their tokens point."""

    fit: Fit
    tests: Sequence[Tested]
    columns: Sequence[Column]
    full_names: Sequence[str]
    level: float
    exponentiated: bool
    p_adjust: str | None


def _left_less_right(
    hypothesis: Hypothesis, coefficients: Estimates, names: CoefficientNames
) -> tuple[Estimates, list[Sequence[Token]]]:
    """Return the values that are zero under a hypothesis, and the tokens of its equations."""
    differences = []
    equations = []
    for part in hypothesis.parts:
        if isinstance(part, str):
            weights, constants, tokens = parse_restrictions(part, names)
            differences.append(coefficients.combined(weights, shift=-constants))
            equations.append(tokens)
        else:
            differences.append(linearised(part, coefficients, names))
    return stacked(differences), equations


def _involves_variance(differences: Estimates) -> bool:
    parameters = differences.fit.parameters
    places = list(parameters.variances)
    for equation in parameters.equations:
        if equation.meaning.floor == 0:
            places += equation.places.tolist()
    return bool(differences.jacobian[:, places].any())


def _with_single_test(
    tested: Tested, difference: Estimates, level: float, *, exponentiate: bool
) -> Tested:
    inference = infer(difference, level)
    if exponentiate:
        inference = inference.exponentiated()
    return replace(
        tested,
        estimate=inference.estimate.item(),
        std_error=inference.std_error.item(),
        lower=inference.lower.item(),
        upper=inference.upper.item(),
        statistic=inference.statistic.item(),
        df=inference.df.item(),
        df_resid=inference.df.item(),
        p_value=inference.p_value.item(),
        method=inference.methods[0],
    )


def _with_joint_test(tested: Tested, differences: Estimates) -> Tested:
    test = wald_test(differences)
    return replace(
        tested,
        statistic=test.statistic,
        df=test.df,
        df_resid=test.df_resid,
        p_value=test.p_value,
        method=test.method,
    )


def _tested(
    hypothesis: Hypothesis,
    coefficients: Estimates,
    names: CoefficientNames,
    level: float,
    *,
    exponentiate: bool,
) -> Tested:
    differences, equations = _left_less_right(hypothesis, coefficients, names)
    is_joint = len(differences.values) > 1
    untested = Tested(hypothesis, equations, is_joint, has_variance=_involves_variance(differences))
    if not differences.jacobian.any():
        return replace(untested, gap=Gap.SINGULAR)
    if is_joint:
        differences = without_redundant(differences)
        tested = _with_joint_test(untested, differences)
    else:
        tested = _with_single_test(untested, differences, level, exponentiate=exponentiate)

    has_function = len(equations) < len(hypothesis.parts)
    if has_function and tested.method.is_anderson_rubin:
        return replace(untested, estimate=tested.estimate, gap=Gap.NONLINEAR)
    gap = gap_in(differences, tested.p_value, tested.method)
    if gap in (Gap.SEPARATED, Gap.UNIDENTIFIED):
        return replace(untested, gap=gap)
    return replace(tested, gap=gap)


def _with_adjusted_p_values(tests: Sequence[Tested], method: str) -> list[Tested]:
    """Adjust the p-values as one family, of those hypotheses that have a test."""
    p_values = np.array([test.p_value for test in tests])
    has_test = ~np.isnan(p_values)
    if has_test.any():
        p_values[has_test] = adjusted(p_values[has_test].tolist(), method)
    return [replace(test, p_value=p) for test, p in zip(tests, p_values.tolist(), strict=True)]


def require_covariance(fit: Fit, request: str) -> None:
    """Refuse a fit that has no standard errors at all."""
    if np.isnan(fit.parameters.covariance).all():
        raise UnsupportedModelError(
            f"{request} does not apply to this model, because it has no standard errors. A "
            "penalised or an exact fit has none."
        )


def hypothesis_tests(
    fit: Fit,
    hypotheses: Sequence[Hypothesis],
    level: float,
    p_adjust: str | None,
    *,
    exponentiate: bool,
) -> HypothesisTests:
    """Test each hypothesis on its own."""
    require_covariance(fit, "hypotheses")
    if exponentiate and not any(equation.meaning.ratio for equation in fit.parameters.equations):
        raise UnsupportedModelError(
            "exponentiate does not apply to this model, because its coefficients are not the logs "
            "of ratios. Leave it out."
        )
    coefficients, names = named_coefficients(fit)
    tests = [
        _tested(hypothesis, coefficients, names, level, exponentiate=exponentiate)
        for hypothesis in hypotheses
    ]
    if p_adjust:
        tests = _with_adjusted_p_values(tests, p_adjust)
    return HypothesisTests(
        fit, tests, coefficients.labels, names.full_names, level, exponentiate, p_adjust
    )
