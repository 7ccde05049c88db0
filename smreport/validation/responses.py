"""Out-of-sample accuracy for a comparison, one response at a time."""

from typing import NamedTuple

from smreport.comparison.comparability import Comparability
from smreport.comparison.sets import by_response
from smreport.validation.accuracy import Accuracy
from smreport.validation.cross_validation import Validated
from smreport.validation.held_out import held_out_accuracy
from smreport.validation.new_data import NewData
from smreport.validation.out_of_fold import NotValidated
from smreport.validation.splits import FoldRequest


class OutOfSample(NamedTuple):
    validated: list[Validated]
    refused: dict[str, str]  # why each of the other models could not be
    held_out: list[Accuracy]


def out_of_sample_accuracy(
    sets: Comparability, request: FoldRequest, new: NewData | None
) -> OutOfSample:
    validated, refused = [], {}
    pending = [] if request.folds is None else list(sets.responses)
    while pending:
        members = pending.pop(0)
        try:
            validated.append(Validated(members, request))
        except NotValidated as error:
            refused[error.name] = error.reason
            pending[:0] = by_response(
                {m.name: m.as_fitted for m in members if m.name != error.name}
            )
    held_out = [held_out_accuracy(own, new, request.groups) for own in sets.responses if new]
    return OutOfSample(validated, refused, held_out)
