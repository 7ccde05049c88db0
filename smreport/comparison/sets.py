"""Sorts models into sets that share their rows and a response, or a transform of it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from smreport.comparison.alignment import SAME, Order, alignments
from smreport.comparison.transforms import Transform, in_original_units, recognise, same_values
from smreport.formula.rows import Dropped
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, pick

MAGNITUDE_BIN = 1e-5  # relative; wider than the effect of storing a response in single precision
SAMPLED_ROWS = 40


@dataclass(frozen=True, eq=False)
class Member:
    """A member is one model in a set that share a response.

    `fit` is put on the set's terms: in the response's original units, with its parameters counted
    as the others count theirs. `order` puts its rows in the order of the set's first model.
    """

    name: str
    fit: Fit
    as_fitted: Fit
    order: Order
    transform: Transform | None = None

    @property
    def family(self) -> object:
        """Return a key that models share if their intercept-only models are the same."""
        design = self.as_fitted.design
        family = design.family if design else self.as_fitted.estimator
        if self.transform is None or self.transform.power == 1:  # units make no difference
            return family, None
        return family, (self.transform.power, self.transform.shift)

    def aligned(self, values: Array | None) -> Array | None:
        """Put values of this model's rows in the set's order."""
        return pick(values, self.order)


def by_response(fits: Mapping[str, Fit], *, transforms: bool = True) -> list[list[Member]]:
    """Sort the fits into sets. Each set starts with a model of the untransformed response."""
    sets: list[list[Member]] = []
    sets_by_key: dict[Hashable, list[list[Member]]] = {}
    has_categories = any(fit.outcome == "categorical" for fit in fits.values())
    for name, fit in fits.items():
        keys = _response_keys(fit, by_counts=has_categories) if fit.has_response else [name]
        candidates = [members for key in keys for members in sets_by_key.get(key, ())]
        for members in candidates:
            order = _order_of_same_response(members[0].fit, fit)
            if order is not None:
                members.append(Member(name, fit, fit, order))
                break
        else:
            new_set = [Member(name, fit, fit, SAME)]
            sets.append(new_set)
            sets_by_key.setdefault(keys[0], []).append(new_set)
    if transforms and len(sets) > 1:
        return _merge_transformed(sets)
    return sets


def _response_keys(fit: Fit, *, by_counts: bool) -> list[Hashable]:
    """Return hash keys that spare comparing every pair of responses. They ignore the rows' order.

    The first is the fit's own key. An equal response has one of them as its own.
    """
    y = fit.observations.observed
    if by_counts and fit.outcome not in ("continuous", None):
        _, category_sizes = np.unique(y, return_counts=True)  # the codes need not match
        return [tuple(np.sort(category_sizes))]
    log_magnitude = np.log(np.abs(y).mean() + np.finfo(float).tiny)
    magnitude_bin = round(log_magnitude / MAGNITUDE_BIN)
    return [(len(y), magnitude_bin), (len(y), magnitude_bin - 1), (len(y), magnitude_bin + 1)]


def _order_of_same_response(first: Fit, second: Fit) -> Order | None:
    for order in alignments(first, second):
        if _same_response(first, second, order) and _same_frequencies(first, second, order):
            return order
    return None


def _same_response(first: Fit, second: Fit, order: Order) -> bool:
    first_y = first.observations.observed
    second_y = second.observations.observed[order]
    outcomes = (first.observations.outcome, second.observations.outcome)
    if "categorical" not in outcomes:
        return same_values(first_y, second_y)
    if "continuous" in outcomes:
        return False
    # Categories may be numbered in another order, so the codes need only map one to one.
    code_pairs = np.unique(np.column_stack([first_y, second_y]), axis=0)
    return len(code_pairs) == len(np.unique(first_y)) == len(np.unique(second_y))


def _same_frequencies(first: Fit, second: Fit, order: Order) -> bool:
    return equal_weights(first.observations.frequency, pick(second.observations.frequency, order))


def equal_weights(first: Array | None, second: Array | None, *, up_to_scale: bool = False) -> bool:
    """Say whether two sets of weights are equal, or proportional. None stands for ones."""
    if first is None and second is None:
        return True
    numerator = 1.0 if first is None else first
    denominator = 1.0 if second is None else second
    ratio = numerator / denominator
    expected = np.mean(ratio) if up_to_scale else 1.0
    return bool(np.allclose(ratio, expected, rtol=1e-6, atol=0))


class _Relation(NamedTuple):
    """One response, with its rows in this order, is this transform of another."""

    order: Order
    transform: Transform


def _merge_transformed(sets: list[list[Member]]) -> list[list[Member]]:
    """Add each set whose response is a transform of another's to that set, in its units."""
    transforms_of = _find_transforms(sets)

    def preference_as_original(place: int) -> tuple[float, ...]:
        """Prefer the response that explains most others, by usual transforms, with a plain name."""
        relations = transforms_of[place].values()
        strangeness = sum(relation.transform.strangeness for relation in relations)
        is_expression = not sets[place][0].fit.response.isidentifier()
        return -len(relations), strangeness, is_expression, place

    merged: dict[int, list[Member]] = {}
    placed: set[int] = set()
    for original in sorted(range(len(sets)), key=preference_as_original):
        if original in placed:
            continue
        placed.add(original)
        members = list(sets[original])
        for other, relation in transforms_of[original].items():
            if other not in placed:
                placed.add(other)
                y = members[0].fit.required_predictions.observed
                members += [_back_transformed(member, relation, y) for member in sets[other]]
        merged[original] = members
    return [merged[place] for place in sorted(merged)]


def _find_transforms(sets: Sequence[Sequence[Member]]) -> list[dict[int, _Relation]]:
    """Return, for each set, the places of the others whose response is a transform of its own."""
    places_by_key: dict[Hashable, set[int]] = {}
    for place, members in enumerate(sets):
        if members[0].fit.outcome not in ("categorical", None):
            for key in _monotone_keys(members[0].fit):
                places_by_key.setdefault(key, set()).add(place)
    candidates: set[tuple[int, int]] = set()
    for places in places_by_key.values():
        candidates.update(permutations(places, 2))

    transforms_of: list[dict[int, _Relation]] = [{} for _ in sets]
    for original, other in sorted(candidates):
        if all(member.fit.outcome == "continuous" for member in sets[other]):
            relation = _relation(sets[original][0].fit, sets[other][0].fit)
            if relation is not None:
                transforms_of[original][other] = relation
    return transforms_of


def _monotone_keys(fit: Fit) -> Iterator[Hashable]:
    """Yield hash keys that a monotonic transform keeps: the rises and falls along a few rows.

    One takes the rows as they stand, and the other in the order of their labels.
    """
    y = fit.required_predictions.observed
    labels = fit.used.index
    if labels.dtype.kind not in "iuf":
        labels = labels.map(str)  # so that tuples and mixed types can be sorted
    for order in (SAME, labels.argsort()):
        sample = y[order][:: len(y) // SAMPLED_ROWS + 1]
        directions = np.sign(np.diff(sample)).astype(np.int8)
        # A decreasing transform reverses every direction, so they are taken relative to the first.
        first_direction = directions[np.abs(directions).argmax()]
        yield len(y), (directions * first_direction).tobytes()


def _relation(original: Fit, other: Fit) -> _Relation | None:
    y = original.required_predictions.observed
    for order in alignments(original, other):
        transform = recognise(y, other.required_predictions.observed[order])
        if transform and _same_frequencies(original, other, order):
            return _Relation(order, transform)
    return None


def _back_transformed(member: Member, relation: _Relation, y: Array) -> Member:
    """Return the member as a model of `y`, the response that its own is a transform of."""
    order = relation.order
    if not isinstance(member.order, slice):
        order = member.order[order]
    y_in_fitted_order = np.empty_like(y)
    y_in_fitted_order[order] = y
    fit = in_original_units(member.as_fitted, relation.transform, y_in_fitted_order)
    return Member(member.name, fit, member.as_fitted, order, relation.transform)


def why_other_response(first: Fit, second: Fit) -> Note:
    """Return the reason why two models are in different sets, so that not even errors compare."""
    if not (first.has_response and second.has_response):
        return Note(Topic.UNKNOWN_RESPONSE if second.likelihood else Topic.NO_LIKELIHOOD)

    orders = list(alignments(first, second))
    if any(_same_response(first, second, order) for order in orders):
        return Note(Topic.OTHER_FREQUENCIES)
    dropped = [*first.used.dropped, *second.used.dropped]
    if orders:
        same_event = first.specification.event == second.specification.event
        if first.response != second.response or not same_event:
            return Note(Topic.OTHER_RESPONSE)
        if not dropped:
            return Note(Topic.OTHER_VALUES)

    first_rows = len(first.observations.observed)
    second_rows = len(second.observations.observed)
    if any(cause is Dropped.STARTING for _, cause in dropped):
        topic = Topic.OTHER_START
    elif first_rows == second_rows:
        topic = Topic.OTHER_ROWS_AS_MANY
    else:
        topic = Topic.OTHER_ROWS
    return Note(topic, (second_rows, first_rows))
