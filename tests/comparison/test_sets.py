"""Which models are found to share a response."""

from reading import cells, soup
from zoo import (
    fitted,
    ols,
)

import smreport as smr


def test_unrelated_responses_are_not_ranked_or_marked(unranked):
    comparison = smr.compare([fitted("ols"), ols("violent ~ poverty")])
    assert unranked(comparison) and ["Response", "murder", "violent"] in cells(comparison)
    assert not soup(comparison.to_html()).select("td b")
