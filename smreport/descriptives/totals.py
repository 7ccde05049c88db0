"""What a sample's rows add up to where they are not simply people: clusters and follow-up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smreport.descriptives.follow_up import FollowUpSummary
from smreport.descriptives.groups import Groups
from smreport.descriptives.sample import Sample


class Totals(NamedTuple):
    """Each sequence is for all the rows and then each group, or is empty if it does not apply."""

    clusters: Sequence[int]
    cluster_variable: str | None
    follow_up: Sequence[FollowUpSummary]
    people_are_unknown: bool  # the rows may be intervals, and nothing says whose
    rows_are_repeated: bool  # by frequency weights or trials

    def of_group(self, position: int) -> dict[str, float]:
        """Return one group's totals by name."""
        totals: dict[str, float] = {}
        if self.clusters:
            totals["n_groups"] = self.clusters[position]
        if self.follow_up:
            totals |= self.follow_up[position]._asdict()
        return totals


def totals_of(sample: Sample, groups: Groups) -> Totals:
    """Count the clusters and summarise the follow-up, overall and in each group."""
    subsets = [np.arange(sample.size), *groups.rows]
    clusters = []
    if sample.clusters is not None:
        clusters = [len(np.unique(sample.clusters[rows])) for rows in subsets]
    follow_up = []
    if sample.follow_up:
        follow_up = [sample.follow_up.summary(rows) for rows in subsets]
    return Totals(
        clusters=clusters,
        cluster_variable=sample.cluster_variable,
        follow_up=follow_up,
        people_are_unknown=sample.follow_up is not None and sample.follow_up.people is None,
        rows_are_repeated=sample.weights.frequency is not None,
    )
