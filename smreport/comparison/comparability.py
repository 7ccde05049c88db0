"""Which of some models share a response, and which of those a kind of likelihood."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from smreport.comparison.likelihood_sets import by_likelihood, why_apart
from smreport.comparison.sets import Member, by_response, why_other_response
from smreport.metrics.likelihood import counting_hidden, counting_scale
from smreport.model.fit import Fit
from smreport.model.notes import Note


class Apart(NamedTuple):
    """Some models cannot be ranked against the others, for one reason."""

    names: list[str]
    others: list[str]
    reason: Note


def _must_count_scale(members: Sequence[Member]) -> bool:
    """Say whether only some leave the residual variance out of k, which is fair only if all do."""
    scales = {member.fit.likelihood.scale for member in members if member.fit.likelihood}
    return "uncounted" in scales and len(scales) > 1


def _counted_alike(members: list[Member]) -> list[Member]:
    """Return the members with their parameters counted by one rule."""
    if _must_count_scale(members):
        members = [replace(member, fit=counting_scale(member.fit)) for member in members]
    if len({member.family for member in members}) > 1:
        members = [replace(member, fit=counting_hidden(member.fit)) for member in members]
    return members


def have_different_nulls(members: Sequence[Member]) -> bool:
    """Say whether a set's intercept-only models differ, so that BIC′ may rank it the wrong way."""
    if len({member.family for member in members}) < 2:
        return False
    nulls = [member.fit.likelihood.null_value for member in members if member.fit.likelihood]
    nulls = [null for null in nulls if math.isfinite(null)]
    return any(not math.isclose(null, nulls[0], rel_tol=1e-6) for null in nulls)


class Comparability:
    """Sorts some models into the groups within which they can be compared.

    `responses` groups those that share rows and a response, whose errors can be compared. `sets`
    divides each group into those whose likelihoods can be compared too. `members` has every model
    by name, on its set's terms.
    """

    def __init__(self, fits: Mapping[str, Fit], *, transforms: bool = True) -> None:
        self.responses = by_response(fits, transforms=transforms)
        sets: list[list[Member]] = []
        for members in self.responses:
            sets += by_likelihood(members)
        self.counts_scale = any(_must_count_scale(members) for members in sets)
        self.sets = [_counted_alike(members) for members in sets]

        by_name = {member.name: member for members in self.responses for member in members}
        by_name |= {member.name: member for members in self.sets for member in members}
        self.members = {name: by_name[name] for name in fits}

    @cached_property
    def fits(self) -> dict[str, Fit]:
        return {name: member.fit for name, member in self.members.items()}

    def apart(self) -> list[Apart]:
        """Return the models that cannot be ranked with the largest set, grouped by the reason."""
        main_set = max(self.sets or self.responses, key=len)
        main = main_set[0]
        names_by_reason: dict[Note, list[str]] = {}
        for members in self.responses:
            if any(member.name == main.name for member in members):
                for member in members:
                    if reason := why_apart(main, member):
                        names_by_reason.setdefault(reason, []).append(member.name)
            else:
                reason = why_other_response(main.as_fitted, members[0].as_fitted)
                names_by_reason.setdefault(reason, []).extend(member.name for member in members)

        groups = []
        for reason, names in names_by_reason.items():
            others = [member.name for member in main_set if member.name not in names]
            groups.append(Apart(names, others, reason))
        return groups
