"""Out-of-sample accuracy for a comparison, one response at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from smreport.comparison.comparability import Comparability
from smreport.comparison.sets import Member, by_response
from smreport.core.fit import Fit
from smreport.metrics import Metric, Selection
from smreport.validation.held_out import for_other_rows, on_the_same_rows
from smreport.validation.new_data import NewData
from smreport.validation.out_of_fold import NotValidated
from smreport.validation.pooled import Validated
from smreport.validation.splits import FoldRequest, plan


class HeldOut(NamedTuple):
    fits: dict[str, Fit]
    metrics: list[Metric]


def validate(
    members: Sequence[Member], request: FoldRequest, metrics: Selection = None
) -> Validated:
    chosen = for_other_rows(metrics, [member.fit for member in members])
    return Validated(members, chosen, plan(members, request), request.executor)


class OutOfSample(NamedTuple):
    validated: list[Validated]
    refused: dict[str, str]  # why each of the other models could not be
    held_out: list[HeldOut]


def out_of_sample_accuracy(
    sets: Comparability, request: FoldRequest, new: NewData | None
) -> OutOfSample:
    validated, refused = [], {}
    pending = [] if request.folds is None else list(sets.responses)
    while pending:
        members = pending.pop(0)
        try:
            validated.append(validate(members, request))
        except NotValidated as error:
            refused[error.name] = error.reason
            pending[:0] = by_response(
                {m.name: m.as_fitted for m in members if m.name != error.name}
            )
    scored = [on_the_same_rows(members, new) for members in sets.responses if new]
    held_out = [HeldOut(fits, for_other_rows(None, list(fits.values()))) for fits in scored]
    return OutOfSample(validated, refused, held_out)
