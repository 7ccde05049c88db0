"""The plot of each model's Δ: its distance from the lowest value of an information criterion."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from smreport.comparison.ranking import Rankings, Standing
from smreport.compose.wording.names import model_names
from smreport.document.parts import Figure
from smreport.errors import SmreportError
from smreport.metrics import METRICS
from smreport.model import thresholds
from smreport.plots import summaries

MOST_PLOTTED = 30  # models in each comparable set


class SetStandings(NamedTuple):
    """What the plot needs of one comparable set. It holds no fit, so it can be pickled."""

    criterion: str
    standings: Mapping[str, Mapping[str, Standing]]  # by criterion, then by model from the lowest


def standings_of(rankings: Rankings) -> list[SetStandings]:
    return [SetStandings(ranking.criterion, ranking.standings) for ranking in rankings.ranked]


def delta_plot(sets: Sequence[SetStandings], criterion: str | None = None) -> Any:
    """Draw a panel for each set, on this criterion or else on the one that ranked the set."""
    panels = []
    for ranked_by, standings in sets:
        key = criterion or ranked_by
        plotted = dict(islice(standings.get(key, {}).items(), MOST_PLOTTED))
        if not plotted:
            continue
        deltas = {name: standing.delta for name, standing in plotted.items()}
        is_graded = any(standing.evidence for standing in plotted.values())
        bands = thresholds.bands_of(key) if is_graded else ()
        panels.append((METRICS[key].label, deltas, bands))
    if not panels:
        raise SmreportError(
            "No two of these models can be ranked, so there is no Δ to plot. See .notes."
        )
    return summaries.deltas(panels)


def delta_figure(rankings: Rankings) -> Figure | None:
    """Return the plot with its caption, or None if no models are ranked."""
    lowest = [ranking.order[0] for ranking in rankings.ranked if ranking.order]
    if not lowest:
        return None
    caption = "Each model's distance from the lowest value of the criterion"
    if any(ranking.criterion not in ranking.doubts for ranking in rankings.ranked):
        caption += ", against the rules of thumb for evidence"
    alt = f"A dot plot of Δ by model. It is zero for {model_names(lowest)}."
    return Figure(partial(delta_plot, standings_of(rankings)), f"{caption}.", alt)
