"""Finds the out-of-sample accuracy of a comparison's models, one response at a time."""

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
    """This has an entry in each list for each response."""

    validated: list[Validated]
    refused: dict[str, str]  # why each of the other models could not be cross-validated
    held_out: list[Accuracy]


def out_of_sample_accuracy(
    sets: Comparability, request: FoldRequest, new: NewData | None
) -> OutOfSample:
    """Cross-validate the models if folds were asked for, and score them on any new data."""
    validated = []
    refused = {}
    pending = [] if request.folds is None else list(sets.responses)
    while pending:
        members = pending.pop(0)
        try:
            validated.append(Validated(members, request))
        except NotValidated as error:
            refused[error.name] = error.reason
            # The others are sorted again, as the refused one may have set their units or row order.
            others = {member.name: member.as_fitted for member in members}
            del others[error.name]
            pending = [*by_response(others), *pending]

    held_out = []
    if new is not None:
        held_out = [held_out_accuracy(members, new, request.groups) for members in sets.responses]
    return OutOfSample(validated, refused, held_out)
