"""The subsets of a model's terms that make sense as models."""

import ast
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from smreport.errors import OptionError
from smreport.formula.code import monomial, parse, variable_name
from smreport.formula.terms import Column, Terms
from smreport.model.predictor import Predictor
from smreport.numerics.arrays import Mask, Matrix, floats
from smreport.numerics.basis import Basis

type TermPlaces = tuple[int, ...]  # a subset, by the places of its terms in `Space.names`


@dataclass(frozen=True, eq=False)
class Space:
    """A subset is a mask over `names`. `owns` has a row for each, over the design's `columns`.

    `needs[t, u]` says that term t may be in a model only with u.
    """

    columns: Sequence[Column]
    names: Sequence[str]
    owns: Mask
    needs: Mask
    forced: Mask
    max_terms: int
    may_be_empty: bool

    @cached_property
    def _always(self) -> Mask:
        return np.asarray(~self.owns.any(axis=0))

    def spread(self, subsets: Mask) -> Mask:
        """The design's columns in each subset."""
        owner = self.owns.argmax(axis=0)
        return np.asarray(subsets[..., owner] | self._always)

    def named(self, subset: Mask) -> tuple[str, ...]:
        return tuple(self.names[place] for place in subset.nonzero()[0].tolist())

    @cached_property
    def most_columns(self) -> int:
        """An upper bound on the number of columns in a subset."""
        widest_first = np.sort(self.owns.sum(axis=1))[::-1]
        return int(self._always.sum() + widest_first[: self.max_terms].sum())

    def list_subsets(self, limit: int) -> list[TermPlaces] | None:
        """List every subset that is allowed, or return None if there are more than `limit`."""
        # In this order a term comes after those that it needs.
        by_needs = np.argsort(self.needs.sum(axis=1), kind="stable").tolist()
        optional = [term for term in by_needs if not self.forced[term]]
        needed = [set(np.flatnonzero(row).tolist()) for row in self.needs]

        subsets: list[TermPlaces] = []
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


def _base(node: ast.expr) -> str:
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[inner, *_]):
            return _base(inner)
    return variable_name(node) or ast.unparse(node)


def _powers(term: Column, terms: Terms) -> Counter[str]:
    """What it is a product of: x:I(z ** 2) is x once and z twice."""
    computed = {f.code for f in term.factors if f.is_expression} | set(term.written)
    found = Counter[str]()
    for code in term.written or [factor.code for factor in term.factors]:
        tree = parse(code) if code in computed and code not in terms.known else None
        found.update(map(_base, monomial(tree)[1]) if tree else [code])
    return found


def _is_constant(column: Matrix) -> bool:
    return bool(column[0] and (column[:9] == column[0]).all() and (column == column[0]).all())


def space_of(predictor: Predictor, keep: Collection[str], max_terms: int | None) -> Space:
    """The intercept is in every model, and so is a factor whose dummies stand in for it."""
    terms, matrix = predictor.main_terms, predictor.matrix[:, : predictor.main]
    columns = list(terms.columns)
    free = [
        t
        for at, t in enumerate(columns)
        if t.factors and not (t.term_name == t.name and _is_constant(matrix[:, at]))
    ]
    first = {term.term_name: term for term in sorted(free, key=lambda term: term.position)}
    if not (names := list(first)):
        raise OptionError("The model has no terms to choose among. Pass one with predictors.")
    owns = np.array([term.term_name for term in columns]) == np.array(names)[:, None]
    powers = [_powers(term, terms) for term in first.values()]
    needs = np.zeros((len(names),) * 2, bool)
    for place in (place for place, own in enumerate(powers) if own.total() > 1):
        needs[place] = [other < powers[place] for other in powers]
    forced = np.array([name in keep for name in names])
    has_intercept = len(free) < len(columns) or predictor.implies_constant
    if not has_intercept:
        spanning = (
            at
            for at, own in enumerate(owns)
            if Basis(floats(matrix[:, own])).spans(np.ones(len(matrix)))
        )
        forced[next(spanning, slice(0))] = True
    forced |= needs[forced].any(axis=0)
    if max_terms is not None and max_terms < max(int(forced.sum()), int(not has_intercept)):
        raise OptionError(
            f"max_terms is {max_terms}, but every model must have {max(forced.sum(), 1)} or more. "
            "Raise it, or keep fewer terms."
        )
    most = len(names) if max_terms is None else max_terms
    return Space(columns, names, owns, needs, forced, most, has_intercept)
