"""Every check, in the order in which they are shown."""

from collections.abc import Sequence

from smreport.diagnostics import (
    collinearity,
    discrete,
    hazards,
    instruments,
    likelihood,
    linear,
    random_effects,
    rows,
    serial,
    shape,
)
from smreport.diagnostics.check import Check, CheckResult, Diagnosed

CHECKS = (
    instruments.weak_instruments,
    instruments.overidentification,
    shape.reset,
    shape.curvature,
    likelihood.proportional_odds,
    hazards.proportional_hazards,
    linear.breusch_pagan,
    serial.durbin_watson,
    serial.ljung_box,
    linear.normality,
    random_effects.random_effects,
    discrete.overdispersion,
    discrete.excess_zeros,
    discrete.calibration,
    discrete.separation,
    collinearity.collinearity,
    rows.outliers,
    rows.influence,
)
CheckResults = Sequence[tuple[Check, CheckResult]]


def run_checks(diagnosed: Diagnosed) -> CheckResults:
    offered = (check for check in CHECKS if isinstance(diagnosed.residuals, check.on))
    return [(check, check.run(*diagnosed)) for check in offered if check.suits(*diagnosed)]


def rows_named(findings: CheckResults) -> list[int]:
    return list(dict.fromkeys(row for _, finding in findings for row in finding.rows))
