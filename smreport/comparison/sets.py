"""Sorts models into sets that share rows and a response, and then a kind of likelihood."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from smreport.comparison.alignment import SAME, Order, alignments
from smreport.comparison.transforms import Transform, in_original_units, recognise, same_values
from smreport.formula.rows import Dropped
from smreport.model.capabilities import require
from smreport.model.fit import Fit
from smreport.model.notes import Note, Topic
from smreport.numerics.arrays import Array, floats, pick, product
from smreport.numerics.basis import Basis

_KINDS = {
    "density": "a density",
    "mass": "a probability mass",
    "quasi": "a quasi-likelihood",
    "working": "a working one",
    "partial": "a partial one",
}


@dataclass(frozen=True, eq=False)
class Member:
    """A model among others of its response. `fit` is on their terms, and in their units."""

    name: str
    fit: Fit
    as_fitted: Fit
    order: Order
    transform: Transform | None = None

    @property
    def family(self) -> object:
        """Equal for models that have the same intercept-only model, whatever their units."""
        design, transform = self.as_fitted.design, self.transform
        curve = (transform.power, transform.shift) if transform and transform.power != 1 else None
        return design.family if design else self.as_fitted.estimator, curve

    @cached_property
    def leverage(self) -> Array:
        return Basis(require(self.as_fitted.design, "A test").within).leverage

    def aligned(self, values: Array | None) -> Array | None:
        return pick(values, self.order)


def _same_response(first: Fit, second: Fit, order: Order) -> bool:
    ours, theirs = first.observations, second.observations
    y, z = ours.observed, theirs.observed[order]
    if "categorical" not in (ours.outcome, theirs.outcome):
        return same_values(y, z)
    if "continuous" in (ours.outcome, theirs.outcome):
        return False
    pairs = len(np.unique(np.column_stack([y, z]), axis=0))  # the codes may be in another order
    return pairs == len(np.unique(y)) == len(np.unique(z))


def _equal(first: Array | None, second: Array | None, *, in_proportion: bool = False) -> bool:
    if first is None and second is None:
        return True
    ratio = (1.0 if first is None else first) / (1.0 if second is None else second)
    return bool(np.allclose(ratio, np.mean(ratio) if in_proportion else 1, rtol=1e-6, atol=0))


def _same_counts(first: Fit, second: Fit, order: Order) -> bool:
    return _equal(first.observations.frequency, pick(second.observations.frequency, order))


def _fingerprints(fit: Fit, *, by_counts: bool) -> list[Hashable]:
    """Equal responses share one of these, in any row order. The first is the fit's own."""
    p = fit.observations
    if by_counts and fit.outcome not in ("continuous", None):
        # The codes of categories need not match.
        return [tuple(np.sort(np.unique(p.observed, return_counts=True)[1]))]
    size = np.log(np.abs(p.observed).mean() + 1e-300) * 1e5  # single precision moves it a little
    return [(len(p.observed), round(size) + step) for step in (0, -1, 1)]


def by_response(fits: Mapping[str, Fit], *, transforms: bool = True) -> list[list[Member]]:
    """Each set starts with a model of the untransformed response."""
    sets: list[list[Member]] = []
    alike: dict[Hashable, list[list[Member]]] = {}
    has_categories = any(fit.outcome == "categorical" for fit in fits.values())
    for name, fit in fits.items():
        keys = _fingerprints(fit, by_counts=has_categories) if fit.has_response else [name]
        matches = (
            (members, order)
            for key in keys
            for members in alike.get(key, ())
            for order in alignments(members[0].fit, fit)
            if _same_response(members[0].fit, fit, order)
            and _same_counts(members[0].fit, fit, order)
        )
        members, order = next(matches, (list[Member](), SAME))
        if not members:
            sets.append(members)
            alike.setdefault(keys[0], []).append(members)
        members.append(Member(name, fit, fit, order))
    return _merge_transforms(sets) if transforms and len(sets) > 1 else sets


def _ups_and_downs(fit: Fit) -> Iterator[Hashable]:
    """What a monotonic transform keeps: on a few rows as they stand, and in their labels' order."""
    y, index = fit.required_predictions.observed, fit.used.index
    for order in (
        SAME,
        index.argsort() if index.dtype.kind in "iuf" else index.astype(str).argsort(),
    ):
        signs = np.sign(np.diff(y[order][:: len(y) // 40 + 1]))
        yield len(y), (signs * signs[np.abs(signs).argmax()] + 0.0).tobytes()


def _transformed(base: Fit, other: Fit) -> tuple[Order, Transform] | None:
    for order in alignments(base, other):
        found = recognise(
            base.required_predictions.observed, other.required_predictions.observed[order]
        )
        if found and _same_counts(base, other, order):
            return order, found
    return None


def _transforms(sets: Sequence[Sequence[Member]]) -> list[dict[int, tuple[Order, Transform]]]:
    """For each set, the others whose response is a transform of its own."""
    alike: dict[Hashable, set[int]] = {}
    for place, members in enumerate(sets):
        if members[0].fit.outcome not in ("categorical", None):
            for key in _ups_and_downs(members[0].fit):
                alike.setdefault(key, set()).add(place)
    related: list[dict[int, tuple[Order, Transform]]] = [{} for _ in sets]
    for i, j in sorted({pair for places in alike.values() for pair in permutations(places, 2)}):
        continuous = all(member.fit.outcome == "continuous" for member in sets[j])
        if continuous and (found := _transformed(sets[i][0].fit, sets[j][0].fit)):
            related[i][j] = found
    return related


def _as_transform(member: Member, order: Order, transform: Transform, y: Array) -> Member:
    order = order if isinstance(member.order, slice) else member.order[order]
    original = np.empty_like(y)
    original[order] = y
    fit = in_original_units(member.as_fitted, transform, original)
    return Member(member.name, fit, member.as_fitted, order, transform)


def _merge_transforms(sets: list[list[Member]]) -> list[list[Member]]:
    related = _transforms(sets)

    def claim_to_be_original(i: int) -> tuple[float, ...]:
        strangeness = sum(transform.strangeness for _, transform in related[i].values())
        return -len(related[i]), strangeness, not sets[i][0].fit.response.isidentifier(), i

    merged, taken = {}, set()
    for i in sorted(range(len(sets)), key=claim_to_be_original):
        if i in taken:
            continue
        merged[i] = list(sets[i])
        taken.add(i)
        for j, (order, transform) in related[i].items():
            y = sets[i][0].fit.required_predictions.observed
            merged[i] += [_as_transform(m, order, transform, y) for m in sets[j] if j not in taken]
            taken.add(j)
    return [merged[i] for i in sorted(merged)]


def same_weights(first: Member, second: Member) -> bool:
    ours, theirs = (m.aligned(m.fit.observations.precision) for m in (first, second))
    scaled = all(m.fit.likelihood and m.fit.likelihood.estimates_scale for m in (first, second))
    return _equal(ours, theirs, in_proportion=scaled)


def _same_fixed_effects(first: Member, second: Member) -> bool:
    """A restricted likelihood depends on the design's span, and on its volume."""
    ours, theirs = (Basis(m.fit.design.matrix()[m.order]) for m in (first, second) if m.fit.design)
    probe = product(theirs.matrix, theirs.transform @ np.cos(np.arange(theirs.rank)))
    volumes = [np.log(np.linalg.svd(b.coordinates, compute_uv=False)).sum() for b in (ours, theirs)]
    return bool(
        ours.rank == theirs.rank
        and ours.spans(floats(probe))
        and abs(volumes[0] - volumes[1]) < 1e-6
    )


def why_apart(first: Member, second: Member) -> Note | None:
    """Why the second's likelihood cannot be ranked against the first's, if it cannot."""
    ours, theirs = first.fit.likelihood, second.fit.likelihood
    if not (ours and theirs):
        return Note(Topic.NO_LIKELIHOOD)
    if ours.kind != theirs.kind:
        if "restricted" in (ours.kind, theirs.kind):
            return Note(Topic.REML_AGAINST_ML)
        return Note(Topic.OTHER_KIND, (_KINDS[theirs.kind], _KINDS[ours.kind]))
    if not same_weights(first, second):
        return Note(Topic.OTHER_WEIGHTS)
    if ours.kind == "quasi" and (ours.conditions, first.transform) != (
        theirs.conditions,
        second.transform,
    ):
        return Note(Topic.OTHER_QUASI)
    if ours.conditions != theirs.conditions or (
        ours.by_row
        and theirs.by_row
        and not np.array_equal(ours.by_row(first.order), theirs.by_row(second.order))
    ):
        return Note(Topic.OTHER_CONDITIONS, ((theirs if theirs.conditions else ours).unlike,))
    if ours.kind == "restricted" and not _same_fixed_effects(first, second):
        return Note(Topic.OTHER_FIXED_EFFECTS)
    return None


def by_likelihood(members: Sequence[Member]) -> list[list[Member]]:
    sets: list[list[Member]] = []
    for member in members:
        if member.fit.likelihood:
            home = next((found for found in sets if not why_apart(found[0], member)), None)
            if home is None:
                sets.append([member])
            else:
                home.append(member)
    return sets


def why_other_response(first: Fit, second: Fit) -> Note:
    """Why two models are not even compared on their errors."""
    if not (first.has_response and second.has_response):
        return Note(Topic.UNKNOWN_RESPONSE if second.likelihood else Topic.NO_LIKELIHOOD)
    orders = list(alignments(first, second))
    if any(_same_response(first, second, order) for order in orders):
        return Note(Topic.OTHER_FREQUENCIES)
    events = first.specification.event, second.specification.event
    if orders and (first.response != second.response or events[0] != events[1]):
        return Note(Topic.OTHER_RESPONSE)
    if orders and not (first.used.dropped or second.used.dropped):
        return Note(Topic.OTHER_VALUES)
    counts = tuple(len(fit.observations.observed) for fit in (second, first))
    if any(why is Dropped.STARTING for fit in (first, second) for _, why in fit.used.dropped):
        return Note(Topic.OTHER_START, counts)
    return Note(Topic.OTHER_ROWS if counts[0] != counts[1] else Topic.OTHER_ROWS_AS_MANY, counts)
