"""Matches the user's names and patterns to terms, and applies keep, drop and order."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from smreport.compose.regression_table.lines import EquationLines, TermLine
from smreport.compose.wording.labels import bare
from smreport.errors import unknown
from smreport.formula.terms import INTERCEPT_NAMES, Column

Pattern = str | re.Pattern[str]
Patterns = Pattern | Iterable[Any] | None


def term_names(term: Column) -> set[str]:
    """Return what a user may call a coefficient: its column, its formula term or its variables."""
    if not term.factors:
        return set(INTERCEPT_NAMES)
    variables = [bare(factor.code, factor.is_expression) for factor in term.factors]
    return {term.name, term.term_name, ":".join(variables), ":".join(reversed(variables))}


def _unspaced(code: str) -> str:
    return "".join(code.split())


def matches(term: Column, pattern: Pattern) -> bool:
    """Say whether a name or a regular expression picks out a term. Spaces in code are ignored."""
    if not isinstance(pattern, str):
        return bool(pattern.search(term.name))
    names = term_names(term)
    if pattern in names:
        return True
    is_code = len(term.factors) > 1 or any(factor.is_expression for factor in term.factors)
    return is_code and _unspaced(pattern) in map(_unspaced, names)


def line_matches(line: TermLine, patterns: Iterable[Pattern]) -> bool:
    """Say whether any of the patterns picks out any model's coefficient on a line."""
    entries = line.estimates.values()
    return any(matches(entry.term, pattern) for pattern in patterns for entry in entries)


def as_patterns(given: Patterns) -> list[Pattern]:
    """Return an option's value as a list, whether it is None, one pattern or several."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    return [item if isinstance(item, re.Pattern) else str(item) for item in given]


def checked_patterns(option: str, given: Patterns, terms: Sequence[Column]) -> list[Pattern]:
    """Return an option's patterns, refusing one that picks out none of the terms."""
    patterns = as_patterns(given)
    for pattern in patterns:
        if not any(matches(term, pattern) for term in terms):
            names = sorted({name for term in terms for name in term_names(term)})
            text = pattern if isinstance(pattern, str) else pattern.pattern
            raise unknown(f"{option} term", text, names)
    return patterns


def groups_matching(option: str, given: Patterns, terms: Sequence[Column]) -> set[str]:
    """Return the names of the formula terms that an option picks out."""
    patterns = checked_patterns(option, given, terms)
    return {term.term_name for term in terms if any(matches(term, pattern) for pattern in patterns)}


@dataclass(frozen=True)
class Arrangement:
    """The options that choose a table's rows and their order."""

    keep: Patterns = None
    drop: Patterns = None
    order: Patterns = None
    fixed_effects: Patterns | Mapping[str, Pattern] = None
    intercept_last: bool = False

    @property
    def names_intercept(self) -> bool:
        """Whether the user asked for the intercept, which a style might otherwise hide."""
        wanted = [*as_patterns(self.keep), *as_patterns(self.order)]
        return any(matches(Column.plain("Intercept"), pattern) for pattern in wanted)

    def check(self, terms: Sequence[Column]) -> None:
        """Refuse a pattern in keep, drop or order that picks out none of the terms."""
        checked_patterns("keep", self.keep, terms)
        checked_patterns("drop", self.drop, terms)
        checked_patterns("order", self.order, terms)

    def apply(self, equations: Sequence[EquationLines]) -> list[EquationLines]:
        """Return the lines that are kept, in order. An equation with none left is dropped."""
        keep = as_patterns(self.keep)
        drop = as_patterns(self.drop)
        order = as_patterns(self.order)

        def is_shown(line: TermLine) -> bool:
            is_kept = self.keep is None or line_matches(line, keep)
            return is_kept and not line_matches(line, drop)

        def rank(line: TermLine) -> int:
            for position, pattern in enumerate(order):
                if line_matches(line, [pattern]):
                    return position
            if self.intercept_last and not line.term.factors:
                return len(order) + 1
            return len(order)

        arranged = []
        for equation in equations:
            lines = sorted(filter(is_shown, equation.lines), key=rank)
            if lines:
                arranged.append(replace(equation, lines=lines))
        return arranged
