"""The coefficients of compared models, averaged by their weights."""

import numpy as np

from smreport.comparison.ranking import Ranking, Rankings
from smreport.errors import UnsupportedModelError
from smreport.estimates.averaging import Averaged, average, estimated, stacked


def ranking_to_average(rankings: Rankings) -> Ranking:
    """Return the ranking of all the models, provided that their coefficients are on one scale."""
    ranking = rankings.whole
    if ranking and len({(member.family, member.transform) for member in ranking.members}) == 1:
        return ranking
    raise UnsupportedModelError(
        "Only models that are ranked together, with one family, link and response, can be "
        "averaged. See .notes, and compare those on their own."
    )


def model_average(ranking: Ranking) -> Averaged:
    """Average each coefficient with the weights of the ranking's criterion."""
    standings = ranking.standings[ranking.criterion]
    weights = np.array([standings[member.name].weight for member in ranking.members])
    fits = [member.as_fitted for member in ranking.members]
    coefficients = stacked([estimated(fit) for fit in fits])
    largest = max(fits, key=lambda fit: fit.k)
    return average([(coefficients, weights)], largest)
