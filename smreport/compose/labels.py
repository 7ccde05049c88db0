"""Readable names for terms: "log(x)", "x²", "a × b", with the user's labels inside them."""

import ast
import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from smreport.core.code import as_power, parse, variable_name
from smreport.core.fit import Fit
from smreport.core.rows import column_names
from smreport.core.terms import Factor, Term
from smreport.document.numbers import SUPERSCRIPTS
from smreport.document.text import as_text, join, spans
from smreport.errors import OptionError

_OPERATORS = {ast.Add: (" + ", 1), ast.Sub: (" − ", 1), ast.Mult: (" × ", 2), ast.Div: (" / ", 2)}
_POWER = 4  # binds more tightly than any of those


class Labels:
    """Remembers the names it was asked about, to tell a mistyped key from one meant elsewhere."""

    def __init__(self, labels: Mapping[Any, Any] | None = None) -> None:
        pairs = () if labels is None else labels.items()
        self.given = {str(key): as_text(label) for key, label in pairs}
        self.seen: set[str] = set()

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

    def response(self, fit: Fit) -> str:
        name, event = (
            self.variable(Factor(fit.response, fit.response_is_code)),
            fit.specification.event,
        )
        return name if event is None else spans(name, " = ", event)

    def term(self, term: Term) -> str:
        parts = [
            self.variable(f) if f.level is None else spans(self.variable(f), f" ({f.level})")
            for f in term.factors
        ]
        own = self.get(term.name)
        return join(" × ", parts) if own is None else own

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

    def unused(self, fits: Iterable[Fit]) -> list[str]:
        """Keys that matched nothing. One a slip away from an unlabelled name is an error."""
        keys = [key for key in self.given if key not in self.seen]
        columns = {str(name) for fit in fits if keys for name in column_names(fit.used.frame)}
        for key in (key for key in keys if key not in columns):
            for name in sorted(self.seen - self.given.keys()):
                if _is_slip(key, name):
                    raise OptionError(
                        f"labels has the unknown term {key!r}. Did you mean {name!r}? If {key!r} "
                        f"is for another table, give {name!r} a label too."
                    )
        return keys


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
