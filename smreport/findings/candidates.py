"""The numbers that a table of candidate models shows beside their criterion."""

import math
from collections.abc import Mapping

from smreport.comparison.ranking import Standing

_ROUNDING = 1e-9  # by which a set's weights may fall short of 1


def cumulative_weights(standings: Mapping[str, Standing]) -> dict[str, float]:
    """Return the running total of the models' weights, which restarts with each comparable set.

    `standings` has one set after another, each from its best model. A Δ of zero starts a new set
    only once the weights before it add up to 1, as it may otherwise be a tie for the best.
    Models with no weight have no total.
    """
    totals = {}
    total = 0.0
    for name, standing in standings.items():
        if math.isnan(standing.weight):
            continue
        if standing.delta == 0 and total >= 1 - _ROUNDING:
            total = 0.0
        total += standing.weight
        totals[name] = total
    return totals
