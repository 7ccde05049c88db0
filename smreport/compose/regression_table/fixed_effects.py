"""The Yes/No rows that stand for fixed effects, or for a set of controls.

Each model's answer comes from its own coefficients and absorbed effects, never from another's.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from smreport.compose.regression_table.arrangement import (
    Arrangement,
    Pattern,
    as_patterns,
    checked_patterns,
    matches,
)
from smreport.compose.regression_table.lines import EquationLines
from smreport.findings.coefficients import is_indicator
from smreport.formula.terms import Column
from smreport.model.absorption import Absorption
from smreport.model.fit import Fit

# A title such as "Year FE" claims dummies, so a trend must not earn it a Yes. "Controls" does not.
_CLAIMS_DUMMIES = re.compile(r"(?i:fixed|effect|dumm|indicator)|\bF\.?E|\bfes?\b")


class FixedEffect(NamedTuple):
    """One Yes/No row. With no `title` from the user, it is named after its `term`."""

    title: str | None
    term: Column
    columns: dict[str, set[str]]  # for each model with a Yes, the coefficients that it stands for
    is_asked: bool  # by the user, and not there only because a model absorbed it


def _absorbed_terms(fit: Fit) -> Sequence[Column]:
    absorption = fit.find(Absorption)
    return absorption.terms if absorption else []


def _effect(
    title: str | None,
    pattern: Pattern,
    terms: Mapping[str, Sequence[Column]],
    fits: Mapping[str, Fit],
    *,
    is_asked: bool,
) -> FixedEffect:
    """Find the models that have an effect, as coefficients or absorbed."""
    needs_dummies = title is None or bool(_CLAIMS_DUMMIES.search(str(title)))
    estimated: list[Column] = []
    absorbed: list[Column] = []
    columns: dict[str, set[str]] = {}
    for key, fit in fits.items():
        for term in _absorbed_terms(fit):
            if matches(term, pattern):
                absorbed.append(term)
                columns[key] = set()
        for term in terms[key]:
            if matches(term, pattern):
                estimated.append(term)
                if not needs_dummies or is_indicator(fit, term, if_unknown=is_asked):
                    columns.setdefault(key, set()).add(term.name)
    return FixedEffect(title, [*estimated, *absorbed][0], columns, is_asked)


def fixed_effects(
    arrangement: Arrangement, terms: Mapping[str, Sequence[Column]], fits: Mapping[str, Fit]
) -> list[FixedEffect]:
    """Return the rows that the user asked for, and then one for each other absorbed effect.

    `terms` are those of each model's coefficients.
    """
    absorbed = [term for fit in fits.values() for term in _absorbed_terms(fit)]
    known = [term for model_terms in terms.values() for term in model_terms] + absorbed
    given = arrangement.fixed_effects
    titles: list[str | None]
    if isinstance(given, Mapping):
        patterns = checked_patterns("fixed_effects", given.values(), known)
        titles = list(given)
    else:
        patterns = checked_patterns("fixed_effects", given, known)
        titles = [None] * len(patterns)

    effects = [
        _effect(title, pattern, terms, fits, is_asked=True)
        for title, pattern in zip(titles, patterns, strict=True)
    ]
    for term in absorbed:
        if not any(matches(term, pattern) for pattern in patterns):
            patterns.append(term.name)
            effects.append(_effect(None, term.name, terms, fits, is_asked=False))
    return effects


def without_dummies(
    equations: Sequence[EquationLines], effects: Sequence[FixedEffect], arrangement: Arrangement
) -> Sequence[EquationLines]:
    """Remove the coefficients that the Yes/No rows stand for."""
    if not effects:
        return equations
    keep = as_patterns(arrangement.keep)

    def is_replaced(key: str, term: Column) -> bool:
        rows = [effect for effect in effects if term.name in effect.columns.get(key, ())]
        if any(effect.is_asked for effect in rows):
            return True
        return bool(rows) and not any(matches(term, pattern) for pattern in keep)

    remaining = []
    for equation in equations:
        lines = []
        for line in equation.lines:
            entries = line.estimates.items()
            shown = {key: entry for key, entry in entries if not is_replaced(key, entry.term)}
            if shown:
                lines.append(replace(line, estimates=shown))
        remaining.append(replace(equation, lines=lines))
    return remaining
