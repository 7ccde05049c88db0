"""Defines which subsets of a model's terms make sense as models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress

import numpy as np

from smreport.errors import OptionError
from smreport.formula.fitted_data import FittedData
from smreport.formula.rows import Rows
from smreport.formula.terms import Column, Term
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Index, Mask, Matrix, floats
from smreport.numerics.basis import Basis
from smreport.selection.recoding import Block, Coded, Recoding, Shape, blocks_of

type TermPlaces = tuple[int, ...]  # a subset, by the places of its terms in `Space.names`


@dataclass(frozen=True, eq=False)
class Space:
    """A space holds the candidate terms, and the rules for combining them.

    Throughout this package, a "subset" is a mask over the terms, and a "mask" with no other name
    is one over the design's columns.
    """

    columns: Sequence[Column]  # of the full model's design
    names: Sequence[str]  # of the candidate terms
    has_column: Mask  # [t, c] says that term t has column c
    needs: Mask  # [t, u] says that term t may be in a model only with term u
    forced: Mask  # the terms that are in every model
    max_terms: int
    may_be_empty: bool  # whether an intercept is left when there are no terms
    shapes: Sequence[Shape]  # of the candidate terms
    recoding: Recoding | None = None  # where a subset's columns are not all the full model's

    @cached_property
    def _in_every_model(self) -> Mask:
        """The columns that belong to no candidate term, such as the intercept."""
        return np.asarray(~self.has_column.any(axis=0))

    @cached_property
    def _term_of_column(self) -> Index:
        return np.asarray(self.has_column.argmax(axis=0))

    def columns_in(self, subsets: Mask) -> Mask:
        """Return the mask of the design's columns for a subset, or for each of several."""
        return np.asarray(subsets[..., self._term_of_column] | self._in_every_model)

    def _blocks(self, term: int, subset: Mask) -> list[Block]:
        in_model = list(compress(self.shapes, subset))
        return blocks_of(self.shapes[term], in_model, self.may_be_empty)

    def is_recoded(self, term: int, subset: Mask) -> bool:
        """Say whether a term has other columns in this subset than in the full model."""
        if not self.shapes[term].categorical:
            return False
        return self._blocks(term, subset) != self._blocks(term, np.ones_like(subset))

    def coded(self, subset: Mask) -> Coded:
        """Return the columns that a subset's own formula gives."""
        size = len(self.columns)
        parts: dict[int, list[Coded]] = {}  # by their place among the full model's columns
        is_kept = self.columns_in(subset)
        for term in np.flatnonzero(subset).tolist():
            if self.recoding and self.is_recoded(term, subset):
                is_kept &= ~self.has_column[term]
                parts[self.shapes[term].start] = [
                    self.recoding.blocks[self.names[term], block]
                    for block in self._blocks(term, subset)
                ]
        for place in np.flatnonzero(is_kept).tolist():
            parts[place] = [Coded([self.columns[place]], np.eye(size, 1, -place))]
        in_order = [part for place in sorted(parts) for part in parts[place]]
        columns = [column for part in in_order for column in part.columns]
        weights = np.hstack([np.empty((size, 0)), *(part.weights for part in in_order)])
        return Coded(columns, weights)

    def named(self, subset: Mask) -> tuple[str, ...]:
        """Return the names of a subset's terms."""
        return tuple(self.names[place] for place in subset.nonzero()[0].tolist())

    def neighbours(self, subset: Mask) -> list[Mask]:
        """List the allowed subsets that have one term more or less than this one."""
        neighbours = []
        for term in np.flatnonzero(~self.forced):
            neighbour = subset.copy()
            neighbour[term] = not subset[term]
            lacks_a_part = (self.needs[neighbour] & ~neighbour).any()
            fewest_terms = 0 if self.may_be_empty else 1
            if not lacks_a_part and fewest_terms <= neighbour.sum() <= self.max_terms:
                neighbours.append(neighbour)
        return neighbours

    @cached_property
    def most_columns(self) -> int:
        """An upper bound on the number of columns in a subset."""
        widest_first = np.sort(self.has_column.sum(axis=1))[::-1]
        return int(self._in_every_model.sum() + widest_first[: self.max_terms].sum())

    def list_subsets(self, limit: int) -> list[TermPlaces] | None:
        """List every subset that is allowed, or return None if there are more than `limit`."""
        # In this order a term comes after those that it needs.
        by_needs = np.argsort(self.needs.sum(axis=1), kind="stable").tolist()
        optional = [term for term in by_needs if not self.forced[term]]
        needed = [set(np.flatnonzero(row).tolist()) for row in self.needs]

        subsets: list[TermPlaces] = []
        # Each is a subset, and the place in `optional` from which terms may be added to it.
        pending = [(tuple(np.flatnonzero(self.forced).tolist()), 0)]
        while pending:
            subset, start = pending.pop()
            if subset or self.may_be_empty:
                subsets.append(subset)
            if len(subset) < self.max_terms:
                members = set(subset)
                for turn, term in enumerate(optional[start:], start):
                    if needed[term] <= members:
                        pending.append(((*subset, term), turn + 1))
            if len(subsets) > limit:
                return None
        return subsets

    def as_masks(self, subsets: Sequence[TermPlaces]) -> Mask:
        """Turn listed subsets into masks over the terms, a row for each."""
        masks = np.zeros((len(subsets), len(self.names)), bool)
        rows = np.repeat(np.arange(len(subsets)), [len(subset) for subset in subsets])
        masks[rows, list(chain.from_iterable(subsets))] = True
        return masks


def _is_constant(column: Matrix) -> bool:
    first = column[0]
    # Most columns differ in their first rows, which saves a pass over all of them.
    return bool(first and (column[:9] == first).all() and (column == first).all())


def _candidate_terms(predictor: Predictor) -> list[Term]:
    """List the main equation's terms, without a column of the data that serves as the intercept."""
    terms = predictor.main_terms
    candidates = []
    for term in terms.by_name.values():
        place = term.places[0]
        is_plain_column = terms.columns[place].name == term.name
        if not (is_plain_column and _is_constant(predictor.matrix[:, place])):
            candidates.append(term)
    return candidates


def _marginality(terms: Sequence[Term]) -> Mask:
    """Return the matrix that says which lower-order terms each term contains, and so needs."""
    needs = np.zeros((len(terms), len(terms)), bool)
    for place, term in enumerate(terms):
        if term.powers.total() > 1:  # saves comparing every pair of many plain columns
            needs[place] = [term.contains(other) for other in terms]
    return needs


def _term_spanning_constant(terms: Sequence[Term], matrix: Matrix) -> int | None:
    """Find the first term whose columns stand in for an intercept, as g's do in `0 + g`."""
    constant = np.ones(len(matrix))
    for place, term in enumerate(terms):
        if Basis(floats(matrix[:, term.places])).spans(constant):
            return place
    return None


def _with_recoding(space: Space, terms: Sequence[Term], predictor: Predictor, rows: Rows) -> Space:
    """Add other codings for the terms that rely on one that they may be without."""
    variable = []
    for place, term in enumerate(terms):
        smallest = space.forced | space.needs[place]
        smallest[place] = True
        if space.is_recoded(place, smallest):
            variable.append(term)
    if not variable:
        return space
    main_matrix = predictor.matrix[:, : predictor.main]
    fitted = FittedData(predictor.main_terms, main_matrix, predictor.data, rows)
    return replace(space, recoding=Recoding.of(variable, fitted, predictor.implies_constant))


def space_of(
    predictor: Predictor, rows: Rows, keep: Collection[str], max_terms: int | None
) -> Space:
    """Return the subsets of a model's terms that have those in `keep`, and at most `max_terms`.

    The intercept is in every model, and so is a factor whose dummies stand in for it.
    """
    terms = _candidate_terms(predictor)
    if not terms:
        raise OptionError("The model has no terms to choose among. Pass one with predictors.")
    columns = list(predictor.main_terms.columns)
    has_column = np.zeros((len(terms), len(columns)), bool)
    for place, term in enumerate(terms):
        has_column[place, term.places] = True
    has_intercept = bool(has_column.sum() < len(columns)) or predictor.implies_constant

    needs = _marginality(terms)
    forced = np.array([term.name in keep for term in terms])
    if not has_intercept:
        stand_in = _term_spanning_constant(terms, predictor.matrix)
        if stand_in is not None:
            forced[stand_in] = True
    forced |= needs[forced].any(axis=0)

    fewest_terms = max(int(forced.sum()), 0 if has_intercept else 1)
    if max_terms is None:
        max_terms = len(terms)
    elif max_terms < fewest_terms:
        raise OptionError(
            f"max_terms is {max_terms}, but every model must have {fewest_terms} or more. "
            "Raise it, or keep fewer terms."
        )
    names = [term.name for term in terms]
    main_terms = predictor.main_terms
    shapes = [Shape.of(term, main_terms) for term in terms]
    space = Space(columns, names, has_column, needs, forced, max_terms, has_intercept, shapes)
    return _with_recoding(space, terms, predictor, rows)
