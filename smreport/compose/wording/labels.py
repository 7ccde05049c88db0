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

_OPERATORS = {ast.Add: (" + ", 1), ast.Sub: (" − ", 1), ast.Mult: (" × ", 2), ast.Div: (" / ", 2)}
_POWER = 4  # binds more tightly than any of those


class Labels:
    """Remembers the names it was asked about, to tell a mistyped key from one meant elsewhere."""

    def __init__(
        self,
        labels: Mapping[Any, Any] | None = None,
        levels: Mapping[Any, Mapping[Any, Any]] | None = None,
    ) -> None:
        pairs = () if labels is None else labels.items()
        self.given = {str(key): as_text(label) for key, label in pairs}
        self.levels = {
            str(name): {_level_key(level): as_text(label) for level, label in own.items()}
            for name, own in (() if levels is None else levels.items())
        }
        self.seen: set[str] = set()
        self._seen_levels: dict[str, set[str]] = {}

    def get(self, name: str) -> str | None:
        self.seen.add(name)
        return self.given.get(name)

    def name(self, name: str) -> str:
        label = self.get(name)
        return name if label is None else label

    def variable(self, factor: Factor) -> str:
        node = (
            parse(factor.code) if factor.is_expression and factor.code not in self.given else None
        )
        self.seen.add(factor.code)
        return self.name(factor.code) if node is None else self._spell(node)

    def _levels_key(self, factor: Factor) -> str:
        is_own = not self.levels or factor.code in self.levels
        return factor.code if is_own else bare(factor.code, factor.is_expression)

    def level(self, factor: Factor, level: str) -> str:
        name, key = self._levels_key(factor), _level_key(level)
        if name not in self.levels:
            return level
        self._seen_levels.setdefault(name, set()).add(key)
        return self.levels[name].get(key, level)

    def names_both_values(self, factor: Factor) -> bool:
        """Whether a number has labels for 0 and 1, and so is to be shown as a factor."""
        own = self.levels.get(self._levels_key(factor), {})
        return factor.level is None and own.keys() == {"0", "1"}

    def with_levels(self, term: Column) -> Column:
        """The term with its levels and references as the user names them."""

        def labelled(factor: Factor) -> Factor:
            both = self.names_both_values(factor)
            level, reference = ("1", "0") if both else (factor.level, factor.reference)
            return factor._replace(
                level=level and self.level(factor, level),
                reference=reference and self.level(factor, reference),
            )

        moment_of = tuple(map(self.with_levels, term.moment_of))
        return term._replace(factors=tuple(map(labelled, term.factors)), moment_of=moment_of)

    def response(self, fit: Fit) -> str:
        factor, event = Factor(fit.response, fit.response_is_code), fit.specification.event
        name = self.variable(factor)
        return name if event is None else spans(name, " = ", self.level(factor, event))

    def columns(self, fit: Fit, names: Sequence[str]) -> list[str]:
        """Some of a model's coefficients as its table names them, for a sentence."""
        terms = {term.name: term for block in fit.blocks for term in block.structure}
        return [self.term(self.with_levels(terms[n])) or n if n in terms else n for n in names]

    def term(self, term: Column) -> str:
        if (own := self.get(term.name)) is not None:
            return own
        if term.moment_of:
            names = [self.term(inner) or self.name("Intercept") for inner in term.moment_of]
            return spans("Var(" if len(names) == 1 else "Cov(", join(", ", names), ")")
        parts = [
            self.variable(f) if f.level is None else spans(self.variable(f), " (", f.level, ")")
            for f in term.factors
        ]
        return join(" × ", parts)

    def _spell(self, node: ast.expr, binding: int = 0) -> str:
        if (name := variable_name(node)) is not None:
            return self.name(name)
        if power := as_power(node):
            text = spans(self._spell(power[0], _POWER), str(power[1]).translate(SUPERSCRIPTS))
            return spans("(", text, ")") if binding == _POWER else text
        match node:
            case ast.Call(func=ast.Name(id="C" | "I"), args=[inner, *_]):
                return self._spell(inner, binding)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                symbol, strength = _OPERATORS[type(operator)]
                text = spans(self._spell(left, strength), symbol, self._spell(right, strength + 1))
                return spans("(", text, ")") if strength < binding else text
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=name)
            ):
                arguments = [*map(self._spell, node.args), *map(ast.unparse, node.keywords)]
                return spans(name, "(", join(", ", arguments), ")")
        code = ast.unparse(node)
        return (
            f"({code})"
            if binding and isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp)
            else code
        )

    def unused(self, columns: Iterable[Any]) -> list[str]:
        """Keys that matched nothing. One a slip away from an unlabelled name is an error."""
        for name, seen in self._seen_levels.items():
            stray = [key for key in self.levels[name] if key not in seen]
            if stray and (unlabelled := sorted(seen - self.levels[name].keys())):
                raise unknown(f"level of {name!r} in levels", stray[0], unlabelled)
        keys = [key for key in self.given if key not in self.seen]
        columns = set(map(str, columns)) if keys else set()
        for key in (key for key in keys if key not in columns):
            for name in sorted(self.seen - self.given.keys()):
                if _is_slip(key, name):
                    raise OptionError(
                        f"labels has the unknown term {key!r}. Did you mean {name!r}? If {key!r} "
                        f"is for another table, give {name!r} a label too."
                    )
        return keys + [name for name in self.levels if name not in {*self._seen_levels, *keys}]


def _level_key(level: object) -> str:
    text = level_label(level)
    return {"False": "0", "True": "1"}.get(text, text)


def _is_slip(key: str, name: str) -> bool:
    first, second = (re.sub(r"[\s_]", "", text.lower()) for text in (key, name))
    if first == second:
        return True
    numbered_alike = re.sub(r"\d", "", first) == re.sub(r"\d", "", second)  # wave1 and wave2
    if numbered_alike or abs(len(first) - len(second)) > 1 or min(len(first), len(second)) < 3:
        return False
    alike = sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= 0.8
    return alike and first[0] == second[0]  # age is no slip for wage


@lru_cache(4096)
def bare(factor_code: str, is_expression: bool) -> str:
    """A variable's name with no labels, the same however the formula spelt it."""
    return Labels().variable(Factor(factor_code, is_expression))
