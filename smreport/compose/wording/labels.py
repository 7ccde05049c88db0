"""Readable names for terms: "log(x)", "x²", "a × b", with the user's labels inside them."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from smreport.document.numbers import SUPERSCRIPTS
from smreport.document.text import as_text, join, spans
from smreport.errors import OptionError, unknown
from smreport.formula.code import as_power, parse, variable_name
from smreport.formula.terms import Column, Factor, level_label
from smreport.model.fit import Fit

# Each operator's symbol and precedence. A higher precedence binds more tightly.
_OPERATORS = {ast.Add: (" + ", 1), ast.Sub: (" − ", 1), ast.Mult: (" × ", 2), ast.Div: (" / ", 2)}
_POWER_PRECEDENCE = 4

_SHORTEST_TYPO = 3  # shorter names are all too much alike to tell
_TYPO_SIMILARITY = 0.8  # difflib's ratio


class Labels:
    """Gives variables, levels and terms the names that the user chose for them.

    It remembers the names that it was asked about, to tell a mistyped key from one that is meant
    for another table.
    """

    def __init__(
        self,
        labels: Mapping[Any, Any] | None = None,
        levels: Mapping[Any, Mapping[Any, Any]] | None = None,
    ) -> None:
        self.given: dict[str, str] = {}
        if labels is not None:
            self.given = {str(key): as_text(label) for key, label in labels.items()}
        self.levels: dict[str, dict[str, str]] = {}
        if levels is not None:
            for name, level_labels in levels.items():
                self.levels[str(name)] = {
                    _level_key(level): as_text(label) for level, label in level_labels.items()
                }
        self.seen: set[str] = set()
        self._seen_levels: dict[str, set[str]] = {}

    def get(self, name: str) -> str | None:
        """Return the user's label for a name, if there is one."""
        self.seen.add(name)
        return self.given.get(name)

    def name(self, name: str) -> str:
        """Return the user's label for a name, or else the name."""
        label = self.get(name)
        return name if label is None else label

    def variable(self, factor: Factor) -> str:
        """Return a factor's label, or else its expression with its variables labelled."""
        label = self.get(factor.code)
        if label is not None:
            return label
        node = parse(factor.code) if factor.is_expression else None
        if node is None:
            return factor.code
        return self._spell(node)

    def interaction(self, factors: Iterable[Factor]) -> str:
        """Name a formula's term by its factors, with no levels: "a × b"."""
        return join(" × ", map(self.variable, factors))

    def _key_in_levels(self, factor: Factor) -> str:
        """Return the key under which `levels` would have a factor: "C(g)" if given, or else "g"."""
        if not self.levels or factor.code in self.levels:
            return factor.code
        return bare(factor.code, factor.is_expression)

    def level(self, factor: Factor, level: str) -> str:
        """Return the user's label for a factor's level, or else the level."""
        name = self._key_in_levels(factor)
        if name not in self.levels:
            return level
        key = _level_key(level)
        self._seen_levels.setdefault(name, set()).add(key)
        return self.levels[name].get(key, level)

    def names_both_values(self, factor: Factor) -> bool:
        """Say whether a number has labels for 0 and 1, and so is to be shown as a factor."""
        level_labels = self.levels.get(self._key_in_levels(factor), {})
        return factor.level is None and level_labels.keys() == {"0", "1"}

    def _factor_with_levels(self, factor: Factor) -> Factor:
        if self.names_both_values(factor):
            factor = factor._replace(level="1", reference="0")
        if factor.level:
            factor = factor._replace(level=self.level(factor, factor.level))
        if factor.reference:
            factor = factor._replace(reference=self.level(factor, factor.reference))
        return factor

    def with_levels(self, term: Column) -> Column:
        """Return a column with its levels and reference levels as the user names them."""
        return term._replace(
            factors=tuple(map(self._factor_with_levels, term.factors)),
            moment_of=tuple(map(self.with_levels, term.moment_of)),
        )

    def response(self, fit: Fit) -> str:
        """Name a model's response, with the level that counts as the event if there is one."""
        factor = Factor(fit.response, fit.response_is_code)
        name = self.variable(factor)
        event = fit.specification.event
        if event is None:
            return name
        return spans(name, " = ", self.level(factor, event))

    def columns(self, fit: Fit, names: Sequence[str]) -> list[str]:
        """Name some of a model's coefficients as its table does, for use in a sentence."""
        columns = {
            column.name: column
            for equation in fit.parameters.equations
            for column in equation.columns
        }
        labels = []
        for name in names:
            if name in columns:
                labels.append(self.term(self.with_levels(columns[name])) or name)
            else:
                labels.append(name)
        return labels

    def term(self, term: Column) -> str:
        """Name one column, as in "dose × sex (male)". An unlabelled intercept's name is empty."""
        label = self.get(term.name)
        if label is not None:
            return label
        if term.moment_of:
            effects = [self.term(effect) or self.name("Intercept") for effect in term.moment_of]
            moment = "Var" if len(effects) == 1 else "Cov"
            return spans(f"{moment}(", join(", ", effects), ")")
        parts = []
        for factor in term.factors:
            if factor.level is None:
                parts.append(self.variable(factor))
            else:
                parts.append(spans(self.variable(factor), " (", factor.level, ")"))
        return join(" × ", parts)

    def _spell(self, node: ast.expr, outer_precedence: int = 0) -> str:
        """Write an expression as mathematics, in brackets if the operator around it needs them."""
        variable = variable_name(node)
        if variable is not None:
            return self.name(variable)
        if power := as_power(node):
            base, exponent = power
            superscript = str(exponent).translate(SUPERSCRIPTS)
            text = spans(self._spell(base, _POWER_PRECEDENCE), superscript)
            return spans("(", text, ")") if outer_precedence == _POWER_PRECEDENCE else text
        match node:
            case ast.Call(func=ast.Name(id="C" | "I"), args=[inner, *_]):
                return self._spell(inner, outer_precedence)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                symbol, precedence = _OPERATORS[type(operator)]
                left_text = self._spell(left, precedence)
                right_text = self._spell(right, precedence + 1)  # a − (b − c) keeps its brackets
                text = spans(left_text, symbol, right_text)
                return spans("(", text, ")") if precedence < outer_precedence else text
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=name)
            ):
                arguments = [*map(self._spell, node.args), *map(ast.unparse, node.keywords)]
                return spans(name, "(", join(", ", arguments), ")")
            case ast.BinOp() | ast.Compare() | ast.UnaryOp() if outer_precedence:
                return f"({ast.unparse(node)})"
        return ast.unparse(node)

    def unused(self, columns: Iterable[Any]) -> list[str]:
        """Return the keys of `labels` and `levels` that matched nothing.

        A key that looks mistyped is an error, unless it is one of the data's `columns`.
        """
        self._refuse_unknown_levels()
        keys = [key for key in self.given if key not in self.seen]
        if keys:
            in_data = set(map(str, columns))
            for key in keys:
                if key not in in_data:
                    self._refuse_typo(key)
        for name in self.levels:
            if name not in self._seen_levels and name not in keys:
                keys.append(name)
        return keys

    def _refuse_unknown_levels(self) -> None:
        """Raise if a factor has both a label for no level and a level with no label."""
        for name, seen in self._seen_levels.items():
            unmatched = [key for key in self.levels[name] if key not in seen]
            unlabelled = sorted(seen - self.levels[name].keys())
            if unmatched and unlabelled:
                raise unknown(f"level of {name!r} in levels", unmatched[0], unlabelled)

    def _refuse_typo(self, key: str) -> None:
        """Raise if a key looks like a mistyping of a name that has no label."""
        for name in sorted(self.seen - self.given.keys()):
            if _is_typo(key, name):
                raise OptionError(
                    f"labels has the unknown term {key!r}. Did you mean {name!r}? If {key!r} "
                    f"is for another table, give {name!r} a label too."
                )


def _level_key(level: object) -> str:
    """Return one key for a level however it is written: 1, 1.0 and True are all "1"."""
    text = level_label(level)
    return {"False": "0", "True": "1"}.get(text, text)


def _is_typo(key: str, name: str) -> bool:
    """Say whether a key is a name but for case, spacing, or a wrong or misplaced letter."""
    key = re.sub(r"[\s_]", "", key.lower())
    name = re.sub(r"[\s_]", "", name.lower())
    if key == name:
        return True
    if re.sub(r"\d", "", key) == re.sub(r"\d", "", name):  # wave1 and wave2
        return False
    if abs(len(key) - len(name)) > 1 or min(len(key), len(name)) < _SHORTEST_TYPO:
        return False
    if key[0] != name[0]:  # age and wage
        return False
    has_same_letters = sorted(key) == sorted(name)
    return has_same_letters or SequenceMatcher(None, key, name).ratio() >= _TYPO_SIMILARITY


@lru_cache(4096)
def bare(factor_code: str, is_expression: bool) -> str:
    """Return a variable's name with no labels, the same however the formula spelt it."""
    return Labels().variable(Factor(factor_code, is_expression))
