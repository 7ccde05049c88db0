"""Lines up several models' terms in rows, and applies keep, drop, order and fixed_effects."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from smreport.compose.wording.labels import Labels, bare
from smreport.compose.wording.ratios import ratio_name
from smreport.errors import unknown
from smreport.findings.coefficients import ROLES, Entry, EquationEntries, is_indicator
from smreport.formula.column_names import contrasted_levels, lacks_reference, with_references
from smreport.formula.terms import Column, Factor
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit
from smreport.model.parameters import Role

Pattern = str | re.Pattern[str]
Patterns = Pattern | Iterable[Any] | None


def term_names(term: Column) -> set[str]:
    """What a user may call it: its column, its formula term, or its variable."""
    if not term.factors:
        return {"Intercept", "const"}
    variables = [bare(factor.code, factor.is_expression) for factor in term.factors]
    return {term.name, term.term_name, ":".join(variables), ":".join(variables[::-1])}


def _unspaced(code: str) -> str:
    return "".join(code.split())


def matches(term: Column, pattern: Pattern) -> bool:
    if not isinstance(pattern, str):
        return bool(pattern.search(term.name))
    is_code = len(term.factors) > 1 or any(factor.is_expression for factor in term.factors)
    names = term_names(term)
    return pattern in names or (is_code and _unspaced(pattern) in map(_unspaced, names))


@dataclass
class TermLine:
    """One coefficient, in each model that has it."""

    term: Column
    group: object
    estimates: dict[str, Entry] = field(default_factory=dict)

    def matches(self, pattern: Pattern) -> bool:
        return any(matches(estimate.term, pattern) for estimate in self.estimates.values())


@dataclass
class EquationLines:
    """One equation, in each model that has it."""

    title: str
    role: Role
    lines: list[TermLine] = field(default_factory=list)
    ratios: set[str] = field(default_factory=set)


@lru_cache(16384)
def _identity(factors: tuple[Factor, ...]) -> tuple[object, object]:
    """Of the formula term, and of the coefficient. Another reference level is another contrast."""
    ordered = sorted(
        (bare(f.code, f.is_expression), f.reference or "", f.level or "") for f in factors
    )
    return tuple((name, reference, bool(level)) for name, reference, level in ordered), tuple(
        ordered
    )


def _labelled_identity(term: Column, labels: Labels) -> tuple[object, object]:
    """Terms that are given one label share a row."""
    own = labels.get(term.name)
    if own is not None and term.factors and all(f.level is None for f in term.factors):
        return _identity((Factor(own),))
    return _identity(
        tuple(f._replace(code=labels.variable(f), is_expression=False) for f in term.factors)
    )


def with_shared_references(
    models: Mapping[str, list[EquationEntries]],
) -> Mapping[str, list[EquationEntries]]:
    """A factor known only by its columns' names takes the reference of a model with its levels."""
    terms = {k: [e.term for block in own for e in block.entries] for k, own in models.items()}
    if not any(lacks_reference(f) for own in terms.values() for t in own for f in t.factors):
        return models
    levels = {key: contrasted_levels(own) for key, own in terms.items()}
    known = {
        (bare(factor.code, True), levels[key][factor.code]): factor.reference
        for key, own in terms.items()
        for term in own
        for factor in term.factors
        if factor.reference is not None
    }

    def completed(block: EquationEntries, key: str) -> EquationEntries:
        references = {code: known.get((bare(code, True), own)) for code, own in levels[key].items()}
        found = with_references([estimate.term for estimate in block.entries], references)
        pairs = zip(block.entries, found, strict=True)
        return replace(block, entries=[estimate._replace(term=term) for estimate, term in pairs])

    return {key: [completed(block, key) for block in own] for key, own in models.items()}


def line_up(models: Mapping[str, Sequence[EquationEntries]], labels: Labels) -> list[EquationLines]:
    equations: dict[object, EquationLines] = {}
    lines: dict[object, dict[object, dict[object, TermLine]]] = {}
    for name, blocks in models.items():
        for block in blocks:
            key = block.role, "" if block.role == "main" else block.title
            equation = equations.setdefault(key, EquationLines(block.title, block.role))
            equation.title = equation.title or block.title
            equation.ratios |= {ratio_name(block.ratio)} if block.ratio else set()
            groups = lines.setdefault(key, {(): {}})
            for estimate in block.entries:
                term = estimate.term
                group, own = (
                    _labelled_identity(term, labels) if labels.given else _identity(term.factors)
                )
                siblings = groups.setdefault(group, {})
                while own in siblings and name in siblings[own].estimates:  # a repeated name
                    group = group, "again"
                    siblings = groups.setdefault(group, {})
                if own not in siblings:
                    siblings[own] = TermLine(estimate.term, group)
                siblings[own].estimates[name] = estimate
    for place, equation in equations.items():
        equation.lines = [line for siblings in lines[place].values() for line in siblings.values()]
        if equation.role == "extras":
            equation.lines.sort(key=lambda line: line.term.position)
    return sorted(equations.values(), key=lambda equation: ROLES.index(equation.role))


def _patterns(given: Patterns) -> list[Pattern]:
    if given is None:
        return []
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [item if isinstance(item, re.Pattern) else str(item) for item in items]


def _checked(option: str, given: Patterns, terms: Sequence[Column]) -> list[Pattern]:
    patterns = _patterns(given)
    for pattern in patterns:
        if not any(matches(term, pattern) for term in terms):
            names = sorted({name for term in terms for name in term_names(term)})
            raise unknown(f"{option} term", getattr(pattern, "pattern", pattern), names)
    return patterns


class FixedEffect(NamedTuple):
    label: str | None
    term: Column
    columns: dict[str, set[str]]  # the names of its dummies, in each model that has them


def _variables(term: Column) -> set[str]:
    return {bare(factor.code, factor.is_expression) for factor in term.factors}


def _absorbed(
    lines: Sequence[TermLine], fits: Mapping[str, Fit], *, labelled: bool
) -> list[tuple[TermLine, str]]:
    """Dummies, by model. A trend is no fixed effect, but a row with a user's label may hold it."""
    pairs = [(line, name) for line in lines for name in line.estimates]
    is_dummy = [is_indicator(fits[name], line.estimates[name].term) for line, name in pairs]
    factors = [_variables(line.term) for line, _ in compress(pairs, is_dummy)]
    return [
        (line, name)
        for (line, name), dummy in zip(pairs, is_dummy, strict=True)
        if dummy or (labelled and _variables(line.term) not in factors)
    ]


@dataclass(frozen=True)
class Arrangement:
    keep: Patterns = None
    drop: Patterns = None
    order: Patterns = None
    fixed_effects: Patterns | Mapping[str, Pattern] = None
    intercept_last: bool = False

    @property
    def names_intercept(self) -> bool:
        wanted = [*_patterns(self.keep), *_patterns(self.order)]
        return any(matches(Column.plain("Intercept"), pattern) for pattern in wanted)

    def _effects(
        self, lines: Sequence[TermLine], terms: Sequence[Column], fits: Mapping[str, Fit]
    ) -> Iterator[tuple[FixedEffect, list[TermLine]]]:
        """The user's, and then those that a model absorbed; each with the dummies that it hides."""
        given = self.fixed_effects
        absorbed = [
            (key, t)
            for key, fit in fits.items()
            if (own := fit.find(Absorption))
            for t in own.terms
        ]
        known = [*terms, *(term for _, term in absorbed)]
        patterns = _checked(
            "fixed_effects", given.values() if isinstance(given, Mapping) else given, known
        )
        titles: list[str | None] = (
            list(given) if isinstance(given, Mapping) else [None] * len(patterns)
        )
        named, kept = len(patterns), _patterns(self.keep)
        for _, term in absorbed:
            if not any(matches(term, pattern) for pattern in patterns):
                patterns, titles = [*patterns, term.name], [*titles, None]
        for place, (title, pattern) in enumerate(zip(titles, patterns, strict=True)):
            found = [line for line in lines if line.matches(pattern)]
            dummies = _absorbed(found, fits, labelled=title is not None)
            columns = {key: set[str]() for key, term in absorbed if matches(term, pattern)}
            for line, key in dummies:
                columns.setdefault(key, set()).add(line.estimates[key].term.name)
            term = found[0].term if found else next(t for t in known if matches(t, pattern))
            hidden = [
                line for line, _ in dummies if place < named or not any(map(line.matches, kept))
            ]
            yield FixedEffect(title, term, columns), hidden

    def apply(
        self, equations: Sequence[EquationLines], fits: Mapping[str, Fit]
    ) -> tuple[list[EquationLines], list[FixedEffect]]:
        lines = [line for equation in equations for line in equation.lines]
        terms = [estimate.term for line in lines for estimate in line.estimates.values()]
        keep, drop, order = (
            _checked(n, getattr(self, n), terms) for n in ("keep", "drop", "order")
        )
        found = list(self._effects(lines, terms, fits))
        effects = [effect for effect, _ in found]
        hidden = {id(line) for _, dummies in found for line in dummies}

        def shown(line: TermLine) -> bool:
            wanted = self.keep is None or any(map(line.matches, keep))
            return wanted and id(line) not in hidden and not any(map(line.matches, drop))

        def place(line: TermLine) -> int:
            last = len(order) + (self.intercept_last and not line.term.factors)
            return next((number for number, p in enumerate(order) if line.matches(p)), last)

        arranged = [
            EquationLines(p.title, p.role, sorted(filter(shown, p.lines), key=place), p.ratios)
            for p in equations
        ]
        return [equation for equation in arranged if equation.lines], effects


def groups_matching(option: str, given: Patterns, terms: Sequence[Column]) -> set[str]:
    """The formula terms that the user has named."""
    patterns = _checked(option, given, terms)
    return {term.term_name for term in terms if any(matches(term, pattern) for pattern in patterns)}
