"""The rows and notes of a description that tell rows from people: clusters and follow-up."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from smreport.compose.wording.presentation import Presentation
from smreport.descriptives.totals import Totals
from smreport.document.parts import Cell
from smreport.document.text import Advice, spans


def size_unit(totals: Totals) -> str | None:
    """Return the noun for what the counts are of, or None if they may be read as people."""
    if not (totals.clusters or totals.people_are_unknown):
        return None
    return "observation" if totals.rows_are_repeated else "row"


class TotalLine(NamedTuple):
    """One total's cells, for all the rows and then for each group."""

    title: str
    cells: Sequence[Cell]
    is_median: bool = False


def total_lines(totals: Totals, presentation: Presentation) -> Iterator[TotalLine]:
    """Yield the totals that apply."""
    numbers = presentation.numbers
    word = presentation.style.word
    if totals.clusters:
        title = word("Groups")
        if totals.cluster_variable:
            title = spans(title, " (", presentation.labels.name(totals.cluster_variable), ")")
        yield TotalLine(title, numbers.cells(totals.clusters, "count"))
    if not totals.follow_up:
        return
    events, person_time, medians = zip(*totals.follow_up, strict=True)
    yield TotalLine(word("Events"), numbers.cells(events, "count"))
    yield TotalLine(word("Person-time"), numbers.as_given(person_time))
    if not totals.people_are_unknown:
        yield TotalLine(word("Median follow-up"), numbers.as_given(medians), is_median=True)


def total_notes(totals: Totals) -> Iterator[str]:
    """Yield the notes that say what is counted."""
    unit = size_unit(totals)
    if totals.clusters:
        yield f"Statistics are over {unit}s, so a group counts once for each of its {unit}s."
        overall, *by_column = totals.clusters
        if sum(by_column) > overall:
            yield f"A group is counted in every column in which it has {unit}s."
    if totals.people_are_unknown:
        yield "A row is an interval of follow-up, of which a person may have several."
        yield Advice("For the median follow-up, pass each row's person to fit() as groups=.")
    elif totals.follow_up:
        yield "Median follow-up is by the reverse Kaplan–Meier method."
        if any(math.isnan(summary.median_follow_up) for summary in totals.follow_up):
            yield "A dash means that it was not reached, or that people move between the columns."
