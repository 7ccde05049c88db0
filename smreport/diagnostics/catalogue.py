"""Every check, in the order in which they are shown."""

from collections.abc import Sequence

from smreport.diagnostics import collinearity, discrete, linear, rows, serial, shape
from smreport.diagnostics.check import Check, Diagnosed, Finding

CHECKS = (
    shape.reset,
    shape.curvature,
    linear.breusch_pagan,
    serial.durbin_watson,
    linear.normality,
    discrete.overdispersion,
    discrete.excess_zeros,
    discrete.calibration,
    discrete.separation,
    collinearity.collinearity,
    rows.outliers,
    rows.influence,
)
Findings = Sequence[tuple[Check, Finding]]


def run_checks(diagnosed: Diagnosed) -> Findings:
    return [(check, check.run(*diagnosed)) for check in CHECKS if check.suits(*diagnosed)]


def rows_named(findings: Findings) -> list[int]:
    return list(dict.fromkeys(row for _, finding in findings for row in finding.rows))
