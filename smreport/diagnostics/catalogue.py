"""Every check, in the order in which they are shown."""

from collections.abc import Sequence

from smreport.diagnostics import (
    collinearity,
    curvature,
    discrete,
    instruments,
    linear,
    proportionality,
    random_effects,
    rows,
    serial,
    shape,
    weights,
    zeros,
)
from smreport.diagnostics.check import Check, CheckResult, Diagnosed

CHECKS = (
    instruments.weak_instruments,
    instruments.overidentification,
    shape.reset,
    curvature.curvature,
    proportionality.proportional_odds,
    proportionality.proportional_hazards,
    weights.precision_weights,
    linear.breusch_pagan,
    serial.durbin_watson,
    serial.ljung_box,
    linear.normality,
    random_effects.random_effects,
    discrete.overdispersion,
    zeros.excess_zeros,
    discrete.calibration,
    discrete.separation,
    collinearity.collinearity,
    rows.outliers,
    rows.influence,
)
type CheckResults = Sequence[tuple[Check, CheckResult]]


def run_checks(diagnosed: Diagnosed) -> CheckResults:
    """Run the checks that apply to this model."""
    results = [(check, check.run(diagnosed)) for check in CHECKS]
    return [(check, result) for check, result in results if result is not None]


def rows_named(results: CheckResults) -> list[int]:
    """Return the rows that any check names, each once."""
    rows = [row for _, result in results for row in result.rows]
    return list(dict.fromkeys(rows))
