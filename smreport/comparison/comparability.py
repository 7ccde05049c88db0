"""Which of some models share a response, and which of those a kind of likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from smreport.comparison.sets import (
    Member,
    by_likelihood,
    by_response,
    why_apart,
    why_other_response,
)
from smreport.metrics.likelihood import counting_hidden, counting_scale
from smreport.model.fit import Fit
from smreport.model.notes import Note


class Apart(NamedTuple):
    names: list[str]
    others: list[str]  # the main set, that they are apart from
    reason: Note


def _must_count_scale(members: Sequence[Member]) -> bool:
    """Leaving the residual variance out of k is fair only if every model estimates it and does."""
    scales = {member.fit.likelihood.scale for member in members if member.fit.likelihood}
    return "uncounted" in scales and len(scales) > 1


def _counted_alike(members: list[Member]) -> list[Member]:
    if _must_count_scale(members):
        members = [replace(member, fit=counting_scale(member.fit)) for member in members]
    if len({member.family for member in members}) > 1:
        members = [replace(member, fit=counting_hidden(member.fit)) for member in members]
    return members


class Comparability:
    def __init__(self, fits: Mapping[str, Fit], *, transforms: bool = True) -> None:
        self.responses = by_response(fits, transforms=transforms)
        sets = [found for members in self.responses for found in by_likelihood(members)]
        self.counts_scale = any(map(_must_count_scale, sets))
        self.sets = list(map(_counted_alike, sets))
        found = {m.name: m for members in (*self.responses, *self.sets) for m in members}
        self.members = {name: found[name] for name in fits}

    @cached_property
    def fits(self) -> dict[str, Fit]:
        return {name: member.fit for name, member in self.members.items()}

    def apart(self) -> list[Apart]:
        main = max(self.sets or self.responses, key=len)
        first, reasons = main[0], dict[Note, list[str]]()
        for members in self.responses:
            is_home = any(member.name == first.name for member in members)
            elsewhere = (
                None if is_home else why_other_response(first.as_fitted, members[0].as_fitted)
            )
            for member in members:
                if reason := elsewhere or why_apart(first, member):
                    reasons.setdefault(reason, []).append(member.name)
        return [
            Apart(names, [m.name for m in main if m.name not in names], reason)
            for reason, names in reasons.items()
        ]
