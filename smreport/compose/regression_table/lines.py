"""Lines up several models' coefficients, so that those of the same contrast share a row."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from smreport.compose.wording.labels import Labels, bare
from smreport.compose.wording.ratios import ratio_name
from smreport.findings.coefficients import ROLES, Entry, EquationEntries
from smreport.formula.column_names import contrasted_levels, with_references
from smreport.formula.terms import Column, Factor
from smreport.model.parameters import Role


@dataclass
class TermLine:
    """One coefficient, in each model that has it. The lines of a formula term share a `group`."""

    term: Column
    group: Hashable
    estimates: dict[str, Entry] = field(default_factory=dict)


@dataclass
class EquationLines:
    """One equation, in each model that has it. `ratios` names any kinds of ratio in it."""

    title: str
    role: Role
    lines: list[TermLine]
    ratios: set[str]


class _Identity(NamedTuple):
    """What two coefficients must share to be in one group of lines, and to be on one line."""

    group: Hashable
    coefficient: Hashable


@lru_cache(16384)
def _identity(factors: tuple[Factor, ...]) -> _Identity:
    """Identify a coefficient however it is spelt. Another reference level is another contrast."""
    contrasts = sorted(
        (bare(factor.code, factor.is_expression), factor.reference or "", factor.level or "")
        for factor in factors
    )
    group = tuple((name, reference, bool(level)) for name, reference, level in contrasts)
    return _Identity(group, tuple(contrasts))


def _labelled_identity(term: Column, labels: Labels) -> _Identity:
    """Identify a coefficient by its labels, so that terms with one label share a row."""
    if not labels.given:
        return _identity(term.factors)
    label = labels.get(term.name)
    has_levels = any(factor.level is not None for factor in term.factors)
    if label is not None and term.factors and not has_levels:
        return _identity((Factor(label),))
    labelled = [
        factor._replace(code=labels.variable(factor), is_expression=False)
        for factor in term.factors
    ]
    return _identity(tuple(labelled))


def _told_apart(equation: EquationEntries) -> list[Column]:
    """Return the terms, with the levels that have columns standing in for an unknown reference."""
    terms = [entry.term for entry in equation.entries]
    stand_ins = {
        code: repr(sorted(map(str, levels))) for code, levels in contrasted_levels(terms).items()
    }
    return with_references(terms, stand_ins) if stand_ins else terms


def _lined_up(parts: Sequence[tuple[str, EquationEntries]], labels: Labels) -> EquationLines:
    """Line up one equation, which is given with the key of each model that has it."""
    intercept = _identity(())
    groups: dict[Hashable, dict[Hashable, TermLine]] = {intercept.group: {}}  # it comes first
    for key, equation in parts:
        for entry, term in zip(equation.entries, _told_apart(equation), strict=True):
            group, coefficient = _labelled_identity(term, labels)
            siblings = groups.setdefault(group, {})
            # Two of one model's coefficients may have the same name, and each needs a line.
            while coefficient in siblings and key in siblings[coefficient].estimates:
                group = (group, "again")
                siblings = groups.setdefault(group, {})
            if coefficient not in siblings:
                siblings[coefficient] = TermLine(entry.term, group)
            siblings[coefficient].estimates[key] = entry

    equations = [equation for _, equation in parts]
    role = equations[0].role
    lines = [line for siblings in groups.values() for line in siblings.values()]
    if role == "extras":
        lines.sort(key=lambda line: line.term.position)
    title = next((equation.title for equation in equations if equation.title), "")
    ratios = {ratio_name(equation.ratio) for equation in equations if equation.ratio}
    return EquationLines(title, role, lines, ratios)


def line_up(models: Mapping[str, Sequence[EquationEntries]], labels: Labels) -> list[EquationLines]:
    """Line up the models' main equations with each other, and their others by title."""
    matched: dict[tuple[Role, str], list[tuple[str, EquationEntries]]] = {}
    for key, equations in models.items():
        for equation in equations:
            title = "" if equation.role == "main" else equation.title
            matched.setdefault((equation.role, title), []).append((key, equation))
    lined_up = [_lined_up(parts, labels) for parts in matched.values()]
    return sorted(lined_up, key=lambda equation: ROLES.index(equation.role))
